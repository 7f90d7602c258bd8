"""Files past a limit, above all small ones that expand."""

import gzip
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tangency.limits import MIB, Limits
from tests.tangency.files.samples import (
    CLEAN,
    assert_table,
    members,
    parquet,
    read,
    refused,
    workbook,
    zipped,
)

TABLE = [["date", "A"], ["2024-01-31", 0.1], ["2024-02-29", 0.2]]
SHEET = "xl/worksheets/sheet1.xml"

# Reads each file with 1 GiB to spare, and prints its fault's code.
CAPPED = """
import resource, sys
from pathlib import Path
from tangency.files.isolation import memory_in_use
from tangency.errors import InputError
from tests.tangency.files.samples import CLEAN, read
from tangency.limits import Limits
read(CLEAN)
resource.setrlimit(resource.RLIMIT_DATA, (memory_in_use() + 2**30,) * 2)
for path in sys.argv[1:]:
    try:
        read(Path(path).read_bytes(), limits=Limits(max_body_bytes=2**24))
    except InputError as error:
        print(error.faults[0].code)
"""


def with_sheet(change):
    parts = members(workbook(Data=TABLE))
    return zipped(parts | {SHEET: change(parts[SHEET])})


def far_cell():
    """Two cells at opposite corners, between which the workbook library allocates every other."""
    corner = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    return with_sheet(lambda sheet: sheet.replace(b"</sheetData>", corner))


def repeated_text():
    """One long shared string, in so many cells that their copies would take 4 GB."""
    parts = members(workbook(Data=[["x"]] * 4000))
    strings = parts["xl/sharedStrings.xml"].replace(b">x<", b">" + b"x" * MIB + b"<")
    return zipped(parts | {"xl/sharedStrings.xml": strings})


def expanding_files():
    """Each file, and the code that refuses it. Those after a file that kills its reader meet a new one."""
    rows = pl.LazyFrame().select(A=pl.repeat(None, 30_000_000, dtype=pl.Int8)).collect()
    return {
        "gzip": (gzip.compress(b"0" * 16 * MIB) * 256, "limit_exceeded"),
        "xlsx": (with_sheet(lambda sheet: sheet + b" " * 20 * MIB), "limit_exceeded"),
        "xlsx with a far cell": (far_cell(), "limit_exceeded"),
        "xlsx with repeated text": (repeated_text(), "limit_exceeded"),
        "Parquet of many rows": (parquet(rows), "limit_exceeded"),
        "Parquet of long text": (parquet(pl.DataFrame({"A": ["x" * 20 * MIB]})), "limit_exceeded"),
        "CSV of empty lines": (
            gzip.compress(b"date" + b",A" * 4000 + b"\n2024-01-31" + b",1" * 4000 + b"\n" * 10**7),
            "limit_exceeded",
        ),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_files_that_expand_are_refused_under_a_memory_cap(tmp_path):
    files = expanding_files()
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in files)]
    run = subprocess.run(command, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[3])
    assert run.stdout.split() == [code for _, code in files.values()]


def test_the_limit_on_bytes_covers_all_the_files():
    files = {"A.gz": gzip.compress(CLEAN.encode()), "B.csv": CLEAN.replace("A,B", "C,D")}
    assert len(read(files, limits=Limits(max_body_bytes=2 * len(CLEAN))).assets) == 4
    refused(files, "limit_exceeded", "MAX_BODY_BYTES", limits=Limits(max_body_bytes=2 * len(CLEAN) - 1))


@pytest.mark.parametrize(("setting", "size"), [("max_assets", 2), ("max_periods", 3), ("max_cells", 6)])
def test_limits_on_the_shape_are_exact(setting, size):
    assert_table(read(CLEAN, limits=Limits(**{setting: size})))
    refused(CLEAN, "limit_exceeded", setting.upper(), limits=Limits(**{setting: size - 1}))


def test_a_long_file_is_measured_before_it_is_pivoted():
    rows = "".join(f"{1900 + number}-01-31,S{number},0.1\n" for number in range(100))
    refused("date,ticker,value\n" + rows, "limit_exceeded", "10,000 cells", limits=Limits(max_cells=1000))
