"""A table in a text file: its separators, its header, and what surrounds it."""

import gzip

import pytest

from tests.tangency.files.samples import CLEAN, VALUES, assert_table, codes, read, refused, zipped

HEADER, *ROWS = CLEAN.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("0.021\n", "0.021\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lines(
        *('"' + row.replace(",", '","').replace(".", ",") + '"' for row in (HEADER, *ROWS))
    ),
    "quotes": lines(*('"' + row.replace(",", '", "') + '"' for row in (HEADER, *ROWS))),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": lines("", HEADER, "", ROWS[0], "  ", ROWS[1], ",,", ROWS[2], "", ",,"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on values": lines(HEADER, *(row + "," for row in ROWS)),
    "empty first column": lines(*("," + row for row in (HEADER, *ROWS))),
    "unnamed dates": CLEAN.removeprefix("date"),
    "dates last": lines(*(",".join([*row.split(",")[1:], row.split(",")[0]]) for row in (HEADER, *ROWS))),
    "pasted end to end": lines(HEADER, ROWS[0], "", HEADER, *ROWS[1:]),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"folder/returns.csv": CLEAN, "__MACOSX/._returns.csv": "\0"}),
}
SAME_WITH_WARNING = {
    "title": (lines("Returns, monthly; in USD", "", HEADER, *ROWS), "rows_skipped"),
    "title with a quote": (lines('The 5" report', HEADER, *ROWS), "rows_skipped"),
    "padded title": (lines("Returns,,", "2024-04-02,,", HEADER, *ROWS), "rows_skipped"),
    "export details": (lines("Source,Bank", "As of,2024-04-02", "Rows,3", HEADER, *ROWS), "rows_skipped"),
    "period": (lines("From,To", "2024-01-31,2024-03-31", "", HEADER, *ROWS), "rows_skipped"),
    "dated details": (lines("Source,Bank", "Exported,2024-04-02,Rows,3", HEADER, *ROWS), "rows_skipped"),
    "year as a title": (lines("Report", "2024", HEADER, *ROWS), "rows_skipped"),
    "separator line": (lines("sep=,", HEADER, *ROWS), "rows_skipped"),
    "units": (lines(HEADER, ",USD,EUR", *ROWS), "rows_skipped"),
    "groups": (lines(",Stocks,Bonds", HEADER, *ROWS), "rows_skipped"),
    "totals": (lines(HEADER, *ROWS, "Total,-0.002,0.025", "Mean,0.0,0.008"), "rows_skipped"),
    "footnote": (lines(HEADER, *ROWS, "", "Copyright 2024, a bank, its heirs, and others"), "rows_skipped"),
    "second table": (lines(HEADER, *ROWS, "", "Annual", HEADER, "2024,0.1,0.2"), "tables_skipped"),
    "second table of the same dates": (lines(HEADER, *ROWS, "", "Sizes", HEADER, *ROWS), "tables_skipped"),
    "newest first": (lines(HEADER, *reversed(ROWS)), "dates_sorted"),
    "notes": (
        lines(HEADER + ",Note", ROWS[0] + ',"one,\ntwo"', ROWS[1] + ",", ROWS[2] + ",ok"),
        "columns_skipped",
    ),
    "row numbers": (
        lines("," + HEADER, *(f"{5000 + n},{row}" for n, row in enumerate(ROWS))),
        "columns_skipped",
    ),
    "calendar": (lines(HEADER + ",Year", *(row + ",2024" for row in ROWS)), "columns_skipped"),
}
REFUSED = {
    "empty": ("", "empty_file"),
    "only a mark": (b"\xef\xbb\xbf", "empty_file"),
    "only a header": (HEADER, "no_table"),
    "no header": (lines(*ROWS), "bad_header", "2024-01-31"),
    "no header over whole numbers": ("2024-01-31,100\n2024-02-29,101\n", "bad_header", "2024-01-31"),
    "no header and no dates": ("100,200\n101,201\n", "bad_header", "100, 200"),
    "year and month apart": ("Year,Month,A\n2024,1,0.1\n2024,2,0.2\n", "bad_date", "two columns"),
    "short row": (lines(HEADER, ROWS[0], "2024-02-29,0.003", ROWS[2]), "ragged_rows", "line 3"),
    "long row": (lines(HEADER, *ROWS[:2], "2024-03-31,1,234.5,"), "ragged_rows", "line 4"),
    "long first row": (lines(HEADER, "2024-01-31,1,234.5,2.5", *ROWS[1:]), "ragged_rows", "line 2"),
    "unquoted decimal commas": (CLEAN.replace(".", ","), "bad_header", "no name"),
    "repeated name": (CLEAN.replace("B", "A"), "repeated_asset", "A"),
    "repeated date": (lines(HEADER, *ROWS, ROWS[1]), "repeated_date", "2024-02-29"),
    "unnamed column": (CLEAN.replace(",A,", ",,"), "bad_header", "Column 2"),
    "first date mistyped": (CLEAN.replace("2024-01-31", "2024-O1-31"), "bad_header", "2024-O1-31"),
    "last date mistyped": (CLEAN.replace("2024-03-31", "2024-O3-31"), "bad_date", "line 4"),
    "last date missing": (CLEAN.replace("2024-03-31", ""), "bad_date", "line 4"),
    "word among the dates": (CLEAN.replace("2024-02-29", "soon"), "bad_date", "'soon' in line 3"),
    "table that goes on": (lines(HEADER, ROWS[0], "", "Later", HEADER, *ROWS[1:]), "bad_date", "'Later'"),
    "dates across": ("asset,2024-01-31,2024-02-29,2024-03-31\nA,0.1,0.2,0.3\n", "no_table", "Transpose"),
    "other dates": ("Date,A,Paid,B\n2024-01-31,0.1,2024-02-05,0.2\n", "ambiguous_columns", "'Paid'"),
    "unclosed quote": (CLEAN.replace("0.003", '"0.003'), "unreadable_file", "line 3"),
    "stray quotes": (
        lines(HEADER + ",Note", ROWS[0] + ',5" up', ROWS[1] + ",", ROWS[2] + ',3" down'),
        "unreadable_file",
        "line 2",
    ),
    "JSON under a comment": ('// request\n{\n "values": [\n  0.1,\n  0.2\n ]\n}', "invalid_json"),
    "archive in an archive": (zipped({"inner.zip": zipped({"a.csv": CLEAN})}), "unsupported_file"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "unreadable_file"),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", "unsupported_file", "xlsx"),
    "gzip cut short": (gzip.compress(CLEAN.encode())[:-12], "unreadable_file"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_saved_another_way_reads_the_same(name):
    table = read(SAME[name])
    assert_table(table)
    assert codes(table) == []


@pytest.mark.parametrize("name", SAME_WITH_WARNING)
def test_what_is_skipped_or_sorted_is_told(name):
    content, code = SAME_WITH_WARNING[name]
    table = read(content)
    assert_table(table)
    assert set(codes(table)) == {code}


@pytest.mark.parametrize("name", REFUSED)
def test_a_faulty_file_is_refused_with_its_cause(name):
    refused(*REFUSED[name])


def test_names_are_kept_as_written():
    names = ["Banks € Pr", 'a, "b"', "Two lines", "NA", "007", "=1+1"]
    header = 'date,Banks € Pr,"a, ""b""","Two\nlines",NA,007,=1+1'
    assert read(lines(header, "2024-01-31" + ",0.1" * 6)).assets == tuple(names)


def test_whole_numbers_can_be_names():
    assert_table(read(CLEAN.replace("date,A,B", ",7203,6758")), assets=["7203", "6758"])
    assert read("Report\n\t7203\n2024-01-31\t0.1\n").assets == ("7203",)


def test_a_legacy_encoding_is_assumed_with_a_warning_or_stated():
    western = read(CLEAN.replace("A", "Nestlé €").encode("cp1252"))
    assert (western.assets[0], codes(western)) == ("Nestlé €", ["encoding_assumed"])
    japanese = CLEAN.replace("A", "トヨタ").encode("shift_jis")
    assert read(japanese, encoding="shift_jis").assets[0] == "トヨタ"
    assert codes(read(japanese, encoding="shift_jis")) == []
    assert codes(read(japanese, encoding="utf-8")) == ["encoding_assumed"]


def test_a_file_may_have_no_dates():
    assert_table(read("A,B\n0.012,-0.004\n0.003,0.021\n-0.017,0.008\n\n"), dates=None)
    assert_table(read("A\n0.012\n0.003\n"), ["A"], None, [[0.012], [0.003]])
    assert_table(read(",A,B\n" + lines(*(f"{n},{a},{b}" for n, (a, b) in enumerate(VALUES)))), dates=None)


def test_dates_that_cannot_be_read_never_become_an_asset():
    refused("date,A\n2024.083,0.1\n2024.167,0.2\n", "bad_date", "'date'")
    refused("date,A\n31 janv. 2024,0.1\n29 févr. 2024,0.2\n", "bad_date", "31 janv. 2024")


def test_the_date_column_can_be_named():
    content = "from,to,A\n2024-01-01,2024-01-31,0.1\n2024-02-01,2024-02-29,0.2\n"
    refused(content, "ambiguous_columns", "date_column")
    assert_table(read(content, date_column="TO"), ["A"], ["2024-01-31", "2024-02-29"], [[0.1], [0.2]])
    refused(content, "unknown_column", "'from', 'to', 'A'", date_column="until")
