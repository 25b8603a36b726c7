"""What a release has stored must keep opening. `stored/` has a tiny simulated study in each format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gazekit as gk
from gazekit.api.check import damage

STORED = sorted(Path(__file__).with_name("stored").glob("format-*"))


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def study(request, tmp_path):
    return gk.Study(shutil.copytree(request.param, tmp_path / "study"))


def test_it_opens_whole_and_predicts_as_it_did(study):
    assert damage(study) == []
    (session,), samples, run = study.sessions(), gk.dataframe(study), gk.load_run(study)
    expected = json.loads((study.root / "expected.json").read_text())
    assert [list(event.target_px) for event in session.events()] == expected["targets_px"]
    assert samples[["target_x_px", "target_y_px"]].to_numpy().tolist() == expected["targets_px"]
    assert gk.evaluate(run)["error_deg"].mean() == pytest.approx(expected["error_deg"])
    points_px = np.array([gaze.point_px for gaze in gk.predict(run, session.folder)])
    assert np.abs(points_px - expected["points_px"]).mean() < 10  # processors round differently


def test_its_recordings_build_again_to_the_same_labels(study):
    before = gk.dataframe(study)[["pitch_rad", "yaw_rad"]]
    gk.build_dataset(study, face_size=48, jobs=1)
    assert gk.dataframe(study)[["pitch_rad", "yaw_rad"]].to_numpy() == pytest.approx(before.to_numpy(), abs=0.005)


@pytest.mark.parametrize(
    ("pattern", "opening"),
    [
        ("recordings/*/*/*/session.json", gk.build_dataset),
        ("dataset/dataset.json", gk.dataframe),
        ("runs/*/run.json", lambda study: gk.load_run(study, "stored")),
    ],
)
def test_a_newer_format_is_refused(study, pattern, opening):
    (path,) = study.root.glob(pattern)
    content = json.loads(path.read_text()) | {"format_version": 99, "something_new": True}
    path.unlink()
    path.write_text(json.dumps(content))
    with pytest.raises(gk.GazekitError, match=r"in format 99.*Upgrade gazekit"):
        opening(study)
