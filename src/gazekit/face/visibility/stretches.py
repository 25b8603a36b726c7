"""Keeps to one participant where a stream is cut into stretches, which are followed apart and at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pydantic import BaseModel

from gazekit.face.visibility.people import People, Seen

Stretch = TypeVar("Stretch")
Result = TypeVar("Result")


class Following(BaseModel):
    """How a stretch told the participant from others."""

    informed: bool = False
    """Whether it began with what the stretches before had seen."""
    first_faces: list[Seen] = []
    """Of its first frame that has any."""
    first_choice: int | None = None
    searched_again: bool = False
    refused: bool = False
    """Whether any frame had faces, and none was taken for the participant's."""
    people: People = People()
    """At its end."""

    def note_search(self, faces: list[Seen], choice: int | None) -> None:
        if self.first_faces:
            self.searched_again = True
        else:
            self.first_faces, self.first_choice = faces, choice
        self.refused |= choice is None

    def was_misled(self, people: People) -> bool:
        """Whether knowing these people from the start could have changed whom it followed."""
        if self.informed or not (people.participant and self.first_faces):
            return False
        expected = people.model_copy(deep=True).choose(self.first_faces)
        return expected != self.first_choice or self.refused or (self.searched_again and bool(people.others))


def of_one_participant(
    stretches: Iterable[tuple[Stretch, tuple[Result, Following]]],
    again: Callable[[Stretch, People], tuple[Result, Following]],
) -> Iterator[Result]:
    """The results of stretches that come in order. One whose fresh start may have misled it is done `again`."""
    people = People()
    for stretch, (result, own) in stretches:
        if own.was_misled(people):
            result, own = again(stretch, people)
        if own.informed:
            people = own.people
        elif own.people.participant:
            people = own.people.after(people)
        yield result
