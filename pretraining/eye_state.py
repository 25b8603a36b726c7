"""Trains the network that tells open eyes from shut and covered ones, on drawn eyes alone.

python pretraining/eye_state.py src/gazekit/face/visibility/eye_state.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from hidden_eyes import draw_scenes, photograph
from safetensors.numpy import save_file
from torch import nn

from gazekit.face.visibility.eye_state import CONVOLUTIONS, CROP_PX, channels
from gazekit.parallel import one_thread

BATCH, PHOTOGRAPHS, PASSES = 128, 2, 4
"""Drawing costs more than learning, so each scene is photographed several times, and each photograph used again."""


def network() -> nn.Sequential:
    layers, inputs = [], 2
    for outputs, kernel_px, stride in CONVOLUTIONS:
        convolution = nn.Conv2d(inputs, outputs, kernel_px, stride, kernel_px // 2, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        inputs = outputs
    features = nn.Sequential(*layers)(torch.zeros(2, 2, *CROP_PX[::-1]))[0].numel()
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.1), nn.Linear(features, 3))


def train(batches: int) -> nn.Sequential:
    torch.manual_seed(0)
    rng, drawn = np.random.default_rng(0), []
    for _ in range(batches):
        scenes, states = draw_scenes(rng, BATCH)
        for _ in range(PHOTOGRAPHS):
            inputs = np.array([channels(crop) for crop in photograph(rng, scenes, states)], np.float16)
            drawn.append((torch.from_numpy(inputs).permute(0, 3, 1, 2), torch.from_numpy(states)))
    model, losses = network().to(memory_format=torch.channels_last), []
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=PASSES * len(drawn), pct_start=0.1)
    for done in range(1, PASSES + 1):
        for index in rng.permutation(len(drawn)):
            inputs, states = drawn[index]
            inputs = inputs.flip(3) if rng.random() < 0.3 else inputs
            loss = nn.functional.cross_entropy(model(inputs.float()), states)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"Pass {done}: loss {np.mean(losses[-len(drawn) :]):.3f}", flush=True)
    return model.eval()


def matrices(model: nn.Sequential) -> dict[str, np.ndarray]:
    """With the batch normalization folded in, and channels last."""
    tensors = {}
    for index in range(len(CONVOLUTIONS)):
        fused = nn.utils.fuse_conv_bn_eval(model[3 * index], model[3 * index + 1])
        tensors[f"{index}.weight"] = fused.weight.permute(2, 3, 1, 0).flatten(0, 2)
        tensors[f"{index}.bias"] = fused.bias
    tensors["out.weight"] = model[-1].weight.view(3, CONVOLUTIONS[-1][0], -1).permute(2, 1, 0).flatten(0, 1)
    tensors["out.bias"] = model[-1].bias
    return {name: np.ascontiguousarray(values.detach().numpy(), np.float16) for name, values in tensors.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--batches", type=int, default=1200, help=f"of {BATCH} scenes")
    arguments = parser.parse_args()
    with one_thread():
        save_file(matrices(train(arguments.batches)), arguments.out)
