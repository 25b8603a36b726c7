import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision

from gazekit.errors import GazekitError
from gazekit.models.inputs import InputSpec
from gazekit.models.network import GazeNetwork
from gazekit.registries import BACKBONES
from gazekit.training.optimizer import AdamW
from gazekit.training.recipes import Recipe

EYES = InputSpec(kind="eyes", size_px=(60, 36))


def scrambled(spec, devices):
    torch.manual_seed(0)
    network = GazeNetwork("compact", spec, devices)
    for values in network.state_dict().values():
        if values.is_floating_point():
            values += 0.05 * torch.rand_like(values) - 0.02
    return network


@pytest.mark.parametrize("backbone", ["compact", "alexnet", "resnet18", "googlenet"])
def test_a_devices_own_layers_get_no_gradient_from_other_devices(backbone):
    spec = InputSpec(kind="face", size_px=(96, 96)) if backbone == "alexnet" else EYES
    network = GazeNetwork(backbone, spec, 2)
    images = torch.rand(4, 96, 96, 3) * 255 if backbone == "alexnet" else torch.randn(4, 36, 60)
    network.eval()  # in training, batch normalization ties the rows of a batch together
    _, gaze_rad = network(images, torch.zeros(4, 2), [0, 0, 1, 1])
    gaze_rad[:2].sum().backward()

    def moved(module):
        return [values.grad is not None and bool(values.grad.any()) for values in module.parameters()]

    assert all(moved(network.encoder.own[0]) + moved(network.decoder.own[0])) and any(moved(network.trunk))
    assert not any(moved(network.encoder.own[1]) + moved(network.decoder.own[1]))
    assert any(moved(network.encoder.shared)) == (backbone != "alexnet")


def test_alexnet_has_the_papers_layers():
    network = GazeNetwork("alexnet", InputSpec(kind="face", size_px=(448, 448)), 0)

    def count(module, kind):
        return sum(isinstance(layer, kind) for layer in module.modules())

    assert (count(network.encoder, torch.nn.Conv2d), count(network.trunk, torch.nn.Conv2d)) == (2, 4)
    assert (count(network.trunk, torch.nn.Linear), count(network.decoder, torch.nn.Linear)) == (0, 2)


@pytest.mark.parametrize("size_px", [(60, 36), (15, 9), (55, 35)])
@pytest.mark.parametrize("device", [1, None])
def test_numpy_gives_what_torch_gives(size_px, device):
    network, rng = scrambled(InputSpec(kind="eyes", size_px=size_px), 3), np.random.default_rng(0)
    images, head_rad = rng.standard_normal((5, *size_px[::-1]), np.float32), rng.random((5, 2), np.float32)
    ours = BACKBONES["compact"].in_numpy(network.tensors(), InputSpec(kind="eyes", size_px=size_px), device)(
        images, head_rad
    )
    for found, expected in zip(ours, network.run(images, head_rad, device), strict=True):
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_starting_from_a_network_keeps_known_devices_and_gives_new_ones_the_mean():
    old, new = scrambled(EYES, 2), GazeNetwork("compact", EYES, 2)
    new.start_from(old, [None, 0])
    images, head_rad = np.random.default_rng(0).standard_normal((3, 36, 60), np.float32), np.zeros((3, 2), np.float32)
    for mine, theirs in ((0, None), (1, 0)):
        assert new.run(images, head_rad, mine)[1] == pytest.approx(old.run(images, head_rad, theirs)[1], rel=1e-4)


def test_weights_come_from_a_file_or_fail_aloud(tmp_path):
    state = torchvision.models.resnet18().state_dict()
    safetensors.torch.save_file(state, file := tmp_path / "resnet.safetensors")
    network = GazeNetwork("resnet18", EYES, 0, str(file))
    assert torch.equal(network.encoder.shared[1].weight, state["conv1.weight"])
    with pytest.raises(GazekitError, match="file of torchvision's googlenet"):
        GazeNetwork("googlenet", EYES, 0, str(file))
    with pytest.raises(GazekitError, match="could not be loaded"):
        GazeNetwork("resnet18", EYES, 0, str(tmp_path / "gone.pth"))


@pytest.mark.parametrize("backbone", ["alexnet", "resnet18", "googlenet", "lenet", "itracker"])
def test_every_large_backbone_learns_where_a_pupil_is(backbone):
    """With its own hyperparameters, and judged on pictures that it has not seen."""
    usual, takes_faces = BACKBONES[backbone].hyperparameters, BACKBONES[backbone].takes == "face"
    spec = InputSpec(kind="face", size_px=(67, 67)) if takes_faces else EYES
    torch.manual_seed(0)
    network, recipe = GazeNetwork(backbone, spec, 0), Recipe(60, 16, usual.learning_rate)
    optimizer, (width, height) = AdamW(network, usual.weight_decay), spec.size_px

    def error_rad():
        gaze_rad = torch.rand(recipe.batch, 2) * 0.4 - 0.2
        down = torch.linspace(-0.3, 0.3, height)[:, None] - gaze_rad[:, :1, None]
        across = torch.linspace(-0.3, 0.3, width) - gaze_rad[:, 1:, None]
        pupils = torch.exp(-(down**2 + across**2) / 0.02)
        images = (200 - 180 * pupils)[..., None].repeat(1, 1, 1, 3) if takes_faces else 1 - 4 * pupils
        return (network(images, 0 * gaze_rad, [])[1] - gaze_rad).norm(dim=1).mean()

    for step in range(recipe.steps):
        optimizer.step(error_rad(), recipe.rate_at(step))
    network.eval()
    assert error_rad() < 0.08  # always answering the middle gives 0.15


def test_the_baselines_have_their_papers_layers():
    def shapes(name, spec):
        layers = GazeNetwork(name, spec, 0).modules()
        return [tuple(layer.weight.shape) for layer in layers if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear)]

    assert set(shapes("lenet", EYES)) == {(20, 1, 5, 5), (50, 20, 5, 5), (500, 50 * 6 * 12), (2, 504)}
    gazenet = shapes("gazenet", EYES)
    assert len(gazenet) == 16 and {(4096, 512 * 4 * 7), (4096, 4098)} < set(gazenet)
    itracker = shapes("itracker", InputSpec(kind="face", size_px=(224, 224)))
    assert {(128, 2 * 12 * 12 * 64), (128, 12 * 12 * 64)} < set(itracker) and itracker.count((96, 3, 11, 11)) == 2
