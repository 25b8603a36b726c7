import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

from gazekit.dataset.measurements import FRAME_RECORD
from gazekit.dataset.quality import frame_reasons
from gazekit.errors import GazekitError
from gazekit.recording.importers.formats import import_recordings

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
    records = np.zeros(14, FRAME_RECORD)
    records["openness"], records["sharpness"], records["origin_camera_mm"] = 0.3, 1, [0, 0, 500]
    records["change"] = [9, 0, 0, 2, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2]
    records["openness"][[10, 11]] = 0.12, 0.22
    assert frame_reasons(records, np.arange(14) * 10**8).tolist() == [
        *[""] * 4,
        *["frozen"] * 5,
        "",
        "blink",
        "",
        "",
        "",
    ]
