"""The multi-device CNN: an encoder and a decoder for each device, around shared layers."""

import copy
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn

from gazekit.geometry.arrays import Floats, Image
from gazekit.models.inputs import FACE_DEVIATION_RGB, FACE_MEAN_RGB, InputSpec
from gazekit.models.readout import Tensors
from gazekit.registries import BACKBONES


class PerDevice(nn.Module):
    """Layers whose weights are shared ones plus each device's own difference, which starts at zero.

    With `apart` the shared weights stay as they began, so the devices' layers are independent, as in the paper.
    """

    def __init__(self, shared: nn.Module, devices: int, apart: bool, share: float) -> None:
        super().__init__()
        self.own = nn.ModuleList(copy.deepcopy(shared) for _ in range(devices))
        for parameter in self.own.parameters():
            nn.init.zeros_(parameter)
        self.shared = shared.requires_grad_(not (apart and devices))
        self._share = 1.0 if apart else share

    def forward(self, batch: Tensor, devices: Sequence[int | None]) -> Tensor:
        """`devices` has one for each row, with equal ones together, or is empty for the shared weights alone.

        An unseen device, None, gets the mean of all.
        """
        if not (self.own and devices):
            return self.shared(batch)  # type: ignore[no-any-return]
        runs = [(device, len(list(rows))) for device, rows in groupby(devices)]
        parts = zip(runs, batch.split([count for _, count in runs]), strict=True)  # type: ignore[no-untyped-call]
        return torch.cat([torch.func.functional_call(self.shared, self._weights(d), part) for (d, _), part in parts])

    def _weights(self, device: int | None) -> dict[str, Tensor]:
        owners = list(self.own) if device is None else [self.own[device]]
        return {
            name: shared + self._share / len(owners) * sum(owner.get_parameter(name) for owner in owners)
            for name, shared in self.shared.named_parameters()
        }


class GazeNetwork(nn.Module):
    """With no devices it is the backbone alone."""

    def __init__(self, name: str, spec: InputSpec, devices: int, weights: str | None = None) -> None:
        super().__init__()
        backbone, share = BACKBONES[name], spec.preprocessing.device_layer_share
        parts, self._angle_scale = backbone.build(spec.shown_px, weights), spec.preprocessing.angle_scale
        self.encoder = PerDevice(parts.encoder, devices, backbone.independent_devices, share)
        self.decoder = PerDevice(parts.decoder, devices, backbone.independent_devices, share)
        self.trunk, self.neck = parts.trunk, parts.neck
        self.torch_device = torch.device("cpu") if backbone.is_small else best_torch_device()
        self._channels, self._spec = backbone.channels, spec
        # On MPS, channels_last gives BatchNorm wrong gradients (pytorch#175189).
        is_last = backbone.channels_last and self.torch_device.type != "mps"
        self._layout = torch.channels_last if is_last else torch.contiguous_format
        self.to(self.torch_device, memory_format=self._layout)  # type: ignore[call-overload]

    def forward(self, images: Tensor, head_rad: Tensor, devices: Sequence[int | None]) -> tuple[Tensor, Tensor]:
        """(N, height, width) contrasts or (N, height, width, 3) BGR faces to (N, q) features and (N, 2) radians."""
        if images.ndim == 4:
            mean, deviation = (head_rad.new_tensor(rgb) for rgb in (FACE_MEAN_RGB, FACE_DEVIATION_RGB))
            images = (images.flip(3) - mean) / deviation
        else:
            images = images[..., None].repeat(1, 1, 1, self._channels)
        # One channel fits both layouts, and only a copy gets strides that say which is meant.
        images = images.permute(0, 3, 1, 2).clone(memory_format=self._layout)
        features = self.trunk(self.encoder(images, devices))
        if self.neck is not None:
            head = head_rad * self._angle_scale
            features = torch.cat([self.neck(torch.cat([features, head], 1)), head], 1)
        return features, self.decoder(features, devices) / self._angle_scale

    def run(self, images: Image, head_rad: Floats, device: int | None) -> tuple[Floats, Floats]:
        """`forward` on arrays, for inference."""
        where = self.torch_device
        with torch.inference_mode():
            features, gaze_rad = self.eval()(
                torch.tensor(images, device=where), torch.tensor(head_rad, device=where), [device] * len(images)
            )
        return features.cpu().numpy(), gaze_rad.cpu().numpy()

    def probe(self) -> Floats:
        """Its features of a fixed pattern. They tell whether stored weights have met the code that trained them."""
        (width, height), is_face = self._spec.shown_px, self._spec.kind == "face"
        pattern = np.sin(np.arange(width * height, dtype=np.float32) / 3).reshape(1, height, width)
        images = (128 + 100 * pattern[..., None]).repeat(3, axis=3) if is_face else pattern
        return self.run(images, np.zeros((1, 2), np.float32), None)[0]

    def tensors(self) -> Tensors:
        return {name: np.array(values.cpu().numpy(), order="C") for name, values in self.state_dict().items()}

    def load(self, tensors: Tensors) -> None:
        self.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})

    def start_from(self, other: "GazeNetwork", same_devices: Sequence[int | None]) -> None:
        """Takes another network's weights. `same_devices` has its number, if any, for each device of this one."""
        state = {name: values for name, values in other.state_dict().items() if ".own." not in name}
        self.load_state_dict(state, strict=False)
        for mine, theirs in ((self.encoder, other.encoder), (self.decoder, other.decoder)):
            if theirs.own:
                common = theirs._weights(None)
                mine.shared.load_state_dict(common)
                for own, device in zip(mine.own, same_devices, strict=True):
                    weights = theirs._weights(device)
                    own.load_state_dict({name: (weights[name] - common[name]) / mine._share for name in common})


def best_torch_device() -> torch.device:
    """CUDA or Apple's MPS where there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")
