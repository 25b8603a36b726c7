"""Keeps to the participant's face where others are in view."""

import math

from gazekit.dataset.reasons import Reason
from gazekit.face.landmarks import Face, Landmarker
from gazekit.geometry.arrays import Image

CLEARLY_LARGER = 1.3
"""A face this much larger than every other is nearest to the screen, and so the participant's."""
MAX_STEP = 0.75
"""How far, in face heights, a face may move between frames and count as the same one without a new search."""


class ParticipantFinder:
    """Follows one face through ascending frames, and searches the whole frame whenever that face jumps."""

    def __init__(self, landmarker: Landmarker) -> None:
        self._landmarker = landmarker
        self._last: Face | None = None
        self._in_company = False
        self.unsure = False
        """Whether there has been a second face, or a jump that may have been to one."""

    def find(self, frame_bgr: Image) -> Face | Reason:
        if self._last is not None:
            face = self._landmarker.find(frame_bgr)
            if face is None:
                return Reason.NO_FACE
            if _continues(self._last, face):
                self._last = face
                return face
        found = self._choose(self._landmarker.find_all(frame_bgr))
        self._last = found if isinstance(found, Face) else self._last
        self._landmarker.follow(self._last)
        return found

    def _choose(self, faces: list[Face]) -> Face | Reason:
        if not faces:
            return Reason.NO_FACE
        continuing = [face for face in faces if self._last and _continues(self._last, face)]
        jumped = self._last is not None and not continuing
        self.unsure |= jumped or len(faces) > 1
        if jumped and self._in_company:
            return Reason.SEVERAL_FACES  # the participant has left, and the company has stayed
        self._in_company = len(faces) > 1
        largest, *others = continuing or faces
        if others and largest.size_px < CLEARLY_LARGER * others[0].size_px:
            return Reason.SEVERAL_FACES
        return largest


def _continues(last: Face, face: Face) -> bool:
    near = math.dist(last.centre_px, face.centre_px) < MAX_STEP * last.size_px
    return near and 1 / CLEARLY_LARGER < face.size_px / last.size_px < CLEARLY_LARGER
