import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from tangency.hashing import name_keys
from tangency.strategies.resampling import Resamples, Sampler
from tangency.strategies.resampling.subsets import subsets
from tests.asking import ask, market, refused, warnings_of, weights_of

FRAME = market(240, 6)


def resampled(base, **fields):
    return {"type": "resampled", "base": base, **fields}


def spread_of(frame, base, **fields):
    return pd.DataFrame(ask("weights", frame, strategy=resampled(base, **fields))["spread"]).T


@pytest.mark.parametrize("scheme", ["subset", "partition"])
@pytest.mark.parametrize("base", ["min-c", "utility", "hrp"])
def test_subsets_of_all_assets_equal_the_base(scheme, base):
    found = weights_of(FRAME, resampled(base, scheme=scheme, subset_size=6, draws=5))
    np.testing.assert_allclose(found, weights_of(FRAME, base), atol=1e-12)


def test_bagged_equal_weights_are_equal_weights():
    np.testing.assert_allclose(weights_of(FRAME, resampled("ew")), 1 / 6)
    np.testing.assert_allclose(weights_of(FRAME, resampled("ew", scheme="partition")), 1 / 6)
    np.testing.assert_allclose(weights_of(FRAME, resampled("ew", scheme="subset")), 1 / 6, atol=0.002)


def test_subset_bagging_is_the_mean_of_the_rule_on_each_draw():
    draws = np.arange(30)
    rows, columns = (
        Resamples(Sampler(seed=7), FRAME.to_numpy()).rows(draws),
        subsets(name_keys(FRAME), 4, 7, draws, 30),
    )
    each = np.zeros((30, 6))
    for draw in draws:
        safe = np.linalg.inv(FRAME.iloc[rows[draw], columns[draw]].cov()).sum(axis=0)
        each[draw, columns[draw]] = safe / safe.sum()
    result = ask("weights", FRAME, strategy=resampled("min", scheme="subset-bagging", draws=30, seed=7))
    np.testing.assert_allclose(list(result["weights"].values()), each.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose([one["spread"] for one in result["spread"].values()], each.std(axis=0, ddof=1))
    assert result["spread"]["A00"]["std_error"] is None


@pytest.mark.parametrize("sampler", ["jackknife", "little-bootstraps", "parametric", "circular"])
def test_standard_errors_agree_with_the_bootstraps_on_a_smooth_rule(sampler):
    frame = market(1000, 6)
    expected, found = (
        spread_of(frame, "min", draws=1000),
        spread_of(frame, "min", sampler=sampler, draws=1000),
    )
    np.testing.assert_allclose(
        found.std_error, expected.std_error, rtol=0.25 if "little" in sampler else 0.12
    )
    np.testing.assert_allclose((found.high - found.low) / found.std_error, 3.92, rtol=0.1)
    assert (found.low < weights_of(frame, "min")).all()
    assert (found.high > weights_of(frame, "min")).all()


def test_standard_errors_match_the_scatter_over_fresh_histories():
    rng, covariance = np.random.default_rng(0), FRAME.cov().to_numpy()
    fresh = [
        np.linalg.inv(np.cov(rng.multivariate_normal(np.zeros(6), covariance, 240).T)).sum(axis=0)
        for _ in range(5000)
    ]
    scatter = (fresh / np.sum(fresh, axis=1, keepdims=True)).std(axis=0)
    np.testing.assert_allclose(
        spread_of(FRAME, "min", sampler="parametric", draws=5000).std_error, scatter, rtol=0.06
    )


def test_failed_draws_are_counted_and_too_many_are_an_error():
    frame = market(40, 23)
    result = ask("weights", frame, strategy=resampled("min"))
    distinct = [len(set(rows)) for rows in Resamples(Sampler(), frame.to_numpy()).rows(np.arange(200))]
    assert result["draws"] == {"made": 200, "failed": sum(count <= 23 for count in distinct)}
    assert f"{result['draws']['failed']} of 200" in warnings_of(result)["draws_failed"]["message"]
    assert "most of its draws" in refused("weights", market(40, 30), strategy=resampled("min"))["singular"]


def test_a_normalised_base_is_warned_of_and_subsets_keep_the_factors():
    assert (
        "`utility`"
        in warnings_of(ask("weights", FRAME, strategy=resampled("mv")))["unstable_average"]["message"]
    )
    result = ask(
        "weights", FRAME, strategy=resampled("dm", scheme="subset", subset_size=2, draws=5), factors=["A03"]
    )
    pairs = [weights_of(FRAME[[name, "A03"]], "dm", factors=["A03"]) for name in FRAME.columns.drop("A03")]
    assert result["weights"] == pytest.approx((pd.DataFrame(pairs).sum() / 5).to_dict())


def test_the_sample_frontier_is_optimal_and_evenly_spaced():
    result = ask("frontiers", FRAME, points=6, draws=20, constraints={"max_weight": 0.5})
    mean, covariance = FRAME.mean().to_numpy(), FRAME.cov(ddof=0).to_numpy()
    means = [point["mean"] for point in result["sample"]]
    lowest = weights_of(FRAME, "min-c", constraints={"max_weight": 0.5}) @ mean
    np.testing.assert_allclose(means, np.linspace(lowest, np.sort(mean)[-2:].mean(), 6))
    for point in result["sample"][:-1]:
        limits = {"type": "eq", "fun": lambda w, point=point: [w.sum() - 1, 100 * (w @ mean - point["mean"])]}
        best = optimize.minimize(
            lambda w: 1e3 * w @ covariance @ w,
            np.full(6, 1 / 6),
            bounds=[(0, 0.5)] * 6,
            constraints=limits,
            tol=1e-14,
        )
        np.testing.assert_allclose(list(point["weights"].values()), best.x, atol=1e-5)


def test_the_resampled_frontier_averages_the_draws_frontiers_rank_by_rank():
    rows = Resamples(Sampler(), FRAME.to_numpy()).rows(np.arange(4))
    frames = [FRAME.iloc[row].set_axis(FRAME.index) for row in rows]
    each = [
        [list(p["weights"].values()) for p in ask("frontiers", one, points=4, draws=1)["sample"]]
        for one in frames
    ]
    found = ask("frontiers", FRAME, points=4, draws=4)["resampled"]
    np.testing.assert_allclose(
        [list(point["weights"].values()) for point in found], np.mean(each, axis=0), atol=1e-9
    )
    assert found[2]["mean"] == pytest.approx(FRAME.mean() @ np.mean(each, axis=0)[2])


def test_an_efficient_portfolio_is_equivalent_and_a_wild_one_is_not():
    efficient = ask("frontiers", FRAME, portfolio=weights_of(FRAME, "min-c").to_dict())["portfolio"]
    assert efficient["equivalent"]
    assert 0 in efficient["equivalent_points"]
    assert not ask("frontiers", FRAME, portfolio={"A00": 4, "A01": -3})["portfolio"]["equivalent"]
