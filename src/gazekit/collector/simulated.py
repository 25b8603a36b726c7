"""A simulated participant, who sits through the real protocol and recorder on a virtual clock."""

import itertools
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from gazekit.choices import Kind
from gazekit.collector.recorder import Destination, Judge, Recorder, session_info
from gazekit.collector.simulated_face import CartoonFace
from gazekit.geometry.arrays import Floats, Image
from gazekit.progress import Progress, silent
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.scene import SECOND_NS, Point, Press, Scene, Stage
from gazekit.recording.devices.device import Device
from gazekit.recording.live.setup import Setup
from gazekit.recording.study import Study
from gazekit.video.camera import Frame

FRAME_PERIOD_NS, VIEWING_PERIOD_NS = SECOND_NS // 10, SECOND_NS // 30
SACCADE_DELAY_NS = 200_000_000
DISTANCE_MM: dict[Kind, float] = {"phone": 320, "tablet": 420, "laptop": 550, "desktop": 650, "tv": 1300}
_FRAMES_BEFORE_PRESS = 3
"""A shrinking circle's earlier frames are never used, so they are not drawn."""

Film = Callable[[Point, int], Image]
"""From where the participant looks, and the time, to the camera's picture."""
Viewer = Callable[[Scene], Sequence[tuple[Point, float]]]
"""From a trial's scene to where the participant looks in it, and for how many seconds."""


class SimulatedParticipant:
    """A cartoon in front of `device`. Its name decides its looks, and `seed` how its head drifts."""

    def __init__(self, name: str, device: Device, seed: int = 0) -> None:
        self._device, self._screen = device, device.screen_geometry()
        self._lens = device.intrinsics((device.camera.width_px or 640, device.camera.height_px or 480))
        self._face = CartoonFace(np.random.default_rng(zlib.crc32(name.encode())))
        rng = np.random.default_rng(seed)
        self._periods_s, self._phases_rad = rng.uniform(7, 23, 6), rng.uniform(0, 2 * np.pi, 6)

    def frame(self, look_screen_px: Point, time_ns: int = 0) -> Image:
        """What the device's camera sees while the participant looks at this point."""
        sway = np.sin(2 * np.pi * time_ns / SECOND_NS / self._periods_s + self._phases_rad)
        head_camera_mm = DISTANCE_MM[self._device.kind] * (np.array([0, -0.03, 1]) + sway[:3] * [0.04, 0.025, 0.05])
        look_camera_mm = self._screen.to_camera_mm(np.array(look_screen_px, float))
        frame_bgr = self._face.draw(self._lens, _rotation(sway[3:] * [2, 3, 1.5]), head_camera_mm, look_camera_mm)
        return cv2.flip(frame_bgr, 1) if self._device.camera.mirrored else frame_bgr


def simulate_session(
    study: Study,
    participant: str,
    device_name: str,
    device: Device,
    plan: Protocol,
    seed: int = 0,
    progress: Progress = silent,
    viewer: Viewer = lambda scene: [],
    judge: Judge | None = None,
    film: Film | None = None,
) -> Path:
    """Records one session and returns its folder. A device that is new to the study is described there."""
    stage = Stage(device.kind, device.screen.width_px, device.screen.height_px)
    setup = Setup(front_end="simulated", consent=None, stage=stage, plan=plan, seed=seed)
    recorder = Recorder.start(Destination(study, participant, device_name, device), setup, session_info(plan.name))
    recorder.judge = judge or recorder.judge
    sitter = _Responder(
        recorder, film or SimulatedParticipant(participant, device, seed).frame, np.random.default_rng(seed), viewer
    )
    while not recorder.runner.finished:
        sitter.watch_scene()
        progress(f"Simulating {participant} at {device_name}", round(100 * recorder.runner.share_done), 100)
    assert recorder.writer is not None
    recorder.writer.end(completed=True)
    return recorder.writer.folder


class _Responder:
    """Reacts to each scene as a willing person would."""

    def __init__(self, recorder: Recorder, film: Film, rng: np.random.Generator, viewer: Viewer) -> None:
        self._recorder, self._frame, self._rng, self._viewer = recorder, film, rng, viewer
        self._stage = recorder.runner.stage
        self._now_ns, self._frame_numbers = 0, itertools.count()
        self._look_px: Point = (self._stage.width / 2, self._stage.height / 2)
        self._scene_id = 0

    def watch_scene(self) -> None:
        runner = self._recorder.runner
        scene, onset_ns = runner.scene, self._now_ns
        if runner.scene_id != self._scene_id:
            self._scene_id = runner.scene_id
            self._recorder.shown(runner.scene_id, onset_ns)
        if scene.source == "implicit":
            self._use_activity(scene)
        elif scene.trial:
            self._view(scene)
        elif scene.question:
            self._now_ns += FRAME_PERIOD_NS
            self._film(self._look_px, onset_ns, self._now_ns)
            time.sleep(0.05)  # the judge works in real time
        elif scene.target and scene.target.kind == "circle":
            self._now_ns += scene.target.ready_ns + round(self._rng.uniform(-0.05, 0.3) * SECOND_NS)
            self._film(scene.target.point_px, self._now_ns - _FRAMES_BEFORE_PRESS * FRAME_PERIOD_NS, self._now_ns)
            self._point(scene.target.point_px)
        elif scene.duration_ns:
            self._now_ns += scene.duration_ns + 1
            if scene.target:
                self._film(scene.target.point_px, onset_ns + scene.target.ready_ns, self._now_ns)
        else:
            self._recorder.press(Press("key", self._now_ns, key="enter"))
        self._recorder.tick(self._now_ns)
        self._now_ns += 1_000_000

    def _use_activity(self, scene: Scene) -> None:
        """Looks at the caret and types, or looks somewhere and presses there."""
        start_ns, em = self._now_ns, self._stage.em
        self._now_ns += round(self._rng.uniform(0.7, 0.95) * SECOND_NS)
        x, y = self._rng.uniform([em, 3 * em], [self._stage.width - em, self._stage.height - em]).tolist()
        focus_px = scene.focus_px if self._rng.random() < 0.4 else None
        self._film(self._look_px, start_ns, start_ns + SACCADE_DELAY_NS)
        self._film(focus_px or (x, y), start_ns + SACCADE_DELAY_NS, self._now_ns)
        if focus_px:
            self._recorder.press(Press("key", self._now_ns))
            self._recorder.press(Press("text", self._now_ns, text="and so on "))
        else:
            self._point((x, y))

    def _view(self, scene: Scene) -> None:
        onset_ns = self._now_ns
        for point_px, seconds in self._viewer(scene) or [(self._look_px, (scene.duration_ns or SECOND_NS) / SECOND_NS)]:
            start_ns, self._now_ns = self._now_ns, self._now_ns + round(seconds * SECOND_NS)
            self._film(point_px, start_ns, self._now_ns, VIEWING_PERIOD_NS)
        if scene.duration_ns is None:
            self._recorder.press(Press("key", self._now_ns))
        self._now_ns = max(self._now_ns, onset_ns + (scene.duration_ns or 0)) + 1

    def _point(self, point_px: Point) -> None:
        self._recorder.press(Press("touch" if self._stage.handheld else "click", self._now_ns, point_px))

    def _film(self, look_px: Point, start_ns: int, end_ns: int, period_ns: int = FRAME_PERIOD_NS) -> None:
        """The last frame comes just before `end_ns`."""
        self._look_px = look_px
        for time_ns in reversed(range(end_ns - period_ns // 10, start_ns, -period_ns)):
            frame_bgr = self._frame(look_px, time_ns)
            self._recorder.add_frame(Frame(next(self._frame_numbers), time_ns, frame_bgr))


def _rotation(angles_deg: Floats) -> Floats:
    return np.asarray(cv2.Rodrigues(np.radians(angles_deg))[0], np.float64)
