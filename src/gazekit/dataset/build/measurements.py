"""What was measured in a session's frames, as it is kept between the steps of a build: a file for each chunk."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazekit.errors import DamagedFileError
from gazekit.face.visibility.stretches import Following
from gazekit.geometry.arrays import Floats, Image, Ints
from gazekit.storage import staged

FRAME_RECORD = np.dtype(
    [
        ("frame", np.int64),
        ("reason", "U20"),  # empty where a face was measured
        ("frame_px", np.int64, 2),
        ("picture_hash", "U16"),
        ("origin_camera_mm", np.float64, 3),
        ("normalized_from_camera", np.float64, (3, 3)),
        ("head_pitch_yaw_rad", np.float64, 2),
        ("iris_offset", np.float64, 2),  # from the middle of the eyes, in eye widths: x right in the image, y down
        ("eyes_seen", np.bool_, 2),  # the left eye, then the right
        ("eyes_fault", "U12"),  # why neither was seen
        ("openness", np.float64),  # this, the sharpness and the iris offset are of the eyes that were seen
        ("sharpness", np.float64, 2),
        ("change", np.float64, 2),  # a `freezing.Change` since the frame measured before
    ]
)
Records = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class FrameImages:
    eyes: Image
    """(2, height, width): the left eye, then the right."""
    landmarks: Floats
    face_jpeg: bytes


def write_chunk(
    path: Path, records: Records, images: Sequence[FrameImages], notices: Sequence[str], following: Following
) -> None:
    """`images` has one item for each record without a reason."""
    with staged(path) as aside:
        np.savez(
            aside,
            records=records,
            eyes=np.array([frame.eyes for frame in images]),
            landmarks=np.array([frame.landmarks for frame in images]),
            faces=np.frombuffer(b"".join(frame.face_jpeg for frame in images), np.uint8),
            face_ends=np.cumsum([0, *(len(frame.face_jpeg) for frame in images)]),
            notices=np.array(notices, str),
            following=np.frombuffer(following.model_dump_json().encode(), np.uint8),
        )


def read_following(path: Path) -> Following:
    return Following.model_validate_json(_read(path, "following")[0].tobytes())


class Measurements:
    """The chunks of one session. Their records are held in memory, and their images read when asked for."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._records = [_read(path, "records")[0] for path in paths]
        self.records: Records = np.concatenate([np.empty(0, FRAME_RECORD), *self._records])
        """By ascending frame number."""

    @cached_property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(notice for path in self._paths for notice in _read(path, "notices")[0].tolist()))

    def rows_of(self, frames: Ints) -> Ints:
        return np.searchsorted(self.records["frame"], frames)

    def eyes(self) -> Iterator[tuple[Ints, Image, Floats]]:
        """Chunk by chunk: the rows that have a face, their eye patches and their eye landmarks."""
        for path, records in zip(self._paths, self._records, strict=True):
            if len(frames := _with_face(records)):
                eyes, landmarks = _read(path, "eyes", "landmarks")
                yield self.rows_of(frames), eyes, landmarks

    def images(self, frames: Sequence[int]) -> Iterator[FrameImages]:
        """Of frames that have a face. Nearly ascending numbers read each chunk once."""
        first_frames = [records["frame"][0] for records in self._records]
        loaded: dict[int, list[NDArray[Any]]] = {}
        for frame, chunk in zip(frames, (np.searchsorted(first_frames, frames, "right") - 1).tolist(), strict=True):
            if chunk not in loaded:
                loaded = {near: arrays for near, arrays in loaded.items() if abs(near - chunk) == 1}
                loaded[chunk] = [_with_face(self._records[chunk])]
                loaded[chunk] += _read(self._paths[chunk], "eyes", "landmarks", "faces", "face_ends")
            with_face, eyes, landmarks, faces, face_ends = loaded[chunk]
            row = np.searchsorted(with_face, frame)
            yield FrameImages(eyes[row], landmarks[row], faces[face_ends[row] : face_ends[row + 1]].tobytes())


def _with_face(records: Records) -> Ints:
    return np.asarray(records["frame"][records["reason"] == ""])


def _read(path: Path, *names: str) -> list[NDArray[Any]]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile) as error:
        path.unlink(missing_ok=True)
        raise DamagedFileError(f"{path} was damaged, and has been removed. Run again: gazekit build-dataset") from error
