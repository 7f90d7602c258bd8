import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet

from tests.asking import ask, by_name, external, market, refused, warnings_of, weights_of

FRAME = market(80, 5, seed=2) + np.array([0.03, 0, 0, -0.02, 0])
RULES = ["ew", "min", "utility", "min-c"]


@pytest.fixture(scope="module")
def past():
    """The instruments' returns, from a backtest of each on its own."""
    result = ask("backtests", FRAME, strategies=RULES, window=50, cost_bps=0)
    return np.array([one["returns"] for one in result["strategies"]]).T


def aggregate(**strategy):
    result = ask("weights", FRAME, strategy={"instruments": RULES, "min_history": 10} | strategy, window=50)
    coefficients = np.array([one["coefficient"] for one in result["instruments"]])
    today = np.array([weights_of(FRAME, rule, window=50) for rule in RULES])
    np.testing.assert_allclose(list(result["weights"].values()), coefficients @ today, atol=1e-10)
    return coefficients, result


def cross_validated(past, alphas, shares, positive):
    """The method by brute force: (score, all-row coefficients) at each usable grid point, best first."""
    sd, points = past.std(axis=0, ddof=1), []
    z = past / sd

    def fit(rows, alpha, penalty):
        net = ElasticNet(
            penalty, l1_ratio=alpha, fit_intercept=False, positive=positive, tol=1e-13, max_iter=10**6
        )
        phi = net.fit(rows, np.ones(len(rows))).coef_ / sd
        return phi / abs(phi.sum()) if phi.any() else phi * np.nan

    for alpha in alphas:
        for penalty in (z.mean(axis=0) if positive else abs(z.mean(axis=0))).max() / alpha * shares:
            held = np.array([past[t] @ fit(np.delete(z, t, axis=0), alpha, penalty) for t in range(len(z))])
            if np.isfinite(held).all():
                points.append((held.mean() - 3 * held.var(ddof=1), fit(z, alpha, penalty)))
    return sorted(points, key=lambda point: -point[0])


def test_paper_is_the_brute_force_method(past):
    score, expected = cross_validated(past, [0.5, 1], np.geomspace(1, 1e-3, 5), positive=False)[0]
    coefficients, result = aggregate(type="elastic-net", preset="paper", alphas=2, lambdas=5)
    np.testing.assert_allclose(coefficients, expected, atol=1e-7)
    assert result["tuning"]["cv_cer"] == pytest.approx(score, abs=1e-9)


def test_robust_is_the_mean_of_the_best_fits_shrunk_towards_the_average(past):
    points = cross_validated(past, [0.1, 0.6], np.geomspace(0.95, 1e-3, 5), positive=True)
    fitted, average = np.mean([fit for _, fit in points[:3]], axis=0), np.full(4, 0.25)
    a, b = past @ fitted, past @ average
    z = (a.mean() / a.std(ddof=1) - b.mean() / b.std(ddof=1)) / np.sqrt(
        (2 - 2 * np.corrcoef(a, b)[0, 1]) / len(a)
    )
    share = 1 - 0.01 / z**2
    assert z > 0.1
    coefficients, result = aggregate(
        type="elastic-net", alphas=[0.1, 0.6], lambdas=5, best_points=3, shrinkage=0.01
    )
    np.testing.assert_allclose(coefficients, share * fitted + (1 - share) * average, atol=1e-7)
    assert result["tuning"]["elastic_net_share"] == pytest.approx(share)


def test_blends_follow_their_definitions(past):
    assert aggregate(type="blend", method="average")[0].tolist() == [0.25] * 4
    ranks = pd.Series(past.mean(axis=0) / past.std(axis=0)).rank(ascending=False)
    assert aggregate(type="blend", method="best", top=2)[0].tolist() == ((ranks <= 2) / 2).tolist()
    tangency = np.linalg.solve(np.cov(past.T), past.mean(axis=0))
    np.testing.assert_allclose(
        aggregate(type="blend", method="ols")[0], tangency / abs(tangency.sum()), atol=1e-9
    )


def test_ols_splits_identical_instruments():
    strategy = {"type": "blend", "method": "ols", "instruments": ["min", "min", "ew"]}
    first, second, _ = ask("weights", FRAME, strategy=strategy)["instruments"]
    assert first["coefficient"] == pytest.approx(second["coefficient"])


def test_with_too_little_past_robust_is_a_plain_average_and_says_so():
    result = ask("weights", FRAME, window=70)
    assert len({one["coefficient"] for one in result["instruments"]}) == 1
    assert result["tuning"]["elastic_net_share"] == 0
    assert "`min_history`" in warnings_of(result)["plain_average"]["message"]


def test_paper_asks_for_factors_and_leaves_out_what_it_cannot_compute():
    paper = {"type": "elastic-net", "preset": "paper", "window": 40, "min_history": 20, "alphas": 2}
    assert "factors_required" in refused("weights", FRAME, strategy=paper)
    result = ask("weights", FRAME - 0.2, strategy=paper, factors=[])
    reasons = {one["name"]: one["reason"] for one in result["skipped"]}
    assert "`factors`" in reasons["dm"]
    assert "constant" in reasons["mv-c"]
    assert len(result["instruments"]) + len(reasons) == 12


def test_a_model_that_knows_the_future_wins_and_one_that_does_not_gets_nothing_by_default():
    frame = market(240, 5)
    seer = external(frame) | {
        "weights": np.eye(5)[frame.shift(-1).fillna(0).to_numpy().argmax(axis=1)].tolist()
    }
    result = ask("weights", frame, strategy={"type": "elastic-net", "extra_instruments": [seer]})
    assert by_name(result, "instruments")["model"]["coefficient"] > 0.8
    untested = ask(
        "weights", frame, strategy={"type": "elastic-net", "extra_instruments": [seer], "window": 230}
    )
    assert by_name(untested, "instruments")["model"]["coefficient"] == 0


def test_robust_keeps_the_net_of_an_external_model():
    half = external(FRAME) | {"weights": np.full((80, 5), 0.1).tolist()}
    result = ask("weights", FRAME, strategy={"type": "elastic-net", "instruments": ["min", half]})
    assert by_name(result, "instruments")["model"]["net_exposure"] == pytest.approx(0.5)


def test_a_late_model_joins_once_it_has_a_past():
    def result(start):
        return ask(
            "weights", FRAME, strategy={"type": "elastic-net", "extra_instruments": [external(FRAME[start:])]}
        )

    assert [one["name"] for one in result(70)["skipped"]] == ["model"]
    assert result(70)["weights"] == pytest.approx(weights_of(FRAME).to_dict())
    assert result(49)["tuning"]["periods"] == 30
    assert "short_common_history" in warnings_of(result(49))


def test_a_stale_or_early_model_is_warned_of():
    assert "external_stale" in warnings_of(ask("weights", FRAME, strategy=external(FRAME[:60])))
    assert "external_rows_unused" in warnings_of(ask("weights", FRAME[:60], strategy=external(FRAME)))


@pytest.mark.parametrize(
    "strategy",
    [
        {"type": "rule", "rule": "bs", "covariance": "oas"},
        {"type": "rule", "rule": "min", "risk_aversion": 2},
        {"type": "rule", "rule": "min", "half_life": 5},
        {"type": "resampled", "base": {"type": "rule", "rule": "min", "covariance": "ewma"}},
        {"type": "resampled", "base": "min", "block_length": 5},
        {"type": "resampled", "base": "min", "scheme": "subset", "sampler": "block"},
        {"type": "blend", "method": "average", "top": 2},
    ],
)
def test_an_option_that_would_do_nothing_is_refused(strategy):
    assert "option_not_applicable" in refused("weights", FRAME, strategy=strategy)


@pytest.mark.parametrize("instruments", [RULES, "assets"])
def test_a_mix_that_no_limit_moved_has_no_other_target(instruments):
    result = ask("weights", FRAME, strategy={"type": "elastic-net", "instruments": instruments})
    assert result["target"] is None
    assert "target_moved" not in warnings_of(result)
