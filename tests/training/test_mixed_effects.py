import numpy as np
import pytest
from statsmodels.regression.mixed_linear_model import MixedLM

from gazekit.training.regression.mixed_effects import MixedModel, Sums, em_step, initial_model

FIXED, COVARIANCE = np.array([1.0, -2, 0.5]), np.array([[1, 0.3, 0], [0.3, 0.5, 0.1], [0, 0.1, 0.25]])


def groups(sizes, noise=0.3, seed=0):
    """For each group: its features, its labels and its true effect."""
    rng = np.random.default_rng(seed)
    for size in sizes:
        features = np.column_stack([np.ones(size), rng.normal(size=(size, 2))])
        effect = rng.multivariate_normal(np.zeros(3), COVARIANCE)
        yield features, features @ (FIXED + effect) + rng.normal(0, noise, size), effect


def cells_of(data):
    return {(f"participant/{number}",): Sums.of(z, y) for number, (z, y, _) in enumerate(data)}


def fitted(cells, steps, form="full"):
    models = [initial_model(cells, form)]
    for _ in range(steps):
        models.append(em_step(cells, models[-1], form))
    return models


def test_a_step_equals_the_papers_dense_equations():
    data, noise, between = list(groups([5, 30, 12, 2])), 0.7, COVARIANCE + np.eye(3)
    step = em_step(cells_of(data), MixedModel(np.zeros(3), noise, {"participant": between}, {}))

    inverses = [np.linalg.inv(z @ between @ z.T + noise * np.eye(len(z))) for z, _, _ in data]
    parts = [(z, y, v) for (z, y, _), v in zip(data, inverses, strict=True)]
    fixed = np.linalg.solve(sum(z.T @ v @ z for z, _, v in parts), sum(z.T @ v @ y for z, y, v in parts))
    effects, squares, moments, likelihood = [], 0, 0, 0
    for z, y, v in parts:
        r = y - z @ fixed
        effects.append(u := between @ z.T @ v @ r)  # (9)
        squares += np.sum((r - z @ u) ** 2) + noise * (len(y) - noise * np.trace(v))  # (10), (11)
        moments += np.outer(u, u) + between - between @ z.T @ v @ z @ between  # (12)
        likelihood += (np.linalg.slogdet(v / (2 * np.pi))[1] - r @ v @ r) / 2
    assert step.fixed == pytest.approx(fixed, abs=1e-10)
    assert np.array(list(step.effects.values())) == pytest.approx(np.array(effects), abs=1e-10)
    assert step.noise == pytest.approx(squares / 49, abs=1e-10)
    assert step.covariances["participant"] == pytest.approx(moments / 4, abs=1e-10)
    assert step.log_likelihood == pytest.approx(likelihood, abs=1e-9)


def test_it_converges_to_statsmodels():
    data = list(groups([15, 60, 25, 40, 90] * 4))
    features, labels = (np.concatenate([group[part] for group in data]) for part in (0, 1))
    names = np.repeat(range(len(data)), [len(group[1]) for group in data])
    oracle = MixedLM(labels, features, names, features).fit(reml=False, method="bfgs", gtol=1e-7)
    model = fitted(cells_of(data), 60)[-1]
    assert model.fixed == pytest.approx(oracle.fe_params, abs=1e-4)
    assert model.noise == pytest.approx(oracle.scale, rel=1e-3)
    assert model.covariances["participant"] == pytest.approx(oracle.cov_re, abs=2e-3)
    assert model.log_likelihood == pytest.approx(oracle.llf, abs=1e-3)


@pytest.mark.parametrize("form", ["intercept", "diagonal", "full"])
def test_the_likelihood_never_falls(form):
    likelihoods = [model.log_likelihood for model in fitted(cells_of(groups([8, 50, 20, 11, 33])), 15, form)[1:]]
    assert (np.diff(likelihoods) > -1e-9).all()
    assert likelihoods[-1] > likelihoods[0]


def test_known_effects_are_recovered():
    data = list(groups([200] * 60))
    model = fitted(cells_of(data), 8)[-1]
    found = np.array(list(model.effects.values())) + model.fixed
    assert found == pytest.approx(np.array([FIXED + effect for _, _, effect in data]), abs=0.1)
    assert model.noise == pytest.approx(0.09, rel=0.05)
    assert model.covariances["participant"] == pytest.approx(
        np.cov([effect for _, _, effect in data], rowvar=False), abs=0.04
    )


def test_crossed_effects_predict_a_pair_that_was_never_seen():
    rng = np.random.default_rng(1)
    people, devices = rng.normal(0, 1, (6, 2)), rng.normal(0, 0.5, (4, 2))
    cells = {}
    for person, device in list(np.ndindex(6, 4))[1:]:
        features = np.column_stack([np.ones(80), rng.normal(size=80)])
        labels = features @ (people[person] + devices[device]) + rng.normal(0, 0.1, 80)
        cells[f"participant/{person}", f"device/{device}"] = Sums.of(features, labels)
    model = fitted(cells, 10)[-1]
    found = model.fixed + model.effects["participant/0"] + model.effects["device/0"]
    assert found == pytest.approx(people[0] + devices[0], abs=0.03)


def test_a_feature_with_a_random_slope_alone_carries_its_mean_in_the_effects():
    data = list(groups([200] * 8))
    model = initial_model(cells := cells_of(data), "full", random_only=1)
    for _ in range(20):
        model = em_step(cells, model)
    assert model.fixed[2] == 0
    slopes = [model.effects[f"participant/{number}"][2] for number in range(8)]
    assert slopes == pytest.approx([FIXED[2] + effect[2] for _, _, effect in data], abs=0.08)
