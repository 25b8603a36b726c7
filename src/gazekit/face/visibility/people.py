"""Which of the faces in a frame is the participant's, from where people were and how they looked there.

This is no face recognition. Two looks that agree are one person's, but one person's differ with pose and light.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, PlainSerializer, PlainValidator

from gazekit.face.landmarks import Face
from gazekit.geometry.arrays import Floats, Image

CLEARLY_LARGER = 1.3
"""A face this much larger than every other is nearest to the screen, and so the participant's."""
MAX_STEP = 0.75
"""How far, in face heights, a face may move between frames and count as the same one."""
SEAT_REACH, SEAT_DISTANCE = 1.4, 1.6
"""The participant's seat reaches this many face heights to each side, about 250 mm, and this many times as far back."""
LOOK_PX, ALIKE, LIKER = 24, 0.75, 0.1
"""Looks that correlate by `ALIKE` are one person's. A lead of `LIKER` decides between two people."""
KEPT_LOOKS, KEPT_OTHERS, USUAL_FRAMES = 8, 8, 300

Look = Annotated[
    Floats, PlainValidator(lambda values: np.asarray(values, np.float32)), PlainSerializer(lambda look: look.tolist())
]
"""A thumbnail of a face's detail, of length 1."""


class Place(NamedTuple):
    """Of a face, in widths of the frame."""

    x: float
    y: float
    size: float

    @classmethod
    def of(cls, frame_bgr: Image, face: Face) -> "Place":
        (x_px, y_px), width_px = face.centre_px.tolist(), frame_bgr.shape[1]
        return cls(x_px / width_px, y_px / width_px, float(face.size_px) / width_px)

    def step_to(self, other: "Place") -> float:
        return math.dist(self[:2], other[:2]) / self.size

    def leads_to(self, other: "Place") -> bool:
        return self.step_to(other) < MAX_STEP and 1 / CLEARLY_LARGER < other.size / self.size < CLEARLY_LARGER

    def seats(self, other: "Place") -> bool:
        return self.step_to(other) < SEAT_REACH and other.size > self.size / SEAT_DISTANCE


class Seen(NamedTuple):
    place: Place
    look: Look

    @classmethod
    def of(cls, frame_bgr: Image, face: Face) -> "Seen":
        right_px, left_px = face.rough_corners_px.mean(axis=1)
        cos, sin = (left_px - right_px) * face.size_px / (3 * LOOK_PX * max(math.dist(left_px, right_px), 1))
        turn = np.array([[cos, -sin], [sin, cos]])
        corner_px = (right_px + left_px) / 2 - turn @ (1.5 * LOOK_PX, 1.1 * LOOK_PX)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(frame_bgr, np.column_stack([turn, corner_px]), (3 * LOOK_PX, 3 * LOOK_PX), flags=flags)
        grey = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (LOOK_PX, LOOK_PX), interpolation=cv2.INTER_AREA)
        logs = np.log(grey + np.float32(10))
        detail = logs - cv2.blur(logs, (5, 5))
        detail /= np.sqrt(cv2.blur(detail * detail, (5, 5)) + 1e-4)
        return cls(Place.of(frame_bgr, face), (detail / (np.linalg.norm(detail) + 1e-6)).ravel())


class Person(BaseModel):
    place: Place
    """The last."""
    looks: list[Look]
    in_view: bool = True

    def likeness(self, face: Seen) -> float:
        return max(float(look @ face.look) for look in self.looks)

    def see(self, face: Seen) -> None:
        """Keeps the first look, and the latest that were new."""
        self.place, self.in_view = face.place, True
        if self.likeness(face) < 1 - LIKER:
            self.looks = [self.looks[0], *self.looks[1:][2 - KEPT_LOOKS :], face.look]


class People(BaseModel):
    """All that a stream has shown of who is who. It can be stored, and another stream can go on from it."""

    participant: Person | None = None
    seat: Place | None = None
    """The participant's usual place."""
    frames: int = 0
    others: list[Person] = []
    """Those who were seen beside the participant."""
    undecided: list[Seen] = []
    """The last faces among which none stood out, before there was a participant."""

    def choose(self, faces: Sequence[Seen]) -> int | None:
        """From all faces of a frame. None where the participant is not among them, or can't be told."""
        owners = self._owners(faces)
        chosen = self._participant_among(faces, owners)
        if self.participant is None and faces:
            self._settle(faces, chosen)
        for other in self.others:
            other.in_view = False
        for index, face in enumerate(faces):
            if index == chosen:
                self.participant = self.participant or Person(place=face.place, looks=[face.look])
                self.participant.see(face)
                self.move(face.place)
            elif index in owners:
                owners[index].see(face)
            elif chosen is not None:
                self.meet(face)
        if self.participant and chosen is None:
            self.participant.in_view = False
        return chosen

    def move(self, place: Place) -> None:
        """The participant was followed to this place."""
        assert self.participant is not None
        self.participant.place, self.frames = place, min(self.frames + 1, USUAL_FRAMES)
        self.seat = Place(
            *(old + (new - old) / self.frames for old, new in zip(self.seat or place, place, strict=True))
        )

    def meet(self, face: Seen) -> None:
        """This face was in a frame beside the participant's."""
        if known := next((other for other in self.others if other.place.leads_to(face.place)), None):
            known.see(face)
        else:
            self.others = [*self.others[1 - KEPT_OTHERS :], Person(place=face.place, looks=[face.look])]

    def after(self, earlier: "People") -> "People":
        """With the others of an earlier stretch, which followed the same participant."""
        places = [other.place for other in self.others]
        gone = [other for other in earlier.others if not any(map(other.place.leads_to, places))]
        others = [*(other.model_copy(update={"in_view": False}) for other in gone), *self.others]
        return self.model_copy(update={"others": others[-KEPT_OTHERS:]})

    def looks_like_another(self, face: Seen) -> bool:
        assert self.participant is not None
        return any(_is_rather(other, self.participant, face) for other in self.others)

    def _settle(self, faces: Sequence[Seen], chosen: int | None) -> None:
        """Once one of several has stayed as the participant, the rest are known as others."""
        if chosen is not None and any(face.place.leads_to(faces[chosen].place) for face in self.undecided):
            for face in self.undecided:
                if not face.place.leads_to(faces[chosen].place):
                    self.meet(face)
        self.undecided = list(faces) if chosen is None else []

    def _owners(self, faces: Sequence[Seen]) -> dict[int, Person]:
        """The faces of others that are where those were last, by their index. The nearest pairs go first."""
        if (participant := self.participant) is None:
            return {}
        pairs = sorted(
            (not person.in_view, person.place.step_to(face.place), number, index)
            for number, person in enumerate([participant, *self.others])
            for index, face in enumerate(faces)
            if _is_where(person, participant, face)
        )
        numbers: dict[int, int] = {}
        for *_, number, index in pairs:
            if index not in numbers and number not in numbers.values():
                numbers[index] = number
        return {index: self.others[number - 1] for index, number in numbers.items() if number}

    def _participant_among(self, faces: Sequence[Seen], owners: dict[int, Person]) -> int | None:
        """One face in view, where no other has been seen, is the participant's wherever it is."""
        participant, seat = self.participant, self.seat
        if participant is None or seat is None or not (self.others or faces[1:]):
            return clearly_largest({index: face.place.size for index, face in enumerate(faces)})
        missing = [other for other in self.others if not any(other is owner for owner in owners.values())]

        def is_anothers(face: Seen) -> bool:
            """Nobody is in two places, so another who looks as much like the face at their own place is that one."""
            placed = [o for i, o in owners.items() if o.likeness(faces[i]) > o.likeness(face) - LIKER]
            return any(
                _is_rather(other, participant, face) for other in self.others if not any(other is o for o in placed)
            )

        free = {index: face for index, face in enumerate(faces) if index not in owners and not is_anothers(face)}
        likeness = {index: participant.likeness(face) for index, face in free.items()}
        near = [i for i, face in free.items() if participant.place.leads_to(face.place) or seat.leads_to(face.place)]
        moved = [
            i for i, face in free.items() if not any(_may_have_moved(other, participant, face) for other in missing)
        ]
        seated = [i for i in moved if participant.place.seats(free[i].place) or seat.seats(free[i].place)]
        alike = [index for index in moved if likeness[index] > ALIKE]
        best = max((likeness[index] for index in (*near, *moved)), default=0)
        in_running = {index for index in free if best < ALIKE or likeness[index] > best - LIKER}
        likeliest = in_running & {*near} or in_running & {*seated} or in_running & {*alike}
        return clearly_largest({index: free[index].place.size for index in likeliest})


def clearly_largest(sizes: dict[int, float]) -> int | None:
    """The key of the size that stands out, if one does."""
    order = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return order[0] if order and all(sizes[order[0]] >= CLEARLY_LARGER * sizes[key] for key in order[1:]) else None


def _is_rather(person: Person, than: Person, face: Seen) -> bool:
    return person.likeness(face) > max(ALIKE, than.likeness(face) + LIKER)


def _may_have_moved(other: Person, participant: Person, face: Seen) -> bool:
    """Whether a face at a new place may be that of another who is no longer at theirs."""
    own, theirs = participant.likeness(face), other.likeness(face)
    if math.dist(participant.place, face.place) < math.dist(other.place, face.place):
        return theirs > own + LIKER
    return own < max(ALIKE, theirs + 2 * LIKER)


def _is_where(person: Person, participant: Person, face: Seen) -> bool:
    """Whether a face is where a person was. Another who was just in view may have moved, as between stills."""
    if person is not participant and person.in_view and not participant.place.seats(face.place):
        return person.place.step_to(face.place) < SEAT_REACH
    return person.place.leads_to(face.place) and not _is_rather(participant, person, face)
