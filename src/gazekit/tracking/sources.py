"""What `predict` can be given: an image, a folder of images, a video, a recorded session, or patches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.recording.imported.sessions import ArraysSession, FacesSession, StillsSession, VideoStillsSession
from gazekit.recording.importing.patches import Patches, read_patches
from gazekit.recording.session import SESSION_FILE, Session
from gazekit.recording.study import open_session
from gazekit.video.decoder import Video
from gazekit.video.images import IMAGE_SUFFIXES, UnreadableImageError, list_images, read_image
from gazekit.wording import printable


@dataclass(frozen=True, eq=False)
class Frames:
    names: Sequence[int | str]
    """Frame numbers, or file names with their control codes spelled out, since the rows may go to a terminal."""
    times_ns: Sequence[int | None]
    """On a session's clock, or from a video's first frame."""
    images: Iterator[Image | None]
    """None for one that can't be read."""
    session: Session | None = None
    paths: Sequence[Path] = ()
    """Where each frame is a file of its own."""

    @classmethod
    def of_files(cls, paths: Sequence[Path], session: Session | None = None) -> "Frames":
        return cls([printable(path.name) for path in paths], [None] * len(paths), map(_readable, paths), session, paths)

    @property
    def timed(self) -> bool:
        return None not in self.times_ns[:1]


def open_source(path: Path) -> Frames | Patches:
    if not path.exists():
        raise GazekitError(f"{path} is missing. Give an image, a folder of images, a video, a session or an .npz.")
    if (path / SESSION_FILE).is_file():
        return _of_session(open_session(path.resolve()))
    if path.is_dir():
        return _of_folder(path)
    if path.suffix.lower() == ".npz":
        return read_patches(path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Frames([printable(path.name)], [None], iter([read_image(path)]))
    video = Video(path)
    numbers = list(range(len(video)))
    return Frames(numbers, video.elapsed_ns.tolist(), (image for _, image in video.frames(numbers)))


def _of_session(session: Session) -> Frames | Patches:
    if isinstance(session, FacesSession):
        raise GazekitError(f"{session} has normalized faces, not frames. To score a run on it: gazekit evaluate")
    if isinstance(session, ArraysSession):
        return Patches(session.patches(), session.angles_rad()[:, 2:], None, [session.participant])
    if isinstance(session, StillsSession) and not isinstance(session, VideoStillsSession):
        return Frames.of_files([session.folder / path for path in session.image_paths()], session)
    names, times_ns = session.frame_names(), session.frame_times_ns()
    images = (image for _, image in session.frames(range(len(names))))
    if times_ns is None:
        return Frames(list(map(printable, names)), [None] * len(names), images, session)
    return Frames(list(map(int, names)), times_ns.tolist(), images, session)


def _of_folder(folder: Path) -> Frames:
    """Also takes a session in the import format, whose images are in a folder of their own."""
    inner = [path for child in sorted(folder.glob("[!.]*")) if child.is_dir() for path in list_images(child)]
    paths = list_images(folder) or (inner if len({path.parent for path in inner}) == 1 else [])
    if not paths:
        raise GazekitError(
            f"{folder} holds no images. Give the folder that they are in, a video, or a study's session."
        )
    return Frames.of_files(paths)


def _readable(path: Path) -> Image | None:
    try:
        return read_image(path)
    except UnreadableImageError:
        return None
