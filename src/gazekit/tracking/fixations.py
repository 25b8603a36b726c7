"""Fixations in noisy gaze at about 30 Hz.

Speed tells nothing there, since the noise between two frames is as large as a small saccade. So the gaze is fitted with
the steps that explain it best, where each step has a price in units of the noise (optimal partitioning).
"""

from typing import NamedTuple

import numpy as np

from gazekit.geometry.arrays import Floats, Ints

PRICE, CAUTIOUS_PRICE = 16, 40
"""Of a step, in variances of the noise. The second is for a first fit, whose residuals then tell the noise."""
NOISE_FRAMES, MAX_CORRELATION = 3000, 0.7
MIN_NOISE_DEG, MIN_SACCADE_DEG = 0.1, 1.0
MIN_FIXATION_NS = 90_000_000
MAX_GAP_NS = 350_000_000
"""A fixation lasts through a blink, but not through a longer loss."""
SLOWEST_PERIOD_NS = 100_000_000
"""In poor light or under load a camera slows down to about this, and has lost no frame."""
MAX_FRAMES = 300
"""A longer fixation is found in parts, which are then joined. So time grows only with the number of frames."""
_SD_OF_MEDIAN_STEP = 1 / (0.6745 * np.sqrt(2))


class Fixation(NamedTuple):
    start_ns: int
    end_ns: int
    """Both lie halfway between two frames."""
    rows: Ints
    """Those of its frames that have gaze."""


def longest_frame_ns(period_ns: float) -> float:
    """For how long a frame tells the gaze, if the next one is later than the usual `period_ns`."""
    return max(1.5 * period_ns, SLOWEST_PERIOD_NS)


def find_fixations(times_ns: Ints, points_deg: Floats) -> list[Fixation]:
    """`points_deg` is (N, 2), NaN where there is no gaze."""
    rows = np.flatnonzero(~np.isnan(points_deg).any(axis=1))
    if len(rows) < 3:
        return []
    steps_ns, noise_deg, found = np.diff(times_ns), _noise_deg(points_deg[rows]), []
    halves_ns = np.pad(np.minimum(steps_ns, longest_frame_ns(np.median(steps_ns))), 1, "edge").astype(np.int64) // 2
    starts_ns, ends_ns = (times_ns - halves_ns[:-1]).tolist(), (times_ns + halves_ns[1:]).tolist()
    for stretch in np.split(rows, np.flatnonzero(np.diff(times_ns[rows]) > MAX_GAP_NS) + 1):
        for own in _joined(np.split(stretch, _steps(points_deg[stretch] / noise_deg, PRICE)), points_deg):
            found.append(Fixation(starts_ns[own[0]], ends_ns[own[-1]], own))
    return [fixation for fixation in found if fixation.end_ns - fixation.start_ns >= MIN_FIXATION_NS]


def _noise_deg(points_deg: Floats) -> Floats:
    """For each axis, the white noise that would disturb a mean as much. Neighbouring frames share some of theirs."""
    rough_deg = np.maximum(_SD_OF_MEDIAN_STEP * np.median(np.abs(np.diff(points_deg, axis=0)), axis=0), MIN_NOISE_DEG)
    middle_deg = points_deg[max(0, len(points_deg) - NOISE_FRAMES) // 2 :][:NOISE_FRAMES]
    levels = np.split(middle_deg, _steps(middle_deg / rough_deg, CAUTIOUS_PRICE))
    residuals_deg = np.concatenate([level - level.mean(axis=0) for level in levels])
    variance = (residuals_deg**2).sum(axis=0) / max(len(middle_deg) - len(levels), 1) + MIN_NOISE_DEG**2
    shared = ((residuals_deg[1:] * residuals_deg[:-1]).mean(axis=0) / variance).clip(0, MAX_CORRELATION)
    return np.asarray(np.sqrt(variance * (1 + shared) / (1 - shared)))


def _steps(points: Floats, price: float) -> list[int]:
    """The rows at which a new level begins, for noise of 1."""
    count, sums = len(points), np.concatenate([[0], np.cumsum((points - points.mean(axis=0)) @ [1, 1j])])
    costs, starts, lengths = np.zeros(count + 1), np.zeros(count + 1, int), np.arange(MAX_FRAMES, 0, -1)
    for end in range(1, count + 1):
        first = max(0, end - MAX_FRAMES)
        totals = costs[first:end] - np.abs(sums[end] - sums[first:end]) ** 2 / lengths[first - end :]
        starts[end] = first + (best := totals.argmin())
        costs[end] = totals[best] + price
    steps = [count]
    while start := int(starts[steps[-1]]):
        steps.append(start)
    return steps[:0:-1]


def _joined(levels: list[Ints], points_deg: Floats) -> list[Ints]:
    """Neighbours that no saccade parts are one fixation, also around a single wild frame."""
    groups: list[list[Ints]] = []
    total_deg, count = np.zeros(2), 0
    for rows in (rows for rows in levels if len(rows) > 1):
        own_deg = points_deg[rows].sum(axis=0)
        if not count or np.hypot(*(own_deg / len(rows) - total_deg / count)) >= MIN_SACCADE_DEG:
            groups.append([])
            total_deg, count = np.zeros(2), 0
        groups[-1].append(rows)
        total_deg, count = total_deg + own_deg, count + len(rows)
    return [np.concatenate(group) for group in groups]
