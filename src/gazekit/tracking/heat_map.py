"""Where the gaze dwelt, and the path from one fixation to the next."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes

from gazekit.geometry.arrays import Floats
from gazekit.geometry.screen import Screen
from gazekit.reports.figures import encoded, figure
from gazekit.storage import write_whole
from gazekit.tracking.fixations import find_fixations
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.outputs import MARK

MAX_PATH = 40
CELLS, BLUR_CELLS = 160, 5


def fixations(gazes: Sequence[Gaze]) -> Floats:
    """Rows of x and y in px, and seconds."""
    times_ns = np.array([gaze.time_ns for gaze in gazes], np.int64)
    rows = np.array([(gaze.x_px, gaze.y_px, gaze.pitch_rad, gaze.yaw_rad) for gaze in gazes]).reshape(-1, 4)
    found = find_fixations(times_ns, np.degrees(rows[:, 2:]))
    return np.reshape([(*rows[own, :2].mean(axis=0), (end - start) / 1e9) for start, end, own in found], (-1, 3))


def heat(points_px: Floats, size_px: tuple[int, int], weights: Floats | None = None) -> Floats:
    """A coarse picture. Those of one size can be added up."""
    cells = [max(1, round(CELLS * side / max(size_px))) for side in size_px[::-1]]
    counts, _ = np.histogramdd(points_px[:, ::-1], cells, [(0, side) for side in size_px[::-1]], weights=weights)
    return np.asarray(counts, np.float32)


def draw_heat(axes: Axes, counts: Floats, size_px: tuple[int, int], corner_px: tuple[float, float] = (0, 0)) -> None:
    """What is beneath shows through where nobody looked."""
    blurred = cv2.GaussianBlur(counts, (0, 0), BLUR_CELLS, borderType=cv2.BORDER_CONSTANT)
    share = blurred / max(blurred.max(), 1e-9)
    left, top = corner_px
    extent = (left, left + size_px[0], top + size_px[1], top)
    axes.imshow(share, "YlOrRd", alpha=0.8 * np.sqrt(share), extent=extent, interpolation="bilinear", vmin=0, vmax=1)


def draw_path(axes: Axes, found: Floats, colour: str = "#1b2230", label: str | None = None) -> None:
    """A long path would hide all else, so only its start is drawn."""
    x_px, y_px, seconds = found[:MAX_PATH].T
    axes.plot(x_px, y_px, color=colour, linewidth=0.8, alpha=0.7, label=label)
    axes.scatter(x_px, y_px, 90 + 120 * seconds.clip(max=3), "white", edgecolors=colour, zorder=2, alpha=0.8)
    for number, point_px in enumerate(found[:MAX_PATH, :2].tolist(), 1):
        axes.annotate(str(number), point_px, ha="center", va="center_baseline", fontsize=7, clip_on=True)


def write_heat_map(path: Path, gazes: Sequence[Gaze], screen: Screen) -> None:
    """A PNG."""
    (width, height), longest, found = screen.size_px, max(screen.size_px), fixations(gazes)
    points_px = np.array([gaze.point_px for gaze in gazes if gaze.point_px]).reshape(-1, 2)
    with figure(10 * width / longest + 0.3, 10 * height / longest + 0.7, dpi=110) as plot:
        axes = plot.subplots()
        draw_heat(axes, heat(points_px, screen.size_px), screen.size_px)
        draw_path(axes, found)
        path_of = f"the first {MAX_PATH} of {len(found):,}" if len(found) > MAX_PATH else len(found)
        axes.set(xlim=(0, width), ylim=(height, 0), xlabel="x (px)", ylabel="y (px)")
        axes.set_title(f"Gaze in {len(points_px):,} frames, and {path_of} fixations")
        write_whole(path, encoded(plot, "png", metadata={"Comment": MARK}, pil_kwargs={"compress_level": 2}))
