"""Background logging on a real X server, beside a real GTK program."""

import os
import signal
import subprocess
import sys
import time

import pytest

from gazekit.collector.background import logger
from gazekit.display.pygame_window import PygameWindow
from gazekit.display.screens import find_monitor
from gazekit.errors import GazekitError
from gazekit.protocols.scene import AMBER, GREEN, INK, RED, Stage

NOTEPAD = """
from ctypes import CDLL, c_void_p
gtk = CDLL("libgtk-3.so.0")
gtk.gtk_init(None, None)
gtk.gtk_window_new.restype = gtk.gtk_text_view_new.restype = c_void_p
window = c_void_p(gtk.gtk_window_new(0))
gtk.gtk_container_add(window, c_void_p(gtk.gtk_text_view_new()))
gtk.gtk_window_set_decorated(window, 0)
gtk.gtk_window_set_title(window, b"notepad")
gtk.gtk_window_set_default_size(window, 400, 200)
gtk.gtk_window_move(window, 200, 300)
gtk.gtk_widget_show_all(window)
gtk.gtk_main()
"""


@pytest.fixture
def notepad(desktop, tmp_path, monkeypatch):
    """A text field at (200, 300), on a session bus of the test's own."""
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    for variable in ("NO_AT_BRIDGE", "AT_SPI_BUS_ADDRESS"):
        monkeypatch.delenv(variable, raising=False)
    script = 'echo "$DBUS_SESSION_BUS_ADDRESS"; exec "$@"'
    command = ["dbus-run-session", "sh", "-c", script, "sh", sys.executable, "-c", NOTEPAD]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as session:
        try:
            monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", session.stdout.readline().strip())
            desktop.do("search", "--sync", "--onlyvisible", "--name", "notepad")
            yield
        finally:
            os.killpg(session.pid, signal.SIGKILL)


def test_clicks_and_keys_in_another_program_are_logged(start, clip, desktop, notepad, study, build, wait_for):
    process = start("collect", "--protocol", "background", "--camera", clip.mp4, "--consent")
    wait_for(lambda: desktop.find(GREEN, 1200) or desktop.find(AMBER, 1200))
    desktop.do("key", "Return")
    wait_for(lambda: (desktop.find(INK, 5000) or (0, 999))[1] < 40)
    assert not study.recordings.exists()
    wait_for(
        lambda: desktop.click(500, 400) or desktop.do("key", "Shift_L") or time.sleep(0.2) or study.session_folders()
    )
    wait_for(lambda: desktop.find(RED))
    time.sleep(1)
    desktop.click(450, 420)
    desktop.do("click", 4, "sleep", 0.5, "type", "--delay", 1000, "hush")
    desktop.do("keydown", "Left", "sleep", 1, "keyup", "Left")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0, process.stderr.read()

    (session,) = study.sessions()
    *_, click, h, u, s, last_h, left = session.events()
    assert (click.kind, click.target_px, left.kind) == ("click", (450, 420), "key")
    xs, ys = zip(*(key.target_px for key in (h, u, s, last_h)), strict=True)
    assert 200 < xs[0] < xs[1] < xs[2] < xs[3] < 260 and all(300 < y < 325 for y in ys)
    assert {sample["event"] for sample in build()} >= {"key"} and "all your programs" in session.setup.consent.text
    assert b"hush" not in (session.folder / "log.jsonl").read_bytes()


def test_silence_is_reported_before_anything_is_recorded(desktop, monkeypatch):
    monkeypatch.setattr(logger, "PROOF_S", 0.2)
    stage = Stage("laptop", *desktop.size_px)
    with (
        PygameWindow(stage, find_monitor()) as strip,
        pytest.raises(GazekitError, match=r"No click and no key .*implicit"),
    ):
        logger.BackgroundLogger(stage, find_monitor(), pytest.fail, 0)._prove(strip)


def test_wayland_is_refused_with_an_offer(gazekit, desktop, clip, study, monkeypatch):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    options = "--protocol", "background", "--camera", clip.mp4, "--consent", "--study", study.root
    assert "--protocol implicit" in gazekit("collect", *options, code=1).stderr and not study.root.exists()
