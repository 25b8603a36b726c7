"""The fixation detector against fixations that people have labelled, at a webcam's rate and noise.

    python benchmarks/fixations.py FOLDER

FOLDER has the six recordings `etdata/lookAtPoint_EL/*.npy` of github.com/r-zemblys/irf (Zemblys, Niehorster,
Komogortsev and Holmqvist), made at 1000 Hz. They are thinned to 30 Hz, and get noise on each axis. Labelled neighbours
less than 1° apart count as one fixation. Found and labelled fixations are paired one to one, the largest overlap first.
F1 is given for all of them, and for the labelled ones from 0.15 s, which have five frames. The strict figure also
wants a pair to overlap by half of its union. The baseline is dispersion (I-DT) with a radius of 2°.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from gazekit.tracking.fixations import find_fixations

RATE, NOISES_DEG, DRAWS, CORRELATION = 30, (0.5, 1, 2), 3, 0.5
RULES = {"all": (0, 0), "from 0.15 s": (0.15, 0), "from 0.15 s, strict": (0.15, 0.5)}


def labelled(recording):
    """Rows of start and end, in s."""
    is_fixation, found = recording["evt"] == 1, []
    for start, end in np.flatnonzero(np.diff(is_fixation, prepend=False, append=False)).reshape(-1, 2):
        rows = np.arange(start, end)
        mean = lambda rows: np.array([recording[axis][rows].mean() for axis in "xy"])  # noqa: E731
        if found and np.hypot(*(mean(rows) - mean(found[-1]))) < 1:
            rows = np.concatenate([found.pop(), rows])
        found.append(rows)
    return np.array([recording["t"][rows[[0, -1]]] for rows in found])


def by_steps(times_s, points_deg):
    found = find_fixations(np.round(times_s * 1e9).astype(np.int64), points_deg)
    return np.array([fixation[:2] for fixation in found]) / 1e9


def by_dispersion(times_s, points_deg):
    runs = [[]]
    for row in np.flatnonzero(~np.isnan(points_deg[:, 0])):
        if runs[-1] and np.hypot(*(points_deg[row] - points_deg[runs[-1]].mean(axis=0))) >= 2:
            runs.append([])
        runs[-1].append(row)
    return np.array([times_s[[run[0], run[-1]]] for run in runs if np.ptp(times_s[run]) >= 0.15]).reshape(-1, 2)


def f1(true_s, found_s, shortest_s=0, least_share=0):
    """A labelled fixation that is too short counts neither way, and nor does its partner."""
    starts, ends = ([np.maximum.outer(a, b), np.minimum.outer(a, b)] for a, b in zip(true_s.T, found_s.T, strict=True))
    overlaps_s, counts, paired = ends[1] - starts[0], np.diff(true_s)[:, 0] >= shortest_s, np.zeros(len(true_s), bool)
    overlaps_s[overlaps_s <= least_share * (ends[0] - starts[1])] = 0
    while overlaps_s.max(initial=0) > 0:
        true, found = np.unravel_index(overlaps_s.argmax(), overlaps_s.shape)
        overlaps_s[true], overlaps_s[:, found], paired[true] = 0, 0, True
    return 2 * (paired & counts).sum() / (counts.sum() + len(found_s) - (paired & ~counts).sum())


def main():
    rows, rng = [], np.random.default_rng(0)
    for path in sorted(Path(sys.argv[1]).glob("*.npy")):
        true_s = labelled(recording := np.load(path))
        for draw in range(DRAWS):
            kept = recording[np.arange(11 * draw, len(recording), 1000 / RATE).astype(int)]
            points_deg = np.where(kept["status"][:, None], np.column_stack([kept["x"], kept["y"]]), np.nan)
            white = rng.normal(size=points_deg.shape)
            slow = lfilter([np.sqrt(1 - CORRELATION**2)], [1, -CORRELATION], white, axis=0)
            for sd in NOISES_DEG:
                for method, detect, noise in (
                    ("gazekit", by_steps, white),
                    ("gazekit, correlated noise", by_steps, slow),
                    ("dispersion", by_dispersion, white),
                ):
                    found_s = detect(kept["t"], points_deg + sd * noise)
                    scores = {name: f1(true_s, found_s, *rule) for name, rule in RULES.items()}
                    rows.append({"method": method, "noise_deg": sd} | scores)
    print(pd.DataFrame(rows).pivot_table(list(RULES), "method", "noise_deg").round(2).to_string())


if __name__ == "__main__":
    main()
