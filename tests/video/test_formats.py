"""Videos as FFmpeg's command writes them, in the containers and codecs that people bring."""

import shutil
import subprocess

import numpy as np
import pytest

from gazekit.video.decoder import Video
from gazekit.video.images import read_image

pytestmark = [
    pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is missing"),
    pytest.mark.filterwarnings("error::DeprecationWarning"),
]

FRAMES = 100
H264 = "-c:v libx264 -g 25"


def convert(path, options):
    """A bar moves right by two pixels a frame, at 30 frames a second."""
    frames = np.zeros((FRAMES, 64, 256), np.uint8)
    for number, frame in enumerate(frames):
        frame[:32, 2 * number : 2 * number + 8] = 255
    command = f"ffmpeg -v error -f rawvideo -pix_fmt gray -s 256x64 -r 30 -i - -pix_fmt yuv420p -strict -1 {options}"
    subprocess.run([*command.split(), path], input=frames.tobytes(), check=True, capture_output=True)
    return path


def copy(source, path, *options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, "-c", "copy", *options, path], check=True)
    return path


def shown(video, numbers=None):
    """Which of the original frames each one is."""
    frames = video.frames(range(len(video)) if numbers is None else numbers)
    return [round((np.flatnonzero(frame[8, :, 1] > 128).mean() - 3.5) / 2) for _, frame in frames]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.avi", H264),
        ("a.avi", f"{H264} -x264-params open-gop=1:b-adapt=0"),
        ("a.avi", f"{H264} -bf 0"),
        ("a.avi", "-c:v mpeg4 -bf 2 -q 2"),
        ("a.asf", H264),
        ("a.h264", H264),
        ("a.hevc", "-c:v libx265 -g 25"),
        ("a.m2v", "-bf 2 -q 2"),
        ("a.mpg", "-bf 2 -q 2"),
        ("a.mpg", H264),
        ("a.mts", H264),
        ("a.flv", H264),
        ("a.mkv", "-c:v libaom-av1 -cpu-used 8"),
        ("a.mkv", f"{H264} -output_ts_offset 5"),
    ],
)
def test_every_frame_comes_in_order_at_its_time(tmp_path, name, options):
    video = Video(convert(tmp_path / name, options))
    assert shown(video) == list(range(FRAMES))
    assert video.elapsed_ns == pytest.approx(np.arange(FRAMES) * 1e9 / 30, abs=1e6)
    for numbers in ([0], [5, 17, 50, 51], [24, 26], [73], [99]):
        assert shown(video, numbers) == numbers


def test_xvids_packed_b_frames_come_in_order(tmp_path):
    video = Video(convert(tmp_path / "a.avi", "-c:v libxvid -bf 2 -q 2"))
    whole = list(range(FRAMES - 3))  # the encoder loses the B-frames before the last frame
    assert shown(video, whole) == [shown(video, [number])[0] for number in whole] == whole


def test_an_avi_that_was_copied_into_an_mp4_comes_in_order(tmp_path):
    assert shown(Video(copy(convert(tmp_path / "a.avi", H264), tmp_path / "a.mp4"))) == list(range(FRAMES))


def test_frames_that_an_avi_dropped_leave_their_gap(tmp_path):
    video = Video(convert(tmp_path / "a.avi", rf"-vf select=not(between(n\,40\,49)) -vsync vfr {H264}"))
    kept = [*range(40), *range(50, FRAMES)]
    assert shown(video) == kept
    assert video.elapsed_ns == pytest.approx(np.array(kept) * 1e9 / 30, abs=1)


def test_streams_that_were_joined_play_one_after_the_other(tmp_path):
    path = convert(tmp_path / "a.mts", f"{H264} -bf 0 -mpegts_flags initial_discontinuity")
    path.write_bytes(2 * path.read_bytes())
    video = Video(path)
    assert shown(video) == 2 * list(range(FRAMES))
    assert video.elapsed_ns == pytest.approx(np.arange(2 * FRAMES) * 1e9 / 30, abs=1)


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = convert(tmp_path / "a.avi", "-metadata title=cafe -metadata:s:v title=cafe")
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert shown(Video(path)) == list(range(FRAMES))


@pytest.mark.parametrize(("stored", "aspect"), [("128:64", "2"), ("320:64", "4/5")])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts"])
def test_pixels_come_out_square(tmp_path, name, stored, aspect):
    video = Video(convert(tmp_path / name, f"-vf scale={stored},setsar={aspect} {H264}"))
    assert next(iter(video))[1].shape == (64, 256, 3)
    assert shown(video) == list(range(FRAMES))


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_frame_that_was_saved_as_an_image_comes_out_square_too(tmp_path, name):
    assert read_image(convert(tmp_path / name, "-vf scale=128:64,setsar=2 -frames 1")).shape == (64, 256, 3)
