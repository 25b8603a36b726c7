"""Which of a face's eyes can be seen, and are open."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import cv2
import numpy as np

from gazekit.face.landmarks import Face
from gazekit.face.visibility.eye_state import COVERED, OPEN, eye_crops, eye_states
from gazekit.geometry.arrays import Floats, Image

CLOSED_OPENNESS, NARROW_OPENNESS = 0.14, 0.2
"""Lids closer than the first are shut. Up to the second, the landmarkers can't tell shut lids from narrow ones."""
SHARP_FACE_PX, SHARP_NARROW_OPENNESS = 110, 0.23
"""In a face this large an open eye is unmistakable, so doubt counts against wider lids too."""
WINK_OPENNESS = 0.25
"""Beside a shut eye, a narrower one is part of a blink."""
BLINK_SHARE, WINK_SHARE = 0.5, 0.6
"""Of a person's usual openness, and of the other eye's. Smiling at a screen's foot lowers the lids by less."""
HIDDEN, LIKELY, ALONE, SURE, CERTAIN = 0.1, 0.5, 0.7, 0.9, 0.995
"""Probabilities of an eye's state. Glare leaves many an open eye in doubt, so beside another that is not `CERTAIN`
either, one is given up only below `HIDDEN`. An eye must reach `ALONE` to serve without the other."""
SQUINT_SURE = 0.98
"""Narrow lids are no blink where one eye is this surely open, and neither looks shut."""
SAME_SHARE = 0.25
"""Crops whose RMS difference is under this share of their contrast show the same."""
TINTED_SHARE = 0.35
"""An eye this much darker than the cheek below it is behind sunglasses. Shadow alone leaves it over half as bright."""
ASTRAY_SHARE = 0.1
"""Of the face's height. An eye's own landmarks that lie this far from where the face has them have found no eye."""


class Eyes(NamedTuple):
    """What one frame shows, without regard to the person's usual openness."""

    seen: tuple[bool, bool]
    """The person's right eye, then their left."""
    openness: float
    """The mean of those that are seen. NaN for none."""
    fault: Literal["blink", "eyes_covered"] | None = None


class EyeExaminer:
    """For one stream. While two surely open eyes look just as they did, the network is not asked again."""

    def __init__(self) -> None:
        self._open_crops: Image | None = None
        self._same_within = 0.0

    def __call__(self, frame_bgr: Image, face: Face) -> Eyes:
        crops = eye_crops(frame_bgr, face)
        if self._open_crops is not None and cv2.norm(crops, self._open_crops) < self._same_within:
            return _decide((1, 1), (0, 0), (False, False), face)
        states, blocked = eye_states(crops), _blocked(frame_bgr, face, crops)
        if (covered := states[:, COVERED] > LIKELY).any():  # a screen's glare on glasses hides least in red
            in_red = eye_states(eye_crops(frame_bgr, face, red_only=True))
            states = np.where((covered & (in_red[:, OPEN] > states[:, OPEN]))[:, None], in_red, states)
        opens, shuts, _ = states.T.tolist()
        self._open_crops = crops if min(opens) > CERTAIN and not any(blocked) else None
        contrast = min(cv2.meanStdDev(crop)[1].item() for crop in crops)
        self._same_within = SAME_SHARE * contrast * math.sqrt(crops.size)
        return _decide(opens, shuts, blocked, face)


def _decide(opens: Sequence[float], shuts: Sequence[float], blocked: Sequence[bool], face: Face) -> Eyes:
    """From a value for each eye: the probabilities that it is open and shut, and `_blocked`."""
    covered = [blocked[eye] or (opens[eye] < LIKELY and shuts[eye] < LIKELY) for eye in range(2)]
    clear = [eye for eye in range(2) if not covered[eye]]
    if not clear:
        return Eyes((False, False), math.nan, "eyes_covered")
    best = max(clear, key=lambda eye: opens[eye])
    other, gaps = 1 - best, face.openness
    winks = (
        other in clear and shuts[other] > LIKELY and (opens[other] < HIDDEN or gaps[other] < WINK_SHARE * gaps[best])
    )
    if winks and opens[best] > SURE and gaps[best] > WINK_OPENNESS:
        clear = [best]
    openness, shut = (sum(values[eye] for eye in clear) / len(clear) for values in (gaps, shuts))
    narrow = openness < (SHARP_NARROW_OPENNESS if face.size_px > SHARP_FACE_PX else NARROW_OPENNESS)
    squints = opens[best] > SQUINT_SURE and max(shuts) < LIKELY
    if openness < CLOSED_OPENNESS or shut > (1 - SURE if narrow and not squints else LIKELY):
        return Eyes((False, False), math.nan, "blink")
    in_doubt = covered[other] and not blocked[other] and opens[other] > HIDDEN and opens[best] < CERTAIN
    both = len(clear) == 2 or in_doubt
    if not both and opens[best] < ALONE:
        return Eyes((False, False), math.nan, "eyes_covered")
    return Eyes((both or best == 0, both or best == 1), openness)


def blink_openness(usual: float) -> float:
    """Below this, a person whose lids are usually so far apart is blinking."""
    return max(CLOSED_OPENNESS, BLINK_SHARE * usual)


def as_seen(face: Face, seen: tuple[bool, bool]) -> Face:
    """With a lone hidden eye's corners put where the face and the other eye imply them, for the head's pose."""
    if seen[0] == seen[1]:
        return face
    shown, hidden = (0, 1) if seen[0] else (1, 0)
    rough_px, rigid_px = face.rough_corners_px, face.rigid_px.copy()
    corners_px = rigid_px[:4].reshape(2, 2, 2)
    across = rough_px[1, 1] - rough_px[0, 0]
    mirror = np.eye(2) - 2 * np.outer(across, across) / (across @ across)
    corners_px[hidden] = rough_px[hidden] + (corners_px[shown] - rough_px[shown])[::-1] @ mirror
    return replace(face, rigid_px=rigid_px)


def iris_offset(face: Face, seen: tuple[bool, bool]) -> Floats:
    """Where the seen irises are between their eyes' corners, in eye widths. NaN without any."""
    if not face.irises_px.size or not any(seen):
        return np.full(2, np.nan)
    corners_px = face.rigid_px[:4].reshape(2, 2, 2)[list(seen)].mean(axis=0)
    from_middle_px = face.irises_px[list(seen), 0].mean(axis=0) - corners_px.mean(axis=0)
    offset = complex(*from_middle_px) / complex(*(corners_px[1] - corners_px[0]))
    return np.array([offset.real, offset.imag])


def _blocked(frame_bgr: Image, face: Face, crops: Image) -> list[bool]:
    """For each eye, whether what lies around its crop says that it is covered."""
    rough_px = face.rough_corners_px
    astray_px = np.abs(face.rigid_px[:4] - rough_px.reshape(4, 2)).reshape(2, 4).max(axis=1).tolist()
    centres_px = rough_px.mean(axis=1).tolist()
    down = 0.6j * (complex(*centres_px[1]) - complex(*centres_px[0]))
    blocked = []
    for eye, (x_px, y_px) in enumerate(centres_px):
        cheek = cv2.getRectSubPix(frame_bgr, (5, 5), (x_px + down.real, y_px + down.imag))
        tinted = cv2.mean(crops[eye])[0] < TINTED_SHARE * cv2.mean(cv2.cvtColor(cheek, cv2.COLOR_BGR2GRAY))[0]
        blocked.append(tinted or astray_px[eye] > ASTRAY_SHARE * face.size_px)
    return blocked
