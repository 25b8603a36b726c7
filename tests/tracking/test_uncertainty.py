"""The error to expect, the advice, and gaze with no run."""

import io

import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.collector.simulated import SimulatedParticipant
from gazekit.models.blocks.calibration import HEAD
from gazekit.tracking import advice


@pytest.fixture(scope="module")
def frames(simulated):
    person = SimulatedParticipant("p01", simulated.device("laptop"), seed=7)
    return [person.frame((x_px, 500)) for x_px in range(200, 1800, 200)]


def gazes(simulated, frames):
    predictor = gk.Predictor(gk.load_run(simulated, "small"))
    return pd.DataFrame(predictor.predict(frame) for frame in frames), predictor.advice


def test_blurred_eyes_get_a_larger_error_and_a_lower_confidence(simulated, frames):
    (sharp, words), (blurred, _) = (
        gazes(simulated, frames),
        gazes(simulated, [cv2.GaussianBlur(f, (0, 0), 2) for f in frames]),
    )
    assert words is None and blurred["error_deg"].mean() > 1.1 * sharp["error_deg"].mean()
    both = pd.concat([sharp, blurred]).dropna(subset="error_deg")
    assert both["confidence"].corr(both["error_deg"], "spearman") == pytest.approx(-1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame // 8, advice.LIGHT),
        (lambda frame: cv2.resize(frame, None, fx=0.55, fy=0.55, interpolation=cv2.INTER_AREA), advice.DISTANCE),
    ],
)
def test_the_advice_names_the_cause(simulated, frames, change, words):
    assert gazes(simulated, map(change, frames))[1] == words


def test_a_posture_unlike_the_calibrations_is_noticed(simulated):
    run = gk.load_run(simulated, "small")
    uncertainty = run.load(run.info.fits[0]).uncertainty
    features = np.zeros_like(uncertainty.novelty_scale)
    features[1, HEAD] = np.radians(45)
    assert advice.Adviser(uncertainty)(features, np.full((36, 60), 100), 1.0) == advice.POSTURE


@pytest.mark.parametrize("command", [["predict"], ["track", "--out", "-", "--camera"]])
def test_with_no_run_the_shipped_model_answers_and_says_how_rough_it_is(simulated, gazekit, looking, tmp_path, command):
    gk.Study(tmp_path).describe_device("laptop", simulated.device("laptop"))
    printed = gazekit(*command, looking.steady_path, "--study", tmp_path)
    rows = pd.read_csv(io.StringIO(printed.stdout))
    assert "shipped model" in printed.stderr and rows["error_deg"].min() > 3
    moved_px = rows.loc[25, ["x_px", "y_px"]] - rows.loc[10, ["x_px", "y_px"]]  # it has never seen a cartoon's lids
    assert list(moved_px) == pytest.approx(np.subtract(*looking.points_px[1::-1]), rel=0.35)


def test_the_shipped_model_beats_the_centre_on_rendered_faces(gazekit, rendered, tmp_path):
    session = rendered / "p01/tv/3-explicit"
    rows, labels = (
        pd.read_csv(io.StringIO(gazekit("predict", session, "--study", tmp_path).stdout)),
        pd.read_csv(session / "labels.csv"),
    )
    targets_px = labels[["x_px", "y_px"]]
    ours, centre = (np.linalg.norm(px - targets_px, axis=1) for px in (rows[["x_px", "y_px"]], targets_px.mean()))
    assert np.nanmean(ours) < 0.7 * centre.mean()


def test_with_no_run_and_no_device_predict_says_what_to_do(gazekit, looking, tmp_path):
    assert "gazekit calibrate" in gazekit("predict", looking.steady_path, "--study", tmp_path, code=1).stderr
