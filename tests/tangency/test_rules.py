import numpy as np
import pytest
from scipy import integrate, optimize, special
from sklearn.covariance import ledoit_wolf, oas
from sklearn.linear_model import ElasticNet

from tangency.catalogue import RULES
from tangency.estimates.windows import Windows
from tangency.flags import Flag
from tangency.optimise.region import Region
from tangency.strategies.rules import Rule
from tangency.strategies.rules.classic import adjusted_slope
from tangency.strategies.rules.regularised import CAPS
from tangency.strategies.strategy import Universe
from tests.asking import market

X = market(90, 7, seed=1).to_numpy()
T, N = X.shape
MU, S, ONE = X.mean(axis=0), np.cov(X.T, ddof=0), np.ones(N)
SU = S * T / (T - N - 2)
MG = MU @ np.linalg.solve(S, ONE) / (ONE @ np.linalg.solve(S, ONE))


def weights(name, sample=X, region=None, factors=(0, 3), **options):
    estimate = Rule(name, **options).targets_within(
        Windows.stacked(sample), Universe(12, np.array(factors, int), region)
    )
    return estimate.weights[0]


def normalise(vector):
    return vector / abs(vector.sum())


def textbook_adjusted(p, t, n):
    """By quadrature, with the integrand divided by its value at the upper end so that nothing underflows."""
    a, b, x = (n - 1) / 2, (t - n + 1) / 2, p / (1 + p)
    scaled, _ = integrate.quad(
        lambda u: (u / x) ** (a - 1) * ((1 - u) / (1 - x)) ** (b - 1), 0, x, epsabs=0, epsrel=1e-12
    )
    return ((t - n - 1) * p - (n - 1)) / t + 2 * x / (t * scaled)


def textbook_bayes_stein():
    inverse = np.linalg.inv(SU)
    prior = (N + 2) / ((MU - MG) @ inverse @ (MU - MG))
    covariance = SU * (1 + 1 / (T + prior)) + prior / (T * (T + 1 + prior)) / inverse.sum()
    return (T * MU + prior * MG) / (T + prior), covariance


def textbook_data_and_model():
    f, y, k = X[:, [0, 3]], np.delete(X, [0, 3], axis=1), 2
    mean, omega = f.mean(axis=0), np.cov(f.T)
    s = mean @ np.linalg.solve(omega, mean)
    free, bound = np.linalg.lstsq(np.c_[np.ones(T), f], y)[0][1:].T, np.linalg.lstsq(f, y)[0].T
    free_noise, bound_noise = np.cov((y - f @ free.T).T), np.cov((y - f @ bound.T).T)
    om = 1 / (1 + T * (0.01 / 12) ** 2 / free_noise.diagonal().max() / (1 + s))
    b, h = (T + 1) / (T - k - 2), T / (T - N - 1)
    db, dh = (
        (T * (T - 2) + k - (k + 3) * s / (1 + s)) / (T * (T - k - 2)),
        (T - 2) * (T + 1) / (T * (T - k - 2)),
    )
    slopes, noise = om * bound + (1 - om) * free, om * bound_noise + (1 - om) * free_noise
    top = b * slopes @ omega @ slopes.T + h * (om * db + (1 - om) * dh) * noise
    v = np.block([[top, b * slopes @ omega], [b * omega @ slopes.T, b * omega]])
    solution = np.linalg.solve(v, np.r_[om * bound @ mean + (1 - om) * y.mean(axis=0), mean])
    return normalise(solution)[np.argsort([1, 2, 4, 5, 6, 0, 3])]


def textbook(name):
    tangent, safe = np.linalg.solve(S, MU), np.linalg.solve(S, ONE)
    pa = textbook_adjusted((MU - MG) @ np.linalg.solve(S, MU - MG), T, N)
    top = np.linalg.eigh(S + np.outer(MU, MU))[1][:, -1]
    e, a = SU.sum(), np.linalg.inv(SU).sum()
    k = T**2 * (T - 2) / ((T - N - 1) * (T - N - 2) * (T - N - 4))
    d = ((T - N - 2) * e * a - N**2 * T) / (
        N**2 * (T - N - 2) * k * a - 2 * T * N**2 * a + (T - N - 2) * a**2 * e
    )
    eta, trust = pa / (pa + N / T), (T - N) * (T - N - 3) / (T * (T - 2)) * pa / (pa + (N - 1) / T)
    return {
        "mv": normalise(tangent),
        "min": normalise(safe),
        "bs": normalise(np.linalg.solve(*textbook_bayes_stein()[::-1])),
        "dm": textbook_data_and_model(),
        "mp": normalise(top * (top @ MU)),
        "mv-min": normalise(eta * tangent + (1 - eta) * MG * safe),
        "ew-min": (1 - d * a) / N + d * np.linalg.solve(SU, ONE),
        "kwz": normalise(safe) + trust / 3 * np.linalg.solve(S, MU - MG),
        "utility": normalise(safe) + np.linalg.solve(S, MU - MG) / 3,
        "inverse-vol": normalise(1 / X.std(axis=0)),
    }[name]


@pytest.mark.parametrize(
    "name", ["mv", "min", "bs", "dm", "mp", "mv-min", "ew-min", "kwz", "utility", "inverse-vol"]
)
def test_closed_forms_match_the_published_formulas(name):
    np.testing.assert_allclose(weights(name), textbook(name), atol=1e-10)


@pytest.mark.parametrize(
    ("name", "mean", "covariance", "floor", "budget"),
    [
        ("min-c", 0 * MU, S, 0, "eq"),
        ("g-min-c", 0 * MU, S, 0.5 / N, "eq"),
        ("mv-c", MU, SU, 0, "ineq"),
        ("bs-c", *textbook_bayes_stein(), 0, "ineq"),
    ],
)
def test_bounded_rules_match_a_general_optimiser(name, mean, covariance, floor, budget):
    found = optimize.minimize(
        lambda x: (1e3 * (x @ covariance @ x / 2 - x @ mean), 1e3 * (covariance @ x - mean)),
        ONE / N,
        jac=True,
        bounds=[(floor, None)] * N,
        constraints={"type": budget, "fun": lambda x: 1 - x.sum()},
        tol=1e-15,
    )
    np.testing.assert_allclose(weights(name), normalise(found.x), atol=1e-6)


def shrunk(share):
    return (1 - share) * S + share * np.diag(S.diagonal())


RECENT = np.mean([X[T - lag - 12 : T - lag].mean(axis=0) for lag in range(3)], axis=0)


@pytest.mark.parametrize(("name", "mean"), [("tilt", MU), ("min-tilt", MU), ("momentum", RECENT)])
def test_a_tilt_bets_along_the_frontier_with_a_set_share_of_risk(name, mean):
    covariance = shrunk(0.3)
    plain = normalise(np.linalg.solve(covariance, ONE) if name == "min-tilt" else ONE)
    bordered = np.block([[covariance, ONE[:, None]], [ONE, 0]])
    bet = np.linalg.solve(bordered, np.append(mean, 0))[:N]
    appetite = 0.7 * np.sqrt(plain @ S @ plain / (bet @ S @ bet))
    np.testing.assert_allclose(weights(name, correlation_shrinkage=0.3), plain + appetite * bet, atol=1e-12)

    capped = weights(name, region=Region.box(N, 0.0), correlation_shrinkage=0.3)
    gradient = covariance @ (capped - plain) - appetite * mean
    assert capped.min() == 0
    assert capped.sum() == pytest.approx(1)
    assert gradient[capped > 0] == pytest.approx(gradient.min(), abs=1e-13)


@pytest.mark.parametrize("name", ["tilt", "min-tilt", "momentum"])
def test_a_tilt_makes_no_bet_on_means_that_differ_only_by_rounding(name):
    assert weights(name, X[:, :1]).tolist() == [1]
    twins = np.column_stack([X[:, 0], X[:, 0] * 3 / 3])
    assert weights(name, twins, covariance="ledoit-wolf") == pytest.approx([0.5, 0.5])


def test_the_best_sharpe_ratio_takes_shrunk_correlations():
    found = weights("sharpe-c", correlation_shrinkage=0.4)
    root = np.linalg.cholesky(shrunk(0.4))
    expected = optimize.nnls(root.T, np.linalg.solve(root, MU))[0]
    np.testing.assert_allclose(found, normalise(expected), atol=1e-10)


def test_further_rules_match_skfolio():
    peer = pytest.importorskip("skfolio.optimization")
    from skfolio.cluster import HierarchicalClustering, LinkageMethod
    from skfolio.seriation import HierarchicalSeriation

    single = HierarchicalSeriation(
        hierarchical_clustering_estimator=HierarchicalClustering(linkage_method=LinkageMethod.SINGLE),
        optimal_ordering=False,
    )
    best_ratio = peer.ObjectiveFunction.MAXIMIZE_RATIO
    capped = Region.box(N, 0.0).within(ONE / N, 0.3)
    for name, model, region in [
        ("risk-parity", peer.RiskBudgeting(), None),
        ("max-diversification", peer.MaximumDiversification(), None),
        ("hrp", peer.HierarchicalRiskParity(seriation_estimator=single), None),
        ("sharpe-c", peer.MeanRisk(objective_function=best_ratio), None),
        ("sharpe-c", peer.MeanRisk(objective_function=best_ratio, min_weights=0.05), Region.box(N, 0.05)),
    ]:
        np.testing.assert_allclose(
            weights(name, region=region), model.fit(X).weights_, atol=2e-4, err_msg=name
        )
    assert capped.contains(weights("sharpe-c", region=capped))


def test_risk_parity_equalises_contributions_exactly_even_with_more_assets_than_periods():
    wide = market(30, 60).to_numpy()
    for sample, estimator in ((X, "sample"), (wide, "sample"), (wide, "oas")):
        found = weights("risk-parity", sample, covariance=estimator)
        contributions = found * (Windows.stacked(sample).risk(estimator).dense()[0] @ found)
        np.testing.assert_allclose(contributions, contributions.mean(), rtol=1e-9)


def test_best_sharpe_ratio_is_the_same_by_cone_and_by_root_finding():
    loose = Region.box(N, 0.0).within(np.zeros(N), 5)
    np.testing.assert_allclose(weights("sharpe-c", region=loose), weights("sharpe-c"), atol=1e-9)


@pytest.mark.parametrize("shape", [(90, 7), (20, 60)])
@pytest.mark.parametrize(("estimator", "peer"), [("ledoit-wolf", ledoit_wolf), ("oas", oas)])
def test_shrinkage_is_scikit_learns_on_standardised_returns(shape, estimator, peer):
    sample = market(*shape).to_numpy() * np.geomspace(0.02, 1, shape[1])
    deviations = sample.std(axis=0)
    expected = peer(sample / deviations)[0] * np.outer(deviations, deviations)
    np.testing.assert_allclose(Windows.stacked(sample).risk(estimator).dense()[0], expected, rtol=1e-10)


def test_ewma_is_pandas_weighted_covariance():
    expected = market(90, 7, seed=1).ewm(halflife=10).cov(bias=True).iloc[-N:]
    np.testing.assert_allclose(Windows.stacked(X).risk("ewma", 10).dense()[0], expected, rtol=1e-10)


@pytest.mark.parametrize("periods", [300, 75])
def test_nonlinear_shrinkage_comes_near_the_oracle_that_knows_the_true_covariance(periods):
    rng, size = np.random.default_rng(0), 150
    rotation = np.linalg.qr(rng.normal(size=(size, size)))[0]
    truth = rotation * np.repeat([1.0, 3, 10], [30, 60, 60]) @ rotation.T
    windows = Windows.stacked(rng.multivariate_normal(np.zeros(size), truth, periods))
    deviations = np.sqrt(windows.risk().dense()[0].diagonal())
    scale = np.outer(deviations, deviations)
    vectors = np.linalg.eigh(windows.risk().dense()[0] / scale)[1]
    oracle = vectors * np.diag(vectors.T @ (truth / scale) @ vectors) @ vectors.T
    oracle *= scale / np.sqrt(np.outer(oracle.diagonal(), oracle.diagonal()))
    gap = {name: ((windows.risk(name).dense()[0] - oracle) ** 2).sum() for name in ("sample", "qis")}
    assert gap["qis"] < 0.05 * gap["sample"]


@pytest.mark.parametrize(
    ("p", "t", "n"), [(0.3, 120, 10), (1e-4, 120, 10), (0.01, 504, 471), (20.0, 504, 471)]
)
def test_adjusted_slope_survives_underflow(p, t, n):
    with np.errstate(all="ignore"):
        found = adjusted_slope(np.array([p, 0.0]), t, n)
    np.testing.assert_allclose(found, [textbook_adjusted(p, t, n), 0], rtol=1e-6, atol=1e-13)
    assert (special.betainc((n - 1) / 2, (t - n + 1) / 2, p / (1 + p)) == 0) == (p == 0.01)


@pytest.mark.parametrize(
    "name", ["min", "min-c", "g-min-c", "sharpe-c", "risk-parity", "max-diversification", "hrp"]
)
def test_quiet_assets_come_out_as_exactly_as_stocks(name):
    np.testing.assert_allclose(weights(name, X * 1e-3), weights(name), atol=1e-11)


@pytest.mark.parametrize("name", RULES)
def test_a_batch_gives_what_its_windows_give_alone(name):
    ends = np.array([60, 61, 75, 90])
    batch = Rule(name).targets_within(
        Windows.rolling(X, ends, 50, np.arange(N)), Universe(12, np.array([0, 3]))
    )
    np.testing.assert_allclose(batch.weights, [weights(name, X[end - 50 : end]) for end in ends], atol=1e-10)


def test_large_and_small_solvers_agree_on_what_is_singular():
    for assets in (10, 60):
        sample = market(200, assets).to_numpy().copy()
        np.testing.assert_allclose(
            weights("min", sample), normalise(np.linalg.inv(np.cov(sample.T)).sum(axis=0))
        )
        sample[:, -1] = sample[:, :3].mean(axis=1)
        assert Rule("min").targets_within(Windows.stacked(sample), Universe()).flags[0] & Flag.SINGULAR


def test_data_and_model_is_mean_variance_when_every_asset_is_a_factor():
    np.testing.assert_allclose(weights("dm", factors=range(N)), weights("mv"))


@pytest.mark.parametrize("norm", [1, 2])
def test_min_norm_picks_the_cap_that_a_plain_cross_validation_picks(norm):
    sample = market(40, 8, seed=3).to_numpy()

    def capped(rows, cap):
        covariance = np.cov(rows.T) * 1e3
        split = np.block([[covariance, -covariance], [-covariance, covariance]])
        size = (lambda x: x.sum()) if norm == 1 else (lambda x: np.sqrt(8) * np.linalg.norm(x[:8] - x[8:]))
        limits = [
            {"type": "eq", "fun": lambda x: x[:8].sum() - x[8:].sum() - 1},
            {"type": "ineq", "fun": lambda x: cap - size(x)},
        ]
        start = np.r_[np.full(8, 1 / 8), np.zeros(8)]
        x = optimize.minimize(
            lambda x: (x @ split @ x, 2 * split @ x),
            start,
            jac=True,
            bounds=[(0, None)] * 16,
            constraints=limits,
            tol=1e-12,
        ).x
        return x[:8] - x[8:]

    def held_out(cap):
        folds = np.array_split(np.arange(40), 10)
        return np.concatenate(
            [sample[fold] @ capped(np.delete(sample, fold, axis=0), cap) for fold in folds]
        ).var()

    np.testing.assert_allclose(
        weights("min-norm", sample, norm=norm), capped(sample, min(CAPS[:8], key=held_out)), atol=1e-4
    )


def test_asset_net_is_one_of_scikit_learns_fits_on_its_grid():
    scaled = X / X.std(axis=0, ddof=1)
    fits = [
        ElasticNet(
            share * abs(scaled.mean(axis=0)).max() / alpha,
            l1_ratio=alpha,
            fit_intercept=False,
            tol=1e-13,
            max_iter=10**5,
        )
        .fit(scaled, np.ones(T))
        .coef_
        for alpha in (0.01, 0.1, 0.3, 0.6, 1)
        for share in np.geomspace(0.95, 1e-3, 20)
    ]
    found = weights("asset-net")
    assert min(np.abs(normalise(fit / X.std(axis=0)) - found).max() for fit in fits) < 1e-8
