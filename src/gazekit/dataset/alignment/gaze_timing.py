"""When the eyes were on each event's target, estimated from the recording itself.

A regression from eye patches to targets is fitted at each lag in turn, and the lag that it fits best is the start.
Then two steps alternate. The regression's held-out estimates say how well each frame agrees with its event's target;
averaged over the events of one device and kind, that agreement is a curve whose top is their lag. With that curve as
the prior, each event gets its likeliest fixation and the probability that its target was looked at, and the
regression is fitted again to those fixations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazekit.dataset.alignment.regression import CrossValidatedRidge
from gazekit.dataset.alignment.windows import Windows
from gazekit.dataset.build.candidates import WINDOW_NS
from gazekit.dataset.build.picks import MAX_EXTRAS
from gazekit.geometry.arrays import Floats, Ints, Mask

LAGS_S = np.linspace(WINDOW_NS[0] / 1e9, WINDOW_NS[1] / 1e9, 76)
MIN_EVENTS = 20
MIN_GAIN = 0.85
"""The best lag's error, as a share of that with no relation, above which the eyes tell nothing about the events."""
ROUNDS = 3
LOOKING_PRIOR = 0.75
BORROWED_EVENTS = 3
"""A kind's curve is drawn towards its device's, and that towards the participant's, as if by this many events."""
STEADY_STEPS = 3.0
"""A step from frame to frame of this many times the median step is a saccade."""
MIN_SPREAD_RAD = np.radians(0.5)
_MAD_TO_SD = 1.4826


@dataclass(frozen=True, eq=False)
class Timing:
    """One entry for each event of the windows."""

    lags_s: Floats
    """Of the event's device and kind."""
    looking: Floats
    """The probability that the eyes were on its target."""
    precision: Floats
    """How close the eyes come to this kind of target, as a share of the best kind on that device."""
    fixations: list[Ints]
    """Columns of its window, the best first."""


def estimate_timing(windows: Windows, ridge: CrossValidatedRidge, max_gap_s: float) -> Timing | None:
    """None where the events are too few, or the eyes follow them at no lag."""
    lag_s = _best_common_lag(windows, ridge, max_gap_s)
    if lag_s is None:
        return None
    events, columns = windows.nearest(lag_s, max_gap_s)
    weights, lags_s = np.ones(len(events)), np.full(len(windows), lag_s)
    for _ in range(ROUNDS):
        training = windows.frames[events, columns], windows.labels_rad[events, columns], weights
        gaze_rad = ridge.predict(*training, wanted=np.arange(len(ridge.features)))[windows.frames]
        timing = _explain(windows, gaze_rad, lags_s, max_gap_s)
        lags_s, counts = timing.lags_s, np.array([len(fixation) for fixation in timing.fixations])
        events, columns = np.repeat(np.arange(len(windows)), counts), np.concatenate(timing.fixations)
        weights = (timing.looking * timing.precision / np.sqrt(counts))[events]
    return timing


def _best_common_lag(windows: Windows, ridge: CrossValidatedRidge, max_gap_s: float) -> float | None:
    gains = {}
    for lag_s in LAGS_S[5:-4:6].tolist():
        events, columns = windows.nearest(lag_s, max_gap_s)
        if len(events) >= MIN_EVENTS:
            frames, labels_rad = windows.frames[events, columns], windows.labels_rad[events, columns]
            gaze_rad = ridge.predict(frames, labels_rad, np.ones(len(events)), wanted=frames)
            usual_rad = _by_group(labels_rad, ridge.sessions[frames], np.median)
            error, spread = (np.linalg.norm(labels_rad - guess, axis=1).mean() for guess in (gaze_rad, usual_rad))
            gains[lag_s] = error / (spread + 1e-9)
    best = min(gains, key=gains.__getitem__, default=None)
    return best if best is not None and gains[best] < MIN_GAIN else None


def _explain(windows: Windows, gaze_rad: Floats, lags_s: Floats, max_gap_s: float) -> Timing:
    """`gaze_rad` is (E, W, 2): the estimate for each frame of each window."""
    residuals_rad = gaze_rad - windows.labels_rad
    at_lag_rad = residuals_rad[np.arange(len(windows)), windows.nearest(lags_s, np.inf)[1]]
    near_rad = _spread_rad(at_lag_rad, windows)
    # Eyes that are elsewhere miss the target as one target misses another.
    first_labels_rad = windows.labels_rad[:, 0]
    target_spread_rad = _by_group(first_labels_rad, windows.devices, np.std)
    far_rad = np.maximum(np.hypot(np.sqrt(2) * target_spread_rad, near_rad), 2 * near_rad)
    odds = _density(residuals_rad, near_rad) / _density(residuals_rad, far_rad) * windows.valid
    curves = _agreement_curves(windows, odds / (1 + odds), max_gap_s)
    tops = np.array([_top(curve) for curve in curves])
    prior = np.zeros_like(odds)
    for group, top in enumerate(tops):
        members = windows.groups == group
        prior[members] = np.interp(windows.offsets_s[members], LAGS_S, top, left=0, right=0)
    steady, max_step_rad = _steadiness(windows, gaze_rad)
    # Where blinks leave little of the top, what remains must agree all the better.
    usual_mass = _by_group(prior.sum(axis=1), windows.groups, np.median)
    support = prior * odds * np.where(steady, 1, 0.2) / np.maximum(prior.sum(axis=1), usual_mass / 2 + 1e-9)[:, None]
    evidence = LOOKING_PRIOR * support.sum(axis=1)
    size_rad = near_rad.prod(axis=1)
    return Timing(
        lags_s=(tops @ LAGS_S / tops.sum(axis=1))[windows.groups],
        looking=evidence / (evidence + 1 - LOOKING_PRIOR),
        precision=np.sqrt(_by_group(size_rad, windows.devices, np.min) / size_rad),
        fixations=[_fixation(*event) for event in zip(gaze_rad, support, prior, max_step_rad, strict=True)],
    )


def _spread_rad(residuals_rad: Floats, windows: Windows) -> Floats:
    """(E, 2): the robust spread of the misses of each event's group, and of its device where the group is small."""
    of_group, of_device = (
        _by_group(np.abs(residuals_rad), ids, np.median) for ids in (windows.groups, windows.devices)
    )
    share = _by_group(np.ones((len(windows), 1)), windows.groups, np.sum)
    share = share / (share + MIN_EVENTS)
    return np.maximum(_MAD_TO_SD * (share * of_group + (1 - share) * of_device) * 0.85, MIN_SPREAD_RAD)


def _density(residuals_rad: Floats, spread_rad: Floats) -> Floats:
    """Student's t with 6 degrees of freedom in two dimensions, up to a constant."""
    squares = ((residuals_rad / spread_rad[:, None]) ** 2).sum(axis=2)
    return np.asarray((1 + squares / 6) ** -4 / spread_rad.prod(axis=1, keepdims=True))


def _agreement_curves(windows: Windows, agreement: Floats, max_gap_s: float) -> Floats:
    """(groups, lags): the mean agreement of the frames at each lag."""
    sums, counts = np.zeros((2, windows.groups.max() + 1, len(LAGS_S)))
    for index, lag_s in enumerate(LAGS_S.tolist()):
        events, columns = windows.nearest(lag_s, max_gap_s)
        np.add.at(sums[:, index], windows.groups[events], agreement[events, columns])
        np.add.at(counts[:, index], windows.groups[events], 1)

    def drawn_towards(curves: Floats | float, sums: Floats, counts: Floats) -> Floats:
        return (sums + BORROWED_EVENTS * curves) / (counts + BORROWED_EVENTS)

    devices = windows.devices[np.unique(windows.groups, return_index=True)[1]]
    of_participant = drawn_towards(0.0, sums.sum(axis=0), counts.sum(axis=0))
    of_device = drawn_towards(of_participant, _by_group(sums, devices, np.sum), _by_group(counts, devices, np.sum))
    return drawn_towards(of_device, sums, counts)


def _top(curve: Floats) -> Floats:
    """The curve's highest hill above half its height, squared, and zero elsewhere."""
    curve = np.convolve(np.pad(curve, 2, "edge"), np.ones(5) / 5, "valid")
    height = curve - (np.quantile(curve, 0.1) + curve.max()) / 2 + 1e-9
    return np.where(_run_around(height > 0, int(curve.argmax())), height**2, 0)


def _steadiness(windows: Windows, gaze_rad: Floats) -> tuple[Mask, Floats]:
    """Which frames have a neighbour with the same gaze, and each event's largest step within a fixation."""
    steps_rad = np.where(windows.valid[:, 1:], np.linalg.norm(np.diff(gaze_rad, axis=1), axis=2), np.inf)
    max_step_rad = np.full(len(windows), MIN_SPREAD_RAD)
    for device in np.unique(windows.devices):
        steps = steps_rad[windows.devices == device]
        if np.isfinite(steps).any():
            max_step_rad[windows.devices == device] = max(
                STEADY_STEPS * np.median(steps[np.isfinite(steps)]), MIN_SPREAD_RAD
            )
    calm = np.pad(steps_rad < max_step_rad[:, None], [(0, 0), (1, 1)])
    return calm[:, :-1] | calm[:, 1:], max_step_rad


def _fixation(gaze_rad: Floats, support: Floats, prior: Floats, max_step_rad: float) -> Ints:
    """The frames around the best supported one that share its gaze.

    They are ranked by the prior alone: ranking by agreement would favour frames whose noise suits the regression.
    """
    anchor = int(support.argmax())
    same_gaze = np.linalg.norm(gaze_rad - gaze_rad[anchor], axis=1) < max_step_rad
    columns = np.flatnonzero(_run_around(same_gaze & (prior > 0), anchor))
    return columns[np.argsort(-prior[columns], kind="stable")][: 1 + MAX_EXTRAS]


def _run_around(mask: Mask, index: int) -> Mask:
    """`index`, and the true values that join it on either side."""
    mask = mask | (np.arange(len(mask)) == index)
    runs = np.cumsum(~mask)
    return np.asarray(mask & (runs == runs[index]))


def _by_group(values: Floats, groups: Ints, statistic: Callable[..., Any]) -> Floats:
    """For each row, a statistic of the rows in its group."""
    result = np.empty_like(values)
    for group in np.unique(groups):
        result[groups == group] = statistic(values[groups == group], axis=0)
    return result
