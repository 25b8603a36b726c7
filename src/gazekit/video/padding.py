"""Frames that only repeat the one before, as when a screen recorder pads a slow camera's video to 30 a second.

Compression makes such a frame differ a little from its original. So it is known by changing far less than the frames
around it, and by the rhythm in which that happens.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gazekit.geometry.arrays import Floats

NEIGHBOURS = 9
"""A frame's change is compared with the second largest among this many frames."""
ALONE, IN_RHYTHM = 0.1, 0.5
"""A repeat changes by less than this share: taken by itself, and as the mean at its place in a rhythm."""
RHYTHMS, BEATS = (2, 3, 4, 5, 6), 21
"""After how many frames the padding may recur, as from 15 frames a second or from 25, and over how many times."""
MOST_LEVELS = 2.0
"""Compression changes a repeat by fewer grey levels than this, on average."""
PADDED_SHARE = 0.1


def repeated_frames(changes: Floats) -> NDArray[np.bool_]:
    """`changes` has each frame's mean difference from the one before, and is not finite where that is unknown."""
    known = np.isfinite(changes)
    if known.sum() < 2 * NEIGHBOURS:
        return np.zeros(len(changes), bool)
    changes = np.where(known, changes, np.median(changes[known]))
    levels = np.sort(_around(changes, NEIGHBOURS), axis=1)[:, -2]
    is_repeat = changes < np.minimum(ALONE * levels, MOST_LEVELS)
    for step in RHYTHMS:
        usual = _around(changes, BEATS, step).mean(axis=1)
        of_new_frames = _around(usual, step).max(axis=1)
        is_repeat |= (usual < np.minimum(IN_RHYTHM * of_new_frames, MOST_LEVELS)) & (
            changes < np.minimum(of_new_frames, levels)
        )
    is_repeat &= known
    # An encoder also repeats a face that holds still. Padding goes on while the face moves.
    is_moving = known & (levels >= np.quantile(levels[known], 0.75))
    if is_repeat[is_moving].mean() < max(PADDED_SHARE, 0.7 * is_repeat.mean()):
        return np.zeros(len(changes), bool)
    return _without_long_runs(is_repeat)


def _around(values: Floats, count: int, step: int = 1) -> Floats:
    """For each value, so many values around it, `step` apart."""
    reach = count // 2 * step
    return sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1)[:, ::step]


def _without_long_runs(is_repeat: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A run of repeats that is much longer than usual is a face that holds still, and must not become a gap."""
    last_new = np.maximum.accumulate(np.where(is_repeat, 0, np.arange(len(is_repeat))))
    places = np.arange(len(is_repeat)) - last_new
    usual = int(np.median(places[is_repeat & ~np.roll(is_repeat, -1)]))
    return np.asarray(is_repeat & (places % (usual + 2) != 0))
