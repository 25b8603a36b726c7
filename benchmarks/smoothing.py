"""The error of `track`'s smoothed points beside its raw ones, within fixations and after saccades.

    python benchmarks/smoothing.py STUDY SESSION --device D [--participant P]

SESSION is a rendered video with its `truth.csv`, which the study's newest run has not seen.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import gazekit

SACCADE_PX, FRAMES_AFTER = 60, 3

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("study", type=Path)
parser.add_argument("session", type=Path)
parser.add_argument("--device", required=True)
parser.add_argument("--participant")
arguments = parser.parse_args()
run, video = gazekit.load_run(gazekit.Study(arguments.study)), next(arguments.session.glob("video.*"))
with gazekit.Tracker(run, participant=arguments.participant, device=arguments.device, camera=video) as tracker:
    gazes = pd.DataFrame(tracker)
true_px = pd.read_csv(arguments.session / "truth.csv")[["look_x_px", "look_y_px"]]
saccades = (np.linalg.norm(true_px.diff(), axis=1) > SACCADE_PX).cumsum()
errors_px = pd.DataFrame(
    {
        name: np.linalg.norm(gazes[[f"{prefix}x_px", f"{prefix}y_px"]].to_numpy() - true_px, axis=1)
        for name, prefix in (("smoothed", ""), ("raw", "raw_"))
    }
)
since = errors_px.groupby(saccades).cumcount().clip(upper=FRAMES_AFTER).rename("frames since a saccade")
print(errors_px.groupby(since).mean().round().rename({FRAMES_AFTER: f"{FRAMES_AFTER} or more"}))
