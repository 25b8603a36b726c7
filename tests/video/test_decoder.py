from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazekit.errors import GazekitError
from gazekit.video.decoder import Video

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")

TIMES_MS = np.cumsum(np.random.default_rng(0).integers(20, 70, 200)) - 20


def write_video(path, x264="keyint=25:bframes=3:b-adapt=0", rotation_deg=0, options=None, mirrored=False):
    """A bar moves right by one pixel a frame, at uneven times."""
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("libx264", options={"x264-params": x264})
        codec = stream.codec_context
        codec.width, codec.height, codec.time_base = 256, 64, Fraction(1, 1000)
        stream.set_display_rotation(rotation_deg, hflip=mirrored)
        for number, time_ms in enumerate(TIMES_MS):
            image = np.zeros((64, 256, 3), np.uint8)
            image[:32, number : number + 8] = 255
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = int(time_ms - TIMES_MS[0])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module", params=[("a.mp4", "open-gop=0"), ("a.mp4", "open-gop=1"), ("a.mkv", "open-gop=0")])
def video_and_frames(request, tmp_path_factory):
    name, x264 = request.param
    path = write_video(tmp_path_factory.mktemp("video") / name, f"keyint=25:bframes=3:b-adapt=0:{x264}")
    with av.open(path) as container:
        return Video(path), [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


def test_times_are_the_containers_own(video_and_frames):
    video, _ = video_and_frames
    assert [time_ns for time_ns, _ in video] == ((TIMES_MS - TIMES_MS[0]) * 10**6).tolist()


@given(st.sets(st.integers(0, 205), max_size=12))
def test_chosen_frames_equal_those_of_a_plain_decode(video_and_frames, numbers):
    video, frames = video_and_frames
    chosen = list(video.frames(sorted(numbers)))
    assert [number for number, _ in chosen] == sorted(numbers)
    for number, frame in chosen:
        assert np.array_equal(frame, frames[number]) if number < len(frames) else frame is None


def test_a_rotated_video_comes_upright(tmp_path):
    _, frame = next(iter(Video(write_video(tmp_path / "a.mp4", rotation_deg=90))))
    assert frame.shape == (256, 64, 3)
    assert frame[-8:, :32].mean() > 200  # turned anticlockwise, the top left corner is at the bottom left


@pytest.mark.parametrize("rotation_deg", [0, 90])
def test_a_video_that_players_mirror_is_mirrored_and_not_turned_over(tmp_path, rotation_deg):
    paths = (write_video(tmp_path / f"{flag}.mp4", rotation_deg=rotation_deg, mirrored=flag) for flag in (False, True))
    plain, mirrored = (next(iter(Video(path)))[1] for path in paths)
    assert np.array_equal(mirrored, plain[:, ::-1])


def test_a_cut_video_gives_what_it_has_wherever_the_cut_is(tmp_path):
    path = write_video(tmp_path / "a.mp4", "bframes=0", options={"movflags": "frag_every_frame+empty_moov"})
    content = path.read_bytes()
    for size in range(len(content) // 2, len(content) // 2 + 160, 4):  # through a whole fragment
        path.write_bytes(content[:size])
        bars = [np.flatnonzero(frame[8, :, 0] > 128).mean() for _, frame in Video(path)]
        assert 80 < len(bars) < 120
        assert np.allclose(bars, np.arange(len(bars)) + 3.5, atol=2)


@pytest.mark.parametrize("content", [b"", b"no video" * 100])
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(GazekitError, match=r"a\.mp4"):
        Video(tmp_path / "a.mp4")


def test_pixels_are_made_square_before_the_frame_is_turned(tmp_path):
    _, frame = next(iter(Video(write_video(tmp_path / "a.mp4", "sar=2/1", rotation_deg=90))))
    assert frame.shape == (512, 64, 3)
    assert frame[-16:, :32].mean() > 200
