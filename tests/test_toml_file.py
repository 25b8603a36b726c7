import pytest

from gazekit.errors import GazekitError
from gazekit.toml_file import read_toml


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 3000, "line 2: brackets are nested"),
        ("a = " + "{a=" * 3000, "line 2: brackets are nested"),
        ("a = " + "9" * 5000, "line 2: a number or key is longer"),
        ("a = 0x" + "f" * 5000, "line 2: a number or key is longer"),
        ("a = " + "9" * 30, "too large for a whole number"),
        ("a." * 20_000 + "a = 1", "line 2: a dotted key"),
        ("[" + '"a" . ' * 20_000 + "a]", "line 2: a dotted key"),
        ("".join(f"k{number}.a.a.a=1\n" for number in range(50_000)), "more than 100,000 keys"),
        ("[[Step]]\na = 1\n[[step]]\na = 2", "both Step and step"),
        ('a = "' + '\\"' * 400_000, "not valid TOML"),
    ],
    ids=lambda text: text[:12],
)
def test_a_file_that_is_ambiguous_or_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(f"# A remark\n{text}")
    with pytest.raises(GazekitError, match=rf"a\.toml.*{message}"):
        read_toml(tmp_path / "a.toml")


def test_text_and_remarks_may_hold_anything(tmp_path):
    odd = "[" * 50 + "a." * 50 + "9" * 500
    lines = [f"# it's {odd}", f'a = "\\"{odd}"', f"b = '{odd}'", f'c = """\n"{odd}""""', f"d = '''\n'{odd}'''"]
    (tmp_path / "a.toml").write_text("\n".join([*lines, f"e = {[0.5] * 50}"]))
    assert read_toml(tmp_path / "a.toml") == {
        "a": f'"{odd}',
        "b": odd,
        "c": f'"{odd}"',
        "d": f"'{odd}",
        "e": [0.5] * 50,
    }
