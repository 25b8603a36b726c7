"""From one person's samples to their regression: one row for each event, and what a network can then learn from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gazekit.batching import chunks, evenly
from gazekit.calibration.personal import PersonalRegression, regression_of
from gazekit.calibration.regression import Layout
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.blocks.calibration import calibration_parts
from gazekit.models.features import Features, FeatureSpec
from gazekit.models.pretrained import pretrained, with_frozen_network
from gazekit.models.regression import tukey_weights
from gazekit.samples.loading import Samples
from gazekit.training.regression.label_geometry import label_corrections

MAX_EVENTS = 1600
"""Time grows with their cube. Of more, an even share is taken, and the network still learns from all."""


def fit_regression(samples: Samples, devices: Ints, is_pretrained: bool) -> PersonalRegression:
    """`devices` numbers each row's device."""
    bare = (
        with_frozen_network(samples.spec)
        if is_pretrained
        else Features(FeatureSpec(inputs=samples.spec, blocks=()), {})
    )
    first_rows = np.unique(samples.events, return_index=True)[1]
    chosen = np.union1d(evenly(len(first_rows), MAX_EVENTS), samples.events[np.unique(devices, return_index=True)[1]])
    rows, first_rows = np.flatnonzero(np.isin(samples.events, chosen)), first_rows[chosen]
    events = np.searchsorted(chosen, samples.events[rows])
    layout, columns, gaze_rad = _event_means(bare, samples, rows, events)
    weights, sessions = samples.rows["weight"].to_numpy()[first_rows], pd.factorize(samples.rows["session_id"])[0]
    targets, corrections = samples.targets[first_rows], None
    if is_pretrained and devices.any() and (reference := pretrained(samples.spec)):
        reference_rad = np.concatenate([reference(samples.inputs(part), None)[..., 1] for part in chunks(first_rows)])
        corrections = label_corrections(reference_rad, samples.gaze_rad[first_rows], weights, devices[first_rows])
    found = regression_of(
        bare, layout, columns, gaze_rad, weights, sessions[first_rows], devices[first_rows], targets, corrections
    )
    left_out_rad = np.full(len(samples), np.nan)
    left_out_rad[rows] = found.left_out_rad[events]
    return replace(found, left_out_rad=left_out_rad)


def labels_for_network(regression: PersonalRegression, samples: Samples, devices: Ints) -> tuple[Floats, Floats]:
    """Each row's label and weight.

    The label is without its device's effect and `yaw_shift_rad`, which a network is slow to learn. The weight is
    the dataset's, lowered where the label is noisy or wrong.
    """
    common_rad, errors_rad = np.empty((len(samples), 2)), np.empty(len(samples))
    for part in chunks(np.arange(len(samples))):
        described = regression.features(samples.inputs(part), None)
        common_rad[part] = samples.gaze_rad[part] - np.vecdot(described, regression.device_effects[devices[part]])
        errors_rad[part] = np.linalg.norm(common_rad[part] - np.vecdot(described, regression.fixed), axis=1)
    errors_rad = np.where(np.isnan(regression.left_out_rad), errors_rad, regression.left_out_rad)
    return common_rad - [0, regression.yaw_shift_rad], _robust_weights(samples, errors_rad)


def _event_means(features: Features, samples: Samples, rows: Ints, events: Ints) -> tuple[Layout, Floats, Floats]:
    """The frames of a fixation repeat one label, so they count as one. `events` numbers each of the rows' own."""
    counts, widths = np.bincount(events), calibration_parts(features, samples.inputs(rows[:1]))
    layout = Layout({"offset": 1} | {name: part.shape[2] for name, part in widths.items()})
    columns = np.zeros((len(counts), 2, sum(layout.widths.values())), np.float32)
    gaze_rad = np.zeros((len(counts), 2))
    np.add.at(gaze_rad, events, samples.gaze_rad[rows])
    for part in chunks(np.arange(len(rows))):
        described = np.concatenate(list(calibration_parts(features, samples.inputs(rows[part])).values()), axis=2)
        for event, values in zip(events[part], described, strict=True):
            columns[event, :, 1:] += values / counts[event]
    columns[..., 0] = 1
    return layout, columns, gaze_rad / counts[:, None]


def _robust_weights(samples: Samples, errors_rad: Floats) -> Floats:
    """Tukey's biweight within each device and source, and less for a source whose labels are the noisier."""
    errors = samples.rows[["device", "source"]].assign(rad=errors_rad + 1e-9)
    usual_rad = errors.groupby(["device", "source"])["rad"].transform("median").clip(lower=errors["rad"].median())
    trust = tukey_weights(errors["rad"].to_numpy(), usual_rad.to_numpy())
    of_source_rad = errors.groupby("source")["rad"].transform("median")
    return np.asarray(samples.weights * trust * (of_source_rad.min() / of_source_rad) ** 2)
