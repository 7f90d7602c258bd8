import numpy as np
import pytest

from tests.asking import ask, by_name, market

SMALL = {"stocks": 6, "samples": 8, "backtests": 1, "draws": 10}
STRATEGIES = ["naive", "bagging", "subset", "subset-bagging", "ew"]
# One year of six stocks leaves nothing to chance, once the seventh is passed over for its late listing.
PRICES = 100 * (1 + market(253, 6, seed=4, freq="B")).cumprod()
RETURNS = PRICES.pct_change().dropna()


def saved(prices, folder):
    prices.to_csv(path := folder / "prices.csv.gz", index_label="Date")
    return path


@pytest.fixture(scope="module")
def output(study, tmp_path_factory):
    prices = PRICES.assign(late=PRICES["A00"][100:] ** 2)
    return study("palomar", saved(prices, tmp_path_factory.mktemp("prices")), **SMALL)


def test_the_backtests_have_the_books_settings(output):
    naive = {"rule": "utility", "risk_aversion": 1, "name": "naive"}
    bagged = {"type": "resampled", "base": {"rule": "utility", "risk_aversion": 1}, "draws": 10}
    settings = {"window": 126, "refit_every": 21, "cost_bps": 0, "constraints": {"long_only": True}}
    direct = ask("backtests", RETURNS, strategies=[naive, bagged | {"name": "bagging"}], **settings)
    medians = output.table("backtests")
    assert list(medians.index) == STRATEGIES
    for name, one in by_name(direct).items():
        expected = [one["metrics"][figure] for figure in ("sharpe_annual", "max_drawdown", "turnover")]
        np.testing.assert_allclose(medians.loc[name], expected, rtol=1e-6)


def test_wins_are_counted_the_right_way_round(output):
    medians, wins = output.table("backtests"), output.table("backtest_wins").drop("ew")
    lead = (medians - medians.loc["ew"]).drop("ew")
    assert wins["higher Sharpe ratio than ew"].tolist() == (lead["Annual Sharpe ratio"] > 0).tolist()
    assert wins["lower drawdown than ew"].tolist() == (lead["Maximum drawdown"] < 0).tolist()


def test_noisy_samples_are_scored_on_the_true_moments(output):
    equal, objective = RETURNS.mean(axis=1), output.table("noisy_objective")
    np.testing.assert_allclose(objective.loc["ew"], 252 * (equal.mean() - equal.var(ddof=0) / 2))
    np.testing.assert_allclose(
        output.table("noisy_sharpe").loc["ew"], 252**0.5 * equal.mean() / equal.std(ddof=0)
    )
    assert objective["highest"].max() <= objective.loc["true optimum", "median"] + 1e-9
    assert objective.loc["naive", "lowest"] < objective.loc["naive", "highest"]


def test_resampling_steadies_the_weights(output):
    sensitivity = output.table("sensitivity")
    np.testing.assert_allclose(sensitivity.loc["ew"], [0, 1 / 6, 6], atol=1e-12)
    assert sensitivity["turnover between samples"].idxmax() == "naive"
    assert sensitivity["effective stocks"].idxmin() == "naive"


def test_the_report_has_its_plots_and_the_services_warnings(output):
    assert output.plots() == {"sensitivity", "noisy_performance", "backtests"}
    assert "No risk-free rate was given" in output.text


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        (PRICES.iloc[:, :5], "Lower --stocks"),
        (PRICES[:200], "needs 253 prices"),
        (PRICES - 100, "not above 0"),
    ],
    ids=["few stocks", "few days", "negative prices"],
)
def test_a_file_that_cannot_serve_is_refused(study, tmp_path, prices, message):
    with pytest.raises(SystemExit, match=message):
        study("palomar", saved(prices, tmp_path), **SMALL)
