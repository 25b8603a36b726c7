import numpy as np
import pytest

from gazekit.collector.face_check import FROZEN, NO_FACE, NO_FACE_IN_THE_DARK, WAITING, FaceCheck
from gazekit.collector.simulated import SimulatedParticipant
from gazekit.protocols.runner import READY
from gazekit.recording.device import Device
from gazekit.video.camera import Frame

HALF_SECOND = 500_000_000
LAPTOP = Device(kind="laptop", screen={"width_px": 1600, "height_px": 1000})
FACE = SimulatedParticipant("p01", LAPTOP).frame((800, 500))


def advice_after_each(images, device=LAPTOP, noise=True):
    check, advice = FaceCheck(device), []
    assert check.advice(0) == WAITING
    for number, image in enumerate(images):
        image = image.copy()
        image[0, 0] = number * noise
        check.look(Frame(number, number * HALF_SECOND, image))
        advice.append(check.advice(number * HALF_SECOND))
    return advice


@pytest.mark.parametrize(("level", "missing"), [(150, NO_FACE), (5, NO_FACE_IN_THE_DARK)])
def test_a_face_may_be_gone_for_two_seconds(level, missing):
    assert advice_after_each([FACE, *[np.full_like(FACE, level)] * 5, FACE]) == [*[READY] * 5, missing, READY]


def test_a_frozen_picture_blocks():
    assert advice_after_each([FACE] * 6, noise=False) == [*[READY] * 5, FROZEN]


def test_light_distance_and_place_get_hints_that_do_not_block():
    hints = [
        *advice_after_each([FACE // 5]),
        *advice_after_each([FACE], LAPTOP.model_copy(update={"kind": "tv"})),
        *advice_after_each([np.roll(FACE, -170, axis=0)]),
    ]
    assert [hint.text.split(".")[0] for hint in hints] == [
        "Your face is dark",
        "Move back a little",
        "Move towards the middle of the picture",
    ]
    assert not any(hint.blocks or hint.good for hint in hints)
