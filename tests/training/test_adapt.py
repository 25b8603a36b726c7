import numpy as np
import pytest

import gazekit as gk
from gazekit.calibration.effects import adapted_readout, priors_for
from gazekit.collector.simulated import simulate_session
from gazekit.dataset.reader import Dataset
from gazekit.models.readout import Grouping, Prior, Readout
from gazekit.protocols.protocol import FIVE_DOTS
from gazekit.samples.catalogue import catalogue
from gazekit.samples.loading import Samples
from gazekit.training.adapt import adapted


def points(run, looking, **grouping):
    return np.array([gaze[2:6] for gaze in gk.predict(run, looking.path, **grouping)])


def error_deg(run, participant, device):
    return gk.evaluate(run, [participant], [device])["error_deg"].mean()


def test_a_known_effect_is_recovered_and_wild_labels_are_left_out():
    rng, grouping, effect = np.random.default_rng(0), Grouping("new", "tv"), np.array([[0.05, 0.1], [-0.03, 0]])
    features = np.stack([np.ones((200, 2)), rng.normal(0, 0.2, (200, 2))], axis=2)
    prior = Prior(np.full((2, 2), 0.05), np.zeros((2, 2, 0)))
    readout = Readout(np.array([[0.0, 1], [0, 1]]), np.full(2, 0.005**2), {})
    labels_rad = np.vecdot(features, readout.fixed + effect) + rng.normal(0, 0.005, (200, 2))
    labels_rad[::20] += 0.5
    found = adapted_readout(readout, grouping, {"participant/new": prior}, features, labels_rad, np.ones(200))
    assert found.effects["participant/new"] == pytest.approx(effect, abs=0.005)


def test_a_new_device_from_one_sample_leaves_the_rest_as_it_was(simulated, gazekit, looking):
    printed = gazekit(
        "adapt",
        "small",
        "--participant",
        "p01",
        "--device",
        "tablet",
        "--samples",
        1,
        "--name",
        "one",
        "--study",
        simulated.root,
    )
    assert "from 1 sample." in printed.stdout
    old, new = gk.load_run(simulated, "small"), gk.load_run(simulated, "one")
    np.testing.assert_array_equal(points(new, looking, device="laptop"), points(old, looking, device="laptop"))
    assert len(gk.evaluate(new, devices=["tablet"])) == 35


def test_one_sample_takes_much_of_a_large_offset_away(simulated):
    old = gk.load_run(simulated, "small")
    rows = catalogue(dataset := Dataset.open(simulated)).query("participant == 'p02' & device == 'laptop'")
    grouping, before = Grouping("p02", "laptop"), old.load(old.info.fits[0])
    samples = Samples.load(dataset, rows, before.features.spec.inputs)
    inputs, labels_rad = samples.inputs(np.arange(len(samples))), samples.gaze_rad + np.radians([5, -5])
    priors, features = priors_for(before.readout, grouping, ["participant"]), before.features(inputs, "laptop")
    after = adapted_readout(before.readout, grouping, priors, features[:1], labels_rad[:1], np.ones(1))
    errors = [np.linalg.norm(each(features, grouping) - labels_rad, axis=1).mean() for each in (before.readout, after)]
    assert errors[1] < 0.7 * errors[0]


def test_a_new_person_gets_a_fit_of_their_own(simulated, looking):
    old = gk.load_run(simulated, "small")
    with pytest.raises(gk.GazekitError, match="gazekit adapt small --participant p02"):
        gk.predict(old, looking.path, participant="p02")
    few, more = (gk.adapt(old, "p02", "laptop", samples).run for samples in (1, 24))
    assert error_deg(more, "p02", "laptop") < min(2.5, error_deg(few, "p02", "laptop"))
    assert [fit.saw for fit in more.info.fits] == [["p01"], ["p01", "p02"]]
    np.testing.assert_array_equal(points(more, looking, participant="p01"), points(old, looking))


def test_a_model_across_people_predicts_for_the_known_the_unseen_and_nobody(simulated, looking):
    old = gk.train(simulated, model="linear-mixed", limit={"tablet": 0}, unseen="nonlinear", holdout="none")
    new = gk.adapt(old, "p01", "tablet", 20).run
    ways = [{"participant": "p01"}, {"participant": "p09"}, {"fixed_effects": True}]
    known, unseen, fixed = found = [points(old, looking, device="laptop", **way) for way in ways]
    assert not np.allclose(known[:30], unseen[:30]) and not np.allclose(unseen[:30], fixed[:30])
    for way, before in zip(ways, found, strict=True):
        np.testing.assert_array_equal(points(new, looking, device="laptop", **way), before)


def test_five_samples_correct_for_their_session_and_the_next_five_replace_that(own_study, looking):
    device, old = own_study.device("laptop"), gk.load_run(own_study, "small")
    for seed in (20, 21):
        simulate_session(own_study, "p01", "laptop", device, FIVE_DOTS, seed)
    gk.build_dataset(own_study, jobs=1)
    first = gk.adapt(old, "p01", "laptop", 5).run
    second = gk.adapt(first, "p01", "laptop", 5).run
    readouts = [run.load(run.info.fits[0]).readout for run in (old, first, second)]
    assert [set(each.effects) - set(readouts[0].effects) for each in readouts[1:]] == [{"session/p01/laptop"}] * 2
    rows = catalogue(dataset := Dataset.open(own_study)).query("participant == 'p01' & device == 'laptop'")[-5:]
    estimator = old.load(old.info.fits[0])
    direct = adapted(
        estimator, Samples.load(dataset, rows, estimator.features.spec.inputs), Grouping("p01", "laptop"), []
    )
    assert readouts[2].effects["session/p01/laptop"] == pytest.approx(
        direct.readout.effects["session/p01/laptop"], abs=1e-5
    )
