"""An experiment's CSV tables, and its page with plots, tests and a methods paragraph."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gazekit.choices import ExperimentName
from gazekit.dataset.reader import Dataset
from gazekit.experiments import statistics
from gazekit.experiments.designs import DESIGNS
from gazekit.experiments.settings import ExperimentSettings
from gazekit.experiments.trials import Trial
from gazekit.reports.csv_file import write_csv
from gazekit.reports.page import Notice, Section, Table, write_page
from gazekit.runs.scores import FLATTERS, SAME
from gazekit.version import __version__
from gazekit.wording import counted, joined

_HEADS = {
    "error_deg": "Error °",
    "sd_deg": "SD °",
    "validation_error_deg": "Validation error °",
    "improvement_percent": "Improvement %",
    "paired_t_p": "Paired t: p",
    "wilcoxon_p": "Wilcoxon: p",
    "log_likelihood": "Log-likelihood",
}


def write_results(
    folder: Path,
    name: ExperimentName,
    settings: ExperimentSettings,
    dataset: Dataset,
    results: pd.DataFrame,
    trials: Sequence[Trial],
) -> pd.DataFrame:
    """Returns the summary."""
    tables = {"results": results, "summary": results}
    if "error_deg" in results:
        results = statistics.pooled_folds(results)
        tables = {"results": results, "summary": statistics.summary(results), "tests": statistics.paired_tests(results)}
    for stem, table in tables.items():
        write_csv(folder / f"{stem}.csv", list(table), table.itertuples(index=False))
    sections = [Section("Results", [*DESIGNS[name].plots(results), _table(tables["summary"], 2)])]
    if "test_session" in results and results["test_session"].isin([SAME, "mixed"]).any():
        sections[0] = Section("Results", [*sections[0].blocks, Notice(FLATTERS)])
    if len(tables.get("tests", ())):
        about = "Two-sided and uncorrected, with one value for each participant. A single participant gives no p."
        sections.append(Section("Paired tests", [about, _table(tables["tests"], 3)]))
    sections.append(Section("Methods", [_methods(name, settings, dataset, trials)]))
    subtitle = f"Beside this page: {', '.join(f'{stem}.csv' for stem in tables)}"
    write_page(folder / "report.html", f"Experiment: {name}", sections, subtitle)
    return tables["summary"]


def heads(table: pd.DataFrame) -> list[str]:
    return [_HEADS.get(column, column.replace("_", " ").capitalize()) for column in table]


def label_columns(table: pd.DataFrame) -> int:
    """How many of the first columns say what a row is of."""
    labels = table.drop(columns="test_session", errors="ignore")
    return 1 + max(index for index, column in enumerate(labels) if not pd.api.types.is_numeric_dtype(table[column]))


def _table(table: pd.DataFrame, decimals: int) -> Table:
    return Table(heads(table), list(table.itertuples(index=False)), "", label_columns(table), decimals)


def _methods(name: ExperimentName, settings: ExperimentSettings, dataset: Dataset, trials: Sequence[Trial]) -> str:
    def values(key: str) -> str:
        return joined(sorted({trial.condition[key] for trial in trials if key in trial.condition}), "or")

    used = pd.concat([part for trial in trials for part in (trial.train, trial.test)])
    used = used[~used.index.duplicated()]
    sources, people = joined(sorted(used["source"].unique()), "and"), used["participant"].nunique()
    folds = len({tuple(trial.train.index) for trial in trials})
    design = DESIGNS[name].words.format(
        samples=values("samples"), source_samples=values("source_samples"), source=settings.source, folds=folds
    )
    sessions = set(used["session_id"])
    normalized = (
        f"Faces were found with {'MediaPipe' if dataset.settings.landmarks == 'mediapipe' else 'dlib'}'s models and "
        "normalized as in Zhang, Sugano and Bulling (ETRA 2018). "
        if any(session.device for session in dataset.sessions if session.id in sessions)
        else "The samples were normalized eye patches. "
    )
    epochs = f", {settings.epochs:g} epochs" if settings.epochs else ""
    scoring = (
        " The error is the angle between the predicted and the labelled gaze, averaged over each participant's devices "
        "and then over participants. Methods were compared by two-sided paired t and Wilcoxon signed-rank tests on one "
        "value for each participant."
    )
    return (
        f"We used gazekit {__version__} on {len(used):,} {sources} samples of {counted(people, 'participant')} "
        f"on {joined(used['device'].unique(), 'and')}. {normalized}{design} The models were "
        f"{joined(list(dict.fromkeys(trial.model for trial in trials)), 'and')} (backbone {settings.backbone}, "
        f"{settings.recipe} recipe{epochs}, seed {settings.seed}).{'' if trials[0].with_history else scoring}"
    )
