"""The page in a real browser, with a clip as its camera."""

import asyncio
import math
import signal
import threading
from collections import Counter
from urllib.parse import urlsplit

import numpy as np
import pytest
from aiohttp import web

from gazekit.collector.web.guest import Guest
from gazekit.collector.web.host import Host
from gazekit.collector.web.server import Server
from gazekit.protocols.protocol import BUILT_IN
from gazekit.recording.live.log import Pressed

CIRCLES = 'kind = "circles"\ntargets = 4\nshrink_s = 0.9'
ACTIVITY = 'kind = "activity"'

# What is reported of Safari: an iPad's angle, blocked storage, and stamps on another clock.
SAFARI = """
Object.defineProperty(ScreenOrientation.prototype, "angle", { get: () => 90 });
Object.defineProperty(window, "localStorage", { get() { throw new DOMException("", "SecurityError"); } });
Object.defineProperty(Event.prototype, "timeStamp", { get: () => 0 });
"""


def test_a_phone_consents_describes_itself_and_records_circles_and_the_game(
    serve, protocol, visit, study, build, check_frames
):
    study.root.mkdir()
    (study.root / "consent.txt").write_text("Our <b>own</b> words.")
    _, url = serve("--participant", "Zoë", "--protocol", protocol(CIRCLES, ACTIVITY))
    person = visit(url)
    person.reads("Our <b>own</b> words.")
    person.button("I agree")
    person.describe("phone")
    person.button("Start recording")
    person.go_on()
    while person.hit_circle():
        pass
    person.go_on()
    bubbles = []
    for number in range(1, 5):
        person.wait(700)
        bubbles.append(person.until(f"drawn.texts[{number}]"))
        person.press(*bubbles[-1])
    person.until("drawn.texts['★ 4']")
    person.finish()

    samples, (session,) = build(), study.sessions()
    assert (session.participant, session.setup.consent.text) == ("Zoë", "Our <b>own</b> words.")
    assert session.device.screen_size_mm[0] == pytest.approx(360 * 53.98 / 320, abs=0.1)
    touches = [event.target_px for event in session.events() if event.source == "implicit"]
    assert np.abs(np.array(touches) - bubbles).max() < 2
    assert {(sample["source"], sample["event"]) for sample in samples} == {("explicit", "touch"), ("implicit", "touch")}
    assert check_frames(person.page.evaluate("pressed"), slack=5) >= 4
    person.page.reload()
    person.reads("with its camera above the screen")


def test_a_paused_phone_that_is_handed_on_asks_the_next_participant(serve, protocol, visit, study):
    server, url = serve("--consent", "--protocol", protocol(ACTIVITY))
    person = visit(url)
    person.describe("phone")
    person.button("Start recording")
    person.go_on()
    person.wait(1000)
    person.page.keyboard.press("Escape")
    person.until("drawn.texts.Paused")
    server.send_signal(signal.SIGINT)
    server.wait(30)
    serve("--participant", "p02", "--protocol", protocol(ACTIVITY), port=urlsplit(url).port)
    person.reads("The camera is off")
    person.button("Back")
    person.button("I agree")
    person.reads("Hello, p02")
    (session,) = study.sessions()
    assert session.ending and np.ptp(session.frame_times_ns()) < session.recorded_s()["implicit"] * 1e9 < 3e9

    tablet = visit(url, size=(400, 800))
    tablet.page.evaluate("localStorage.setItem(`gazekit device at ${location.pathname}`, 'phone')")
    tablet.page.reload()
    tablet.button("I agree")
    tablet.button("Start recording")
    tablet.button("Save")  # the host has noticed other hardware under the name
    tablet.button("It fits")
    tablet.reads("Hello, p02")
    assert [study.device("phone", name).screen_px for name in ("p01", "p02")] == [(720, 1480), (800, 1600)]


def test_a_lost_connection_and_a_killed_server_lose_no_press_and_repeat_none(serve, protocol, visit, study):
    options = "--protocol", protocol(ACTIVITY), "--consent", "--no-face-check"
    server, url = serve(*options)
    person = visit(url, "laptop")
    person.describe("laptop")
    person.button("Start recording")
    clicks = iter(range(100, 900, 20))

    def click_twice():
        for _ in range(2):
            person.wait(200)
            person.press(next(clicks), 400)

    def go_on_after_outage():
        person.until("document.getElementById('panels').hidden && !drawn.texts.Recording")
        person.go_on()

    person.go_on()
    click_twice()
    # The requests arrive but their answers are lost, so the page has to send them again.
    person.page.route("**/visits/**", lambda route: (route.fetch(), route.abort()))
    click_twice()
    person.reads("What is not sent yet is kept here")
    person.page.unroute_all(behavior="ignoreErrors")
    go_on_after_outage()
    click_twice()
    server.kill()
    click_twice()
    person.reads("The connection is lost")
    assert serve(*options, port=urlsplit(url).port)[1] == url
    go_on_after_outage()
    click_twice()
    person.finish()

    (session,) = study.sessions()
    events, times_ns = session.events(), session.frame_times_ns()
    assert [event.target_px for event in events] == [(x, 400) for x in range(100, 300, 20)]
    assert not any(event.rejected for event in events) and not session.damage()
    assert (np.diff(times_ns) > 0).all()
    assert max(np.abs(times_ns - event.time_ns).min() for event in events) < 400e6


def test_turning_the_phone_pauses_and_voids_the_moments_before(serve, protocol, visit, study):
    _, url = serve("--protocol", protocol(ACTIVITY), "--consent", "--no-face-check")
    person = visit(url)
    person.describe("phone")
    person.button("Start recording")
    person.go_on()
    person.press(200, 900)
    person.wait(1700)
    person.press(220, 900)
    person.turn()
    person.reads("The screen has turned")
    person.press(20, 20)
    person.reads("a quarter turn clockwise, so that it is upright")
    person.button("Finish")
    person.reads("Finish now?")
    person.button("Finish")
    person.reads("Your recording is saved")
    assert [(event.target_px, event.rejected) for event in study.sessions()[0].events()] == [
        ((200, 900), None),
        ((220, 900), "screen_changed"),
    ]


def test_safaris_quirks_cost_no_frame_and_misplace_no_press(serve, protocol, visit, study):
    _, url = serve("--protocol", protocol(ACTIVITY), "--consent", "--no-face-check")
    person = visit(url, quirks=SAFARI)
    person.describe("phone")
    person.button("Start recording")
    person.go_on()
    person.page.evaluate("() => document.querySelector('video').pause()")
    person.wait(1000)
    person.press(200, 900)
    person.wait(300)
    person.finish()
    (session,) = study.sessions()
    (event,), times_ns = session.events(), session.frame_times_ns()
    assert study.device("phone").screen.width_px == 720
    assert event.time_ns > times_ns[0] + 500e6 and np.abs(times_ns - event.time_ns).min() < 400e6


@pytest.mark.alone
def test_five_browsers_record_at_once(serve, protocol, visit, study):
    _, url = serve("--protocol", protocol(ACTIVITY), "--consent", "--no-face-check")
    people = []
    for number in range(5):
        people.append(visit(url, "laptop", size=(680, 440)))
        people[-1].describe(f"screen{number}")
    for person in people:
        person.button("Start recording")
    for person in people:
        person.go_on()
    for turn in range(3):
        for number, person in enumerate(people):
            person.go_on()
            person.press(100 + 10 * number, 200 + turn)
    for person in people:
        person.finish()
    sessions = study.sessions()
    assert Counter(session.device_name for session in sessions) == {f"screen{number}": 1 for number in range(5)}
    for number, session in enumerate(sessions):
        clicks = [record.point_px for record in session.records if isinstance(record, Pressed) and record.point_px]
        assert clicks == [(100 + 10 * number, 200 + turn) for turn in range(3)]
        assert len(session.frame_times_ns()) > 5 and session.ending
    assert max(session.info.started_utc.timestamp() for session in sessions) < min(
        session.info.started_utc.timestamp() + session.frame_times_ns()[-1] / 1e9 for session in sessions
    )


def test_the_live_dot_is_drawn_where_the_tracker_says_and_only_five_dots_are_stored(visit, study, wait_for):
    asked = []

    def open_tracker(participant, device_name, device, dots):
        asked.append((participant, device_name, device.screen.width_px, dots and len(dots.events())))
        return (
            (lambda frame_bgr, time_ns: (frame_bgr.shape[1::-1], ["Five dots: about 1.9 cm or 2.1° off"]))
            if len(asked) > 1
            else None
        )

    guest = Guest("p01", BUILT_IN["explicit"], consent_stated=True)
    host = Host(study, guest.plan, guest, has_model=lambda participant: True, open_tracker=open_tracker)
    loop, runner = asyncio.new_event_loop(), web.AppRunner(Server(host, "token", "researcher").app)
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def call(coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    call(runner.setup())
    call(web.TCPSite(runner, "127.0.0.1", 0).start())
    person = visit(f"http://127.0.0.1:{runner.addresses[0][1]}/token/")
    person.describe("phone")
    person.button("See your gaze")
    person.reads("No model yet")
    person.button("Back")
    person.button("See your gaze")
    person.button("Skip")
    assert math.dist(person.until("drawn.discs['#2f62e8']")[:2], (480, 384)) < 1
    person.page.route("**/frames", lambda route: route.abort())
    person.until("drawn.texts['Waiting for the connection']")
    person.page.unroute_all(behavior="ignoreErrors")
    person.until("drawn.discs['#2f62e8']")
    host.close()  # as after a long cut
    wait_for(lambda: person.wait(20) or len(asked) == 4)
    person.until("drawn.discs['#2f62e8']")
    person.page.evaluate("() => document.querySelector('video').srcObject.getTracks()[0].stop()")
    person.until("drawn.texts['The camera gives no picture.']")
    person.press()
    person.reads("Hello, p01")
    assert not study.recordings.exists()
    person.button("See your gaze")
    person.button("Show the dots")
    wait_for(lambda: asked[-1][-1])
    call(runner.cleanup())
    loop.call_soon_threadsafe(loop.stop)
    assert asked == [("p01", "phone", 720, None)] * 5 + [("p01", "phone", 720, 5)]
    assert [session.info.protocol for session in study.sessions()] == ["five-dots"]
