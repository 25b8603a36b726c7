"""`run.json`: a run's settings, its fits, and what it saw of each participant."""

from datetime import UTC, datetime
from typing import Any

from pydantic import Field

from gazekit.dataset.settings import BuildSettings
from gazekit.own_files import OwnFiles
from gazekit.recording.devices.device import Device
from gazekit.runs.settings import TrainSettings
from gazekit.storage import Settings, Stored

RUN_FILE, SCORES_FILE, METRICS_FILE, REPORT_FILE = "run.json", "scores.parquet", "metrics.json", "report.html"
RUN_FILES = OwnFiles(r"run\.json|scores\.parquet|metrics\.json|report\.html|fit-\d+\.safetensors")


class StoredFit(Settings):
    file: str = Field(pattern=r"^fit-\d+\.safetensors$")
    participant: str | None = None
    device: str | None = None
    """Whose it is, and for `single-device` on what. None serves all."""
    saw: list[str]
    """Every participant whose samples shaped it, also through --init or `adapt`."""
    devices: list[str]
    """Those whose samples it learned from."""


class Participant(Settings):
    dataset: str
    seen: dict[str, list[int]]
    """For each session of theirs that there was at the time, by id, the samples that the run learned from."""
    pictures: dict[str, list[str]] = {}
    """By session, the hashes of those samples' pictures, by which they are known in any other session."""
    devices: dict[str, Device]
    """What to predict with: each as their last session's labels rest on it."""
    described: dict[str, Device] = {}
    """Each as the study described it for them at the time."""
    mended_mirrors: dict[str, bool | None] = {}
    """By device, `camera.mirrored` where the build found the opposite of what is described. None where their sessions
    on it differ, and nothing tells which is the latest."""
    mirrored: dict[str, bool] = {}
    """By session, whether its frames were flipped."""
    corrected: dict[str, str] = {}
    """By device, the id of the session that `adapt` has corrected their fit for. Format 2 did not store it."""


def _mirrors_by_participant(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one finding for each device's name. It holds for those whose own last session agrees."""
    mended = content.pop("mended_mirrors", {})
    for participant in content["participants"].values():
        own = {name: device["camera"]["mirrored"] for name, device in participant["devices"].items()}
        participant["mended_mirrors"] = {name: found for name, found in mended.items() if own.get(name) == found}
        participant["described"] = {name: device for name, device in content["devices"].items() if device}
    return content


class RunInfo(Stored):
    MIGRATIONS = {1: _mirrors_by_participant}

    created_utc: datetime = Field(default_factory=lambda: datetime.now(UTC))
    settings: TrainSettings
    build: BuildSettings
    fits: list[StoredFit]
    participants: dict[str, Participant]
    devices: dict[str, Device | None]
    """As the study described them at the time. None for imported patches."""
    scores_sha256: str | None = None
    """Of `scores.parquet`, where something was held out."""
    adapted_from: str | None = None
    adapted_to: tuple[str, str] | None = None
    """The participant and the device."""

    @property
    def seen(self) -> dict[str, list[int]]:
        return {session: numbers for each in self.participants.values() for session, numbers in each.seen.items()}

    def sessions_seen_by(self, fit: StoredFit) -> dict[str, list[str]]:
        """For each participant who shaped it, the ids of their sessions."""
        return {name: list(self.participants[name].seen) if name in self.participants else [] for name in fit.saw}
