"""`single-device`: a network for each participant and device, from those samples alone."""

from gazekit.training.fitters._personal import describe_personal, fit_personal
from gazekit.training.model import Model

MODEL = Model(fit_personal, one_fit_for=("participant", "device"), has_network=True, describe=describe_personal)
