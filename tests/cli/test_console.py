"""Control codes in users' text never reach the terminal."""

import io
import shutil

import PIL.Image
import pytest

from gazekit.cli import console

NAME = "a\x1b]0;title\x9b2J\u202e"
SPELLED = r"a\x1b]0;title\x9b2J\u202e"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["import", NAME], 1),
        (["status", f"--{NAME[:-1]}"], 2),
        (["calibrate", "--device", "tv", "--screen-px", NAME], 2),
    ],
)
def test_errors_spell_them_out(gazekit, tmp_path, arguments, code):
    errors = gazekit(*arguments, code=code, cwd=tmp_path).stderr
    assert r"a\x1b]0;title\x9b" in errors and not set("\x1b\x9b\u202e") & set(errors)


def test_tables_and_bars_spell_them_out_and_keep_their_own_colours(monkeypatch):
    options = {"force_terminal": True, "width": 120, "highlight": False, "_environ": {"TERM": "xterm"}}
    terminal = type(console.out)(file=io.StringIO(), **options)
    monkeypatch.setattr(console, "out", terminal)
    monkeypatch.setattr(console, "err", terminal)
    console.print_table(NAME, [NAME], [[NAME]])
    assert terminal.file.getvalue().count(SPELLED) == 3
    with console.progress_bars() as progress:
        progress(NAME, 1, 2)
    written = terminal.file.getvalue()
    assert written.count(SPELLED) > 3 and "\x1b[1m" in written and "\x1b]" not in written


def test_predicts_rows_spell_them_out(gazekit, simulated, tmp_path):
    PIL.Image.new("RGB", (640, 480)).save(tmp_path / f"{NAME}.png")
    shutil.copy(tmp_path / f"{NAME}.png", tmp_path / "caf\udce9.png")  # a name that is not UTF-8
    rows = gazekit("predict", "small", tmp_path, "--study", simulated.root).stdout.splitlines()
    assert [row.partition(",")[0] for row in rows[1:]] == [f"{SPELLED}.png", r"caf\udce9.png"]
