import cv2
import numpy as np
import pytest

from gazekit.collector.face_check import (
    EYES_COVERED,
    EYES_SHUT,
    FROZEN,
    NO_FACE,
    NO_FACE_IN_THE_DARK,
    ONE_EYE,
    SEVERAL_FACES,
    WAITING,
    FaceCheck,
)
from gazekit.collector.simulated import SimulatedParticipant
from gazekit.face.landmarkers import open_landmarker
from gazekit.protocols.runner import READY
from gazekit.recording.devices.device import Device
from gazekit.video.camera import Frame
from gazekit.video.decoder import Video

HALF_SECOND = 500_000_000
LAPTOP = Device(kind="laptop", screen={"width_px": 1600, "height_px": 1000})
FACE = SimulatedParticipant("p01", LAPTOP).frame((800, 500))


def advice_after_each(images, device=LAPTOP, noise=True):
    check, advice = FaceCheck(device), []
    assert check.advice(0) == WAITING
    for number, image in enumerate(images):
        image = image + np.uint8(number % 2 * noise)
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


def hidden(eyes):
    image = FACE.copy()
    for centre_px in open_landmarker().find(FACE).eye_centres_px[eyes]:
        cv2.ellipse(image, (centre_px, (48, 30), 0), (20, 20, 20), cv2.FILLED)
    return image


def test_covered_eyes_pause_after_two_seconds_and_one_gets_a_hint():
    advice = advice_after_each([FACE, *[hidden([0, 1])] * 5, hidden([0]), FACE])
    assert advice == [*[READY] * 5, EYES_COVERED, ONE_EYE, READY]
    assert EYES_COVERED.blocks and not ONE_EYE.blocks


def test_shut_eyes_never_pause(shared):
    frames = [frame // 2 * 2 for _, frame in Video(shared / "real/faces/grid_brbk7n.mpg")]
    first, *later = advice_after_each([frames[10], *[frames[21]] * 6])
    assert later == [*[first] * 4, EYES_SHUT, EYES_SHUT] and not first.blocks and not EYES_SHUT.blocks


def test_a_face_as_prominent_pauses_until_it_has_gone():
    alone = np.roll(FACE, -150, axis=1)
    together = np.hstack([alone[:, :320], FACE[:, 160:480]])
    advice = advice_after_each([alone, *[together] * 6, alone])
    assert advice[:2] == [READY] * 2 and advice[-2:] == [SEVERAL_FACES, READY]


def test_whoever_set_up_the_camera_can_hand_over():
    helper, participant = np.roll(FACE, -160, axis=1), np.roll(FACE, 160, axis=1)
    advice = advice_after_each([helper, np.hstack([helper[:, :320], participant[:, 320:]]), *[participant] * 23])
    assert advice[10] == SEVERAL_FACES and advice[-1] == READY
