"""timm's models, and a user's own module."""

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torch import nn

import gazekit as gk
from gazekit.models.inputs import InputSpec
from gazekit.models.network import GazeNetwork
from gazekit.registries import BACKBONES

EYES = InputSpec(kind="eyes", size_px=(60, 36))


class Small(nn.Module):
    def __init__(self, gain=1.0):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(1, 8, 5, 3), nn.ReLU(), nn.Dropout(0.1), nn.Conv2d(8, 8, 3, 2))
        self.gain = gain

    def forward(self, images):
        return self.gain * self.layers(images).view(len(images), -1)


@pytest.fixture(autouse=True)
def nothing_registered():
    yield
    BACKBONES.registered.clear()


@pytest.mark.parametrize("model", ["multi-device", "menet", "menet-paper"])
def test_a_module_trains_is_stored_and_predicts_again_with_the_same_code_only(own_study, looking, model):
    torch.manual_seed(0)
    run = gk.train(own_study, backbone=Small(), model=model, participants=["p01"], epochs=80, name="own")
    scores, point_px = gk.evaluate(run), next(gk.predict(run, looking.path, device="laptop")).point_px
    assert scores["error_deg"].mean() < 0.5 * scores["centre_error_deg"].mean()

    def again():
        return next(gk.predict(gk.load_run(own_study, "own"), looking.path, device="laptop")).point_px

    BACKBONES.registered.clear()
    with pytest.raises(gk.GazekitError, match=r"Unknown backbone 'Small'.*register_backbone"):
        again()
    for other in (Small(gain=2.0), nn.Conv2d(1, 2, 9)):
        gk.register_backbone(other, "Small")
        with pytest.raises(gk.GazekitError, match="not the network that this run was trained on"):
            again()
    gk.register_backbone(Small)
    assert again() == point_px


def test_a_changed_module_gets_results_of_its_own_and_workers_get_the_module(own_study):
    def made(gain):
        gk.register_backbone(lambda: nn.Sequential(nn.Conv2d(1, 4, 5, 3), nn.LeakyReLU(gain), nn.Dropout(0.2)), "mine")
        return gk.experiment(own_study, "k-fold", model="plain", backbone="mine", epochs=1, jobs=2)

    first, same, other = made(0.1), made(0.1), made(0.5)
    assert first.folder == same.folder != other.folder
    assert first.summary()["error_deg"][0] != other.summary()["error_deg"][0]


def test_a_module_that_does_not_fit_is_told_what_it_gets(simulated):
    with pytest.raises(gk.GazekitError, match=r"must turn images of shape \(N, 1, 36, 60\)"):
        gk.train(simulated, backbone=nn.Linear(3, 3))


@pytest.mark.parametrize("options", ["--backbone timm/test_resnet", "--backbone timm/test_vit --input face"])
def test_a_timm_model_trains_and_predicts_without_a_download(own_study, gazekit, looking, options, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    few = ["--participant", "p02", "--epochs", 1, "--holdout", "none", "--name", "timm", "--study", own_study.root]
    gazekit("train", *options.split(), "--weights", "random", *few)
    run = gk.load_run(own_study, "timm")
    assert run.load(run.info.fits[0]).features.spec.inputs.kind == ("face" if "face" in options else "eyes")
    assert next(gk.predict(run, looking.path, device="laptop")).status == "ok"


@pytest.mark.parametrize("name", ["test_convnext", "test_efficientnet", "test_mambaout", "levit_128s", "inception_v3"])
def test_timms_families_take_eye_patches(name):
    features, gaze_rad = GazeNetwork(f"timm/{name}", EYES, 2).run(np.ones((3, 36, 60), "f"), np.zeros((3, 2), "f"), 1)
    assert features.shape == (3, 66) and np.isfinite(gaze_rad).all()


def test_timms_weights_come_from_a_file_and_only_its_own_names_count(tmp_path):
    state = timm.create_model("test_resnet").state_dict()
    safetensors.torch.save_file(state, file := tmp_path / "weights.safetensors")
    network = GazeNetwork("timm/test_resnet", EYES, 0, str(file))
    assert torch.equal(network.trunk[0].model.bn1.weight, state["bn1.weight"])
    assert torch.equal(network.trunk[0].model.conv1[0].weight, state["conv1.0.weight"])
    for name, message in (("resnet81", "Did you mean timm/resnet"), ("hf-hub:someone/model", "has no model")):
        with pytest.raises(gk.GazekitError, match=message):
            BACKBONES[f"timm/{name}"]


def test_workers_export_with_a_registered_network(own_study, tmp_path):
    run = gk.train(own_study, participants=["p02"], backbone=nn.Conv2d(1, 4, 5, 4), epochs=1, holdout="none")
    assert set(gk.export(own_study, tmp_path / "out", run, participants=["p02"], jobs=2).quality["model"]) == {run.name}
