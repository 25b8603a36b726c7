"""`predict` and `track` replace only what they can make again."""

import shutil

import numpy as np
import pytest

import gazekit as gk
from gazekit.tracking.overlay import overlay_video
from gazekit.video.decoder import Video


@pytest.fixture
def small(simulated):
    return simulated.runs / "small"


def test_a_recording_is_never_written_over_whichever_study_is_named(gazekit, own_study, small, tmp_path):
    session = own_study.sessions()[0].folder
    video, options = session / "video-0000.mp4", ["--overwrite", "--study", tmp_path / "other"]
    before = video.read_bytes()
    (tmp_path / "link.mp4").symlink_to(video)
    for path in (video, tmp_path / "link.mp4", session / "new.mp4", session.parent / "new.mp4"):
        assert "change a recording" in gazekit("predict", small, session, "--overlay", path, *options, code=1).stderr
    with pytest.raises(gk.GazekitError, match="change a recording"):
        gk.predict(gk.load_run(own_study, "small"), session, overlay=video)
    assert video.read_bytes() == before


@pytest.mark.parametrize(
    ("command", "option", "name", "content"),
    [
        ("predict", "--out", "labels.csv", b"image,x_px,y_px\na.jpg,1,2\n"),
        ("predict", "--out", "live.csv", b"frame,time_ns,x_px,raw_x_px\n0,9000,5,5\n1,9033,6,8\n"),
        ("predict", "--out", "annotated.csv", b"frame,time_ns,x_px,raw_x_px,trial\n0,0,5,5,first\n"),
        ("predict", "--heat-map", "stimulus.png", b"\x89PNG"),
        ("predict", "--overlay", "holiday.mp4", b"a film"),
        ("track", "--out", "events.jsonl", b'{"time_s": 1}\n'),
    ],
)
def test_a_users_file_is_replaced_only_when_asked(gazekit, small, looking, tmp_path, command, option, name, content):
    (path := tmp_path / name).write_bytes(content)
    arguments = [command, small, *["--camera"] * (command == "track"), looking.steady_path, option, path]
    assert "--overwrite" in gazekit(*arguments, code=1, cwd=tmp_path).stderr
    assert path.read_bytes() == content
    gazekit(*arguments, "--overwrite", cwd=tmp_path)
    assert path.read_bytes() != content


def test_the_same_command_can_be_run_again_but_not_on_its_own_input(gazekit, small, looking, tmp_path):
    video = shutil.copy(looking.steady_path, tmp_path / "clip.mp4")
    for _ in range(2):
        gazekit("predict", small, video, "--out", "a.csv", "--overlay", "a.mp4", "--heat-map", "a.png", cwd=tmp_path)
        gazekit("track", small, "--camera", video, "--out", "b.jsonl", cwd=tmp_path)
    gazekit("predict", small, "a.mp4", "--overlay", "a.mp4", "--overwrite", code=1, cwd=tmp_path)


def test_an_overlay_shortens_a_pause_that_no_video_can_hold(simulated, tmp_path):
    predictor = gk.Predictor(gk.load_run(simulated, "small"))
    frame_bgr = np.full((480, 640, 3), 90, np.uint8)
    with overlay_video(tmp_path / "o.mp4", predictor) as draw:
        for time_s in (0, 2, 3000, 3003, 9000, 9004):
            draw(frame_bgr, predictor.predict(frame_bgr, time_s * 10**9))
    assert (Video(tmp_path / "o.mp4").times_ns / 1e9).tolist() == [0, 2, 3, 6, 7, 11]
