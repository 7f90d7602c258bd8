import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf
from sklearn.decomposition import PCA

from tangency.estimates import covariance, moments
from tangency.estimates.risk import DenseRisk, FactorRisk
from tangency.estimates.windows import Windows
from tangency.optimise import frontier, quadratic
from tangency.optimise.region import Region
from tangency.strategies.rules import Rule
from tangency.strategies.strategy import Universe


def returns(periods, assets, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.normal(0, 1, (periods, 3)) @ rng.normal([[1], [0], [0]], 0.5, (3, assets))
    return 0.0005 + (common + rng.normal(0, 1, (periods, assets))) * rng.uniform(0.002, 0.02, assets)


def test_a_factor_model_does_what_its_matrix_does():
    rng = np.random.default_rng(0)
    risk = FactorRisk(rng.normal(size=(3, 12, 2)), rng.uniform(0.1, 1, (3, 12)))
    matrices = np.einsum("bik,bjk->bij", risk.loadings, risk.loadings) + risk.specific[:, None] * np.eye(12)
    weights, sides, groups = (
        rng.normal(size=(3, 12)),
        rng.normal(size=(3, 2, 12)),
        np.arange(12).reshape(4, 3).T,
    )
    np.testing.assert_allclose(risk.solve(sides)[0], np.linalg.solve(matrices, sides.mT).mT)
    for use in (
        lambda model: model.variances,
        lambda model: model.times(weights),
        lambda model: model[1].variance(weights),
        lambda model: model.subset(np.array([7, 2])).dense(),
        lambda model: model.scaled(12).plus_diagonal(weights**2).dense(),
        lambda model: model.shrunk(np.array([0, 0.3, 1])).dense(),
        lambda model: model.blocks(groups).dense(),
    ):
        np.testing.assert_allclose(use(risk), use(DenseRisk(matrices)))


@pytest.mark.parametrize("assets", [1, 2, 7, 130, 600])
def test_moments_of_runs_and_of_draws_are_numpys(assets):
    source, rng = 5 + returns(50, assets + 1), np.random.default_rng(0)
    rows, columns = (
        np.array([np.arange(9, 42), *rng.integers(50, size=(2, 33))]),
        rng.permutation(assets + 1)[1:],
    )
    weights = rng.dirichlet(np.ones(33))
    found = moments.moments(moments.Samples(source.T.copy(), rows, columns[None]), weights)
    for index, sample in enumerate(source[rows][:, :, columns]):
        expected = np.atleast_2d(np.cov(sample.T, aweights=weights, ddof=0))
        squares = (sample - weights @ sample) ** 2 / expected.diagonal()
        np.testing.assert_allclose(found.mean[index], weights @ sample, rtol=1e-14)
        np.testing.assert_allclose(found.sample.dense()[index], expected, atol=1e-15)
        np.testing.assert_allclose(found.fourth[index], weights @ squares.sum(axis=1) ** 2)


def test_a_callers_factors_may_be_dependent_and_in_any_units():
    rng = np.random.default_rng(1)
    units, root = np.array([1e-8, 1, 1e4, 0]), rng.normal(size=(4, 2))
    exposures, factors = rng.normal(size=(9, 4)) / (units + 1e-12), root @ root.T * np.outer(units, units)
    expected = exposures @ factors @ exposures.T + np.eye(9)
    np.testing.assert_allclose(FactorRisk.of(exposures, factors, np.ones(9)).dense(), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("periods", "assets", "exact_size"), [(200, 30, 1200), (60, 600, 1200), (620, 600, 50)]
)
def test_the_factor_estimator_has_the_components_of_scikit_learn(periods, assets, exact_size, monkeypatch):
    monkeypatch.setattr(covariance, "EXACT_COMPONENTS_SIZE", exact_size)
    sample = returns(periods, assets)
    fitted = PCA(3, svd_solver="full").fit(sample / sample.std(axis=0, ddof=1))
    values = fitted.explained_variance_
    loadings = fitted.components_.T * np.sqrt(values - (assets - values.sum()) / (assets - 3))
    expected = loadings @ loadings.T
    np.fill_diagonal(expected, 1)
    found = Windows.stacked(sample).risk("factor", None, 3).dense()[0]
    np.testing.assert_allclose(found / np.outer(sample.std(axis=0), sample.std(axis=0)), expected, atol=1e-9)


@pytest.mark.parametrize(("periods", "assets"), [(2, 1), (2, 5), (50, 1), (50, 2), (5, 600), (50, 8)])
def test_too_many_factors_and_repeated_assets_still_leave_specific_risk(periods, assets):
    sample = returns(periods, assets)
    sample[:, -1] = sample[:, 0]
    risk = Windows.stacked(sample).risk("factor", None, 100)
    assert (risk.specific > 1e-6 * sample.var(axis=0)).all()
    np.testing.assert_allclose(risk.variances[0], sample.var(axis=0))


@pytest.mark.parametrize(("is_drawn", "error"), [(False, 1e-12), (True, 1e-7)])
def test_a_wide_sample_is_shrunk_as_in_scikit_learn_and_then_further(is_drawn, error):
    source, rows = returns(700, 700), np.random.default_rng(0).integers(700, size=700)
    sample, sides = source[rows], returns(2, 700, 1)[None]
    risk = Windows(source, rows, np.arange(700), is_drawn=is_drawn).risk("ledoit-wolf")
    correlations, share = ledoit_wolf(sample / sample.std(axis=0))
    np.testing.assert_allclose(risk.specific[0] / sample.var(axis=0), share, rtol=error)
    matrix = (0.7 * correlations + 0.3 * np.eye(700)) * np.outer(sample.std(axis=0), sample.std(axis=0))
    np.testing.assert_allclose(risk.shrunk(0.3).solve(sides)[0] @ matrix, sides, atol=error)


@pytest.mark.parametrize("estimator", ["sample", "ledoit-wolf", "oas", "factor"])
def test_keeping_a_wide_sample_in_factors_changes_no_weight(estimator, monkeypatch):
    samples = np.stack([returns(30, 80, seed) for seed in range(3)])
    samples[2, :, 5] = 0  # a constant asset fails its own sample alone
    capped = replace(Region.box(80, 0.0), upper=np.full(80, 0.1))
    names = ["min-c", "g-min-c", "sharpe-c", "risk-parity"] + ["kwz", "mv-c", "tilt"] * (
        estimator != "sample"
    )

    def weights(many_assets):
        for module in (moments, quadratic):
            monkeypatch.setattr(module, "MANY_ASSETS", many_assets)
        batch = Windows.stacked(samples)
        found = [
            Rule(name, estimator).targets_within(batch, Universe(region=capped)).weights for name in names
        ]
        points = frontier.frontiers(batch.mean, batch.risk(estimator), capped, 5)
        return np.array([*found, *points.swapaxes(0, 1)])

    monkeypatch.setattr(quadratic.working_set, "FEWEST_JOINING", 4)
    monkeypatch.setattr(quadratic.working_set, "CROWD", 8)
    dense = weights(1000)
    assert np.isfinite(dense[:, :2]).all()
    assert np.isnan(dense[:, 2]).all()
    np.testing.assert_allclose(weights(0), dense, atol=1e-9)


def test_a_working_set_grows_from_one_volatile_asset_that_cannot_be_bought():
    risk = Windows.stacked(100 * returns(120, 620)).risk("ledoit-wolf").scaled(100)
    region = replace(Region.box(620, 0.0), upper=np.r_[0, np.ones(619)])
    found, dense = (
        region.minimise(one, np.zeros((1, 620)), np.zeros(620)) for one in (risk, DenseRisk(risk.dense()))
    )
    np.testing.assert_allclose(found, dense, atol=1e-9, equal_nan=False)


def test_rules_on_a_factor_model_never_form_its_matrix():
    batch = Windows.stacked(returns(60, 3000))
    universe = Universe(region=replace(Region.box(3000, 0.0), upper=np.full(3000, 0.0005)))
    Rule("min-c").targets_within(Windows.stacked(returns(60, 3)), Universe())  # loads the kernels
    tracemalloc.start()
    for name in ("min", "min-c", "utility", "risk-parity"):
        assert universe.region.contains(Rule(name, "factor").targets_within(batch, universe).weights).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2 * 8 / 4
