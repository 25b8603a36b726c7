"""Watches the camera for what would spoil a recording: what the build would drop, poor light, a wrong distance."""

import numpy as np

from gazekit.face.head_pose import fit_head_pose
from gazekit.face.landmarkers import open_landmarker
from gazekit.face.landmarks import Face
from gazekit.face.visibility.frame_check import FrameChecker, FrameStatus
from gazekit.face.visibility.people import CLEARLY_LARGER
from gazekit.protocols.cards import Advice
from gazekit.protocols.runner import READY
from gazekit.recording.devices.device import PRESETS, Device
from gazekit.video.camera import Frame

LOOK_PERIOD_NS = 250_000_000
PATIENCE_NS = 2_000_000_000
"""A blink, a hand across the face, or a hiccup of the camera, is no reason to pause."""
SEARCH_PERIOD_NS = 1_000_000_000
NEW_PARTICIPANT_NS = 10_000_000_000
"""Whoever set up the camera may be the first in view. When they have been gone this long, the check starts afresh."""
DARK_LEVEL, BRIGHT_LEVEL = 45, 235

WAITING = Advice("Waiting for the camera", blocks=True)
FROZEN = Advice("The picture has stopped. Check the camera.", blocks=True)
NO_FACE = Advice("No face found. Face the camera.", blocks=True)
NO_FACE_IN_THE_DARK = Advice("No face found. Uncover the camera, or add light.", blocks=True)
SEVERAL_FACES = Advice("Another face is in view. Sit alone before the camera.", blocks=True)
EYES_COVERED = Advice("Your eyes can't be seen. Uncover them, or avoid glare.", blocks=True)
EYES_SHUT = Advice("Your eyes seem shut. Open them, or raise the screen.")
"""It never pauses, since the lids of someone who looks at the keys seem shut too."""
ONE_EYE = Advice("Only one of your eyes can be seen.")
_FAULTS = {"several_faces": SEVERAL_FACES, "frozen": FROZEN, "eyes_covered": EYES_COVERED}


class FaceCheck:
    """One thread may `look` while another asks for `advice`."""

    def __init__(self, device: Device) -> None:
        self._device, self._landmarker = device, open_landmarker()
        self._checker = FrameChecker(self._landmarker)
        self._found_ns = self._open_ns = self._next_search_ns = 0
        self._has_rival = False
        self._previous: Frame | None = None
        self._changed_ns = 0
        self._seen: tuple[int, Advice] | None = None
        self._missing = WAITING

    def look(self, frame: Frame) -> None:
        """Takes any number of frames, and examines a few a second."""
        previous = self._previous
        if previous and frame.time_ns - previous.time_ns < LOOK_PERIOD_NS:
            return
        if not previous or not np.array_equal(previous.bgr, frame.bgr):
            self._changed_ns = frame.time_ns
        self._previous = frame
        checked = self._check_frame(frame)
        if checked.status == "ok" and checked.face:
            self._open_ns, hint = frame.time_ns, self._hint(frame, checked.face)
            self._seen = frame.time_ns, ONE_EYE if hint == READY and not all(checked.seen) else hint
        elif checked.status == "blink":
            brief = frame.time_ns - self._open_ns <= PATIENCE_NS
            self._seen = frame.time_ns, self._seen[1] if self._seen and brief else EYES_SHUT
        elif checked.status == "no_face":
            self._missing = NO_FACE_IN_THE_DARK if frame.bgr[::16, ::16].mean() < DARK_LEVEL else NO_FACE
        else:
            self._missing = _FAULTS[checked.status]

    def advice(self, now_ns: int) -> Advice:
        if self._previous and now_ns - self._changed_ns > PATIENCE_NS:
            return FROZEN
        seen = self._seen
        return seen[1] if seen and now_ns - seen[0] <= PATIENCE_NS else self._missing

    @property
    def latest_advice(self) -> Advice:
        """As of the last picture. That pictures come late over a network is no fault of the camera."""
        return self.advice(self._previous.time_ns if self._previous else 0)

    def _check_frame(self, frame: Frame) -> FrameStatus:
        """Stricter than a build about a second face, since the participant can still do something about it."""
        checked = self._checker(frame.bgr, frame.time_ns)
        if checked.face is None:
            if frame.time_ns - self._found_ns > NEW_PARTICIPANT_NS:
                self._checker, self._found_ns = FrameChecker(self._landmarker), frame.time_ns
            return checked
        self._found_ns = frame.time_ns
        if self._has_rival or frame.time_ns >= self._next_search_ns:
            sizes_px = [face.size_px for face in self._checker.follower.look_around()]
            self._has_rival = CLEARLY_LARGER * max(sizes_px, default=0) > checked.face.size_px
            self._next_search_ns = frame.time_ns + SEARCH_PERIOD_NS
        return FrameStatus("several_faces") if self._has_rival else checked

    def _hint(self, frame: Frame, face: Face) -> Advice:
        left, top = (face.centre_px - face.size_px / 4).clip(0).astype(int)
        side = max(1, round(face.size_px / 2))
        patch = frame.bgr[top : top + side, left : left + side]
        level = float(patch.mean()) if patch.size else DARK_LEVEL
        origin_camera_mm = fit_head_pose(face, self._device.intrinsics(frame.size_px)).origin_camera_mm
        distance_mm, (nearest_mm, furthest_mm) = (
            np.linalg.norm(origin_camera_mm),
            PRESETS[self._device.kind].distance_range_mm,
        )
        margin_px = np.minimum(face.centre_px, frame.size_px - face.centre_px).min()
        faults = {
            "Your face is dark. Light it from the front.": level < DARK_LEVEL,
            "Your face is too bright. Dim the light.": level > BRIGHT_LEVEL,
            "Move back a little.": distance_mm < nearest_mm,
            "Come a little closer.": distance_mm > furthest_mm,
            "Move towards the middle of the picture.": margin_px < 0.55 * face.size_px,
        }
        return next((Advice(text) for text, applies in faults.items() if applies), READY)
