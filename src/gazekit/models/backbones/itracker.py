"""iTracker of Krafka et al. (CVPR 2016): a tower for the face, and one that both eyes share.

The eyes are cut from the normalized face, in which they keep their place. For the same reason the face grid would be
constant, so the head's angles stand in for it.
"""

import torch
from torch import Tensor, nn

from gazekit.models.backbone import Backbone, Hyperparameters, Parts
from gazekit.models.backbones._layers import flat_width

EYE_SHARE, EYES_APART, EYES_DOWN = 0.27, 0.35, 0.39
"""Of the face image's side: that of an eye's square, the distance between the two, and their depth from the top."""
SMALLEST_PX = 35


class _FirstLayers(nn.Module):
    """From faces to the first maps of the face and of each eye, stacked as channels."""

    def __init__(self, side_px: int) -> None:
        super().__init__()
        self.face, self.eye, self._side_px = nn.Conv2d(3, 96, 11, 4), nn.Conv2d(3, 96, 11, 4), side_px

    def forward(self, faces: Tensor) -> Tensor:
        side = faces.shape[-1]
        top, size = round((EYES_DOWN - EYE_SHARE / 2) * side), round(EYE_SHARE * side)
        lefts = (round((1 + sign * EYES_APART - EYE_SHARE) / 2 * side) for sign in (-1, 1))
        images = [faces, *(faces[..., top : top + size, left : left + size] for left in lefts)]
        face, *eyes = (nn.functional.interpolate(image, self._side_px, mode="bilinear") for image in images)
        return torch.cat([self.face(face), *map(self.eye, eyes)], 1)


def _tower() -> nn.Sequential:
    def pooled() -> list[nn.Module]:
        return [nn.ReLU(), nn.MaxPool2d(3, 2), nn.LocalResponseNorm(5)]

    second = nn.Conv2d(96, 256, 5, padding=2, groups=2)
    last = [nn.Conv2d(256, 384, 3, padding=1), nn.ReLU(), nn.Conv2d(384, 64, 1), nn.ReLU()]
    return nn.Sequential(*pooled(), second, *pooled(), *last, nn.Flatten())


class _Towers(nn.Module):
    def __init__(self, side_px: int) -> None:
        super().__init__()
        self.eye, maps_px = _tower(), (side_px - 11) // 4 + 1
        width = flat_width(self.eye, 96, (maps_px, maps_px))
        self.face = nn.Sequential(_tower(), nn.Linear(width, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU())
        self.both_eyes = nn.Sequential(nn.Linear(2 * width, 128), nn.ReLU())

    def forward(self, maps: Tensor) -> Tensor:
        face, *eyes = maps.chunk(3, 1)
        return torch.cat([self.both_eyes(torch.cat([*map(self.eye, eyes)], 1)), self.face(face)], 1)


def build(size_px: tuple[int, int], weights: str | None) -> Parts:
    side_px = max(size_px[0], SMALLEST_PX)
    neck = nn.Sequential(nn.Linear(128 + 64 + 2, 128), nn.ReLU())
    return Parts(_FirstLayers(side_px), _Towers(side_px), neck, nn.Linear(128 + 2, 2))


BACKBONE = Backbone(
    build,
    takes="face",
    hyperparameters=Hyperparameters(15, images_a_batch=16, learning_rate=3e-4),
    description="iTracker, with the head's angles in place of its face grid",
)
