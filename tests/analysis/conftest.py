"""The study of docs/viewing-study.md, with simulated participants whose true dwell is known."""

import re
import types
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from gazekit.collector.simulated import simulate_session
from gazekit.recording.stimuli import protocol_for
from gazekit.recording.study import Study
from gazekit.workflows.demo import DEVICES
from gazekit.workflows.judging import judge_for

MANUAL = dict(
    re.findall(r"```(\w+)\n(.*?)```", (Path(__file__).parents[2] / "docs/viewing-study.md").read_text(), re.S)
)
SPOTS = [
    {"left": [(250, 200), (400, 700)], "right": [(1200, 250), (1350, 650)]},
    {"sky": [(300, 150), (1250, 180)], "road": [(600, 720), (1100, 740)]},
]
NAMES = ["beach.png", "street.png"]


@pytest.fixture(scope="session")
def viewing(tmp_path_factory):
    folder, dwell_s, rng = tmp_path_factory.mktemp("viewing"), Counter(), np.random.default_rng(0)
    (folder / "pictures").mkdir()
    for name in NAMES:
        blotches = cv2.resize(rng.integers(90, 230, (3, 5, 3), np.uint8), (1600, 900), interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(folder / "pictures" / name, blotches)
    (folder / "pictures/areas.csv").write_text(MANUAL["csv"])
    (folder / "viewing.toml").write_text(MANUAL["toml"])
    plan = protocol_for(study := Study(folder / "study"), folder / "viewing.toml")
    for seed, (participant, device) in enumerate([("p01", "laptop"), ("Zoë 2", "tablet")]):

        def viewer(scene, participant=participant):
            number, corner_px, size_px = vars(scene.trial).values()
            spots = [(area, spot) for area, own in SPOTS[number].items() for spot in own]
            looks = []
            for index, seconds in zip([0, 2, 1, 3, 0, 3], 4 * rng.dirichlet([6] * 6), strict=True):
                dwell_s[participant, NAMES[number], spots[index][0]] += seconds
                looks.append((tuple(corner_px + np.multiply(spots[index][1], size_px[0] / 1600)), seconds))
            return looks

        simulate_session(study, participant, device, DEVICES[device], plan, seed, viewer=viewer, judge=judge_for(study))
    return types.SimpleNamespace(folder=folder, study=study, dwell_s=dwell_s, manual=MANUAL)
