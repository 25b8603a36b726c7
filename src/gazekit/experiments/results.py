"""A finished experiment: its splits and its predictions, from which all its tables follow."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gazekit.dataset.schema import GAZE, KEY, PAIR
from gazekit.errors import DamagedFileError, GazekitError, unknown
from gazekit.experiments import statistics
from gazekit.experiments.folders import EXPERIMENT_FILE, ExperimentInfo
from gazekit.experiments.trials import COUNTS, Trial
from gazekit.recording.names import name_key
from gazekit.recording.study import Study
from gazekit.reports.csv_file import write_csv
from gazekit.runs.scores import ERRORS, POINT, test_sessions
from gazekit.storage import hidden_beside, remove

SPLITS_FILE, PREDICTIONS_FILE, TRIALS_FILE = "splits.parquet", "predictions.parquet", "trials.csv"
_SPLITS = pa.schema(
    [("trial", pa.int64()), *((name, pa.string()) for name in ("role", *KEY[:-1])), ("sample", pa.int64())]
)
PREDICTED = [*GAZE, *POINT, *ERRORS]


@dataclass(frozen=True, eq=False)
class Experiment:
    """An experiment's folder. `gazekit.experiment` and `gazekit.load_experiment` give one."""

    study: Study
    folder: Path
    info: ExperimentInfo

    def splits(self, trial: int | None = None, role: str | None = None) -> pd.DataFrame:
        """The samples of each trial, or of one, with their `role`: `train` or `test`."""
        filters = [(key, "==", value) for key, value in (("trial", trial), ("role", role)) if value is not None]
        if (found := self._read(SPLITS_FILE, filters=filters or None)).empty:
            raise GazekitError(
                f"{self.folder.name} has no such split. Its roles are train and test, and {TRIALS_FILE} has its trials."
            )
        return found

    def predictions(self) -> pd.DataFrame:
        """A row for each method, trial and test sample, with the trial's condition and the errors."""
        return self._read(PREDICTIONS_FILE)

    def results(self) -> pd.DataFrame:
        """A row for each method, condition, participant and device, over all the folds that tested a part of it."""
        predictions = self.predictions()
        conditions = statistics.conditions_of(predictions)
        limits = [limit for limit in COUNTS.values() if limit in predictions]
        groups = predictions.groupby(["method", *conditions, *PAIR, *limits], sort=False)
        sessions = groups["test_session"].unique().map(test_sessions)
        found = pd.concat([groups.size().rename("test_samples"), groups[ERRORS].mean(), sessions], axis=1)
        return found.reset_index(limits)[[*found, *limits]].reset_index()

    def summary(self) -> pd.DataFrame:
        """The mean error over participants, for each condition and method."""
        return statistics.summary(statistics.levelled(self.results()))

    def store(self, trials: Mapping[int, Trial], scores: pd.DataFrame, earlier: pd.DataFrame | None) -> None:
        """Writes the splits, and its own methods' predictions. Of the `earlier` ones, those from outside stay."""
        with pq.ParquetWriter(self.folder / SPLITS_FILE, _SPLITS, write_page_checksum=True) as writer:
            for number, trial in trials.items():
                for role, rows in (("train", trial.learned), ("test", trial.test)):
                    split = rows[KEY].assign(trial=number, role=role)
                    writer.write_table(pa.Table.from_pandas(split, _SPLITS, preserve_index=False).cast(_SPLITS))
        listed = pd.DataFrame({"trial": number, **trial.condition} for number, trial in trials.items())
        listed = listed.apply(statistics.whole_if_possible)
        sizes = [(len(trial.learned), len(trial.test)) for trial in trials.values()]
        rows = ([*row, *size] for row, size in zip(listed.itertuples(index=False), sizes, strict=True))
        write_csv(self.folder / TRIALS_FILE, [*listed, "train_samples", "test_samples"], rows)

        own = scores.merge(listed, on="trial")[["method", *listed, *KEY, *PREDICTED, "test_session"]]
        places = {method: place for place, method in enumerate(self.info.methods)}
        own = own.sort_values("trial", kind="stable").sort_values("method", key=lambda m: m.map(places), kind="stable")
        outside = [] if earlier is None else [earlier[~earlier["method"].isin(places)]]
        self.write_predictions(pd.concat([own, *outside]))

    def write_predictions(self, predictions: pd.DataFrame) -> None:
        predictions.to_parquet(self.folder / PREDICTIONS_FILE, index=False, write_page_checksum=True)

    @contextmanager
    def rewriting(self) -> Iterator[Self]:
        """An empty stand-in, whose files replace this experiment's only when all have been written.

        Call it while `writing_runs`. The predictions move last, so a command that is killed can be run again as it was.
        """
        for cut_short in self.folder.glob(".staged-*"):
            remove(cut_short)
        (aside := hidden_beside(self.folder / "results")).mkdir()
        try:
            yield replace(self, folder=aside)
            for path in sorted(aside.iterdir(), key=lambda path: path.name == PREDICTIONS_FILE):
                path.replace(self.folder / path.name)
        finally:
            remove(aside)

    def _read(self, file: str, **options: Any) -> pd.DataFrame:
        if not (path := self.folder / file).exists():
            cause = "has not finished" if self.info.methods else "is from a gazekit that kept no splits"
            raise GazekitError(f"{self.folder} {cause}. Run the experiment again.")
        try:
            return pd.read_parquet(path, page_checksum_verification=True, **options)
        except (OSError, pa.ArrowException) as error:
            raise DamagedFileError(f"{path} is damaged. Remove it, and run the experiment again.") from error


def load_experiment(study: Study, name: str | Path) -> Experiment:
    """An experiment by its folder's name or path."""
    folders = [path.parent for path in sorted(study.experiments.glob(f"*/{EXPERIMENT_FILE}"))]
    named = [folder for folder in folders if name_key(folder.name) == name_key(str(name))]
    named = named or [folder for folder in folders if folder.name.rpartition("-")[0] == str(name)]
    if len(named) == 1:
        (folder,) = named
    elif (Path(name) / EXPERIMENT_FILE).is_file():
        folder = Path(name)
        if (parent := folder.resolve().parent).name == study.experiments.name:
            study = Study(parent.parent)
    else:
        raise unknown("experiment", str(name), [folder.name for folder in folders], "To run one: gazekit experiment")
    return Experiment(study, folder, ExperimentInfo.read(folder / EXPERIMENT_FILE))
