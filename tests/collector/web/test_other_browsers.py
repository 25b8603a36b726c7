"""A whole session in Firefox and in WebKit, by the keyboard alone, in a network that reaches nothing else."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import av
import numpy as np
import pytest

from gazekit.protocols.scene import BLUE, GREEN
from gazekit.recording.live.trials import trials_of

WEBKITS_QUESTION = "#f1e6d9"
"""The colour of the bar that asks about the camera. Its Yes is at the right."""
FIREFOX_PREFERENCES = {
    "media.navigator.streams.fake": "true",
    "media.navigator.permission.disabled": "true",
    "browser.aboutwelcome.enabled": "false",
    "browser.preonboarding.enabled": "false",
    "datareporting.policy.dataSubmissionEnabled": "false",
    "full-screen-api.warning.timeout": "0",
    "network.manage-offline-status": "false",
}


def command_of(browser, folder):
    if browser == "firefox" and (program := shutil.which("firefox-esr")):
        (folder / "user.js").write_text("".join(f'user_pref("{k}", {v});\n' for k, v in FIREFOX_PREFERENCES.items()))
        return [program, "--kiosk", "--profile", folder]
    if browser == "webkit" and (program := next(Path("/usr/lib").glob("*/webkit2gtk-4.*/MiniBrowser"), None)):
        return [program, "--enable-media-stream=true", "--enable-mock-capture-devices=true", "--geometry=1000x600"]
    return pytest.skip(f"{browser} is missing")


@pytest.mark.alone
@pytest.mark.parametrize("browser", ["firefox", "webkit"])
def test_a_whole_session(browser, serve, viewing_protocol, desktop, unshare, study, tmp_path, wait_for):
    (home := tmp_path / "browser").mkdir()
    command = command_of(browser, home)
    network = [*unshare, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    server, url = serve("--no-face-check", "--protocol", viewing_protocol, through=network)
    inside = ["nsenter", "--target", str(server.pid), "--user", "--net", "--preserve-credentials"]
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "WEBKIT_DISABLE_DMABUF_RENDERER": "1"}
    with subprocess.Popen([*inside, *command, url], env=environment, start_new_session=True) as process:
        try:
            wait_for(lambda: desktop.find(BLUE, 2000))
            desktop.do("key", "--delay", 300, "Down", "Down")

            def is_over():
                """OK is all that any further screen needs."""
                if desktop.find(WEBKITS_QUESTION, 9000):
                    desktop.click(975, 32)
                    desktop.click(10, 300)  # the keys go to the page again
                elif desktop.find(BLUE, 2000) or (study.session_folders() and not desktop.find(GREEN, 20)):
                    desktop.do("key", "Return")
                time.sleep(0.9)

                return any(session.ending for session in study.sessions())

            wait_for(is_over, 50)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    (session,) = study.sessions()
    (picture, _), times_ns = trials_of(session), session.frame_times_ns()
    during = np.flatnonzero((times_ns > picture.onset_ns) & (times_ns < picture.offset_ns))
    assert session.ending.completed and session.device.screen_px == desktop.size_px and len(during) > 10
    for path in session.folder.glob("*.mp4"):
        with av.open(path) as video:
            assert video.streams.video[0].codec_context.name == "h264"
        assert b"rc=crf" not in path.read_bytes()  # the mark of the host's own encoder, which takes JPEGs
    assert all(frame is not None for _, frame in session.frames(range(len(times_ns))))
