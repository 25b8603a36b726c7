"""A figure is only ever from pictures that the model had not seen, and says which session they are from."""

import json
import shutil

import pandas as pd
import pytest

import gazekit as gk
from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.holds import Holds
from gazekit.runs.scores import stored_scores

QUICK = {"epochs": 2, "jobs": 1}


@pytest.fixture
def stills(rendered, tmp_path):
    """Imports some stills of the rendered phone as a session, and builds."""

    def add(study, name, rows, participant="p01"):
        folder = shutil.copytree(rendered / "p01/phone/1-explicit", tmp_path / name, dirs_exist_ok=True)
        pd.read_csv(folder / "labels.csv")[rows].to_csv(folder / "labels.csv", index=False)
        gk.import_recordings(study, folder, participant=participant, device="phone")
        gk.build_dataset(study, jobs=1)
        return study

    return add


@pytest.fixture
def study(tmp_path):
    return gk.Study(tmp_path / "study")


def test_a_session_that_is_imported_again_or_elsewhere_is_still_seen(study, stills, tmp_path):
    run = gk.train(stills(study, "monday", slice(0, 30)), **QUICK)
    before = gk.evaluate(run)
    shutil.rmtree(study.sessions()[0].folder)
    stills(study, "monday", slice(0, 30))
    pd.testing.assert_frame_equal(gk.evaluate(run), before)

    other = stills(gk.Study(tmp_path / "other"), "all", slice(0, 42))
    scores = gk.evaluate(gk.load_run(other, run.folder))
    assert list(scores["sample"]) == list(range(30, 42)) and set(scores["test_session"]) == {"same"}


def test_a_run_that_knows_no_pictures_does_not_guess(study, stills, caplog):
    run = gk.train(stills(study, "monday", slice(0, 12)), **QUICK)
    info = json.loads((run.folder / "run.json").read_text())
    del info["participants"]["p01"]["pictures"]
    (run.folder / "run.json").write_text(json.dumps(info))
    stills(study, "more", slice(6, 20))
    assert len(gk.evaluate(gk.load_run(study))) == 8
    shutil.rmtree(study.recordings / "p01/phone/monday")
    gk.build_dataset(study, jobs=1)
    with pytest.raises(gk.GazekitError, match="has seen every"):
        gk.evaluate(gk.load_run(study))
    assert "may hold the same pictures" in caplog.text


@pytest.mark.parametrize("is_imported", [True, False])
def test_a_copy_of_a_session_is_no_test_of_it(study, stills, is_imported):
    stills(study, "monday", slice(0, 30))
    if is_imported:
        stills(study, "monday - Copy", slice(0, 29))
    else:
        shutil.copytree(study.recordings / "p01/phone/monday", study.recordings / "p01/phone/monday - Copy")
        gk.build_dataset(study, jobs=1)
    scores = gk.evaluate(gk.train(study, **QUICK))
    assert list(scores["sample"]) == list(range(20, 30))
    assert set(zip(scores["session"], scores["test_session"], strict=True)) == {("monday", "same")}


def test_an_experiment_leaves_out_pictures_that_two_participants_share(gazekit, study, stills):
    stills(stills(study, "a", slice(0, 20)), "b", slice(12, 30), "p02")
    gazekit("experiment", "leave-one-person-out", "--model", "linear", "--study", study.root)
    results = pd.read_csv(study.root / "experiments/leave-one-person-out-1/results.csv")
    assert list(results["test_samples"]) == [12, 10] and set(results["test_session"]) == {"later"}


def test_three_short_sessions_get_a_figure_and_each_figure_names_its_session(gazekit, study, stills):
    stills(study, "day1", slice(0, 16)), stills(study, "day2", slice(16, 32)), stills(study, "day3", slice(32, 48))
    stills(study, "only", slice(36, 60), "p02")
    for participant, session, samples in (("p01", "later", 16), ("p02", "same", 8)):
        options = "--participant", participant, "--study", study.root
        printed = gazekit("train", "--epochs", 2, "--name", participant, *options).stdout
        result = json.loads(gazekit("evaluate", "--json", *options).stdout)
        assert (result["test_session"], result["devices"]["phone"]["samples"]) == (session, samples)
        assert f" {session} " in printed and ("flatters" in printed) == (session == "same")
        assert f"Held-out error, {session} session" in (study.runs / participant / "report.html").read_text("utf-8")


@pytest.mark.parametrize("miss_px", [0, 800])
def test_a_short_validation_is_scored_and_a_failed_one_is_not_learned(own_study, monkeypatch, caplog, miss_px):
    run = gk.train(own_study, participants=["p02"], devices=["laptop"], **QUICK)
    frame = SimulatedParticipant.frame
    monkeypatch.setattr(SimulatedParticipant, "frame", lambda self, px, ns: frame(self, (px[0] + miss_px, px[1]), ns))
    plan = Protocol(name="validation", step=(Holds(targets=5, hold_s=0.4),))
    simulate_session(own_study, "p02", "laptop", own_study.device("laptop"), plan, 31)
    gk.build_dataset(own_study, jobs=1)
    again = gk.train(own_study, participants=["p02"], devices=["laptop"], **QUICK)
    for scores in (gk.evaluate(run), gk.evaluate(again)):
        assert len(scores) == 5 and scores["error_px"].mean() == pytest.approx(miss_px, abs=250)
    assert sum(map(len, again.info.seen.values())) == (36 if miss_px else 41)
    assert ("is not learned from" in caplog.text) == bool(miss_px)


@pytest.mark.parametrize(("samples", "scored"), [(6, 30), (None, 12)])
def test_an_adapted_runs_report_leads_with_its_own_error(own_study, samples, scored):
    parent = gk.load_run(own_study, "small")
    run = gk.adapt(parent, "p01", "tablet", samples).run
    scores = stored_scores(run).set_index("device")
    assert scores.index.value_counts().to_dict() == {"tablet": scored, "laptop": 20}
    page = (run.folder / "report.html").read_text("utf-8")
    assert "Error of p01 on tablet, same session" in page and f"{scores['error_deg']['tablet'].mean():.2f}°" in page
    assert f"{scores['error_deg']['laptop'].mean():.2f}°" not in page


def test_an_adapted_run_with_nothing_to_score_says_so(own_study):
    plan = Protocol(name="one-point", step=(Circles(targets=1),))
    simulate_session(own_study, "p01", "second", own_study.device("laptop"), plan, 32)
    gk.build_dataset(own_study, jobs=1)
    page = (gk.adapt(gk.load_run(own_study, "small"), "p01", "second").run.folder / "report.html").read_text("utf-8")
    assert "not measured" in page and "No sample was held out for p01 on second" in page
