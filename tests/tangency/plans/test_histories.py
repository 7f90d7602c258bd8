"""Awkward histories, and what each must get."""

import numpy as np
import pandas as pd
import pytest

from tangency.errors import InputError
from tests.asking import ask, by_name, history_of, market, refused, warnings_of, weights_of

RETURNS = market(120, 6)
PRICES = 100 * (1 + RETURNS).cumprod()
DAILY = market(600, 12, freq="B")
AS_PRICES = {"kind": "prices"}


def changed(frame, rows, column, value=np.nan):
    frame = frame.copy()
    frame.iloc[rows, column] = value
    return frame


def assert_same(found, expected, atol=1e-9):
    pd.testing.assert_series_equal(found[expected.index], expected, atol=atol, rtol=0)


def test_every_kind_and_unit_gives_the_same_weights():
    expected = weights_of(RETURNS[1:])
    assert_same(weights_of(PRICES, history=AS_PRICES), expected)
    assert_same(weights_of(RETURNS[1:] * 100, history={"unit": "percent"}), expected)
    assert_same(weights_of(np.log1p(RETURNS[1:]), history={"kind": "log_returns"}), expected)


def test_values_of_another_kind_or_unit_are_refused_whatever_the_caller_states():
    assert "`unit`" in refused("weights", RETURNS * 100)["looks_like_percent"]
    assert "`unit`" in refused("weights", RETURNS * 20)["looks_like_percent"]
    with_rate = (RETURNS * 100).assign(RF=0.3 + RETURNS.A00 / 10)
    assert "`unit`" in refused("weights", with_rate)["looks_like_percent"]
    for prices in (PRICES, PRICES / 2000, 1 + RETURNS):
        assert "`kind`" in refused("weights", prices)["looks_like_prices"]
    assert "`exclude`" in refused("weights", RETURNS.assign(A03=PRICES.A03))["looks_like_prices"]
    assert "`kind`" in refused("weights", RETURNS, history=AS_PRICES)["impossible_price"]
    assert "looks_like_percent" in refused("weights", RETURNS * 100, history={"unit": "decimal"})
    assert "looks_like_prices" in refused("weights", 1 + RETURNS, history={"kind": "returns"})
    assert "looks_like_decimal" in refused("weights", RETURNS, history={"unit": "percent"})
    assert "looks_like_returns" in refused("weights", 1 + RETURNS, history=AS_PRICES)
    assert weights_of(RETURNS, "ew", history={"unit": "percent", "accept": ["*"]}).A00 == 1 / 6


def test_impossible_values_name_the_asset_and_date():
    assert "'A02' on 1990-04-30" in refused("weights", changed(RETURNS, 3, 2, -1.2))["impossible_return"]
    assert (
        "'A02' on 1990-04-30"
        in refused("weights", changed(PRICES, 3, 2, 0), history=AS_PRICES)["impossible_price"]
    )


def test_the_order_of_rows_and_columns_changes_no_weight():
    rates = np.linspace(0, 0.004, 120)
    shuffle = np.random.default_rng(0).permutation(120)
    subset = {"type": "resampled", "scheme": "subset-bagging", "base": "min-c", "draws": 20}
    for strategy in ("robust", "hrp", subset):
        expected = weights_of(RETURNS, strategy, history={"risk_free": rates.tolist()})
        result = ask(
            "weights",
            RETURNS.iloc[shuffle, ::-1],
            strategy=strategy,
            history={"risk_free": rates[shuffle].tolist()},
        )
        assert result["weights"] == expected.to_dict()
        assert list(result["weights"]) == list(RETURNS)[::-1]
        assert "dates_sorted" in warnings_of(result)


def test_repeated_dates_and_names_and_ragged_rows_are_named():
    faults = refused("weights", RETURNS.iloc[[*range(120), 5], [0, 1, 1]])
    assert "1990-06-30" in faults["repeated_date"]
    assert "A01" in faults["repeated_asset"]
    rows = history_of(RETURNS)["values"]
    rows[6].pop()
    assert "Row 7" in refused("weights", RETURNS, history={"values": rows})["ragged_rows"]


@pytest.mark.parametrize(
    "rule", ["min-c", "g-min-c", "mv-c", "bs-c", "sharpe-c", "max-diversification", "risk-parity"]
)
def test_long_only_rules_split_the_weight_of_identical_assets(rule):
    favourite = weights_of(RETURNS, rule).idxmax()
    result = ask("weights", RETURNS.assign(twin=RETURNS[favourite]), strategy=rule)
    assert result["weights"]["twin"] == pytest.approx(result["weights"][favourite], abs=1e-5)
    assert result["weights"]["twin"] > 0.05
    assert warnings_of(result)["identical_assets"]["assets"] == [favourite, "twin"]


def test_the_default_splits_identical_assets_and_an_inverse_refuses_them():
    twins = RETURNS.assign(twin=RETURNS.A00)
    weights = weights_of(twins)
    assert weights.twin == pytest.approx(weights.A00, abs=0.03)
    assert "`covariance`" in refused("weights", twins, strategy="mv")["singular"]


def test_a_constant_column_is_left_out_even_with_rounding_noise():
    cash = (100 * 1.002 ** np.arange(120)).round(4)
    result = ask("weights", PRICES.assign(cash=cash), strategy="robust", history=AS_PRICES)
    assert result["weights"] == pytest.approx({**weights_of(PRICES, history=AS_PRICES), "cash": 0}, abs=1e-12)
    assert warnings_of(result)["constant"]["assets"] == ["cash"]


def test_a_price_that_goes_stale_neither_takes_over_nor_ends_a_backtest():
    prices = 100 * (1 + DAILY).cumprod()
    prices.iloc[400:, 0] = prices.iloc[400, 0]
    rates = np.linspace(0, 2e-4, 600).tolist()
    result = ask("backtests", prices, history=AS_PRICES | {"risk_free": rates}, window=126, with_weights=True)
    held = [refit["weights"]["A00"] for refit in by_name(result)["robust"]["refits"]]
    assert max(held) < 0.4
    assert held[-1] == 0
    assert not result["skipped"]


def test_a_risk_free_column_must_be_explained():
    rates = pd.Series(np.linspace(0.001, 0.004, 120), RETURNS.index)
    for name in ("RF", "bills"):
        message = refused("weights", RETURNS.assign(**{name: rates}))["risk_free_unclear"]
        assert all(word in message for word in (name, "`risk_free_column`", "`excess_returns`"))
    total, expected = RETURNS.add(rates, axis=0).assign(RF=rates), weights_of(RETURNS)
    assert_same(weights_of(total, history={"risk_free_column": "RF"}), expected)
    assert_same(weights_of(total * 100, history={"risk_free_column": "RF", "unit": "percent"}), expected)
    assert_same(weights_of(RETURNS.assign(RF=rates), history={"exclude": ["RF"]}), expected)
    assert_same(weights_of(RETURNS + 1.03 ** (1 / 12) - 1, history={"risk_free_annual": 0.03}), expected)
    excess = {"kind": "excess_returns", "risk_free_column": "RF"}
    assert_same(weights_of(RETURNS.assign(RF=rates), history=excess), expected)
    assert "risk_free_unclear" in refused("weights", total, history={"risk_free_annual": 0})
    assert weights_of(total, history={"risk_free_annual": 0, "accept": ["RF"]}).RF > 0.2
    prices, beside_prices = 100 * (1 + total).cumprod(), AS_PRICES | {"risk_free_column": "RF"}
    assert_same(weights_of(prices, history=beside_prices), weights_of(RETURNS[1:]))
    assert_same(weights_of(prices.assign(RF=rates), history=beside_prices), weights_of(RETURNS[1:]))


def test_a_stock_named_rf_is_a_stock_and_an_annual_yield_is_no_daily_rate():
    assert "RF" in weights_of(RETURNS.rename(columns={"A00": "RF"}))
    assert "implausible_risk_free" in refused(
        "weights", DAILY.assign(RF=0.045), history={"risk_free_column": "RF"}
    )


def test_a_new_listing_waits_for_most_of_a_window_and_disturbs_nothing():
    result = ask("weights", changed(RETURNS, slice(0, 64), 5), strategy="robust", window=60)
    assert result["weights"] == pytest.approx(
        {**weights_of(RETURNS.iloc[:, :5], window=60), "A05": 0}, abs=1e-12
    )
    assert (
        [one["asset"] for one in result["excluded"]]
        == warnings_of(result)["too_little_data"]["assets"]
        == ["A05"]
    )
    assert weights_of(changed(RETURNS, slice(0, 63), 5), "ew", window=60).A05 == 1 / 6


def test_a_missing_return_is_its_regression_on_the_other_assets():
    holed = changed(RETURNS, [10, 50], 2)
    others = holed.drop(columns="A02").mean(axis=1)
    line = np.polyfit(others[holed.A02.notna()], holed.A02.dropna(), 1)
    result = ask("weights", holed, strategy="mv")
    assert_same(
        pd.Series(result["weights"]),
        weights_of(holed.assign(A02=holed.A02.fillna(line[0] * others + line[1])), "mv"),
    )
    assert warnings_of(result)["returns_filled"]["assets"] == ["A02"]


def test_prices_carry_forward_for_five_periods_and_no_longer():
    short = changed(PRICES, slice(30, 35), 2)
    result = ask("weights", short, strategy="mv", history=AS_PRICES)
    assert result["weights"] == weights_of(short.ffill(), "mv", history=AS_PRICES).to_dict()
    assert set(warnings_of(result)) >= {"prices_carried_forward"}
    assert "returns_filled" not in warnings_of(result)
    long = changed(100 * (1 + DAILY).cumprod(), slice(500, 510), 2)
    result = ask(
        "backtests", long, strategies=["ew"], history=AS_PRICES, window=400, refit_every=300, cost_bps=0
    )
    assert by_name(result)["ew"]["metrics"]["total_return"] == pytest.approx(
        (long.iloc[-1] / long.iloc[400]).mean() - 1
    )
    assert "returns_filled" in warnings_of(ask("weights", long, strategy="mv", history=AS_PRICES))


def test_a_late_price_never_becomes_a_sell_order():
    late, holdings = changed(PRICES, -1, 2), dict.fromkeys(PRICES, 1 / 6)
    message = refused("weights", late, history=AS_PRICES, current_weights=holdings)["held_asset_lacks_data"]
    assert all(word in message for word in ("A02", "`frozen`", "exclude"))
    for frame in (late, changed(PRICES, slice(100, None), 2)):
        kept = weights_of(frame, history=AS_PRICES, current_weights=holdings, frozen=["A02"])
        assert (kept.A02, kept.sum()) == (1 / 6, pytest.approx(1))
    sold = ask(
        "weights", late, history=AS_PRICES | {"exclude": ["A02"]}, current_weights=holdings, strategy="ew"
    )
    assert sold["turnover"] == pytest.approx(1 / 3)
    assert "excluded_holdings_sold" in warnings_of(sold)


def test_an_unfinished_last_row_or_period_and_odd_prices_are_warned_of():
    assert "last_row_mostly_missing" in warnings_of(
        ask("backtests", changed(RETURNS, -1, slice(0, 4)), strategies=["ew"], window=60)
    )
    early = RETURNS.rename(index={RETURNS.index[-1]: pd.Timestamp("1999-12-10")})
    assert "partial_last_period" in warnings_of(ask("weights", early))
    assert "date_gaps" in warnings_of(ask("weights", RETURNS.drop(RETURNS.index[40:42])))
    assert "empty_rows_dropped" in warnings_of(ask("weights", changed(RETURNS, -1, slice(None))))
    assert "repeated_row" in warnings_of(ask("weights", changed(RETURNS, -1, slice(None), RETURNS.iloc[-2])))
    assert not ask("weights", RETURNS, strategy="min-c", history={"kind": "excess_returns"})["warnings"]


def test_a_delisted_holding_earns_nothing_until_the_next_refit_sells_it():
    frame = changed(RETURNS, slice(63, None), 0)
    result = ask(
        "backtests", frame, strategies=["ew"], window=60, refit_every=6, cost_bps=0, with_weights=True
    )
    ew = by_name(result)["ew"]
    assert [refit["weights"]["A00"] for refit in ew["refits"][:2]] == [1 / 6, 0]
    assert np.prod(np.add(ew["returns"][:6], 1)) == pytest.approx((1 + frame[60:66].fillna(0)).prod().mean())
    assert warnings_of(result)["held_without_value"]["assets"] == ["A00"]


def test_with_more_assets_than_periods_only_the_sample_inverse_is_refused():
    wide = market(36, 80)
    for strategy in ("robust", "min-c", {"type": "rule", "rule": "min", "covariance": "qis"}):
        assert weights_of(wide, strategy).sum() == pytest.approx(1)
    for rule in ("min", "bs", "utility"):
        assert "`covariance`" in refused("weights", wide, strategy=rule)["too_few_periods"]


def test_negative_or_equal_means_get_their_stated_fallbacks():
    losing, level = RETURNS - 0.05, RETURNS - RETURNS.mean() + 0.01
    result = ask("instruments", losing, strategies=["mv-c", "sharpe-c", "min-c", "mv", "robust"])
    found = by_name(result, "instruments")
    assert found["mv-c"]["gross_exposure"] == 0
    assert found["sharpe-c"]["weights"] == pytest.approx(found["min-c"]["weights"])
    assert (found["mv"]["net_exposure"], found["robust"]["net_exposure"]) == pytest.approx((-1, 1))
    assert set(warnings_of(result)) >= {"cash", "no_positive_mean", "net_short"}
    for rule in ("bs", "mv-min", "kwz"):
        assert_same(weights_of(level, rule), weights_of(level, "min"))


def test_a_short_history_is_told_how_much_it_needs():
    assert "24 periods" in refused("weights", RETURNS[:23])["history_too_short"]
    message = refused("weights", RETURNS, strategy="paper", factors=[])["history_too_short"]
    assert all(word in message for word in ("360", "`window`", "`min_history`"))


@pytest.mark.parametrize(("periods", "assets"), [(24, 3), (84, 8), (24, 1), (24, 2), (30, 200)])
def test_the_default_answers_small_histories(periods, assets):
    weights = weights_of(market(periods, assets))
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    assert assets > 1 or weights.A00 == 1


def test_all_misspelt_names_come_at_once_with_the_nearest():
    fields = {
        "factors": ["a01"],
        "current_weights": {"A20": 1},
        "constraints": {"max_weight_by_asset": {"A033": 0.1}},
    }
    with pytest.raises(InputError, match=r"(?s)'a01'.*'A01'.*'A033'.*'A03'.*'A20'.*'A02'"):
        ask("weights", RETURNS, **fields)


@pytest.mark.parametrize(("freq", "year"), [("ME", 12), ("W", 52), ("B", 252), ("D", 365)])
def test_frequency_sets_the_annual_figures(freq, year):
    result = ask("backtests", market(100, 3, freq=freq), strategies=["ew"])
    metrics = by_name(result)["ew"]["metrics"]
    assert metrics["sharpe_annual"] == pytest.approx(metrics["sharpe"] * year**0.5)
    assert result["settings"]["refit_every"] == round(year / 12)


def test_selecting_dates_and_assets_equals_sending_fewer():
    chosen = {"start": "1992-01-01", "end": "1998-12-31", "include": ["A00", "A01", "A04"]}
    expected = weights_of(RETURNS.loc["1992":"1998", chosen["include"]])
    assert_same(weights_of(RETURNS, history=chosen), expected)
    assert_same(weights_of(PRICES, history=chosen | AS_PRICES), expected)
    assert "unknown_frequency" in refused("weights", RETURNS, history={"dates": None})


DAILY_PRICES = 100 * (1 + DAILY).cumprod()


def test_one_tick_does_not_revive_a_stale_price_and_a_halt_is_noticed_within_days():
    ticked = changed(changed(DAILY_PRICES, slice(300, None), 0, 50.0), -1, 0, 50.05)
    assert weights_of(ticked, history=AS_PRICES).A00 == 0
    halted = changed(DAILY_PRICES, slice(-7, None), 0, DAILY_PRICES.iloc[-7, 0])
    assert warnings_of(ask("weights", halted, history=AS_PRICES))["constant"]["assets"] == ["A00"]


def test_a_holiday_sells_nothing_and_no_sale_escapes_the_fall_after_a_halt():
    def backtest(prices):
        fields = {"window": 400, "refit_every": 50, "cost_bps": 0, "with_weights": True}
        return by_name(ask("backtests", prices, strategies=["ew"], history=AS_PRICES, **fields))["ew"]

    assert backtest(changed(DAILY_PRICES, [449, 450], 0))["refits"][1]["weights"]["A00"] == 1 / 12
    halted = changed(DAILY_PRICES, slice(440, 455), 0)
    fallen = changed(halted, slice(455, None), 0, halted.iloc[455:, 0] * 0.2)
    calm, crash = backtest(halted), backtest(fallen)
    assert crash["refits"][1]["weights"]["A00"] == 0
    stuck = halted.iloc[455, 0] / halted.iloc[400, 0] / 12 / np.prod(np.add(calm["returns"][:54], 1))
    assert calm["returns"][54] - crash["returns"][54] == pytest.approx(0.8 * stuck)


def test_mixed_calendars_are_bridged_in_prices_and_refused_in_returns():
    coin = market(840, 1, seed=5, freq="D").A00[:838]
    prices = DAILY_PRICES.reindex(coin.index).assign(coin=(1 + coin).cumprod())
    assert (weights_of(prices, "ew", history=AS_PRICES) == 1 / 13).all()
    assert "mixed_calendars" in refused("weights", DAILY.reindex(coin.index).assign(coin=coin))


def test_a_yield_is_no_cash_fund_and_a_tiny_price_is_no_return():
    for level in (2.0, 2 + DAILY.A00.cumsum()):
        history = AS_PRICES | {"risk_free_column": "bills"}
        assert "implausible_risk_free" in refused(
            "weights", DAILY_PRICES.assign(bills=level), history=history
        )
    assert "looks_like_prices" in refused("weights", DAILY_PRICES * 1e-4)
    assert "looks_like_prices" in refused("weights", DAILY.assign(A00=DAILY_PRICES.A00 * 2e-4))


def test_a_listing_is_not_judged_on_its_first_days_or_on_those_before_it():
    quiet_start = changed(changed(DAILY, slice(None), 0), [-2, -1], 0, [0.001, 0.0011])
    assert weights_of(quiet_start).A00 == 0
    assert weights_of(changed(DAILY, slice(0, 400), 0).rename(columns={"A00": "RF"})).RF == 0
