import shutil

import numpy as np
import pytest

import gazekit as gk


@pytest.fixture(scope="session")
def two_datasets(tmp_path_factory):
    """Patches with a dark spot that moves with the gaze: two data sets of two people, with 40 each."""
    folder, rng = tmp_path_factory.mktemp("two-datasets"), np.random.default_rng(0)
    for name in ("east", "west"):
        gaze_rad = rng.normal(0, 0.15, (80, 2))
        ys, xs = np.mgrid[-4:5, -7:8][:, None] - 12 * gaze_rad.T[..., None, None]
        images = (200 - 150 * np.exp(-(xs**2 + ys**2) / 8)).astype(np.uint8)
        people = np.repeat([f"{name}1", f"{name}2"], 40)
        arrays = {"gaze_pitch_yaw_rad": gaze_rad, "head_pitch_yaw_rad": 0 * gaze_rad, "participant": people}
        np.savez(folder / f"{name}.npz", image=images, **arrays)
        gk.import_recordings(gk.Study(folder), folder / f"{name}.npz", "arrays")
    gk.build_dataset(gk.Study(folder))
    return gk.Study(folder)


@pytest.fixture
def patches(two_datasets, tmp_path):
    """A copy without experiments."""
    return gk.Study(
        shutil.copytree(two_datasets.root, tmp_path / "study", ignore=shutil.ignore_patterns("experiments"))
    )
