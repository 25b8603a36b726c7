"""What a terminal is asked before recording."""

import io

import pytest

from gazekit.cli import questions
from gazekit.collector.recorder import Destination, session_info
from gazekit.errors import GazekitError
from gazekit.protocols.scene import Stage
from gazekit.recording.devices.device import Device
from gazekit.recording.live.setup import Setup


@pytest.fixture
def answer(monkeypatch):
    monkeypatch.setattr(questions, "interactive", lambda: True)
    return lambda text: monkeypatch.setattr("sys.stdin", io.StringIO(text))


def record(study, consent):
    device = Device(kind="laptop", screen={"width_px": 800, "height_px": 600})
    setup = Setup(front_end="pygame", consent=consent, stage=Stage("laptop", 800, 600))
    Destination(study, "p01", "laptop", device).new_session(setup, session_info("explicit")).end(completed=True)


def test_consent_is_asked_once_for_each_person_and_wording(study, answer):
    answer("y\n")
    consent = questions.ask_consent(study, "p01", stated=False)
    record(study, consent)
    assert consent.how == "asked" and questions.ask_consent(study, "p01", stated=False) == consent
    answer("\n\n")
    with pytest.raises(GazekitError, match="Without consent"):
        questions.ask_consent(study, "p02", stated=False)
    (study.root / "consent.txt").write_bytes("Einverständnis\r\n".encode("utf-8-sig"))
    with pytest.raises(GazekitError, match="Without consent"):
        questions.ask_consent(study, "p01", stated=False)
    assert questions.ask_consent(study, "p01", stated=True).text == "Einverständnis"


@pytest.mark.parametrize(("typed", "reply", "name"), [("P01", "", "p01"), ("p1", "\n", "p01"), ("p1", "n\n", "p1")])
def test_a_name_that_looks_mistyped_is_questioned(study, answer, typed, reply, name):
    record(study, None)
    answer(reply)
    assert questions.participant_name(study, typed) == name
