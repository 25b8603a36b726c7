"""Why an event has no sample. A protocol's own reasons, such as a click that came too early, are kept beside these."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum


class Reason(StrEnum):
    NO_TARGET = "no_target"
    OFF_SCREEN = "off_screen"
    NO_FRAME = "no_frame"
    FRAME_TAKEN = "frame_taken"
    UNREADABLE = "unreadable"
    FRAME_SHAPE = "frame_shape"
    NO_FACE = "no_face"
    SEVERAL_FACES = "several_faces"
    FROZEN = "frozen"
    BLINK = "blink"
    EYES_COVERED = "eyes_covered"
    BLUR = "blur"
    NOT_LOOKING = "not_looking"
    LABELS_SHIFTED = "labels_shifted"
    LABELS_UPSIDE_DOWN = "labels_upside_down"
    LABELS_UNRELATED = "labels_unrelated"
    IMPOSSIBLE_GEOMETRY = "impossible_geometry"


MEANINGS: dict[str, str] = {
    Reason.NO_TARGET: "the event has no place on the screen",
    Reason.OFF_SCREEN: "its target lies off the screen",
    Reason.NO_FRAME: "no frame is near it in time",
    Reason.FRAME_TAKEN: "its frame serves an event that fits it better",
    Reason.UNREADABLE: "its image or video frame is missing or broken",
    Reason.FRAME_SHAPE: "the frame has another shape than the camera's description",
    Reason.NO_FACE: "no face was found",
    Reason.SEVERAL_FACES: "the face may be another person's",
    Reason.FROZEN: "the camera repeated an older frame",
    Reason.BLINK: "the eyes were closed",
    Reason.EYES_COVERED: "neither eye could be seen",
    Reason.BLUR: "the eyes are far less sharp than in the rest of the session",
    Reason.NOT_LOOKING: "the participant was looking elsewhere",
    Reason.LABELS_SHIFTED: "the session's labels belong to other rows",
    Reason.LABELS_UPSIDE_DOWN: "the session's y_px runs upwards",
    Reason.LABELS_UNRELATED: "the eyes do not follow the session's labels",
    Reason.IMPOSSIBLE_GEOMETRY: "the session's screen, camera or labels can't be as described",
    "too_early": "the press came before the circle had shrunk to a dot",
    "too_late": "the press came too long after the circle had shrunk to a dot",
    "repeated": "an earlier press counted for the same circle",
    "interrupted": "the hold was not shown to its end",
    "screen_changed": "the device turned or the window changed just after it",
    "no_caret": "the program that was typed in did not tell where its caret was",
}


def meaning(reason: str) -> str:
    return MEANINGS.get(reason, "the protocol did not count it")


def tally(dropped: Mapping[str, int]) -> str:
    """Such as "12 blink, 1 no_face", the commonest first."""
    return ", ".join(f"{count:,} {reason}" for reason, count in Counter(dropped).most_common()) or "none"
