"""A heat map and scan paths, drawn over a stimulus and a margin around it."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon, Rectangle

from gazekit.geometry.arrays import Floats, Image
from gazekit.protocols.scene import INK, Box
from gazekit.protocols.stimulus import Stimulus
from gazekit.reports.figures import COLOURS, figure, picture, wrapped
from gazekit.reports.page import Picture
from gazekit.tracking.heat_map import draw_heat, draw_path, heat
from gazekit.video.images import read_image

SHOWN_PX, WIDTH_IN = 700, 4.5
MARGIN = 0.12
"""As a share of a stimulus's longer side. A webcam's error puts some of the gaze beside the stimulus."""


def view_of(stimulus: Stimulus) -> Box:
    """What is drawn, in the stimulus's own pixels."""
    return Box(0, 0, *stimulus.size_px).grown(round(MARGIN * max(stimulus.size_px)))


def heat_of(stimulus: Stimulus, fixations: Floats) -> Floats:
    """From rows of x, y and seconds."""
    view = view_of(stimulus)
    return heat(_within(view, fixations)[:, :2] - (view.x, view.y), _size_px(view), fixations[:, 2])


class StimulusPictures:
    def __init__(self, stimulus: Stimulus, folder: Path) -> None:
        self._stimulus, self._view = stimulus, view_of(stimulus)
        self._picture_rgb = _scaled_down(folder / stimulus.file) if stimulus.file else None

    def heat_map(self, counts: Floats, caption: str) -> Picture:
        view = self._view
        return self._drawn(lambda axes: draw_heat(axes, counts, _size_px(view), (view.x, view.y)), caption)

    def scan_paths(self, paths: Mapping[str, Floats], caption: str) -> Picture:
        def draw(axes: Axes) -> None:
            for (participant, found), colour in zip(paths.items(), COLOURS, strict=False):
                draw_path(axes, _within(self._view, found), colour, f" {wrapped(participant)}")
            axes.figure.legend(loc="outside lower center", ncols=len(paths))

        return self._drawn(draw, caption)

    def _drawn(self, draw: Callable[[Axes], None], caption: str) -> Picture:
        view, (width, height) = self._view, self._stimulus.size_px
        with figure(WIDTH_IN, 0.35 + WIDTH_IN * np.clip(view.height / view.width, 0.2, 1.3), dpi=150) as plot:
            axes = plot.subplots()
            if self._picture_rgb is not None:
                axes.imshow(self._picture_rgb, extent=(0, width, height, 0), alpha=0.6)
            for text in self._stimulus.texts(Box(0, 0, width, height), INK):
                words = f"\N{RIGHT-TO-LEFT EMBEDDING}{text.text}" if text.right_to_left else text.text
                axes.text(text.x, text.y, words, ha="center", va="center", size=70 * WIDTH_IN * text.size / view.width)
            axes.add_patch(Rectangle((0, 0), width, height, fill=False, edgecolor="#9aa3ad", linewidth=0.6))
            draw(axes)
            self._draw_areas(axes)
            axes.set(xlim=(view.x, view.x + view.width), ylim=(view.y + view.height, view.y))
            axes.set(xticks=[], yticks=[], aspect="equal", anchor="N")
            axes.spines[:].set_visible(True)
            return picture(plot, caption, has_photograph=True)

    def _draw_areas(self, axes: Axes) -> None:
        label = {"boxstyle": "square,pad=0.2", "facecolor": "white", "linewidth": 0, "alpha": 0.8}
        for area in self._stimulus.areas:
            for colour, line in (("white", 1.8), (INK, 0.8)):
                axes.add_patch(Polygon(area.corners_px, fill=False, edgecolor=colour, linewidth=line))
            name = axes.annotate(area.name, area.corners_px[0], (3, -3), textcoords="offset points", va="top", size=7)
            name.set(bbox=label, in_layout=False)


def _within(view: Box, fixations: Floats) -> Floats:
    """A fixation beyond the margin is drawn at its edge."""
    inner = view.grown(-0.025 * max(view.width, view.height))
    return fixations.clip((inner.x, inner.y, 0), (inner.x + inner.width, inner.y + inner.height, np.inf))


def _size_px(view: Box) -> tuple[int, int]:
    return round(view.width), round(view.height)


def _scaled_down(path: Path) -> Image:
    picture_bgr = read_image(path)
    scale = min(1, SHOWN_PX / max(picture_bgr.shape))
    size_px = [math.ceil(scale * side) for side in picture_bgr.shape[1::-1]]
    return cv2.cvtColor(cv2.resize(picture_bgr, size_px, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)
