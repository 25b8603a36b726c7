"""`gazekit score`: predictions from outside, as one more method of an experiment."""

import logging
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import GAZE, KEY
from gazekit.errors import GazekitError
from gazekit.evaluation.errors import score_predictions
from gazekit.experiments.designs import DESIGNS
from gazekit.experiments.folders import samples_sha256
from gazekit.experiments.report import METHODS_FILE, write_results
from gazekit.experiments.results import PREDICTED, Experiment
from gazekit.geometry.arrays import Floats, Mask
from gazekit.recording.names import name_key
from gazekit.runs.folders import writing_runs
from gazekit.samples.loading import Labels
from gazekit.table_file import read_table
from gazekit.wording import counted

MAX_NAME_LETTERS, MAX_NAMED_ROWS = 60, 3
ROW = ["trial", *KEY]
_NAMES, _NUMBERS = KEY[:-1], ["trial", "sample", *GAZE]

logger = logging.getLogger(__name__)


class _Given(NamedTuple):
    rows: pd.DataFrame
    origin: str
    place: Callable[[int], str]
    """Where a row stands in the file."""

    def refuse(self, at_fault: Mask, problem: str, remedy: str) -> None:
        if len(rows := np.flatnonzero(at_fault)):
            named = (f"{self.place(row)} ({_named(self.rows.iloc[row])})" for row in rows[:MAX_NAMED_ROWS])
            raise GazekitError(
                f"{self.origin} has {counted(len(rows), 'row')} {problem}: {_some(named, len(rows))}. {remedy}"
            )


def score(
    experiment: Experiment, predictions: Path | str | pd.DataFrame, name: str, overwrite: bool = False
) -> Experiment:
    """Adds the method `name` to the experiment's tables, tests and report. After an error all is as it was.

    `predictions` has `trial`, `participant`, `device`, `session`, `sample`, `pitch_rad` and `yaw_rad`, once for each
    test sample of each trial. It is a DataFrame, or a CSV or Parquet file.
    """
    if any(design.shows_iterations for key, design in DESIGNS.items() if key == experiment.info.name):
        raise GazekitError(f"{experiment.folder.name} follows EM, and compares no errors. Name another experiment.")
    given = _read(predictions)
    with writing_runs(experiment.study):
        before = experiment.predictions()
        name, replaced = _checked(name, experiment, list(before["method"].unique()), overwrite)
        expected = before.drop(columns=["method", *PREDICTED]).drop_duplicates(ROW).sort_values("trial", kind="stable")
        scored = _scored(experiment, expected, _matched(given, expected)).assign(method=name)
        if not (paragraph := experiment.folder / METHODS_FILE).exists():
            raise GazekitError(f"{paragraph} is missing. Run the experiment again.")
        with experiment.rewriting() as aside:
            aside.write_predictions(pd.concat([before[before["method"] != replaced], scored])[list(before)])
            write_results(aside, paragraph.read_text("utf-8", errors="replace").strip())
    return experiment


def _checked(name: str, experiment: Experiment, methods: list[str], overwrite: bool) -> tuple[str, str | None]:
    """The name, and that of the method which it replaces."""
    if not (name := name.strip()) or len(name) > MAX_NAME_LETTERS or not name.isprintable():
        raise GazekitError(f"A method's --name has 1 to {MAX_NAME_LETTERS} printable characters.")
    if name_key(name) in map(name_key, experiment.info.methods):
        raise GazekitError(f"{name} is one of the experiment's own methods. Choose another --name.")
    same = next((method for method in methods if name_key(method) == name_key(name)), None)
    if same and not overwrite:
        raise GazekitError(f"The experiment has {same} already. Choose another --name, or pass --overwrite.")
    return name, same


def _read(source: Path | str | pd.DataFrame) -> _Given:
    if isinstance(source, pd.DataFrame):
        return _Given(_columns(source, "The table"), "The table", "row {}".format)
    if not (path := Path(source)).is_file():
        raise GazekitError(f"{path} is no file. Name a CSV or Parquet file of predictions.")
    if path.suffix.lower() in (".parquet", ".pq"):
        try:
            return _Given(_columns(pq.read_table(path).to_pandas(), path), str(path), "row {}".format)
        except (OSError, pa.ArrowException) as error:
            raise GazekitError(f"{path} can't be read as Parquet ({error}). Save it again.") from error
    table = read_table(path, [*ROW, *GAZE])
    table.refuse_thousands("trial")
    table.refuse_thousands("sample")
    columns = {key: table.numbers(key) for key in _NUMBERS} | {key: table.cells[key].tolist() for key in _NAMES}
    return _Given(pd.DataFrame(columns), str(path), lambda row: f"line {table.lines[row]}")


def _columns(table: pd.DataFrame, origin: object) -> pd.DataFrame:
    table = table.reset_index(drop=not set(table.index.names) & set(ROW)).rename(
        columns=lambda key: str(key).strip().lower()
    )
    if odd := [column for column in (*ROW, *GAZE) if list(table).count(column) != 1]:
        raise GazekitError(f"{origin} must have one column {odd[0]}. It needs {', '.join([*ROW, *GAZE])}.")
    numbers = {key: pd.to_numeric(table[key], errors="coerce").astype(float) for key in _NUMBERS}
    return pd.DataFrame(numbers | {key: table[key].astype(str).fillna("").str.strip() for key in _NAMES})


def _matched(given: _Given, expected: pd.DataFrame) -> Floats:
    """The given gaze for each expected row."""

    def keys(rows: pd.DataFrame) -> pd.MultiIndex:
        names = [rows[key].map({name: name_key(name) for name in rows[key].unique()}).astype(object) for key in _NAMES]
        return pd.MultiIndex.from_arrays([rows["trial"].astype(float), *names, rows["sample"].astype(float)])

    gaze_rad, theirs, ours = given.rows[GAZE].to_numpy(float), keys(given.rows), keys(expected)
    given.refuse(~np.isfinite(gaze_rad).all(axis=1), "without a gaze", "Give pitch_rad and yaw_rad in each.")
    given.refuse((np.abs(gaze_rad) > np.pi).any(axis=1), "with an angle beyond π", "Convert degrees to radians.")
    remedy = "Keep only the rows whose role in splits.parquet is test, with their names as text."
    given.refuse(~theirs.isin(ours), "not in the test split", remedy)
    given.refuse(theirs.duplicated(), "doubled", "Give each sample once for each trial, and one method at a time.")
    places = theirs.get_indexer(ours)
    if len(missing := expected[places < 0]):
        named = (_named(row) for _, row in missing[:MAX_NAMED_ROWS].iterrows())
        raise GazekitError(
            f"{given.origin} is missing {counted(len(missing), 'row')} of the test split: "
            f"{_some(named, len(missing))}. Predict every row whose role in splits.parquet is test."
        )
    return np.asarray(gaze_rad[places])


def _scored(experiment: Experiment, expected: pd.DataFrame, gaze_rad: Floats) -> pd.DataFrame:
    dataset = Dataset.open(experiment.study, experiment.info.dataset)
    if samples_sha256(dataset, experiment.info.session_ids) != experiment.info.samples_sha256:
        raise GazekitError(
            f"The samples of {experiment.folder.name} have been built anew or removed, so its labels are gone. Run the "
            "experiment again, and predict its splits."
        )
    ids = pd.DataFrame(
        [(s.participant, s.device_name, s.name, s.id) for s in dataset.sessions], columns=[*_NAMES, "session_id"]
    )
    labels = Labels.read(dataset, expected[KEY].drop_duplicates().merge(ids))
    places = pd.MultiIndex.from_frame(labels.rows[KEY]).get_indexer(pd.MultiIndex.from_frame(expected[KEY]))
    labels = Labels(
        labels.rows.iloc[places].reset_index(drop=True), labels.normalized_from_camera[places], labels.sessions
    )
    _check_convention(gaze_rad, labels.gaze_rad)
    return expected.reset_index(drop=True).join(score_predictions(labels, gaze_rad)[PREDICTED])


def _check_convention(gaze_rad: Floats, labels_rad: Floats) -> None:
    """Toolkits differ in the order of pitch and yaw, and in their signs."""
    errors = {
        (order, signs): np.linalg.norm(gaze_rad[:, ::order] * signs - labels_rad, axis=1).mean()
        for order, signs in product((1, -1), product((1, -1), repeat=2))
    }
    order, signs = min(errors, key=errors.__getitem__)
    if errors[order, signs] < 0.6 * errors[1, (1, 1)]:
        changes = ["the two swapped"] * (order < 0) + [
            f"{n} negated" for n, s in zip(GAZE, signs, strict=True) if s < 0
        ]
        logger.warning(
            "These predictions would fit far better with %s. Pitch is asin(-y), and yaw atan2(-x, -z).",
            " and ".join(changes),
        )


def _named(row: pd.Series) -> str:
    return f"trial {row['trial']:.15g}, {'/'.join(str(row[key])[:80] for key in _NAMES)}, sample {row['sample']:.15g}"


def _some(named: Iterable[str], count: int) -> str:
    return "; ".join(named) + (f"; and {count - MAX_NAMED_ROWS:,} more" if count > MAX_NAMED_ROWS else "")
