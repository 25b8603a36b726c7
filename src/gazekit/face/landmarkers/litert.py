"""Runs one of Google's `.tflite` models on a square cut from a frame."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from gazekit.face.landmarkers.model_files import read_model
from gazekit.geometry.arrays import Floats, Image

DIM_LEVEL, MAX_GAIN = 60, 6
"""A crop whose middle is darker than this is brightened to it. The models saw little of such light."""
SKIN_RGB = np.array([1, 0.78, 0.68], np.float32)
_TINTED = np.arange(256, dtype=np.float32)[:, None] * SKIN_RGB
_STDERR_LOCK = threading.Lock()
"""Otherwise one thread could save the stderr that another has just silenced, and restore that for good."""


class Square(NamedTuple):
    """A turned square of a frame."""

    x_px: float
    y_px: float
    side_px: float
    roll_rad: float = 0.0
    flipped: bool = False

    def frame_from_crop(self, crop_px: int, middle_px: float) -> Floats:
        """The (3, 4) affine map from a crop's x, y and depth to the frame's, given where the crop's middle is."""
        scale, sign = self.side_px / crop_px, -1 if self.flipped else 1
        cos, sin = scale * math.cos(self.roll_rad), scale * math.sin(self.roll_rad)
        return np.array(
            [
                [sign * cos, -sin, 0, self.x_px - middle_px * (sign * cos - sin)],
                [sign * sin, cos, 0, self.y_px - middle_px * (sign * sin + cos)],
                [0, 0, scale, 0],
            ]
        )


class Network:
    def __init__(self, file_name: str, lowest_input: float = 0.0) -> None:
        """The model takes RGB values from `lowest_input` to 1."""
        model = read_model(file_name)
        with _STDERR_LOCK, _without_stderr():  # LiteRT announces its CPU delegate from C++, and has no switch for that
            self._interpreter = Interpreter(model_content=model, num_threads=1)
            self._interpreter.allocate_tensors()
        (details,) = self._interpreter.get_input_details()
        self.input_px = int(details["shape"][1])
        self._input = self._interpreter.tensor(details["index"])
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._lowest_input = lowest_input

    def __call__(self, frame_bgr: Image, square: Square) -> list[Floats]:
        self._feed(frame_bgr, square)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]

    def _feed(self, frame_bgr: Image, square: Square) -> None:
        crop = cv2.cvtColor(self._crop(frame_bgr, square, cv2.BORDER_CONSTANT), cv2.COLOR_BGR2RGB)
        scale = (1 - self._lowest_input) * _gain(cv2.mean(_middle(crop))[1])
        cv2.addWeighted(crop, scale, crop, 0, self._lowest_input, self._input()[0], cv2.CV_32F)

    def _crop(self, frame_bgr: Image, square: Square, border: int) -> Image:
        size_px, flags = (self.input_px, self.input_px), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        frame_from_crop = square.frame_from_crop(self.input_px, (self.input_px - 1) / 2)[:2, (0, 1, 3)]
        return cv2.warpAffine(frame_bgr, frame_from_crop, size_px, flags=flags, borderMode=border)

    def in_frame_px(self, points_crop_px: Floats, square: Square) -> Floats:
        """(..., 2) outputs, or (..., 3) with depth, to the frame."""
        # The models put a pixel's centre at a half, and OpenCV at a whole number.
        frame_from_crop, axes = square.frame_from_crop(self.input_px, self.input_px / 2), points_crop_px.shape[-1]
        points_px: Floats = points_crop_px @ frame_from_crop[:axes, :axes].T + frame_from_crop[:axes, 3]
        return points_px


class RedNetwork(Network):
    """Is shown the red channel alone, tinted like skin. Beyond the frame its edge is repeated, as MediaPipe does."""

    def __init__(self, file_name: str, stretched: bool = False) -> None:
        """A `stretched` crop gets the full contrast, which takes away most of a reflection's veil."""
        super().__init__(file_name)
        self._stretched = stretched

    def _feed(self, frame_bgr: Image, square: Square) -> None:
        red = np.asarray(cv2.extractChannel(self._crop(frame_bgr, square, cv2.BORDER_REPLICATE), 2), np.uint8)
        if self._stretched:
            levels = np.sort(_middle(red, across=8), axis=None, kind="stable")
            low, high = 0.7 * float(levels[len(levels) // 100]), float(levels[-len(levels) // 100])
            table = ((_TINTED - low * SKIN_RGB) * (0.8 / (high - low + 2.55))).clip(0, 1)
        else:
            table = _TINTED * _gain(float(SKIN_RGB[1]) * cv2.mean(_middle(red))[0])
        table.take(red, axis=0, out=self._input()[0], mode="clip")  # the default mode would go through a copy


def _middle(crop: Image, across: int = 4) -> Image:
    """Without a quarter above and below, and without one in `across` parts at each side."""
    return crop[len(crop) // 4 : -len(crop) // 4, len(crop) // across : -len(crop) // across]


def _gain(level: float) -> float:
    return min(max(DIM_LEVEL / (level + 1), 1), MAX_GAIN) / 255


@contextmanager
def _without_stderr() -> Iterator[None]:
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
