import logging

import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.dataset.schema import GAZE, KEY
from gazekit.runs.scores import ERRORS


@pytest.fixture
def experiment(patches):
    return gk.experiment(patches, "k-fold", model="linear,svr", folds=2, jobs=1)


@pytest.fixture
def ours(experiment):
    """One degree too high."""
    tested = experiment.splits(role="test").merge(gk.dataframe(experiment.study), on=KEY)
    return tested[["trial", *KEY, *GAZE]].assign(pitch_rad=tested["pitch_rad"] + np.radians(1))


def files(experiment):
    return {path: path.read_bytes() for path in experiment.folder.rglob("*") if path.is_file()}


def test_outside_predictions_become_one_more_method_and_outlast_a_rerun(experiment, ours, gazekit, tmp_path):
    name, shuffled = "=<b>ours</b>", ours.sample(frac=1, random_state=0).rename(columns=str.upper)
    shuffled.to_csv(tmp_path / "ours.csv", sep=";", decimal=",", index=False)
    printed = gazekit(
        "score", "k-fold-1", tmp_path / "ours.csv", "--name", name, "--study", experiment.study.root
    ).stdout
    assert name in printed and "1.00" in printed
    before = files(experiment)
    results, tests = (pd.read_csv(experiment.folder / f"{stem}.csv") for stem in ("results", "tests"))
    assert results[results["method"] == f"'{name}"]["error_deg"].tolist() == pytest.approx([1] * 4)
    assert tests[tests["method"] == f"'{name}"]["against"].tolist() == ["linear", "svr"]
    page = (experiment.folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;ours&lt;/b&gt; were made outside gazekit" in page and "<b>" not in page
    gk.experiment(experiment.study, "k-fold", model="linear,svr", folds=2, jobs=1)
    assert files(experiment) == before


def test_a_methods_own_predictions_get_its_own_errors_on_the_screen(own_study, tmp_path):
    experiment = gk.experiment(own_study, "personalisation", model="linear", samples=[0, 5], jobs=1)
    experiment.predictions().to_parquet(tmp_path / "copy.parquet")
    results = gk.score(
        gk.load_experiment(gk.Study("elsewhere"), experiment.folder), tmp_path / "copy.parquet", "copy"
    ).results()
    own, copy = (
        rows.drop(columns="method").reset_index(drop=True) for _, rows in results.groupby("method", sort=False)
    )
    pd.testing.assert_frame_equal(own, copy)
    assert own[ERRORS].notna().all(axis=None)


def test_wrong_rows_are_named_and_change_nothing(experiment, ours, tmp_path):
    before, path, first = files(experiment), tmp_path / "ours.csv", "trial 1, east1/arrays/east, sample 0"
    trained_on = ours[:1].assign(trial=2)
    cases = {
        f"ours.csv is missing 2 rows of the test split: {first}; trial 1": ours[2:],
        f"ours.csv has 1 row doubled: line 162 ({first})": pd.concat([ours, ours[:1]]),
        "1 row not in the test split: line 162 (trial 2, east1/arrays/east, sample 0)": pd.concat([ours, trained_on]),
        "with an angle beyond π: line": ours.assign(yaw_rad=np.degrees(ours["yaw_rad"])),
        "line 2: yaw_rad is ''": ours.assign(yaw_rad=ours["yaw_rad"][1:]),
        "pitch_rad": ours.drop(columns="pitch_rad"),
        "is missing 160 rows": ours[:0],
    }
    for message, table in cases.items():
        table.to_csv(path, index=False)
        with pytest.raises(gk.GazekitError) as caught:
            gk.score(experiment, path, "ours")
        assert message in str(caught.value)
    with pytest.raises(gk.GazekitError, match="1 row without a gaze: row 0"):
        gk.score(experiment, ours.assign(yaw_rad=ours["yaw_rad"][1:]), "ours")
    with pytest.raises(gk.GazekitError, match="own methods"):
        gk.score(experiment, ours, "Linear")
    assert files(experiment) == before


def test_a_method_is_replaced_only_when_asked_and_another_convention_is_noticed(experiment, ours, caplog):
    with caplog.at_level(logging.WARNING, "gazekit"):
        gk.score(experiment, ours.assign(yaw_rad=-ours["yaw_rad"]), "ours")
    assert "far better with yaw_rad negated" in caplog.text
    with pytest.raises(gk.GazekitError, match="--overwrite"):
        gk.score(experiment, ours, "ours")
    summary = gk.score(experiment, ours, "ours", overwrite=True).summary()
    assert summary["method"].tolist() == ["linear", "svr", "ours"] and summary["error_deg"][2] == pytest.approx(1)


def test_forgetting_a_participant_removes_the_splits_and_predictions(experiment, ours, gazekit):
    gk.score(experiment, ours, "ours")
    gazekit("forget", "east1", "--yes", "--study", experiment.study.root)
    assert not experiment.folder.exists()
