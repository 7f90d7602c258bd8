"""Histories that could give a plausible wrong answer: each gets the right one, or a refusal that leads to it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.asking import market, shared_frame, warnings_of
from tests.service.calls import PATIENT
from tests.shared_data import SHARED, needs_shared

CASES = Path(__file__).parents[1] / "cases"
MONTHLY, DAILY = market(96, 4), market(520, 4, freq="B")
MONTHLY_PRICES, DAILY_PRICES = (100 * (1 + frame).cumprod() for frame in (MONTHLY, DAILY))


@pytest.fixture
def post(client):
    def post(data, query="", route="weights"):
        if isinstance(data, str):
            data = (CASES / f"{data}-a.csv").read_bytes()
        content = data if isinstance(data, bytes) else data.to_csv(index_label="date")
        rule = "&strategy=mv" * (route == "weights" and "strategy" not in query)
        return client.post(f"/v1/{route}?{query}{rule}".rstrip("?"), content=content, headers=PATIENT).json()

    return post


def asks_for(answer, code, field):
    assert answer.get("code") == code, answer
    assert f"`{field}" in answer["detail"]


def assert_same(answer, expected, atol=1e-9):
    assert answer.get("weights") == pytest.approx(expected["weights"], abs=atol), answer.get("detail")
    assert answer["history"]["periods_per_year"] == expected["history"]["periods_per_year"]


def metrics(answer):
    return answer["strategies"][0]["metrics"]


def case(name):
    return pd.read_csv(CASES / f"{name}-a.csv", index_col=0, parse_dates=True)


def shifted(frame, days):
    """The last column, dated on other days."""
    return frame.iloc[:, :-1].join(frame.iloc[:, -1:].set_axis(days), how="outer")


def test_ends_of_one_month_or_week_make_one_row(post):
    answer = post("split-periods", "kind=prices&strategies=ew&window=12", "backtests")
    assert metrics(answer)["growth_annual"] == pytest.approx(0.0109, abs=5e-5)
    assert metrics(answer)["turnover_annual"] == pytest.approx(0.2758, abs=5e-5)
    weekly = market(96, 4, freq="W")
    for returns, days in (
        (MONTHLY, MONTHLY.index.map(pd.offsets.BMonthEnd().rollback)),
        (weekly, weekly.index - pd.Timedelta(days=2)),
    ):
        prices = 100 * (1 + returns).cumprod()
        for joined in (shifted(returns, days), shifted(returns, days).fillna(0)):
            assert_same(post(joined), post(returns))
        for joined in (shifted(prices, days), shifted(prices, days).ffill()):
            assert_same(post(joined, "kind=prices"), post(returns[1:]))


def test_periods_dated_by_their_first_day_need_a_frequency(post):
    joined = shifted(MONTHLY_PRICES, MONTHLY.index.to_period("M").start_time)
    asks_for(post(joined, "kind=prices"), "mixed_frequencies", "frequency")
    assert_same(post(joined, "kind=prices&frequency=monthly"), post(MONTHLY[1:]))


def test_dates_that_put_an_asset_a_period_out_of_step_are_refused(post):
    next_day = shifted(MONTHLY_PRICES, MONTHLY.index + pd.Timedelta(days=1))
    asks_for(post(next_day, "kind=prices&frequency=monthly"), "shifted_dates", "exclude")
    eve = shifted(DAILY_PRICES, DAILY.index - pd.Timedelta(days=1))
    asks_for(post(eve, "kind=prices"), "shifted_dates", "accept")
    assert "weights" in post(eve, "kind=prices&accept=A03")
    holidays = DAILY_PRICES.mask(np.random.default_rng(0).random(DAILY.shape) < 0.2)
    assert "weights" in post(holidays, "kind=prices")


def test_rows_a_year_are_counted(post):
    answer = post("rows-a-year", "strategies=ew&window=24", "backtests")
    assert metrics(answer)["growth_annual"] == pytest.approx(0.58, abs=0.005)
    for freq, year in (("SME", 24), ("4W", 13), ("2W", 26), (pd.offsets.CDay(weekmask="1111000"), 209)):
        assert post(market(96, 3, freq=freq))["history"]["periods_per_year"] == year
    asks_for(post(MONTHLY, "periods_per_year=252"), "frequency_mismatch", "periods_per_year")


def test_a_history_that_changes_frequency_is_gathered_on_request(post):
    month_ends = DAILY_PRICES.groupby(DAILY.index.to_period("M")).tail(1)
    expected = post(month_ends, "kind=prices")
    for parts in ((month_ends[:"1990"], DAILY_PRICES["1991":]), (DAILY_PRICES[:"1990"], month_ends["1991":])):
        prices = pd.concat(parts)
        asks_for(post(prices, "kind=prices"), "mixed_frequencies", "frequency")
        assert_same(post(prices, "kind=prices&frequency=monthly"), expected)
    assert_same(post(DAILY["1990-01-20":], "frequency=monthly"), expected)
    coins = market(700, 3, freq="D")
    changed = coins[(coins.index.year == 1991) | (coins.index.day_of_week < 5)]
    asks_for(post(changed), "mixed_frequencies", "weekdays")
    assert post(changed, "frequency=weekdays")["history"]["periods_per_year"] == 252


def test_an_asset_that_is_priced_less_often_is_refused(post):
    query = "kind=prices&strategy=min-c&risk_free_annual=0"
    asks_for(post("weekly-among-daily", query), "mixed_frequencies", "exclude")
    weekly = case("weekly-among-daily")[::5]
    assert_same(post("weekly-among-daily", f"{query}&frequency=weekly"), post(weekly, query))
    quarterly = MONTHLY_PRICES.assign(A00=MONTHLY_PRICES.A00[2::3])
    lately = DAILY_PRICES.assign(A00=pd.concat([DAILY_PRICES.A00[:400], DAILY_PRICES.A00[404::5]]))
    twice = DAILY_PRICES.assign(A00=DAILY_PRICES.A00[DAILY.index.day_of_week.isin([0, 3])])
    smooth = DAILY_PRICES.assign(A00=DAILY_PRICES.A00[::5]).interpolate().round(2)
    once_smooth = pd.concat([smooth[:300], DAILY_PRICES[300:]])
    alternate = DAILY_PRICES.assign(A00=DAILY_PRICES.A00[::2])
    weeks = DAILY_PRICES[4::5]
    monthly = weeks.assign(A00=weeks.A00.groupby(weeks.index.to_period("M")).tail(1))
    drawn = quarterly.interpolate()[2:]
    for prices in (quarterly, lately, twice, smooth, once_smooth, alternate, monthly, drawn):
        asks_for(post(prices, "kind=prices"), "mixed_frequencies", "frequency")
        asks_for(post(prices.ffill().pct_change()[1:]), "mixed_frequencies", "frequency")


def test_the_remedy_for_interpolated_prices_gives_the_true_ones(post):
    drawn = MONTHLY_PRICES.assign(A00=MONTHLY_PRICES.A00[2::3]).interpolate()[2:]
    assert "`quarterly`" in post(drawn, "kind=prices")["detail"]
    assert_same(post(drawn, "kind=prices&frequency=quarterly"), post(MONTHLY_PRICES[2::3], "kind=prices"))


def test_cash_is_named_as_cash_even_while_its_rate_is_negative(post):
    rate = np.linspace(-0.006, 0.002, len(DAILY))
    bills = DAILY.assign(bills=rate / 252 + DAILY.A00.to_numpy()[::-1] / 5e3)
    assert warnings_of(post(bills, "risk_free_annual=0"))["cash_among_assets"]["assets"] == ["bills"]
    assert not post(bills, "risk_free_annual=0&accept=bills&strategy=min-c")["warnings"]


def test_only_a_table_of_factors_is_said_to_hold_excess_returns(post):
    factors = MONTHLY.set_axis(["Mkt-RF", "SMB", "HML", "RF"], axis=1).assign(RF=np.linspace(1e-3, 4e-3, 96))
    assert "since the other columns are those" in post(factors)["detail"]
    beside_stocks = factors.join(market(96, 6).iloc[:, 4:])
    assert "If all other columns are excess returns" in post(beside_stocks)["detail"]
    assert "set `kind` to `returns`" in post(beside_stocks, "kind=excess_returns")["detail"]
    asks_for(post(factors, "exclude=RF&risk_free_annual=0.03"), "risk_free_twice", "kind")


def test_flags_counts_and_sizes_are_no_assets(post):
    query = "strategies=ew&window=12"
    asks_for(post("not-an-asset", query, "backtests"), "not_an_asset", "exclude")
    answer = post("not-an-asset", f"{query}&exclude=Regime", "backtests")
    assert metrics(answer)["growth_annual"] == pytest.approx(0.1403, abs=5e-5)
    rng = np.random.default_rng(0)
    flag, volume = rng.integers(2, size=96), rng.lognormal(12, 0.4, 96)
    for frame, query in ((MONTHLY, ""), (100 * MONTHLY, "unit=percent")):
        for column in (flag, 2 * flag - 1, volume.round(), MONTHLY.index.month):
            assert "`exclude`" in post(frame.assign(x=column), query)["detail"]
    for column in (flag + 1, volume.round(), volume / 1e6, np.arange(96) * 5 + 300, MONTHLY_PRICES.A00 * 1e9):
        asks_for(post(MONTHLY_PRICES.assign(x=column), "kind=prices"), "not_an_asset", "exclude")


def test_quiet_funds_in_percent_are_noticed_alone_or_among_others(post):
    asks_for(post("percent-unnoticed", "strategy=min-c"), "mixed_units", "percent_columns")
    answer = post("percent-unnoticed", "strategy=min-c&percent_columns=ShortBonds")
    assert answer["weights"]["ShortBonds"] == pytest.approx(0.98, abs=0.005)
    funds = 0.3 + 4 * MONTHLY
    asks_for(post(funds), "looks_like_percent", "unit")
    assert_same(post(funds, "unit=percent"), post(funds / 100))
    asks_for(post(MONTHLY.assign(A00=100 * MONTHLY.A00)), "mixed_units", "percent_columns")
    unrelated = MONTHLY.A00.to_numpy()[::-1]
    for percent in (100 * MONTHLY, (100 * MONTHLY).round(2)):
        asks_for(post(percent.assign(A00=unrelated), "unit=percent"), "mixed_units", "percent_columns")


@pytest.mark.parametrize(("frame", "mean", "deviation"), [(DAILY, 0.01, 0.04), (MONTHLY, 0.1, 0.25)])
def test_funds_that_are_asked_for_their_unit_are_not_sent_back_to_decimals(post, frame, mean, deviation):
    funds = 0 * frame + np.random.default_rng(0).normal(mean, deviation, frame.shape)
    asks_for(post(funds), "looks_like_percent", "unit")
    assert_same(post(funds, "unit=percent"), post(funds / 100))


def test_rows_in_percent_stacked_on_rows_in_decimals_are_refused(post):
    for parts in ((100 * MONTHLY[:60], MONTHLY[60:]), (MONTHLY[:60], 100 * MONTHLY[60:])):
        for query in ("", "unit=percent"):
            answer = post(pd.concat(parts), query)
            asks_for(answer, "scale_changed", "start")
            assert f"From {MONTHLY.index[60].date()} on" in answer["detail"]
    wide = market(96, 12)
    assert "weights" in post(pd.concat([wide[:-1], wide[-1:] / 100]))


def test_wild_decimal_returns_are_not_taken_for_percent(post):
    coins = np.expm1(market(900, 4, freq="D") * 10 - 0.012)
    assert "looks_like_percent" not in warnings_of(post(coins))
    asks_for(post(coins, "unit=percent"), "looks_like_decimal", "unit")


def test_yields_are_no_returns(post):
    yields = case("yield-as-return")
    for frame in (yields, yields.set_axis(["x"], axis=1)):
        for query in ("", "unit=percent", "unit=percent&kind=returns"):
            asks_for(post(frame, query), "looks_like_yields", "risk_free_kind")
    asks_for(post(yields + 1, "kind=prices"), "looks_like_yields", "risk_free_kind")


@pytest.mark.parametrize("returns", [MONTHLY, DAILY], ids=["monthly", "daily"])
def test_a_risk_free_yield_is_refused_until_it_is_named_and_then_earned_in_the_next_period(post, returns):
    year = 12 if returns is MONTHLY else 252
    quoted = pd.Series(3 + 2 * np.sin(np.arange(len(returns)) / 20), returns.index)
    rate = (1 + quoted.shift().bfill() / 100) ** (1 / year) - 1
    total = returns.add(rate, axis=0)
    for frame, kind, expected in (
        (total, "returns", returns),
        ((1 + total).cumprod(), "prices", returns[1:]),
    ):
        query = f"kind={kind}&risk_free_column=bills"
        for unit, scale in (("percent", 1), ("decimal", 0.01)):
            sent, remedy = (
                frame.assign(bills=quoted * scale),
                f"risk_free_kind=yield` with `risk_free_unit={unit}",
            )
            asks_for(post(sent, query), "implausible_risk_free", remedy)
            assert_same(post(sent, f"{query}&risk_free_kind=yield&risk_free_unit={unit}"), post(expected))
    small = (100 * total).assign(bills=rate)
    asks_for(
        post(small, "unit=percent&risk_free_column=bills"), "implausible_risk_free", "risk_free_unit=decimal"
    )


@pytest.mark.parametrize(
    ("prices", "days", "columns"),
    [
        (DAILY_PRICES, MONTHLY.index.to_period("M").start_time, ["bills"]),
        (MONTHLY_PRICES[:23], DAILY.index, ["bills"]),
        (DAILY_PRICES, DAILY.index, ["Open", "Close"]),
    ],
)
def test_a_file_of_yields_is_offered_its_true_reading_whatever_its_frequency(client, prices, days, columns):
    quoted = pd.DataFrame(dict.fromkeys(columns, 3 + np.sin(np.arange(len(days))) / 10), days)
    files = [("files", (name, frame.to_csv())) for name, frame in (("a.csv", prices), ("bills.csv", quoted))]
    path = "/v1/backtests?kind=prices&strategies=ew&window=12&risk_free_column=bills"
    remedy = "are: `risk_free_kind=yield` with `risk_free_unit=percent` gives 2.9"
    assert remedy in client.post(path, files=files).json()["detail"]
    answer = client.post(
        f"{path}&risk_free_kind=yield&risk_free_unit=percent", files=files, headers=PATIENT
    ).json()
    assert (1 + np.mean(answer["risk_free"])) ** answer["history"]["periods_per_year"] == pytest.approx(
        1.03, abs=5e-4
    )


def test_an_unstated_rate_is_said_for_returns_as_for_prices(post):
    for frame, query in ((MONTHLY, ""), (MONTHLY, "kind=log_returns"), (MONTHLY_PRICES, "kind=prices")):
        assert "no_risk_free" in [warning["code"] for warning in post(frame, query)["warnings"]]
    for query in ("kind=excess_returns", "risk_free_annual=0"):
        assert "no_risk_free" not in warnings_of(post(MONTHLY, query))


@needs_shared
def test_the_remedy_for_a_bill_fund_gives_the_workbooks_own_excess_returns(post):
    book = (SHARED / "data/wild/multi_asset_etf_data.xlsx").read_bytes()
    expected = post(book, "sheet=excess returns")
    for sheet in ("sheet=total returns", "sheet=prices&kind=prices"):
        for query in (sheet, f"{sheet}&risk_free_annual=0"):
            asks_for(post(book, query), "risk_free_unclear", "risk_free_column")
        assert_same(post(book, f"{sheet}&risk_free_column=SHV"), expected)
    factors = (SHARED / "data/french/F-F_Research_Data_Factors.csv").read_bytes()
    query = "unit=percent&risk_free_column=RF"
    asks_for(post(factors, query), "risk_free_twice", "excess_returns")
    assert_same(post(factors, f"{query}&kind=excess_returns"), post(factors, "unit=percent&exclude=RF"))


def split(prices, row, ratio):
    return prices.assign(A01=prices.A01 * np.where(np.arange(len(prices)) < row, ratio, 1))


@pytest.mark.parametrize("ratio", [3 / 2, 2, 4, 1 / 10])
def test_a_split_is_refused_until_it_is_adjusted_or_accepted(post, ratio):
    prices, move = split(DAILY_PRICES, 400, ratio), f"A01@{DAILY.index[400].date()}"
    asks_for(post(prices, "kind=prices"), "unadjusted_split", move)
    for query in ("splits=adjust", f"split_ratios={move}={ratio}"):
        assert_same(post(prices, f"kind=prices&{query}"), post(DAILY[1:]))
    for query in ("splits=accept", f"accept={move}", "splits=adjust&accept=A01"):
        assert_same(post(prices, f"kind=prices&{query}"), post(prices.pct_change()[1:]))
    assert_same(post(prices, "kind=prices&end=1990-12-31"), post(DAILY[1:][:"1990"]))


@needs_shared
def test_a_split_is_taken_out_only_at_a_ratio_that_the_prices_show(post):
    prices, move = DAILY_PRICES, f"A01@{DAILY.index[300].date()}"
    asks_for(post(prices, f"kind=prices&split_ratios={move}=3:2"), "split_not_shown", "accept")
    assert "weights" in post(prices, f"kind=prices&split_ratios={move}=3:2&accept={move}")
    prices = split(prices, 300, 17)
    asks_for(post(prices, "kind=prices&splits=adjust"), "unadjusted_split", "split_ratios")
    asks_for(post(prices, f"kind=prices&split_ratios={move}=1:17"), "split_not_shown", "split_ratios")
    assert_same(post(prices, f"kind=prices&split_ratios={move}=17:1"), post(DAILY[1:]))


def test_weights_are_not_given_to_the_few_assets_that_an_unfinished_table_leaves(post):
    ragged = MONTHLY.assign(A00=MONTHLY.A00[:-1], A01=MONTHLY.A01[:-1])
    answer = post(ragged)
    asks_for(answer, "too_few_usable_assets", "end")
    end, start = MONTHLY.index[[-2, 40]].date
    assert str(end) in answer["detail"]
    assert_same(post(ragged, f"end={end}"), post(MONTHLY[:-1]))
    young = MONTHLY[40:].reindex(MONTHLY.index).assign(A00=MONTHLY.A00)
    answer = post(young)
    asks_for(answer, "too_few_usable_assets", "start")
    assert str(start) in answer["detail"]
    assert_same(post(young, f"start={start}"), post(MONTHLY[40:]))
    delisted = MONTHLY.assign(A00=MONTHLY.A00[:-1], A01=MONTHLY.A01[:-9])
    assert len(post(delisted)["excluded"]) == 2


def test_a_callers_own_mix_is_not_cut_short_by_missing_data(client):
    def weights(frame):
        strategy = {"type": "fixed", "weights": {"A00": 0.6, "A01": 0.4}}
        parts = {
            "files": ("returns.csv", frame.to_csv()),
            "request": (None, json.dumps({"strategy": strategy})),
        }
        return client.post("/v1/weights", files=parts).json()

    asks_for(weights(MONTHLY.assign(A01=MONTHLY.A01[:-1])), "held_asset_lacks_data", "end")
    assert weights(MONTHLY.assign(A02=MONTHLY.A02[:-1]))["weights"]["A01"] == 0.4


@pytest.mark.parametrize("query", ["max_gross=100&strategy=robust", "max_weight=25&strategy=min"])
def test_a_limit_in_percent_is_refused_where_shorts_are_allowed(post, query):
    assert post(MONTHLY, query).get("code") == "implausible_weights"


def test_real_crashes_read_alone_or_on_their_day(post):
    prices = shared_frame("stocks/sp500_471_daily_prices.csv.gz")
    for frame in (prices[["OXY"]], prices[["OXY"]][:"2020-03-09"], prices[["DXCM", "NLOK", "ULTA", "MRO"]]):
        assert "possible_split" in warnings_of(post(frame, "kind=prices&strategy=ew"))


def test_a_dataset_or_an_append_is_stored_and_names_its_doubt(client, post):
    def append(dataset, rows):
        return post(rows, route=f"datasets/{dataset['id']}/periods")

    prices = split(DAILY_PRICES, 400, 2)
    assert list(warnings_of(post(prices, route="datasets"))) == ["unadjusted_split"]
    stored = post(prices[:400], "kind=prices", "datasets")
    child = append(stored, prices[400:401])
    assert (warnings_of(stored), warnings_of(child)["unadjusted_split"]["assets"]) == ({}, ["A01"])
    route = f"/v1/weights?strategy=mv&dataset={child['id']}"
    asks_for(client.post(route).json(), "unadjusted_split", "splits")
    assert_same(client.post(f"{route}&splits=adjust").json(), post(DAILY[1:401]))

    stored = post(DAILY_PRICES[:400], "kind=prices", "datasets")
    assert not warnings_of(append(stored, DAILY_PRICES[400:402]))
    assert [note["code"] for note in append(stored, DAILY_PRICES[401:402])["notes"]] == ["possible_holiday"]
    assert list(warnings_of(append(stored, DAILY_PRICES[402:403]))) == ["periods_skipped"]
    assert list(warnings_of(append(stored, DAILY_PRICES.shift()[400:401]))) == ["repeated_row"]


@pytest.mark.parametrize("skipped", [1, 2, 3, 5])
def test_datasets_and_results_see_the_same_gaps(post, skipped):
    returns = DAILY.drop(DAILY.index[100 : 100 + skipped])
    assert bool(post(returns, route="datasets")["date_gaps"]) == (skipped > 2)
    assert ("date_gaps" in warnings_of(post(returns))) == (skipped > 2)
