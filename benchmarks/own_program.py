"""What tracking costs a user's own program, and how soon its answers come.

    xvfb-run -s "-screen 0 1280x720x24" python benchmarks/own_program.py CLIP

CLIP is any video of a face, which stands in for a 720p camera. A pygame loop draws at 60 Hz with 4 ms of work in Python
for each frame: alone, with a tracker in the background, with one that records too, and with one on a thread. A frame is
dropped where it ends after the next should have. Then nine dots are fitted, and Chromium asks `webgazer.js` for gaze.
"""

import contextlib
import functools
import http.server
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pygame
from playwright.sync_api import sync_playwright
from recording import RATE, SIZE_PX, scale_clip

import gazekit
from gazekit.recording.devices.device import Device
from gazekit.video.decoder import Video

PERIOD_S, WORK_S, FRAMES = 1 / 60, 0.004, 1800
LISTEN = """() => {
  window.ages = [];
  webgazer.setGazeListener((gaze) => gaze && ages.push(performance.now() - gaze.t)).begin();
}"""


def dropped(window, latest):
    due_s, late = time.perf_counter(), 0
    for _ in range(FRAMES):
        start_s, gaze = time.perf_counter(), latest()
        window.fill("grey")
        pygame.draw.circle(window, "blue", (gaze and gaze.point_px) or (0, 0), 20)
        while time.perf_counter() < start_s + WORK_S:
            pass
        pygame.event.pump()
        pygame.display.flip()
        missed = int((time.perf_counter() - due_s) // PERIOD_S)
        late, due_s = late + missed, due_s + (1 + missed) * PERIOD_S
        time.sleep(max(0, due_s - time.perf_counter()))
    return late


def in_python(study, clip):
    window = pygame.display.set_mode(SIZE_PX)
    print(f"of {FRAMES} frames, dropped alone: {dropped(window, lambda: None)}")
    with gazekit.Tracker(study, participant="p01", camera=clip, background=True) as tracker:
        print(f"with a tracker in the background: {dropped(window, lambda: tracker.latest)}")
        times_ns = [gaze.time_ns for gaze in tracker.new_gazes()]
        tracker.record(consent=True)
        print(f"and recording: {dropped(window, lambda: tracker.latest)}")
        dots = [((100 * n, 60 * n), times_ns[-15 * n - 15], times_ns[-15 * n - 1]) for n in range(9)]
        start_s = time.perf_counter()
        assert tracker.calibrate(dots)
        print(f"nine dots give a model in {time.perf_counter() - start_s:.2f} s")
    with gazekit.Tracker(study, camera=clip, loop=True) as tracker:
        over = threading.Event()
        thread = threading.Thread(target=lambda: any(over.is_set() for _ in tracker))
        thread.start()
        print(f"with a tracker on a thread: {dropped(window, lambda: tracker.latest)}")
        over.set()
        thread.join()


def in_a_page(study, clip, folder):
    planes = (b"FRAME\n" + cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420).tobytes() for _, frame in Video(clip))
    (folder / "camera.y4m").write_bytes(b"YUV4MPEG2 W%d H%d F%d:1 C420jpeg\n" % (*SIZE_PX, RATE) + b"".join(planes))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{site.server_port}"
    command = [sys.executable, "-m", "gazekit", "serve", "--port", "0", "--origin", origin, "--study", study.root]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        script = next(found[0] for line in server.stdout if (found := re.search("<script.*", line)))
        (folder / "index.html").write_text(f"<body>{script}")
        flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={folder / 'camera.y4m'}"]
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"), args=[*flags, "--disable-background-networking"]
        )
        (page := browser.new_page(permissions=["camera"])).goto(origin)
        page.evaluate(LISTEN)
        page.get_by_role("button", name="I agree").click()
        page.wait_for_timeout(3000)
        page.evaluate("ages.length = 0")
        page.wait_for_timeout(20_000)
        ages_ms = page.evaluate("ages")
    median_ms, late_ms = np.percentile(ages_ms, [50, 95])
    print(f"a page: {len(ages_ms) / 20:.1f} points a second, {median_ms:.0f} ms after their frames; 95%: {late_ms:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_STATE_HOME"] = name
        study, clip = gazekit.Study(Path(name, "study")), Path(name, "clip.mp4")
        study.describe_device("laptop", Device(kind="laptop", screen={"width_px": 1280, "height_px": 720}))
        scale_clip(Path(sys.argv[1]), clip)
        in_python(study, clip)
        in_a_page(study, clip, Path(name))
