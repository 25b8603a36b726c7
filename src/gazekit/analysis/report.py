"""The export's report: the quality of each block, and for each stimulus a heat map, scan paths and dwell times."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from gazekit.analysis.dwell import ERRORS_ACROSS
from gazekit.analysis.findings import Findings
from gazekit.analysis.quality import Exclusion
from gazekit.analysis.replay import REPLAY_FILE
from gazekit.geometry.arrays import Floats
from gazekit.protocols.scene import INK, Box
from gazekit.protocols.stimulus import Stimulus
from gazekit.reports.figures import COLOURS, figure, picture
from gazekit.reports.page import Block, Headlines, Notice, Picture, Plots, Section, Table, write_page
from gazekit.tracking.heat_map import draw_heat, draw_path, heat
from gazekit.video.images import read_image
from gazekit.wording import counted

REPORT_FILE = "report.html"
MAX_STIMULI, MAX_PATHS, SHOWN_PX, WIDTH_IN = 100, 3, 700, 4.5
QUALITY_HEADS = {
    "participant": "Participant",
    "block": "Block",
    "model": "Model",
    "reason": "Excluded for",
    "accuracy_deg": "Accuracy °",
    "precision_rms_deg": "Precision °",
    "data_loss": "Data loss",
}


@dataclass
class _Viewings:
    """Of one stimulus, in the trials that count."""

    stimulus: Stimulus
    trials: int = 0
    heat: Any = 0
    paths: dict[str, Floats] = field(default_factory=dict)
    areas: dict[str, Floats] = field(default_factory=dict)
    """Sums of trials, dwell, visits, and trials in which it was too small and too close."""


class Report:
    def __init__(self, rule: Exclusion) -> None:
        self._rule = rule
        self._quality: list[pd.DataFrame] = []
        self._trials = self._excluded_trials = 0
        self._viewings: dict[object, _Viewings] = {}

    def add(self, findings: Findings) -> None:
        tables, participant = findings.tables, findings.session.participant
        self._quality.append(tables["quality"].assign(participant=participant))
        whole_trials = tables["trials"].query("not interrupted")
        self._trials += len(whole_trials)
        self._excluded_trials += int(whole_trials["excluded"].sum())
        fixations = dict(list(tables["fixations"].query("not excluded").groupby("trial")))
        areas = dict(list(tables["areas"].fillna({"too_small": False, "too_close": False}).groupby("trial")))
        for trial, is_excluded in zip(findings.trials, tables["trials"]["excluded"], strict=True):
            key = trial.stimulus.key, trial.stimulus.areas
            if is_excluded or (key not in self._viewings and len(self._viewings) == MAX_STIMULI):
                continue
            own = self._viewings.setdefault(key, _Viewings(trial.stimulus))
            rows = fixations.get(trial.number, tables["fixations"][:0])
            found = rows[["stimulus_x_px", "stimulus_y_px", "duration_s"]].to_numpy(float)
            own.trials, own.heat = own.trials + 1, own.heat + heat(found[:, :2], trial.stimulus.size_px, found[:, 2])
            if len(own.paths) < MAX_PATHS:
                own.paths.setdefault(participant, found)
            for row in areas[trial.number].itertuples() if trial.number in areas else ():
                sums = np.array([1, row.dwell_s, row.visits, row.too_small, row.too_close], float)
                own.areas[row.area] = own.areas.get(row.area, 0) + sums

    def write(self, folder: Path, left_out: Mapping[str, str]) -> None:
        quality = pd.concat(self._quality)
        headlines = {
            "Participants": quality["participant"].nunique(),
            "Trials excluded": f"{self._excluded_trials:,} of {self._trials:,}",
            "Median accuracy °": quality["accuracy_deg"].dropna().median(),
            "Blocks excluded": f"{quality['excluded'].sum()} of {len(quality)}",
        }
        rule = (
            f"A block is excluded for {self._rule}, and a single trial for such a loss. Accuracy is the mean error at "
            "the checks around a block, each dot corrected by the others. The pictures and means leave out what is "
            f"excluded, and show up to {MAX_STIMULI} stimuli. To watch single trials, open {REPLAY_FILE}."
        )
        table = Table(list(QUALITY_HEADS.values()), quality[list(QUALITY_HEADS)].to_numpy().tolist(), text_columns=4)
        notices = [Notice(f"{session} is left out: {reason}") for session, reason in left_out.items()]
        sections = [Section("Summary", [Headlines(headlines), *notices, rule])]
        sections += [Section(own.stimulus.name, _blocks(own, folder)) for own in self._viewings.values()]
        write_page(folder / REPORT_FILE, "Where people looked", [*sections, Section("Quality", [table])])


def _blocks(own: _Viewings, folder: Path) -> list[Block]:
    def draw_paths(axes: Axes) -> None:
        for (participant, found), colour in zip(own.paths.items(), COLOURS, strict=False):
            draw_path(axes, found, colour, f" {participant}")
        axes.figure.legend(loc="outside lower center", ncols=MAX_PATHS)

    stimulus, picture_rgb = own.stimulus, None
    if stimulus.file:
        picture_bgr = read_image(folder / "stimuli" / stimulus.file)
        scale = min(1, SHOWN_PX / max(picture_bgr.shape))
        size_px = [math.ceil(scale * side) for side in picture_bgr.shape[1::-1]]
        picture_rgb = cv2.resize(picture_bgr, size_px, interpolation=cv2.INTER_AREA)[..., ::-1]
    paths = (
        "path of the first participant" if len(own.paths) == 1 else f"paths of the first {len(own.paths)} participants"
    )
    drawings: dict[str, Callable[[Axes], None]] = {
        f"Fixation time in {counted(own.trials, 'trial')}.": lambda axes: draw_heat(axes, own.heat, stimulus.size_px),
        f"The scan {paths}.": draw_paths,
    }
    blocks: list[Block] = [Plots([_over(stimulus, picture_rgb, draw, words) for words, draw in drawings.items()])]
    if own.areas:
        rows = [[name, *(sums[1:3] / sums[0])] for name, sums in own.areas.items()]
        blocks.append(Table(["Area", "Mean dwell s", "Mean visits"], rows))
    for name, (trials, *_, small, close) in own.areas.items():
        faults = {
            f"is under {ERRORS_ACROSS} errors across": small,
            f"is within {ERRORS_ACROSS} errors of another": close,
        }
        for words, count in faults.items():
            blocks += [Notice(f"{name} {words}, in {count:.0f} of {counted(trials, 'trial')}.")] * bool(count)
    return blocks


def _over(stimulus: Stimulus, picture_rgb: Any, draw: Callable[[Axes], None], caption: str) -> Picture:
    width, height = stimulus.size_px
    with figure(WIDTH_IN, 0.35 + WIDTH_IN * np.clip(height / width, 0.2, 1.3), dpi=150) as plot:
        axes = plot.subplots()
        if picture_rgb is not None:
            axes.imshow(picture_rgb, extent=(0, width, height, 0), alpha=0.6)
        for text in stimulus.texts(Box(0, 0, width, height), INK):
            words = f"\N{RIGHT-TO-LEFT EMBEDDING}{text.text}" if text.right_to_left else text.text
            axes.text(text.x, text.y, words, ha="center", va="center", size=70 * WIDTH_IN * text.size / width)
        draw(axes)
        for area in stimulus.areas:
            for colour, line in (("white", 1.8), (INK, 0.8)):
                axes.add_patch(Polygon(area.corners_px, fill=False, edgecolor=colour, linewidth=line))
            label = {"boxstyle": "square,pad=0.2", "facecolor": "white", "linewidth": 0, "alpha": 0.8}
            axes.annotate(
                area.name, area.corners_px[0], (3, -3), textcoords="offset points", va="top", size=7, bbox=label
            )
        axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], aspect="equal", anchor="N")
        axes.spines[:].set_visible(True)
        return picture(plot, caption, has_photograph=True)
