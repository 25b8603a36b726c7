"""What a backbone states about itself, and the parts into which its layers are cut."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from gazekit.geometry.arrays import Floats, Image
from gazekit.models.inputs import InputSpec
from gazekit.models.readout import Tensors

if TYPE_CHECKING:
    from torch import nn

Forward = Callable[[Image, Floats], tuple[Floats, Floats]]
"""From N preprocessed images and (N, 2) head angles to (N, q) hidden features and (N, 2) radians."""


class Parts(NamedTuple):
    """The multi-device model gives each device its own encoder and decoder, and shares the rest."""

    encoder: "nn.Module"
    trunk: "nn.Module"
    """Ends flat."""
    neck: "nn.Module | None"
    """Joins the head's angles to the trunk's output. A network that sees the head in its image needs none."""
    decoder: "nn.Module"

    @classmethod
    def with_neck(cls, encoder: "nn.Module", trunk: "list[nn.Module]", width: int, hidden: int = 64) -> "Parts":
        """Adds the usual neck and decoder to layers whose output has `width` values."""
        from torch import nn

        neck = nn.Sequential(nn.Linear(width + 2, hidden), nn.SiLU())
        return cls(encoder, nn.Sequential(*trunk, nn.Flatten()), neck, nn.Linear(hidden + 2, 2))


@dataclass(frozen=True)
class Hyperparameters:
    """How a backbone is trained by default."""

    epochs: float = 10
    min_steps: int = 100
    images_a_batch: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    shared_first: float = 0.75
    """The share of the steps before devices' own layers join in. From the start, they would memorize each session's
    light, and the shared layers would never learn to ignore it."""
    steps_per_root_image: float = 0
    """At least this many steps for the square root of the number of images: few samples need more passes each."""


@dataclass(frozen=True)
class Backbone:
    """A network that any model with a network can be built on."""

    build: Callable[[tuple[int, int], str | None], Parts]
    """From the images' width and height, and what `--weights` names."""
    takes: Literal["eyes", "face", "either"] = "eyes"
    """With `either`, it gets eyes unless `--input` says otherwise."""
    channels: int = 3
    """Of its first layer. Grey patches are repeated."""
    hyperparameters: Hyperparameters = Hyperparameters()
    loads_weights: bool = False
    """Whether `build` can start from `--weights`."""
    default_weights: str | None = None
    independent_devices: bool = False
    """Devices' layers are trained apart, rather than as small differences from shared ones."""
    has_narrow_features: bool = True
    """Whether its last hidden layer is narrow enough for a mixed model."""
    pretrained: Path | None = None
    """A fit that it starts from by default, where the patches are of that fit's size."""
    channels_last: bool = False
    """Whether its layers work in that faster layout of memory, in which `Tensor.view` often fails."""
    description: str = ""
    """For a methods paragraph, such as "ResNet-18"."""
    fingerprint: str = ""
    """Tells apart the networks that a program registers under one name, so that none gets another's results."""
    in_numpy: Callable[[Tensors, InputSpec, int | None], Forward] | None = None
    """Runs trained weights for one device without torch. Such a network is small, and trains on one CPU thread."""

    @property
    def is_small(self) -> bool:
        return self.in_numpy is not None
