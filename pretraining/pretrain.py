"""Trains the weights that the compact backbone starts from, on drawn eyes alone.

python pretraining/pretrain.py src/gazekit/models/backbones/compact.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from eyes import HEIGHT_PX, WIDTH_PX, draw
from torch.nn import functional

from gazekit.models.descriptors import contrast
from gazekit.models.features import FeatureSpec
from gazekit.models.inputs import InputSpec
from gazekit.models.network import GazeNetwork
from gazekit.models.tensor_file import write_tensors
from gazekit.parallel import one_thread
from gazekit.training.augmentation import augment
from gazekit.training.optimizer import AdamW
from gazekit.training.recipes import Recipe

INPUTS = InputSpec(kind="eyes", size_px=(WIDTH_PX, HEIGHT_PX))
PEOPLE, EACH, PASSES = 16, 4, 5
OFFSET_WEIGHT = 0.3
"""Calibration removes a person's constant offset, so that counts for less than what changes with light and pose."""


def pretrain(recipe: Recipe, batches: int) -> GazeNetwork:
    """Drawing costs more than learning, so each batch is used several times, augmented afresh."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = GazeNetwork("compact", INPUTS, devices=0)
    optimizer, drawn, errors_deg = AdamW(network, recipe.weight_decay), [], []
    for step in range(recipe.steps):
        if step < batches:
            drawn.append(draw(rng, PEOPLE, EACH))
        images, *angles_rad = drawn[step % batches]
        head_rad, gaze_rad = (torch.tensor(each, dtype=torch.float32) for each in angles_rad)
        with torch.autocast("cpu", torch.bfloat16):
            _, answers_rad = network(
                torch.from_numpy(contrast(augment(images, rng), INPUTS.preprocessing)), head_rad, []
            )
        residuals_rad = (answers_rad - gaze_rad).view(PEOPLE, EACH, 2)
        within_rad = residuals_rad - residuals_rad.mean(1, keepdim=True)
        optimizer.step(_loss(within_rad) + OFFSET_WEIGHT * _loss(residuals_rad), recipe.rate_at(step))
        errors_deg.append([each.detach().norm(dim=2).mean().rad2deg().item() for each in (residuals_rad, within_rad)])
        if (step + 1) % 1000 == 0:
            print("{}: {:.2f}°, within a person {:.2f}°".format(step + 1, *np.mean(errors_deg[-1000:], 0)), flush=True)
    return network


def _loss(residuals_rad: torch.Tensor) -> torch.Tensor:
    return functional.smooth_l1_loss(
        INPUTS.preprocessing.angle_scale * residuals_rad, torch.zeros_like(residuals_rad), beta=0.1
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=60_000, help="the default takes 20 minutes on one core")
    arguments = parser.parse_args()
    with one_thread():
        trained = pretrain(Recipe(arguments.steps, PEOPLE * EACH, 4e-3, 0.05), arguments.steps // PASSES)
    tensors = {name: values for name, values in trained.tensors().items() if values.dtype == np.float32}
    write_tensors(
        arguments.out,
        {name: values.astype(np.float16) for name, values in tensors.items()},
        FeatureSpec(inputs=INPUTS, blocks=("output",)).model_dump_json(),
    )
