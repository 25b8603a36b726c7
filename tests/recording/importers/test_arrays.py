import numpy as np
import pytest

from gazekit.dataset.build.builder import build_dataset
from gazekit.errors import GazekitError
from gazekit.recording.importing.patches import read_patches
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.study import Study
from gazekit.video.images import decode_image

RNG = np.random.default_rng(0)
ARRAYS = {
    "image": RNG.integers(0, 255, (3, 6, 10), np.uint8),
    "gaze_pitch_yaw_rad": RNG.normal(0, 0.2, (3, 2)),
    "head_pitch_yaw_rad": RNG.normal(0, 0.2, (3, 2)),
    "participant": np.array(["b", "a", "b"]),
}


def npz(folder, **changes):
    np.savez(folder / "eyes.npz", **{key: array for key, array in (ARRAYS | changes).items() if array is not None})
    return folder / "eyes.npz"


def test_rows_reach_the_dataset_unchanged(tmp_path):
    study = Study(tmp_path / "study")
    import_recordings(study, npz(tmp_path), "arrays")
    rows = build_dataset(study, jobs=1).dataset.table().to_pylist()
    assert [(row["participant"], row["session"], row["frame"]) for row in rows] == [
        ("a", "eyes", "0"),
        ("b", "eyes", "0"),
        ("b", "eyes", "1"),
    ]
    for row, index in zip(rows, [1, 0, 2], strict=True):
        assert np.array_equal(decode_image(row["left_eye"]["bytes"]), ARRAYS["image"][index])
        assert [row["pitch_rad"], row["yaw_rad"]] == ARRAYS["gaze_pitch_yaw_rad"][index].tolist()
        assert [row["head_pitch_rad"], row["head_yaw_rad"]] == ARRAYS["head_pitch_yaw_rad"][index].tolist()
        assert (row["source"], row["face"], row["target_x_px"], row["gaze_x"]) == ("explicit", None, None, None)


def test_prediction_needs_no_labels_and_colour_becomes_bgr(tmp_path):
    red = np.tile(np.uint8([255, 0, 0]), (3, 6, 10, 1))
    patches = read_patches(npz(tmp_path, image=red, gaze_pitch_yaw_rad=None, participant=None))
    assert patches.images[0, 0, 0].tolist() == [0, 0, 255]
    assert (patches.gaze_pitch_yaw_rad, patches.participants) == (None, None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": None}, "no array image"),
        ({"gaze_pitch_yaw_rad": None}, "no array gaze_pitch_yaw_rad"),
        ({"image": np.zeros((3, 6, 10))}, "Save it as uint8"),
        ({"head_pitch_yaw_rad": np.zeros((2, 2))}, r"shape \(3, 2\)"),
        ({"gaze_pitch_yaw_rad": np.array([[0, 0], [0, np.nan], [0, 0]])}, "not a number in row 1"),
        ({"gaze_pitch_yaw_rad": np.full((3, 2), 12.0)}, "not in radians"),
        ({"participant": np.array(["a", "b", None])}, "not objects"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, changes, message):
    with pytest.raises(GazekitError, match=f"eyes.npz.*{message}"):
        import_recordings(Study(tmp_path / "study"), npz(tmp_path, **changes), "arrays")


def test_a_participants_name_is_no_path(tmp_path):
    with pytest.raises(GazekitError, match="can't be the name of a participant"):
        import_recordings(Study(tmp_path / "study"), npz(tmp_path, participant=np.array(["a", "a", "../x"])), "arrays")
    assert Study(tmp_path / "study").sessions() == []
