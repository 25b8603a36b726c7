"""Which frames are fit to learn from. Eyes, cameras and light differ, so each frame is judged against its session."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gazekit.dataset.build.measurements import Records
from gazekit.dataset.reasons import Reason
from gazekit.face.visibility.eyes import blink_openness
from gazekit.face.visibility.freezing import Change, Freezing
from gazekit.geometry.arrays import Image, Ints, Mask

BLUR_SHARE = 0.5
"""Of the session's median sharpness."""


def sharpness(eyes: Image) -> tuple[float, float]:
    """Of (N, height, width) patches, along x and y: motion blurs only one of them.

    It is the second derivative over the contrast, so that light cancels, after a smoothing that calms the noise.
    """
    smooth = [cv2.GaussianBlur(eye.astype(np.float32), (0, 0), 1)[3:-3, 3:-3] for eye in eyes]
    contrast = sum(cv2.meanStdDev(eye)[1].item() for eye in smooth) + 1e-6
    along_x, along_y = (
        sum(cv2.norm(cv2.Sobel(eye, -1, *order, ksize=1)) for eye in smooth) for order in ((2, 0), (0, 2))
    )
    return along_x / contrast, along_y / contrast


def frame_reasons(records: Records, times_ns: Ints | None) -> NDArray[np.str_]:
    """For each measured frame, why it is unfit, or an empty string. `times_ns` has one for each record."""
    reasons = np.array(records["reason"])

    def drop(reason: Reason, unfit: Mask) -> None:
        reasons[unfit & (reasons == "")] = reason

    drop(Reason.FROZEN, _is_frozen(records, times_ns))
    usual = records[(reasons == "") & (records["eyes_fault"] == "")]
    sharp, openness = (np.median(usual[field], axis=0) if len(usual) else np.nan for field in ("sharpness", "openness"))
    blurred_x, blurred_y = (records["sharpness"] < BLUR_SHARE * sharp).T
    # The order gives the right name: blur can make eyes look closed or covered, and closed lids have no upright edges.
    drop(Reason.BLUR, blurred_y)
    drop(
        Reason.BLINK, (records["eyes_fault"] == Reason.BLINK) | (records["openness"] < blink_openness(float(openness)))
    )
    drop(Reason.EYES_COVERED, records["eyes_fault"] == Reason.EYES_COVERED)
    drop(Reason.BLUR, blurred_x)
    return reasons


def _is_frozen(records: Records, times_ns: Ints | None) -> Mask:
    """With hindsight, a frozen stretch goes back to its start. Its first frame is a true one, and stays."""
    freezing, frozen = Freezing(untimed_repeats=1), np.zeros(len(records), bool)
    for row, (reason, change) in enumerate(zip(records["reason"].tolist(), records["change"].tolist(), strict=True)):
        if freezing.is_frozen(
            Change() if reason else Change(*change), None if times_ns is None else int(times_ns[row])
        ):
            frozen[row if frozen[row - 1] else row + 1 - freezing.frames : row + 1] = True
    return frozen
