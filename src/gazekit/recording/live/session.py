"""A session that gazekit recorded itself: a log, and a video for each stretch between pauses."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.geometry.arrays import Image, Ints
from gazekit.ordering import natural_key
from gazekit.recording.live.events import decide_events, recorded_s
from gazekit.recording.live.log import ENDED_FILE, LOG_FILE, Dropped, Ended, Issued, Record, read_ending, read_log
from gazekit.recording.live.setup import SETUP_FILE, Setup
from gazekit.recording.session import SESSION_FILE, Event, Session, SessionInfo
from gazekit.storage import file_sha256
from gazekit.video.decoder import Video
from gazekit.video.encoder import encoded_size

_log = logging.getLogger(__name__)


class LiveSession(Session):
    """Frames are numbered through all its videos, whose own timestamps are the session's clock."""

    @cached_property
    def setup(self) -> Setup:
        return Setup.read(self.folder / SETUP_FILE)

    @cached_property
    def records(self) -> list[Record | None]:
        with self._reading_log() as path:
            return read_log(path)

    @cached_property
    def protocol_records(self) -> list[Record | None]:
        """`records`, for a reader that looks up their steps and stimuli in the protocol."""
        plan, scenes = self.setup.plan, [record for record in self.records if isinstance(record, Issued)]
        if plan and not all(plan.has(s.position, s.trial) or _is_farewell(s, len(plan.step)) for s in scenes):
            raise DamagedFileError(
                f"{self.folder / LOG_FILE} does not fit the protocol in {SETUP_FILE}. Restore both from a backup."
            )
        return self.records

    @cached_property
    def ending(self) -> Ended | None:
        """None while the session is being recorded, and after a crash."""
        with self._reading_log() as path:
            return read_ending(path)

    @contextmanager
    def _reading_log(self) -> Iterator[Path]:
        try:
            yield self.folder / LOG_FILE
        except FileNotFoundError as error:
            raise DamagedFileError(f"{self.folder / LOG_FILE} is missing. Run: gazekit check") from error

    @property
    def dropped_frames(self) -> int:
        return sum(record.count for record in self.records if isinstance(record, Dropped))

    def events(self) -> list[Event]:
        for fault in self._log_damage():
            _log.warning("%s Presses next to them are left out.", fault)
        return decide_events(self.records, int(self.frame_times_ns().max(initial=0)))

    def recorded_s(self) -> dict[str, float]:
        return recorded_s(self.records, int(self.frame_times_ns().max(initial=0)))

    def frame_times_ns(self) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *(video.times_ns[skipped:] for video, skipped in self._videos)])

    def frame_names(self) -> list[str]:
        return [str(number) for number in range(len(self.frame_times_ns()))]

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        first = 0
        for video, skipped in self._videos:
            own = [number for number in numbers if first <= number < first + len(video) - skipped]
            found = video.frames([number - first + skipped for number in own])
            for number, (_, frame_bgr) in zip(own, found, strict=True):
                yield number, frame_bgr if frame_bgr is not None and self._has_announced_size(frame_bgr) else None
            first += len(video) - skipped
        yield from ((number, None) for number in numbers if number >= first)

    def damage(self) -> list[str]:
        """What has changed since it was recorded. The cut end that a crash leaves is no damage."""
        _ = self.protocol_records
        return self._log_damage() + [f"{path} is missing or has changed." for path in self._changed_videos]

    def _has_announced_size(self, frame_bgr: Image) -> bool:
        """Of a browser's video, only each file's first frame was looked at when it came."""
        size_px = self.setup.frame_px
        return size_px is None or frame_bgr.shape[1::-1] == encoded_size(size_px)

    def _log_damage(self) -> list[str]:
        if self.ending is None and (self.folder / ENDED_FILE).exists():
            return [f"{self.folder / LOG_FILE} has lost its end. Restore it from a backup."]
        garbled = sum(record is None for record in self.records)
        return [f"{self.folder / LOG_FILE} has garbled lines: {garbled}."] if garbled else []

    @cached_property
    def _changed_videos(self) -> list[Path]:
        digests = (
            {self.folder / name: digest for name, digest in self.ending.video_sha256.items()} if self.ending else {}
        )
        return [path for path, digest in digests.items() if not path.is_file() or file_sha256(path) != digest]

    @cached_property
    def _videos(self) -> list[tuple[Video, int]]:
        """Each with the number of its first frames that the one before has too, and that are only there to decode."""
        for path in self._changed_videos:
            _log.warning("%s is missing or has changed since it was recorded. Restore it from a backup.", path)
        videos, last_ns = [], -1
        for path in video_files(self.folder):
            with suppress(GazekitError):  # a crash came before its first frame
                video = Video(path)
                videos.append((video, int(np.searchsorted(video.times_ns, last_ns, "right"))))
                last_ns = max(last_ns, int(video.times_ns.max()))
        return videos


@dataclass(frozen=True)
class Recorded:
    """What a session came to."""

    folder: Path
    completed: bool
    samples: int
    """Events that count. The build may still find no face for some."""
    rejected: Counter[str]
    frames: int
    dropped_frames: int

    @classmethod
    def read(cls, folder: Path) -> "Recorded":
        session = LiveSession(folder, SessionInfo.read(folder / SESSION_FILE))
        events, completed = session.events(), bool(session.ending and session.ending.completed)
        rejected = Counter(event.rejected for event in events if event.rejected)
        frames = len(session.frame_times_ns())
        return cls(folder, completed, len(events) - rejected.total(), rejected, frames, session.dropped_frames)


def _is_farewell(scene: Issued, steps: int) -> bool:
    return scene.position.step == steps and not (scene.target or scene.trial)


def video_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("video-*.mp4"), key=lambda path: natural_key(path.name))
