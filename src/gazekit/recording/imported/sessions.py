"""Imported sessions as a study keeps them: stills, a video, or patches that are normalized already."""

import hashlib
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.geometry.arrays import Floats, Image, Ints
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.square_pixels import with_square_camera
from gazekit.recording.imported.event_columns import EventColumns
from gazekit.recording.session import SESSION_FILE, Event, Session
from gazekit.storage import EXPLORER_FILES, file_sha256
from gazekit.table_file import Table, read_table, table_bytes
from gazekit.threads import for_files
from gazekit.video.decoder import Video, video_pixel_shape
from gazekit.video.images import check_image, decode_image, read_image
from gazekit.video.pixel_shape import PixelShape

LABELS_FILE, LABEL_COLUMNS = "labels.csv", ("image", "x_px", "y_px")
EVENTS_FILE, EVENT_COLUMNS = "events.csv", ("time_s", "kind", "x_px", "y_px")
FRAMES_FILE, FRAME_COLUMNS = "frames.csv", ("frame", "time_s")
START_FILE, START_COLUMNS = "start.csv", ("time_s",)
"""Where the events' clock starts on the frames' clock. Without this file, the two are one."""
TARGETS_FILE, EYES_FILE = "targets_camera_mm.npy", "eye_annotations.npy"
PATCHES_FILE, ANGLES_FILE = "patches.npy", "angles_rad.npy"
FACES_FILE, EYE_PLACES_FILE = "faces.zip", "eye_places_mm.npy"
ZIP_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
NPY_ERRORS = (OSError, EOFError, ValueError, TypeError, SyntaxError, tokenize.TokenError)
"""What a garbled file of each kind raises."""


def content_sha256(files: Mapping[str, Path | bytes]) -> str:
    """One hash for a session's files, by their names within it.

    `START_FILE` follows from the others and is left out, so a recording has the hash that it had in gazekit 0.1.
    """

    def entry(name: str) -> bytes:
        content = files[name]
        of_file = hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else file_sha256(content)
        return name.encode() + bytes.fromhex(of_file)

    return hashlib.sha256(b"".join(for_files(entry, sorted(files.keys() - {START_FILE})))).hexdigest()


def folder_sha256(folder: Path) -> str:
    """`content_sha256` of a stored session."""
    paths = (path for path in folder.rglob("[!.]*") if path.is_file() and path != folder / SESSION_FILE)
    return content_sha256(
        {path.relative_to(folder).as_posix(): path for path in paths if path.name not in EXPLORER_FILES}
    )


def start_bytes(time_s: float) -> bytes:
    return table_bytes(START_COLUMNS, [[float(time_s)]])


class ImportedSession(Session):
    @cached_property
    def device(self) -> Device | None:
        """With a camera that fits the frames as they are read."""
        device = super().device
        with suppress(GazekitError):  # a damaged file is named where its frames are wanted
            if device and device.camera.width_px and (shape := self._pixel_shape()):
                return with_square_camera(device, shape)
        return device

    def _pixel_shape(self) -> PixelShape | None:
        return None

    def damage(self) -> list[str]:
        """A message unless its files are, byte for byte, those that were imported. This reads them all."""
        if folder_sha256(self.folder) == self.info.content_sha256 and self._has_its_start():
            return []
        return [f"{self.folder} has a file that is missing or has changed. Remove the folder, and import it again."]

    def _has_its_start(self) -> bool:
        """`START_FILE` is outside the hash, but can only hold the first frame's time."""
        if not (self.folder / START_FILE).exists():
            return True
        first_s = self._table(FRAMES_FILE, FRAME_COLUMNS).numbers("time_s")[0]
        return (self.folder / START_FILE).read_bytes() == start_bytes(first_s)

    def _table(self, name: str, columns: Sequence[str]) -> Table:
        try:
            return read_table(self.folder / name, columns)
        except GazekitError as error:
            raise DamagedFileError(f"{self.folder / name} is damaged. Run: gazekit check") from error

    def _array(self, name: str) -> Image:
        try:
            return np.asarray(np.load(self.folder / name, mmap_mode="r"))
        except NPY_ERRORS as error:
            raise DamagedFileError(f"{self.folder / name} is damaged. Run: gazekit check") from error


class StillsSession(ImportedSession):
    """One image for each target."""

    @cached_property
    def _labels(self) -> Table:
        return self._table(LABELS_FILE, LABEL_COLUMNS)

    def events(self) -> list[Event]:
        targets_px = zip(self._labels.numbers("x_px").tolist(), self._labels.numbers("y_px").tolist(), strict=True)
        return [Event("still", "explicit", target_px, frame=row) for row, target_px in enumerate(targets_px)]

    def frame_times_ns(self) -> None:
        return None

    def frame_names(self) -> list[str]:
        return [PurePosixPath(image).name for image in self.image_paths()]

    def image_paths(self) -> list[str]:
        """Within the session's folder."""
        return self._image_paths

    @cached_property
    def _image_paths(self) -> list[str]:
        return list(self._labels.cells["image"])

    def _pixel_shape(self) -> PixelShape | None:
        return check_image(self.folder / self._image_paths[0]) if self._image_paths else None

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        for number in numbers:
            path = self.folder / self.image_paths()[number]
            try:
                frame_bgr = read_image(path)
            except GazekitError:
                frame_bgr = None
            yield number, frame_bgr

    def targets_camera_mm(self) -> Floats | None:
        """(N, 3), where the data set's authors give each target in the camera's frame."""
        return self._array(TARGETS_FILE) if (self.folder / TARGETS_FILE).exists() else None

    def angles_rad(self) -> Floats | None:
        """(N, 2), where the authors give only pitch and yaw, from the line between the eyes and the camera."""
        return self._array(ANGLES_FILE) if (self.folder / ANGLES_FILE).exists() else None

    def eye_annotations(self) -> Floats | None:
        """(N, 30), for frames that show only the eyes, as MPIIGaze's do.

        Each row has x and y of six points around the right eye and then the left, clockwise in the image from the
        left corner; the head's rotation vector; and the point between the eyes, in mm in the camera's frame.
        """
        return self._array(EYES_FILE) if (self.folder / EYES_FILE).exists() else None


class _WithVideo(ImportedSession):
    @property
    def _video_path(self) -> Path:
        return next(self.folder.glob("video.*"), self.folder / "video.mp4")

    @cached_property
    def _video(self) -> Video:
        return Video(self._video_path)

    @cached_property
    def _numbers_in_video(self) -> Ints:
        raise NotImplementedError

    def _pixel_shape(self) -> PixelShape:
        return video_pixel_shape(self._video_path)

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        found = self._video.frames(self._numbers_in_video[list(numbers)].tolist())
        return ((number, frame_bgr) for number, (_, frame_bgr) in zip(numbers, found, strict=True))


class VideoStillsSession(_WithVideo, StillsSession):
    """Frames of a video, each with a target. In place of images, its labels have their numbers."""

    @cached_property
    def _numbers_in_video(self) -> Ints:
        return self._labels.numbers("image").astype(int)


class VideoSession(_WithVideo):
    """A video and the events beside it. Its frames are those of the video that have a time."""

    @cached_property
    def _frames(self) -> Table:
        return self._table(FRAMES_FILE, FRAME_COLUMNS)

    def events(self) -> Sequence[Event]:
        table = self._table(EVENTS_FILE, EVENT_COLUMNS)
        return EventColumns(table, _times_ns(table))

    def frame_times_ns(self) -> Ints:
        if not (self.folder / START_FILE).exists():
            return _times_ns(self._frames)
        if len(start_ns := _times_ns(self._table(START_FILE, START_COLUMNS))) != 1:
            raise DamagedFileError(f"{self.folder / START_FILE} is damaged. Run: gazekit check")
        return _times_ns(self._frames) - start_ns

    def frame_names(self) -> list[str]:
        return list(self._frames.cells["frame"])

    @cached_property
    def _numbers_in_video(self) -> Ints:
        return self._frames.numbers("frame").astype(int)


class ArraysSession(ImportedSession):
    """Normalized patches with their angles. Its frames are the patches."""

    def angles_rad(self) -> Floats:
        """(N, 4): pitch and yaw of the gaze, then of the head."""
        return self._array(ANGLES_FILE)

    def patches(self) -> Image:
        """(N, height, width) grey or (N, height, width, 3) BGR, read from the disk as they are used."""
        return self._array(PATCHES_FILE)

    def events(self) -> list[Event]:
        return [Event("still", "explicit", None, frame=row) for row in range(len(self.angles_rad()))]

    def frame_times_ns(self) -> None:
        return None

    def frame_names(self) -> list[str]:
        return [str(row) for row in range(len(self.angles_rad()))]

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        patches = self.patches()
        return ((number, patches[number]) for number in numbers)


class FacesSession(ArraysSession):
    """Normalized faces with their angles, and where the eyes are in each."""

    def eye_places_mm(self) -> Floats:
        """(N, 2, 2): x and y of the left eye and the right, from the image's middle."""
        return self._array(EYE_PLACES_FILE)

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        try:
            with zipfile.ZipFile(self.folder / FACES_FILE) as faces:
                yield from ((number, decode_image(faces.read(f"{number}.jpg"))) for number in numbers)
        except (*ZIP_ERRORS, KeyError) as error:
            raise DamagedFileError(f"{self.folder / FACES_FILE} is damaged. Run: gazekit check") from error


def _times_ns(table: Table) -> Ints:
    return np.round(table.numbers("time_s") * 1e9).astype(np.int64)
