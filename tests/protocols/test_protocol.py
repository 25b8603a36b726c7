import pytest

from gazekit.errors import GazekitError
from gazekit.protocols.protocol import Protocol, load_protocol
from gazekit.protocols.steps.activity import Activity
from gazekit.protocols.steps.circles import Circles


def test_a_file_lists_steps_and_gives_the_protocol_its_name(tmp_path):
    path = tmp_path / "pilot.toml"
    path.write_text('[[step]]\nkind = "circles"\ntargets = 9\n[[step]]\nkind = "activity"\nactivity = "game"')
    assert load_protocol(path) == Protocol(name="pilot", step=(Circles(targets=9), Activity(activity="game")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "step: Field required"),
        ('[[step]]\nkind = "circle"', "Did you mean 'circles'. Known: activity, circles, five-dots"),
        ('[[step]]\nkind = "circles"\ntarget = 9', "target: Extra inputs"),
        ('[[step]]\nkind = "circles"\ntargets = 1000000', "less than or equal to 5000"),
        ('[[step]]\nkind = "holds"\nhold_s = nan', "hold_s"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_key(tmp_path, text, message):
    (tmp_path / "pilot.toml").write_text(text)
    with pytest.raises(GazekitError, match=f"pilot.toml: .*{message}"):
        load_protocol(tmp_path / "pilot.toml")


def test_kinds_may_be_in_any_letter_case_and_words_keep_theirs(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        '[[Step]]\nKind = "ACTIVITY"\nactivity = "Editor"\ninstructions = "Go On"'
    )
    (step,) = load_protocol(path).step
    assert (step.kind, step.activity, step.instructions) == ("activity", "editor", "Go On")
