"""Wide, long and price files, and a file for each asset."""

import numpy as np
import pytest

from tests.tangency.files.samples import DATES, assert_table, codes, days, read, refused, zipped

DAYS = np.busday_offset("2024-01-02", np.arange(40)).astype(str).tolist()
NAN = np.nan


def price_bars(seed):
    """Columns of open, high, low, close and volume."""
    random = np.random.default_rng(seed)
    close = 50 * np.cumprod(1 + random.normal(0, 0.01, len(DAYS)))
    opening = close * (1 + random.normal(0, 0.01, len(DAYS)))
    high = np.maximum(opening, close) + random.uniform(0, 0.4, len(DAYS))
    low = np.minimum(opening, close) - random.uniform(0, 0.4, len(DAYS))
    return np.array([opening, high, low, close, random.integers(10**5, 10**6, len(DAYS))]).round(2)


def csv(header, *columns):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in zip(DAYS, *columns, strict=True))


OPEN, HIGH, LOW, CLOSE, VOLUME = BARS = price_bars(0)
OTHER = price_bars(1)


def test_a_library_file_with_titles_months_codes_and_several_tables():
    content = (
        "Made from the 202404 database.\r\nMissing: -99.99 or -999.\r\n\r\n  Monthly\r\n,Lo 10,Hi 10\r\n"
        "202401,   1.20,  -0.40\r\n202402, -99.99,   2.10\r\n202403,  -1.70,   -999\r\n\r\n"
        "  Annual\r\n,Lo 10,Hi 10\r\n  2024,   5.00,   6.00\r\n\r\nCopyright 2024\r\n"
    )
    table = read(content)
    assert_table(table, ["Lo 10", "Hi 10"], values=[[1.2, -0.4], [NAN, 2.1], [-1.7, NAN]])
    assert codes(table) == ["rows_skipped", "tables_skipped", "missing_codes"]


def test_a_price_file_is_one_asset_read_from_its_adjusted_close():
    content = csv("Date,Open,High,Low,Close,Adj Close,Volume", *BARS[:4], CLOSE / 2, VOLUME)
    table = read(content, "prices/BRK.B.csv")
    assert_table(table, ["BRK.B"], DAYS, CLOSE[:, None] / 2)
    assert (table.meaning.kind, codes(table)) == ("prices", ["price_column"])
    assert_table(read(content, value_column="open"), ["Open"], DAYS, OPEN[:, None])
    refused(content, "conflicting_meaning", "'Adj Close'", kind="returns")


def test_a_price_file_with_other_columns_unreadable():
    content = (
        '"Date","Price","Open","High","Low","Vol.","Change %"\n'
        '"01/31/2024","1,010.50","1,000.00","1,020.00","990.00","1.2M","1.05%"\n'
        '"01/30/2024","1,000.00","995.00","1,001.00","990.00","","-0.50%"\n'
    )
    assert_table(read(content, "SPX.csv"), ["SPX"], ["2024-01-30", "2024-01-31"], [[1000], [1010.5]])
    changes = read(content, value_column="Change %")
    assert (changes.values[:, 0].tolist(), changes.meaning.kind) == ([-0.005, 0.0105], None)


@pytest.mark.parametrize(
    "header",
    [
        "Price,Close,Close,Volume,Volume\nTicker,X,Y,X,Y\nDate,,,,",
        "Price,Close,,Volume,\nTicker,X,Y,X,Y\nDate,,,,",
        "Ticker,X,Y,X,Y\nPrice,Close,Close,Volume,Volume\nDate,,,,",
        ",X,Y,X,Y\n,Last Price,Last Price,Volume,Volume\nDates,PX_LAST,PX_LAST,PX_VOLUME,PX_VOLUME",
        "Date,X.Close,Y.Close,X.Volume,Y.Volume",
        "Date,Close_X,Close_Y,Volume_X,Volume_Y",
        "Date,\"('Close', 'X')\",\"('Close', 'Y')\",\"('Volume', 'X')\",\"('Volume', 'Y')\"",
    ],
)
def test_a_header_with_fields_for_each_asset(header):
    table = read(csv(header, CLOSE, OTHER[3], VOLUME, OTHER[4]))
    assert_table(table, ["X", "Y"], DAYS, np.transpose([CLOSE, OTHER[3]]))
    assert table.meaning.kind == "prices"


def test_a_price_file_in_another_language_is_known_by_its_numbers():
    content = csv("Dato,Åpning,Høy,Lav,Slutt,Antall", *BARS)
    refused(content, "ambiguous_columns", "value_column", "'Åpning', 'Høy', 'Lav', 'Slutt', 'Antall'")
    table = read(content, "EQNR.csv", value_column="Slutt")
    assert_table(table, ["EQNR"], DAYS, CLOSE[:, None])
    assert table.meaning.kind == "prices"
    assert len(read(content, layout="wide").assets) == 5


def test_assets_are_not_taken_for_a_price_files_fields():
    alike = [CLOSE + step + np.random.default_rng(step).normal(0, 0.02, len(DAYS)) for step in range(4)]
    assert read(csv("Date,LOW,OPEN,HIGH,DAY", *alike)).assets == ("LOW", "OPEN", "HIGH", "DAY")


def test_a_close_beside_unknown_columns_is_not_an_asset():
    refused(csv("Date,Close,Average", CLOSE, OPEN), "ambiguous_columns", "value_column")


def test_returns_that_kept_the_name_of_their_prices():
    table = read("Date,Close\n2024-01-31,0.01\n2024-02-29,-0.02\n")
    assert (table.meaning.kind, codes(table)) == (None, [])


def test_a_long_file_is_pivoted():
    rows = "A,2024-01-31,0.012\nNA,2024-02-29,0.021\nA,2024-02-29,0.003\nA,2024-03-31,-0.017\n"
    for header in ("Ticker,date,ret\n", "fund,date,ret\n"):
        assert_table(read(header + rows), ["A", "NA"], values=[[0.012, NAN], [0.003, 0.021], [-0.017, NAN]])
    refused("Ticker,date,ret\n" + rows + "A,2024-02-29,0.5\n", "repeated_date", "'A'", "line 4", "line 6")
    refused("Ticker,date,ret\n" + rows + ",2024-02-29,0.5\n", "bad_value", "line 6")
    refused("Ticker,date,ret\n" + rows + "B,2024-02-29,up\n", "bad_value", "'B' on 2024-02-29")


def long_file(*runs):
    """From names, each with the rows of `DAYS` that it has. A value tells its row and its run."""
    rows = (f"{DAYS[row]},{name},{row}.{run}\n" for run, (name, own) in enumerate(runs, 1) for row in own)
    return "date,ticker,value\n" + "".join(rows)


@pytest.mark.parametrize("stray", ["ALDÉR", "Aldér.", "\uff21ldér", "Alde\u0301r", "**Aldér**"])
@pytest.mark.parametrize("rows", [[0], [2], [4], [1, 3]])
def test_a_stray_spelling_fills_the_gaps_of_its_asset(stray, rows):
    rest = [row for row in range(5) if row not in rows]
    table = read(long_file((stray, rows), ("Birch", range(5)), ("Aldér", rest)))
    expected = [[row + (0.1 if row in rows else 0.3), row + 0.2] for row in range(5)]
    assert_table(table, ["Aldér", "Birch"], DAYS[:5], expected)
    assert codes(table) == ["names_joined"]


def test_lookalike_tickers_with_dates_in_common_are_assets_of_their_own():
    runs = ("BCPC", range(5)), ("BCpC", range(5)), ("BCPC.", range(3, 7))
    table = read(long_file(*runs))
    assert (table.assets, codes(table)) == (("BCPC", "BCpC", "BCPC."), [])
    refused(long_file(*runs, ("bcpc", [9])), "ambiguous_names", "'bcpc' in line 16")


def test_a_spelling_that_follows_another_may_be_another_company():
    content = long_file(("GM.", range(3)), ("GM", range(3, 8)))
    refused(content, "ambiguous_names", "'GM.' in line 2", "'GM' in line 5", "`accept`")
    assert read(content, accept=["GM"]).assets == read(content, exclude=["GM."]).assets == ("GM.", "GM")


@pytest.mark.parametrize(
    ("first", "last", "code", "words"),
    [
        ("A,2024-01-31,#DIV/0!", "A,2024-03-31,0.3", "bad_value", "line 2"),
        ("A,2024-01-31,0.1", "A,,0.3", "bad_date", "line 4"),
        ("A,2024-01-31,0.1", "A,n/a,0.3", "bad_date", "line 4"),
        ("7203,n/a,0.1", "A,2024-03-31,0.3", "bad_date", "'n/a'"),
    ],
)
def test_a_spoilt_first_or_last_row_is_no_header_and_no_total(first, last, code, words):
    refused(f"ticker,date,ret\n{first}\nA,2024-02-29,0.2\n{last}\n", code, words)


def test_a_long_file_with_a_total_and_the_ticker_na_below_a_number():
    table = read("ticker,date,ret\n7203,2024-01-31,0.1\nNA,2024-01-31,0.2\nTotal,,0.3\n")
    assert_table(table, ["7203", "NA"], DATES[:1], [[0.1, 0.2]])


def test_full_width_digits_are_numbers_but_a_power_is_not():
    wide = "".join(chr(ord(sign) + 0xFEE0) for sign in "-1.25")
    assert read(f"ticker,date,ret\nA,{DATES[0]},{wide}\nA,{DATES[1]},0.5\n").values.tolist() == [
        [-1.25],
        [0.5],
    ]
    refused(f"date,A\n{DATES[0]},1.5\n{DATES[1]},10²\n", "bad_value", "'10²'")


def test_a_long_file_with_several_identifiers_and_values():
    content = (
        "PERMNO,date,TICKER,PRC,RET\n00101,31JAN2024,OLD,10.5,0.012\n00101,29FEB2024,NEW,10.6,0.003\n"
        "20202,29FEB2024,Y,5.5,C\n20202,31MAR2024,Y,5.6,0.008\n"
    )
    refused(content, "ambiguous_columns", "asset_column", "'PERMNO', 'TICKER'")
    refused(content, "ambiguous_columns", "value_column", "'PRC', 'RET'", asset_column="PERMNO")
    table = read(content, asset_column="permno", value_column="RET")
    assert_table(table, ["00101", "20202"], values=[[0.012, NAN], [0.003, NAN], [NAN, 0.008]])
    assert [(notice.code, notice.assets) for notice in table.notices] == [("missing_codes", ["20202"])]


def test_a_long_price_file():
    table = read(csv("date,symbol,open,high,low,close,volume", ["X"] * len(DAYS), *BARS))
    assert_table(table, ["X"], DAYS, CLOSE[:, None])
    assert table.meaning.kind == "prices"


def series(dates, name="Close"):
    return f"Date,{name}\n" + "".join(f"{day},{10.5 + number}\n" for number, day in enumerate(dates))


def test_files_are_joined_on_dates_and_named_after_themselves():
    files = {"A.csv": series(DATES), "B.csv": series(DATES[1:])}
    for table in (read(files), read(zipped(files))):
        assert_table(table, values=[[10.5, NAN], [11.5, 10.5], [12.5, 11.5]])
        assert table.meaning.kind == "prices"
        assert [(note.code, note.assets) for note in table.notices] == [
            ("price_column", ["A", "B"]),
            ("dates_differ", ["B"]),
        ]


def test_daily_files_may_have_different_holidays():
    assert days(read({"A.csv": series(DAYS[:9] + DAYS[10:]), "B.csv": series(DAYS[:5] + DAYS[6:])})) == DAYS


def test_files_that_do_not_belong_together_are_refused():
    first = {"A.csv": series(DATES)}
    refused(
        first | {"B.csv": series([day[:8] + "15" for day in DATES])}, "dates_differ", "A.csv", "2024-02-15"
    )
    refused(first | {"B.csv": series(DAYS)}, "dates_differ", "A.csv")
    refused(first | {"B.csv": series(DATES, "Value")}, "conflicting_meaning", "B.csv", "`kind`")
    refused(first | {"B.csv": "Close\n1.5\n"}, "bad_date", "B.csv")
    refused(first | {"B.csv": series(DATES).replace("11.5", "x")}, "bad_value", "B.csv: ")
    refused(first | {"other/A.csv": series(DATES)}, "repeated_asset", "A")


def test_returns_named_like_a_price_files_fields_are_not_dropped_in_silence():
    factors = "date,Price,Vol,Size\n2024-01-31,-0.01,0.02,0.03\n2024-02-29,0.01,-0.03,0.02\n"
    assert (read(factors).assets, codes(read(factors))) == (("Price",), ["columns_skipped"])
    assert read(factors, layout="wide").assets == ("Price", "Vol", "Size")
