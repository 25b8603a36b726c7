"""Feeds a study's samples to your own PyTorch code. Usage: python torch_loader.py STUDY"""

import sys

from torch.utils.data import DataLoader

import gazekit

batch = next(iter(DataLoader(gazekit.torch_dataset(gazekit.Study(sys.argv[1])), batch_size=8, shuffle=True)))
for name in ("face", "left_eye", "gaze_pitch_yaw_rad"):
    print(name, tuple(batch[name].shape))
