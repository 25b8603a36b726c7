"""Opens a run, and finds its fit for a participant and device."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gazekit.errors import GazekitError, unknown
from gazekit.models.backbone import Backbone
from gazekit.models.estimator import Estimator
from gazekit.models.readout import Grouping
from gazekit.recording.names import name_key
from gazekit.recording.study import Study, choose
from gazekit.recording.tombstones import ForgottenError, any_forgotten
from gazekit.registries import BACKBONES
from gazekit.runs.folders import run_folders
from gazekit.runs.info import RUN_FILE, RunInfo, StoredFit

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    """A trained model with its settings. `gazekit.load_run` opens one."""

    study: Study
    folder: Path
    info: RunInfo
    _estimators: dict[str, Estimator] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker would not know the program's own backbone."""
        own = {name: each for name, each in BACKBONES.registered.items() if name == self.info.settings.backbone}
        return _in_a_worker, (own, self.study, self.folder, self.info, self._estimators)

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
    def is_personal(self) -> bool:
        """Whether each participant has a fit of their own."""
        return self.info.fits[0].participant is not None

    @property
    def is_uncalibrated(self) -> bool:
        """Whether it is the shipped model, which has seen nobody."""
        return not self.info.participants

    @property
    def people(self) -> list[str]:
        """Those whom it was fitted or adapted to."""
        owners = [fit.participant for fit in self.info.fits if fit.participant]
        return list(dict.fromkeys(owners)) or self.info.fits[0].saw

    def grouping(self, participant: str | None, device: str | None) -> Grouping:
        """Resolves the names as a user typed them, or left them out."""
        personal, people = self.is_personal, self.people
        if self.is_uncalibrated:
            participant = participant or ""
        elif participant is None and not personal and len(people) > 1:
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
        return Grouping(participant, device, known.dataset if known else "gazekit")

    def fit_for(self, participant: str, device: str) -> StoredFit | None:
        fitting = (f for f in self.info.fits if f.participant in (None, participant) and f.device in (None, device))
        return next(fitting, None)

    def estimator(self, grouping: Grouping) -> Estimator:
        participant, device, _ = grouping
        if (fit := self.fit_for(participant, device)) is None:
            raise GazekitError(
                f"{self.name} has no fit for {participant} on {device}, and single-device fits share nothing. "
                f"Run: gazekit adapt {self.name} --participant {participant} --device {device}"
            )
        return self.load(fit)

    def require_not_forgotten(self, grouping: Grouping) -> None:
        """For a fit that is in use for long. `forget` has then removed it from the disk, but not from memory."""
        if fit := self.fit_for(grouping.participant, grouping.device):
            one_of_each = (ids[0] for ids in self.info.sessions_seen_by(fit).values() if ids)
            if any_forgotten(self.study, *one_of_each):
                raise ForgottenError(
                    "This model has been deleted, since a participant whom it knew has been forgotten."
                )

    def load(self, fit: StoredFit) -> Estimator:
        if fit.file not in self._estimators:
            self._estimators[fit.file] = Estimator.read(self.folder / fit.file)
        return self._estimators[fit.file]


def _in_a_worker(backbones: dict[str, Backbone], *fields: Any) -> Run:
    BACKBONES.registered.update(backbones)
    return Run(*fields)


def readable_runs(study: Study) -> list[Run]:
    """The oldest first. Each of the others gets a warning."""
    runs = []
    for folder in run_folders(study):
        try:
            runs.append(Run.open(study, folder.name))
        except GazekitError as error:
            logger.warning("%s", error)
    return sorted(runs, key=lambda run: run.info.created_utc)
