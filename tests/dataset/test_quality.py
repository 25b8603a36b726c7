import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

from gazekit.dataset.build.measurements import FRAME_RECORD
from gazekit.dataset.quality.frames import frame_reasons
from gazekit.errors import GazekitError
from gazekit.face.landmarkers import open_landmarker
from gazekit.recording.importing.recordings import import_recordings
from gazekit.samples.catalogue import catalogue
from gazekit.samples.loading import Samples, input_spec
from gazekit.video.decoder import Video
from gazekit.video.images import decode_image

ORIGIN = ["origin_x_mm", "origin_y_mm", "origin_z_mm"]


def spoil(folder, number, change):
    path = folder / f"images/{number:05d}.jpg"
    cv2.imwrite(path, change(cv2.imread(path)))


def reasons(dataset):
    return dict(zip(*dataset.table(["sample", "reason"], "rejected").to_pydict().values(), strict=True))


def test_each_bad_still_is_dropped_for_its_own_reason(build, stills):
    folder = stills(52)
    spoil(folder, 1, np.zeros_like)
    spoil(folder, 3, lambda image: cv2.GaussianBlur(image, (0, 0), 5))
    spoil(folder, 5, lambda image: cv2.blur(image, (13, 1)))
    spoil(folder, 7, lambda image: image[:400])
    spoil(folder, 9, lambda image: image // 3)  # dim, and still fit
    (folder / "images/00011.jpg").write_bytes((folder / "images/00011.jpg").read_bytes()[:2000])
    shutil.copy(folder / "images/00049.jpg", folder / "images/00050.jpg")  # across two chunks
    labels = pd.read_csv(folder / "labels.csv")
    labels.loc[13, "x_px"] = -1
    labels.to_csv(folder / "labels.csv", index=False)
    dataset = build(folder)
    assert reasons(dataset) == {
        1: "no_face",
        3: "blur",
        5: "blur",
        7: "frame_shape",
        11: "unreadable",
        13: "off_screen",
        50: "frozen",
    }
    assert dataset.samples == 52 - 7
    notices = " ".join(dataset.sessions[0].notices)
    assert "00001.jpg" in notices and "00011.jpg" in notices and "480×400" in notices


def test_grey_and_scaled_frames_give_the_same_geometry(build, stills):
    folder = stills(3)
    for number in range(3):
        spoil(folder, number, lambda image: cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), None, fx=1.5, fy=1.5))
    origins_mm = build(stills(3), folder).table(ORIGIN).to_pandas().values
    assert origins_mm[:3] == pytest.approx(origins_mm[3:], abs=10)


def with_neighbour(image, scale, alone=False):
    """A rendered TV frame has its face in the middle. This puts a copy of it to the left."""
    neighbour = cv2.resize(image[300:800, 710:1210], None, fx=scale, fy=scale)
    image = np.full_like(image, 128) if alone else image.copy()
    image[200 : 200 + len(neighbour), 20 : 20 + len(neighbour)] = neighbour
    return image


def test_the_participant_is_kept_to_among_several_faces(build, stills):
    folder = stills(8, "tv")
    spoil(folder, 0, lambda image: with_neighbour(image, 1))  # nothing says yet who is who
    spoil(folder, 3, lambda image: with_neighbour(image, 1.35))
    spoil(folder, 5, lambda image: with_neighbour(image, 1, alone=True))
    spoil(folder, 7, lambda image: with_neighbour(image, 1))
    dataset = build(folder)
    assert reasons(dataset) == {0: "several_faces", 5: "several_faces"}
    rows = dataset.table(["sample", "origin_x_mm"]).to_pandas()
    assert rows.origin_x_mm.values == pytest.approx(
        pd.read_csv(folder / "truth.csv").eyes_x_mm.values[rows["sample"]], abs=30
    )


def test_a_study_without_any_face_names_a_file(gazekit, study, stills):
    spoil(folder := stills(1), 0, np.zeros_like)
    import_recordings(study, folder, participant="p01", device="phone")
    error = gazekit("build-dataset", "--study", study.root, code=1).stderr
    assert "00000.jpg" in error and "1 × no_face" in error


def test_a_build_without_samples_leaves_a_useful_dataset_alone(study, build, stills):
    folder = build(stills(1)).folder
    spoil(study.sessions()[0].folder, 0, np.zeros_like)
    with pytest.raises(GazekitError, match="no_face"):
        build()
    assert len(pd.read_parquet(folder / "data")) == 1


def test_a_video_is_frozen_only_when_it_stands_still_for_long():
    records = np.zeros(16, FRAME_RECORD)
    records["openness"], records["sharpness"] = 0.3, 1
    records["change"][:, 0] = [9, 0, 0, 2, 0, 0, 0, 0, 0, 2, 0, 2, 2, 2, 2, 2]
    records["change"][11:, 1] = 30  # the change before is a keyframe's
    records["openness"][[12, 13]] = 0.145, 0.22
    expected = [*[""] * 4, *["frozen"] * 7, "", "blink", "", "", ""]
    assert frame_reasons(records, np.arange(16) * 10**8).tolist() == expected


def test_a_stranger_is_known_across_chunks_and_the_participant_when_back(build, stills, monkeypatch):
    monkeypatch.setattr("gazekit.dataset.build.session_job.CHUNK_STILLS", 50)
    folder = stills(58, "tv")
    for number in range(46, 58):
        spoil(folder, number, lambda image, number=number: with_neighbour(image, 1.35, alone=50 <= number < 54))
    dataset = build(folder)
    assert reasons(dataset) == dict.fromkeys(range(50, 54), "several_faces")
    truth_mm = pd.read_csv(folder / "truth.csv").eyes_x_mm.drop(range(50, 54))[:54]
    assert dataset.table(["origin_x_mm"])[0].to_numpy() == pytest.approx(truth_mm.values, abs=30)


def hide(eyes, level):
    def change(image):
        face = open_landmarker().find(image)
        for x_px, y_px in face.eye_centres_px[eyes]:
            cv2.ellipse(image, ((x_px, y_px), (0.27 * face.size_px, 0.17 * face.size_px), 0), (level,) * 3, cv2.FILLED)
        return image

    return change


def test_a_covered_eye_is_null_and_two_drop_the_still(build, stills):
    folder = stills(8)
    for number, (eyes, level) in enumerate([([0, 1], 0), ([0, 1], 255), ([0], 0), ([1], 255)]):
        spoil(folder, number, hide(eyes, level))
    dataset = build(folder, stills(8))
    assert reasons(dataset) == {0: "eyes_covered", 1: "eyes_covered"}
    spoiled, whole = (dataset.table(sessions=[s]).to_pandas().set_index("sample") for s in dataset.sessions)
    assert list(spoiled.index[spoiled.right_eye.isna()]) == [2] and list(spoiled.index[spoiled.left_eye.isna()]) == [3]
    assert np.isnan(spoiled.landmarks[2].reshape(2, -1)).all(axis=1).tolist() == [True, False]
    angles = ["pitch_rad", "yaw_rad"]
    assert spoiled[angles].values == pytest.approx(whole[angles].values[2:], abs=np.radians(1))

    chosen = catalogue(dataset)[:3]
    inputs = Samples.load(dataset, chosen, input_spec(dataset, chosen, "eyes")).inputs(np.arange(3))
    assert inputs.shares.tolist() == [[1, 0], [0, 1], [0.5, 0.5]] and np.isfinite(inputs.landmarks).all()
    assert (inputs.images[1, 1] == decode_image(spoiled.right_eye[3]["bytes"])[:, ::-1]).all()


def test_eyes_that_are_shut_for_most_of_a_session_are_dropped(shared, build, tmp_path):
    frames = [frame for _, frame in Video(shared / "real/faces/grid_brbk7n.mpg")]
    (folder := tmp_path / "asleep").mkdir()
    (folder / "device.toml").write_text('kind = "laptop"\n[screen]\nwidth_px = 1600\nheight_px = 1000\n')
    for number, frame in enumerate([21] * 6 + [40, 50]):
        noise = np.random.default_rng(number).normal(0, 2, frames[frame].shape)
        cv2.imwrite(folder / f"{number}.png", (frames[frame] + noise).clip(0, 255).astype(np.uint8))
    (folder / "labels.csv").write_text("image,x_px,y_px\n" + "".join(f"{n}.png,{200 * n},500\n" for n in range(8)))
    assert reasons(build(folder)) == dict.fromkeys(range(6), "blink")
