"""The error of `gazekit train`, with default settings and `--holdout none`, in each situation that a user may be in.

    python benchmarks/accuracy.py RENDERED WORK --score ../shared/rendered/score.py [--eyetrax PYTHON] [SCENARIO ...]

RENDERED has the sessions `1-explicit`, `2-implicit` and `3-explicit` of each person and device, in the `folder` import
format. Only the first two are ever imported. The third is predicted, and scored by the renderer's own scorer. WORK
keeps the studies and each finished figure, so an interrupted benchmark goes on.
"""

import argparse
import json
import math
import runpy
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from ablations import PARTS, without

import gazekit
from gazekit.parallel import Workers
from gazekit.reports.csv_file import write_csv
from gazekit.storage import digest

DEVICES = ["phone", "tablet", "laptop", "desktop", "tv"]
TEST = "3-explicit"


def misdescribe(session: Path, angle_rad: float, focal_factor: float) -> None:
    device = tomllib.loads((session / "device.toml").read_text())
    camera = device["camera"]
    camera["x_mm"], camera["y_mm"] = (
        camera["x_mm"] + 20 * math.cos(angle_rad),
        camera["y_mm"] + 20 * math.sin(angle_rad),
    )
    camera["fx"], camera["fy"] = camera["fx"] * focal_factor, camera["fy"] * focal_factor
    (session / "device.toml").write_text(tomli_w.dumps(device))


def mislabel(session: Path, rng: np.random.Generator) -> None:
    labels, screen = pd.read_csv(session / "labels.csv"), tomllib.loads((session / "device.toml").read_text())["screen"]
    wrong = rng.permutation(len(labels))[: len(labels) // 10]
    labels.loc[wrong, ["x_px", "y_px"]] = rng.integers([screen["width_px"], screen["height_px"]], size=(len(wrong), 2))
    labels.to_csv(session / "labels.csv", index=False)


SPOILERS: dict[str, Callable[[Path, np.random.Generator], None]] = {
    "same-geometry": lambda session, rng: misdescribe(session, math.pi / 4, 1.2),
    "own-geometry": lambda session, rng: misdescribe(session, rng.uniform(0, 2 * math.pi), rng.choice([0.8, 1.2])),
    "labels": mislabel,
}


@dataclass(frozen=True)
class Scenario:
    study: str = "explicit"
    options: dict = field(default_factory=dict)
    target_samples: int | None = None
    """Where given, each device in turn has only this many."""
    tested_on: tuple[str, ...] = tuple(DEVICES)


LAPTOP = ("laptop",)
SCENARIOS = {
    "five-devices": Scenario(),
    "five-devices-random-start": Scenario(options={"weights": "random"}),
    "with-implicit": Scenario("both"),
    "implicit": Scenario("both", {"source": "implicit"}),
    "implicit-same-frame": Scenario("same-frame", {"source": "implicit"}),
    "wrong-geometry-all-alike": Scenario("same-geometry"),
    "wrong-geometry-each-its-own": Scenario("own-geometry"),
    "wrong-labels": Scenario("labels"),
    "laptop-40": Scenario(options={"devices": LAPTOP, "limit": {"laptop": 40}}, tested_on=LAPTOP),
    "laptop-40-random-start": Scenario(
        options={"devices": LAPTOP, "limit": {"laptop": 40}, "weights": "random"}, tested_on=LAPTOP
    ),
    "laptop-5": Scenario(options={"devices": LAPTOP, "limit": {"laptop": 5}}, tested_on=LAPTOP),
    "laptop-40-with-phone": Scenario(
        options={"devices": ["laptop", "phone"], "limit": {"laptop": 40}}, tested_on=LAPTOP
    ),
    "laptop-40-with-implicit": Scenario("forty", tested_on=LAPTOP),
    "single-device-20": Scenario(options={"model": "single-device", "limit": dict.fromkeys(DEVICES, 20)}),
    "new-device-0": Scenario(target_samples=0),
    "new-device-1": Scenario(target_samples=1),
    "new-device-20": Scenario(target_samples=20),
    "new-device-1-pooled": Scenario(options={"model": "pooled"}, target_samples=1),
}


def prepare(rendered: Path, work: Path, name: str) -> None:
    study, copies, rng = gazekit.Study(work / name), work / "copies", np.random.default_rng(0)
    if (study.root / "dataset").exists():
        return
    patterns = {"both": "*/*/[12]-*", "same-frame": "*/*/2-*", "forty": "*/laptop/[12]-*"}
    shutil.rmtree(copies, ignore_errors=True)
    for session in sorted(rendered.glob(patterns.get(name, "*/*/1-*"))):
        copy = shutil.copytree(
            session, copies / session.relative_to(rendered), ignore=shutil.ignore_patterns("truth.*")
        )
        if name in SPOILERS:
            SPOILERS[name](copy, rng)
        if name == "forty" and (copy / "labels.csv").exists():
            pd.read_csv(copy / "labels.csv")[:40].to_csv(copy / "labels.csv", index=False)
    gazekit.import_recordings(study, copies)
    shutil.rmtree(copies)
    gazekit.build_dataset(study, align="same-frame" if name == "same-frame" else "window")


def measure(task: tuple[argparse.Namespace, str, str, tuple[str, ...]]) -> dict[str, list[float]]:
    """For each device, the error in degrees and the share of stills answered."""
    arguments, name, person, devices = task
    label = "-".join([name, person, *devices, arguments.without or "whole"])
    result, predictions = arguments.work / f"results/{label}.json", arguments.work / f"results/{label}.csv"
    if not result.exists():
        predict, score = predictor(arguments, name, person, devices, label), runpy.run_path(arguments.score)["score"]
        found = {}
        for device in devices:
            write_csv(predictions, ["frame", "x_px", "y_px"], predict(arguments.rendered / person / device))
            found[device] = score(arguments.rendered / person / device / TEST, predictions)
        result.write_text(json.dumps(found))
    return json.loads(result.read_text())


def predictor(arguments: argparse.Namespace, name: str, person: str, devices: tuple[str, ...], label: str) -> Callable:
    if name == "centre":
        return lambda folder: []  # the scorer counts a still without an answer as the centre
    if name == "eyetrax":
        peer = [arguments.eyetrax, Path(__file__).with_name("eyetrax_peer.py")]
        return lambda folder: json.loads(subprocess.check_output([*peer, folder / "1-explicit", folder / TEST]))
    scenario = SCENARIOS[name]
    limit = {} if scenario.target_samples is None else {"limit": {devices[0]: scenario.target_samples}}
    options = (
        {"participants": [person], "holdout": "none", "name": digest(label)[:12], "overwrite": True}
        | scenario.options
        | limit
    )
    run = gazekit.train(gazekit.Study(arguments.work / scenario.study), jobs=1, **options | without(arguments.without))
    return lambda folder: ((g.frame, g.x_px, g.y_px) for g in gazekit.predict(run, folder / TEST, device=folder.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS), metavar="SCENARIO")
    parser.add_argument("--score", type=Path, required=True)
    parser.add_argument("--eyetrax", metavar="PYTHON", help="of an environment that has EyeTrax")
    parser.add_argument("--without", choices=PARTS)
    arguments = parser.parse_intermixed_args()
    people = sorted(path.name for path in arguments.rendered.iterdir() if path.is_dir())
    print("| | " + " | ".join(DEVICES) + " | mean | answered |\n" + "|---" * (len(DEVICES) + 3) + "|")
    with Workers() as workers:
        for name in ["centre", *["eyetrax"] * bool(arguments.eyetrax), *arguments.scenarios]:
            scenario = SCENARIOS.get(name, Scenario())
            if name in SCENARIOS:
                prepare(arguments.rendered, arguments.work, scenario.study)
            groups = [scenario.tested_on] if scenario.target_samples is None else [(device,) for device in DEVICES]
            tasks = [(arguments, name, person, devices) for person in people for devices in groups]
            rows = [(device, *values) for _, found in workers.run(measure, tasks) for device, values in found.items()]
            means = pd.DataFrame(rows, columns=["device", "error", "answered"]).groupby("device").mean()
            cells = [f"{means['error'][device]:.2f}" if device in means.index else "" for device in DEVICES]
            print(
                f"| {name} | {' | '.join(cells)} | {means['error'].mean():.2f} | {means['answered'].min():.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
