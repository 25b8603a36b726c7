"""Whether a picture of an eye shows it open, shut or covered.

The landmarkers put lids and an iris on anything, so a small network looks at the pixels. It has learned from drawn eyes
alone, in `pretraining/eye_state.py`.
"""

import math
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from gazekit.convolution import Convolution, convolve
from gazekit.face.landmarks import Face
from gazekit.geometry.arrays import Floats, Image

OPEN, SHUT, COVERED = range(3)
CROP_PX, CROP_MM = (40, 24), 37.5
EYES_APART_MM, FACE_HEIGHT_MM = 61.5, 165
CONVOLUTIONS = ((16, 5, 2), (24, 3, 2), (32, 3, 1), (32, 3, 2))
"""Each one's channels, kernel and stride."""
WEIGHTS_FILE = Path(__file__).with_name("eye_state.safetensors")


def eye_crops(frame_bgr: Image, face: Face, red_only: bool = False) -> Image:
    """(2, height, width), grey and level: the person's right eye in a mirror, then their left."""
    centres_px = face.rough_corners_px.mean(axis=1).tolist()
    across = complex(*centres_px[1]) - complex(*centres_px[0])
    # Turning the head brings the eyes together in the picture, and leaves the face's height.
    px_per_mm = max(abs(across) / EYES_APART_MM, 0.85 * face.size_px / FACE_HEIGHT_MM)
    scale = px_per_mm * CROP_MM / CROP_PX[0]
    factor, roll_rad = min(math.ceil(scale / 1.5), 3), math.atan2(across.imag, across.real)
    cos, sin = scale / factor * math.cos(roll_rad), scale / factor * math.sin(roll_rad)
    size_px = (factor * CROP_PX[0], factor * CROP_PX[1])
    u, v, crops = (size_px[0] - 1) / 2, (size_px[1] - 1) / 2, []
    for sign, (x_px, y_px) in zip((-1, 1), centres_px, strict=True):
        frame_from_crop = np.array(
            [[sign * cos, -sin, x_px - sign * cos * u + sin * v], [sign * sin, cos, y_px - sign * sin * u - cos * v]]
        )
        crop = cv2.warpAffine(frame_bgr, frame_from_crop, size_px, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        grey = cv2.extractChannel(crop, 2) if red_only else cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)
        crops.append(cv2.resize(grey, CROP_PX, interpolation=cv2.INTER_AREA))
    return np.array(crops)


def channels(crop: Image) -> Floats:
    """(height, width, 2): the crop's contrast against its mean, and against the contrast nearby, which undoes glare."""
    logs = cv2.log(crop + np.float32(10))
    detail = logs - cv2.blur(logs, (9, 9))
    local = detail / cv2.sqrt(cv2.blur(detail * detail, (11, 11)) + np.float32(1e-4))
    return np.asarray(cv2.merge([2 * (logs - np.float32(cv2.mean(logs)[0])), local]), np.float32)


def eye_states(crops: Image) -> Floats:
    """(N, 3): the probabilities of `OPEN`, `SHUT` and `COVERED`."""
    convolutions, matrix, bias = _network()
    logits = convolve(convolutions, np.array([channels(crop) for crop in crops])) @ matrix + bias
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float64)


@cache
def _network() -> tuple[list[Convolution], Floats, Floats]:
    """The convolutions, and the last layer's matrix and bias."""
    weights = {name: values.astype(np.float32) for name, values in load_file(WEIGHTS_FILE).items()}
    convolutions = [
        Convolution(kernel_px, stride, weights[f"{index}.weight"], weights[f"{index}.bias"])
        for index, (_, kernel_px, stride) in enumerate(CONVOLUTIONS)
    ]
    return convolutions, weights["out.weight"], weights["out.bias"]
