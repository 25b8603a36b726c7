"""The costly step of a build: decodes a chunk of frames, finds the face in each and normalizes it."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from gazekit.choices import LandmarkerName
from gazekit.dataset.build.measurements import FRAME_RECORD, FrameImages, read_following, write_chunk
from gazekit.dataset.quality.frames import sharpness
from gazekit.dataset.reasons import Reason
from gazekit.dataset.settings import BuildSettings
from gazekit.errors import GazekitError
from gazekit.face.head_pose import HeadPose, fit_head_pose
from gazekit.face.landmarkers import open_landmarker
from gazekit.face.landmarks import Face, Landmarker
from gazekit.face.normalization import normalize
from gazekit.face.pipelines import Pipeline
from gazekit.face.visibility.eyes import Eyes, as_seen, iris_offset
from gazekit.face.visibility.following import Follower
from gazekit.face.visibility.freezing import EyeRegion
from gazekit.face.visibility.people import People
from gazekit.face.visibility.stretches import Following, of_one_participant
from gazekit.geometry.arrays import Floats, Image
from gazekit.recording.devices.device import Device
from gazekit.recording.imported.sessions import StillsSession
from gazekit.recording.session import Session
from gazekit.recording.study import open_session
from gazekit.video.images import encode_jpeg, picture_hash

_opening = threading.Lock()


@dataclass(frozen=True)
class Chunk:
    """A stretch of one session. It is measured from a fresh start, so no result depends on who measured what."""

    session_folder: Path
    session_key: str
    device: Device
    settings: BuildSettings
    frames: tuple[int, ...]
    frame_before: int | None
    """The last of the chunk before, by which a frozen first frame is noticed."""
    path: Path
    is_last: bool


def measure_chunk(chunk: Chunk, people: People | None = None) -> None:
    """`people` are those whom the chunks before have seen."""
    if not chunk.session_folder.is_dir():
        raise GazekitError(f"A worker can't see {chunk.session_folder}. All must have the study's folder at that path.")
    session = _open_session(chunk.session_folder, chunk.session_key, threading.get_ident())
    measurer = _Measurer(chunk, session, people)
    records, images = np.zeros(len(chunk.frames), FRAME_RECORD), []
    records["frame"], records["reason"] = chunk.frames, Reason.UNREADABLE
    for record, (frame_bgr, before_bgr) in zip(records, measurer.frames(), strict=False):
        if frame_bgr is not None and (found := measurer.measure(frame_bgr, before_bgr, record)):
            images.append(found)
    write_chunk(chunk.path, records, images, measurer.notices, measurer.following())


def keep_to_participant(chunks: Sequence[Chunk]) -> None:
    """Measures again, in order, those of a session's measured chunks whose fresh start may have misled them."""

    def again(chunk: Chunk, people: People) -> tuple[None, Following]:
        measure_chunk(chunk, people)
        return None, read_following(chunk.path)

    list(of_one_participant(((chunk, (None, read_following(chunk.path))) for chunk in chunks), again))


class _Measurer:
    def __init__(self, chunk: Chunk, session: Session, people: People | None) -> None:
        self._chunk, self._session = chunk, session
        self._annotations = session.eye_annotations() if isinstance(session, StillsSession) else None
        self._intrinsics = cache(chunk.device.intrinsics)
        if self._annotations is None:
            with _opening:
                self._landmarker = _landmarker(
                    chunk.settings.landmarks, chunk.settings.normalization.pipeline, threading.get_ident()
                )
            self._follower = Follower(self._landmarker, people)
        self.notices: list[str] = []

    def following(self) -> Following:
        """Call it after the last frame."""
        return self._follower.end_stretch(self._chunk.is_last) if self._annotations is None else Following()

    def frames(self) -> Iterator[tuple[Image | None, Image | None]]:
        """Each frame of the chunk, unmirrored, with the one before it. They end early if the video fails."""
        chunk, before_bgr = self._chunk, None
        numbers = chunk.frames if chunk.frame_before is None else (chunk.frame_before, *chunk.frames)
        try:
            for number, frame_bgr in self._session.frames(numbers):
                if frame_bgr is not None and chunk.device.camera.mirrored:
                    frame_bgr = cv2.flip(frame_bgr, 1)
                if number != chunk.frame_before:
                    yield frame_bgr, before_bgr
                before_bgr = frame_bgr
        except GazekitError as error:
            self.notices.append(str(error))

    def measure(self, frame_bgr: Image, before_bgr: Image | None, record: np.void) -> FrameImages | None:
        """Fills in the frame's record, and gives its images if it has a face."""
        try:
            intrinsics = self._intrinsics(frame_bgr.shape[1::-1])
        except GazekitError as error:
            record["reason"], self.notices = Reason.FRAME_SHAPE, [str(error)]
            return None
        if self._annotations is not None:
            (face, pose), eyes = _annotated(self._annotations[record["frame"]]), Eyes((True, True), math.nan)
        elif isinstance(found := self._find(frame_bgr), str):
            record["reason"] = found
            return None
        else:
            found, eyes = self._follower.examine_eyes(frame_bgr, found)
            face = as_seen(found, eyes.seen)
            pose = fit_head_pose(face, intrinsics, self._chunk.settings.normalization.pipeline)
        normalized = normalize(frame_bgr, face, pose, intrinsics, self._chunk.settings.normalization)
        assert normalized.face is not None
        patches, seen = np.stack([normalized.left_eye, normalized.right_eye]), list(eyes.seen[::-1])
        record["reason"], record["frame_px"] = "", frame_bgr.shape[1::-1]
        record["picture_hash"] = picture_hash(frame_bgr[:, ::-1] if self._chunk.device.camera.mirrored else frame_bgr)
        record["origin_camera_mm"] = normalized.origin_camera_mm
        record["normalized_from_camera"] = normalized.normalized_from_camera
        record["head_pitch_yaw_rad"] = normalized.head_pitch_yaw_rad
        record["eyes_seen"], record["eyes_fault"], record["openness"] = seen, eyes.fault or "", eyes.openness
        record["iris_offset"] = iris_offset(face, eyes.seen)
        record["sharpness"] = sharpness(patches[seen] if any(seen) else patches)
        record["change"] = EyeRegion(frame_bgr, face).change(before_bgr)
        halves = np.where(np.array(eyes.seen)[:, None], normalized.landmarks.reshape(2, -1), np.nan)
        landmarks = halves.ravel() if self._annotations is None else np.empty(0)
        return FrameImages(patches, landmarks, encode_jpeg(normalized.face))

    def _find(self, frame_bgr: Image) -> Face | str:
        found = self._follower.find(frame_bgr)
        if self._follower.has_searched and isinstance(found, Face):
            self._landmarker.follow(found)  # so that the next frame is measured in full
        return found


def _annotated(annotation: Floats) -> tuple[Face, HeadPose]:
    """From a row of `StillsSession.eye_annotations`. Only the eyes are known, and they are taken to be open."""
    eyelids_px, rvec, origin_camera_mm = annotation[:24].reshape(2, 6, 2), annotation[24:27], annotation[27:]
    corners_px = eyelids_px[:, [0, 3]].reshape(4, 2)
    face = Face(
        corners_px,
        eyelids_px,
        np.empty((2, 0, 2)),
        corners_px.mean(axis=0),
        2 * float(np.ptp(corners_px[:, 0])),
        (math.nan, math.nan),
    )
    return face, HeadPose(np.asarray(cv2.Rodrigues(np.array(rvec))[0], np.float64), np.array(origin_camera_mm))


# A worker gets many chunks of a session, and a Dask worker may have several threads.
@lru_cache(maxsize=16)
def _open_session(folder: Path, key: str, thread: int) -> Session:
    return open_session(folder)


@cache
def _landmarker(name: LandmarkerName, pipeline: Pipeline, thread: int) -> Landmarker:
    return open_landmarker(name, pipeline)
