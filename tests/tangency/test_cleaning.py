"""What a clean history offers besides its assets' returns."""

from dataclasses import replace
from datetime import date

import numpy as np

from tangency.data.appending import new_periods, stacked
from tangency.data.cleaning import clean
from tangency.data.meaning import Meaning, Options
from tangency.data.table import Table
from tests.asking import market

RETURNS = market(40, 3)
PRICES = 100 * (1 + RETURNS).cumprod()


def table_of(frame, **meaning):
    return Table(tuple(frame), frame.index.to_numpy("datetime64[D]"), frame.to_numpy(), Meaning(**meaning))


def test_every_column_has_its_last_price_and_raw_closes_outlive_an_append():
    prices = PRICES.copy()
    prices.iloc[-3:, 1] = np.nan
    raw = prices.assign(A00=np.nan).to_numpy() * 2
    whole = replace(table_of(prices, kind="prices"), raw_closes=raw)
    first = whole.rows(slice(30))
    table = stacked([first, new_periods(first, whole.rows(slice(28, None)), lambda *_: None)])
    assert clean(table, Options(include=["A00"])).last_prices == {
        "A00": (PRICES.A00.iloc[-1], date(1993, 4, 30)),
        "A01": (2 * PRICES.A01.iloc[-4], date(1993, 1, 31)),
        "A02": (2 * PRICES.A02.iloc[-1], date(1993, 4, 30)),
    }
    earlier = clean(table, Options(end=date(1991, 1, 15))).last_prices
    assert earlier["A02"] == (2 * PRICES.A02.iloc[11], date(1990, 12, 31))


def test_a_column_that_is_left_out_gives_its_excess_returns_on_request():
    options = Options(exclude=["A01"], risk_free_annual=0.03)
    expected = RETURNS.A01 - (1.03 ** (1 / 12) - 1)
    for table, first in ((table_of(PRICES, kind="prices"), 1), (table_of(100 * RETURNS, unit="percent"), 0)):
        history = clean(table, options, aside=["A01", "ew"])
        assert history.assets == ("A00", "A02")
        np.testing.assert_allclose(history.returns_of("A01"), expected[first:])
