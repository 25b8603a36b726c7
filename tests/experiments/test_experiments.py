from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gazekit as gk
from gazekit.choices import ExperimentName
from gazekit.dataset.reader import Dataset
from gazekit.experiments import runner, statistics
from gazekit.experiments.designs import DESIGNS
from gazekit.experiments.settings import ExperimentSettings
from gazekit.samples.catalogue import catalogue

SMALL = {
    "leave-one-device-out": {"participants": ["p02"], "samples": [0, 5], "source_samples": [8]},
    "add-device": {"participants": ["p02"], "samples": [1, 5], "source_samples": [8]},
    "contribution": {"samples": [3], "source_samples": [10]},
    "leave-one-person-out": {"epochs": 2},
    "k-fold": {"models": ["linear", "svr"]},
    "within-person": {"models": ["linear", "linear-mixed"], "folds": 3},
    "cross-dataset": {"models": ["linear", "linear-mixed"]},
    "mixed-dataset": {"models": ["linear", "linear-mixed"], "folds": 2, "group": ["dataset"]},
    "personalisation": {"models": ["linear-mixed", "linear"], "samples": [0, 9]},
    "convergence": {"epochs": 3},
}


@pytest.fixture(scope="module")
def two_datasets(tmp_path_factory):
    """Patches whose brightness slopes with the gaze."""
    folder, rng = tmp_path_factory.mktemp("two-datasets"), np.random.default_rng(0)
    for name in ("east", "west"):
        gaze_rad = rng.normal(0, 0.15, (80, 2))
        ys, xs = np.mgrid[-4:5, -7:8][:, None] - 12 * gaze_rad.T[..., None, None]
        images = (200 - 150 * np.exp(-(xs**2 + ys**2) / 8)).astype(np.uint8)
        people = np.repeat([f"{name}1", f"{name}2"], 40)
        np.savez(
            folder / f"{name}.npz",
            image=images,
            gaze_pitch_yaw_rad=gaze_rad,
            head_pitch_yaw_rad=0 * gaze_rad,
            participant=people,
        )
        gk.import_recordings(gk.Study(folder), folder / f"{name}.npz", "arrays")
    gk.build_dataset(gk.Study(folder))
    return gk.Study(folder)


@pytest.fixture
def study(request, name):
    return request.getfixturevalue("two_datasets" if "dataset" in name else "simulated")


def test_the_command_line_offers_every_experiment():
    assert list(get_args(ExperimentName)) == list(DESIGNS) == list(SMALL)


@pytest.mark.parametrize("name", SMALL)
def test_each_runs_and_reports(study, name):
    outcome = runner.run_experiment(study, name, ExperimentSettings(**SMALL[name]), jobs=1)
    results, page = pd.read_csv(outcome.folder / "results.csv"), (outcome.folder / "report.html").read_text("utf-8")
    errors_deg, labels_rad = results.filter(like="error_deg").iloc[:, 0], gk.dataframe(study)[["pitch_rad", "yaw_rad"]]
    ignoring_the_eyes_deg = np.degrees(np.linalg.norm(labels_rad - labels_rad.mean(), axis=1).mean())
    assert errors_deg.min() > 0.01 and errors_deg.median() < 0.6 * ignoring_the_eyes_deg
    assert "data:image/png" in page and "We used gazekit" in page and "{" not in page.partition("We used")[2]


@pytest.mark.parametrize("name", [name for name in SMALL if name != "convergence"])
def test_no_trial_is_tested_on_what_it_learned_from(study, name):
    trials = list(DESIGNS[name].trials(catalogue(Dataset.open(study)), ExperimentSettings()))
    assert trials
    for trial in trials:
        assert pd.concat([trial.train, trial.adapt_on]).index.intersection(trial.test.index).empty
        shared = set(trial.train["participant"]) & set(trial.test["participant"])
        if name not in ("leave-one-device-out", "add-device", "contribution", "within-person"):
            assert not shared


def test_started_again_it_does_only_what_is_missing(own_study, gazekit):
    arguments = ["experiment", "within-person", "--model", "linear", "--folds", 3, "--study", own_study.root]
    assert "3 of 3 fits to do, which will take about" in gazekit(*arguments, "--jobs", 2).stderr
    folder = own_study.root / "experiments/within-person-1"
    before = (folder / "results.csv").read_text()
    next((folder / "trials").iterdir()).write_bytes(b"cut")
    assert "1 of 3 fits to do" in gazekit(*arguments, "--jobs", 1).stderr
    assert (folder / "results.csv").read_text() == before


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cross-dataset", {}, "needs two data sets"),
        ("k-fold", {"participants": ["p01"]}, "needs two participants"),
        ("add-device", {"source": "implicit"}, "implicit samples on two devices"),
    ],
)
def test_a_study_that_lacks_something_is_told_what(simulated, name, options, message):
    with pytest.raises(gk.GazekitError, match=message):
        runner.run_experiment(simulated, name, ExperimentSettings(**options))


def test_paired_tests_take_one_value_for_each_person():
    errors = {"ours": [[1, 3], [2, 2], [1, 1]], "theirs": [[4, 4], [2, 3], [3, 4]]}
    results = pd.DataFrame(
        {"method": method, "participant": person, "device": device, "error_deg": error}
        for method, people in errors.items()
        for person, devices in enumerate(people)
        for device, error in enumerate(devices)
    )
    (test,) = statistics.paired_tests(results).itertuples()
    assert (test.participants, test.improvement_percent) == (3, pytest.approx(50))
    assert test.paired_t_p == pytest.approx(stats.ttest_rel([2, 2, 1], [4, 2.5, 3.5]).pvalue)
    assert test.wilcoxon_p == pytest.approx(0.25)
