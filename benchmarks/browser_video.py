"""Films stills with the page's own encoder, in Chromium, so that `real_people.py` can tell what that costs in accuracy.

    python benchmarks/browser_video.py PEOPLE OUT
    python benchmarks/real_people.py OUT/video --quick
    python benchmarks/real_people.py OUT/jpeg --quick

PEOPLE has sessions of 640×480 stills in the `folder` import format. Each still is scaled to 720 px high, widened to
1280, and filmed for half a second at 30 frames a second, with a sway and sensor noise. Its last frame is cut back to
the still's shape and takes its place: in `video` after the encoder, and in `jpeg` as a JPEG of quality 90. The encoder
meets a cut before every still, which no camera gives it.
"""

import http.server
import shutil
import sys
import threading
from importlib.resources import files
from pathlib import Path

import av
import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from gazekit.collector.web.messages import read_frames

SIZE_PX, MARGIN_PX, RATE, FRAMES, SWAY_PX, NOISE = (1280, 720), 160, 30, 15, 4, 2
FILM = """async (count) => {
  const [parts, format] = [[], { format: "I420", codedWidth: 1280, codedHeight: 720, timestamp: 0 }];
  const encoder = await (await import("./encoders.js")).openEncoder([1280, 720], ({ bytes }) => parts.push(bytes));
  const colorSpace = { matrix: "smpte170m", primaries: "bt709", transfer: "iec61966-2-1", fullRange: false };
  for (let number = 0; number < count; number++) {
    const frame = new VideoFrame(await (await fetch(`${number}`)).arrayBuffer(), { ...format, colorSpace });
    while (encoder.isBusy) await new Promise((resolve) => setTimeout(resolve, 2));
    encoder.add(frame, number * 33_333_000, number, number === 0);
    frame.close();
  }
  await encoder.close();
  await fetch("video", { method: "POST", body: new Blob(parts) });
}"""


class Camera(http.server.SimpleHTTPRequestHandler):
    """Serves the page's modules and the frames, and takes the video."""

    stills, video, noise = [], b"", np.random.default_rng(0).normal(0, NOISE, 3_000_000).round().astype(np.int8)

    @classmethod
    def frame(cls, number):
        """I420."""
        x, y = SWAY_PX * np.sin(number / 7), SWAY_PX * np.cos(number / 11) / 2
        shift = np.array([[1.5, 0, MARGIN_PX + 0.25 + x], [0, 1.5, 0.25 + y]])
        bgr = cv2.warpAffine(cls.stills[number // FRAMES], shift, SIZE_PX, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
        noise = cls.noise[number * 7919 % 10**6 :][: planes.size].reshape(planes.shape)
        return cv2.add(planes, noise, dtype=cv2.CV_8U)

    def do_GET(self):
        if not self.path[1:].isdigit():
            return super().do_GET()
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(self.frame(int(self.path[1:])).tobytes())

    def do_POST(self):
        Camera.video = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def film(page, paths, people, out):
    Camera.stills, decoder, decoded = [cv2.imread(str(path)) for path in paths], av.CodecContext.create("h264", "r"), {}
    page.evaluate(FILM, FRAMES * len(paths))
    for sent in read_frames(Camera.video, SIZE_PX):
        for frame in decoder.decode(av.Packet(sent.content)):
            decoded[sent.number // FRAMES] = sent.number, frame
    for path, (number, frame) in zip(paths, decoded.values(), strict=True):
        raw = av.VideoFrame.from_ndarray(Camera.frame(number), "yuv420p")
        for name, picture, quality in (("video", frame, 100), ("jpeg", raw, 90)):
            bgr = picture.to_ndarray(format="bgr24")[:, MARGIN_PX:-MARGIN_PX]
            cv2.imwrite(str(out / name / path.relative_to(people)), bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return 8 * len(Camera.video) / (FRAMES * len(paths) / RATE) / 1e6


def main():
    people, out = map(Path, sys.argv[1:])
    for name in ("video", "jpeg"):
        shutil.copytree(people, out / name)
    modules = str(files("gazekit.collector.web") / "page")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), lambda *a: Camera(*a, directory=modules))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-background-networking"]}
        page = playwright.chromium.launch(**options).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/style.css")
        sessions = [sorted(path.parent.rglob("*.jpg")) for path in sorted(people.rglob("labels.csv"))]
        # The host takes only so many frames at once.
        parts = [paths[start : start + 20] for paths in sessions for start in range(0, len(paths), 20)]
        print(f"{np.mean([film(page, paths, people, out) for paths in parts]):.2f} Mbit/s")


if __name__ == "__main__":
    main()
