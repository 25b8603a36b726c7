"""Which frames are fit to learn from. Eyes, cameras and light differ, so each frame is judged against its session."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from gazekit.dataset.measurements import Records
from gazekit.dataset.reasons import Reason
from gazekit.face.landmarks import Face
from gazekit.geometry.arrays import Floats, Image, Ints, Mask

CLOSED_OPENNESS = 0.1
BLINK_SHARE = 0.6
"""Of the session's median openness. Looking at the foot of a screen lowers the lids by less."""
BLUR_SHARE = 0.4
"""Of the session's median sharpness."""
FROZEN_CHANGE = 0.1
"""In grey levels. A camera's noise alone is above this, and a repeated frame below it, also after compression."""
FROZEN_NS = 400_000_000
"""A still face in a compressed video may go unchanged for a few frames, but not for this long."""
SEAT_MM, SEAT_DISTANCE = 250, 1.6
"""Where faces may have been mixed up, one this far to the side, or this many times farther away, is somebody else's."""


def sharpness(eyes: Image) -> tuple[float, float]:
    """Of (2, height, width) patches, along x and y: motion blurs only one of them.

    It is the second derivative over the contrast, so that light cancels, after a smoothing that calms the noise.
    """
    smooth = [cv2.GaussianBlur(eye.astype(np.float32), (0, 0), 1)[3:-3, 3:-3] for eye in eyes]
    contrast = sum(cv2.meanStdDev(eye)[1].item() for eye in smooth) + 1e-6
    along_x, along_y = (
        sum(cv2.norm(cv2.Sobel(eye, -1, *order, ksize=1)) for eye in smooth) for order in ((2, 0), (0, 2))
    )
    return along_x / contrast, along_y / contrast


def iris_offset(face: Face) -> Floats:
    """Where the irises are between the eye corners, in eye widths. NaN where the landmarker finds none."""
    if not face.irises_px.size:
        return np.full(2, np.nan)
    corners_px = face.rigid_px[:4]
    across_x, across_y = (corners_px[1] - corners_px[0] + corners_px[3] - corners_px[2]).tolist()
    x, y = (face.irises_px[0, 0] + face.irises_px[1, 0] - corners_px.sum(axis=0) / 2).tolist()
    offset = complex(x, y) / complex(across_x, across_y)
    return np.array([offset.real, offset.imag])


def change_around_eyes(frame_bgr: Image, before_bgr: Image | None, face: Face) -> float:
    """The mean difference between two frames, in grey levels. Infinite where they can't be compared."""
    if before_bgr is None or before_bgr.shape != frame_bgr.shape:
        return math.inf
    corners_px, margin_px = face.rigid_px[:4], face.size_px / 12
    left, top = np.maximum(corners_px.min(axis=0) - margin_px, 0).astype(int)
    right, bottom = np.maximum(corners_px.max(axis=0) + margin_px, 0).astype(int)
    now, before = frame_bgr[top:bottom, left:right], before_bgr[top:bottom, left:right]
    return cv2.norm(now, before, cv2.NORM_L1) / now.size if now.size else math.inf


def frame_reasons(records: Records, times_ns: Ints | None) -> NDArray[np.str_]:
    """For each measured frame, why it is unfit, or an empty string. `times_ns` has one for each record."""
    reasons = np.array(records["reason"])

    def drop(reason: Reason, unfit: Mask) -> None:
        reasons[unfit & (reasons == "")] = reason

    def median(field: str) -> Floats:
        return np.asarray(np.median(records[field][reasons == ""], axis=0) if (reasons == "").any() else np.nan)

    drop(Reason.SEVERAL_FACES, _is_stranger(records, median("origin_camera_mm")))
    drop(Reason.FROZEN, _is_frozen(records, times_ns))
    blurred_x, blurred_y = (records["sharpness"] < BLUR_SHARE * median("sharpness")).T
    closed = records["openness"] < np.fmax(CLOSED_OPENNESS, BLINK_SHARE * median("openness"))
    # The order gives the right name: blur can make lids look closed, and closed lids have no upright edges.
    drop(Reason.BLUR, blurred_y)
    drop(Reason.BLINK, closed)
    drop(Reason.BLUR, blurred_x)
    return reasons


def _is_stranger(records: Records, usual_mm: Floats) -> Mask:
    origins_mm = records["origin_camera_mm"]
    aside = np.linalg.norm((origins_mm - usual_mm)[:, :2], axis=1) > SEAT_MM
    behind = np.linalg.norm(origins_mm, axis=1) > SEAT_DISTANCE * np.linalg.norm(usual_mm)
    return np.asarray(records["unsure_who"].any() & (aside | behind))


def _is_frozen(records: Records, times_ns: Ints | None) -> Mask:
    """The first frame of a frozen stretch is a true one, and stays."""
    repeats: Mask = (records["reason"] == "") & (records["change"] < FROZEN_CHANGE)
    if times_ns is None or not repeats.any():
        return repeats
    starts = np.flatnonzero(~repeats | (np.arange(len(repeats)) == 0))
    lengths = np.diff(starts, append=len(repeats))
    return np.asarray(repeats & np.repeat(times_ns[starts + lengths - 1] - times_ns[starts] >= FROZEN_NS, lengths))
