"""`pooled`: one participant's network from all their devices, with nothing of a device's own."""

from gazekit.training.fitters._personal import describe_personal, fit_personal
from gazekit.training.model import Model

MODEL = Model(fit_personal, one_fit_for=("participant",), has_network=True, describe=describe_personal)
