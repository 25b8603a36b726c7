"""What the MeNets paper's baselines share."""

import numpy as np

from gazekit.geometry.arrays import Floats
from gazekit.models.readout import Prior, Readout

COMPONENTS = 100
OFFSET_RAD = np.radians(3.0)
"""These models have no random effects, so `adapt` gives them a constant offset, of about this size."""


def without_effects(fixed: Floats, noise_rad2: Floats) -> Readout:
    return Readout(fixed, noise_rad2, {"participant": Prior.of_offset(OFFSET_RAD, fixed.shape[1])})
