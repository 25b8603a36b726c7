"""Where on the screen the gaze dwelt, and the path from one fixation to the next."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gazekit.geometry.screen import Screen
from gazekit.reports.figures import figure, picture
from gazekit.storage import write_whole
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.outputs import MARK
from gazekit.tracking.smoothing import MAX_GAP_NS

FIXATION_RADIUS_RAD = np.radians(2.0)
"""Wide, for a webcam's noise."""
MIN_FIXATION_S = 0.15
MAX_PATH = 40
CELLS, BLUR_CELLS = 240, 7


class Fixation(NamedTuple):
    x_px: float
    y_px: float
    duration_s: float


def fixations(gazes: Sequence[Gaze]) -> list[Fixation]:
    """Runs of frames that stay near their own mean, by dispersion."""
    rows = np.array([(g.time_ns, g.pitch_rad, g.yaw_rad, g.x_px, g.y_px) for g in gazes if g.point_px], float)
    runs, total = [[0]] if len(rows) else [], rows[:1, 1:3].sum(axis=0) if len(rows) else np.zeros(2)
    for index in range(1, len(rows)):
        near = np.hypot(*(rows[index, 1:3] - total / len(runs[-1]))) < FIXATION_RADIUS_RAD
        if not near or rows[index, 0] - rows[index - 1, 0] > MAX_GAP_NS:
            runs.append([])
            total = np.zeros(2)
        runs[-1].append(index)
        total = total + rows[index, 1:3]
    found = (Fixation(rows[run, 3].mean(), rows[run, 4].mean(), np.ptp(rows[run, 0]) / 1e9) for run in runs)
    return [fixation for fixation in found if fixation.duration_s >= MIN_FIXATION_S]


def write_heat_map(path: Path, gazes: Sequence[Gaze], screen: Screen) -> None:
    """A PNG. A long recording's scan path would hide the map, so only its start is drawn."""
    (width, height), longest = screen.size_px, max(screen.size_px)
    points_px = np.array([gaze.point_px for gaze in gazes if gaze.point_px]).reshape(-1, 2)
    cells = [round(CELLS * side / longest) for side in (height, width)]
    counts, _, _ = np.histogram2d(points_px[:, 1], points_px[:, 0], cells, [(0, height), (0, width)])
    found = fixations(gazes)
    shown = np.array(found[:MAX_PATH]).reshape(-1, 3)
    with figure(10 * width / longest + 0.3, 10 * height / longest + 0.7, dpi=110) as plot:
        axes = plot.subplots()
        axes.imshow(
            cv2.GaussianBlur(counts, (0, 0), BLUR_CELLS, borderType=cv2.BORDER_CONSTANT),
            "YlOrRd",
            extent=(0, width, height, 0),
            interpolation="bilinear",
            vmin=0,
        )
        axes.plot(shown[:, 0], shown[:, 1], color="#1b2230", linewidth=0.7, alpha=0.5)
        axes.scatter(
            shown[:, 0],
            shown[:, 1],
            130 + 200 * shown[:, 2].clip(max=3),
            "white",
            edgecolors="#1b2230",
            zorder=2,
            alpha=0.8,
        )
        for number, (x_px, y_px, _) in enumerate(shown, 1):
            axes.text(x_px, y_px, str(number), ha="center", va="center_baseline", fontsize=7, clip_on=True)
        path_of = f"the first {MAX_PATH} of {len(found):,}" if len(found) > MAX_PATH else len(found)
        axes.set(xlim=(0, width), ylim=(height, 0), xlabel="x (px)", ylabel="y (px)")
        axes.set_title(f"Gaze in {len(points_px):,} frames, and {path_of} fixations")
        write_whole(path, picture(plot, comment=MARK).content)
