"""A person at a real browser, whose camera is a clip; a client that is no browser; and networks between."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from gazekit.collector.web.messages import FRAME_HEADER
from gazekit.collector.web.network import tls_context
from gazekit.video.images import encode_jpeg

TOUCH = {"device_scale_factor": 2, "is_mobile": True, "has_touch": True}
DEVICES = {
    "phone": ((360, 740), TOUCH),
    "ipad": ((820, 1180), TOUCH | {"user_agent": "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Safari/605.1.15"}),
    "laptop": ((960, 600), {}),
    "tv": ((960, 540), {"user_agent": "Mozilla/5.0 (SMART-TV; Linux; Tizen 7.0)"}),
}

# An onlooker inside the page. It notes what is drawn on the stage, and at each press the number on the camera's frame.
ONLOOKER = """
const pen = CanvasRenderingContext2D.prototype;
window.drawn = { texts: {}, discs: {} };
window.pressed = [];
const after = (name, note) => {
  const original = pen[name];
  pen[name] = function (...values) { note.call(this, ...values); return original.apply(this, values); };
};
after("fillRect", () => (window.drawn = { texts: {}, discs: {} }));
after("fillText", (text, x, y) => (drawn.texts[text] = [x, y]));
const frameNumber = () => {
  const bars = new OffscreenCanvas(480, 16).getContext("2d");
  bars.drawImage(document.querySelector("video"), 0, 0);
  const bits = [...Array(10).keys()].map((bit) => (bars.getImageData(48 * bit + 24, 8, 1, 1).data[1] > 127) << bit);
  return bits.reduce((a, b) => a + b);
};
let circle = { radius: 0 };
after("arc", function (x, y, radius) {
  drawn.discs[this.fillStyle] = [x, y, radius];
  if (this.fillStyle !== "#b9ccff") return;
  circle = { x, y, radius, appeared: radius > circle.radius ? frameNumber() : circle.appeared };
});
addEventListener("pointerdown", () => {
  if (drawn.discs["#b9ccff"]) pressed.push([[circle.x, circle.y], circle.appeared, frameNumber(), frameNumber()]);
}, true);
"""


class Person:
    def __init__(self, browser, url, device, quirks, size):
        usual, options = DEVICES[device]
        viewport = dict(zip(("width", "height"), size or usual, strict=True))
        self.context = browser.new_context(
            permissions=["camera"], viewport=viewport, ignore_https_errors=True, **options
        )
        self.touches, self.scale = options.get("has_touch"), options.get("device_scale_factor", 1)
        self.errors, self.deadline_s = [], time.monotonic() + 180
        self.context.add_init_script(ONLOOKER + quirks)
        self.open(url)

    def open(self, url):
        """In a new tab."""
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.goto(url)

    def button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def reads(self, text):
        expect(self.page.get_by_text(text).locator("visible=true")).to_be_visible(timeout=40_000)

    def until(self, condition):
        """Polled from outside, since the page's policy forbids evaluating text."""
        while not (value := self.page.evaluate(f"() => {condition}")):
            self.wait(15)
        return value

    def wait(self, ms):
        assert time.monotonic() < self.deadline_s, (
            self.page.inner_text("body"),
            self.page.evaluate("drawn"),
            self.errors,
        )
        self.page.wait_for_timeout(ms)

    def describe(self, name=None):
        """A link's device needs no name."""
        self.page.locator("#choose:visible, #describe:visible").wait_for()
        if self.page.is_visible("#choose"):
            self.button("Add this device")
        if name:
            self.page.get_by_label("Name").fill(name)
        self.button("Save")
        self.button("It fits")

    def press(self, x=300, y=300):
        (self.page.touchscreen.tap if self.touches else self.page.mouse.click)(x / self.scale, y / self.scale)

    def keys(self, *keys, gap_ms=50):
        for key in keys:
            self.wait(gap_ms)
            self.page.keyboard.press(key)

    def go_on(self):
        """From a card to the recording, once a face is found."""
        self.until("drawn.texts['✓ Ready'] || drawn.texts['Move back a little.'] || drawn.texts.Recording")
        while not self.page.evaluate("drawn.texts.Recording"):
            self.page.keyboard.press("Enter")
            for _ in range(50):  # a second Enter would land in the recording
                self.wait(0 if self.page.evaluate("drawn.texts.Recording") else 25)

    def hit_circle(self, press=None):
        """Presses as the next circle becomes a dot. False once something else has come."""
        over = "!document.getElementById('panels').hidden || drawn.texts.Start || drawn.texts['Thank you']"
        if self.until(f"{over} ? 'over' : drawn.discs['#b9ccff']?.[2] < 8 * devicePixelRatio") == "over":
            return False
        (press or self.press)()
        self.until(f"{over} || !(drawn.discs['#b9ccff']?.[2] < 8 * devicePixelRatio)")
        return True

    def turn(self, back=False):
        """A quarter turn anticlockwise."""
        width, height = list(self.page.viewport_size.values())[:: -1 if back else 1]
        metrics = {"width": height, "height": width, "deviceScaleFactor": self.scale, "mobile": True}
        metrics["screenOrientation"] = (
            {"type": "portraitPrimary", "angle": 0} if back else {"type": "landscapePrimary", "angle": 90}
        )
        self.context.new_cdp_session(self.page).send("Emulation.setDeviceMetricsOverride", metrics)

    def finish(self):
        for _ in range(100):  # on a busy machine, a notice of a slow connection may come first
            if self.page.get_by_text("The camera is off").is_visible():
                break
            if not self.page.is_visible("#notice"):
                self.page.keyboard.press("Escape")
            self.wait(300)
        self.reads("The camera is off")
        assert not self.errors

    def kept_on_the_device(self):
        """How many records of unsent data there are."""
        return self.page.evaluate("""() => new Promise((resolve) => {
            indexedDB.open("gazekit").onsuccess = (opened) => {
              const counting = opened.target.result.transaction("unsent").objectStore("unsent").count();
              counting.onsuccess = () => resolve(counting.result);
            };
        })""")


@pytest.fixture(scope="module")
def chromium(clip):
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is missing")
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip.mjpeg}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*flags, "--disable-background-networking"])


@pytest.fixture
def visit(chromium):
    people = []

    def open_page(url, device="phone", quirks="", size=None):
        people.append(Person(chromium, url, device, quirks, size))
        return people[-1]

    yield open_page
    for person in people:
        person.context.close()


class Client:
    """Speaks to the server as the page of a phone does."""

    UPRIGHT = {"screen_px": [720, 1480], "stage_px": [720, 1300], "corner_px": [0, 100], "quarter_turns": 0}
    LARGER = UPRIGHT | {"screen_px": [1200, 1920]}
    PHONE = {"name": "phone", "kind": "phone", "layout": UPRIGHT, "mm_per_px": 0.1}
    OPENING = {"device": "phone", "participant": "p01", "layout": UPRIGHT, "frame_px": [64, 64]}

    @staticmethod
    def call(url, body=None):
        """The status, and the answer."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data, 30) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    @staticmethod
    def packed(time_ns, side_px=64):
        jpeg = encode_jpeg(np.full((side_px, side_px, 3), time_ns // 10**6 % 256, np.uint8))
        return FRAME_HEADER.pack(time_ns, 0, len(jpeg), 0, True) + jpeg

    def begin(self, url, opening):
        """Presses Start, and reports the first scene as shown."""
        status, answer = self.call(url + "record", opening)
        assert status == 200, answer
        visit = f"{url}visits/{answer['id']}/"
        reports = [{"kind": "shown", "time_ns": 1, "scene": 1}, {"kind": "key", "time_ns": 2}]
        scene = self.call(visit + "sync", {"now_ns": 2, "scene": 1, "reports": reports})[1]["scene"]
        shown = {"kind": "shown", "time_ns": 3, "scene": scene["id"]}
        self.call(visit + "sync", {"now_ns": 3, "scene": 2, "reports": [shown]})
        return visit

    def opening(self, url, kind="phone", layout=None):
        """Describes the device of a link's participant, and agrees."""
        greeting = self.call(url + "greeting")[1]
        layout = {"layout": layout or (self.UPRIGHT if kind == "phone" else self.LARGER)}
        assert self.call(url + "devices", self.PHONE | layout | {"kind": kind, "mm_per_px": 0.13}) == (200, kind)
        whose = {"device": kind, "participant": greeting["participant"], "agreed_to": greeting["consent"]}
        return self.OPENING | layout | whose

    def one_circle(self, url, kind="phone", is_filmed=True):
        """A whole session of the protocol one-point."""
        visit = self.begin(url, self.opening(url, kind))
        press = {"kind": "key", "time_ns": 1_500_000_000}
        self.call(visit + "sync", {"now_ns": 1_600_000_000, "scene": 2, "reports": [press]})
        self.call(visit + "frames", self.packed(1_490_000_000) * is_filmed + self.packed(10**8))
        assert self.call(visit + "end", {}) == (200, 1)

    @staticmethod
    def join(url, cookies=None):
        """Where the open link leads."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies or urllib.request.BaseHandler())
        with opener.open(url) as response:
            return response.url.partition("#")[0]


@pytest.fixture
def client():
    return Client()


@pytest.fixture
def invite(gazekit, start, study):
    """Runs `gazekit invite`, and returns each link's path, such as "abc/", by its name."""

    def run(*arguments):
        output = gazekit("invite", *arguments, "--study", study.root).stdout
        return dict(re.findall(r"(?m)^(\S+)  https?://\S+/([\w-]{22}/)", output))

    return run


@pytest.fixture
def serve_links(serve):
    """Starts `gazekit serve` for links alone. Returns its process, its address and the researcher's page."""

    def run(*options, **more):
        process, researchers_url = serve(*options, **more)
        return process, researchers_url.rsplit("/", 2)[0] + "/", researchers_url

    return run


@pytest.fixture
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


class SlowLink:
    """A line on loopback. All connections share one queue each way, as they do in a home's router."""

    def __init__(self, url, round_trip_s, bits_a_second):
        self.round_trip_s, self.bits_a_second, self.is_cut, self.sent_bytes = round_trip_s, bits_a_second, False, 0
        self._port, self._free_s, self._loop = urlsplit(url).port, [0, 0], asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        starting = asyncio.start_server(self._connect, "127.0.0.1", 0)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        self.url = url.replace(f":{self._port}/", f":{self._server.sockets[0].getsockname()[1]}/")

    async def _connect(self, reader, writer):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
            with contextlib.closing(far_writer):
                await asyncio.gather(self._carry(reader, far_writer, 0), self._carry(far_reader, writer, 1))

    async def _carry(self, reader, writer, way):
        while data := await reader.read(16_000):
            if self.is_cut:
                raise ConnectionResetError
            self.sent_bytes += len(data) * (way == 0)
            self._free_s[way] = max(self._free_s[way], self._loop.time()) + 8 * len(data) / self.bits_a_second
            self._loop.call_at(self._free_s[way] + self.round_trip_s / 2, writer.write, data)
            await asyncio.sleep(self._free_s[way] - self._loop.time() - self.round_trip_s / 2)
        await asyncio.sleep(self.round_trip_s)
        writer.close()

    def close(self):
        async def stop():
            self._server.close()
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@pytest.fixture
def slow_link():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(contextlib.closing(SlowLink(*arguments)))


PROXIES = {
    "nginx": (
        "daemon off; master_process off; pid pid; error_log stderr; events {{}} http {{ access_log off;"
        "client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path a; uwsgi_temp_path b; scgi_temp_path c;"
        "server {{ listen 127.0.0.1:{port} ssl; ssl_certificate {pem}; ssl_certificate_key {pem};"
        "location /gaze/ {{ proxy_pass http://127.0.0.1:{inner}/; }} }} }}",
        ["-p", ".", "-e", "stderr", "-c", "config"],
    ),
    "caddy": (
        "{{\n admin off\n auto_https off\n}}\nhttps://:{port} {{\n bind 127.0.0.1\n tls {pem} {pem}\n"
        " reverse_proxy /gaze/* 127.0.0.1:{inner}\n}}\n",
        ["run", "--adapter", "caddyfile", "--config", "config"],
    ),
}


@pytest.fixture(params=PROXIES)
def proxy(request, start, tmp_path, free_port, wait_for):
    """With HTTPS and its default limits. nginx takes the path off, and Caddy passes it on.

    Gives the public address, and the port behind it.
    """
    if not (program := shutil.which(request.param, path=os.environ["PATH"] + ":/usr/sbin")):
        pytest.skip(f"{request.param} is missing")
    tls_context(None, None)
    (config, arguments), port, inner, folder = PROXIES[request.param], free_port(), free_port(), tmp_path / "proxy"
    folder.mkdir()
    (folder / "config").write_text(config.format(port=port, inner=inner, pem=next(tmp_path.rglob("certificate.pem"))))

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, *arguments], cwd=folder, env={"HOME": folder}) as process:
        try:
            wait_for(listens)
            yield f"https://127.0.0.1:{port}/gaze/", inner
        finally:
            process.kill()
