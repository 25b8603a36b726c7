import sys

import numpy as np
import pandas as pd
import pytest

from gazekit.errors import GazekitError
from gazekit.face.landmarkers import open_landmarker
from gazekit.face.landmarkers.dlib import predictor_path
from gazekit.geometry.angles import angle_between_deg
from gazekit.video.decoder import Video

GAZE = ["gaze_x", "gaze_y", "gaze_z"]


@pytest.fixture
def with_dlib():
    pytest.importorskip("dlib")
    try:
        predictor_path()
    except GazekitError as error:
        pytest.skip(str(error))


def test_it_agrees_with_the_mesh_on_a_real_face_and_follows_it(with_dlib, shared):
    ours, mesh = open_landmarker("dlib"), open_landmarker("mediapipe")
    for _, frame_bgr in Video(shared / "real/faces/grid_lbax4n.mpg").frames([0, 5, 10]):
        face, other = ours.find(frame_bgr), mesh.find(frame_bgr)
        assert np.linalg.norm(face.rigid_px - other.rigid_px, axis=1).max() < 0.08 * other.size_px
        assert np.abs(face.irises_px[:, 0] - other.irises_px[:, 0]).max() < 0.025 * other.size_px
    assert len(ours.find_all(np.hstack([frame_bgr, frame_bgr]))) == 2
    assert ours.find(np.zeros_like(frame_bgr)) is None


def test_it_builds_a_dataset_with_true_labels(with_dlib, gazekit, rendered, tmp_path):
    session = rendered / "p01/phone/3-explicit"
    gazekit("import", session, "--participant", "p01", "--device", "phone", cwd=tmp_path)
    gazekit("build-dataset", "--landmarks", "dlib", cwd=tmp_path)
    rows = pd.read_parquet(tmp_path / "study/dataset/data")
    assert len(rows) >= 28
    assert (
        angle_between_deg(rows[GAZE].values, pd.read_csv(session / "truth.csv")[GAZE].values[rows["sample"]]).mean()
        < 1.5
    )


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(GazekitError, match='pip install "dlib"'):
        open_landmarker("dlib")
