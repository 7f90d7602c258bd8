import numpy as np
import pytest
from sklearn.linear_model import enet_path

from tangency.strategies.elastic_net import fit, leave_one_out

ALPHAS = np.array([0.01, 0.4, 1.0])
either_sign = pytest.mark.parametrize("positive", [False, True])


def correlated_returns(seed, periods, columns):
    """Heavy-tailed, with a common factor and unlike volatilities."""
    rng = np.random.default_rng(seed)
    returns = rng.standard_t(4, (periods, columns)) + rng.standard_t(4, (periods, 1))
    return (returns + rng.uniform(-0.2, 1.0, columns)) * rng.uniform(0.005, 0.05, columns)


def scaled(returns):
    sd = returns.std(axis=0, ddof=1)
    return returns / sd, sd


def lambda_grid(z, alphas=ALPHAS, count=6):
    return np.abs(z.mean(axis=0)).max() / alphas[:, None] * np.logspace(0, -3, count)


def paired(lambdas):
    return np.repeat(ALPHAS, lambdas.shape[1]), lambdas.ravel()


def scikit_learn_fits(z, lambdas, positive):
    z, ones, fits = np.asfortranarray(z), np.ones(len(z)), []
    options = {"positive": positive, "tol": 1e-15, "max_iter": 100_000, "check_input": False}
    for alpha, path in zip(ALPHAS, lambdas, strict=True):
        for penalty in path:
            lasso, ridge = penalty * alpha, max(penalty * (1 - alpha), 1e-9)
            total = lasso + ridge
            fits.append(enet_path(z, ones, l1_ratio=lasso / total, alphas=[total], **options)[1][:, 0])
    return np.array(fits)


def optimal_fits(z, lambdas, positive):
    """Our own fits, proved right by the optimality conditions."""
    alphas, lambdas = paired(lambdas)
    phi = fit(z, alphas, lambdas, positive=positive)
    lasso, ridge = (lambdas * alphas)[:, None], np.maximum(lambdas * (1 - alphas), 1e-9)[:, None]
    gradient = (1 - phi @ z.T) @ z / len(z) - ridge * phi
    pull = gradient if positive else np.abs(gradient)
    excess = np.where(phi != 0, np.abs(gradient - lasso * np.sign(phi)), pull - lasso)
    assert (excess <= 1e-11 * np.sqrt((z**2).mean(axis=0))).all()
    assert not positive or (phi >= 0).all()
    return phi


def assert_matches_refitting(returns, refit, positive, tolerance=1e-8):
    z, sd = scaled(returns)
    lambdas = lambda_grid(z)
    fits = np.array([refit(np.delete(z, t, axis=0), lambdas, positive) for t in range(len(z))])
    exposures = np.abs((fits / sd).sum(axis=2))
    usable = (exposures > 0).all(axis=0) & (np.abs(refit(z, lambdas, positive)).max(axis=1) > 1e-12)
    held_out = np.einsum("tk,tpk->tp", z, fits[:, usable]) / exposures[:, usable]

    found = leave_one_out(z, sd, ALPHAS, lambdas, positive=positive)

    np.testing.assert_array_equal(found.usable, usable)
    size = np.sqrt((held_out**2).mean(axis=0))
    np.testing.assert_allclose(
        found.mean[usable] / size, held_out.mean(axis=0) / size, rtol=0, atol=tolerance
    )
    np.testing.assert_allclose(found.variance[usable], held_out.var(axis=0, ddof=1), rtol=tolerance)
    return found


# The sizes straddle the kernel's tiles of 32 rows and spans of 16 columns.
@either_sign
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "shape", [(12, 1), (9, 2), (31, 4), (32, 9), (33, 12), (64, 16), (70, 17), (97, 33)], ids=str
)
def test_agrees_with_refitting_scikit_learn_for_each_row(shape, positive):
    returns = correlated_returns(sum(shape), *shape)
    returns[:, 0] += 0.05  # so that some positive fit exists
    assert assert_matches_refitting(returns, scikit_learn_fits, positive).usable.any()


@either_sign
@pytest.mark.parametrize("seed", range(5))
def test_fit_agrees_with_scikit_learn(seed, positive):
    z, _ = scaled(correlated_returns(seed, 120, 3 + 8 * seed))
    lambdas = lambda_grid(z)
    found = fit(z, *paired(lambdas), positive=positive)
    np.testing.assert_allclose(found, scikit_learn_fits(z, lambdas, positive), rtol=0, atol=1e-10)


def with_column(returns, column):
    return np.column_stack([returns, column])


def with_outlier(returns, columns):
    returns = returns.copy()
    returns[7, columns] *= 1e6
    return returns


DEGENERATE = {
    "identical columns": lambda r: np.column_stack([r, r[:, :3], r[:, 0]]),
    "mean of two others": lambda r: with_column(r, r[:, :2].mean(axis=1)),
    "differs in one row": lambda r: with_column(r, r[:, 0] + 0.1 * (np.arange(len(r)) == 5)),
    "differs by rounding": lambda r: with_column(r, r[:, 0].round(9)),
    "nonzero in one row": lambda r: with_column(r, np.arange(len(r)) == 5),
    "nearly constant": lambda r: with_column(r, 0.003 + 1e-3 * r[::-1, 0]),
    "two nearly constant": lambda r: with_column(r, np.tile(0.003 + 1e-3 * r[::-1, :1], 2)),
    "one outlier": lambda r: with_outlier(r, 0),
    "a row of outliers": lambda r: with_outlier(r, slice(5)),
    "one more row than columns": lambda r: r[:9],
    "as many rows as columns": lambda r: r[:8],
    "fewer rows than columns": lambda r: r[:5],
    "three rows": lambda r: r[:3],
    "wide": lambda r: r.reshape(8, -1),
    "wider than its padding needs": lambda r: np.hstack([r.reshape(8, -1) ** power for power in (1, 2, 3)]),
}


@either_sign
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_meets_the_optimality_conditions(case, positive):
    for seed in range(5):
        returns = DEGENERATE[case](correlated_returns(seed, 40, 8))
        assert_matches_refitting(returns, optimal_fits, positive)


@either_sign
def test_many_collinear_rows_match_refitting(positive):
    """With many rows most columns are out of a tile's reach, and go unchecked."""
    returns = correlated_returns(0, 600, 12)
    returns += 5 * returns[:, :1]
    assert assert_matches_refitting(returns, optimal_fits, positive).usable.any()


@either_sign
def test_identical_columns_split_evenly(positive):
    z, _ = scaled(correlated_returns(1, 200, 5))
    best = z.mean(axis=0).argmax()
    phi = fit(with_column(z, z[:, best]), *paired(lambda_grid(z)[:, 1:]), positive=positive)
    assert (phi[:, best] > 0).all()
    np.testing.assert_array_equal(phi[:, -1], phi[:, best])


@either_sign
@pytest.mark.parametrize("periods", [7, 16])
@pytest.mark.parametrize("multiple", [2.5, -1])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_copies_and_negatives_match_scikit_learn(multiple, periods, positive):
    returns, sign = correlated_returns(3, periods, 8) + 0.01, np.sign(multiple)

    def refit(z, lambdas, positive):
        """Coordinate descent cannot split copies under so small a ridge. By symmetry the split is even, so a pair
        is one column with half of the ridge. As further rows, the ridges leave a lasso."""
        if positive and sign < 0:
            return scikit_learn_fits(z, lambdas, positive)
        sizes, rows, fits = np.array([2] * 3 + [1] * 5), len(z), []
        options = {"l1_ratio": 1, "positive": positive, "tol": 1e-15, "max_iter": 10**6, "check_input": False}
        for alpha, penalty in zip(*paired(lambdas), strict=True):
            ridges = np.diag(np.sqrt(rows * max(penalty * (1 - alpha), 1e-9) / sizes))
            design, target = np.asfortranarray(np.vstack([z[:, :8], ridges])), np.repeat([1.0, 0], [rows, 8])
            lasso = penalty * alpha * rows / len(design)
            each = enet_path(design, target, alphas=[lasso], **options)[1][:, 0] / sizes
            fits.append(np.append(each, sign * each[:3]))
        return np.array(fits)

    returns[:, 4] += 0.05  # a column with no negative, so that no fit's positions cancel
    # A split that the solver leaves uneven changes the pair's ridge by up to 1e-9, and a lasso magnifies that.
    returns = with_column(returns, multiple * returns[:, :3])
    assert assert_matches_refitting(returns, refit, positive, tolerance=1e-6).usable.any()


def test_columns_that_reach_zero_together_all_leave():
    for seed in range(200):
        z, _ = scaled(np.tile(correlated_returns(seed, 8, 3), 3))
        there_and_back = np.tile(lambda_grid(z, count=2), 5)
        phi = optimal_fits(z, there_and_back, positive=False)
        assert np.abs(phi[::2]).max() < 1e-12


def test_one_column_is_soft_thresholded():
    z = np.array([[1.0], [2.0], [3.0]])
    phi = fit(z, np.array([0.5, 0.5]), np.array([1.0, 5.0]))
    np.testing.assert_allclose(phi[:, 0], [(2 - 0.5) / (14 / 3 + 0.5), 0.0], rtol=1e-14)


@pytest.mark.parametrize("shape", [(3, 40), (4, 12), (50, 1), (500, 12)])
def test_first_lambda_is_never_usable(shape):
    alphas = np.arange(1, 101) / 100
    for seed in range(10):
        z, sd = scaled(correlated_returns(seed, *shape))
        found = leave_one_out(z, sd, alphas, lambda_grid(z, alphas, count=1) * (1 - 1e-15))
        assert not found.usable.any()
        assert np.isnan(found.mean).all()


def test_positions_that_cancel_are_not_usable():
    column = correlated_returns(0, 60, 1) + 0.02
    z, sd = scaled(np.hstack([column, -column]))
    assert not leave_one_out(z, sd, ALPHAS, lambda_grid(z)).usable.any()


def test_no_positive_fit_is_usable_when_every_mean_is_negative():
    z, sd = scaled(-np.abs(correlated_returns(0, 60, 4)))
    assert not leave_one_out(z, sd, ALPHAS, lambda_grid(z), positive=True).usable.any()


def test_a_call_depends_on_nothing_before_it_nor_on_memory_order():
    z, sd = scaled(correlated_returns(0, 100, 12))
    first = leave_one_out(z, sd, ALPHAS, lambda_grid(z))
    leave_one_out(z[:50, :5], sd[:5], ALPHAS, lambda_grid(z), positive=True)
    again = leave_one_out(np.asfortranarray(z), sd, ALPHAS, lambda_grid(z))
    np.testing.assert_array_equal(again.mean, first.mean)
    np.testing.assert_array_equal(again.variance, first.variance)


@pytest.mark.parametrize(("value", "penalty"), [(np.nan, 0.1), (np.inf, 0.1), (1.0, np.nan), (1.0, -0.1)])
def test_input_that_has_no_answer_is_refused(value, penalty):
    z, sd = scaled(correlated_returns(0, 20, 3))
    z[4, 1] = value
    with pytest.raises(ValueError, match="finite"):
        leave_one_out(z, sd, np.ones(1), np.full((1, 1), penalty))
    with pytest.raises(ValueError, match="finite"):
        fit(z, np.ones(1), np.full(1, penalty))
