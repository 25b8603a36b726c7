"""The standard figure on four real people, tested on later sessions, and the same measures on everyday renders.

    python benchmarks/real_people.py PEOPLE [--participants p01,p03] [--without PART]
    python benchmarks/real_people.py EVERYDAY

PEOPLE has `participant/device/session` folders in the `folder` import format. On each person's device with the most
sessions, a model learns from the first, and again from the first three, and is tested on the fourth and later.
Points are held to the screen, no answer counts as the centre, and the figure is the geometric mean of the mean errors.

EVERYDAY has the sessions `1-explicit` to learn from and `3-explicit`, which is ten sessions of ten stills, to test on.

The five dots of a test session are drawn at random. The session's other stills are then scored.
"""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from ablations import PARTS, without

import gazekit
from gazekit.geometry.angles import angle_between_deg
from gazekit.parallel import Workers
from gazekit.recording.devices.files import read_device

DOTS, EVERYDAY_STILLS, CONFIDENT_SHARE = 5, 10, 0.8
COLUMNS = {"after five dots": "dots", "no calibration": "shipped"}


def copied(session: Path, labels: pd.DataFrame, to: Path, device_file: Path) -> Path:
    """Those stills alone, without anything that a renderer knows."""
    for image in labels["image"]:
        (to / image).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(session / image, to / image)
    labels[["image", "x_px", "y_px"]].to_csv(to / "labels.csv", index=False)
    shutil.copyfile(device_file, to / "device.toml")
    return to


def scored(run: gazekit.Run, session: Path, labels: pd.DataFrame, stills: Path) -> pd.DataFrame:
    """`miss` is in pixels for real people. For renders it is in degrees, as the renderer's scorer has it."""
    gazes = pd.DataFrame(gazekit.predict(run, stills, device="laptop")).set_index("frame")
    gazes = gazes.loc[[Path(image).name for image in labels["image"]]]
    screen = read_device(session / "device.toml").screen_geometry()
    points_px, targets_px = gazes[["x_px", "y_px"]].to_numpy(), labels[["x_px", "y_px"]].to_numpy(float)
    answers_px = np.where(np.isnan(points_px), screen.centre_px, points_px)
    held_px = answers_px.clip(0, screen.size_px)
    if (session / "truth.csv").exists():
        truth = pd.read_csv(session / "truth.csv").set_index("image").loc[labels["image"]]
        eyes_mm = truth[[f"eyes_{axis}_mm" for axis in "xyz"]].to_numpy()
        miss = angle = angle_between_deg(*(screen.to_camera_mm(px) - eyes_mm for px in (answers_px, targets_px)))
    else:
        miss, eyes_mm = np.linalg.norm(held_px - targets_px, axis=1), eye_positions_mm(run, stills, list(gazes.index))
        angle = angle_between_deg(*(screen.to_camera_mm(px) - eyes_mm for px in (points_px, targets_px)))
    return gazes.reindex(columns=["x_px", "confidence", "error_deg"]).assign(miss=miss, angle_deg=angle)


def eye_positions_mm(run: gazekit.Run, stills: Path, names: list[str]) -> np.ndarray:
    predictor, found = gazekit.Predictor(run, device="laptop"), []
    for name in names:
        predictor.predict(cv2.imread(str(stills / name)))
        found.append(predictor.observation.origin_camera_mm if predictor.observation else [np.nan] * 3)
    return np.array(found)


def measure(task: tuple[argparse.Namespace, Path, int]) -> dict[str, float]:
    arguments, person, first = task
    sessions = max((sorted(device.iterdir()) for device in sorted(person.iterdir())), key=len)
    labels = {session: pd.read_csv(session / "labels.csv") for session in sessions}
    tests = [(session, labels[session]) for session in sessions[3:]]
    if is_rendered(person):
        later = labels[sessions[-1]]
        tests = [(sessions[-1], part) for _, part in later.groupby(later.index // EVERYDAY_STILLS)]
    with tempfile.TemporaryDirectory() as name:
        work, device_file, rng = Path(name), sessions[0] / "device.toml", np.random.default_rng(0)

        def add(study: gazekit.Study, session: Path, rows: pd.DataFrame, name: str) -> None:
            stills = copied(session, rows, work / name, device_file)
            gazekit.import_recordings(study, stills, participant=person.name, device="laptop")

        study = gazekit.Study(work / "study")
        for session in sessions[:first]:
            add(study, session, labels[session], f"a{session.name}")
        gazekit.build_dataset(study, jobs=1)
        options = without(arguments.without)
        run, found = gazekit.train(study, holdout="none", jobs=1, **options), {"all": [], "dots": [], "shipped": []}
        for number, (session, rows) in enumerate(tests):
            stills = copied(session, rows, work / f"test{number}", device_file)
            found["all"].append(scored(run, session, rows, stills))
            if arguments.quick:
                continue
            found["shipped"].append(scored(gazekit.shipped_run(study), session, rows, stills))
            today, dots = (
                gazekit.Study(shutil.copytree(study.root, work / f"study{number}")),
                rows.sample(DOTS, random_state=rng),
            )
            add(today, session, dots, f"b{number}")
            gazekit.build_dataset(today, jobs=1)
            adapted = gazekit.load_run(today)
            with contextlib.suppress(gazekit.GazekitError):  # dots that are not believed leave the run as it was
                adapted = gazekit.adapt(adapted, samples=DOTS).run
            found["dots"].append(scored(adapted, session, rows.drop(dots.index), stills))
    everything = pd.concat(found["all"])
    answered = everything.dropna(subset="x_px")
    confident = answered.nlargest(round(CONFIDENT_SHARE * len(answered)), "confidence")
    return {
        "error": everything["miss"].mean(),
        "most confident 80%": confident["miss"].mean() / answered["miss"].mean(),
        "within twice error_deg": (answered["angle_deg"] <= 2 * answered["error_deg"]).mean(),
    } | {name: pd.concat(found[key])["miss"].mean() for name, key in COLUMNS.items() if found[key]}


def is_rendered(person: Path) -> bool:
    return any(person.glob("*/*/truth.csv"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("people", type=Path)
    parser.add_argument("--participants", default="", help="with commas; default: all")
    parser.add_argument("--without", choices=PARTS)
    parser.add_argument("--quick", action="store_true", help="leave out the five dots and the shipped model")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    people = [
        path
        for path in sorted(arguments.people.glob("p*"))
        if path.name in arguments.participants or not arguments.participants
    ]
    rendered = is_rendered(people[0])
    tasks = [(arguments, person, first) for person in people for first in ((1,) if rendered else (1, 3))]
    with Workers(arguments.jobs) as workers:
        table = pd.DataFrame(
            {f"{person.name}, {first}": found for (_, person, first), found in workers.run(measure, tasks)}
        )
    table = table.T.sort_index().rename_axis("person, sessions")
    table.loc["mean" if rendered else "geometric mean"] = table.mean() if rendered else np.exp(np.log(table).mean())
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
