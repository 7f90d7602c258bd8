"""Files as they were downloaded."""

import numpy as np
import pytest

from tests.shared_data import SHARED, needs_shared
from tests.tangency.files.samples import codes, days, read, refused

pytestmark = needs_shared

CRSP = {"asset_column": "PERMNO", "value_column": "RET"}


def content(name):
    return (SHARED / "data" / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "fields", "shape", "asset", "start", "value", "kind"),
    [
        ("french/F-F_Research_Data_Factors.csv", {}, (1192, 4), "Mkt-RF", "1926-07-31", 2.89, None),
        ("french/25_Portfolios_5x5.csv", {}, (1192, 25), "SMALL LoBM", "1926-07-31", 5.8276, None),
        ("wild/yahoo_AAL.csv", {}, (3634, 1), "yahoo_AAL", "2005-09-27", 18.19491, "prices"),
        ("wild/yfinance_multiheader_AAPL.csv", {}, (250, 1), "AAPL", "2023-01-03", 123.6325302, "prices"),
        ("wild/investing_SP500.csv", {}, (2517, 1), "investing_SP500", "2014-12-31", 2058.9, "prices"),
        (
            "wild/stooq_ko_us_d.csv",
            {},
            (504, 1),
            "stooq_ko_us_d",
            "2015-01-02",
            42.139,
            "prices",
        ),
        ("wild/semicolon_decimal_comma_stoxx.csv", {}, (228, 20), "STXE 600", "2001-01-31", 0.0075, None),
        ("wild/crsp_long_monthly_tech.csv", CRSP, (156, 8), "10107", "2007-01-31", 0.03349, None),
        (
            "wild/multi_asset_etf_data.xlsx",
            {"sheet": "prices"},
            (165, 12),
            "BWX",
            "2011-01-31",
            24.71252823,
            None,
        ),
        ("stocks/sp500_20_daily_prices.csv.gz", {}, (8313, 20), "AAPL", "1990-01-02", 0.264, None),
    ],
)
def test_real_files(name, fields, shape, asset, start, value, kind):
    table = read(content(name), name, **fields)
    assert (table.values.shape, table.assets[0], days(table)[0], table.meaning.kind) == (
        shape,
        asset,
        start,
        kind,
    )
    assert table.values[0, 0] == pytest.approx(value, rel=1e-9)


def test_real_files_that_need_a_field():
    sheets = "'prices', 'total returns', 'excess returns'"
    refused(content("wild/multi_asset_etf_data.xlsx"), "ambiguous_sheet", sheets)


def test_real_names_and_codes():
    assert "STXE 600 Banks € Pr" in read(content("wild/semicolon_decimal_comma_stoxx.csv")).assets
    table = read(content("wild/crsp_long_monthly_tech.csv"), **CRSP)
    assert codes(table) == ["missing_codes"]
    assert len(set(np.isfinite(table.values).sum(axis=0))) > 1
