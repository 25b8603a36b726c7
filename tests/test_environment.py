"""Machines that are set up otherwise than gazekit expects."""

import subprocess
import sys

import pytest
import torch

from gazekit.models.inputs import InputSpec
from gazekit.models.network import GazeNetwork


@pytest.mark.parametrize("model", ["multi-device", "linear"])
def test_a_full_temporary_folder_is_named(own_study, unshare, tmp_path, model):
    (tmp_path / "small").mkdir()
    train = f"{sys.executable} -m gazekit train --participant p01 --model {model} --jobs 1 --study {own_study.root}"
    script = f"mount -t tmpfs -o size=16k tmpfs {tmp_path}/small && TMPDIR={tmp_path}/small {train}"
    result = subprocess.run([*unshare, "--mount", "sh", "-c", script], capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert f"{tmp_path}/small (No space left on device)" in result.stderr and "TMPDIR" in result.stderr


def test_upstream_pygame_is_named_with_the_remedy(tmp_path):
    (tmp_path / "pygame.py").write_text('__version__ = "2.6.1"')
    command = [sys.executable, "-c", "import gazekit.display.pygame_window"]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert "GazekitError: The package pygame has replaced pygame-ce" in errors and "pip install pygame-ce" in errors


@pytest.mark.parametrize(("torch_device", "channels_last"), [("cpu", True), ("mps", False)])
def test_a_network_on_mps_is_not_channels_last(monkeypatch, torch_device, channels_last):
    move = GazeNetwork.to
    monkeypatch.setattr("gazekit.models.network.best_torch_device", lambda: torch.device(torch_device))
    monkeypatch.setattr(GazeNetwork, "to", lambda self, _, **options: move(self, "cpu", **options))
    network, layouts = GazeNetwork("resnet18", InputSpec(kind="eyes", size_px=(60, 36)), 0), set()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.register_forward_pre_hook(lambda _, inputs: layouts.add(not inputs[0].is_contiguous()))
    network(torch.randn(2, 36, 60), torch.zeros(2, 2), [])
    assert layouts == {channels_last}
