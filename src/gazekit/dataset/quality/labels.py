"""Finds sessions whose labels can't be right, by whether the irises move with the targets.

No gaze model is needed for that: with the head's pose held fixed, an iris moves right in the image when its target
does. Each test is a partial correlation between the two, which must be far beyond chance to count. That takes
ten samples or more, so mirroring is also put to the pretrained network, for which three are often enough.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gazekit.dataset.build.candidates import WINDOW_NS
from gazekit.dataset.build.session_job import MeasuredSession, SessionJob
from gazekit.dataset.quality.geometry import contradiction
from gazekit.dataset.quality.ignored_dots import are_ignored
from gazekit.dataset.quality.rough_gaze import RoughYaw
from gazekit.dataset.reasons import Reason
from gazekit.geometry.arrays import Floats, Ints
from gazekit.recording.devices.plausibility import impossibility
from gazekit.recording.session import DEVICE_FILE
from gazekit.wording import counted

CERTAIN_Z = 5.5
"""In standard deviations of a correlation by chance."""
OPPOSED_Z = np.array([-3.3, -4.5])
"""Along x and y. Right labels lie far on the positive side, so a negative value needs less to be certain."""
OPPOSED_CORRELATION = np.array([-0.25, -0.5])
"""The lids hide much of an iris's movement up and down, so that takes more proof."""
AGREEING_Z = 1.5
MIN_EVENTS = 10
MIN_EVENTS_FOR_NETWORK, CERTAIN_LOG_ODDS = 2, 3.0
SHIFTS = (-2, -1, 1, 2)
SHIFT_MARGIN = 0.45
"""How much higher Fisher's z must be after a shift. Targets in a regular order also fit their neighbours a little."""
UNRELATED_EVENTS, UNRELATED_CORRELATION, UNRELATED_SPREAD_RAD = 50, 0.3, np.radians(3)
IRIS_WIDTHS_PER_RAD = 0.4
"""An eyeball of 12 mm radius behind an opening of 30 mm."""
MOVING_SHARE = 0.4
"""Of the movement that the targets call for. Landmark models understate how far an iris goes."""
LAG_STEP_NS = 100_000_000


@dataclass(frozen=True)
class LabelCheck:
    mirrored: bool = False
    """The frames, as they were measured, are mirror images."""
    reason: Reason | None = None
    """Why the whole session is left out."""
    notice: str | None = None
    unmirrored: bool = False
    """There is some evidence that they are not. A short session has none either way."""
    follows_others: bool = False
    dots_ignored: bool = False

    @property
    def is_mirror_tested(self) -> bool:
        return (self.mirrored or self.unmirrored) and not self.follows_others


@dataclass(frozen=True, eq=False)
class _Fit:
    """How the irises follow the targets, along x and y of the image."""

    count: Floats
    """Of independent samples. Those of a hardware tracker follow each other so closely that they count for less."""
    correlation: Floats
    target_spread_rad: Floats
    iris_spread_rad: Floats

    @property
    def z(self) -> Floats:
        """In standard deviations of chance."""
        return np.asarray(np.arctanh(self.correlation) * np.sqrt(np.maximum(self.count - 5, 0)))


def check_labels(job: SessionJob) -> LabelCheck:
    measured = MeasuredSession(job)
    views = _views(measured)
    if fault := impossibility(job.device):
        return _impossible(job, fault)
    if not views:
        return LabelCheck()
    events, rows = max(views, key=lambda view: np.abs(_fit(measured, *view).z).sum())
    fit, rough = _fit(measured, events, rows), RoughYaw.of(measured, events, rows)
    # A protocol writes each label itself, at the moment of the click, so only its camera can be wrong.
    from_outside, is_stills = job.session.info.content != "live", measured.times_ns is None
    if from_outside and (is_stills or len(views) > 1) and (shifted := _find_shift(measured, views)):
        return shifted
    mirrored, upside_down = (fit.z < OPPOSED_Z) & (fit.correlation < OPPOSED_CORRELATION)
    if from_outside and upside_down:
        notice = "the eyes go up when the labels go down, so it is left out. y_px must count from the screen's top."
        return LabelCheck(reason=Reason.LABELS_UPSIDE_DOWN, notice=notice)
    if fault := contradiction(measured, events, rows, rough):
        return _impossible(job, fault)
    as_described, as_mirrored = rough.log_odds() if rough and len(events) >= MIN_EVENTS_FOR_NETWORK else (0.0, 0.0)
    if mirrored or (as_mirrored > CERTAIN_LOG_ODDS and fit.z[0] < AGREEING_Z):
        found = "not mirrored, although its description says so" if job.device.camera.mirrored else "mirrored"
        notice = f"its frames are {found}. That is mended; set mirrored in the device's description for later sessions."
        return LabelCheck(mirrored=True, notice=notice)
    unmirrored = bool(fit.z[0] > AGREEING_Z or as_described > CERTAIN_LOG_ODDS / 2)
    if not (from_outside or unmirrored) and rough and as_mirrored < 0 and are_ignored(measured, events, rows):
        notice = "the eyes don't seem to follow the targets, so those are used only where the device has no others."
        return LabelCheck(notice=notice, dots_ignored=True)
    check = _unrelated(fit, from_outside) if job.events[events[0]].source == "explicit" else LabelCheck()
    return replace(check, unmirrored=unmirrored)


def _impossible(job: SessionJob, fault: str) -> LabelCheck:
    remedy = (
        f"Correct {job.session.folder / DEVICE_FILE}."
        if job.session.info.content == "live"
        else "Remove its folder from the study, and import it again once it is corrected."
    )
    return LabelCheck(reason=Reason.IMPOSSIBLE_GEOMETRY, notice=f"it is left out, since {fault} {remedy}")


def _views(measured: MeasuredSession) -> list[tuple[Ints, Ints]]:
    """Events, each with a fit row. Events with windows have an unknown lag, so they give a pairing for each lag."""
    job, has_irises = measured.job, np.isfinite(measured.records["iris_offset"][:, 0])
    usable = {event: rows for event in range(len(job.events)) if has_irises[rows := measured.fit_rows(event)].any()}
    timed = {event: rows for event, rows in usable.items() if not job.candidates[event].is_window}
    windows = {event: rows for event, rows in usable.items() if event not in timed}
    if len(timed) >= MIN_EVENTS or len(windows) < MIN_EVENTS or (times_ns := measured.times_ns) is None:
        return [(np.array(list(timed)), np.array([rows[0] for rows in timed.values()]))] if timed else []

    def rows_at(lag_ns: int) -> Ints:
        gaps_ns = ((rows, times_ns[rows] - job.events[event].time_ns - lag_ns) for event, rows in windows.items())
        return np.array([rows[np.abs(gap_ns).argmin()] for rows, gap_ns in gaps_ns])

    return [(np.array(list(windows)), rows_at(lag_ns)) for lag_ns in range(*WINDOW_NS, LAG_STEP_NS)]


def _fit(measured: MeasuredSession, events: Ints, rows: Ints) -> _Fit:
    known = np.isfinite(measured.targets_camera_mm[events, 0])
    events, records = events[known], measured.records[rows[known]]
    if len(events) < MIN_EVENTS:
        return _Fit(*np.zeros((4, 2)))
    origins_mm = records["origin_camera_mm"]
    targets_rad = measured.targets_camera_mm[events, :2] / origins_mm[:, 2:]
    rests = np.empty((2, 2, len(events)))
    for axis, head_rad in enumerate(records["head_pitch_yaw_rad"].T[::-1]):
        pose = np.column_stack([np.ones(len(events)), head_rad, origins_mm[:, axis] / origins_mm[:, 2]])
        both = np.column_stack([targets_rad[:, axis], records["iris_offset"][:, axis] / IRIS_WIDTHS_PER_RAD])
        rests[axis] = (both - pose @ np.linalg.lstsq(pose, both)[0]).T
    target_spread, iris_spread = rests.std(axis=2).T
    correlation = (rests[:, 0] * rests[:, 1]).mean(axis=1) / (target_spread * iris_spread + 1e-9)
    # Targets that stand still leave only rounding and the head's movement to correlate.
    moving = measured.targets_camera_mm[events, :2].std(axis=0) > 0.01 * origins_mm[:, 2].mean()
    # Bartlett's formula, from each series' correlation with its own last value.
    memory = ((rests[..., 1:] * rests[..., :-1]).mean(axis=2) / (rests.var(axis=2) + 1e-12)).prod(axis=1).clip(0, 1)
    return _Fit(
        len(events) * (1 - memory) / (1 + memory),
        np.clip(correlation, -0.999, 0.999) * moving,
        target_spread,
        iris_spread,
    )


def _find_shift(measured: MeasuredSession, views: list[tuple[Ints, Ints]]) -> LabelCheck | None:
    """Tries the whole session and then its later parts, as one lost row shifts only those that follow it."""

    @cache
    def strength(shift: int, start: int) -> float:
        fits = []
        for events, rows in views:
            moved = events[start:] + shift
            inside = (moved >= 0) & (moved < len(measured.job.events))
            fits.append(np.abs(_fit(measured, moved[inside], rows[start:][inside]).z).sum() / np.sqrt(2))
        return float(max(fits))

    count = len(views[0][0])
    for start in np.linspace(0, count, 5, endpoint=False).astype(int).tolist():
        shift = max(SHIFTS, key=lambda shift: strength(shift, start))
        margin = SHIFT_MARGIN * np.sqrt(2 * (count - start))
        if strength(shift, start) > max(CERTAIN_Z, strength(0, start) + margin):
            rows, side = counted(abs(shift), "row"), "below" if shift > 0 else "above"
            notice = (
                f"its labels are shifted by {rows}{' from some row on' if start else ''}: the eyes fit the label "
                f"{rows} {side}. It is left out. Correct the file, and import it under a new name."
            )
            return LabelCheck(reason=Reason.LABELS_SHIFTED, notice=notice)
    return None


def _unrelated(fit: _Fit, from_outside: bool) -> LabelCheck:
    target_spread_rad, iris_spread_rad = fit.target_spread_rad[0], fit.iris_spread_rad[0]
    testable = fit.count[0] >= UNRELATED_EVENTS and target_spread_rad > UNRELATED_SPREAD_RAD
    if not testable or fit.correlation.max() > UNRELATED_CORRELATION:
        return LabelCheck()
    # Eyes that hardly seem to move may be hidden behind glasses, and the labels right after all.
    if from_outside and iris_spread_rad > MOVING_SHARE * target_spread_rad:
        notice = "the eyes move, but not with the labels, so it is left out. Check that each row names its own image."
        return LabelCheck(reason=Reason.LABELS_UNRELATED, notice=notice)
    return LabelCheck(notice="the eyes don't seem to follow the targets. Look at its faces in the report.")
