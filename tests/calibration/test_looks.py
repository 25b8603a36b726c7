"""Every way in which looks correct a model, and what happens to dots that were not looked at."""

import io
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

import gazekit as gk
from gazekit.analysis.session_model import model_for
from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.protocols.protocol import FIVE_DOTS
from gazekit.recording.study import open_session
from gazekit.tracking.learning import Learner
from gazekit.workflows.start import FIRST_CIRCLES
from gazekit.workflows.track import tracker_for_page

DOTS_PX = np.array([(300, 200), (1600, 200), (960, 540), (300, 900), (1600, 900)])
POINTS_PX, TEST_PX = np.random.default_rng(0).uniform((200, 150), (1700, 900), (2, 28, 2))
IGNORING = {"rest": np.full((5, 2), 150), "wander": DOTS_PX[[3, 0, 1, 4, 2]]}


class Sitting:
    """The cartoon p01 before a learner. Each frame takes a second."""

    def __init__(self, run):
        self.predictor = gk.Predictor(run, participant="p01", device="laptop")
        self.learner, self.time_ns = Learner(self.predictor), 0
        self.person = SimulatedParticipant("p01", self.predictor.device)

    def look(self, point_px):
        self.time_ns += 10**9
        gaze = self.predictor.predict(self.person.frame(point_px))
        self.learner.remember(self.time_ns)
        return gaze

    def dot(self, point_px, looked_px):
        self.look(looked_px)
        return tuple(point_px), self.time_ns, self.time_ns

    def looks(self, looked_px=DOTS_PX, dots_px=DOTS_PX):
        return self.learner.looks_at(list(map(self.dot, dots_px, looked_px)))

    def click(self, point_px):
        self.look(point_px)
        return self.learner.click(tuple(point_px), self.time_ns + 3 * 10**8)

    def true_and_claimed_deg(self):
        gazes = [self.look(point_px) for point_px in TEST_PX]
        missed_px = np.linalg.norm([gaze.point_px for gaze in gazes] - TEST_PX, axis=1)
        px_per_deg = np.radians(self.predictor.screen.distance_mm(self.predictor.observation.origin_camera_mm))
        px_per_deg /= self.predictor.screen.mm_per_px[0]
        return missed_px.mean() / px_per_deg, np.mean([gaze.error_deg for gaze in gazes])


@pytest.fixture
def run(simulated):
    return gk.load_run(simulated, "small")


def drifted(run, by_deg):
    model = run.load(fit := run.info.fits[0])
    fixed = model.readout.fixed + np.eye(1, model.readout.fixed.shape[1]) * np.radians([[by_deg], [-by_deg]])
    return replace(run, _estimators={fit.file: replace(model, readout=replace(model.readout, fixed=fixed))})


def test_five_dots_report_an_error_that_grows_when_they_are_looked_past(run):
    astray_px = np.array([[-1, 0], [1, 0], [-1, 0], [1, 0], [-1, 0]])
    good, poor, bad = (
        (own := Sitting(run)).learner.correct(own.looks(DOTS_PX + px * astray_px)) for px in (0, 250, 800)
    )
    assert good.deg < 3 < poor.deg and 0.7 < good.cm / good.deg < 1.4 and bad is None


@pytest.mark.parametrize("model", ["own", "shipped"])
@pytest.mark.parametrize("failure", [*IGNORING, "too few", "none"])
def test_a_calibration_that_fails_leaves_the_good_one_before_it(run, simulated, model, failure):
    sitting = Sitting(drifted(run, 3) if model == "own" else gk.shipped_run(simulated))
    assert sitting.learner.teach(sitting.looks()).deg < 6
    good = sitting.predictor.estimator
    looks = sitting.looks(IGNORING.get(failure, DOTS_PX))[: {"too few": 2, "none": 0}.get(failure)]
    assert sitting.learner.teach(looks) is None
    sitting.learner.check(looks)
    assert sitting.predictor.estimator is good


@pytest.mark.parametrize("way", ["dot", "click"])
def test_a_drift_is_learned_away(run, way):
    before_deg, _ = (sitting := Sitting(drifted(run, 3))).true_and_claimed_deg()
    for point_px in POINTS_PX[:8]:
        assert sitting.click(point_px) if way == "click" else sitting.learner.recenter(sitting.dot(point_px, point_px))
    assert not sitting.learner.click((point_px[0] + 1500, point_px[1]), sitting.time_ns + 3 * 10**8)
    assert not sitting.learner.click(tuple(point_px), 999 * 10**9)
    assert sitting.true_and_claimed_deg()[0] < before_deg / 2


def test_recentring_again_forgets_the_earlier_drift(run):
    twice, once = Sitting(run), Sitting(run)
    twice.learner.recenter(twice.dot((900, 500), (900, 500)))
    twice.time_ns += 60 * 10**9
    for sitting in (twice, once):
        sitting.learner.recenter(sitting.dot((1200, 500), (900, 500)))
    assert twice.look((900, 500)).point_px == pytest.approx(once.look((900, 500)).point_px, abs=30)
    assert once.look((900, 500)).x_px > 1070  # one dot goes most of the way


def test_the_expected_error_follows_what_clicks_teach(simulated):
    (sitting := Sitting(gk.shipped_run(simulated))).learner.correct(sitting.looks())
    _, claimed_before_deg = Sitting(gk.shipped_run(simulated)).true_and_claimed_deg()
    assert sum(map(sitting.click, POINTS_PX)) > 20
    true_deg, claimed_deg = sitting.true_and_claimed_deg()
    assert claimed_deg < 0.7 * claimed_before_deg and 0.6 < claimed_deg / true_deg < 1.7


def stills(study, folder, dots_px, looked_px):
    """Imports and builds them as a session of p01."""
    person = SimulatedParticipant("p01", study.device("laptop"), seed=len(folder.name))
    folder.mkdir()
    shutil.copy(study.root / "devices/laptop.toml", folder / "device.toml")
    for number, point_px in enumerate(looked_px):
        cv2.imwrite(folder / f"{number:02}.png", person.frame(point_px, number * 10**8))
    labels = pd.DataFrame(dots_px, columns=["x_px", "y_px"])
    labels.assign(image=[f"{number:02}.png" for number in labels.index]).to_csv(folder / "labels.csv", index=False)
    gk.import_recordings(study, folder, participant="p01", device="laptop")
    gk.build_dataset(study, jobs=1)
    return folder


def test_repeated_frames_of_three_dots_promise_no_more_than_three_frames(simulated, tmp_path):
    claimed_deg = []
    for repeats in (2, 8):
        (study := gk.Study(tmp_path / f"study{repeats}")).describe_device("laptop", simulated.device("laptop"))
        stills(study, tmp_path / str(repeats), *[DOTS_PX[[0, 1, 4]].repeat(repeats, axis=0)] * 2)
        true_deg, claimed = Sitting(gk.train(study, recipe="quick", holdout="none", jobs=1)).true_and_claimed_deg()
        claimed_deg.append(claimed)
        assert claimed > 0.6 * true_deg
    assert claimed_deg[1] > 0.8 * claimed_deg[0]


@pytest.mark.parametrize("eyes", IGNORING)
def test_adapt_makes_no_run_from_dots_that_were_not_looked_at(own_study, tmp_path, eyes):
    for validation in own_study.sessions_at("p01", "laptop")[1:]:
        shutil.rmtree(validation.folder)
    stills(own_study, tmp_path / "dots", DOTS_PX, IGNORING[eyes])
    with pytest.raises(gk.GazekitError, match="no run was made"):
        gk.adapt(gk.load_run(own_study), "p01", "laptop", 5)
    assert [path.name for path in own_study.runs.iterdir()] == ["small"]


def test_a_correction_holds_only_for_its_own_sitting(own_study, gazekit, tmp_path):
    dots = stills(own_study, tmp_path / "dots", DOTS_PX + 100, DOTS_PX)
    later = stills(own_study, tmp_path / "later", DOTS_PX, DOTS_PX)
    gazekit(
        "adapt", "--participant", "p01", "--device", "laptop", "--samples", 5, "--name", "a", "--study", own_study.root
    )

    def moved_px(source, *run):
        ours, plain = (
            pd.read_csv(io.StringIO(gazekit("predict", *name, source, "--study", own_study.root).stdout))
            for name in (run, ["small"])
        )
        return (ours["x_px"] - plain["x_px"]).mean()

    in_study = own_study.recordings / "p01/laptop"
    assert moved_px(later) == moved_px(in_study / "later", "a") == 0
    assert min(moved_px(dots), moved_px(in_study / "dots"), moved_px(later, "a")) > 30


def ignore(study, participant, protocol):
    person = SimulatedParticipant(participant, device := study.device("laptop"))
    return simulate_session(
        study, participant, "laptop", device, protocol, 3, film=lambda _, ns: person.frame((150, 150), ns)
    )


def test_ignored_dots_are_neither_learned_from_nor_scored(own_study):
    before = gk.evaluate(gk.load_run(own_study))
    ignored = open_session(ignore(own_study, "p01", FIVE_DOTS))
    gk.build_dataset(own_study, jobs=1)
    assert gk.evaluate(gk.load_run(own_study))["error_deg"].tolist() == before["error_deg"].tolist()
    run = gk.train(own_study, participants=["p01"], recipe="quick", holdout="none", jobs=1)
    assert not run.info.seen[ignored.info.id]


@pytest.mark.parametrize("trained", [False, True])
def test_an_export_excludes_somebody_who_ignored_the_circles(simulated, tmp_path, trained):
    (study := gk.Study(tmp_path / "study")).describe_device("laptop", simulated.device("laptop"))
    ignore(study, "p03", FIRST_CIRCLES)
    if trained:
        gk.build_dataset(study, jobs=1)
        gk.train(study, recipe="quick", holdout="none", jobs=1)
    (quality,) = gk.export(study, tmp_path / "out", jobs=1).quality.itertuples()
    assert quality.excluded and quality.expected_error_deg > 6


def test_the_window_the_page_an_export_and_adapt_give_the_same_point_from_the_same_dots(own_study, monkeypatch):
    device, run = own_study.device("laptop"), gk.load_run(own_study)
    person = SimulatedParticipant("p01", device)

    def film(point_px, time_ns):
        return person.frame(np.add(point_px, 200), time_ns)

    session = open_session(simulate_session(own_study, "p01", "laptop", device, FIVE_DOTS, film=film))
    in_window, on_page, in_export = (gk.Predictor(run) for _ in range(3))
    (learner := Learner(in_window)).correct(learner.looks_in(session))
    monkeypatch.setattr("gazekit.workflows.track.Predictor", lambda *_, **__: on_page)
    tracker_for_page(own_study, "p01", "laptop", device, session)
    in_export.use(model_for(own_study, session).drift.at(0))
    gk.build_dataset(own_study, jobs=1)
    adapted = gk.Predictor(gk.adapt(run, "p01", "laptop", 5).run)
    frame = person.frame((900, 500))
    before_px, *found_px = (
        each.for_stretch().predict(frame).point_px
        for each in (gk.Predictor(run), in_window, on_page, in_export, adapted)
    )
    assert found_px[0] == found_px[1] and np.hypot(*np.subtract(found_px[0], before_px)) > 120
    assert np.ptp(found_px, axis=0).max() < 35  # an export and a build take other frames of each dot
