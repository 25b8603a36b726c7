import contextlib
import itertools
import sys
import time
import types
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from gazekit.errors import GazekitError
from gazekit.video.camera import Camera, now_ns
from gazekit.video.encoder import Encoder


@pytest.fixture
def clip(tmp_path):
    """Five frames, 40 ms apart, each brighter by 40."""
    with contextlib.closing(Encoder(tmp_path / "clip.mp4", (64, 48), 10)) as encoder:
        for number in range(5):
            encoder.write(np.full((48, 64, 3), 40 * number, np.uint8), number * 40_000_000)
    return tmp_path / "clip.mp4"


def test_a_video_loops_and_never_runs_ahead_of_its_own_pace(clip, wait_for):
    frames, start_ns = [], now_ns()
    with Camera(clip) as camera:
        camera.on_frame = frames.append
        wait_for(lambda: len(frames) >= 12)
    levels = [round(frame.bgr.mean() / 40) for frame in frames]
    assert all(later == (earlier + 1) % 5 for earlier, later in itertools.pairwise(levels))
    assert all(frame.time_ns - start_ns >= frame.number * 39_000_000 for frame in frames)


def test_a_slow_reader_gets_the_newest_frame_and_none_twice(clip, wait_for):
    with Camera(clip) as camera:
        first = camera.read()
        newest = wait_for(lambda: camera.peek().number > first.number + 3 and camera.peek())
        assert newest.number <= camera.read().number < camera.read().number


class Capture:
    """Ignores every setting, as many drivers do."""

    plugged, released = True, False

    def isOpened(self):
        return True

    def set(self, *_):
        return False

    def read(self):
        time.sleep(0.01)
        return (True, np.zeros((48, 64, 3), np.uint8)) if self.plugged else (False, None)

    def release(self):
        self.released = True


@pytest.fixture
def capture(monkeypatch):
    capture = Capture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: capture)
    return capture


def test_a_camera_outlasts_a_slow_start_and_a_broken_frame(capture, wait_for):
    failed, good = (False, None), capture.read()
    reads = [failed, failed, good, cv2.error(), good]
    capture.read = Mock(side_effect=itertools.chain(reads, itertools.repeat(failed)))
    with Camera(0) as camera:
        wait_for(lambda: camera.peek().number > 0)


def test_an_unplugged_camera_is_reported_and_released(capture, monkeypatch):
    with Camera("2") as camera, pytest.raises(GazekitError, match="Camera 2 gives no pictures"):
        assert camera.size_px == (64, 48)
        monkeypatch.setattr("gazekit.video.camera.SILENCE_LIMIT_S", 0.2)
        capture.plugged = False
        for _ in range(5):
            camera.read()
    assert capture.released


@pytest.mark.parametrize(("source", "message"), [(57, "Camera 57 can't be opened"), ("gone.mp4", "gone.mp4 can't be")])
def test_a_missing_camera_is_named(source, message):
    with pytest.raises(GazekitError, match=message):
        Camera(source)


def test_on_macos_opening_waits_for_the_answer_to_the_systems_question(monkeypatch):
    """With stand-ins for OpenCV's capture and for AVFoundation."""
    statuses = [0, 0, 3]
    cameras = types.SimpleNamespace(authorizationStatusForMediaType_=lambda _: statuses.pop(0))
    monkeypatch.setitem(sys.modules, "objc", types.SimpleNamespace(lookUpClass=lambda _: cameras))
    monkeypatch.setattr("sys.platform", "darwin")
    picture = np.zeros((48, 64, 3), np.uint8)

    def capture(index):
        is_allowed = not statuses
        return Mock(isOpened=lambda: is_allowed, read=lambda: (True, picture))

    monkeypatch.setattr("cv2.VideoCapture", capture)
    with Camera(0) as camera:
        assert camera.size_px == (64, 48)


class Driver(Capture):
    """A webcam that has 720p only as MJPG at 30 frames a second, behind what OpenCV's source says of each system."""

    def __init__(self, system):
        self.system, self.settings = system, {}

    def set(self, setting, value):
        is_size = setting in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        if self.system == "DirectShow" and setting != cv2.CAP_PROP_FOURCC:
            self.settings.pop(cv2.CAP_PROP_FOURCC, None)
        if not (self.system == "Video4Linux" and is_size and cv2.CAP_PROP_FOURCC not in self.settings):
            self.settings[setting] = value


@pytest.mark.parametrize("system", ["DirectShow", "Video4Linux"])
def test_the_request_for_mjpg_outlasts_those_for_the_size_and_the_rate(monkeypatch, system):
    driver = Driver(system)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: driver)
    Camera(0).close()
    settings = cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS
    assert list(map(driver.settings.get, settings)) == [cv2.VideoWriter.fourcc(*"MJPG"), 1280, 720, 30]
