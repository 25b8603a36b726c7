"""The face pipeline for a stream: from a frame and its lens to a status and normalized patches. It knows no model."""

from typing import NamedTuple

from gazekit.choices import LandmarkerName
from gazekit.face.head_pose import fit_head_pose
from gazekit.face.landmarkers import open_landmarker
from gazekit.face.normalization import Normalization, NormalizedFace, normalize
from gazekit.face.visibility.frame_check import FrameChecker, FrameStatus
from gazekit.face.visibility.freezing import UNTIMED_REPEATS
from gazekit.face.visibility.people import People
from gazekit.face.visibility.stretches import Following
from gazekit.geometry.arrays import Image
from gazekit.geometry.camera import Intrinsics


class FaceInFrame(NamedTuple):
    checked: FrameStatus
    normalized: NormalizedFace | None = None
    """Only where the status is `ok`."""


class FaceStream:
    """It follows one face, so it takes its frames in order. `people` are those of the stretches before."""

    def __init__(
        self, landmarks: LandmarkerName, normalization: Normalization, stills: bool, people: People | None = None
    ) -> None:
        self._normalization = normalization
        landmarker = open_landmarker(landmarks, normalization.pipeline)
        self._checker = FrameChecker(landmarker, 1 if stills else UNTIMED_REPEATS, people)

    def __call__(self, frame_bgr: Image, lens: Intrinsics, time_ns: int | None, whole_face: bool) -> FaceInFrame:
        """The frame is unmirrored. A patch of the `whole_face` needs both eyes."""
        checked = self._checker(frame_bgr, time_ns)
        if checked.status != "ok" or checked.face is None:
            return FaceInFrame(checked)
        if whole_face and not all(checked.seen):
            return FaceInFrame(checked._replace(status="eyes_covered"))
        pose = fit_head_pose(checked.face, lens, self._normalization.pipeline)
        return FaceInFrame(checked, normalize(frame_bgr, checked.face, pose, lens, self._normalization, whole_face))

    @property
    def change(self) -> float:
        """By how many grey levels the last frame differed from the one before, around the eyes. Infinite if unknown."""
        return self._checker.follower.change.mean

    def end_stretch(self, is_last: bool = False) -> Following:
        return self._checker.follower.end_stretch(is_last)
