from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from typer.main import get_command

import gazekit as gk
from gazekit.choices import ExperimentName
from gazekit.cli import app
from gazekit.dataset.schema import KEY
from gazekit.experiments import plots, report, statistics
from gazekit.experiments.designs import DESIGNS
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw

SMALL = {
    "leave-one-device-out": {"participants": ["p02"], "samples": [0, 5], "source_samples": [8]},
    "add-device": {"participants": ["p02"], "samples": [1, 5], "source_samples": [8]},
    "contribution": {"samples": [3], "source_samples": [10]},
    "leave-one-person-out": {"epochs": 2},
    "k-fold": {"models": ["linear", "svr"]},
    "within-person": {"models": ["linear", "linear-mixed"], "folds": 3},
    "cross-dataset": {"models": ["linear", "linear-mixed"]},
    "mixed-dataset": {"models": ["linear", "linear-mixed"], "folds": 2},
    "personalisation": {"models": ["linear-mixed", "linear"], "samples": [0, 9]},
    "convergence": {"epochs": 3},
}


@pytest.fixture
def study(request, name):
    return request.getfixturevalue("two_datasets" if "dataset" in name else "simulated")


def test_the_command_line_offers_every_experiment():
    assert list(get_args(ExperimentName)) == list(DESIGNS) == list(SMALL)


@pytest.mark.parametrize("name", SMALL)
def test_each_runs_and_reports_and_none_is_tested_on_what_it_learned_from(study, name):
    experiment = gk.experiment(study, name, **SMALL[name], jobs=1)
    results = pd.read_csv(experiment.folder / "results.csv")
    errors_deg, labels_rad = results.filter(like="error_deg").iloc[:, 0], gk.dataframe(study)[["pitch_rad", "yaw_rad"]]
    ignoring_the_eyes_deg = np.degrees(np.linalg.norm(labels_rad - labels_rad.mean(), axis=1).mean())
    assert errors_deg.min() > 0.01 and errors_deg.median() < 0.6 * ignoring_the_eyes_deg
    page = (experiment.folder / "report.html").read_text("utf-8")
    assert "data:image/png" in page and "We used gazekit" in page and "{" not in page.partition("We used")[2]
    assert b"<svg" in (experiment.folder / "plot-1.svg").read_bytes() and 'href="plot-1.pdf"' in page

    splits, predictions = (pd.read_parquet(experiment.folder / f"{stem}.parquet") for stem in ("splits", "predictions"))
    assert list(splits) == ["trial", "role", *KEY] and not splits.duplicated(["trial", *KEY]).any()
    if name not in (
        "leave-one-device-out",
        "add-device",
        "contribution",
        "within-person",
        "personalisation",
        "convergence",
    ):
        assert splits.groupby(["trial", "participant"])["role"].nunique().max() == 1
    tested, first = splits.query("role == 'test'"), predictions[predictions["method"] == predictions["method"][0]]
    assert len(first.merge(tested, on=["trial", *KEY])) == len(first) == len(tested)
    labelled = predictions.merge(gk.dataframe(study), on=KEY, suffixes=("", "_label"))
    gazes = (vector_from_pitch_yaw(labelled[[f"pitch_rad{end}", f"yaw_rad{end}"]].to_numpy()) for end in ("", "_label"))
    assert labelled["error_deg"].to_numpy() == pytest.approx(angle_between_deg(*gazes))


def test_every_option_of_train_is_one_of_experiment():
    train, experiment = (
        {each.name for each in get_command(app).commands[name].params} for name in ("train", "experiment")
    )
    assert {"init", "covariance", "unseen", "limit"} < train < experiment


def test_the_numbers_of_samples_are_the_real_ones(simulated):
    """p01's laptop has 36 to learn from, and each other device 24."""
    experiment = gk.experiment(
        simulated, "leave-one-device-out", samples=[5, 80, 200], source_samples=[200], recipe="quick"
    )
    results = pd.read_csv(experiment.folder / "results.csv").query("method == 'pooled' & samples > 5")
    assert results[["samples", "source_samples"]].to_numpy().tolist() == [[36, 24], [24, 36], [24, 24], [24, 24]]
    assert pd.read_csv(experiment.folder / "summary.csv")["samples"].unique().tolist() == [5, 27]
    paragraph = (experiment.folder / "methods.txt").read_text("utf-8")
    assert "Training used 5 or 24 to 36 of its earliest" in paragraph and "200" not in paragraph
    assert all(words in paragraph for words in ("ridge regression", "pretrained on drawn eyes", "eye patches of 60×36"))
    assert "blended" not in paragraph and "It was fitted for each participant." in paragraph


def test_mixed_dataset_has_an_effect_for_each_data_set(patches):
    east = dict(np.load(patches.root / "east.npz"))
    shifted = {"gaze_pitch_yaw_rad": east["gaze_pitch_yaw_rad"] + 0.2, "participant": np.repeat(["n1", "n2"], 40)}
    np.savez(patches.root / "north.npz", **east | shifted | {"image": east["image"] + 1})
    gk.import_recordings(patches, patches.root / "north.npz", "arrays")
    gk.build_dataset(patches)
    by_dataset, by_person = (
        gk.experiment(patches, "mixed-dataset", model="linear-mixed", folds=2, jobs=1, **options)
        for options in ({}, {"group": ["participant"]})
    )
    assert by_dataset.summary()["error_deg"].max() < 2 < 5 < by_person.summary()["error_deg"].max()
    assert "grouped by data set" in (by_dataset.folder / "methods.txt").read_text("utf-8")


def test_a_personal_model_that_is_tested_on_strangers_is_not_said_to_be_theirs(patches):
    experiment = gk.experiment(patches, "k-fold", model="pooled", recipe="quick", eyes=5, folds=2, jobs=1)
    paragraph = (experiment.folder / "methods.txt").read_text("utf-8")
    assert "took all training samples as those of one participant" in paragraph and "each participant." not in paragraph


def test_two_backbones_are_compared_by_a_paired_test_on_a_subset_of_eyes(patches, gazekit):
    options = ["--model", "plain,linear", "--backbone", "compact,lenet", "--epochs", 1, "--eyes", 10, "--folds", 2]
    gazekit("experiment", "k-fold", *options, "--name", "two", "--study", patches.root)
    experiment = gk.load_experiment(patches, "two")
    tests = pd.read_csv(experiment.folder / "tests.csv")
    assert tests[["method", "against"]].to_numpy().tolist() == [
        ["plain:compact", "plain:lenet"],
        ["plain:compact", "linear"],
    ]
    assert tests["paired_t_p"].between(0, tests["paired_t_p_holm"]).all()
    tested = experiment.splits(role="test")
    assert tested.groupby(["participant", tested["sample"] % 2]).size().tolist() == [10] * 8
    paragraph = (experiment.folder / "methods.txt").read_text("utf-8")
    assert "the MPIIGaze CNN" in paragraph and "for 1 epoch." in paragraph
    assert (
        "holds another experiment"
        in gazekit("experiment", "k-fold", "--name", "TWO", "--study", patches.root, code=1).stderr
    )


def test_a_run_to_start_from_helps_and_is_never_tested_on_its_own_people(patches):
    gk.train(patches, model="plain", participants=["east1", "east2"], holdout="none", epochs=60, name="east")
    options = {"model": "plain,linear", "epochs": 0.5, "jobs": 1}
    warm, cold = (gk.experiment(patches, "leave-one-person-out", init=init, **options) for init in ("east", None))
    assert set(warm.results()["participant"]) == {"west1", "west2"}
    assert warm.summary()["error_deg"][0] < 0.5 * cold.summary()["error_deg"][0]
    assert "started from the run east" in (warm.folder / "methods.txt").read_text("utf-8")
    with pytest.raises(gk.GazekitError, match="east has learned from the samples or people"):
        gk.experiment(patches, "within-person", init="east", participants=["east1"], **options)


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
        ("k-fold", {"holdout": "none"}, "always tests on samples that are held out"),
        ("k-fold", {"model": "plain:nothing"}, "Unknown backbone 'nothing'"),
        ("convergence", {"model": "plain"}, "only models with random effects"),
    ],
)
def test_a_study_that_lacks_something_is_told_what(simulated, name, options, message):
    with pytest.raises(gk.GazekitError, match=message):
        gk.experiment(simulated, name, **options)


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


def test_holms_correction_is_that_of_statsmodels_and_no_p_prints_as_zero():
    p_values = np.array([0.04, np.nan, 1e-9, 0.011, 0.012, 0.9])
    corrected = statistics.holm(p_values)
    assert np.isnan(corrected[1])
    assert np.delete(corrected, 1) == pytest.approx(multipletests(np.delete(p_values, 1), method="holm")[1])
    table = report.as_table(pd.DataFrame({"method": "a", "wilcoxon_p_holm": corrected[:3]}))
    assert [row[1] for row in table.rows] == ["0.080", "–", "< 0.001"]


def test_a_method_keeps_its_colour_and_shares_it_with_no_other():
    methods = ["menet", "menet (fixed effects)", "plain", "mine", "plain:lenet", "menet tuned"]
    colours = {method: tuple(style["color"]) for method, style in plots.styles(methods).items()}
    assert len(set(colours.values())) == len(methods)
    assert tuple(plots.styles(["svr", "plain"])["plain"]["color"]) == colours["plain"]


@pytest.mark.parametrize("draw", [plots.against_sources, plots.contribution_matrix, plots.by_method])
def test_long_names_and_values_never_overprint(draw):
    devices = [f"The big television in the living room {number}" for number in range(5)]
    rows = product(["multi-device", "single-device"], [20, 200], devices, ["p01", "p02"])
    results = pd.DataFrame(rows, columns=["method", "source_samples", "device", "participant"])
    results = results.assign(error_deg=np.linspace(1, 9, len(results)), samples=20, test_session="later")
    if draw is plots.contribution_matrix:
        results["source_device"] = np.roll(results["device"], 2)
    elif draw is plots.by_method:
        results = results.assign(method=results["device"]).drop(columns=["samples", "source_samples"])
    for figure, _ in draw(results):
        figure.draw_without_rendering()
        (axes,) = figure.axes
        texts = [
            *axes.texts,
            *axes.get_yticklabels(),
            *axes.get_xticklabels(),
            *(t for each in figure.legends for t in each.texts),
        ]
        boxes = [
            text.get_window_extent()
            for text in texts
            if not text.get_text().replace(".", "").lstrip("\N{MINUS SIGN}").isdecimal() and text.get_text()
        ]
        assert boxes and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


def test_an_empty_folder_that_a_kill_has_left_is_used_and_a_twin_waits(patches, caplog):
    def run(_):
        return gk.experiment(patches, "k-fold", model="linear", folds=2, name="mine", jobs=1).folder

    (folder := patches.root / "experiments/mine").mkdir(parents=True)
    with caplog.at_level("INFO", "gazekit"), ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run, range(2))) == [folder] * 2
    assert caplog.text.count("fits to do") == 1
