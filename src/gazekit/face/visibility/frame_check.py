"""Whether a frame shows the participant's open eyes, now.

A build measures stretches of a session apart, so it takes the same steps one by one, and judges with hindsight.
"""

import statistics
from collections import deque
from typing import Literal, NamedTuple

from gazekit.face.landmarks import Face, Landmarker
from gazekit.face.visibility.eyes import as_seen, blink_openness
from gazekit.face.visibility.following import Follower
from gazekit.face.visibility.freezing import UNTIMED_REPEATS, Freezing
from gazekit.face.visibility.people import People
from gazekit.geometry.arrays import Image

OPENNESS_FRAMES = 90
"""The usual openness is the median of this many frames. Those of a blink never count, however long it lasts."""
ONE_EYE_CONFIDENCE = 0.5


class FrameStatus(NamedTuple):
    status: Literal["ok", "no_face", "several_faces", "frozen", "blink", "eyes_covered"]
    face: Face | None = None
    """The participant's, whatever their eyes do."""
    seen: tuple[bool, bool] = (False, False)
    """Their right eye, then their left."""
    confidence: float = 0.0


class FrameChecker:
    """For one stream of frames, in order."""

    def __init__(
        self, landmarker: Landmarker, untimed_repeats: int = UNTIMED_REPEATS, people: People | None = None
    ) -> None:
        self.follower, self._freezing = Follower(landmarker, people), Freezing(untimed_repeats)
        self._openness: deque[float] = deque(maxlen=OPENNESS_FRAMES)

    def __call__(self, frame_bgr: Image, time_ns: int | None = None) -> FrameStatus:
        face = self.follower.find(frame_bgr)
        if isinstance(face, str):
            return FrameStatus(face)
        if self._freezing.is_frozen(self.follower.change, time_ns):
            return FrameStatus("frozen", face)
        face, eyes = self.follower.examine_eyes(frame_bgr, face)
        if eyes.fault:
            return FrameStatus(eyes.fault, face)
        usual = statistics.median(self._openness or [eyes.openness])
        if eyes.openness < (closed := blink_openness(usual)):
            return FrameStatus("blink", face)
        self._openness.append(eyes.openness)
        confidence = face.confidence * min(1, (eyes.openness - closed) / max(0.85 * usual - closed, 0.01))
        return FrameStatus(
            "ok", as_seen(face, eyes.seen), eyes.seen, confidence * (all(eyes.seen) or ONE_EYE_CONFIDENCE)
        )
