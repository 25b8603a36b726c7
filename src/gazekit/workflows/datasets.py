"""A built dataset for other libraries."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gazekit.dataset.folders import all_folders
from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import IMAGE_COLUMNS, SCHEMAS
from gazekit.errors import GazekitError, unknown
from gazekit.recording.study import Study

if TYPE_CHECKING:
    import pandas as pd

    from gazekit.experiments.results import Experiment
    from gazekit.samples.torch_dataset import GazeDataset


def dataframe(study: Study, images: bool = False) -> "pd.DataFrame":
    """One row for each sample. With `images`, those columns hold `{"bytes": ...}` of JPEG or PNG."""
    columns = [name for name in SCHEMAS["data"].names if images or name not in IMAGE_COLUMNS]
    return Dataset.open(study).table(columns).to_pandas()


def torch_dataset(
    study: Study,
    split: "str | pd.DataFrame | None" = None,
    dataset: str | None = None,
    *,
    experiment: "str | Experiment | None" = None,
    trial: int | None = None,
    images: Sequence[str] = IMAGE_COLUMNS,
) -> "GazeDataset":
    """The samples as a `torch.utils.data.Dataset`, in the order of `dataframe`.

    `split` is `train` or `test`: of an `experiment`'s `trial`, or else as the data set's authors or `train` hold out.
    Or it is a table with `participant`, `device`, `session` and `sample`. `dataset` names a built dataset, such as
    `dataset-paper`, or an imported data set, such as `gazecapture`. Fewer `images` are quicker.
    """
    from gazekit.evaluation.splits import listed_in, split_of
    from gazekit.experiments.results import load_experiment
    from gazekit.samples.catalogue import catalogue
    from gazekit.samples.torch_dataset import GazeDataset

    folder = "dataset"
    if experiment is not None or trial is not None:
        if experiment is None or trial is None or not isinstance(split, str):
            raise GazekitError("For an experiment's samples, give experiment, trial, and split: train or test.")
        opened = load_experiment(study, experiment) if isinstance(experiment, str) else experiment
        folder, split = opened.info.dataset, opened.splits(trial, split)
    built = _named(study, dataset, folder)
    if split is None:
        return GazeDataset(built, None, images)
    rows = split_of(built, catalogue(built), split) if isinstance(split, str) else listed_in(catalogue(built), split)
    return GazeDataset(built, rows, images)


def _named(study: Study, name: str | None, usual_folder: str) -> Dataset:
    folders = [each.dataset.name for each in all_folders(study) if each.dataset.is_dir()]
    dataset = Dataset.open(study, name if name and name in folders else usual_folder)
    if name is None or name in folders:
        return dataset
    origins = {session.dataset for session in dataset.sessions}
    if name not in origins:
        raise unknown("dataset", name, {*folders, *origins})
    return replace(dataset, sessions=[session for session in dataset.sessions if session.dataset == name])
