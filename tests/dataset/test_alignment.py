"""On a rendered video, whose truth says where the eyes were in each frame."""

import shutil

import av
import numpy as np
import pandas as pd
import pytest

from gazekit.dataset.build.builder import build_dataset
from gazekit.geometry.angles import angle_between_deg
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.study import Study
from gazekit.video.decoder import Video

GAZE = ["gaze_x", "gaze_y", "gaze_z"]


@pytest.fixture(scope="module")
def aligned(rendered_video, tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("aligned") / "study")
    import_recordings(study, rendered_video, participant="p01", device="phone")
    return build_dataset(study, jobs=1).dataset


@pytest.fixture
def with_events(rendered_video, tmp_path):
    def copy(change):
        folder = shutil.copytree(rendered_video, tmp_path / "other")
        change(pd.read_csv(folder / "events.csv")).to_csv(folder / "events.csv", index=False)
        return folder

    return copy


def truth_of(dataset, rendered_video, part="data"):
    rows = dataset.table(part=part).to_pandas()
    truth = pd.read_csv(rendered_video / "truth.csv").loc[rows.frame.astype(int)]
    return truth.assign(error_deg=angle_between_deg(rows[GAZE].values, truth[GAZE].values))


def test_window_labels_are_right_where_same_frame_labels_are_not(aligned, rendered_video, build):
    events = len(pd.read_csv(rendered_video / "events.csv"))
    assert aligned.samples + sum(aligned.dropped.values()) == events
    assert aligned.samples > 0.75 * events
    assert aligned.dropped["not_looking"] > 0
    for part in ("data", "extras"):
        truth = truth_of(aligned, rendered_video, part)
        assert truth.error_deg.mean() < 1.2
        assert truth.blink.max() < 0.8
    same_frame = build(rendered_video, align="same-frame")
    assert truth_of(same_frame, rendered_video).error_deg.mean() > 2.4
    rows = same_frame.table().to_pandas()
    assert (rows.weight == 1).all() and (rows.time_ns - rows.event_time_ns).abs().max() < 50e6


def test_no_frame_is_used_twice_and_extras_join_their_samples(aligned):
    samples, extras = (aligned.table(["sample", "frame", "weight"], part).to_pandas() for part in ("data", "extras"))
    assert pd.concat([samples, extras]).frame.is_unique
    assert set(extras["sample"]) <= set(samples["sample"])
    assert extras.groupby("sample").size().max() == 3
    assert samples.weight.between(0, 1, inclusive="right").all()


def test_the_lag_follows_a_shift_of_the_events(aligned, rendered_video, with_events, build):
    shifted = build(with_events(lambda events: events.assign(time_s=events.time_s + 0.2)))
    (before,), (after,) = aligned.sessions[0].lags, shifted.sessions[0].lags
    assert after.estimated and after.lag_ms - before.lag_ms == pytest.approx(-200, abs=50)
    assert truth_of(shifted, rendered_video).error_deg.mean() < 1.2


def test_explicit_samples_change_nothing_and_old_frames_are_not_searched_again(aligned, study, stills, with_events):
    shutil.copytree(aligned.folder.parent, study.root)
    shutil.rmtree(study.root / "dataset")
    import_recordings(study, stills(12))
    totals = {}
    dataset = build_dataset(study, jobs=1, progress=lambda task, done, total: totals.update({task: total})).dataset
    assert dataset.table(sessions=dataset.sessions[:1]).equals(aligned.table())
    assert totals["Finding faces"] == 12

    import_recordings(study, with_events(lambda events: events[:1]))
    summary = build_dataset(study, jobs=1, progress=lambda task, done, total: totals.update({task: total}))
    assert summary.built == 2  # the two that are aligned together
    assert totals["Finding faces"] < 30


def test_a_frozen_stretch_of_a_compressed_video_is_left_out(rendered_video, with_events, build):
    folder, frozen = with_events(lambda events: events[events.time_s < 9]), range(90, 210)
    with av.open(folder / "video.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"}, width=480, height=640)
        for number, frame_bgr in Video(rendered_video / "video.mp4").frames(range(300)):
            if number not in frozen:
                shown_bgr = frame_bgr
            container.mux(stream.encode(av.VideoFrame.from_ndarray(shown_bgr, "bgr24")))
        container.mux(stream.encode())
    dataset = build(folder)
    assert dataset.dropped["frozen"] > 1 and dataset.samples > 3
    assert not set(truth_of(dataset, rendered_video).frame) & set(frozen[3:])


def test_a_few_events_get_an_assumed_lag_and_a_low_weight(with_events, build):
    dataset = build(with_events(lambda events: pd.concat([events[:5], events[:1].assign(time_s=100)])))
    assert dataset.dropped["no_frame"] == 1
    assert not dataset.sessions[0].lags[0].estimated
    assert max(dataset.table(["weight"])["weight"].to_pylist()) < 0.5


def test_a_hardware_tracker_labels_each_frame_but_those_in_its_gaps(rendered_video, with_events, build):
    truth = pd.read_csv(rendered_video / "truth.csv").merge(pd.read_csv(rendered_video / "frames.csv"))
    truth = truth[(truth.time_s < 2) | truth.time_s.between(3, 4)]
    samples = pd.DataFrame({"time_s": truth.time_s, "kind": "gaze", "x_px": truth.look_x_px, "y_px": truth.look_y_px})
    dataset = build(with_events(lambda _: pd.concat([samples, samples.assign(time_s=samples.time_s + 0.01)])))
    labelled = truth_of(dataset, rendered_video)
    assert set(labelled.frame) <= set(truth.frame)
    assert set(truth.frame[truth.blink == 0]) <= set(labelled.frame)
    assert np.quantile(labelled.error_deg, 0.95) < 1
    assert dataset.dropped["frame_taken"] == len(truth)
