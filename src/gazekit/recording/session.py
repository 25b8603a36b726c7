"""One recording of a participant at a device: what every kind of session offers to those who read it."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field

from gazekit.choices import Source
from gazekit.geometry.arrays import Image, Ints
from gazekit.ordering import natural_key
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.files import read_device
from gazekit.storage import Stored

SESSION_FILE = "session.json"
DEVICE_FILE = "device.toml"
PAUSE_NS = 2_000_000_000
"""A longer gap between two frames of an imported video is a pause."""

Content = Literal["live", "stills", "video", "arrays", "video-stills", "faces"]


class SessionInfo(Stored):
    """`session.json`. A session's folder gives its participant, device and name."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    content: Content
    protocol: str | None = None
    """`validation` marks the sessions that `train` holds out first."""
    dataset: str = "gazekit"
    """The data set that it comes from, such as mpiigaze."""
    started_utc: datetime | None = None
    """The moment of time 0 on the session's clock. Unknown for imported sessions."""
    content_sha256: str | None = None
    """Of what was imported, so that importing it again adds nothing."""
    source_key: str | None = None
    """Of the names, sizes and times of the files that it came from, so that importing it again need not read them."""
    split: str | None = None
    """The part of its data set that the authors put it in, such as `train`."""
    face_mm: float | None = None
    """For `faces`: the side of an image, at the distance of the face."""
    scaled_labels: bool = False
    """Its angles follow the older convention, S R g, and could not be converted to R g."""


@dataclass(frozen=True)
class Event:
    """Something that says where the participant looked. Times are on the session's clock."""

    kind: str
    """click, touch, key, hold (a validation target), gaze (a hardware tracker's sample) or still."""
    source: Source
    target_px: tuple[float, float] | None
    time_ns: int | None = None
    frame: int | None = None
    """Its own frame, for stills. Other events find theirs by time."""
    fixation_ns: tuple[int, int] | None = None
    """While an explicit target stood as a dot. No frame from outside this span may carry its label."""
    rejected: str | None = None
    """Why the protocol did not count it."""


class Session:
    """A session's folder. There is a subclass for each `Content`."""

    def __init__(self, folder: Path, info: SessionInfo) -> None:
        self.folder, self.info = folder, info
        self.participant, self.device_name, self.name = folder.parts[-3:]

    def __str__(self) -> str:
        return f"{self.participant}/{self.device_name}/{self.name}"

    @property
    def order(self) -> tuple[float, list[str | int]]:
        """Sorts by start time. Imported sessions have none: they come first, by name."""
        return self.info.started_utc.timestamp() if self.info.started_utc else 0.0, natural_key(self.name)

    @cached_property
    def device(self) -> Device | None:
        """The device as it was during this session. None for images that are normalized already."""
        return None if self.info.content in ("arrays", "faces") else read_device(self.folder / DEVICE_FILE)

    def events(self) -> Sequence[Event]:
        """In time order, with those that did not count."""
        raise NotImplementedError

    def frame_times_ns(self) -> Ints | None:
        """The measured time of each frame, ascending. None for stills and arrays."""
        raise NotImplementedError

    def frame_names(self) -> list[str]:
        """One for each frame: an image's base name, or the frame's number."""
        raise NotImplementedError

    def frames(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image | None]]:
        """The BGR frames with these ascending numbers, as the camera gave them. None for an unreadable one."""
        raise NotImplementedError

    def recorded_s(self) -> dict[str, float]:
        """The time that went into each of `circle`, `hold` and `implicit`, without pauses. Stills have no times."""
        if (times_ns := self.frame_times_ns()) is None:
            return {}
        steps_ns = times_ns[1:] - times_ns[:-1]
        return {"implicit": float(steps_ns[steps_ns < PAUSE_NS].sum()) / 1e9}

    def damage(self) -> list[str]:
        """A message for each file that is no longer as it was stored. This reads them all."""
        raise NotImplementedError
