"""Trains the weights that a small backbone starts from, on drawn eyes alone.

python pretraining/pretrain.py wide first.safetensors
python pretraining/few_shot.py first.safetensors src/gazekit/models/backbones/wide.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from eyes import HEIGHT_PX, WIDTH_PX, draw
from torch import nn

from gazekit.geometry.arrays import Floats
from gazekit.models.descriptors import contrast
from gazekit.models.features import FeatureSpec
from gazekit.models.inputs import InputSpec, Preprocessing
from gazekit.models.network import GazeNetwork
from gazekit.models.tensor_file import write_tensors
from gazekit.parallel import one_thread
from gazekit.training.augmentation import augment
from gazekit.training.optimizer import AdamW
from gazekit.training.recipes import Recipe

INPUTS = InputSpec(kind="eyes", size_px=(WIDTH_PX, HEIGHT_PX), preprocessing=Preprocessing(angle_scale=4))
PEOPLE, EACH, PASSES = 16, 4, 4
OFFSET_WEIGHT = 0.3
"""Calibration removes a person's constant offset, so that counts for less than what changes with light and pose."""
USUAL_SPREAD_RAD = 0.055


class Student(nn.Module):
    """The network, and a layer that gives the logarithm of the error to expect of it, in radians."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone, self.network = backbone, GazeNetwork(backbone, INPUTS, devices=0)
        self.spread = nn.Linear(self.network.decoder.shared.in_features, 2)
        nn.init.constant_(self.spread.bias, np.log(USUAL_SPREAD_RAD))

    def forward(self, images: Floats, head_rad: Floats, gaze_rad: Floats) -> tuple[torch.Tensor, torch.Tensor]:
        """The (N, 2) residuals and their expected spread."""
        contrasts = torch.from_numpy(contrast(images, INPUTS.preprocessing))
        with torch.autocast("cpu", torch.bfloat16):
            hidden = self.network(contrasts, torch.tensor(head_rad, dtype=torch.float32), [])[0].float()
        answers_rad = self.network.decoder(hidden, []) / INPUTS.preprocessing.angle_scale
        return answers_rad - torch.tensor(gaze_rad, dtype=torch.float32), self.spread(hidden).clamp(-6, 0).exp()

    def write(self, path: Path) -> None:
        tensors = {name: values.half().numpy() for name, values in self.state_dict().items() if values.ndim}
        spec = FeatureSpec(inputs=INPUTS, blocks=("output",), backbone=self.backbone)
        write_tensors(path, tensors, spec.model_dump_json())


def size(residuals_rad: torch.Tensor) -> torch.Tensor:
    """The absolute value, rounded off near zero."""
    return (residuals_rad**2 + 0.008**2).sqrt()


def direct_loss(residuals_rad: torch.Tensor, spread_rad: torch.Tensor) -> torch.Tensor:
    """A Laplace likelihood, weighted so as not to give up on hard patches. `EACH` rows in a row are one person's."""
    residuals_rad, spread_rad = residuals_rad.view(-1, EACH, 2), spread_rad.view(-1, EACH, 2)
    weights = spread_rad.detach() ** -2
    within_rad = residuals_rad - (residuals_rad * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
    size_rad = (size(within_rad) + OFFSET_WEIGHT * size(residuals_rad)) / (1 + OFFSET_WEIGHT)
    return ((size_rad / spread_rad + spread_rad.log()) * (4 * spread_rad.detach()).sqrt()).mean()


def pretrain(backbone: str, recipe: Recipe) -> Student:
    """Drawing costs as much as learning, so each batch is used several times, augmented afresh."""
    torch.manual_seed(0)
    rng, student, drawn, batches = np.random.default_rng(0), Student(backbone), [], max(1, recipe.steps // PASSES)
    optimizer, errors_deg = AdamW(student, recipe.weight_decay), []
    for step in range(recipe.steps):
        if step < batches:
            drawn.append(draw(rng, PEOPLE, EACH))
        images, *angles_rad = drawn[step % batches]
        residuals_rad, spread_rad = student(images if step < batches else augment(images, rng), *angles_rad)
        optimizer.step(direct_loss(residuals_rad, spread_rad), recipe.rate_at(step))
        errors_deg.append(residuals_rad.detach().norm(dim=1).mean().rad2deg().item())
        if (step + 1) % 1000 == 0:
            print(f"{step + 1}: {np.mean(errors_deg[-1000:]):.2f}°", flush=True)
    return student


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backbone")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=56_000, help="the default takes 25 minutes on one core")
    arguments = parser.parse_args()
    with one_thread():
        pretrain(arguments.backbone, Recipe(arguments.steps, PEOPLE * EACH, 3e-3, 0.05)).write(arguments.out)
