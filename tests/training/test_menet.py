import numpy as np
import pytest

import gazekit as gk
from gazekit.calibration.effects import adapted_readout, priors_for
from gazekit.dataset.reader import Dataset
from gazekit.models.readout import Grouping
from gazekit.samples.catalogue import catalogue
from gazekit.samples.loading import Samples

STRANGER = Grouping("stranger", "laptop")


def fitted(study, model, **options):
    """The estimator, and all samples."""
    run = gk.train(study, model=model, holdout="none", epochs=4, jobs=1, **options)
    estimator, dataset = run.load(run.info.fits[0]), Dataset.open(study)
    samples = Samples.load(dataset, catalogue(dataset), estimator.features.spec.inputs)
    return estimator, samples.inputs(np.arange(len(samples)))


def test_someone_unseen_gets_the_plain_networks_answer(simulated):
    (menet, inputs), (plain, _) = fitted(simulated, "menet"), fitted(simulated, "plain")
    assert menet.predict(inputs, STRANGER) == pytest.approx(plain.predict(inputs, STRANGER), abs=1e-4)
    assert menet.predict(inputs, Grouping("p01", "laptop")) != pytest.approx(plain.predict(inputs, STRANGER), abs=1e-3)


@pytest.mark.parametrize(("model", "unseen"), [("menet", "nonlinear"), ("menet-paper", "linear")])
def test_a_sample_that_agrees_with_h_changes_nothing(simulated, model, unseen):
    estimator, inputs = fitted(simulated, model, unseen=unseen)
    readout, features = estimator.readout, estimator.features(inputs, None)
    before_rad, priors = readout(features, STRANGER), priors_for(readout, STRANGER, ["participant"])
    after = adapted_readout(readout, STRANGER, priors, features[:1], before_rad[:1], np.ones(1))
    assert after(features, STRANGER) == pytest.approx(before_rad, abs=1e-6)


def test_the_papers_menet_has_nothing_added(simulated):
    estimator, inputs = fitted(simulated, "menet-paper", name="as-published", overwrite=True)
    settings = gk.load_run(simulated, "as-published").info.settings
    assert (settings.covariance, settings.loss, estimator.features.spec.blocks) == (
        "full",
        "squared",
        ("hidden", "output"),
    )
    network_rad = estimator.features.with_blocks("output")(inputs, None)[..., 1]
    assert estimator.predict(inputs, STRANGER, fixed_effects=True) == pytest.approx(network_rad)  # β is SGD's
    assert len(estimator.history.log_likelihood) == 8
