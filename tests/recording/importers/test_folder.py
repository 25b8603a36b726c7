import shutil
import unicodedata

import av
import numpy as np
import PIL.Image
import pytest

from gazekit.errors import GazekitError
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study

DEVICE = 'kind = "laptop"\n[screen]\nwidth_px = 1920\nheight_px = 1080\n'


def stills(folder, labels="images/a.png,10,20\nimages/b.png,30,40", images=("images/a.png", "images/b.png")):
    (folder / "images").mkdir(parents=True)
    (folder / "device.toml").write_text(DEVICE)
    (folder / "labels.csv").write_text(f"image,x_px,y_px\n{labels}\n", "utf-8")
    for shade, image in enumerate(images):
        PIL.Image.new("L", (8, 6), shade).save(folder / image)
    return folder


def video(folder, events="0.25,Click,10,20\n0.1,gaze,,", frames=None):
    """Five frames at 10 Hz, each 40 grey levels lighter than the last."""
    folder.mkdir(parents=True)
    (folder / "device.toml").write_text(DEVICE)
    (folder / "events.csv").write_text(f"time_s,kind,x_px,y_px\n{events}\n")
    if frames:
        (folder / "frames.csv").write_text(f"frame,time_s\n{frames}\n")
    with av.open(folder / "Video.MP4", "w") as container:
        stream = container.add_stream("libx264", 10, width=32, height=32)
        for number in range(5):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), 40 * number, np.uint8))))
        container.mux(stream.encode())
    return folder


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


def import_one(study, folder):
    import_recordings(study, folder, participant="p01", device="laptop")
    return study.sessions()[-1]


def contents(study):
    return {path: path.read_bytes() for path in study.root.glob("[!.]*/**/*") if path.is_file()}


def test_stills_become_explicit_events_that_outlive_their_source(study, tmp_path):
    source = stills(tmp_path / "first")
    (source / "notes.csv").write_text("not asked for")
    session = import_one(study, source)
    shutil.rmtree(source)
    assert str(session) == "p01/laptop/first"
    assert [(e.source, e.target_px, e.frame) for e in session.events()] == [
        ("explicit", (10, 20), 0),
        ("explicit", (30, 40), 1),
    ]
    assert session.frame_names() == ["a.png", "b.png"]
    assert [frame.max() for _, frame in session.frames([0, 1])] == [0, 1]
    assert not (session.folder / "notes.csv").exists()
    assert study.device("laptop") == session.device


def test_names_are_found_as_windows_and_macos_would(study, tmp_path):
    source = stills(tmp_path / "a", ".\\Images\\ZOË 1.PNG,1,2", [unicodedata.normalize("NFD", "images/zoë 1.png")])
    (source / "labels.csv").rename(source / "Labels.CSV")
    session = import_one(study, source)
    assert session.frame_names() == ["zoë 1.png"]
    assert next(session.frames([0]))[1].shape == (6, 8, 3)


def test_a_tree_gives_names_and_may_be_narrowed(study, tmp_path):
    for name in ("p1/tv/day10", "p1/tv/day2", "p2/tv/day2"):
        stills(tmp_path / "tree" / name, f"images/a.png,{len(name)},2")
    import_recordings(study, tmp_path / "tree", participant="P1")
    assert list(map(str, study.sessions())) == ["p1/tv/day2", "p1/tv/day10"]
    summary = import_recordings(study, tmp_path / "tree")
    assert (len(summary.added), summary.already_there) == (1, 2)
    with pytest.raises(GazekitError, match=r"Unknown participant 'p3'.*Known: p1, p2"):
        import_recordings(study, tmp_path / "tree", participant="p3")


def test_the_same_content_adds_nothing_however_it_is_spelled_or_named(study, tmp_path):
    import_one(study, stills(tmp_path / "a"))
    before = contents(study)
    respelled = stills(tmp_path / "b", "images\\a.png, 10.0, 20\n\nimages\\b.png, 30, 40")
    assert import_recordings(study, respelled).already_there == 1
    assert contents(study) == before


def test_other_content_under_a_name_in_use_stops_the_whole_import(study, tmp_path):
    import_one(study, stills(tmp_path / "b"))
    before = contents(study)
    stills(tmp_path / "tree/P01/laptop/a", "images/a.png,1,1")
    stills(tmp_path / "tree/P01/laptop/B", "images/a.png,2,2")
    with pytest.raises(GazekitError, match="differs from p01/laptop/b"):
        import_recordings(study, tmp_path / "tree")
    assert contents(study) == before
    assert not list(study.cache.rglob("*.png"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("images/c.png,1,2", r"missing: .*c\.png"),
        ("../outside.png,1,2", "not a path within its folder"),
        ("C:\\faces\\a.png,1,2", "not a path within its folder"),
        ("device.toml,1,2", "An image's name ends in"),
        ("images/a.png,one,2", "line 2: x_px is 'one'"),
        ("", "lists no images"),
    ],
)
def test_bad_labels_are_refused(study, tmp_path, labels, message):
    with pytest.raises(GazekitError, match=f"labels.csv.*{message}"):
        import_one(study, stills(tmp_path / "a", labels))
    assert not contents(study)


def test_a_broken_image_is_named_and_stops_nothing(gazekit, study, tmp_path):
    (stills(tmp_path / "a") / "images/b.png").write_bytes(b"broken")
    result = gazekit("import", tmp_path / "a", "--participant", "p01", "--device", "tv", "--study", study.root)
    assert "b.png" in result.stderr
    assert "Next: gazekit build-dataset" in result.stdout
    assert [frame is None for _, frame in study.sessions()[0].frames([0, 1])] == [False, True]


def test_a_lone_session_needs_names(study, tmp_path):
    with pytest.raises(GazekitError, match="--participant"):
        import_recordings(study, stills(tmp_path / "a"))


def test_a_changed_recording_is_noticed(study, tmp_path):
    session = import_one(study, stills(tmp_path / "a"))
    assert session.damage() == []
    shutil.copy(session.folder / "images/a.png", session.folder / "images/b.png")
    assert str(session.folder) in session.damage()[0]


def test_another_study_is_merged(study, tmp_path):
    other = Study(tmp_path / "other")
    import_one(other, stills(tmp_path / "a"))
    assert len(import_recordings(study, other.root).added) == 1
    assert import_recordings(study, other.root).already_there == 1


def test_a_video_without_frames_csv_has_the_containers_times(study, tmp_path):
    session = import_one(study, video(tmp_path / "a"))
    assert session.frame_times_ns().tolist() == [n * 10**8 for n in range(5)]
    events = [(event.kind, event.source, event.time_ns, event.target_px) for event in session.events()]
    assert events == [("gaze", "implicit", 10**8, None), ("click", "implicit", 25 * 10**7, (10, 20))]


def test_frames_csv_sets_the_times_and_may_skip_frames(study, tmp_path):
    session = import_one(study, video(tmp_path / "a", "100,key,1,2", "3,100.25\n0,100"))
    assert session.frame_times_ns().tolist() == [100 * 10**9, 100_250 * 10**6]
    assert session.frame_names() == ["0", "3"]
    assert next(session.frames([1]))[1].mean() == pytest.approx(120, abs=3)


@pytest.mark.parametrize(
    ("events", "frames", "message"),
    [
        ("0.1,scroll,1,2", None, "events.csv, line 2: the kind is 'scroll'"),
        ("0.1,click,,2", None, "events.csv, line 2: x_px is ''"),
        ("250,click,1,2", None, "in seconds on one clock"),
        ("1.7e12,click,1,2", None, "too large to be in seconds"),
        ("0.1,click,1,2", "1,0\n2,0.1\n3,0.2\n4,0.3\n5,0.4", "Count them from 0"),
        ("0.1,click,1,2", "0,0\n0,0.1", "line 3: this frame is listed twice"),
        ("0.1,click,1,2", "0,0.2\n1,0.1", "line 3: this frame's time is before"),
    ],
)
def test_bad_events_and_frames_are_refused(study, tmp_path, events, frames, message):
    with pytest.raises(GazekitError, match=message):
        import_one(study, video(tmp_path / "a", events, frames))


def test_each_stored_session_is_read_once_however_many_come(study, tmp_path, monkeypatch):
    for day in range(12):
        stills(tmp_path / f"tree/p01/tv/day{day}", f"images/a.png,{100 + day},200")
    import_recordings(study, tmp_path / "tree")
    read, original = [], SessionInfo.read
    monkeypatch.setattr(SessionInfo, "read", lambda path: read.append(path) or original(path))
    assert import_recordings(study, tmp_path / "tree").already_there == 12
    assert len(read) == 12
