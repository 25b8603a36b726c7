"""Appends to a recorded session. Whatever has been handed over is in the files, and readable after any crash."""

import bisect
import itertools
import os
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import av
import numpy as np

from gazekit.errors import GazekitError
from gazekit.protocols.scene import SceneSource
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.files import write_device
from gazekit.recording.live.log import ENDED_FILE, LOG_FILE, Dropped, Ended, Issued, Record, Shown, encode_record
from gazekit.recording.live.session import LiveSession, video_files
from gazekit.recording.live.setup import SETUP_FILE, Setup
from gazekit.recording.session import DEVICE_FILE, SESSION_FILE, SessionInfo
from gazekit.recording.study import Study
from gazekit.recording.tombstones import ForgottenError, tombstone
from gazekit.storage import file_sha256, staged
from gazekit.video.camera import Frame
from gazekit.video.encoder import MAX_GAP_NS, Encoder
from gazekit.video.muxer import EncodedFrame, Muxer

CRF: dict[SceneSource, int] = {"explicit": 18, "implicit": 23, "viewing": 20}
"""Compression shifts the iris by a fraction of a pixel, which matters only where the label is exact."""


class WriteError(GazekitError):
    """The disk is full or gone."""


class SessionWriter:
    """One thread may add records while another adds frames."""

    def __init__(self, session: LiveSession) -> None:
        """Goes on with a session that has not ended."""
        self.folder = session.folder
        self._tombstone = tombstone(Study(self.folder.parents[3]), session.info.id)
        self._lock = threading.Lock()
        self._sources: dict[int, SceneSource | None] = {}
        self._stretches: list[tuple[int, SceneSource | None]] = [(-1, None)]
        """When each run of scenes of one source began."""
        self._video: Encoder | Muxer | None = None
        self._video_stretch = self._written_ns = 0
        self.videos = len(video_files(self.folder))
        """How many there were when it was opened, or last began one."""
        self._previous: Frame | EncodedFrame | None = None
        self._frame_px = session.setup.frame_px
        self.last_frame_ns = int(session.frame_times_ns().max(initial=-1000))
        for record in filter(None, session.records):
            self._follow(record)
        path = self.folder / LOG_FILE
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)  # the line that a full disk has cut
        self._log = path.open("ab", buffering=0)

    @classmethod
    def create(
        cls, study: Study, participant: str, device_name: str, device: Device, setup: Setup, info: SessionInfo
    ) -> Self:
        name = f"{info.started_utc or datetime.now(UTC):%Y%m%d-%H%M%S}-{info.id[:6]}"
        folder = study.session_folder(participant, device_name, name).absolute()
        with staged(folder) as aside:
            aside.mkdir()
            write_device(aside / DEVICE_FILE, device)
            setup.write(aside / SETUP_FILE)
            (aside / LOG_FILE).touch()
            info.write(aside / SESSION_FILE)
        return cls(LiveSession(folder, info))

    def add(self, record: Record) -> None:
        with self._lock, self._writing():
            line = encode_record(record)
            while line:  # a disk that is filling up takes a part
                line = line[self._log.write(line) :]
            self._follow(record)

    @property
    def log_bytes(self) -> int:
        return self._log.tell()

    def source_at(self, time_ns: int) -> SceneSource | None:
        """None while nothing may be stored."""
        return self._stretches[self._stretch_at(time_ns)][1]

    def recorded_ns(self, now_ns: int) -> int:
        """For how long scenes that are recorded have shown."""
        stretches = itertools.pairwise([*self._stretches, (max(now_ns, self.last_frame_ns), None)])
        return sum(max(0, end_ns - start_ns) for (start_ns, source), (end_ns, _) in stretches if source)

    def add_frame(self, frame: Frame) -> None:
        """Keeps a frame only if a scene that is recorded showed at its time. One that was added before is ignored."""
        if not self._is_new(frame):
            return
        stretch, source = self._stretch_at(frame.time_ns), self.source_at(frame.time_ns)
        with self._writing():
            if stretch != self._video_stretch or isinstance(self._video, Muxer) or self._is_after_a_gap(frame):
                self._close_video()
            if source is None:
                return
            if not isinstance(self._video, Encoder):
                self._video, self._video_stretch = Encoder(self._next_path(), frame.size_px, CRF[source]), stretch
            # A frozen camera repeats an old picture under a new time, and no label may get that.
            is_repeat = isinstance(self._previous, Frame) and np.array_equal(self._previous.bgr, frame.bgr)
            if not is_repeat:
                self._video.write(frame.bgr, frame.time_ns)
                self._written_ns = frame.time_ns
        self._note(frame, is_repeat)

    def add_encoded(self, frames: Sequence[EncodedFrame], is_last_try: bool = False) -> bool:
        """As `add_frame`. False if they build on a keyframe of a video that is closed, and must come again from there.

        The new video then begins with frames that the last one has too. On the last try, such frames are left out.
        """
        if not any(map(self._is_new, frames)):
            return True
        for frame in frames:
            with self._writing():
                if self.source_at(frame.time_ns) is None:
                    if self._is_new(frame):
                        self._close_video()
                    continue
                if (
                    not isinstance(self._video, Muxer)
                    or self._video.codec != frame.codec
                    or self._is_after_a_gap(frame)
                ):
                    if not frame.is_keyframe:
                        if is_last_try:
                            continue
                        return False
                    assert self._frame_px is not None
                    self._close_video()
                    self._video = Muxer(self._next_path(), frame, self._frame_px)
                elif self._previous and frame.time_ns // 1000 <= self._previous.time_ns // 1000:
                    continue
                self._video.write(frame)
                self._written_ns = frame.time_ns
            self._note(frame)
        return True

    def end(self, completed: bool) -> None:
        """Closes the session for good: it gets its checksums, and becomes read-only."""
        with self._writing():
            self._close_video()
            for path in video_files(self.folder):
                with path.open("ab") as file:
                    os.fsync(file.fileno())
        self.add(Ended(completed=completed, video_sha256={p.name: file_sha256(p) for p in video_files(self.folder)}))
        os.fsync(self._log.fileno())
        self._log.close()
        (self.folder / ENDED_FILE).touch()
        for path in self.folder.iterdir():
            path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))

    def close(self) -> None:
        """Lets go of the files as they are, also after a failure."""
        with suppress(OSError, av.FFmpegError):
            self._close_video()
        self._log.close()

    def _is_new(self, frame: Frame | EncodedFrame) -> bool:
        return frame.time_ns // 1000 > self.last_frame_ns // 1000

    def _is_after_a_gap(self, frame: Frame | EncodedFrame) -> bool:
        return frame.time_ns - self._written_ns > MAX_GAP_NS

    def _note(self, frame: Frame | EncodedFrame, is_dropped: bool = False) -> None:
        previous, self._previous, was_new = self._previous, frame, self._is_new(frame)
        self.last_frame_ns = max(self.last_frame_ns, frame.time_ns)
        if previous and was_new and (dropped := max(0, frame.number - previous.number - 1) + is_dropped):
            self.add(Dropped(time_ns=frame.time_ns, count=dropped))

    def _next_path(self) -> Path:
        """An empty one is used again, since each try on a full disk leaves one."""
        paths = video_files(self.folder)
        self.videos = len(paths) - bool(paths and not paths[-1].stat().st_size)
        return self.folder / f"video-{self.videos:04}.mp4"

    def _follow(self, record: Record) -> None:
        if isinstance(record, Issued):
            self._sources[record.scene] = record.source
        elif isinstance(record, Shown) and (source := self._sources.get(record.scene)) != self._stretches[-1][1]:
            self._stretches.append((max(record.time_ns, self._stretches[-1][0]), source))

    def _stretch_at(self, time_ns: int) -> int:
        return max(0, bisect.bisect_right(self._stretches, time_ns, key=lambda stretch: stretch[0]) - 1)

    def _close_video(self) -> None:
        video, self._video, self._previous = self._video, None, None
        if video:
            video.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._tombstone.exists():
            raise ForgottenError(f"Recording stopped: {self.folder.parts[-3]} has been forgotten.")
        if self._log.closed:
            raise WriteError(f"{self.folder} has been closed.")
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise WriteError(
                f"Recording stopped: {self.folder} can't be written ({error.strerror}). "
                "Free some space or pass another --study, then record again."
            ) from error
