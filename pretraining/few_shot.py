"""Goes on from `pretrain.py`, so that a regression on the network's features, fitted in one session, holds in another.

python pretraining/few_shot.py first.safetensors src/gazekit/models/backbones/wide.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from eyes import draw
from pretrain import EACH, Student, direct_loss, size

from gazekit.models.features import FeatureSpec
from gazekit.models.tensor_file import read_tensors
from gazekit.parallel import one_thread
from gazekit.training.augmentation import augment
from gazekit.training.optimizer import AdamW
from gazekit.training.recipes import Recipe

PAIRS, A_SESSION, OTHERS, PASSES = 2, 12, 8, 3
"""A batch has two sessions each of so many people, and single patches of others."""
FEATURE_VARIANCE, NOISE_SHARE = 0.12, 4.8
"""Of the regression, beside an offset of variance 1, and as a multiple of the network's own spread."""
ACROSS_WEIGHT, ALONE_WEIGHT = 16, 8


def calibrated_loss(features: torch.Tensor, residuals_rad: torch.Tensor, spread_rad: torch.Tensor) -> torch.Tensor:
    """What a regression leaves of each session when fitted on the other, and of each patch when fitted on the rest."""
    features = features.view(PAIRS, 2 * A_SESSION, -1)
    features = features - features.mean(1, keepdim=True)
    gram = features @ features.mT
    gram = FEATURE_VARIANCE * gram / gram.diagonal(dim1=1, dim2=2).mean() + 1
    noise = torch.diag_embed(NOISE_SHARE * spread_rad.detach().T.reshape(2, PAIRS, -1) ** 2)
    precision = torch.linalg.inv(gram + noise)
    dual = precision @ residuals_rad.T.reshape(2, PAIRS, -1, 1)
    sessions = slice(A_SESSION), slice(A_SESSION, None)
    across = torch.cat([torch.linalg.solve(precision[..., own, own], dual[..., own, :]) for own in sessions], 2)
    alone = dual[..., 0] / precision.diagonal(dim1=2, dim2=3)
    return ACROSS_WEIGHT * size(across).mean() + ALONE_WEIGHT * size(alone).mean()


def refine(student: Student, recipe: Recipe) -> None:
    rng, optimizer, drawn, maps = np.random.default_rng(1), AdamW(student, recipe.weight_decay), [], []
    student.network.trunk.register_forward_hook(lambda _module, _inputs, output: maps.append(output))
    batches, paired, losses = max(1, recipe.steps // PASSES), slice(PAIRS * 2 * A_SESSION), []
    for step in range(recipe.steps):
        if step < batches:
            parts = draw(rng, PAIRS, 2 * A_SESSION, A_SESSION), draw(rng, OTHERS, EACH)
            drawn.append([np.concatenate(both) for both in zip(*parts, strict=True)])
        images, *angles_rad = drawn[step % batches]
        residuals_rad, spread_rad = student(
            augment(images, rng) if step >= batches and step % 2 else images, *angles_rad
        )
        loss = calibrated_loss(maps.pop()[paired].float(), residuals_rad[paired], spread_rad[paired])
        optimizer.step(loss + direct_loss(residuals_rad, spread_rad), recipe.rate_at(step))
        losses.append(loss.item())
        if (step + 1) % 1000 == 0:
            print(f"{step + 1}: {np.mean(losses[-1000:]):.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("start", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=18_000, help="the default takes ten minutes on one core")
    arguments = parser.parse_args()
    tensors, description = read_tensors(arguments.start)
    trained = Student(FeatureSpec.model_validate_json(description).backbone)
    trained.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
    with one_thread():
        refine(trained, Recipe(arguments.steps, PAIRS * 2 * A_SESSION + OTHERS * EACH, 1.5e-3, 0.05))
    trained.write(arguments.out)
