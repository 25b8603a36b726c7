import contextlib
import json
import zlib
from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazekit.collector.links.ledger import Ledger
from gazekit.collector.recorder import session_info
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.scene import Stage
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.devices.device import Device
from gazekit.recording.live.log import Issued, Shown
from gazekit.recording.live.resuming import share_done
from gazekit.recording.live.setup import Setup
from gazekit.recording.live.writer import SessionWriter
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study
from gazekit.video.camera import Frame
from gazekit.video.decoder import Video
from gazekit.video.muxer import EncodedFrame, Muxer

MS = 1_000_000


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture
def writer(study):
    device = Device(kind="laptop", screen={"width_px": 800, "height_px": 600})
    setup = Setup(front_end="simulated", consent=None, stage=Stage("laptop", 800, 600), frame_px=(64, 48))
    writer = SessionWriter.create(study, "p01", "laptop", device, setup, SessionInfo(content="live"))
    for scene, (ms, source) in enumerate([(100, "explicit"), (200, None), (300, "implicit")]):
        writer.add(Issued(scene=scene, source=source))
        writer.add(Shown(time_ns=ms * MS, scene=scene))
    yield writer
    writer.close()


def frame(number, ms, level=None):
    """Its left half is dark, and its right half tells its time."""
    image = np.zeros((49, 65, 3), np.uint8)
    image[:, 32:] = level or ms // 2
    return Frame(number, ms * MS, image)


def test_frames_keep_their_measured_times_and_sides_and_none_is_kept_from_a_pause(study, writer):
    for number, ms in enumerate([50, 101, 117, 190, 250, 333, 334, 471]):
        writer.add_frame(frame(number, ms))
    writer.end(completed=True)
    (session,) = study.sessions()
    assert (session.frame_times_ns() / MS).tolist() == [101, 117, 190, 333, 334, 471]
    (_, first), (_, second), (_, beyond) = session.frames([2, 5, 6])
    assert np.allclose([first[20, 60], second[20, 60], second[20, 4]], [[95], [235], [0]], atol=4) and beyond is None
    assert not any(path.stat().st_mode & 0o222 for path in session.folder.iterdir())


def test_lost_and_repeated_frames_are_counted(study, writer):
    for each in [frame(0, 300), frame(4, 400, 99), frame(5, 430, 99), frame(6, 460)]:
        writer.add_frame(each)
    writer.end(completed=True)
    (session,) = study.sessions()
    assert (session.dropped_frames, (session.frame_times_ns() / MS).tolist()) == (4, [300, 400, 460])


def test_a_session_goes_on_after_a_cut_and_takes_no_frame_twice(study, writer):
    frames = [frame(number, 300 + 30 * number) for number in range(6)]
    for each in frames[:4]:
        writer.add_frame(each)
    writer.close()
    with (writer.folder / "log.jsonl").open("ab") as log:
        log.write(b'{"type":"pre')
    again = SessionWriter(study.sessions()[0])
    for each in frames[2:]:
        again.add_frame(each)
    again.end(completed=False)
    (session,) = study.sessions()
    assert session.frame_times_ns().tolist() == [each.time_ns for each in frames] and not session.damage()


@pytest.mark.parametrize("name", ["video-0000.mp4", "log.jsonl"])
def test_one_changed_byte_is_named(study, writer, name):
    writer.add_frame(frame(0, 300))
    writer.end(completed=True)
    path = writer.folder / name
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:20] + b"?" + path.read_bytes()[21:])
    (message,) = study.sessions()[0].damage()
    assert str(path) in message


def encoded(codec, count=8, width=64):
    """As a browser's, with a keyframe first and fifth. Each is as bright as its time."""
    encoder = av.CodecContext.create({"h264": "libx264", "vp9": "libvpx-vp9"}[codec], "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.gop_size = width, 48, "yuv420p", 4
    encoder.options = {"tune": "zerolatency", "sc_threshold": "0"} if codec == "h264" else {"lag-in-frames": "0"}
    pictures = (av.VideoFrame.from_ndarray(np.full((48, 64, 3), 30 * n, np.uint8), "bgr24") for n in range(count))
    packets = [packet for picture in pictures for packet in encoder.encode(picture)]
    return [EncodedFrame(n, (300 + 30 * n) * MS, codec, p.is_keyframe, bytes(p)) for n, p in enumerate(packets)]


@pytest.mark.parametrize("codec", ["h264", "vp9"])
def test_a_browsers_video_goes_on_from_its_last_keyframe_and_no_frame_counts_twice(study, writer, codec):
    frames = encoded(codec)
    assert writer.add_encoded(frames[:6])
    writer.close()
    again = SessionWriter(study.sessions()[0])
    assert not again.add_encoded(frames[6:]) and again.add_encoded(frames[4:])
    again.end(completed=True)
    (session,) = study.sessions()
    assert session.frame_times_ns().tolist() == [each.time_ns for each in frames]
    assert [picture.mean() for _, picture in session.frames(range(8))] == pytest.approx(range(0, 240, 30), abs=6)


@pytest.mark.parametrize("codec", ["h264", "vp9"])
@given(data=st.data())
def test_garbled_video_is_refused_or_stored_and_never_breaks_a_reader(tmp_path_factory, codec, data):
    frames, path = encoded(codec, 3), tmp_path_factory.mktemp("garbled") / "video.mp4"
    for index, each in enumerate(frames):
        start, noise = data.draw(st.integers(0, len(each.content))), data.draw(st.binary(min_size=1, max_size=12))
        frames[index] = replace(each, content=each.content[:start] + noise + each.content[start + len(noise) :])
    with contextlib.suppress(GazekitError):
        with contextlib.closing(Muxer(path, frames[0], (64, 48))) as muxer:
            for each in frames:
                muxer.write(each)
        assert all(picture.shape[2] == 3 for _, picture in Video(path))


@pytest.mark.parametrize("codec", ["jpeg", "h264", "vp9"])
def test_frames_keep_their_times_after_a_break_of_hours(study, writer, codec):
    times_ns = [300 * MS + number * 30 * MS + (number >= 4) * 3 * 3600 * 10**9 for number in range(8)]
    for number, time_ns in enumerate(times_ns):
        if codec == "jpeg":
            writer.add_frame(replace(frame(number, 0, 20 + 20 * number), time_ns=time_ns))
        else:
            assert writer.add_encoded([replace(encoded(codec)[number], time_ns=time_ns)])
    writer.end(completed=True)
    (session,) = study.sessions()
    assert session.frame_times_ns().tolist() == times_ns
    assert all(picture is not None for _, picture in session.frames(range(8)))


@pytest.mark.parametrize("codec", ["h264", "vp9"])
def test_a_frame_of_another_size_within_a_video_is_unreadable(study, writer, codec):
    assert writer.add_encoded(encoded(codec)[:4] + encoded(codec, width=96)[4:])
    writer.end(completed=True)
    assert [picture is None for _, picture in study.sessions()[0].frames(range(8))] == [False] * 4 + [True] * 4


NUMBERS = st.sampled_from([-(10**30), -1, 0, 1, 2, 10**9, 2**61 - 1, 2**63, 10**30])
POINTS = st.tuples(st.floats(), st.just(1))
SCENES = st.fixed_dictionaries(
    {"type": st.just("scene"), "scene": st.integers(0, 1), "source": st.sampled_from(["explicit", "viewing"])},
    optional={
        "position": st.tuples(NUMBERS, NUMBERS),
        "target": st.fixed_dictionaries(
            {"kind": st.sampled_from(["circle", "hold"]), "point_px": POINTS, "ready_ns": NUMBERS, "number": NUMBERS}
        ),
        "trial": st.fixed_dictionaries({"number": NUMBERS, "corner_px": POINTS, "size_px": POINTS}),
    },
)
RECORDS = st.one_of(
    SCENES,
    st.fixed_dictionaries({"type": st.just("shown"), "scene": st.integers(0, 1), "time_ns": NUMBERS}),
    st.fixed_dictionaries({"type": st.just("press"), "kind": st.just("key"), "time_ns": NUMBERS}),
    st.sampled_from(["", "../x", "video-" + "x" * 300]).map(
        lambda name: {"type": "end", "completed": False, "video_sha256": {name: ""}}
    ),
)


def test_a_log_with_right_checksums_and_any_content_is_read_or_named(study):
    trials = Trials(stimuli="any", loaded=(Stimulus(name="a", lines=("a",), size_px=(9, 9)),))
    plan = Protocol(name="mine", step=(Circles(), trials))
    setup = Setup(front_end="simulated", consent=None, stage=Stage("laptop", 800, 600), plan=plan)
    device = Device(kind="laptop", screen={"width_px": 800, "height_px": 600})
    writer = SessionWriter.create(study, "p01", "laptop", device, setup, session_info("mine"))
    writer.close()

    @settings(max_examples=150)
    @given(st.lists(RECORDS, max_size=6))
    def read(records):
        bodies = [json.dumps(record, separators=(",", ":")).encode()[:-1] for record in records]
        lines = [b'%s,"crc":%d}\n' % (body, zlib.crc32(body)) for body in bodies]
        (writer.folder / "log.jsonl").write_bytes(b"".join(lines))
        (session,) = study.sessions()
        try:
            session.damage()
        except DamagedFileError as error:
            assert "log.jsonl does not fit" in str(error) and Ledger(study).of("p01") == []
        else:
            assert len(Ledger(study).of("p01")) == 1 and 0 <= share_done(session) <= 1

    read()
