"""Γ: from a model's inputs to the features that its readout weighs."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats
from gazekit.models.backbone import Forward
from gazekit.models.descriptors import contrast
from gazekit.models.inputs import Inputs, InputSpec
from gazekit.models.readout import Tensors, under
from gazekit.registries import BACKBONES, FEATURE_BLOCKS
from gazekit.storage import Settings

if TYPE_CHECKING:
    from gazekit.models.network import GazeNetwork

PROBE_TOLERANCE = 0.02
"""A GPU rounds otherwise than a CPU."""

FeatureBlock = Callable[["Features", Inputs, str | None], Floats]
"""From a fit's tensors, N inputs and their device's name to (N, 2, k) features, for pitch and for yaw."""


class FeatureSpec(Settings):
    """Which features a fit computes, and from what."""

    inputs: InputSpec
    blocks: tuple[str, ...]
    """Names in `FEATURE_BLOCKS`."""
    backbone: str = "compact"
    devices: tuple[str, ...] = ()
    """Those with layers of their own in the network."""
    frozen: "FeatureSpec | None" = None
    """A pretrained network beside the trained one. The fit holds a copy, so that newer weights don't change it."""

    def device_number(self, device: str | None) -> int | None:
        return self.devices.index(device) if device in self.devices else None


class Features:
    """Γ: the blocks of a spec, with the tensors that they read."""

    def __init__(self, spec: FeatureSpec, tensors: Tensors) -> None:
        self.spec, self.tensors = spec, tensors
        self._forwards: dict[int | None, Forward] = {}

    def __call__(self, inputs: Inputs, device: str | None) -> Floats:
        """(N, 2, q), for pitch and for yaw. The first is always 1."""
        blocks = [FEATURE_BLOCKS[block](self, inputs, device) for block in self.spec.blocks]
        return np.concatenate([np.ones((len(inputs), 2, 1), np.float32), *blocks], axis=2)

    def __reduce__(self) -> tuple[type["Features"], tuple[FeatureSpec, Tensors]]:
        """A worker builds its own networks."""
        return Features, (self.spec, self.tensors)

    def with_blocks(self, *blocks: str) -> "Features":
        return Features(self.spec.model_copy(update={"blocks": blocks}), self.tensors)

    def beside(self, other: "Features") -> "Features":
        """These and then those of `other`, which has no network."""
        blocks = self.spec.blocks + other.spec.blocks
        return Features(self.spec.model_copy(update={"blocks": blocks}), self.tensors | other.tensors)

    @property
    def has_network(self) -> bool:
        return bool(under("network", self.tensors))

    @cached_property
    def frozen(self) -> "Features | None":
        tensors = {name: values.astype(np.float32) for name, values in under("frozen", self.tensors).items()}
        return Features(self.spec.frozen, tensors) if self.spec.frozen else None

    @cached_property
    def network(self) -> "GazeNetwork":
        from gazekit.models.network import GazeNetwork

        network = GazeNetwork(self.spec.backbone, self.spec.inputs, len(self.spec.devices))
        other = GazekitError(
            f"The backbone {self.spec.backbone} is not the network that this run was trained on. Register or install "
            "it as it was then, or train again."
        )
        try:
            network.load(under("network", self.tensors))
        except RuntimeError as error:
            raise other from error
        probe = self.tensors.get("probe")
        if probe is not None and np.linalg.norm(network.probe() - probe) > PROBE_TOLERANCE * np.linalg.norm(probe):
            raise other
        return network

    def forward(self, device: str | None) -> Forward:
        """The network for one device: in NumPy where its backbone offers that, so that torch need not be imported."""
        if (number := self.spec.device_number(device)) not in self._forwards:
            in_numpy = BACKBONES[self.spec.backbone].in_numpy
            self._forwards[number] = (
                in_numpy(under("network", self.tensors), self.spec.inputs, number)
                if in_numpy
                else partial(self.network.run, device=number)
            )
        return self._forwards[number]

    def run_network(self, inputs: Inputs, device: str | None) -> tuple[Floats, Floats]:
        """For each of the N V views, the last hidden layer and the gaze."""
        spec = self.spec.inputs
        images = contrast(inputs.flat_images, spec.preprocessing) if spec.kind == "eyes" else inputs.flat_images
        return self.forward(device)(images, inputs.head_rad.reshape(-1, 2))
