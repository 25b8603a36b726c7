"""What is said beside the live dot, in the window and on the page alike."""

from gazekit.calibration.looks import DotsError
from gazekit.tracking.gaze import Gaze

_TROUBLES = {
    "no_face": "No face in view",
    "several_faces": "Can't tell which face is yours. Sit alone, where you sat before",
    "frozen": "The camera's picture has stopped",
    "eyes_covered": "Your eyes can't be seen",
    "looking_away": "Looking away from the screen",
}


def trouble(gaze: Gaze) -> str:
    """Why there is no point. A blink needs no words."""
    return _TROUBLES.get(gaze.status, "")


def dots_result(error: DotsError | None) -> str:
    if error is None:
        return "Your eyes were not seen on the dots, so nothing is corrected"
    return f"Five dots: about {error.cm:.1f} cm or {error.deg:.1f}° off"
