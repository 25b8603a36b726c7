"""Which dataset a model learns from, or is scored on."""

import logging

from gazekit.dataset.reader import Dataset
from gazekit.face.normalization import Normalization
from gazekit.recording.study import Study
from gazekit.runs.run import Run
from gazekit.runs.settings import ModelSettings
from gazekit.storage import digest

logger = logging.getLogger(__name__)


def current_dataset(study: Study, settings: ModelSettings) -> Dataset:
    """The dataset that these settings learn from."""
    dataset = Dataset.open(study, settings.dataset_name)
    if dataset.settings.normalization.revision != Normalization().revision:
        logger.warning(
            "%s was built by an older gazekit. For a better model, run: gazekit build-dataset", dataset.folder
        )
    return _with_warnings(study, dataset)


def dataset_for(run: Run, name: str | None = None) -> Dataset:
    """The study's dataset, or, where that is normalized otherwise than the run's was, one that is built beside it."""
    from gazekit.dataset.build.builder import build_dataset

    dataset, own = Dataset.open(run.study, name or run.info.settings.dataset_name), run.info.build
    unused = set() if run.info.settings.input_kind == "face" else {"face_px"}
    have, need = ((b.landmarks, b.normalization.model_dump(exclude=unused)) for b in (dataset.settings, own))
    if have == need:
        return _with_warnings(run.study, dataset)
    settings = dataset.settings.model_copy(update={"landmarks": own.landmarks, "normalization": own.normalization})
    name = f"dataset-{digest(settings)[:8]}"
    logger.info("%s has another normalization than the dataset, so its samples are built into %s.", run.name, name)
    return build_dataset(run.study, settings, name=name).dataset


def _with_warnings(study: Study, dataset: Dataset) -> Dataset:
    if dataset.is_stale(study):
        logger.warning("The recordings or gazekit have changed since the dataset was built. Run: gazekit build-dataset")
    for device in {s.device_name for s in dataset.sessions} - {s.device_name for s in dataset.sessions if s.samples}:
        logger.warning("No event on %s gave a sample. %s says why.", device, dataset.folder / "report.html")
    return dataset
