"""What alignment is worth: models trained on implicit samples alone, scored on a later explicit session.

    python benchmarks/alignment.py RENDERED [PARTICIPANT]

RENDERED has the sessions `2-implicit` and `3-explicit` for each device, the latter with its `truth.csv`. The events
are also shifted by 200 ms either way, as another camera or person would shift them.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.geometry.angles import angle_between_deg
from gazekit.recording.devices.files import read_device
from gazekit.recording.study import Study

CONDITIONS = [("window", 0), ("window", 200), ("window", -200), ("same-frame", 0)]


def gazekit(*arguments: object, study: Path) -> None:
    command = [sys.executable, "-m", "gazekit", *map(str, arguments), "--study", study]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def train(person: Path, align: str, shift_ms: int, study: Path) -> None:
    for session in person.glob("*/2-implicit"):
        copy = shutil.copytree(session, study.with_name("shifted").joinpath(*session.parts[-3:]))
        events = pd.read_csv(copy / "events.csv")
        events.assign(time_s=events.time_s + shift_ms / 1000).to_csv(copy / "events.csv", index=False)
    gazekit("import", study.with_name("shifted"), study=study)
    gazekit("build-dataset", "--align", align, study=study)
    gazekit("train", "--source", "implicit", "--holdout", "none", "--name", "run", study=study)


def error_deg(session: Path, study: Path) -> float:
    """Between the predicted point and the target, seen from the true eyes. No answer counts as the screen's centre."""
    out = study.with_name(f"{session.parent.name}.csv")
    gazekit("predict", "run", session / "images", "--device", session.parent.name, "--out", out, study=study)
    screen = read_device(session / "device.toml").screen_geometry()
    eyes_mm = pd.read_csv(session / "truth.csv")[["eyes_x_mm", "eyes_y_mm", "eyes_z_mm"]].values
    predicted_px, targets_px = (pd.read_csv(path)[["x_px", "y_px"]].values for path in (out, session / "labels.csv"))
    predicted_px = np.where(np.isnan(predicted_px), screen.centre_px, predicted_px)
    return angle_between_deg(*(screen.to_camera_mm(px) - eyes_mm for px in (predicted_px, targets_px))).mean()


def main(person: Path) -> None:
    errors_deg, lags_ms = {}, {}
    for align, shift_ms in CONDITIONS:
        with tempfile.TemporaryDirectory() as scratch:
            train(person, align, shift_ms, study := Path(scratch, "study"))
            tests, name = sorted(person.glob("*/3-explicit")), f"{align} {shift_ms:+} ms"
            errors_deg[name] = {session.parent.name: error_deg(session, study) for session in tests}
            sessions = Dataset.open(Study(study)).sessions
            lags_ms[name] = {f"{s.device_name} {lag.event}": lag.lag_ms for s in sessions for lag in s.lags}
    errors = pd.DataFrame(errors_deg).T
    print("Error, degrees", errors.assign(mean=errors.mean(axis=1)).round(2).to_string(), sep="\n")
    print("Estimated lag, ms", pd.DataFrame(lags_ms).dropna(axis=1).T.to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("participant", nargs="?", default="p01")
    arguments = parser.parse_args()
    main(arguments.rendered / arguments.participant)
