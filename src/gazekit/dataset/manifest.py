"""`dataset.json`: what a dataset was built from, how, and into which shards."""

from pathlib import Path
from typing import Self

from pydantic import Field

from gazekit.dataset.keys import Keys
from gazekit.dataset.settings import BuildSettings
from gazekit.recording.devices.device import Device
from gazekit.recording.session import Content
from gazekit.storage import Settings, Stored, file_sha256

MANIFEST_FILE, CARD_FILE, REPORT_FILE = "dataset.json", "README.md", "report.html"


class Shard(Settings):
    path: str
    """Within the dataset's folder."""
    rows: int
    sha256: str
    modified_ns: int

    @classmethod
    def of_file(cls, folder: Path, path: str, rows: int) -> Self:
        return cls(
            path=path, rows=rows, sha256=file_sha256(folder / path), modified_ns=(folder / path).stat().st_mtime_ns
        )

    def is_intact(self, folder: Path, trust_time: bool = False) -> bool:
        """With `trust_time`, a file that has not been written to since is not read."""
        file = folder / self.path
        if not file.is_file():
            return False
        return (trust_time and file.stat().st_mtime_ns == self.modified_ns) or file_sha256(file) == self.sha256


class Lag(Settings):
    """When, relative to one kind of event, a participant's eyes are on its target on one device."""

    event: str
    lag_ms: float
    """The frame's time minus the event's: negative where the eyes lead."""
    estimated: bool
    """False where there were too few events, or eyes that did not follow them, and a typical lag was assumed."""
    events: int


class BuiltSession(Stored):
    """One session's part of a dataset."""

    keys: Keys
    participant: str
    device_name: str
    name: str
    id: str
    content: Content
    protocol: str | None
    dataset: str
    split: str | None = None
    scaled_labels: bool = False
    device: Device | None
    """As used for the labels. Its `camera.mirrored` says whether frames were flipped, whoever found that out."""
    mirror_mended: bool = False
    """Whether `camera.mirrored` is the opposite of what the session's own description says."""
    mirror_tested: bool = False
    """Whether its own samples showed which way round its frames are."""
    dots_ignored: bool = False
    """Whether the eyes did not follow its explicit targets."""
    duration_s: float | None = None
    recorded_s: dict[str, float] = {}
    """How long circles, holds and ordinary use each lasted, without pauses."""
    damage: tuple[str, ...] = ()
    dropped: dict[str, int] = Field(default_factory=dict)
    """Events without a sample, by reason."""
    lags: tuple[Lag, ...] = ()
    notices: tuple[str, ...] = ()
    data: tuple[Shard, ...] = ()
    extras: tuple[Shard, ...] = ()
    rejected: tuple[Shard, ...] = ()

    def __str__(self) -> str:
        return f"{self.participant}/{self.device_name}/{self.name}"

    @property
    def samples(self) -> int:
        return sum(shard.rows for shard in self.data)

    @property
    def flipped(self) -> bool:
        return self.device is not None and self.device.camera.mirrored

    @property
    def remarks(self) -> list[str]:
        """What a reader of its labels should know."""
        guessed = self.device.guessed if self.device else []
        remarks = {
            "mirrored frames, flipped back": self.flipped,
            f"guessed: {', '.join(guessed)}": guessed,
            "labels in the older convention, S R g": self.scaled_labels,
        }
        return [remark for remark, holds in remarks.items() if holds]

    @property
    def shards(self) -> list[Shard]:
        return [*self.data, *self.extras, *self.rejected]


class Manifest(Stored):
    settings: BuildSettings
    sessions: list[BuiltSession]
    card_sha256: str | None = None
    """By it, a card that its researcher has edited is known."""
