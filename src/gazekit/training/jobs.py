"""One fit as a task for any worker. Its work lies in the study's cache, so a fit that is started again goes on."""

import json
import logging
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

import pandas as pd
from filelock import FileLock

from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.models.backbone import Backbone
from gazekit.models.estimator import Estimator
from gazekit.models.features import Features
from gazekit.models.inputs import InputSpec
from gazekit.models.pretrained import pretrained
from gazekit.parallel import one_thread
from gazekit.progress import Progress
from gazekit.recording.study import Study
from gazekit.recording.tombstones import ForgottenError, any_forgotten
from gazekit.registries import BACKBONES, MODELS
from gazekit.runs.settings import ModelSettings
from gazekit.runs.unfinished import SAW_FILE
from gazekit.samples.catalogue import as_seen, merged, sessions_of
from gazekit.samples.loading import Extras, Samples, input_spec
from gazekit.storage import digest, write_whole
from gazekit.training.fitting import FitContext
from gazekit.training.model import is_blended
from gazekit.version import __version__

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FitJob:
    dataset: Dataset
    rows: pd.DataFrame
    """Of the catalogue."""
    settings: ModelSettings
    cache: Path
    start: Path | None = None
    """The fit whose network this one starts from."""
    start_saw: Mapping[str, list[str]] = field(default_factory=dict)
    """That fit's participants, each with the ids of their sessions."""
    registered: Mapping[str, Backbone] = field(default_factory=lambda: dict(BACKBONES.registered))
    """The program's own backbones, which a worker would not know."""

    @cached_property
    def key(self) -> str:
        """Of everything that decides the result."""
        settings = self.settings.model_dump_json(include=set(ModelSettings.model_fields))
        built = [session.keys for session in sessions_of(self.dataset, self.rows)]
        files = [
            path.stat().st_mtime_ns
            for path in (self.start, Path(self.settings.weights or ""))
            if path and path.is_file()
        ]
        fingerprint = BACKBONES[self.settings.backbone].fingerprint
        return digest(__version__, settings, built, as_seen(self.rows), self.start, files, fingerprint)

    @property
    def folder(self) -> Path:
        return self.cache / self.key

    @property
    def file(self) -> Path:
        return self.folder / "fit.safetensors"

    def input_spec(self) -> InputSpec:
        """With the preprocessing of the network that it starts from, if there is one."""
        spec = input_spec(self.dataset, self.rows, self.settings.input_kind)
        takes_landmarks = MODELS[self.settings.model].is_personal and is_blended(self.settings)
        start = self._starting_features(spec)
        preprocessing = (start.spec.inputs if start else spec).preprocessing
        return spec.model_copy(update={"landmarks": spec.landmarks * takes_landmarks, "preprocessing": preprocessing})

    @cached_property
    def saw(self) -> dict[str, list[str]]:
        """Every participant who shapes it, with the ids of their sessions."""
        own = self.rows.groupby("participant")["session_id"].unique()
        return merged({str(name): list(ids) for name, ids in own.items()}, self.start_saw)

    @property
    def is_forgotten(self) -> bool:
        return any_forgotten(Study(self.dataset.folder.parent), *chain(*self.saw.values()))

    def estimator(self) -> Estimator:
        """Fits it, unless that has been done. It stops, and leaves nothing, once somebody in it is forgotten."""
        BACKBONES.registered.update(self.registered)
        try:
            with self._lock():
                write_whole(self.folder / SAW_FILE, json.dumps(self.saw).encode())
                return self._fit_once()
        except (GazekitError, OSError):
            if not self.is_forgotten:
                raise
            self.discard()
            raise ForgottenError("A participant was forgotten during the fit. Run this again.") from None

    def _fit_once(self) -> Estimator:
        if self.is_forgotten:  # `forget` marks sessions before it looks for SAW_FILE, so one of the two notices
            raise ForgottenError
        with suppress(DamagedFileError):
            return Estimator.read(self.file)
        extras: Extras = "none" if self.settings.recipe == "paper" else "some"
        samples = Samples.load(self.dataset, self.rows, self.input_spec(), extras)
        start, checkpoint = self._starting_features(samples.spec), self.folder / "checkpoint.safetensors"
        with threads_for(self.settings):
            MODELS[self.settings.model].fit(
                FitContext(samples, self.settings, start, checkpoint, self._note_step)
            ).write(self.file)
        self._note_step(1, 1)
        return Estimator.read(self.file)

    def share_done(self) -> float:
        try:
            return float((self.folder / "progress").read_text())
        except (OSError, ValueError):
            return 0.0

    def discard(self) -> None:
        with self._lock():
            shutil.rmtree(self.folder, ignore_errors=True)

    def _starting_features(self, spec: InputSpec) -> Features | None:
        if self.start and (features := Estimator.read(self.start).features).has_network:
            return features
        return pretrained(spec, self.settings.backbone) if self.settings.starts_pretrained else None

    def _lock(self) -> FileLock:
        return FileLock(self.folder.with_suffix(".lock"))

    def _note_step(self, done: int, total: int) -> None:
        """A file reaches the command from any process or machine."""
        if not (self.folder / SAW_FILE).exists():
            raise GazekitError(f"{self.folder} was removed during the fit. Run this again.")
        if done % max(1, total // 100) == 0:
            (self.folder / "progress").write_text(str(done / total))


@contextmanager
def watching(jobs: Sequence[FitJob], progress: Progress) -> Iterator[None]:
    """Reports how far the jobs are while the block runs them."""
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.3):
            progress("Training", round(100 * sum(job.share_done() for job in jobs)), 100 * len(jobs))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    progress("Training", 1, 1)


def processes_for(fits: Iterable[ModelSettings], jobs: int | None) -> int | None:
    """Small networks are fitted side by side. A large network gets all the cores, or the GPU, to itself."""
    return jobs if all(BACKBONES[settings.backbone].is_small for settings in fits) else jobs or 1


@contextmanager
def threads_for(settings: ModelSettings) -> Iterator[None]:
    """A small network gains little from more threads, and with one its result is the same for any --jobs."""
    if not BACKBONES[settings.backbone].is_small:
        yield
        return
    if MODELS[settings.model].has_network and not (MODELS[settings.model].is_personal and is_blended(settings)):
        import torch  # noqa: F401  # the limit only reaches thread pools that are loaded
    with one_thread():
        yield
