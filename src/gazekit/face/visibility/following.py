"""Keeps to the participant's face where others come into view."""

import math
from typing import Literal

import numpy as np

from gazekit.face.landmarks import Face, Landmarker
from gazekit.face.visibility.eyes import EyeExaminer, Eyes
from gazekit.face.visibility.freezing import Change, EyeRegion
from gazekit.face.visibility.people import ALIKE, People, Place, Seen
from gazekit.face.visibility.stretches import Following
from gazekit.geometry.arrays import Image

LOOK_EVERY_FRAMES, STILL = 15, 0.02
"""A face that moves by less than `STILL` of its height has its look compared only this often."""
DOUBT_EVERY_FRAMES = 30
"""A face that suddenly looks different may be a neighbour's. The search for one is made at most this often."""


class Follower:
    """Follows one face through a stream's frames, and searches the whole frame only when that face jumps or is lost.

    It then also searches the last frame that showed the participant: whoever was there too is someone else.
    """

    def __init__(self, landmarker: Landmarker, people: People | None = None) -> None:
        self._landmarker, self.people = landmarker, people or People()
        self._face: Face | None = None
        self._shape: tuple[int, ...] = ()
        self._kept_bgr: Image | None = None
        self._region: EyeRegion | None = None
        """This and `_kept_bgr` are of the frame of `_face`."""
        self._given_bgr: Image | None = None
        self._must_copy = False
        self._found = self._next_doubt = 0
        self._examiner, self._eye_hidden = EyeExaminer(), False
        self.change = Change()
        """Of the last frame, if the participant was in the one before."""
        self.has_searched = False
        """Whether the last frame had to be searched, and had faces."""
        self._following = Following(informed=people is not None)

    def find(self, frame_bgr: Image) -> Face | Literal["no_face", "several_faces"]:
        if frame_bgr.shape != self._shape:
            self._change_shape(frame_bgr.shape)
        participant = self.people.participant
        was_in_view = participant is not None and participant.in_view
        face = self._landmarker.find(frame_bgr)
        self.change = self._region.change(frame_bgr) if self._region and was_in_view else Change()
        self.has_searched = False
        if self._given_bgr is not None and 0 < self.change.mean < math.inf:
            self._must_copy |= np.may_share_memory(frame_bgr, self._given_bgr)
        if face is None:
            self.people.choose([])
            return "no_face"
        if not (was_in_view and self._face and self._follows(frame_bgr, face)):
            chosen = self._search(frame_bgr, face)
            if chosen is not face:
                self._landmarker.follow(chosen or self._face)
            if chosen is None:
                return "several_faces"
            face = chosen
        self._keep(frame_bgr, face)
        return face

    def examine_eyes(self, frame_bgr: Image, face: Face) -> tuple[Face, Eyes]:
        """Of the face just found. Where its eyes are suddenly gone, the landmarks may be off, and are found afresh."""
        eyes, was_hidden = self._examiner(frame_bgr, face), self._eye_hidden
        if eyes.fault == "eyes_covered" and not was_hidden and (again := self._landmarker.find_near(frame_bgr, face)):
            eyes_again = self._examiner(frame_bgr, again)
            if all(eyes_again.seen) and Place.of(frame_bgr, face).leads_to(Place.of(frame_bgr, again)):
                self._face, face, eyes = again, again, eyes_again
                self._landmarker.follow(face)
        self._eye_hidden = not all(eyes.seen) and eyes.fault != "blink"
        if was_hidden and self._eye_hidden:
            self._landmarker.follow(face)  # or it would move both eyes as the hidden one seems to move
        return face, eyes

    def look_around(self) -> list[Face]:
        """The other faces in the last frame that showed the participant, which are known as others' from then on."""
        if (earlier_bgr := self._earlier_frame()) is None or self._face is None:
            return []
        others = [face for face in self._landmarker.find_all(earlier_bgr) if _are_apart(face, self._face)]
        for face in others:
            self.people.meet(Seen.of(earlier_bgr, face))
        return others

    def end_stretch(self, is_last: bool = False) -> Following:
        """What the next stretch of the stream needs to know."""
        if not is_last:
            self.look_around()
        return self._following.model_copy(update={"people": self.people})

    def _change_shape(self, shape: tuple[int, ...]) -> None:
        """Places outlast a change of scale, but not a turn of the camera."""
        if self._shape and not math.isclose(shape[0] / shape[1], self._shape[0] / self._shape[1], rel_tol=0.05):
            self.people = People()
        self.look_around()
        self._shape, self._face, self._kept_bgr = shape, None, None
        self._landmarker.follow(None)

    def _follows(self, frame_bgr: Image, face: Face) -> bool:
        people, place = self.people, Place.of(frame_bgr, face)
        participant = people.participant
        assert participant is not None
        if not participant.place.leads_to(place):
            return False
        if (
            people.others
            or self._found % LOOK_EVERY_FRAMES == 0
            or math.dist(participant.place, place) > STILL * place.size
        ):
            seen = Seen.of(frame_bgr, face)
            if participant.likeness(seen) < ALIKE and self._found >= self._next_doubt:
                self._next_doubt = self._found + DOUBT_EVERY_FRAMES
                self.look_around()
            if people.looks_like_another(seen):
                return False
            participant.see(seen)
        people.move(place)
        return True

    def _search(self, frame_bgr: Image, found: Face) -> Face | None:
        others = self._landmarker.passed_over
        others = self._landmarker.find_all(frame_bgr) if others is None else others
        faces = [found, *(face for face in others if _are_apart(face, found))]
        self._look_back(faces)
        seen, self.has_searched = [Seen.of(frame_bgr, face) for face in faces], True
        self._following.note_search(seen, choice := self.people.choose(seen))
        return None if choice is None else faces[choice]

    def _look_back(self, faces: list[Face]) -> None:
        """Once for each loss. It also looks close, since a whole search can miss a small face beside a large one."""
        if (earlier_bgr := self._earlier_frame()) is None or self._face is None:
            return
        self.look_around()
        for face in faces:
            earlier = _are_apart(face, self._face) and self._landmarker.find_near(earlier_bgr, face)
            if earlier and _are_apart(earlier, self._face):
                self.people.meet(Seen.of(earlier_bgr, earlier))
        self._kept_bgr = None

    def _keep(self, frame_bgr: Image, face: Face) -> None:
        """A copy of each frame is costly, so after the first it is made only for a caller who reuses its arrays."""
        self._kept_bgr = frame_bgr.copy() if self._must_copy or not self._found else frame_bgr
        self._face, self._region, self._given_bgr = face, EyeRegion(frame_bgr, face), frame_bgr
        self._found += 1

    def _earlier_frame(self) -> Image | None:
        """The last that showed the participant, unless the caller has written over it."""
        if self._kept_bgr is not None and self._region and self._region.change(self._kept_bgr).mean > 0:
            self._kept_bgr, self._must_copy = None, True
        return self._kept_bgr


def _are_apart(face: Face, other: Face) -> bool:
    return math.dist(face.centre_px, other.centre_px) > 0.4 * max(face.size_px, other.size_px)
