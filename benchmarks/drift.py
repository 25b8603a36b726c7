"""What correcting a block from both sides gains, on rendered sessions whose light, posture and eyelids drift.

    python benchmarks/drift.py ../shared/rendered [--seed 8] [--people 6]

Each person follows 30 circles, and then sees three blocks of two minutes with five dots before and after each. At
random moments, about every 100 s, their state is drawn anew, and in between it changes evenly: the posture as far as
the renderer's shifts of the head go, and the light halfway to another sitting's. The model is `train`'s. The error is
the angle between the exported and the true point in the trials, seen from the true eyes.
"""

import argparse
import importlib
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import interp1d

import gazekit
from gazekit.collector.simulated import simulate_session
from gazekit.geometry.angles import angle_between_deg
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.five_dots import FiveDots
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.devices.device import Device

GUESSED = Device(kind="laptop", screen={"width_px": 1920, "height_px": 1080})
BLOCK = Trials(stimuli="none", seconds=4, loaded=[Stimulus(name="blank", lines=("",), size_px=(1200, 100))] * 24)
PLAN = Protocol(name="drift", step=(Circles(targets=30), FiveDots(tries=0), *(BLOCK, FiveDots(tries=0)) * 3))


def record(study, everyday, seed, number):
    """Returns the truth of each frame, by its time in ms."""
    rng = np.random.default_rng([seed, number])
    person = everyday.Person(rng)
    seat, truth = everyday.Seat(person, everyday.Glasses(rng) if number % 2 else None, rng), {}
    first, others = seat.scene, [everyday.Seat(person, None, rng) for _ in range(20)]
    states = [
        [*rng.normal(0, 0.6, 6), *first.light + each.scene.light, *first.tint + each.scene.tint, seat.lid + each.lid]
        for each in others
    ]
    state_at = interp1d(np.cumsum(rng.uniform(50, 150, 20)) - 150, states, axis=0)

    def film(look_px, time_ns):
        seat.moved, light, tint, (lid,) = np.split(state_at(time_ns / 1e9), [6, 9, 12])
        seat.scene, seat.lid = replace(first, light=light / np.linalg.norm(light), tint=tint / 2), lid / 2
        miss_px = np.random.default_rng(list(map(int, look_px))).normal(0, 0.3 * everyday.PX_PER_DEG, 2)
        frame, truth[time_ns // 10**6] = seat.frame(time_ns / 1e9, look_px + miss_px)
        return frame

    def viewer(scene):
        return [(tuple(rng.uniform(0.05, 0.95, 2) * GUESSED.screen_px), 0.06)]

    simulate_session(study, f"p{number}", "laptop", GUESSED, PLAN, number, viewer=viewer, film=film)
    return truth


def error_deg(everyday, folder, truths):
    gaze, errors = pd.read_csv(folder / "gaze.csv").dropna(subset=["trial", "x_px"]), []
    for participant, frames in gaze.groupby("participant"):
        truth = pd.DataFrame.from_dict(truths[participant], orient="index").sort_index()
        rows = truth.reindex(1000 * frames["time_s"], method="nearest").to_numpy()
        found_mm = np.array([everyday.LAPTOP.in_camera_mm(point) for point in frames[["x_px", "y_px"]].to_numpy()])
        errors.append(angle_between_deg(found_mm - rows[:, 2:5], rows[:, 5:8]).mean())
    return np.mean(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("renderer")
    parser.add_argument("--seed", type=int, default=8)
    parser.add_argument("--people", type=int, default=6)
    arguments = parser.parse_args()
    sys.path.append(arguments.renderer)
    everyday = importlib.import_module("render_everyday")
    with tempfile.TemporaryDirectory() as name:
        study, out = gazekit.Study(Path(name, "study")), Path(name, "out")
        truths = {f"p{n}": record(study, everyday, arguments.seed, n) for n in range(arguments.people)}
        gazekit.export(study, out)
        print(f"both, with no run: {error_deg(everyday, out, truths):.2f}°")
        gazekit.build_dataset(study)
        gazekit.train(study)
        for drift in ("none", "before", "both"):
            stated_deg = gazekit.export(study, out, drift=drift).quality["accuracy_deg"].mean()
            print(f"{drift}: {error_deg(everyday, out, truths):.2f}°, and quality.csv says {stated_deg:.2f}°")


if __name__ == "__main__":
    main()
