"""`gazekit collect` in real windows, with real input."""

import math
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pygame
import pytest

from gazekit.collector.consent import consent_now
from gazekit.collector.simulated import simulate_session
from gazekit.display.pygame_window import PygameWindow
from gazekit.display.screens import find_monitor, plausible_size_mm
from gazekit.protocols.protocol import BUILT_IN, Protocol
from gazekit.protocols.scene import AMBER, BLUE, GREEN, PALE_BLUE, RED, WHITE, Circle, Scene, Stage
from gazekit.protocols.steps.circles import Circles
from gazekit.recording.devices.device import Device
from gazekit.recording.live.log import Disturbed, Shown
from gazekit.recording.live.trials import trials_of
from gazekit.video.camera import Camera
from gazekit.video.encoder import Encoder
from gazekit.workflows import collect as api

SHRINK_S = 0.9
CIRCLES = f'kind = "circles"\ntargets = 3\nshrink_s = {SHRINK_S}'


@pytest.fixture
def collect(start, clip, desktop):
    return lambda *options, camera=clip.mp4: start("collect", "--camera", camera, "--consent", *options)


@pytest.fixture
def sitter(desktop, wait_for):
    class Sitter:
        def sees_card(self):
            """The preview's frame is green or amber once a face is found."""
            return desktop.find(GREEN, 1200) or desktop.find(AMBER, 1200)

        def sees_red_dot(self):
            """A TV's is a whole sign. A red frame around the preview reaches further down."""
            return (middle := desktop.find(RED, 10)) and middle[1] < 40

        def begin(self):
            wait_for(self.sees_card)
            wait_for(self.starts)

        def starts(self):
            """A second Return would land in the activity, so the first gets time to work on a busy machine."""
            desktop.do("key", "Return")
            return any(time.sleep(0.05) or self.sees_red_dot() for _ in range(40))

        def next_circle(self, over):
            """Where it is and when it will be a dot, from the screen alone. None once `over()`."""
            wait_for(lambda: over() or not desktop.find(PALE_BLUE, 4000))
            point = wait_for(lambda: over() or desktop.find(PALE_BLUE, 4000))
            dot_s = time.monotonic() + SHRINK_S - 0.04
            time.sleep(0.2)  # the first look may have caught it half drawn
            return None if point is True else (desktop.find(PALE_BLUE) or point, dot_s)

        def at(self, moment):
            time.sleep(max(0, moment - time.monotonic()))

    return Sitter()


def finished(process, code=0):
    output, errors = process.communicate(timeout=60)
    assert process.returncode == code and "Traceback" not in errors, errors
    return output + errors


def leave_full_screen(window_id):
    """Asks the window manager, as its own shortcut would, and then shrinks the window."""
    from Xlib import X, display, protocol

    screen = display.Display()
    state, full = (screen.intern_atom(f"_NET_WM_STATE{name}") for name in ("", "_FULLSCREEN"))
    message = protocol.event.ClientMessage(window=window_id, client_type=state, data=(32, [0, full, 0, 1, 0]))
    screen.screen().root.send_event(message, X.SubstructureRedirectMask)
    screen.create_resource_object("window", window_id).configure(x=40, y=40, width=700, height=500)
    screen.sync()
    screen.close()


def label(sample):
    return sample["target_x_px"], sample["target_y_px"]


@pytest.mark.parametrize("ui", ["pygame", "kivy"])
def test_each_click_in_time_is_one_sample_at_its_dot(ui, collect, protocol, sitter, desktop, build):
    process = collect("--ui", ui, "--protocol", protocol(CIRCLES), "--device", "laptop")
    sitter.begin()
    missed, dot_s = sitter.next_circle(process.poll)
    desktop.click(300, 300)
    sitter.at(dot_s + 0.62)
    desktop.click(300, 300)
    clicked = []
    while circle := sitter.next_circle(lambda: process.poll() is not None):
        sitter.at(circle[1])
        desktop.click(300, 300) if len(clicked) % 2 else desktop.do("key", "space")
        clicked.append(circle[0])
    output, samples = finished(process), build()
    assert "Recorded 3 samples" in output and "too early" in output and "dropped" in output
    assert len(samples) == 3 and {sample["event"] for sample in samples} == {"click", "key"}
    assert all(min(math.dist(label(sample), dot) for dot in clicked) < 2 for sample in samples)
    assert min(math.dist(label(sample), missed) for sample in samples[1:]) < 2


def test_a_sample_gets_the_frame_current_at_its_own_dot(study, clip, sitter, desktop, check_frames, monkeypatch):
    cameras, observations, over = [], [], threading.Event()
    monkeypatch.setattr(api, "Camera", lambda *arguments: cameras.append(Camera(*arguments)) or cameras[0])

    def current():
        return clip.number(cameras[0].peek().bgr)

    def take_part():
        sitter.begin()
        while circle := sitter.next_circle(over.is_set):
            appeared = current()
            sitter.at(circle[1] + (-0.12, 0.05, 0.25)[len(observations) % 3])
            before = current()
            desktop.do("key", "space")
            observations.append((circle[0], appeared, before, current()))

    with ThreadPoolExecutor() as pool:
        participant = pool.submit(take_part)
        participant.add_done_callback(lambda _: over.is_set() or pygame.event.post(pygame.Event(pygame.QUIT)))
        plan = Protocol(name="short", step=(Circles(targets=6, shrink_s=SHRINK_S),))
        try:
            api.collect(study, "p01", "laptop", consent_now("Yes?", "stated"), api.Options(plan, camera=clip.mp4))
        finally:
            over.set()
        participant.result()
    assert check_frames(observations, slack=1) >= 6


@pytest.mark.parametrize("ui", ["pygame", "kivy"])
def test_the_editor_labels_keys_with_the_caret_and_stores_no_text(ui, collect, protocol, sitter, desktop, study, build):
    process = collect("--ui", ui, "--protocol", protocol('kind = "activity"'), "--device", "laptop")
    sitter.begin()
    time.sleep(0.8)
    desktop.do("type", "--delay", 400, "secret")
    desktop.do("key", "Escape")
    sitter.begin()
    desktop.do("key", "--delay", 600, "Escape", "Escape")
    assert "collect --resume" in finished(process)
    keys = [event.target_px for event in study.sessions()[0].events()][:6]
    assert keys == sorted(keys) and len({y for _, y in keys}) == 1 and 40 < keys[5][0] - keys[0][0] < 70
    assert {(sample["source"], sample["event"]) for sample in build()} == {("implicit", "key")}
    assert not any(b"secret" in path.read_bytes() for path in study.root.rglob("*") if path.is_file())


@pytest.mark.parametrize("ui", ["pygame", "kivy"])
def test_a_trial_is_logged_where_and_while_it_shows(ui, collect, viewing_protocol, sitter, desktop, study, wait_for):
    process = collect("--ui", ui, "--protocol", viewing_protocol, "--device", "laptop")
    sitter.begin()
    wait_for(lambda: desktop.find(GREEN, 1200) or desktop.find(AMBER, 1200))  # the result, and then the card
    wait_for(lambda: not sitter.sees_red_dot())
    sitter.begin()
    onset_s = wait_for(lambda: desktop.find("#c800c8") and time.time())
    time.sleep(0.3)
    purple_px = desktop.find("#c800c8")
    time.sleep(2.2)
    desktop.click(300, 300)
    finished(process)
    (session,) = study.sessions()
    picture, text = trials_of(session)
    assert purple_px == pytest.approx(picture.corner_px + np.divide(picture.size_px, 6), abs=2)
    assert session.info.started_utc.timestamp() + picture.onset_ns / 1e9 == pytest.approx(onset_s, abs=0.3)
    assert picture.offset_ns - picture.onset_ns == pytest.approx(1.5e9, abs=2e8) and text.press_ns
    assert not session.events() and not (picture.is_interrupted or text.is_interrupted)


def test_a_remote_labels_the_focused_item(collect, protocol, sitter, desktop, build, wait_for):
    process = collect("--protocol", protocol('kind = "activity"'), "--device", "tv")
    sitter.begin()
    time.sleep(0.8)
    desktop.do("key", "--delay", 300, "Right", "Down")
    wait_for(lambda: desktop.find(BLUE)[1] > 330)
    focus = desktop.find(BLUE)
    time.sleep(0.8)
    desktop.do("key", "Return")
    time.sleep(0.5)
    process.terminate()
    finished(process)
    assert math.dist(label(build()[-1]), focus) < 5


def test_a_resized_window_pauses_and_resume_does_the_rest(collect, protocol, sitter, desktop, study, wait_for):
    process = collect("--protocol", protocol('kind = "holds"\ntargets = 4\nhold_s = 0.3'))
    sitter.begin()
    wait_for(lambda: study.sessions() and len(study.sessions()[0].events()) >= 2)
    leave_full_screen(int(desktop.do("getactivewindow")))
    wait_for(lambda: any(isinstance(record, Disturbed) for record in study.sessions()[0].records))
    process.send_signal(signal.SIGINT)
    finished(process)
    assert "screen_changed" in {event.rejected for event in study.sessions()[0].events()}
    process = collect("--resume")
    sitter.begin()
    assert "build-dataset" in finished(process)
    counted = [event.target_px for session in study.sessions() for event in session.events() if not event.rejected]
    assert len(set(counted)) == len(counted) == 4


def test_a_camera_that_disappears_ends_the_session_in_good_order(
    collect, clip, sitter, desktop, study, tmp_path, build
):
    camera = shutil.copy(clip.mp4, tmp_path / "camera.mp4")
    process = collect("--protocol", "validation", camera=camera)
    sitter.begin()
    time.sleep(2.5)
    camera.unlink()
    assert "What was recorded until then is kept" in finished(process, 1)
    (session,) = study.sessions()
    assert not session.ending.completed and not session.damage()
    assert len(build()) == sum(not event.rejected for event in session.events()) > 0


def test_forgetting_stops_a_recording_and_leaves_nothing(collect, sitter, gazekit, desktop, study, wait_for):
    process = collect("--protocol", "validation")
    sitter.begin()
    wait_for(lambda: list(study.recordings.rglob("*.mp4")))
    gazekit("forget", "p01", "--yes", "--study", study.root)
    assert "p01 has been forgotten" in finished(process, 1)
    assert not any(study.recordings.iterdir())


def test_a_participant_may_bring_other_hardware_under_a_name_that_others_use(collect, sitter, desktop, study, wait_for):
    theirs = Device(kind="laptop", screen={"width_px": 1920, "height_px": 1080})
    simulate_session(study, "other", "laptop", theirs, BUILT_IN["one-point"])
    process = collect("--participant", "p01", "--device", "laptop", "--protocol", "validation")
    sitter.begin()
    wait_for(lambda: study.sessions_at("p01", "laptop"))
    process.send_signal(signal.SIGINT)
    finished(process)
    assert (study.device("laptop", "other"), study.device("laptop", "p01").screen_px) == (theirs, desktop.size_px)


def test_twenty_kills_each_cost_less_than_a_second(collect, protocol, desktop, study, build, wait_for):
    rng, killed_s = random.Random(3), []
    holds = protocol('kind = "holds"\nhold_s = 0.2')
    for count in range(20):
        process = collect("--protocol", holds, "--no-face-check")
        wait_for(lambda n=count: len(study.session_folders()) > n or desktop.do("key", "Return") or time.sleep(0.05))
        time.sleep(rng.uniform(0, 2))
        process.kill()
        killed_s.append(time.time())
        process.wait()
    events = 0
    for session, kill_s in zip(study.sessions(), killed_s, strict=True):
        times_ns = session.frame_times_ns()
        started_ns = [record.time_ns for record in session.records if isinstance(record, Shown)][:1]
        if kept_ns := [*started_ns, *times_ns]:
            assert kill_s - session.info.started_utc.timestamp() - kept_ns[-1] / 1e9 < 1
        assert all(frame is not None for _, frame in session.frames(range(len(times_ns)))) and not session.damage()
        events += sum(not event.rejected for event in session.events())
    assert events >= 5 and len(build()) >= events - 2  # the clip blinks


def test_a_full_disk_ends_the_session_with_what_it_has(start, clip, sitter, study, build, unshare):
    study.root.mkdir()
    script = 'mount -t tmpfs -o size=700k tmpfs "$0"; "$@"; code=$?; cp -a "$0" "$0.kept"; exit $code'
    options = "--protocol", "validation", "--camera", clip.mp4, "--consent"
    process = start("collect", *options, through=[*unshare, "--mount", "sh", "-c", script, study.root])
    sitter.begin()
    assert "No space left on device" in finished(process, 1)
    study.root.with_suffix(".kept").replace(study.root)
    (session,) = study.sessions()
    assert len(build()) == sum(not event.rejected for event in session.events()) > 0


def test_nothing_starts_without_a_face(collect, desktop, study, tmp_path, wait_for):
    encoder = Encoder(tmp_path / "wall.mp4", (160, 120), 23)
    for number in range(30):
        encoder.write(np.full((120, 160, 3), 100 + 3 * number, np.uint8), number * 33_000_000)
    encoder.close()
    process = collect(camera=tmp_path / "wall.mp4")
    wait_for(lambda: desktop.find(RED, 2000) and not desktop.find(WHITE, 2000))
    desktop.do("key", "--delay", 400, "Return", "Return", "Escape")
    assert "Nothing was recorded" in finished(process)
    assert not study.root.exists()


def test_bad_starts_say_what_to_do_and_change_nothing(gazekit, desktop, clip, study):
    def refusal(*options):
        return gazekit("collect", "--study", study.root, *options, code=1).stderr

    assert "--consent" in refusal("--camera", clip.mp4)
    assert "Camera 57 can't be opened" in refusal("--camera", 57)
    assert "Did you mean 'explicit'" in refusal("--protocol", "explict")
    assert not study.root.exists()
    gazekit("calibrate", "--device", "laptop", "--screen-px", "1920x1080", "--study", study.root)
    assert "Did you mean 'laptop'" in refusal("--device", "labtop", "--consent")
    assert "but this one has 1024×640" in refusal("--camera", clip.mp4, "--consent")
    assert "no monitor 2" in refusal("--camera", clip.mp4, "--consent", "--monitor", 2)
    assert not study.recordings.exists()


def test_a_size_that_macos_has_made_up_is_not_believed():
    assert plausible_size_mm(1920, 1080, 677, 381) is None


def test_the_pointer_is_hidden_only_while_viewing(desktop):
    with PygameWindow(Stage("laptop", 1024, 640), find_monitor()) as window:
        for source in (None, "viewing", "implicit"):
            window.show(Scene((), source=source))
            assert pygame.mouse.get_visible() == (source != "viewing")


def test_a_scaled_window_and_a_gamepad_report_in_the_stages_terms(desktop, wait_for):
    presses = []
    with PygameWindow(Stage("tv", 2048, 1280), find_monitor()) as window:
        window.show(Scene((Circle(600, 400, 40, RED),)))
        point = wait_for(lambda: window.presses() or desktop.find(RED))
        desktop.click(*point)
        pygame.event.post(pygame.Event(pygame.JOYHATMOTION, value=(0, 1)))
        for tilt in (0.7, 0.9, 0.1):
            pygame.event.post(pygame.Event(pygame.JOYAXISMOTION, axis=0, value=tilt))
        for button in (0, 13):
            pygame.event.post(pygame.Event(pygame.JOYBUTTONDOWN, button=button))
        wait_for(lambda: presses.extend(window.presses()) or len(presses) == 5)
    assert math.dist(point, (300, 200)) < 1
    assert [press.point_px for press in presses if press.point_px] == [(600, 400)]
    assert [press.key for press in presses if press.kind == "key"] == ["up", "right", "enter", "left"]
