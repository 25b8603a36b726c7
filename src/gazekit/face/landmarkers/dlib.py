"""Landmarks from dlib's HOG detector and 68-point predictor: the usual research pipeline."""

import math
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gazekit.errors import GazekitError, import_extra
from gazekit.face.landmarks import Face
from gazekit.geometry.arrays import Floats, Image

PREDICTOR_FILE = "shape_predictor_68_face_landmarks.dat"
DEBIAN_MODELS = "/usr/share/dlib"
RIGID = [36, 39, 42, 45, 27, 30, 33, 31, 35, 48, 54, 51]
"""The predictor's points at those of `Pipeline.face_model_mm`."""
EYELIDS = [[36, 37, 38, 39, 40, 41], [45, 44, 43, 42, 47, 46]]
SIDES = [[36, 39, 31, 32, 0, 1, 2, 3, 27, 28, 29, 30, 33], [45, 42, 35, 34, 16, 15, 14, 13, 27, 28, 29, 30, 33]]
"""Mirror twins that speech and frowns leave in place: eye corners, nostrils, upper jaw and the nose's ridge."""
DETECTED_PX = 120
"""Around a followed face, the frame is scaled to give it this size. HOG misses faces under 80 px."""
_IRIS_SUPERSAMPLING = 4


def predictor_path() -> Path:
    """The model is for non-commercial use only, so gazekit never fetches it."""
    paths = [Path(folder, PREDICTOR_FILE) for folder in (os.environ.get("GAZEKIT_MODELS"), DEBIAN_MODELS) if folder]
    if found := next((path for path in paths if path.is_file()), None):
        return found
    raise GazekitError(
        f"--landmarks dlib needs {PREDICTOR_FILE}, which is not for commercial use. Install Debian's libdlib-data, "
        "or get it from dlib.net and name its folder with --models."
    )


class DlibLandmarker:
    """Looks around where the face was, then in the whole frame, then in the frame at twice its size."""

    def __init__(self) -> None:
        self._dlib = import_extra("dlib", "dlib", "--landmarks dlib")
        self._detector = self._dlib.get_frontal_face_detector()
        try:
            self._predictor = self._dlib.shape_predictor(str(predictor_path()))
        except RuntimeError as error:
            raise GazekitError(f"{predictor_path()} is no dlib shape predictor. Unpack or get it again.") from error
        self._followed: Face | None = None
        self.passed_over: list[Face] | None = None

    def find(self, frame_bgr: Image) -> Face | None:
        face, self.passed_over = self.find_near(frame_bgr, self._followed) if self._followed else None, None
        if face is None and (faces := self.find_all(frame_bgr)):
            face, self.passed_over = faces[0], faces[1:]
        self._followed = face or self._followed
        return face

    def find_all(self, frame_bgr: Image) -> list[Face]:
        grey = cv2.cvtColor(frame_bgr, cv2.COLOR_BGR2GRAY)
        boxes = self._detector(grey, 0) or self._detector(grey, 1)
        return sorted((self._face(grey, box) for box in boxes), key=lambda face: -face.size_px)

    def follow(self, face: Face | None) -> None:
        self._followed = face

    def find_near(self, frame_bgr: Image, face: Face) -> Face | None:
        grey, scale = cv2.cvtColor(frame_bgr, cv2.COLOR_BGR2GRAY), DETECTED_PX / face.size_px
        left, top = (face.centre_px - face.size_px).tolist()
        crop_from_frame = np.array([[scale, 0, -scale * left], [0, scale, -scale * top]])
        crop = cv2.warpAffine(grey, crop_from_frame, (2 * DETECTED_PX, 2 * DETECTED_PX))
        boxes = [np.array([[box.left(), box.top()], [box.right(), box.bottom()]]) for box in self._detector(crop, 0)]
        if not boxes:
            return None
        box_px = min(boxes, key=lambda box: np.abs(box.mean(axis=0) - DETECTED_PX).sum()) / scale + [left, top]
        return self._face(grey, self._dlib.rectangle(*box_px.round().astype(int).ravel().tolist()))

    def _face(self, grey: Image, box: Any) -> Face:
        points_px = np.array([(point.x, point.y) for point in self._predictor(grey, box).parts()], np.float64)
        lids_px = points_px[EYELIDS]
        gaps = [
            (math.dist(lid[1], lid[5]) + math.dist(lid[2], lid[4])) / 2 / max(math.dist(lid[0], lid[3]), 1)
            for lid in lids_px
        ]
        irises_px = np.array([[_iris_centre_px(grey, lid_px)] for lid_px in lids_px])
        low_px, high_px = points_px.min(axis=0), points_px.max(axis=0)
        centre_px, size_px = (low_px + high_px) / 2, (high_px - low_px).max()
        sides_px = np.pad(points_px[SIDES], [(0, 0), (0, 0), (0, 1)])  # the predictor knows no depth
        return Face(points_px[RIGID], lids_px, irises_px, centre_px, size_px, (gaps[0], gaps[1]), sides_px=sides_px)


def _iris_centre_px(grey: Image, lid_px: Floats) -> Floats:
    """The predictor has no point on the iris, so this takes the middle of what is dark between the lids."""
    low_px, factor = lid_px.min(axis=0), _IRIS_SUPERSAMPLING
    width, height = (factor * (lid_px.max(axis=0) - low_px + 1)).astype(int).tolist()
    eye = cv2.warpAffine(grey, factor * np.column_stack([np.eye(2), -low_px]), (width, height)).astype(np.float32)
    inside = cv2.fillPoly(np.zeros(eye.shape, np.uint8), [(factor * (lid_px - low_px)).astype(np.int32)], 1) > 0
    moments = cv2.moments(np.maximum(np.median(eye[inside]) - eye, 0) * inside)
    if not moments["m00"]:
        return np.asarray(lid_px.mean(axis=0))
    return np.asarray(low_px + np.array([moments["m10"], moments["m01"]]) / moments["m00"] / factor)
