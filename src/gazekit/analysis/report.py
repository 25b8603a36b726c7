"""The export's report: the quality of each block, and for each stimulus a heat map, scan paths and dwell times."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gazekit.analysis.dwell import ERRORS_ACROSS
from gazekit.analysis.findings import Findings
from gazekit.analysis.quality import Exclusion
from gazekit.analysis.replay import REPLAY_FILE
from gazekit.analysis.report_pictures import StimulusPictures, heat_of
from gazekit.geometry.arrays import Floats
from gazekit.ordering import natural_key
from gazekit.protocols.stimulus import Stimulus
from gazekit.reports.page import Block, Headlines, Notice, Plots, Section, Table, write_page
from gazekit.wording import counted

REPORT_FILE = "report.html"
MAX_STIMULI, MAX_PATHS = 100, 3
QUALITY_HEADS = {
    "participant": "Participant",
    "device": "Device",
    "session": "Session",
    "block": "Block",
    "model": "Model",
    "reason": "Excluded for",
    "accuracy_deg": "Accuracy °",
    "precision_rms_deg": "Precision °",
    "data_loss": "Data loss",
}


@dataclass
class _Viewings:
    """Of one stimulus in one condition, in the trials that count."""

    stimulus: Stimulus
    trials: int = 0
    heat: Any = 0
    fixated_s: float = 0
    beside_s: float = 0
    """Of that, the time outside the stimulus."""
    paths: dict[str, Floats] = field(default_factory=dict)
    areas: dict[str, Floats] = field(default_factory=dict)
    """Sums of trials, dwell, visits, and trials in which it was too small and too close."""

    @property
    def title(self) -> str:
        name, condition = self.stimulus.name, self.stimulus.condition
        return f"{name}, in the condition {condition}" if condition else name

    def add(self, participant: str, fixations: pd.DataFrame, areas: pd.DataFrame) -> None:
        found = fixations[["stimulus_x_px", "stimulus_y_px", "duration_s"]].to_numpy(float)
        is_beside = ((found[:, :2] < 0) | (found[:, :2] > self.stimulus.size_px)).any(axis=1)
        self.trials += 1
        self.heat = self.heat + heat_of(self.stimulus, found)
        self.fixated_s += found[:, 2].sum()
        self.beside_s += found[is_beside, 2].sum()
        if len(self.paths) < MAX_PATHS:
            self.paths.setdefault(participant, found)
        for row in areas.itertuples():
            sums = np.array([1, row.dwell_s, row.visits, row.too_small, row.too_close], float)
            self.areas[row.area] = self.areas.get(row.area, 0) + sums


class Report:
    def __init__(self, rule: Exclusion) -> None:
        self._rule = rule
        self._quality: list[pd.DataFrame] = []
        self._trials = self._excluded_trials = 0
        self._viewings: dict[object, _Viewings] = {}

    def add(self, findings: Findings) -> None:
        tables, session = findings.tables, findings.session
        whose = {"participant": session.participant, "device": session.device_name, "session": session.name}
        self._quality.append(tables["quality"].assign(**whose))
        whole_trials = tables["trials"].query("not interrupted")
        self._trials += len(whole_trials)
        self._excluded_trials += int(whole_trials["excluded"].sum())
        fixations = dict(list(tables["fixations"].query("not excluded").groupby("trial")))
        areas = dict(list(tables["areas"].fillna({"too_small": False, "too_close": False}).groupby("trial")))
        for trial, is_excluded in zip(findings.trials, tables["trials"]["excluded"], strict=True):
            key = trial.stimulus.key, trial.stimulus.areas, trial.stimulus.condition
            if not is_excluded and (key in self._viewings or len(self._viewings) < MAX_STIMULI):
                self._viewings.setdefault(key, _Viewings(trial.stimulus)).add(
                    session.participant,
                    fixations.get(trial.number, tables["fixations"][:0]),
                    areas.get(trial.number, tables["areas"][:0]),
                )

    def write(self, folder: Path, left_out: Mapping[str, str]) -> None:
        quality = pd.concat(self._quality).sort_values("excluded", ascending=False, kind="stable")
        headlines = {
            "Participants": quality["participant"].nunique(),
            "Trials excluded": f"{self._excluded_trials:,} of {self._trials:,}",
            "Blocks excluded": f"{quality['excluded'].sum()} of {len(quality)}",
            "Median accuracy °": quality["accuracy_deg"].dropna().median(),
        }
        about = (
            "Each stimulus is shown for each of its conditions, over all participants, devices and blocks. What is "
            f"excluded is left out, and so is what comes after {MAX_STIMULI} stimuli. To watch single trials, open "
            f"{REPLAY_FILE}."
        )
        rule = (
            f"A block is excluded for {self._rule}, and a single trial for such a loss. Accuracy is the mean error at "
            "the checks around a block, each dot corrected by the others. Excluded blocks come first."
        )
        table = Table(list(QUALITY_HEADS.values()), quality[list(QUALITY_HEADS)].to_numpy().tolist(), text_columns=6)
        notices = [Notice(f"{session} is left out: {reason}") for session, reason in left_out.items()]
        sections = [Section("Summary", [Headlines(headlines), *notices, about]), Section("Quality", [rule, table])]
        viewings = sorted(self._viewings.values(), key=lambda own: natural_key(own.title))
        sections += [Section(own.title, _blocks(own, folder)) for own in viewings]
        write_page(folder / REPORT_FILE, "Where people looked", sections)


def _blocks(own: _Viewings, folder: Path) -> list[Block]:
    pictures = StimulusPictures(own.stimulus, folder / "stimuli")
    of_heat = f"Fixation time in {counted(own.trials, 'trial')}."
    if own.beside_s:
        of_heat += f" {own.beside_s / own.fixated_s:.0%} of it is outside the stimulus."
    of_paths = f"The scan paths of the first {len(own.paths)} participants."
    if len(own.paths) == 1:
        of_paths = "The scan path of the first participant."
    blocks: list[Block] = [Plots([pictures.heat_map(own.heat, of_heat), pictures.scan_paths(own.paths, of_paths)])]
    if own.areas:
        rows = [[name, *(sums[1:3] / sums[0])] for name, sums in own.areas.items()]
        blocks.append(Table(["Area", "Mean dwell s", "Mean visits"], rows))
    for name, (trials, *_, small, close) in own.areas.items():
        faults = {
            f"is under {ERRORS_ACROSS} errors across": small,
            f"is within {ERRORS_ACROSS} errors of another": close,
        }
        for words, count in faults.items():
            if count:
                blocks.append(Notice(f"{name} {words}, in {count:.0f} of {counted(trials, 'trial')}."))
    return blocks
