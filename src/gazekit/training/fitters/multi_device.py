"""`multi-device`: one participant's network, with an encoder and a decoder for each device."""

from gazekit.training.fitters._personal import describe_personal, fit_personal
from gazekit.training.model import Model

MODEL = Model(
    fit_personal, one_fit_for=("participant",), has_network=True, has_device_layers=True, describe=describe_personal
)
