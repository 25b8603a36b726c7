"""The default model's regression from a few dots that have just been seen, with no dataset and nothing on the disk."""

from typing import NamedTuple

import numpy as np

from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.blocks.calibration import calibration_widths
from gazekit.models.estimator import Estimator
from gazekit.models.features import Features
from gazekit.training.regression.calibration import Layout
from gazekit.training.regression.personal import personal_readout, regression_of

MIN_DOTS = 5


class FromDots(NamedTuple):
    estimator: Estimator
    shift: Floats
    """(2, q): what to add to the given features, to get the new estimator's."""
    left_out_rad: Floats
    """The error at each dot when it is left out."""


def fit_to_dots(seen_by: Features, features: Floats, gaze_rad: Floats, sessions: Ints) -> FromDots:
    """`seen_by` made the (N, 2, q) features. It is the shipped model's, or that of an earlier fit to dots."""
    layout, count = Layout(calibration_widths(seen_by)), len(features)
    columns = features + _centre(seen_by)
    found = regression_of(seen_by, layout, columns, gaze_rad, np.ones(count), sessions, np.zeros(count, np.int64))
    readout = personal_readout(layout, found.fixed + found.device_effects[0], {})
    estimator = Estimator(found.features, readout, calibrated_uncertainty=found.uncertainty)
    return FromDots(estimator, _centre(seen_by) - _centre(found.features), found.left_out_rad)


def _centre(features: Features) -> Floats:
    return np.insert(features.tensors["calibration.centre"], 0, 0, axis=1)
