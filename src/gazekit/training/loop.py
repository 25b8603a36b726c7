"""The one training loop. A step depends only on the seed and its number, so a resumed fit ends as an unbroken one."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from gazekit.errors import DamagedFileError
from gazekit.geometry.arrays import Floats, Ints
from gazekit.models.descriptors import contrast
from gazekit.models.inputs import VIEW_SIGNS
from gazekit.models.network import GazeNetwork
from gazekit.models.readout import Tensors, prefixed, under
from gazekit.models.tensor_file import read_tensors, write_tensors
from gazekit.samples.loading import Samples
from gazekit.threads import prefetched
from gazekit.training.augmentation import augment
from gazekit.training.optimizer import AdamW
from gazekit.training.recipes import Recipe

HUBER_RAD = 0.0125
LONE_VIEW_WEIGHT = 0.5
"""Each eye must also be right alone, so that neither leans on the other's mistakes."""
CHECKPOINT_EVERY_S = 10
CHECKPOINT_TIME_SHARE = 0.05
"""A large network is saved less often, to keep saving under this share of the time."""


@dataclass(frozen=True, eq=False)
class Targets:
    """What each row of the samples teaches."""

    gaze_rad: Floats
    weights: Floats
    """How often it is drawn."""
    devices: Ints


class Trainer:
    def __init__(
        self,
        network: GazeNetwork,
        samples: Samples,
        recipe: Recipe,
        seed: int,
        checkpoint: Path | None = None,
        on_step: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self.network, self.recipe, self.torch_device = network, recipe, network.torch_device
        self.step = 0
        self.errors_deg = np.zeros(recipe.steps, np.float32)
        """The mean error of each step's batch."""
        self.carried: Tensors = {}
        """The caller's own state, which is saved and restored with the network."""
        self._samples, self._seed, self._checkpoint, self._on_step = samples, seed, checkpoint, on_step
        self._optimizer = AdamW(network, recipe.weight_decay)
        self._next_save_s = time.monotonic() + CHECKPOINT_EVERY_S
        if checkpoint and checkpoint.is_file():
            self._restore(checkpoint)

    def train(self, targets: Targets, until_step: int | None = None) -> None:
        self.network.train()
        cuda = self.torch_device.type == "cuda"
        with torch.backends.cudnn.flags(enabled=True, deterministic=True), torch.random.fork_rng([]):
            for batch, devices in self._batches(targets, range(self.step, until_step or self.recipe.steps)):
                # For dropout.
                (torch.cuda if cuda else torch.default_generator).manual_seed(self._seed << 32 | self.step)
                images, head_rad, shares, gaze_rad = (torch.from_numpy(part).to(self.torch_device) for part in batch)
                with torch.autocast("cuda", torch.bfloat16, enabled=cuda and torch.cuda.is_bf16_supported(False)):
                    _, of_views_rad = self.network(images, head_rad, devices)
                self._learn(of_views_rad.float(), shares, gaze_rad)
                self.step += 1
                self._on_step(self.step, self.recipe.steps)
                if self._checkpoint and time.monotonic() > self._next_save_s:
                    self._save(self._checkpoint)

    def _learn(self, of_views_rad: torch.Tensor, shares: torch.Tensor, gaze_rad: torch.Tensor) -> None:
        count, views = shares.shape
        residuals_rad = of_views_rad.view(count, views, 2) * shares.new_tensor(VIEW_SIGNS[:views]) - gaze_rad[:, None]
        joint_rad = (residuals_rad * shares[..., None]).sum(1)
        loss = self._loss(joint_rad).mean() + LONE_VIEW_WEIGHT * (self._loss(residuals_rad) * shares).sum(1).mean()
        self._optimizer.step(loss, self.recipe.rate_at(self.step))
        self.errors_deg[self.step] = joint_rad.detach().norm(dim=1).mean().rad2deg().item()

    def _loss(self, residuals_rad: torch.Tensor) -> torch.Tensor:
        scale = self._samples.spec.preprocessing.angle_scale
        scaled = residuals_rad * scale
        if self.recipe.loss == "squared":
            return scaled.square().mean(-1)
        zeros = torch.zeros_like(scaled)
        return functional.smooth_l1_loss(scaled, zeros, reduction="none", beta=HUBER_RAD * scale).mean(-1)

    def _batches(self, targets: Targets, steps: range) -> Iterator[tuple[list[Floats], list[int]]]:
        """Made ahead by threads: one beside a CPU, and enough to feed a GPU."""
        cumulative = np.cumsum(targets.weights)

        def make(step: int) -> tuple[list[Floats], list[int]]:
            rng = np.random.default_rng([self._seed, step])
            rows = np.searchsorted(cumulative, rng.random(self.recipe.batch) * cumulative[-1], side="right")
            rows = rows[np.argsort(targets.devices[rows], kind="stable")]
            inputs = self._samples.inputs(rows)
            images = inputs.flat_images
            if self._samples.spec.kind == "eyes":
                images = contrast(
                    images if self.recipe.as_paper else augment(images, rng), self._samples.spec.preprocessing
                )
            batch = [images, inputs.head_rad.reshape(-1, 2), inputs.shares, targets.gaze_rad[rows].astype(np.float32)]
            own_layers = step >= self.recipe.shared_first * self.recipe.steps
            return batch, targets.devices[rows].repeat(inputs.shares.shape[1]).tolist() if own_layers else []

        threads = 1 if self.torch_device.type == "cpu" else min(8, os.cpu_count() or 1)
        return prefetched(make, steps, threads, 2 * threads)

    def _save(self, path: Path) -> None:
        started_s = time.monotonic()
        tensors = prefixed("network", self.network.tensors()) | prefixed("optimizer", self._optimizer.tensors())
        tensors |= prefixed("carried", self.carried)
        write_tensors(path, tensors | {"errors_deg": self.errors_deg[: self.step]})
        now_s = time.monotonic()
        self._next_save_s = now_s + max(CHECKPOINT_EVERY_S, (now_s - started_s) / CHECKPOINT_TIME_SHARE)

    def _restore(self, path: Path) -> None:
        try:
            tensors, _ = read_tensors(path)
        except DamagedFileError:
            return  # only time is lost
        self.network.load(under("network", tensors))
        self.carried, self.step = under("carried", tensors), len(tensors["errors_deg"])
        self.errors_deg[: self.step] = tensors["errors_deg"]
        self._optimizer.load(under("optimizer", tensors))
