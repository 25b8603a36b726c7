"""Many participants record circles at once, each over their own link, at one `gazekit serve` that checks their faces.

    python benchmarks/hosting.py CLIP [--participants 25] [--minutes 3]

CLIP is any video of a face. Chromium first records it at 1280×720 through the real page, which gives the frame rate and
the bit rate. Each participant then sends that video again and again, with the page's snapshots, reports and rhythm.
They run on the same cores as the host. The baseline is one participant who sends JPEGs, as a browser without a video
encoder does.
"""

import argparse
import asyncio
import contextlib
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import cv2
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from gazekit.collector.web.messages import FRAME_HEADER
from gazekit.recording.study import Study
from gazekit.video.decoder import Video

SIZE_PX, RATE, JPEG_RATE, PERIOD_S, FILMED_S = (1280, 720), 30, 15, 0.4, 13
LAYOUT = {"screen_px": [1920, 1080], "stage_px": [1920, 1080], "corner_px": [0, 0], "quarter_turns": 0}


def jpeg(frame, quality):
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


@contextlib.contextmanager
def serving(study, count):
    """The process, and that many links."""
    command, protocol = [sys.executable, "-m", "gazekit"], study.with_suffix(".toml")
    protocol.write_text('[[step]]\nkind = "circles"\ntargets = 5000\n')
    invited = subprocess.check_output([*command, "invite", "--count", str(count), "--study", study], text=True)
    options = ["--port", "0", "--protocol", protocol, "--study", study]
    with psutil.Popen([*command, "serve", *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            root = next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.:]+/", line.decode())))
            yield server, [root + token for token in re.findall(r"8765/(\S+/)", invited)]
        finally:
            server.terminate()


def through_the_page(frames, folder):
    """What the page has sent: each frame's format, whether it is a keyframe, and its bytes."""
    (camera := folder / "camera.y4m").write_bytes(
        b"YUV4MPEG2 W%d H%d F%d:1 C420jpeg\n" % (*SIZE_PX, RATE)
        + b"".join(b"FRAME\n" + cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420).tobytes() for frame in frames)
    )
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    keep = "const f = fetch; window.sent = []; window.fetch = (url, o) => (sent.push([url, o.body]), f(url, o));"
    with serving(folder / "page", 1) as (_, (url,)), sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*flags, "--disable-background-networking"]
        )
        page = browser.new_page(permissions=["camera"], viewport={"width": 960, "height": 540})
        page.add_init_script(keep)
        page.goto(url)
        for name in ("I agree", "Save", "It fits", "Start recording"):
            page.get_by_role("button", name=name).click()
        while not Study(folder / "page").session_folders():
            page.keyboard.press("Enter")
            page.wait_for_timeout(500)
        page.evaluate("() => (window.from = sent.length)")
        page.wait_for_timeout(1000 * FILMED_S)
        all_bytes = page.evaluate("() => new Blob(sent.slice(from).map(([, body]) => body)).size")
        videos = "new Blob(sent.filter(([url]) => url.endsWith('frames')).map(([, body]) => body))"
        body = bytes(page.evaluate(f"async () => [...new Uint8Array(await {videos}.arrayBuffer())]"))
    sent, times_ns = [], []
    while body:
        time_ns, _, length, *kind = FRAME_HEADER.unpack_from(body)
        sent.append((*kind, body[FRAME_HEADER.size :][:length]))
        times_ns.append(time_ns)
        body = body[FRAME_HEADER.size + length :]
    rate, megabits = (len(sent) - 1) / np.ptp(times_ns) * 1e9, 8 * all_bytes / FILMED_S / 1e6
    print(f"the page  {rate:.1f} frames a second in {megabits:.2f} Mbit/s, with snapshots and reports")
    return sent


class Participant:
    def __init__(self, url, video, rate, snapshots):
        self.url, self.video, self.rate, self.snapshots = url, itertools.cycle(video), rate, itertools.cycle(snapshots)
        self.sent, self.waits_s, self.synced_ns, self.from_ns, self.pauses = 0, [], 0, None, 0

    async def post(self, path, **body):
        async with self.http.post(self.url + path, **body) as response:
            return await response.json()

    def now_ns(self):
        return round((time.monotonic() - self.zero_s) * 1e6) * 1000

    async def run(self, delay_s, seconds):
        await asyncio.sleep(delay_s)
        async with aiohttp.ClientSession(raise_for_status=True) as self.http:
            greeting = await (await self.http.get(self.url + "greeting")).json()
            await self.post("devices", json={"name": "laptop", "kind": "laptop", "layout": LAYOUT})
            opening = {"device": "laptop", "layout": LAYOUT, "frame_px": SIZE_PX, "agreed_to": greeting["consent"]}
            self.zero_s = time.monotonic()
            visit = await self.post("record", json=opening | {"participant": greeting["participant"]})
            self.url, self.end_ns = f"{self.url}visits/{visit['id']}/", int(seconds * 1e9)
            await asyncio.gather(self.follow_circles(), self.send_frames(), self.send_snapshots())
            await self.post("end", json={})

    async def follow_circles(self):
        scene, reports, press_ns = 0, [], np.inf
        while self.synced_ns < self.end_ns:
            now_ns = self.now_ns()
            if now_ns >= press_ns:
                reports, press_ns = [*reports, {"kind": "key", "time_ns": max(press_ns, self.synced_ns + 2000)}], np.inf
            answer = await self.post("sync", json={"now_ns": now_ns, "scene": scene, "reports": reports})
            self.waits_s.append((self.now_ns() - now_ns) / 1e9)
            self.synced_ns, reports = now_ns, []
            if new := answer["scene"]:
                scene, shown_ns = new["id"], self.now_ns()
                reports = [{"kind": "shown", "time_ns": shown_ns, "scene": scene}]
                shrink_ns = max(shape.get("duration_ns", 0) for shape in new["shapes"])
                press_ns = shown_ns + (shrink_ns or np.inf if new["recorded"] else 10**8)
                self.pauses += bool(self.from_ns and not new["recorded"])
                self.from_ns = self.from_ns or (shown_ns if new["recorded"] else None)
            else:
                due_ns = min(press_ns, answer["expires_ns"] or np.inf)
                await asyncio.sleep(np.clip((due_ns - self.now_ns()) / 1e9 + 0.001, 0.005, PERIOD_S))

    async def send_frames(self):
        while self.synced_ns < self.end_ns:
            await asyncio.sleep(PERIOD_S)
            parts = []
            while self.from_ns and (time_ns := self.from_ns + self.sent * 10**9 // self.rate) < self.synced_ns:
                *kind, content = next(self.video)
                parts.append(FRAME_HEADER.pack(time_ns, self.sent, len(content), *kind) + content)
                self.sent += 1
                if sum(map(len, parts)) > 700_000:
                    break
            await self.post("frames", data=b"".join(parts))

    async def send_snapshots(self):
        while self.synced_ns < self.end_ns:
            content = next(self.snapshots)
            body = FRAME_HEADER.pack(self.now_ns(), 0, len(content), 0, True) + content
            await asyncio.gather(self.post("look", data=body), asyncio.sleep(1 if self.from_ns else 0.35))


def host(study, count, seconds, *sending):
    """Prints what came of it, and returns the cores that one participant takes."""
    with serving(study, count) as (server, urls):
        people, rows = [Participant(url, *sending) for url in urls], []

        async def all_at_once():
            running = asyncio.gather(*(person.run(3 * n / count, seconds) for n, person in enumerate(people)))
            await asyncio.sleep(5)
            while people[0].synced_ns < 1e9 * seconds and not running.done():
                rows.append((time.monotonic(), sum(server.cpu_times()[:2]), server.memory_info().rss / 1e6))
                await asyncio.sleep(0.5)
            await running

        asyncio.run(all_at_once())
    (wall_s, cpu_s, resident_mb), sessions = np.array(rows).T, Study(study).sessions()
    stored, sent = sum(len(session.frame_times_ns()) for session in sessions), sum(person.sent for person in people)
    waits_ms, cores = 1000 * np.concatenate([person.waits_s for person in people]), np.ptp(cpu_s) / np.ptp(wall_s)
    print(f"  frames  {stored:,} stored of {sent:,}; {sum(person.pauses for person in people)} pauses")
    print(f"  answers {np.median(waits_ms):.0f} ms, and {np.percentile(waits_ms, 99):.0f} at the 99th percentile")
    print(f"  CPU     {cores:.2f} cores")
    print(f"  memory  {' '.join(f'{np.median(part):.0f}' for part in np.array_split(resident_mb, 10))} MB, by tenths")
    return cores / count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--participants", type=int, default=25)
    parser.add_argument("--minutes", type=float, default=3)
    arguments = parser.parse_args()
    frames = [cv2.resize(frame, SIZE_PX, interpolation=cv2.INTER_CUBIC) for _, frame in Video(arguments.clip)]
    snapshots = [jpeg(cv2.resize(frame, (640, 360), interpolation=cv2.INTER_AREA), 50) for frame in frames[::7]]
    with tempfile.TemporaryDirectory() as name:
        folder, os.environ["XDG_STATE_HOME"] = Path(name), name
        video = through_the_page(frames, folder)
        print("one participant with JPEGs")
        baseline = host(folder / "jpeg", 1, 20, [(0, True, jpeg(frame, 90)) for frame in frames], JPEG_RATE, snapshots)
        print(f"{arguments.participants} participants with video")
        each = host(folder / "video", arguments.participants, 60 * arguments.minutes, video, RATE, snapshots)
    print(f"A participant with JPEGs takes {baseline / each:.1f} times the CPU of one with video, for half the frames.")


if __name__ == "__main__":
    main()
