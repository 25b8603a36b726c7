"""The costly step of a build: decodes a chunk of frames, finds the face in each and normalizes it."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from gazekit.choices import LandmarkerName
from gazekit.dataset.measurements import FRAME_RECORD, FrameImages, write_chunk
from gazekit.dataset.participant_face import ParticipantFinder
from gazekit.dataset.quality import change_around_eyes, iris_offset, sharpness
from gazekit.dataset.reasons import Reason
from gazekit.dataset.settings import BuildSettings
from gazekit.errors import GazekitError
from gazekit.face.head_pose import HeadPose, fit_head_pose
from gazekit.face.landmarks import Face, Landmarker, open_landmarker
from gazekit.face.normalization import normalize
from gazekit.geometry.arrays import Floats, Image
from gazekit.recording.device import Device
from gazekit.recording.imported import StillsSession
from gazekit.recording.session import Session
from gazekit.recording.study import open_session
from gazekit.video.images import encode_jpeg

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


def measure_chunk(chunk: Chunk) -> None:
    if not chunk.session_folder.is_dir():
        raise GazekitError(f"A worker can't see {chunk.session_folder}. All must have the study's folder at that path.")
    session = _open_session(chunk.session_folder, chunk.session_key, threading.get_ident())
    measurer = _Measurer(chunk, session)
    records, images = np.zeros(len(chunk.frames), FRAME_RECORD), []
    records["frame"], records["reason"] = chunk.frames, Reason.UNREADABLE
    for record, (frame_bgr, before_bgr) in zip(records, measurer.frames(), strict=False):
        if frame_bgr is not None and (found := measurer.measure(frame_bgr, before_bgr, record)):
            images.append(found)
    write_chunk(chunk.path, records, images, measurer.notices)


class _Measurer:
    def __init__(self, chunk: Chunk, session: Session) -> None:
        self._chunk, self._session = chunk, session
        self._annotations = session.eye_annotations() if isinstance(session, StillsSession) else None
        self._intrinsics = cache(chunk.device.intrinsics)
        if self._annotations is None:
            with _opening:
                self._finder = ParticipantFinder(_landmarker(chunk.settings.landmarks, threading.get_ident()))
        self.notices: list[str] = []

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
            face, pose = _annotated(self._annotations[record["frame"]])
        else:
            found, record["unsure_who"] = self._finder.find(frame_bgr), self._finder.unsure
            if isinstance(found, Reason):
                record["reason"] = found
                return None
            face, pose = found, fit_head_pose(found, intrinsics)
        normalized = normalize(frame_bgr, face, pose, intrinsics, self._chunk.settings.normalization)
        assert normalized.face is not None
        eyes = np.stack([normalized.left_eye, normalized.right_eye])
        record["reason"] = ""
        record["origin_camera_mm"] = normalized.origin_camera_mm
        record["normalized_from_camera"] = normalized.normalized_from_camera
        record["head_pitch_yaw_rad"] = normalized.head_pitch_yaw_rad
        record["iris_offset"], record["openness"], record["sharpness"] = (
            iris_offset(face),
            face.openness,
            sharpness(eyes),
        )
        record["change"] = change_around_eyes(frame_bgr, before_bgr, face)
        landmarks = normalized.landmarks if self._annotations is None else np.empty(0)
        return FrameImages(eyes, landmarks, encode_jpeg(normalized.face))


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
        math.nan,
    )
    return face, HeadPose(np.asarray(cv2.Rodrigues(np.array(rvec))[0], np.float64), np.array(origin_camera_mm))


# A worker gets many chunks of a session, and a Dask worker may have several threads.
@lru_cache(maxsize=16)
def _open_session(folder: Path, key: str, thread: int) -> Session:
    return open_session(folder)


@cache
def _landmarker(name: LandmarkerName, thread: int) -> Landmarker:
    return open_landmarker(name)
