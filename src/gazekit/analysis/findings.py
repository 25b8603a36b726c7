"""One session as tidy tables: a row for each frame, trial, fixation, area in a trial, and block."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gazekit.analysis.dwell import doubts, dwell
from gazekit.analysis.gaze import SessionGaze
from gazekit.analysis.quality import Exclusion, Quality, data_loss, quality_of
from gazekit.geometry.arrays import Floats
from gazekit.recording.live.trials import Trial
from gazekit.recording.session import PAUSE_NS, Session
from gazekit.tracking.fixations import find_fixations

SESSION_KEYS, TRIAL_KEYS = ["participant", "device", "session"], ["block", "trial", "stimulus", "condition"]
_PLACES = ["x_px", "y_px", "stimulus_x_px", "stimulus_y_px"]
COLUMNS = {
    "gaze": [*TRIAL_KEYS, "time_s", "trial_time_s", *_PLACES, "distance_mm", "error_deg", "status", "fixation"],
    "trials": [
        *TRIAL_KEYS, "onset_s", "duration_s", "press_s", "left_px", "top_px", "width_px", "height_px",
        "stimulus_width_px", "stimulus_height_px", "file", "data_loss", "interrupted", "excluded", "reason",
    ],
    "fixations": [*TRIAL_KEYS, "fixation", "onset_s", "trial_time_s", "duration_s", *_PLACES, "excluded"],
    "areas": [
        *TRIAL_KEYS, "area", "dwell_s", "dwell_share", "fixations", "visits", "first_fixation_s",
        "first_fixation_duration_s", "too_small", "too_close", "excluded",
    ],
    "quality": ["block", "trials", "model", *Quality._fields, "frames_a_second", "excluded", "reason", "rule"],
}  # fmt: skip
_TYPES_THAT_MAY_BE_EMPTY = {"fixations": "Int64", "visits": "Int64", "too_small": "boolean", "too_close": "boolean"}


@dataclass(frozen=True, eq=False)
class Findings:
    session: Session
    trials: list[Trial]
    tables: dict[str, pd.DataFrame]
    """With `COLUMNS`."""
    period_ns: float


def findings_of(gaze: SessionGaze, trials: list[Trial], rule: Exclusion) -> Findings:
    assert gaze.session.device is not None
    frames, times_ns = gaze.frames, gaze.frames["time_ns"].to_numpy()
    period_ns = _period_ns(trials, times_ns)
    mm_per_px = gaze.session.device.screen_geometry().mm_per_px
    px_per_deg = np.radians(frames["distance_mm"].dropna().median()) / mm_per_px
    blocks = _blocks(trials, times_ns, period_ns)
    qualities = {block: quality_of(gaze, spans_ns, period_ns) for block, spans_ns in blocks.items()}
    reasons = {block: quality.reason_to_exclude(rule) for block, quality in qualities.items()}
    fixations, numbers = _fixations(frames, px_per_deg)
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in COLUMNS}
    in_trials, trial_of_frame = [], np.full(len(frames), -1)
    for index, trial in enumerate(trials):
        span_ns = trial.onset_ns, trial.offset_ns
        trial_of_frame[own_frames := slice(*np.searchsorted(times_ns, span_ns))] = index
        loss = data_loss(gaze, [span_ns], period_ns)
        is_unseen = loss > 0 and frames["x_px"].iloc[own_frames].isna().all()
        why_unknown = "no gaze" if is_unseen else rule.reason_for_loss(loss)
        why_block = reasons[trial.block] and f"its block has {reasons[trial.block]}"
        reason = "interrupted" if trial.is_interrupted else why_unknown or why_block
        keys = _keys(trial) | {"excluded": bool(reason)}
        rows["trials"].append(keys | _timing_and_place(trial) | {"data_loss": loss, "reason": reason})
        in_trials.append(own := _within(fixations, trial).assign(**keys))
        error_px = qualities[trial.block].error_deg * px_per_deg[0] * trial.stimulus.size_px[0] / trial.size_px[0]
        rows["areas"] += [keys | row for row in _areas(trial, None if why_unknown else own, error_px)]
    for block, quality in qualities.items():
        count = sum(trial.block == block and not trial.is_interrupted for trial in trials)
        verdict = {"excluded": bool(reasons[block]), "reason": reasons[block], "rule": str(rule)}
        rate = 1e9 * np.diff(np.searchsorted(times_ns, blocks[block])).sum() / max(np.diff(blocks[block]).sum(), 1)
        about = {"block": block, "trials": count, "model": gaze.model.name, "frames_a_second": rate}
        rows["quality"].append(about | quality._asdict() | verdict)
    tables = {name: pd.DataFrame(rows[name]) for name in COLUMNS}
    tables["gaze"] = _gaze(
        frames.assign(fixation=numbers), tables["trials"].reindex(trial_of_frame, columns=COLUMNS["trials"])
    )
    tables["fixations"] = pd.concat(in_trials) if trials else fixations.assign(excluded=bool(reasons[""]))
    tables = {name: table.reindex(columns=COLUMNS[name]) for name, table in tables.items()}
    tables["areas"] = tables["areas"].astype(_TYPES_THAT_MAY_BE_EMPTY)
    for name in ("trials", "fixations", "areas"):  # a table without rows has no types of its own
        tables[name] = tables[name].astype(
            {column: bool for column in ("excluded", "interrupted") if column in COLUMNS[name]}
        )
    return Findings(gaze.session, trials, tables, period_ns)


def _period_ns(trials: list[Trial], times_ns: np.ndarray) -> float:
    """The usual one in the trials, where there are any. A camera's rate changes with the light of the screen."""
    steps_ns = np.diff(times_ns)
    in_trials_ns = [steps_ns[slice(*np.searchsorted(times_ns, (each.onset_ns, each.offset_ns)))] for each in trials]
    steps_ns = np.concatenate(in_trials_ns) if any(map(len, in_trials_ns)) else steps_ns
    return float(np.median(steps_ns)) if len(steps_ns) else 1e9 / 30


def _blocks(trials: list[Trial], times_ns: np.ndarray, period_ns: float) -> dict[str, list[tuple[int, int]]]:
    """The spans of each block's whole trials, or of its interrupted ones where it has no others.

    A session without trials is one nameless block, without its pauses.
    """
    blocks: dict[str, list[tuple[int, int]]] = {}
    with_whole_trials = {trial.block for trial in trials if not trial.is_interrupted}
    for trial in (each for each in trials if not (each.is_interrupted and each.block in with_whole_trials)):
        blocks.setdefault(trial.block, []).append((trial.onset_ns, trial.offset_ns))
    stretches = np.split(times_ns, np.flatnonzero(np.diff(times_ns) > PAUSE_NS) + 1)
    return blocks or {"": [(int(stretch[0]), int(stretch[-1] + period_ns)) for stretch in stretches]}


def _fixations(frames: pd.DataFrame, px_per_deg: Floats) -> tuple[pd.DataFrame, pd.Series]:
    """Those of the whole session, and the number of each frame's."""
    points_px, numbers, rows = frames[["x_px", "y_px"]].to_numpy(), np.full(len(frames), np.nan), []
    for number, found in enumerate(find_fixations(frames["time_ns"].to_numpy(), points_px / px_per_deg), 1):
        numbers[found.rows] = number
        rows.append(
            (number, found.start_ns / 1e9, (found.end_ns - found.start_ns) / 1e9, *points_px[found.rows].mean(0))
        )
    table = pd.DataFrame(np.reshape(rows, (-1, 5)), columns=["fixation", "onset_s", "duration_s", "x_px", "y_px"])
    return table.astype({"fixation": int}), pd.Series(numbers).astype("Int64")


def _keys(trial: Trial) -> dict[str, Any]:
    return dict(
        zip(TRIAL_KEYS, (trial.block, trial.number, trial.stimulus.name, trial.stimulus.condition), strict=True)
    )


def _timing_and_place(trial: Trial) -> dict[str, Any]:
    lengths = ["left_px", "top_px", "width_px", "height_px", "stimulus_width_px", "stimulus_height_px"]
    return dict(zip(lengths, (*trial.corner_px, *trial.size_px, *trial.stimulus.size_px), strict=True)) | {
        "onset_s": trial.onset_ns / 1e9,
        "duration_s": (trial.offset_ns - trial.onset_ns) / 1e9,
        "press_s": np.nan if trial.press_ns is None else (trial.press_ns - trial.onset_ns) / 1e9,
        "file": trial.stimulus.file and f"stimuli/{trial.stimulus.file}",
        "interrupted": trial.is_interrupted,
    }


def _within(fixations: pd.DataFrame, trial: Trial) -> pd.DataFrame:
    """Cut to the trial."""
    place = _timing_and_place(trial)
    starts_s = fixations["onset_s"].clip(lower=place["onset_s"])
    durations_s = (fixations["onset_s"] + fixations["duration_s"]).clip(upper=trial.offset_ns / 1e9) - starts_s
    own = fixations.assign(onset_s=starts_s, duration_s=durations_s, trial_time_s=starts_s - place["onset_s"])
    return _on_stimulus(own[durations_s > 0], place)


def _gaze(frames: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """`trials` has the row of each frame's trial."""
    trials = trials.reset_index(drop=True).astype({"trial": "Int64"})
    time_s = frames["time_ns"] / 1e9
    return _on_stimulus(frames.assign(time_s=time_s, trial_time_s=time_s - trials["onset_s"]), trials).join(
        trials[TRIAL_KEYS]
    )


def _on_stimulus(table: pd.DataFrame, place: Any) -> pd.DataFrame:
    return table.assign(
        stimulus_x_px=(table["x_px"] - place["left_px"]) * place["stimulus_width_px"] / place["width_px"],
        stimulus_y_px=(table["y_px"] - place["top_px"]) * place["stimulus_height_px"] / place["height_px"],
    )


def _areas(trial: Trial, fixations: pd.DataFrame | None, error_px: float) -> list[dict[str, Any]]:
    """Without `fixations`, the gaze is unknown. An interrupted trial has no rows, since it is shown again."""
    if trial.is_interrupted or not (areas := trial.stimulus.areas):
        return []
    rows: list[dict[str, Any]] = [{"area": area.name} for area in areas]
    if not np.isnan(error_px):
        for row, (too_small, too_close) in zip(rows, doubts(areas, error_px), strict=True):
            row |= {"too_small": too_small, "too_close": too_close}
    if fixations is not None:
        points_px = fixations[["stimulus_x_px", "stimulus_y_px"]].to_numpy(float)
        spans_s = fixations[["trial_time_s", "duration_s"]].to_numpy(float).cumsum(axis=1)
        for row, area in zip(rows, areas, strict=True):
            row |= dwell(area, points_px, spans_s)
            row["dwell_share"] = 1e9 * row["dwell_s"] / max(trial.offset_ns - trial.onset_ns, 1)
    return rows
