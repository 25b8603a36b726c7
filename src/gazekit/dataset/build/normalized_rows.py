"""The rows of sessions whose images were normalized by their authors."""

from collections.abc import Iterator

import cv2
import numpy as np

from gazekit.dataset.build.shards import Row, image_cell, session_cells
from gazekit.dataset.schema import GAZE, HEAD
from gazekit.face.normalization import Normalization, eye_channel
from gazekit.geometry.arrays import Floats, Image
from gazekit.recording.imported.sessions import ArraysSession, FacesSession
from gazekit.video.images import encode_jpeg, encode_png, picture_hash

HIDDEN_YAW_RAD = np.radians(50)
"""A head that is turned further hides its far eye."""


def normalized_rows(session: ArraysSession, settings: Normalization) -> Iterator[Row]:
    angles_rad = session.angles_rad()
    places_mm = session.eye_places_mm() if isinstance(session, FacesSession) else None
    for index, image in session.frames(range(len(angles_rad))):
        assert image is not None
        row = session_cells(session) | {
            "sample": index,
            "source": "explicit",
            "event": "still",
            "frame": str(index),
            "weight": 1.0,
            "picture_hash": picture_hash(image),
            **dict(zip([*GAZE, *HEAD], angles_rad[index].tolist(), strict=True)),
        }
        if places_mm is None or session.info.face_mm is None:
            yield row | {"left_eye": image_cell(encode_png(image))}
        else:
            yield row | _face_cells(image, session.info.face_mm, places_mm[index], angles_rad[index, 3], settings)


def _face_cells(face_bgr: Image, side_mm: float, eyes_mm: Floats, head_yaw_rad: float, settings: Normalization) -> Row:
    """Framed as a recorded face is, so that one model can learn from both."""

    def cut(centre_mm: Floats, size_px: tuple[int, int], px_per_mm: float) -> Image:
        side_px = max(1, round(side_mm * px_per_mm))
        how = cv2.INTER_AREA if side_px < len(face_bgr) else cv2.INTER_LINEAR
        x_px, y_px = (centre_mm * px_per_mm + (side_px - 1) / 2).tolist()
        return cv2.getRectSubPix(cv2.resize(face_bgr, (side_px, side_px), interpolation=how), size_px, (x_px, y_px))

    centre_mm = eyes_mm.mean(axis=0) + np.array([0, settings.face_below_eyes_mm])
    face = cut(centre_mm, (settings.face_px, settings.face_px), settings.face_px / settings.face_mm)
    cells = {"face": image_cell(encode_jpeg(face))}
    for name, place_mm, away in zip(("left_eye", "right_eye"), eyes_mm, (-1, 1), strict=True):
        if away * head_yaw_rad < HIDDEN_YAW_RAD:
            eye_bgr = cut(place_mm, settings.eye_size_px, settings.eye_px_per_mm)
            cells[name] = image_cell(encode_png(eye_channel(eye_bgr, settings.pipeline)))
    return cells
