import os
import subprocess
import sys

PROGRAM = """
import gazekit, torch
class Own(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.steps = torch.nn.Conv2d(1, 2, 3), (lambda x: x, torch.relu)
    def forward(self, x):
        scaled = lambda x: x * {}
        return torch.cat([scaled(self.first(x)).flatten(1) for name in "ab" if name in {{"a", "b", "c"}}], 1)
print(gazekit.register_backbone(Own).fingerprint)
"""


def test_a_network_has_the_same_fingerprint_in_every_process_until_its_code_changes():
    first, second, changed = (
        subprocess.check_output(
            [sys.executable, "-c", PROGRAM.format(factor)], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for factor, seed in ((2, "1"), (2, "2"), (3, "1"))
    )
    assert first == second != changed
