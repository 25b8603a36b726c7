"""What the pygame and Kivy windows have in common."""

import math
import os
from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path
from typing import Self

import cv2

from gazekit.geometry.arrays import Image
from gazekit.lettering import font_file
from gazekit.protocols.scene import Box, Circle, Point, Press, Preview, Scene, Stage, Text
from gazekit.video.camera import Frame, now_ns
from gazekit.video.images import read_image

DRAG_EM = 0.4
REDRAW_PERIOD_NS = 15_000_000
_SDL_HINTS = {
    "SDL_MOUSE_FOCUS_CLICKTHROUGH": "1",
    "SDL_VIDEO_MAC_FULLSCREEN_SPACES": "0",  # a Space leaves out the strip beside the notch
    "SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS": "0",
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",  # or a scaled screen has fewer pixels for SDL than for `Monitor`
}
"""Both toolkits are built on SDL, which reads these from the environment when it starts."""


class Window(ABC):
    """Draws scenes and reports presses, both in the stage's pixels, whatever the system's scaling is."""

    def __init__(self, stage: Stage) -> None:
        for name, value in _SDL_HINTS.items():
            os.environ.setdefault(name, value)
        self.stage = stage
        self.stimuli = Path()
        """The folder of the pictures that scenes name."""
        self.closed = False
        """The person has closed it."""
        self._scene = Scene(())
        self._frame: Frame | None = None
        self._onset_ns = self._drawn_ns = 0

    @property
    @abstractmethod
    def in_place(self) -> bool:
        """Whether it still covers its monitor exactly, and is in front."""

    @abstractmethod
    def presses(self) -> list[Press]:
        """Those since the last call. They are stamped here, so call it every few milliseconds."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _show_pointer(self, is_shown: bool) -> None: ...

    @abstractmethod
    def _draw(self, elapsed_ns: int, changing: list[Box] | None) -> None:
        """Returns once the scene is on the screen. Where `changing` is given, the rest is there already."""

    def show(self, scene: Scene, frame: Frame | None = None) -> int:
        """Returns the time at which it appeared. `frame` is for a scene with a preview."""
        if scene.is_for_looking != self._scene.is_for_looking:
            self._show_pointer(not scene.is_for_looking)
        self._scene, self._frame = scene, frame
        self._draw(0, None)
        self._onset_ns = self._drawn_ns = now_ns()
        return self._onset_ns

    def refresh(self, frame: Frame | None = None) -> None:
        """Redraws what moves, if it is time to."""
        time_ns = now_ns()
        if time_ns - self._drawn_ns < REDRAW_PERIOD_NS:
            return
        changing = []
        for shape in self._scene.shapes:
            if isinstance(shape, Preview) and frame is not self._frame:
                changing.append(shape.box)
            elif isinstance(shape, Circle) and self._drawn_ns - self._onset_ns < shape.duration_ns:
                changing.append(Box(shape.x, shape.y, 0, 0).grown(max(shape.radius, shape.end_radius)))
        if changing:
            self._frame, self._drawn_ns = frame, time_ns
            self._draw(time_ns - self._onset_ns, changing)

    def _dragged(self, point: Point, down_px: Point | None) -> list[Press]:
        """For a pointer that has moved with its button down. A hand's tremor during a click is no drag."""
        is_drag = down_px is not None and math.dist(point, down_px) > DRAG_EM * self.stage.em
        return [Press("text", now_ns(), point)] if is_drag and self._scene.typing else []

    def _to_stage_px(self, point: Point, window_size: Point) -> Point:
        return point[0] * self.stage.width / window_size[0], point[1] * self.stage.height / window_size[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def mirrored_preview(frame: Frame, box: Box) -> Image:
    """The middle of the picture in the shape of `box`, as a mirror would show it."""
    width, height = frame.size_px
    scale = max(box.width / width, box.height / height)
    left, top = int(width - box.width / scale) // 2, int(height - box.height / scale) // 2
    middle_bgr, shrink = frame.bgr[top : height - top, left : width - left], min(1, scale)
    return cv2.flip(cv2.resize(middle_bgr, None, fx=shrink, fy=shrink), 1)


@lru_cache(2)
def scaled_picture(path: Path, size_px: tuple[int, int]) -> Image:
    """RGB."""
    picture_bgr = read_image(path)
    method = cv2.INTER_AREA if picture_bgr.shape[1] > size_px[0] else cv2.INTER_CUBIC
    return cv2.cvtColor(cv2.resize(picture_bgr, size_px, interpolation=method), cv2.COLOR_BGR2RGB)


def font_of(text: Text) -> Path:
    return font_file(bool(text.cell_width), text.bold, text.italic)


def left_edge(text: Text, width: float) -> float:
    return text.x - width * {"left": 0, "center": 0.5, "right": 1}[text.align]
