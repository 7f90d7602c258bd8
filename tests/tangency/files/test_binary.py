"""Workbooks and Parquet files."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from tests.tangency.files.samples import DATES, VALUES, assert_table, codes, parquet, read, refused, workbook

DAYS = [date.fromisoformat(day) for day in DATES]
TABLE = [["date", "A", "B"], *([day, *row] for day, row in zip(DAYS, VALUES, strict=True))]
FRAME = pl.DataFrame(TABLE[1:], TABLE[0], orient="row")


def with_cell(cell):
    return [*TABLE[:2], [DAYS[1], cell, VALUES[1][1]], TABLE[3]]


def test_a_table_anywhere_on_its_sheet():
    rows = [
        [],
        [None, "Returns"],
        [None, DAYS[-1]],
        [],
        *([None, *row] for row in TABLE),
        [None, "Sum", 1, 2],
    ]
    assert_table(read(workbook(Data=rows)))
    assert_table(read(workbook(Data=TABLE), date_format="DD/MM/YYYY"))


def test_details_above_a_price_table_do_not_name_its_asset():
    rows = [
        ["Source", "Bank"],
        ["Exported", DAYS[0], "Rows", 1],
        ["Date", "High", "Low", "Close"],
        [DAYS[0], 3, 1, 2],
    ]
    assert_table(read(workbook(Data=rows), "X.xlsx"), "X", DATES[:1], [[2]])


def test_numbers_keep_every_digit_even_beside_text():
    table = read(
        workbook(Data=[["date", "A"], [DAYS[0], 0.0123456789012345], [DAYS[1], "n/a"], [DAYS[2], 3e-12]])
    )
    np.testing.assert_equal(table.values[:, 0], [0.0123456789012345, np.nan, 3e-12])


def test_names_that_look_like_missing_values_or_numbers():
    assert read(workbook(Data=[["date", "NA", 7203], *TABLE[1:]])).assets == ("NA", "7203")


def test_cells_of_other_types():
    assert_table(read(workbook(Data=with_cell("0.003"))))
    assert_table(read(workbook(Data=with_cell(("=3/1000", 0.003)))))
    assert np.isnan(read(workbook(Data=with_cell(("=NA()", "#N/A")))).values[1, 0])
    refused(
        workbook(Data=with_cell(("=1/0", "#DIV/0!"))), "bad_value", "#DIV/0!", "'A' on 2024-02-29 in row 3"
    )
    refused(workbook(Data=with_cell(True)), "bad_value", "'A' on 2024-02-29")
    refused(workbook(Data=with_cell(DAYS[0])), "bad_value", "'A' on 2024-02-29")


@pytest.mark.parametrize("shown_as", [9, "0.00%", "0.000%;[Red](0.000%)"])
def test_cells_shown_as_percentages_are_not_divided_twice(shown_as):
    content = workbook(Data=[TABLE[0], *([day, [a, shown_as], [b, '0.0"%"']] for day, a, b in TABLE[1:])])
    assert_table(read(content))
    assert_table(read(content, unit="percent"), values=np.array(VALUES) * [100, 1])


def test_the_only_visible_sheet_with_a_table_is_read():
    notes = [["ticker", "name", "size"], ["A", "Fund A", 100], ["B", "Fund B", 200]]
    table = read(workbook(Notes=notes, Empty=[], Data=TABLE, Old=TABLE[:2], hidden=["Old"]))
    assert_table(table)
    assert codes(table) == ["sheet_chosen"]


def test_several_tables_need_a_sheet():
    content = workbook(Gross=TABLE[:2], Net=TABLE)
    refused(content, "ambiguous_sheet", "'Gross', 'Net'", "`sheet`")
    refused(content, "unknown_column", "'Gross', 'Net'", sheet="Total")
    assert_table(read(content, sheet="net"))


def test_parquet_wide_and_long():
    assert_table(read(parquet(FRAME)))
    assert_table(read(parquet(FRAME.select("A", "B", __index_level_0__=pl.col("date").cast(pl.Datetime)))))
    long = FRAME.unpivot(index="date", variable_name="asset").cast({"asset": pl.Categorical})
    assert_table(read(parquet(long)))


def test_parquet_types():
    midnight = pl.Series([datetime(2024, 1, 31)]).dt.replace_time_zone("Asia/Tokyo")
    frame = pl.DataFrame(
        {"date": midnight, "A": [Decimal("1.25")], "B": [7], "C": pl.Series([0.5], dtype=pl.Float32)}
    )
    assert_table(read(parquet(frame)), "ABC", DATES[:1], [[1.25, 7, 0.5]])
    refused(parquet(frame.with_columns(B=[1, 2])), "unsupported_file", "'B'")
    refused(parquet(frame.clear()), "empty_file")


def test_damaged_files():
    refused(parquet(FRAME)[:-20], "unreadable_file")
    refused(workbook(Data=TABLE)[:-40], "unreadable_file")
