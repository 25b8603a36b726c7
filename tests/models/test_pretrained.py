import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gazekit as gk
from gazekit.models.inputs import Inputs, InputSpec
from gazekit.models.pretrained import pretrained
from gazekit.models.tensor_file import read_tensors
from gazekit.registries import BACKBONES

PRETRAINING = Path(__file__).parents[2] / "pretraining"
SPEC = InputSpec(kind="eyes", size_px=(60, 36))


@pytest.mark.parametrize(("backbone", "limit_deg"), [("compact", 6), ("wide", 4.5)])
def test_the_weights_read_newly_drawn_eyes(backbone, limit_deg):
    patches = runpy.run_path(PRETRAINING / "eyes.py")["draw"](np.random.default_rng(99), 40, 5)
    inputs = Inputs.of(patches.images[:, None], patches.head_rad, [SPEC.halves(None)] * 200)
    residuals_deg = np.degrees(pretrained(SPEC, backbone)(inputs, None)[..., 1] - patches.gaze_rad).reshape(40, 5, 2)
    assert np.linalg.norm(residuals_deg - residuals_deg.mean(axis=1, keepdims=True), axis=2).mean() < limit_deg
    assert np.degrees(patches.gaze_rad.std()) > 12


def test_the_scripts_write_weights_of_that_form(tmp_path):
    subprocess.run(
        [sys.executable, PRETRAINING / "pretrain.py", "wide", tmp_path / "first", "--steps", "5"], check=True
    )
    refining = [PRETRAINING / "few_shot.py", tmp_path / "first", tmp_path / "new", "--steps", "5"]
    subprocess.run([sys.executable, *refining], check=True)
    new, shipped = (
        {name: (values.shape, values.dtype) for name, values in read_tensors(path)[0].items()}
        for path in (tmp_path / "new", BACKBONES["wide"].pretrained)
    )
    assert new == shipped


def test_other_patches_start_at_random():
    assert pretrained(InputSpec(kind="eyes", size_px=(15, 9))) is None


def test_five_circles_go_further_than_from_a_random_start(rendered, tmp_path):
    study = gk.Study(tmp_path)
    gk.import_recordings(study, rendered)
    gk.build_dataset(study, jobs=1)
    runs = (gk.train(study, limit={"phone": 0, "tv": 5}, weights=weights, jobs=1) for weights in (None, "random"))
    warm_deg, cold_deg = (gk.evaluate(run)["error_deg"].mean() for run in runs)
    assert warm_deg < 0.8 * cold_deg
