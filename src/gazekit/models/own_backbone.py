"""A user's own `torch.nn.Module` as a backbone."""

import copy
import hashlib
import re
from collections.abc import Callable
from functools import partial
from types import CodeType

import torch
from torch import nn

from gazekit.choices import InputKind
from gazekit.errors import GazekitError
from gazekit.models.backbone import Backbone, Hyperparameters, Parts
from gazekit.models.backbones._layers import around
from gazekit.registries import BACKBONES
from gazekit.storage import digest

_PLAIN = (int, float, str, tuple)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
Network = nn.Module | Callable[[], nn.Module]


def register_backbone(
    network: Network,
    name: str | None = None,
    *,
    takes: InputKind = "eyes",
    hyperparameters: Hyperparameters = Hyperparameters(),  # noqa: B008
) -> Backbone:
    """Lets this program train, load and compare a network under `name`, by default that of its class or function.

    `network` is a module, whose weights every fit starts from, or a function or class that makes one. It maps (N,
    channels, height, width) images to features. gazekit adds each device's layers, the head's angles and the readout.
    """
    make = partial(copy.deepcopy, network) if isinstance(network, nn.Module) else network
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        if not callable(make) or not isinstance(example := make(), nn.Module):
            raise GazekitError("A backbone is a name, a torch.nn.Module, or a function that makes one.")
    if isinstance(network, nn.Module):
        make = partial(copy.deepcopy, example)  # what the caller does to theirs from now on changes nothing
    name = name or name_of(network)
    first = next((layer for layer in example.modules() if isinstance(layer, nn.Conv2d)), None)
    channels = 3 if takes == "face" else (first and first.in_channels) or 1
    backbone = Backbone(
        partial(_build, name, make, channels),
        takes="either" if takes == "eyes" and channels == 3 else takes,
        channels=channels,
        hyperparameters=hyperparameters,
        description=f"our own network, {name}",
        fingerprint=digest(_fingerprint(example), takes, hyperparameters),
    )
    BACKBONES.register(name, backbone)
    return backbone


def name_of(network: Network) -> str:
    return str(getattr(network, "__name__", type(network).__name__)).strip("<>")


def _build(
    name: str, make: Callable[[], nn.Module], channels: int, size_px: tuple[int, int], weights: str | None
) -> Parts:
    try:
        return around(make().cpu(), channels, size_px)
    except (RuntimeError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise GazekitError(
            f"The backbone {name} must turn images of shape (N, {channels}, {size_px[1]}, {size_px[0]}) into one "
            f"tensor of features, and fails: {error}"
        ) from error


def _fingerprint(network: nn.Module) -> list[object]:
    """Its layers, their plain attributes and their code, and its weights."""
    parts: list[object] = [_ADDRESS.sub("", repr(network))]
    for layer in network.modules():
        code = getattr(type(layer).forward, "__code__", None)
        parts += [_lasting(code)]
        parts += [(name, _lasting(value)) for name, value in vars(layer).items() if isinstance(value, _PLAIN)]
    weights = (values for values in network.state_dict().values() if not nn.parameter.is_lazy(values))
    return [*parts, *(hashlib.sha256(values.cpu().float().numpy().tobytes()).digest() for values in weights)]


def _lasting(value: object) -> object:
    """What is the same in every process. The text of a nested function has its address, and a set's order varies."""
    if isinstance(value, CodeType):
        return value.co_code, _lasting(value.co_consts), value.co_names
    if isinstance(value, tuple):
        return tuple(map(_lasting, value))
    if isinstance(value, set | frozenset):
        return sorted(repr(_lasting(each)) for each in value)
    return _ADDRESS.sub("", repr(value)) if callable(value) else value
