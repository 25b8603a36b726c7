"""A run on disk: `run.json`, a safetensors file for each fit, its held-out scores and its report."""

import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from gazekit.dataset.settings import BuildSettings
from gazekit.errors import GazekitError, unknown
from gazekit.face.normalization import Normalization
from gazekit.models.estimator import Estimator
from gazekit.models.readout import Who
from gazekit.own_files import OwnFiles
from gazekit.recording.devices.descriptions import differing_parts, with_mirrored, with_parts
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.names import checked_name, name_key
from gazekit.recording.study import Study, choose
from gazekit.runs.settings import TrainSettings
from gazekit.storage import Settings, Stored

RUN_FILE, SCORES_FILE, METRICS_FILE, REPORT_FILE = "run.json", "scores.parquet", "metrics.json", "report.html"
RUN_FILES = OwnFiles(r"run\.json|scores\.parquet|metrics\.json|report\.html|fit-\d+\.safetensors")

logger = logging.getLogger(__name__)


class Fit(Settings):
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
    fits: list[Fit]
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

    def sessions_seen_by(self, fit: Fit) -> dict[str, list[str]]:
        """For each participant who shaped it, the ids of their sessions."""
        return {name: list(self.participants[name].seen) if name in self.participants else [] for name in fit.saw}


@dataclass(frozen=True, eq=False)
class Run:
    """A trained model with its settings. `gazekit.load_run` opens one."""

    study: Study
    folder: Path
    info: RunInfo
    _estimators: dict[str, Estimator] = field(default_factory=dict, repr=False)

    @classmethod
    def open(cls, study: Study, name: str | Path | None = None) -> "Run":
        """By its name or its path. Without one, the newest."""
        folders = {folder.name: folder for folder in run_folders(study)}
        if name is None:
            if not (runs := readable_runs(study)):
                raise GazekitError(f"{study.root} has no run yet. Run: gazekit train")
            return runs[-1]
        folder = folders.get(str(name), Path(name))
        if not (folder / RUN_FILE).is_file() and str(name) not in folders:
            raise unknown("run", str(name), folders, "" if folders else "Run: gazekit train")
        return cls(study, folder, RunInfo.read(folder / RUN_FILE))

    @property
    def name(self) -> str:
        return self.folder.absolute().name

    @property
    def people(self) -> list[str]:
        """Those whom it was fitted or adapted to."""
        owners = [fit.participant for fit in self.info.fits if fit.participant]
        return list(dict.fromkeys(owners)) or self.info.fits[0].saw

    def who(self, participant: str | None, device: str | None) -> Who:
        """Resolves the names as a user typed them, or left them out."""
        personal, people = self.info.settings.is_personal, self.people
        if participant is None and not personal and len(people) > 1:
            logger.info("No participant is named, so %s predicts as for someone it has not seen.", self.name)
            participant = ""
        elif participant is None or name_key(participant) in map(name_key, people):
            participant = choose("participant", participant, people)
        elif personal:
            adapt = f"To add them, run: gazekit adapt {self.name} --participant {participant}"
            raise unknown(f"participant (in the run {self.name})", participant, people, adapt)
        else:
            logger.warning("%s has not seen %s, and predicts as for someone new.", self.name, participant)
        trained = list(self.info.devices)
        device = choose("device", device, trained if device is None else {*trained, *self.study.device_names()})
        known = self.info.participants.get(participant)
        return Who(participant, device, known.dataset if known else "gazekit")

    def fit_for(self, participant: str, device: str) -> Fit | None:
        fitting = (f for f in self.info.fits if f.participant in (None, participant) and f.device in (None, device))
        return next(fitting, None)

    def estimator(self, who: Who) -> Estimator:
        if (fit := self.fit_for(who.participant, who.device)) is None:
            raise GazekitError(
                f"{self.name} has no fit for {who.participant} on {who.device}, and single-device fits share nothing. "
                f"Run: gazekit adapt {self.name} --participant {who.participant} --device {who.device}"
            )
        return self.load(fit)

    def load(self, fit: Fit) -> Estimator:
        if fit.file not in self._estimators:
            self._estimators[fit.file] = Estimator.read(self.folder / fit.file)
        return self._estimators[fit.file]

    def device(self, who: Who, described: Device | None = None, mirrored: bool | None = None) -> Device:
        """The geometry to predict with: `described`, if a recording brings its own. `mirrored` is the user's word."""
        name, fit = who.device, self.fit_for(who.participant, who.device)
        if fit is None or name not in fit.devices:
            logger.warning("%s has not seen the device %s, and uses the shared model for it.", self.name, name)
        device = require_possible(described or self._description(who), f"The device {name}")
        known = self.info.participants.get(who.participant)
        own = known.devices.get(name) if known and name in known.mended_mirrors else None
        if mirrored is None and known and own and own.camera.name == device.camera.name:
            mirrored = known.mended_mirrors[name]
            if mirrored is None:
                raise GazekitError(
                    f"Some of {who.participant}'s sessions on {name} have mirrored frames and some don't. Say which "
                    "these are, with --mirrored or --no-mirrored."
                )
        return device if mirrored is None else with_mirrored(device, mirrored)

    def _description(self, who: Who) -> Device:
        """The one that the participant's labels rest on, with whatever has been described anew since."""
        name, known = who.device, self.info.participants.get(who.participant)
        now = self.study.described(name, who.participant)
        if known is None or name not in known.devices:
            return now or self.info.devices.get(name) or self.study.device(name)
        own, then = known.devices[name], known.described.get(name, known.devices[name])
        if own.screen_px == then.screen_px[::-1] != then.screen_px:  # a run of format 1 kept it as it was last held
            own = then
        device = with_parts(own, now, differing_parts(then, now)) if now else own
        if device != own:
            logger.warning("%s has been described anew since %s was trained. Record and train again.", name, self.name)
        return device

    def require_normalization(self, build: BuildSettings | None = None) -> None:
        """That of a dataset, or without one that which this version of gazekit computes."""
        mine = self.info.build
        theirs = build or mine.model_copy(
            update={"normalization": mine.normalization.model_copy(update={"revision": Normalization().revision})}
        )
        unused = set() if self.info.settings.backbone == "alexnet" else {"face_px"}
        have, need = ({"landmarks": b.landmarks} | b.normalization.model_dump(exclude=unused) for b in (theirs, mine))
        if differences := [f"{key} is {have[key]}, not {value}" for key, value in need.items() if have[key] != value]:
            raise GazekitError(
                f"The run {self.name} was trained with another normalization: {'; '.join(differences)}. "
                "Build the dataset with the run's settings, or run: gazekit train"
            )


def run_folders(study: Study) -> list[Path]:
    """Damaged ones too, but no folder that a user has put beside them."""
    folders = {path.parent for path in study.runs.glob("[!.]*/fit-*.safetensors")}
    described = (path for path in study.runs.glob(f"[!.]*/{RUN_FILE}") if path.parent not in folders)
    return sorted(folders | {path.parent for path in described if b'"tool_version"' in path.read_bytes()})


def readable_runs(study: Study) -> list[Run]:
    """The oldest first. Each of the others gets a warning."""
    runs = []
    for folder in run_folders(study):
        try:
            runs.append(Run.open(study, folder.name))
        except GazekitError as error:
            logger.warning("%s", error)
    return sorted(runs, key=lambda run: run.info.created_utc)


def new_run_folder(study: Study, name: str | None, stem: str, overwrite: bool = False) -> Path:
    """The folder for `name`, which must be free, or for `stem` with the next free number."""
    taken = {name_key(folder.name) for folder in study.runs.glob("*")}
    name = name or next(free for n in range(1, len(taken) + 2) if name_key(free := f"{stem[:70]}-{n}") not in taken)
    name = checked_name("run", name)
    if name_key(name) in taken and not overwrite:
        raise GazekitError(
            f"The run {study.runs / name} exists. Choose another --name, or replace it with --overwrite."
        )
    return study.runs / name
