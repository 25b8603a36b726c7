"""The default model's regression for one person, from the features of their looks."""

from dataclasses import dataclass

import numpy as np

from gazekit.calibration.regression import PERSON_APPEARANCE, Layout, Table, solve
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.blocks.calibration import NETWORK, SPREAD
from gazekit.models.features import Features
from gazekit.models.readout import Prior, Readout
from gazekit.models.uncertainty import USUAL_SPREAD_DEG, Uncertainty

NOISE_RAD = np.radians(1)
ADAPTING: dict[str, tuple[Table, float, float]] = {
    "session": ({"offset": (3, 3)}, 0.15, 1.5),
    "device": ({"offset": (1, 1)}, 0.05, 0.1),
    "participant": ({"offset": (5, 5)}, 0.2, 2),
}
"""How far a new one may differ: in its offset, in its gain, and in appearance as a multiple of the person's prior."""


@dataclass(frozen=True, eq=False)
class PersonalRegression:
    features: Features
    layout: Layout
    fixed: Floats
    device_effects: Floats
    uncertainty: Uncertainty
    left_out_deg: float
    """The median error on a sample that is left out."""
    yaw_shift_rad: float
    left_out_rad: Floats
    """For each row, the error on its event when that is left out. NaN for an event that was not learned from."""
    missed_rad: Floats
    """(events, 2): each one's residual when its target is left out."""


def regression_of(
    bare: Features,
    layout: Layout,
    columns: Floats,
    gaze_rad: Floats,
    weights: Floats,
    sessions: Ints,
    devices: Ints,
    targets: Ints,
    corrections: tuple[Floats, Floats] | None = None,
) -> PersonalRegression:
    """From a row for each event. Its (N, 2, q) `columns` are centred in place."""
    centre = columns.mean(axis=0)
    centre[:, 0] = 0
    columns -= centre
    prior_rad = centre[:, NETWORK] if bare.frozen else gaze_rad.mean(axis=0)
    found = solve(layout, columns, gaze_rad, weights, sessions, devices, prior_rad, corrections, targets)
    spec = bare.spec.model_copy(update={"blocks": ("calibration",)})
    features = Features(spec, bare.tensors | {"calibration.centre": centre[:, 1:]})
    left_out_rad = np.linalg.norm(found.left_out_rad, axis=1)
    left_out_deg = float(np.degrees(np.median(left_out_rad))) + 1e-3
    spread_deg = float(np.degrees(np.exp(centre[:, SPREAD].mean()))) if bare.frozen else USUAL_SPREAD_DEG
    appearance = layout.columns(PERSON_APPEARANCE)
    missed_deg = float(np.degrees(np.median(np.linalg.norm(found.target_left_out_rad, axis=1)))) + 1e-3
    uncertainty = Uncertainty.of_calibration(
        columns, appearance, missed_deg, len(np.unique(targets)), found.sessions, spread_deg
    )
    return PersonalRegression(
        features,
        layout,
        found.fixed,
        found.device_effects,
        uncertainty,
        left_out_deg,
        found.yaw_shift_rad,
        left_out_rad,
        found.target_left_out_rad,
    )


def personal_readout(layout: Layout, fixed: Floats, effects: dict[str, Floats]) -> Readout:
    priors = {
        factor: Prior(layout.columns(offset | PERSON_APPEARANCE, share), gain * fixed[..., None])
        for factor, (offset, gain, share) in ADAPTING.items()
    }
    return Readout(fixed, np.full(2, NOISE_RAD**2), priors, effects)
