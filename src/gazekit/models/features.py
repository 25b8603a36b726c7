"""Γ: from a model's inputs to the features that its readout weighs."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from gazekit.choices import BackboneName
from gazekit.geometry.arrays import Floats, Image
from gazekit.models.backbones.compact import CompactNetwork
from gazekit.models.descriptors import contrast, descriptor_parts, pixels
from gazekit.models.inputs import Inputs, InputSpec
from gazekit.models.readout import Tensors, under
from gazekit.storage import Settings

if TYPE_CHECKING:
    from gazekit.models.network import GazeNetwork

Block = Literal["output", "hidden", "descriptors", "components", "waves", "svr"]
"""The network's answer; its last hidden layer; edges, pixels and landmarks; the pixels' principal components; random
waves over those; the answer of a support vector regression on them."""
_Runner = Callable[[Image, Floats], tuple[Floats, Floats]]


class FeatureSpec(Settings):
    inputs: InputSpec
    blocks: tuple[Block, ...]
    backbone: BackboneName = "compact"
    devices: tuple[str, ...] = ()
    """Those with layers of their own in the network."""

    def device_number(self, device: str | None) -> int | None:
        return self.devices.index(device) if device in self.devices else None


class Features:
    def __init__(self, spec: FeatureSpec, tensors: Tensors) -> None:
        self.spec, self.tensors = spec, tensors
        self._runners: dict[int | None, _Runner] = {}

    def __call__(self, inputs: Inputs, device: str | None) -> Floats:
        """(N, 2, q), for pitch and for yaw. The first is always 1."""
        blocks = [self._block(block, inputs, device) for block in self.spec.blocks]
        return np.concatenate([np.ones((len(inputs), 2, 1), np.float32), *blocks], axis=2)

    def beside(self, other: "Features") -> "Features":
        """These and then those of `other`, which has no network."""
        blocks = self.spec.blocks + other.spec.blocks
        return Features(self.spec.model_copy(update={"blocks": blocks}), self.tensors | other.tensors)

    @cached_property
    def network(self) -> "GazeNetwork":
        from gazekit.models.network import GazeNetwork

        network = GazeNetwork(self.spec.backbone, self.spec.inputs, len(self.spec.devices))
        network.load(under("network", self.tensors))
        return network

    def _block(self, block: Block, inputs: Inputs, device: str | None) -> Floats:
        if block == "descriptors":
            described = inputs.combine(np.concatenate(list(descriptor_parts(inputs).values()), axis=1))
            return (described - self.tensors["descriptors.centre"]) * self.tensors["descriptors.scale"]
        if block in ("components", "waves", "svr"):
            centred = pixels_and_head(inputs) - self.tensors["components.centre"]
            components = (centred.transpose(1, 0, 2) @ self.tensors["components.basis"]).transpose(1, 0, 2)
            if block == "waves":
                phases = (components.transpose(1, 0, 2) @ self.tensors["waves.frequencies"]).transpose(1, 0, 2)
                return np.asarray(np.dstack([np.cos(phases), np.sin(phases)]) * self.tensors["waves.height"])
            return components if block == "components" else self._svr(components)
        images = contrast(inputs.flat_images) if self.spec.inputs.kind == "eyes" else inputs.flat_images
        hidden, gaze_rad = self._runner(self.spec.device_number(device))(images, inputs.head_rad.reshape(-1, 2))
        return inputs.combine(hidden) if block == "hidden" else inputs.combine(gaze_rad).diagonal(0, 1, 2)[..., None]

    def _runner(self, device: int | None) -> _Runner:
        if device not in self._runners:
            self._runners[device] = (
                CompactNetwork(under("network", self.tensors), self.spec.inputs.shown_px, device)
                if self.spec.backbone == "compact"
                else partial(self.network.run, device=device)
            )
        return self._runners[device]

    def _svr(self, components: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        answers = [
            np.exp(
                -self.tensors["svr.gamma"]
                * cdist(components[:, axis], self.tensors[f"svr.vectors.{axis}"], "sqeuclidean")
            )
            @ self.tensors[f"svr.weights.{axis}"]
            for axis in range(2)
        ]
        return np.stack(answers, axis=1)[..., None]


def pixels_and_head(inputs: Inputs) -> Floats:
    """(N, 2, q): what the baselines without a network start from."""
    return inputs.combine(np.hstack([pixels(inputs.flat_images), inputs.head_rad.reshape(-1, 2)]))
