"""The page far from its host: over a link, behind a proxy, on a slow line, and closed halfway."""

import re

import av
import numpy as np
import pandas as pd
import pytest

from gazekit.collector.links.store import LinkStore
from gazekit.recording.live.log import Issued, Shown
from gazekit.recording.live.trials import trials_of

ACTIVITY = 'kind = "activity"'


def circles(targets):
    return f'kind = "circles"\ntargets = {targets}\nshrink_s = 0.9'


def started(person, name="phone"):
    person.describe(name)
    person.button("Start recording")
    person.go_on()
    return person


def counted(study):
    return [event.target_px for session in study.sessions() for event in session.events() if not event.rejected]


def test_from_prolific_through_a_proxy_to_the_completion_address(proxy, invite, serve_links, visit, protocol, study):
    public_url, port = proxy
    options = "--public-url", public_url, "--completion-url", f"{public_url}done?code={{id}}"
    path = invite("--open", "--protocol", protocol(circles(2)), *options)["open"]
    _, _, researchers_url = serve_links("--public-url", public_url, port=port)
    researcher, person = visit(researchers_url, "laptop"), visit(f"{public_url}{path}?id=%3Cb%3E7%20%26")
    person.reads("This is the consent of web-")
    person.button("I agree")
    started(person, None)
    researcher.reads("Recording on phone")
    while person.hit_circle():
        pass
    person.reads("Your recording is saved")
    assert len(counted(study)) == 2
    researcher.reads("0 connected, 1 done, 0 to record again, of 1.")
    person.button("Complete the study")
    person.page.wait_for_url(f"{public_url}done?code=%3Cb%3E7%20%26")
    assert len(study.sessions()[0].frame_times_ns()) > 20 and not person.errors + researcher.errors


def test_the_page_shows_what_is_next_and_lets_its_participant_withdraw(invite, serve_links, visit, protocol, study):
    path = invite("p01", "--devices", "phone,laptop", "--days", 2, "--protocol", protocol(circles(1)))["p01"]
    person = visit(serve_links("--no-face-check")[1] + path)
    person.button("I agree")
    started(person, None)
    while person.hit_circle():
        pass
    person.reads("The camera is off")
    person.button("Back")
    person.reads("Day 1: your phone (done)")
    person.reads("Next: open this link on your laptop.")
    assert not person.page.is_visible("#watch")
    person.button("Withdraw")
    person.button("Delete everything")
    person.reads("Your recordings have been deleted.")
    assert not any(study.recordings.iterdir())


@pytest.mark.parametrize(
    ("quirks", "codec", "is_from_the_page"),
    [
        ("", "h264", True),
        (
            "VideoEncoder.isConfigSupported = async ({ codec }) => ({ supported: codec.startsWith('vp09') });",
            "vp9",
            True,
        ),
        ("delete window.VideoEncoder;", "h264", False),
    ],
)
def test_video_is_stored_as_the_browser_encoded_it_and_builds(
    quirks, codec, is_from_the_page, serve, protocol, visit, study, check_frames
):
    person = started(visit(serve("--consent", "--protocol", protocol(circles(4)))[1], quirks=quirks))
    while person.hit_circle():
        pass
    person.reads("The camera is off")
    for path in study.recordings.rglob("*.mp4"):
        with av.open(path) as video:
            assert video.streams.video[0].codec_context.name == codec
        assert (b"x264" not in path.read_bytes()) == is_from_the_page
    assert check_frames(person.page.evaluate("pressed"), slack=5) >= 3 and not person.kept_on_the_device()


@pytest.mark.alone
def test_a_slow_line_neither_pauses_the_circles_nor_loses_a_frame(serve, protocol, visit, study, slow_link):
    line = slow_link(serve("--consent", "--protocol", protocol(circles(6)))[1], 0.3, 10**6)
    person = started(visit(line.url))
    while person.hit_circle():
        pass
    person.reads("Your recording is saved")
    assert len(counted(study)) == 6
    (session,) = study.sessions()
    sources = {record.scene: record.source for record in session.records if isinstance(record, Issued)}
    shown = "".join("r" if sources.get(r.scene) else "-" for r in session.records if isinstance(r, Shown))
    times_ns = session.frame_times_ns()
    assert re.fullmatch("-*r+-*", shown) and len(times_ns) > 0.8 * 30 * np.ptp(times_ns) / 1e9


def test_typing_shows_before_the_host_has_heard_of_it(serve, protocol, visit, slow_link):
    line = slow_link(serve("--consent", "--no-face-check", "--protocol", protocol(ACTIVITY))[1], 0, 10**8)
    person = started(visit(line.url, "laptop"), "laptop")
    line.is_cut = True
    person.page.keyboard.type("Zq")
    assert person.page.evaluate("drawn.texts.Z && drawn.texts.q")
    person.reads("The connection is lost, or very slow.")


def test_what_is_unsent_survives_a_wrong_host_and_closing_and_the_rest_is_offered(
    invite, serve_links, protocol, visit, study, slow_link, gazekit
):
    path = invite("p01", "--protocol", protocol(circles(5)))["p01"]
    line = slow_link(serve_links("--no-face-check")[1], 0, 10**8)
    person, links = visit(line.url + path), LinkStore(study)
    person.page.route("**/frames", lambda route: route.abort())
    person.button("I agree")
    started(person, None)
    while len(counted(study)) < 2:
        person.hit_circle()
    person.until("drawn.discs['#b9ccff']?.[2] > 30")
    line.is_cut = True
    person.hit_circle()
    (link,) = links.of("p01")
    links.remove("p01")  # as for a host on another study
    line.is_cut = False
    person.reads("It may be serving another study")
    assert person.kept_on_the_device() and not len(study.sessions()[0].frame_times_ns())
    person.page.close()
    person.open(f"{line.url}{links.save(link.model_copy(update={'token': 'another'})).token}/")
    person.button("phone")
    person.reads("Continue (60% done)")
    (first,) = study.sessions()
    assert first.ending and not person.kept_on_the_device()
    assert max(np.abs(first.frame_times_ns() - event.time_ns).min() for event in first.events()) < 200e6
    assert "1 unfinished" in gazekit("status", "--study", study.root).stdout
    person.button("Continue (60% done)")
    person.go_on()
    while person.hit_circle():
        pass
    person.reads("Your recording is saved")
    assert len(counted(study)) == 5
    assert len(set(counted(study))) == 5 and "unfinished" not in gazekit("status", "--study", study.root).stdout


def test_a_restart_of_the_host_loses_no_circle_and_counts_none_twice(serve, protocol, visit, study, free_port):
    options, port = ("--consent", "--no-face-check", "--protocol", protocol(circles(4))), free_port()
    server, url = serve(*options, port=port)
    person = started(visit(url))
    person.hit_circle()
    person.until("drawn.discs['#b9ccff']?.[2] > 30")
    server.kill()
    person.hit_circle()
    person.reads("The connection is lost")
    serve(*options, port=port)
    person.until("document.getElementById('panels').hidden && !drawn.texts.Recording")
    person.go_on()
    while person.hit_circle():
        pass
    person.reads("Your recording is saved")
    assert len(counted(study)) == 4
    (session,) = study.sessions()
    times_ns = session.frame_times_ns()
    assert len(set(counted(study))) == 4 and all(frame is not None for _, frame in session.frames(range(len(times_ns))))
    assert max(np.abs(times_ns - event.time_ns).min() for event in session.events()) < 200e6


def test_a_check_and_trials_run_over_a_link(invite, serve_links, visit, viewing_protocol, study, client, tmp_path):
    links = invite("p01", "--protocol", viewing_protocol) | invite("p02")
    (tmp_path / "flag.png").unlink()
    root = serve_links("--no-face-check")[1]
    person = visit(root + links["p01"])
    person.button("I agree")
    started(person, None)
    person.until("Object.keys(drawn.texts).some((text) => /^(Tracking error|Your eyes)/.test(text))")
    person.until("drawn.texts['Look and see']")
    person.go_on()
    colour = "[...document.querySelector('canvas').getContext('2d').getImageData(20, 580, 1, 1).data].join()"
    person.until(f"{colour} === '200,0,200,255'")
    person.until("drawn.texts['<b>Words</b>']")
    assert person.page.evaluate("getComputedStyle(document.querySelector('canvas')).cursor") == "none"
    person.wait(200)
    person.press()
    person.reads("The camera is off")
    picture, text = trials_of(session := study.sessions()[0])
    assert (picture.corner_px, picture.size_px) == ((0, 560), (720, 360)) and text.press_ns and not session.events()
    assert picture.offset_ns - picture.onset_ns == pytest.approx(1.5e9, abs=4e8) and not person.errors
    assert client.call(f"{root}{links['p02']}stimuli/{picture.stimulus.file}")[0] == 404


def test_a_phone_that_turns_just_after_a_trial_shows_it_again_and_the_export_has_each_once(
    invite, serve_links, visit, protocol, study, gazekit, tmp_path
):
    (tmp_path / "trials.csv").write_text("text\nשלום!\nSecond\n")  # noqa: RUF001
    path = invite("p01", "--protocol", protocol('kind = "trials"\nstimuli = "trials.csv"\nseconds = 1\ncross_s = 1.2'))[
        "p01"
    ]
    person = visit(serve_links("--no-face-check")[1] + path)
    person.button("I agree")
    started(person, None)
    person.until("drawn.texts['שלום!']")
    person.until("!drawn.texts['שלום!']")
    person.turn()
    person.reads("The screen has turned")
    person.turn(back=True)
    person.until("document.getElementById('panels').hidden && drawn.texts.Start")
    person.go_on()
    person.reads("All is done")
    gazekit("export", "--out", tmp_path / "out", "--study", study.root)
    trials = pd.read_csv(tmp_path / "out/trials.csv")
    assert trials.query("not interrupted")["stimulus"].tolist() == ["שלום!", "Second"] and trials["interrupted"][0]
    assert trials.query("not interrupted")["data_loss"].max() < 1
