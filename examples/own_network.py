"""Your own network and your own code against the built-in network. Usage: python own_network.py STUDY"""

import sys

import pandas as pd
import torch
from torch import nn
from torch.utils.data import default_collate

import gazekit


def two_layers():
    return nn.Sequential(nn.Conv2d(1, 8, 5, stride=2), nn.ReLU(), nn.Conv2d(8, 16, 3, stride=2), nn.ReLU())


study = gazekit.Study(sys.argv[1])
experiment = gazekit.experiment(study, "k-fold", model="plain", backbone=["compact", two_layers], epochs=5)

# Any other code can take part too: here, a ridge regression on the left eye's pixels.
answers = []
for trial in experiment.splits(role="test")["trial"].unique():
    train, test = (
        default_collate(list(gazekit.torch_dataset(study, role, experiment=experiment, trial=trial)))
        for role in ("train", "test")
    )
    pixels, new_pixels = (batch["left_eye"].flatten(1) / 255 for batch in (train, test))
    weights = torch.linalg.solve(pixels.T @ pixels + torch.eye(pixels.shape[1]), pixels.T @ train["gaze_pitch_yaw_rad"])
    rows = pd.DataFrame({key: test[key] for key in ("participant", "device", "session", "sample")})
    rows[["pitch_rad", "yaw_rad"]] = (new_pixels @ weights).numpy()
    answers.append(rows.assign(trial=trial))
print(gazekit.score(experiment, pd.concat(answers), "ridge", overwrite=True).summary().to_string(index=False))
