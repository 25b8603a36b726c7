import subprocess
import sys

SAME_AS_TORCHS = """
import copy, torch
from gazekit.training.optimizer import AdamW
ours = torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
theirs, images = copy.deepcopy(ours), torch.randn(5, 3, 8, 8)
optimizer, oracle = AdamW(ours, 0.05), torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.05)
for _ in range(5):
    optimizer.step(ours(images).square().mean(), 0.01)
    oracle.zero_grad(), theirs(images).square().mean().backward(), oracle.step()
torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
"""


def test_it_steps_as_torchs_own_does():
    """In a process of its own, since this one may have opened a window."""
    result = subprocess.run([sys.executable, "-c", SAME_AS_TORCHS], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
