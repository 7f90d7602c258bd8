"""Dates and numbers, in the ways that they are spelt."""

from datetime import date

import numpy as np
import pytest

from tests.tangency.files.samples import DATES, codes, days, read, refused


def dated(*labels, name="date"):
    return f"{name},A\n" + "".join(f'"{label}",0.01\n' for label in labels)


def column(*cells, separator=","):
    rows = (f'2024-01-{day:02}{separator}"{cell}"\n' for day, cell in enumerate(cells, 1))
    return f"date{separator}A\n" + "".join(rows)


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d. %m. %Y"),
        *("%m/%d/%y", "%d/%m/%y", "%y-%m-%d", "%d%b%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y"),
        *("%Y-%b-%d", "%Y年%m月%d日", "%d%m%Y", "%Y%m", "%Y-%m", "%m/%Y", "%YM%m", "%Y.%m", "%b %Y", "%b-%y"),
        *("%Y-%m-%d 00:00:00", "%Y-%m-%dT23:30:00.000-05:00", "%Y-%m-%d 00:00:00+09:00", "%Y-%m-%dT00:00Z"),
        *("%m/%d/%Y 4:00 PM", "%Y-%m-%d 16:00:00 EST", " %Y-%m-%d ", "%d%b%Y:00:00:00"),
    ],
)
def test_spellings_of_dates(pattern):
    assert days(read(dated(*(date.fromisoformat(day).strftime(pattern) for day in DATES)))) == DATES


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["2023", "2024"], ["2023-12-31", "2024-12-31"]),
        (["2023Q4", "2024-Q1"], ["2023-12-31", "2024-03-31"]),
        (["45322", "45351"], DATES[:2]),
        (["1706659200", "1709164800000"], DATES[:2]),
        (["Sept 30th, 2024", "Oct 31st, 2024"], ["2024-09-30", "2024-10-31"]),
    ],
)
def test_other_labels_of_periods(labels, expected):
    assert days(read(dated(*labels))) == expected


def test_a_bare_number_is_no_date_under_an_assets_name():
    assert read("X,10 Year\n2023,1999.5\n2024,2001.5\n").dates is None


def test_short_years_run_through_a_century():
    table = read(dated(*(f"12/31/{year % 100:02}" for year in range(1926, 2025))))
    assert (days(table)[0], days(table)[-1], codes(table)) == ("1926-12-31", "2024-12-31", ["dates_assumed"])


def test_day_or_month_first_needs_evidence():
    ambiguous = dated("01/02/2024", "01/03/2024", "01/04/2024")
    assert refused(ambiguous, "ambiguous_dates", "01/02/2024").faults[0].field == "date_format"
    assert days(read(ambiguous, date_format="DD/MM/YYYY"))[-1] == "2024-04-01"
    assert days(read(ambiguous, date_format="%m/%d/%Y"))[-1] == "2024-01-04"


def test_the_only_evenly_spaced_reading_is_taken():
    table = read(dated("01/11/2023", "01/12/2023", "01/01/2024", "01/02/2024"))
    assert (days(table)[0], codes(table)) == ("2023-11-01", ["dates_assumed"])


def test_dates_that_fit_no_one_reading_are_refused():
    refused(dated("2024-01-31", "2024-02-30", "2024-03-31"), "bad_date", "'2024-02-30' in line 3")
    refused(dated("31/01/2024", "02/29/2024", "31/03/2024"), "bad_date", "'02/29/2024' in line 3")
    refused(dated("31/01/2024"), "bad_date", "date_format", date_format="MM/DD/YYYY")
    refused(dated("31/01/2024"), "bad_date_format", date_format="european")
    refused(dated("2024-01-31 09:30", "2024-01-31 09:31"), "repeated_date", "2024-01-31")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("+1.5", 1.5), (".5", 0.5), ("5.", 5), ("1.5E-3", 0.0015), (" 1.5 ", 1.5), ("(0.5)", -0.5)],
        *[
            ("0.5-", -0.5),
            ("\N{MINUS SIGN}0.5", -0.5),
            ("$1,234.50", 1234.5),
            ("-$3", -3),
            ("($3.25)", -3.25),
        ],
        *[("12.5 €", 12.5), ("CHF 1'234.5", 1234.5), ("1\N{NO-BREAK SPACE}234.5", 1234.5), ("1,234", 1234)],
        *[("12,34,567.5", 1234567.5), ("N/A", np.nan), ("#N/A", np.nan), ("null", np.nan), (".", np.nan)],
        *[("-", np.nan), ("", np.nan), ("NaN", np.nan), ("-99.99", np.nan), ("-999", np.nan)],
    ],
)
@pytest.mark.parametrize("row", [0, 1])
def test_spellings_of_numbers(cell, value, row):
    cells = ["0.25", "0.25"]
    cells[row] = cell
    np.testing.assert_equal(read(column(*cells)).values[[row, 1 - row], 0], [value, 0.25])


@pytest.mark.parametrize(
    "cell",
    [
        "abc",
        "#DIV/0!",
        "inf",
        "1e999",
        "1.5M",
        "1.5.2",
        "1,5",
        "1 5",
        "(5",
        "--5",
        "-5-",
        "1.2¹",
        "0x10",
        "C",
        "TRUE",
    ],
)
def test_other_text_is_refused_with_its_asset_and_date(cell):
    refused(column("0.25", cell, "0.5"), "bad_value", "'A' on 2024-01-02")


def test_a_column_of_unreadable_numbers_is_not_taken_for_notes():
    refused("date,A,B\n2024-01-31,0.1,1.5M\n2024-02-29,0.2,1.6M\n", "bad_value", "'1.5M'", "'1.6M'")


def test_one_number_settles_the_decimal_mark_for_all():
    assert read(column("0,5", "1.234", "1.234,5", separator=";")).values[:, 0].tolist() == [0.5, 1234, 1234.5]
    assert read(column("1,234", "987.5")).values[:, 0].tolist() == [1234, 987.5]
    assert read(column("1,234", "987,5")).values[:, 0].tolist() == [1.234, 987.5]
    assert read(column("1.234", "2.345", separator="\t")).values[:, 0].tolist() == [1.234, 2.345]
    refused(column("0,5", "0,25", "0.5", separator=";"), "bad_value", "'0.5'")


@pytest.mark.parametrize(
    ("cell", "separator"), [("1,012", ","), ("1,012", ";"), ("1.012", ";"), ("1.012", "\t")]
)
def test_a_mark_that_could_be_either_must_be_stated(cell, separator):
    content = column("987", cell, separator=separator)
    refused(content, "ambiguous_numbers", cell, "decimal_mark")
    values = {read(content, decimal_mark=mark).values[1, 0] for mark in ("point", "comma")}
    assert values == {1012, 1.012}


@pytest.mark.parametrize(("unit", "scale"), [(None, 0.01), ("decimal", 0.01), ("percent", 1)])
def test_percent_signs_are_applied_once(unit, scale):
    table = read(column("1.5%", "(0.5%)", "(2.5)%", "0", "-99.99 %"), unit=unit)
    np.testing.assert_allclose(table.values[:, 0], np.array([1.5, -0.5, -2.5, 0, -99.99]) * scale)
    assert table.meaning.unit == (unit or "decimal")


def test_values_without_a_percent_sign_among_others_need_a_unit():
    content = column("1.5%", "0.5")
    refused(content, "ambiguous_numbers", "'0.5'", "`unit`")
    assert read(content, unit="decimal").values[:, 0].tolist() == [0.015, 0.5]
    assert read(content, unit="percent").values[:, 0].tolist() == [1.5, 0.5]
    refused(column("1.5%"), "conflicting_meaning", "`kind`", kind="prices")
