"""Points in pixels, times in seconds from the first frame, and cameras whose pixels are not square."""

import tracemalloc
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest

from gazekit.errors import GazekitError
from gazekit.recording.imported.sessions import content_sha256
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.study import Study
from gazekit.tracking.sources import open_source

DEVICE = 'kind = "laptop"\n[screen]\nwidth_px = 1920\nheight_px = 1080\n'
FRAMES = 200
"""At 10 a second, each showing its number as eight black or white bars."""
CLICKS_S = np.array([0, 2.5, 7, 12.5, 18])
GRID = np.array([(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "day").mkdir()
    (tmp_path / "day/device.toml").write_text(DEVICE)
    return tmp_path / "day"


def write_video(path, start_s=0, codec="libx264", **options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, options, width=64, height=48)
        stream.codec_context.pix_fmt = "yuvj420p"
        for number in range(FRAMES):
            bars = 255 * np.unpackbits(np.uint8([number])).repeat(8)
            frame = av.VideoFrame.from_ndarray(np.tile(bars, (48, 1)), "gray")
            frame.pts, frame.time_base = round(10 * start_s) + number, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_table(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def write_clicks(folder, times):
    write_table(folder / "events.csv", "time_s,kind,x_px,y_px", [(time, "click", 500, 400) for time in times])


def write_labels(folder, points):
    PIL.Image.new("L", (8, 6)).save(folder / "a.png")
    write_table(folder / "labels.csv", "image,x_px,y_px", [("a.png", *point) for point in points])


def imported(folder):
    study = Study(folder.parent / "study")
    import_recordings(study, folder, participant="p01", device="laptop")
    return study.sessions()[0]


def frames_at_events(session):
    nearest = [np.abs(session.frame_times_ns() - event.time_ns).argmin() for event in session.events()]
    return [np.packbits(frame[0, 4::8, 0] > 128).item() for _, frame in session.frames(nearest)]


@pytest.mark.parametrize(("name", "start_s"), [("video.mts", 1.5), ("video.mkv", 5), ("video.mp4", 3600)])
def test_events_count_from_the_first_frame(folder, name, start_s):
    write_video(folder / name, start_s)
    write_clicks(folder, CLICKS_S)
    session = imported(folder)
    assert frames_at_events(session) == [0, 25, 70, 125, 180]
    assert (
        open_source(folder / name).times_ns == session.frame_times_ns().tolist() == [n * 10**8 for n in range(FRAMES)]
    )
    assert session.damage() == []
    (session.folder / "start.csv").write_text("time_s\n0.5\n")
    assert session.damage()


def test_events_that_fit_only_the_videos_own_clock_are_on_it(folder):
    write_video(folder / "video.mkv", 3600)
    write_clicks(folder, 3600 + CLICKS_S)
    assert frames_at_events(imported(folder)) == [0, 25, 70, 125, 180]


def test_events_that_may_be_on_either_clock_stop_the_import(folder):
    write_video(folder / "video.mkv", 5)
    write_clicks(folder, 5 + CLICKS_S)
    with pytest.raises(GazekitError, match=r"fit its own timestamps.*subtract 5\.000"):
        imported(folder)


def test_a_late_video_keeps_the_hash_and_the_times_that_the_first_release_stored(folder):
    write_video(folder / "video.mkv", 5)
    write_clicks(folder, [1])
    session = imported(folder)
    frames = "".join(f"{number},{(50 + number) / 10}\n" for number in range(FRAMES))
    as_released = {
        "video.mkv": folder / "video.mkv",
        "device.toml": session.folder / "device.toml",
        "events.csv": "time_s,kind,x_px,y_px\n1.0,click,500.0,400.0\n".encode("utf-8-sig"),
        "frames.csv": f"frame,time_s\n{frames}".encode("utf-8-sig"),
    }
    assert session.info.content_sha256 == content_sha256(as_released)
    (session.folder / "start.csv").unlink()
    assert session.frame_times_ns()[0] == 5 * 10**9


def test_a_stream_without_times_needs_frames_csv(folder):
    write_video(folder / "video.mjpeg", codec="mjpeg")
    write_clicks(folder, CLICKS_S)
    with pytest.raises(GazekitError, match=r"neither timestamps nor a frame rate.*frames\.csv"):
        imported(folder)
    write_table(folder / "frames.csv", "frame,time_s", [(number, number / 10) for number in range(FRAMES)])
    assert frames_at_events(imported(folder)) == [0, 25, 70, 125, 180]


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (CLICKS_S * 1e3, "milliseconds"),
        (CLICKS_S * 1e3 + 0.25, "milliseconds"),
        (CLICKS_S * 1e6, "microseconds"),
        (CLICKS_S * 10, "frame numbers"),
        (CLICKS_S / 60, "minutes"),
    ],
)
def test_events_in_another_unit_stop_the_import(folder, times, unit):
    write_video(folder / "video.mp4")
    write_clicks(folder, times)
    with pytest.raises(GazekitError, match=rf"events\.csv.*seems to be in {unit}"):
        imported(folder)


@pytest.mark.parametrize(("factor", "unit"), [(1e3, "milli"), (1e6, "milli"), (10, "frame num"), (1 / 60, "minutes")])
def test_frames_and_events_both_in_another_unit_stop_the_import(folder, factor, unit):
    write_video(folder / "video.mp4")
    write_clicks(folder, CLICKS_S * factor)
    write_table(folder / "frames.csv", "frame,time_s", [(n, round(n / 10 * factor, 6)) for n in range(FRAMES)])
    with pytest.raises(GazekitError, match=rf"frames\.csv.*seems to be in {unit}"):
        imported(folder)


@pytest.mark.parametrize("times_s", [[0.1], [0.5, 1, 1.5], np.arange(-100.5, 300, 7)])
def test_few_early_or_outlasting_events_are_in_seconds(folder, times_s):
    write_video(folder / "video.mp4")
    write_clicks(folder, times_s)
    assert [event.time_ns / 1e9 for event in imported(folder).events()] == list(times_s)


@pytest.mark.parametrize(
    ("points", "unit"),
    [
        (GRID, "fractions"),
        (2 * GRID - 1, "fractions"),
        ([(0.5, 0.5)], "fractions"),
        ([(0, 0), (0, 1), (1, 0), (1, 1)], "fractions"),
        (GRID * (1920, 1), "fractions"),
        (np.vstack([GRID * (1920, 1080), GRID]), "fractions"),
        (100 * GRID, "percent"),
    ],
)
def test_labels_that_are_not_pixels_stop_the_import(folder, points, unit):
    write_labels(folder, points)
    with pytest.raises(GazekitError, match=rf"labels\.csv.*look like {unit}.*x from 0 to 1920"):
        imported(folder)


@pytest.mark.parametrize("points", [[(0, 0)], [(1, 1)], [(20, 20), (80, 90)], [(0.5, 0.5), (960, 540), (1900, 0.5)]])
def test_a_few_labels_in_the_corner_are_pixels(folder, points):
    write_labels(folder, points)
    assert [event.target_px for event in imported(folder).events()] == points


def test_a_trackers_fractions_among_clicks_in_pixels_stop_the_import(folder):
    write_video(folder / "video.mp4")
    clicks = [(number / 10, "click", 500, 400) for number in range(100)]
    gazes = [(number, "gaze", *point) for number, point in enumerate([*GRID, ("", ""), (7.5, -3)])]
    write_table(folder / "events.csv", "time_s,kind,x_px,y_px", clicks + gazes)
    with pytest.raises(GazekitError, match=r"events\.csv.*look like fractions"):
        imported(folder)


@pytest.mark.parametrize(
    "camera",
    [
        "width_px = 128\nheight_px = 48\nfx = 100",
        "width_px = 256\nheight_px = 96\nfx = 200",
        "width_px = 64\nheight_px = 48\nfx = 50",
        "width_px = 64\nheight_px = 48\nfx = 50\nfy = 100\ncx = 31.5\ncy = 23.5",
    ],
)
def test_a_camera_may_be_described_at_the_stored_or_the_shown_size(folder, camera):
    write_video(folder / "video.mp4", **{"x264-params": "sar=2/1"})
    write_clicks(folder, CLICKS_S)
    (folder / "device.toml").write_text(f"{DEVICE}[camera]\n{camera}")
    session = imported(folder)
    assert next(session.frames([0]))[1].shape == (48, 128, 3)
    assert np.allclose(session.device.intrinsics((128, 48)).matrix, [[100, 0, 63.5], [0, 100, 23.5], [0, 0, 1]])


def test_a_focal_length_for_either_size_stops_the_import(folder):
    write_video(folder / "video.mp4", **{"x264-params": "sar=2/1"})
    write_clicks(folder, CLICKS_S)
    (folder / "device.toml").write_text(f"{DEVICE}[camera]\nfx = 100")
    with pytest.raises(GazekitError, match="stored at 64×48 and shown at 128×48"):
        imported(folder)


def test_a_long_table_takes_a_few_times_its_size(folder):
    write_video(folder / "video.mp4")
    rows = [(number / 5000, "gaze", 1000 + number / 500, 500.25) for number in range(100_000)]
    write_table(folder / "events.csv", "time_s,kind,x_px,y_px", rows)
    tracemalloc.start()
    try:
        events = imported(folder).events()
        assert tracemalloc.get_traced_memory()[1] < 8 * (folder / "events.csv").stat().st_size
    finally:
        tracemalloc.stop()
    assert len(events) == 100_000
    assert [(event.time_ns, event.target_px) for event in events[50_000::25_000]] == [
        (10 * 10**9, (1100, 500.25)),
        (15 * 10**9, (1150, 500.25)),
    ]
