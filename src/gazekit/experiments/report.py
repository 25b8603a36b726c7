"""An experiment's CSV tables and plots, and its page with those, the tests and a methods paragraph."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import pandas as pd

from gazekit.choices import ExperimentName
from gazekit.experiments import statistics
from gazekit.experiments.designs import DESIGNS
from gazekit.experiments.plots import Plot
from gazekit.experiments.results import Experiment
from gazekit.reports.csv_file import write_csv
from gazekit.reports.figures import encoded, picture
from gazekit.reports.page import Block, Notice, Picture, Plots, Section, Table, write_page
from gazekit.runs.scores import FLATTERS, SAME
from gazekit.storage import write_whole
from gazekit.wording import joined

METHODS_FILE, REPORT_FILE = "methods.txt", "report.html"
SMALLEST_P = 0.001
_HEADS = {
    "error_deg": "Error °",
    "sd_deg": "SD °",
    "fitted_error_deg": "Training error °",
    "improvement_percent": "Improvement %",
    "paired_t_p": "Paired t: p",
    "wilcoxon_p": "Wilcoxon: p",
    "paired_t_p_holm": "Paired t: p, Holm",
    "wilcoxon_p_holm": "Wilcoxon: p, Holm",
    "log_likelihood": "Log-likelihood",
}
_ABOUT_TESTS = (
    "Two-sided, with one value for each participant. Holm's correction is for all rows of this table. A single "
    "participant, or two methods with the same errors, give no p."
)
_ABOUT_COUNTS = "Where participants or devices have different numbers of samples, plots and tables give the mean."


def write_results(experiment: Experiment, paragraph: str, iterations: pd.DataFrame | None = None) -> None:
    """From its predictions, or from the iterations of EM where those are given."""
    folder, design = experiment.folder, cast(ExperimentName, experiment.info.name)
    write_whole(folder / METHODS_FILE, f"{paragraph}\n".encode())
    notes: list[Block] = []
    if iterations is None:
        results = experiment.results()
        shown = statistics.levelled(results)
        outside = [method for method in results["method"].unique() if method not in experiment.info.methods]
        tables = {"summary": statistics.summary(shown), "tests": statistics.paired_tests(shown, outside)}
        notes += [_ABOUT_COUNTS] * (not shown.equals(results))
        notes += [Notice(FLATTERS)] * bool(results["test_session"].isin([SAME, "mixed"]).any())
        if outside:
            paragraph += f" The predictions of {joined(outside, 'and')} were made outside gazekit, for the same splits."
    else:
        results, shown, tables = iterations, iterations, {"summary": iterations}
    tables = {"results": results} | tables
    for stem, table in tables.items():
        write_csv(folder / f"{stem}.csv", list(table), table.itertuples(index=False))
    pictures = [_written(folder, number, plot) for number, plot in enumerate(DESIGNS[design].plots(shown), 1)]
    sections = [Section("Results", [Plots(pictures), as_table(tables["summary"]), *notes])]
    if len(tables.get("tests", ())):
        sections.append(Section("Paired tests", [_ABOUT_TESTS, as_table(tables["tests"])]))
    sections.append(Section("Methods", [paragraph]))
    files = [*(f"{stem}.csv" for stem in tables), "trials.csv", "splits.parquet", "predictions.parquet"]
    write_page(folder / REPORT_FILE, f"Experiment: {design}", sections, f"Beside this page: {', '.join(files)}")


def as_table(table: pd.DataFrame) -> Table:
    """With its numbers as text."""
    heads = [_HEADS.get(column, column.replace("_", " ").capitalize()) for column in table]
    labels = table.drop(columns="test_session", errors="ignore")
    texts = [index for index, column in enumerate(labels) if not pd.api.types.is_numeric_dtype(table[column])]
    columns = [[_cell(column, value) for value in table[column]] for column in table]
    return Table(heads, list(zip(*columns, strict=True)), "", 1 + max(texts))


def _cell(column: str, value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if pd.isna(value):
        return "–"
    if column.removesuffix("_holm").endswith("_p"):
        return f"< {SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"
    decimals = 3 if column == "log_likelihood" else 2 if column.endswith("_deg") else 1
    return f"{value:z.{decimals}f}".removesuffix(".0" if column in statistics.CONDITIONS else "")


def _written(folder: Path, number: int, plot: Plot) -> Picture:
    """Without a date, so that the same results give the same files."""
    dates = {"svg": "Date", "pdf": "CreationDate"}
    for format, date in dates.items():
        write_whole(folder / f"plot-{number}.{format}", encoded(plot.figure, format, metadata={date: None}))
    return replace(picture(plot.figure, plot.caption), files=[f"plot-{number}.{format}" for format in dates])
