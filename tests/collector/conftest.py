import contextlib
import math
import re
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

from gazekit.recording.study import Study
from gazekit.video.decoder import Video
from gazekit.video.encoder import Encoder


class NumberedClip:
    """A real face at 30 frames a second. Each frame shows its own number, as ten black or white bars."""

    SIZE_PX, FRAMES, BAR_PX = (480, 384), 300, 48

    def __init__(self, source, folder):
        faces = [cv2.resize(frame, self.SIZE_PX) for _, frame in Video(source)]
        self.mp4, self.mjpeg = folder / "numbered.mp4", folder / "numbered.mjpeg"
        with contextlib.closing(Encoder(self.mp4, self.SIZE_PX, 23)) as encoder, self.mjpeg.open("wb") as mjpeg:
            for number in range(self.FRAMES):
                frame = faces[number % len(faces)].copy()
                frame[:16] = np.repeat([255 * (number >> bit & 1) for bit in range(10)], self.BAR_PX)[:, None]
                encoder.write(frame, number * 10**9 // 30)
                mjpeg.write(cv2.imencode(".jpg", frame)[1].tobytes())

    def number(self, frame):
        return sum(int(frame[8, bit * self.BAR_PX + self.BAR_PX // 2, 1] > 127) << bit for bit in range(10))

    def ahead(self, number, other):
        """By how many frames `number` comes after `other`, in a clip that loops."""
        return (number - other + self.FRAMES // 2) % self.FRAMES - self.FRAMES // 2


@pytest.fixture(scope="session")
def clip(shared, tmp_path_factory):
    return NumberedClip(shared / "real/faces/grid_bbaf2n.mpg", tmp_path_factory.mktemp("clip"))


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture
def protocol(tmp_path):
    """Writes a protocol file with a step for each TOML text."""

    def write(*steps):
        path = tmp_path / "mine.toml"
        path.write_text("".join(f"[[step]]\n{step}\n" for step in steps))
        return path

    return write


@pytest.fixture
def start(study, tmp_path, monkeypatch):
    """Starts the real command on the study, and kills it after the test."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with contextlib.ExitStack() as stack:
        # A shell's background job ignores Ctrl+C, and would hand that on.
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))

        def run(*arguments, through=()):
            command = [*through, sys.executable, "-m", "gazekit", *map(str, arguments), "--study", study.root]
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
            stack.callback(process.kill)
            return process

        yield run


@pytest.fixture
def build(study):
    """Builds the study, and returns its samples."""
    from gazekit.dataset.build.builder import build_dataset
    from gazekit.dataset.settings import BuildSettings

    def run(**settings):
        columns = ["device", "session", "source", "event", "frame", "time_ns", "target_x_px", "target_y_px"]
        return build_dataset(study, BuildSettings(**settings), jobs=1).dataset.table(columns).to_pylist()

    return run


@pytest.fixture
def serve(start):
    """Starts `gazekit serve`, and returns its process and pairing URL."""

    def run(*options, port=0, through=()):
        process = start("serve", "--port", port, *options, through=through)
        for line in process.stdout:
            if url := re.search(r"https?://\S+", line):
                return process, url[0]
        raise AssertionError(process.stderr.read())

    return run


@pytest.fixture
def check_frames(study, clip, build):
    """Holds each explicit sample's frame against what an onlooker saw on the camera: for each dot, the frame's number
    once its circle had appeared, just before the press, and just after."""

    def check(observations, slack):
        (session,) = study.sessions()
        numbers = [clip.number(frame) for _, frame in session.frames(range(len(session.frame_times_ns())))]
        counts = {}
        for align in ("window", "same-frame"):
            samples = [sample for sample in build(align=align) if sample["source"] == "explicit"]
            for sample in samples:
                label, frame = (sample["target_x_px"], sample["target_y_px"]), int(sample["frame"])
                befores = [  # a dot may have been shown more than once
                    before
                    for dot, appeared, before, after in observations
                    if math.dist(dot, label) < 2
                    and clip.ahead(numbers[frame], appeared) >= 0
                    and clip.ahead(numbers[frame], after) <= slack
                ]
                assert befores, (sample, numbers[frame], observations)
                if align == "same-frame":  # by default, a blink at the press is replaced by an earlier frame
                    for later in numbers[frame + 1 : frame + 2]:
                        assert any(clip.ahead(later, before) > -slack for before in befores)
            counts[align] = len(samples)
        assert counts["same-frame"] >= counts["window"] / 2
        return counts["window"]

    return check


@pytest.fixture
def viewing_protocol(protocol, tmp_path):
    """A check, then a picture that is purple at its top left and green elsewhere, and a text until a press."""
    picture_bgr = np.full((300, 600, 3), (0, 200, 0), np.uint8)
    picture_bgr[:100, :200] = (200, 0, 200)
    cv2.imwrite(tmp_path / "flag.png", picture_bgr)
    (tmp_path / "trials.csv").write_text("image,text,seconds\nflag.png,,1.5\n,<b>Words</b>,\n")
    check = 'kind = "five-dots"\ndots = 3\nhold_s = 0.3\ntries = 0'
    return protocol(check, 'kind = "trials"\nstimuli = "trials.csv"\ncross_s = 0.3')
