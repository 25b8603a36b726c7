"""The tables as CSV files, with a report on them."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gazekit.analysis.export_folder import NewExport
from gazekit.analysis.findings import COLUMNS, SESSION_KEYS, Findings
from gazekit.analysis.quality import Exclusion
from gazekit.analysis.replay import REPLAY_FILE, Replay
from gazekit.analysis.report import REPORT_FILE, Report
from gazekit.reports.csv_file import RowWriter, csv_cell

DECIMALS = {"px": 1, "mm": 0, "deg": 2, "s": 4, "second": 1}
"""By a column's last word. Other fractions have three."""


class CsvExport:
    FILES = (*(f"{name}.csv" for name in COLUMNS), REPORT_FILE, REPLAY_FILE)

    def __init__(self, export: NewExport, rule: Exclusion) -> None:
        self._folder, self._report, self._replay = export.folder, Report(rule), Replay()
        for name, columns in COLUMNS.items():
            (self._folder / f"{name}.csv").write_text(",".join([*SESSION_KEYS, *columns]) + "\n", newline="")

    def add(self, findings: Findings) -> None:
        for name, table in findings.tables.items():
            self._append(name, findings.session.folder.parts[-3:], table)
        self._report.add(findings)
        self._replay.add(findings)

    def finish(self, left_out: Mapping[str, str]) -> None:
        for session, reason in left_out.items():
            row = {"excluded": True, "reason": f"left out: {reason}"}
            self._append("quality", session.split("/"), pd.DataFrame([row], columns=COLUMNS["quality"]))
        self._report.write(self._folder, left_out)
        self._replay.write(self._folder)

    def _append(self, name: str, session_keys: Sequence[str], table: pd.DataFrame) -> None:
        columns = [_cells(table[column]) for column in table]
        with (self._folder / f"{name}.csv").open("a", encoding="utf-8", newline="") as file:
            whose = list(map(csv_cell, session_keys))
            RowWriter(file).add((*whose, *row) for row in zip(*columns, strict=True))


def _cells(column: pd.Series) -> list[object]:
    """None for what is missing."""
    if pd.api.types.is_float_dtype(column):
        column = column.round(DECIMALS.get(str(column.name).rpartition("_")[2], 3))
    elif not pd.api.types.is_numeric_dtype(column):
        column = column.map({value: csv_cell(value) for value in column.dropna().unique()})
    return list(column.astype(object).where(column.notna(), None))
