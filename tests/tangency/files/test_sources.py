"""Tables as other programs write them, and what stands beside prices in them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.tangency.files.samples import (
    CLEAN,
    DATES,
    VALUES,
    assert_table,
    codes,
    days,
    parquet,
    read,
    refused,
    workbook,
)
from tests.tangency.files.test_layouts import BARS, CLOSE, DAYS, NAN, OPEN, OTHER, VOLUME, csv, series

FRAME = pd.DataFrame(VALUES, pd.to_datetime(DATES), ["A", "B"])


def rows(pattern):
    return "".join(
        pattern.format(*row, day=pd.Timestamp(day), n=n) + "\n"
        for n, (day, row) in enumerate(zip(DATES, VALUES, strict=True), 1)
    )


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ('"Index" "A" "B"', "{day:%F} {} {}"),
        ('"Index" "A" "B"', "{day:%b %Y} {} {}"),
        ('"Index" "A" "B"', "{day:%F %T} {} {}"),
        ('"A" "B"', '"{day:%F}" {} {}'),
        ('"A","B"', '"{day:%F}",{},{}'),
        ("A\tB", "{day:%F}\t{}\t{}"),
        ('"date" "A" "B"', '"{n}" {day:%F} {} {}'),
        ("              A       B", "{day:%F} {:7} {:7}"),
        ("Monthly returns, net\n\n          A      B", "{day:%Y%m} {:7} {:7}"),
    ],
)
def test_text_as_r_writes_it(header, pattern):
    assert_table(read(f"{header}\n{rows(pattern)}"))


def test_spaces_in_names_need_quotes():
    assert read('"Index" "Lo 10" "Hi, 10"\n' + rows("{day:%F} {} {}")).assets == ("Lo 10", "Hi, 10")
    refused("Index Lo 10 Hi 10\n" + rows("{day:%F} {} {}"), "ragged_rows")
    assert_table(read('"A" "B"\n' + rows('"{n}" {} {}')), dates=None)


@pytest.mark.parametrize(
    "header",
    [
        "A,,,B,\nDate,PX_LAST,,Date,PX_LAST",
        ",A,,,B\nDates,Last Price,,Dates,Last Price",
        "Security,A,,Security,B\nPeriod,M,,Period,M\n,,,,\nDate,PX_LAST,,Date,PX_LAST",
        "Date,A,,Date.1,B",
        "A date,A,,B date,B",
        "A,,,B,",
    ],
)
def test_tables_side_by_side_keep_their_own_dates(header):
    content = (
        f"{header}\n{DATES[0]},10.5,,{DATES[1]},20.5\n{DATES[1]},11.5,,{DATES[2]},21.5\n{DATES[2]},12.5,,,\n"
    )
    expected = [[10.5, NAN], [11.5, 20.5], [12.5, 21.5]]
    assert_table(read(content), values=expected)
    assert_table(read(workbook(Data=[line.split(",") for line in content.splitlines()])), values=expected)
    rows = [(line.split(",") + [""] * 5)[:5] for line in content.splitlines()]
    turned = read("".join(",".join(row[::-1]) + "\n" for row in rows))
    assert_table(turned.columns(["A", "B"]), values=expected)


def stamped(zones, dates=DAYS, at="00:00"):
    """A long file of local times, written in UTC."""
    times = {
        zone: pd.to_datetime([f"{day} {at}" for day in dates]).tz_localize(zone).tz_convert("UTC")
        for zone in zones
    }
    frames = (pd.DataFrame({"Date": own, "Ticker": zone, "Close": 10.5}) for zone, own in times.items())
    return pd.concat(frames)


@pytest.mark.parametrize(
    "zone", ["Europe/London", "Europe/Paris", "Asia/Kolkata", "Asia/Tokyo", "Australia/Sydney"]
)
@pytest.mark.parametrize("frequency", ["B", "BME", "ME", "W-MON"])
def test_local_midnight_written_in_utc_keeps_its_day(zone, frequency):
    dates = (
        pd.date_range("2022-01-01", periods=150 if frequency == "B" else 30, freq=frequency)
        .strftime("%F")
        .tolist()
    )
    frame = stamped(["America/New_York", zone], dates)
    assert days(read(frame.to_csv(index=False))) == dates
    assert (
        days(read(frame.assign(Date=frame["Date"].dt.as_unit("ms").astype("int64")).to_csv(index=False)))
        == dates
    )


def test_midnight_in_parquet_and_closing_times():
    text = stamped(["America/New_York", "Asia/Tokyo"]).to_csv(index=False)
    assert days(read(parquet(pl.read_csv(text.encode(), try_parse_dates=True)))) == DAYS
    assert days(read(stamped(["America/New_York", "Europe/Paris"], at="16:00").to_csv(index=False))) == DAYS


def test_times_that_nothing_places_need_a_zone():
    fridays = DAYS[3::5]
    content = stamped(["America/New_York", "Asia/Tokyo"], fridays).to_csv(index=False)
    refused(content, "ambiguous_dates", "`time_zone`")
    assert days(read(content, time_zone="Asia/Tokyo")) == fridays
    assert len(days(read(content, time_zone="UTC"))) == 2 * len(fridays)


@pytest.mark.parametrize(
    "label", ["1706659200.0", "1706659200000000", "1706659200000000000", "20240131093000", "202401310930"]
)
def test_times_as_numbers(label):
    assert days(read(f"timestamp,close,volume\n{label},10.5,3\n")) == DATES[:1]


@pytest.mark.parametrize("label", ["1.70666E+12", "2024-W05", "31 janv. 2024", "638422560000000000000"])
def test_a_date_that_is_not_understood_is_named(label):
    refused(
        f"open_time,close,volume\n{label},10.5,3\n{label},10.6,4\n",
        "bad_date",
        "'open_time'",
        "not understood",
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("orient", ["columns", "index", "split"])
@pytest.mark.parametrize("start", ["1969-11-30", "2024-01-31"])
def test_pandas_milliseconds_and_numbered_assets(orient, start):
    frame = pd.DataFrame(
        np.full((30, 2), 0.01), pd.date_range(start, periods=30, freq="ME"), ["7203", "10107"]
    )
    table = read(frame.to_json(orient=orient, date_format="epoch"))
    assert_table(table, frame.columns, frame.index.strftime("%F").tolist(), frame)


def test_json_tables_with_faults():
    assert_table(read(FRAME.to_json(orient="records")), dates=None)
    refused('{"A": {"2024-01-31": 0.1, "2024-01-31": 0.2}}', "repeated_field", "2024-01-31")
    refused('{"A": [0.1, 0.2], "B": [0.1]}', "unsupported_file")
    refused("[[0.1, 0.2], [0.3, 0.4]]", "unsupported_file")


MONTHS = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"


@pytest.mark.parametrize(
    "months",
    [
        MONTHS,
        MONTHS.upper(),
        "Jan,Feb,Mär,Apr,Mai,Jun,Jul,Aug,Sep,Okt,Nov,Dez",
        ",".join(map(str, range(1, 13))),
    ],
)
def test_a_row_for_each_year_is_one_asset(months):
    content = f"Year,{months},YTD\n2024,0.03,0.04{',' * 10},0.07\n2023{',' * 10},0.01,0.02,0.03\n"
    expected = ["2023-11-30", "2023-12-31", *DATES[:2]]
    assert_table(read(content, "F.csv"), "F", expected, [[0.01], [0.02], [0.03], [0.04]])
    assert_table(
        read(content.replace(",", ";").replace("0.", "0,"), "F.csv"),
        "F",
        expected,
        [[0.01], [0.02], [0.03], [0.04]],
    )


@pytest.mark.parametrize("order", [reversed, sorted])
def test_months_are_known_by_name_in_any_order_but_a_fiscal_years(order):
    months = MONTHS.split(",")
    values = ",".join(f"0.{months.index(name) + 1:02}" for name in order(months))
    table = read(f"Year,YTD,{','.join(order(months))}\n2023.0,0.5,{values}\n")
    assert (days(table)[0], table.values[:, 0].tolist()) == ("2023-01-31", [n / 100 for n in range(1, 13)])
    fiscal = ",".join(reversed(months[3:] + months[:3]))
    refused(f"Year,{fiscal}\n2023{',0.01' * 12}\n", "ambiguous_columns", "parts of a year")


def test_rows_of_years_with_quarters_several_funds_or_a_fiscal_year():
    table = read("Fund,Year,Q1,Q2,Q3,Q4\nA,2023,0.1,0.2,0.3,0.4\nB,2023,0.5,0.6,0.7,0.8\n")
    assert (table.assets, days(table)[0], table.values[:, 1].tolist()) == (
        ("A", "B"),
        "2023-03-31",
        [0.5, 0.6, 0.7, 0.8],
    )
    refused(f"Year,{MONTHS[12:]},{MONTHS[:11]}\n2023{',0.01' * 12}\n", "ambiguous_columns", "parts of a year")
    assert len(read(f"date,{MONTHS}\n2024-01-31{',0.01' * 12}\n").assets) == 12


@pytest.mark.parametrize(
    "name",
    [
        "Close_Adjusted",
        "adjClose",
        "Adj. Price",
        "5. adjusted close",
        "Close (split and dividend adjusted)",
        "TOT_RETURN_INDEX_GROSS_DVDS",
    ],
)
def test_the_adjusted_close_wins_under_any_name(name):
    table = read(
        csv(f"date,close,closeunadj,adjOpen,volume,{name}", CLOSE, CLOSE, OPEN, VOLUME, CLOSE / 2), "X"
    )
    assert_table(table, "X", DAYS, CLOSE[:, None] / 2)
    assert table.raw_closes[:, 0].tolist() == CLOSE.tolist()


def test_raw_closes_follow_their_assets_and_dates():
    long = "date,symbol,close,adj_close\n2024-02-29,A,4.5,2.5\n2024-01-31,A,3.5,1.5\n2024-02-29,B,8.5,7.5\n"
    table = read({"long.csv": long, "C.csv": series(DATES[:2])})
    np.testing.assert_equal(table.raw_closes, [[3.5, NAN, NAN], [4.5, 8.5, NAN]])


@pytest.mark.parametrize("name", ["adj_factor", "TRI", "Total Return"])
def test_an_adjustment_that_is_not_understood_is_not_ignored(name):
    content = csv(f"date,close,volume,{name}", CLOSE, VOLUME, OPEN)
    refused(content, "ambiguous_columns", f"'{name}'")
    assert read(content, value_column="close").values[:, 0].tolist() == CLOSE.tolist()


@pytest.mark.parametrize(
    "header",
    [
        "date,price,market_cap,total_volume",
        "Date,NAV,Shares Outstanding,Total Net Assets ($m)",
        "Date,KO,KO volume,Number of trades",
    ],
)
def test_counts_and_sizes_beside_a_price_are_no_assets(header):
    assert read(csv(header, CLOSE, VOLUME, OTHER[4])).values.T.tolist() == [CLOSE.tolist()]


def test_sizes_beside_several_columns():
    assert read(csv("Date,A,A_Volume,B,Volume B", CLOSE, VOLUME, OPEN, VOLUME)).assets == ("A", "B")
    assert read(csv("Date,A,A adj,B", CLOSE, CLOSE / 2, OPEN)).assets == ("A adj", "B")
    content = csv("Date,Bid,Ask,Volume", CLOSE, OPEN, VOLUME)
    refused(content, "ambiguous_columns", "`value_column`", "`exclude`")
    assert read(content, exclude=["Volume"]).assets == ("Bid", "Ask", "Volume")


def test_assets_with_names_like_sizes_stay():
    assert (
        len(
            read(csv("Date,Large Cap,Admiral Shares,OI,SIZE", CLOSE, OTHER[3], OPEN + 9, OTHER[0] + 9)).assets
        )
        == 4
    )
    assert read(CLEAN.replace("A,B", "Turnover,Market cap")).assets == ("Turnover", "Market cap")


def test_percentages_beside_prices():
    content = csv("Date,A,RF", CLOSE, ["0.01%"] * len(DAYS))
    refused(content, "ambiguous_numbers", "`kind=prices`")
    assert (read(content, kind="prices").assets, codes(read(content, kind="prices"))) == (
        ("A",),
        ["columns_skipped"],
    )
    assert read(content, kind="prices", risk_free_column="RF").values[0].tolist() == [CLOSE[0], 0.0001]
    book = workbook(Data=[["Date", "A", "CPI"], *([day, 10.5, [0.02, "0.0%"]] for day in DATES)])
    assert read(book, kind="prices").assets == ("A",)


def test_a_column_that_is_left_out_is_not_judged():
    content = "date,A,B,Note\n2024-01-31,0.1,1.5M,up\n2024-02-29,0.2,2%,down\n"
    assert read(content, exclude=["B", "Note"]).values[:, 0].tolist() == [0.1, 0.2]
    assert "Note" in read(content, exclude=["B", "Note"]).assets


def test_a_value_column_need_only_be_in_some_files():
    files = {
        "A.csv": csv("Dato,Åpning,Høy,Lav,Slutt,Antall", *BARS),
        "B.csv": csv("Date,Close,Adj Close", OPEN, CLOSE / 2),
    }
    assert_table(read(files, value_column="Slutt"), dates=DAYS, values=np.transpose([CLOSE, CLOSE / 2]))
    refused(
        {"A.csv": series(DATES), "B.csv": series(DATES)}, "unknown_column", "'Clsoe'", value_column="Clsoe"
    )


def rate(dates, value, name="RF"):
    return pd.DataFrame({name: value}, pd.Index(dates, name="date")).to_csv()


def test_a_rate_file_with_unknown_columns_must_say_what_they_are():
    files = {"a.csv": CLEAN, "r.csv": CLEAN.replace("A,B", "RF,MKT")}
    refused(files, "ambiguous_columns", "'MKT'", "`risk_free_file", risk_free_column="RF")
    assert read(files, risk_free_column="RF", risk_free_file="rate_only").assets == ("A", "B", "RF")
    for fields in ({"risk_free_file": "with_assets"}, {"include": ["A", "MKT"]}, {"exclude": ["MKT"]}):
        assert read(files, risk_free_column="RF", **fields).assets == ("A", "B", "MKT", "RF")


def test_the_rate_is_found_in_another_letter_case_unless_a_column_has_its_very_name():
    files = {"a.csv": CLEAN, "r.csv": rate(DATES, "0.4%", "rf")}
    table = read(files, risk_free_column="RF", risk_free_unit="percent")
    assert (table.assets, table.values[0, 2]) == (("A", "B", "RF"), 0.4)
    files["a.csv"] = CLEAN.replace("A,B", "A,RF")
    assert read(files, risk_free_column="rf").assets == ("A", "RF", "rf")


def test_a_rate_of_another_frequency_is_compounded_or_spread():
    daily = pd.bdate_range("2023-12-20", "2024-03-29")
    monthly = read({"a.csv": CLEAN, "r.csv": rate(daily, 0.0001)}, risk_free_column="RF")
    assert days(monthly) == DATES
    assert monthly.values[:, 2] == pytest.approx(1.0001 ** np.array([23, 21, 21]) - 1)
    files = {"X.csv": series(daily.strftime("%F")), "r.csv": rate(["202401", "202402"], [0.4, 0.5])}
    spread = read(files, risk_free_column="RF", risk_free_unit="percent")
    by_month = pd.Series(1 + spread.values[:, 1] / 100, daily).resample("ME").prod(min_count=1)
    np.testing.assert_allclose(by_month, [NAN, 1.004, 1.005, NAN])


def test_a_rate_is_never_made_up_for_a_gap():
    months = ["2023-10-01", "2023-11-01", "2023-12-01", "2024-01-01", "2024-03-01"]
    table = read({"a.csv": CLEAN, "r.csv": rate(months, 0.004)}, risk_free_column="RF")
    np.testing.assert_allclose(table.values[:, 2], [0.004, NAN, 0.004])


def test_a_yield_is_the_latest_known():
    daily = pd.bdate_range("2024-01-02", "2024-03-29")
    files = {"a.csv": CLEAN, "r.csv": rate(daily, daily.month + 0.5, "DTB3")}
    assert read(files, risk_free_column="DTB3", risk_free_kind="yield").values[:, 2].tolist() == [
        1.5,
        2.5,
        3.5,
    ]
