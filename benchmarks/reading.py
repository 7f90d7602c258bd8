"""Time the file reader against polars' own CSV reader: `python -m benchmarks.reading`."""

import time
from collections.abc import Callable
from functools import partial
from io import BytesIO

import numpy as np
import polars as pl

from api_schemas.files import FileOptions
from tangency.data.meaning import Meaning
from tangency.files import File, read_table
from tangency.limits import Limits

PERIODS, ASSETS = 2_500, 500


def returns(periods: int, assets: int) -> pl.DataFrame:
    values = np.random.default_rng(0).normal(0, 0.01, (periods, assets)).round(6)
    days = np.busday_offset(np.datetime64("1920-01-05"), np.arange(periods))
    return pl.DataFrame(values, [f"S{index}" for index in range(assets)]).insert_column(
        0, pl.Series("date", days)
    )


def read(content: bytes) -> object:
    return read_table([File(None, content)], FileOptions(), Meaning(), Limits())


def compare(name: str, content: bytes, theirs: Callable[[bytes], object], rounds: int = 7) -> float:
    """Print the best time of each reader. They take turns, so that a busy machine slows both alike."""
    seconds = np.empty((rounds, 2))
    for times in seconds:
        for index, reader in enumerate((read, theirs)):
            start = time.perf_counter()
            reader(content)
            times[index] = time.perf_counter() - start
    ours, polars = seconds.min(axis=0)
    print(f"{name:<34}{len(content) / 1e6:8.1f}{ours * 1e3:10.1f}{polars * 1e3:11.1f}{ours / polars:7.2f}")
    return float(ours)


def main() -> None:
    frame = returns(PERIODS, ASSETS)
    print(f"{'file':<34}{'MB':>8}{'ours, ms':>10}{'polars, ms':>11}{'ratio':>7}")
    base = compare(f"CSV, {PERIODS} x {ASSETS}", frame.write_csv().encode(), pl.read_csv)
    for periods, assets in ((10 * PERIODS, ASSETS), (PERIODS, 10 * ASSETS)):
        content = returns(periods, assets).write_csv().encode()
        print(
            f"  {compare(f'CSV, {periods} x {assets}', content, pl.read_csv, 3) / base:.1f} times the first"
        )
    compare("CSV, 120 x 10", returns(120, 10).write_csv().encode(), pl.read_csv, 100)

    windows = frame.write_csv(line_terminator="\r\n", date_format="%m/%d/%Y", include_bom=True)
    compare("Windows, month first", windows.encode(), pl.read_csv)
    european = frame.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    compare(
        "semicolons, decimal comma",
        european.encode(),
        partial(pl.read_csv, separator=";", decimal_comma=True),
    )
    holes = frame.with_columns(pl.nth(range(1, 50)).shift(200)).write_csv(null_value="NA")
    compare("NA for missing", holes.encode(), partial(pl.read_csv, null_values="NA"))
    long = frame.unpivot(index="date", variable_name="ticker").write_csv()
    compare("long", long.encode(), lambda content: pl.read_csv(content).pivot("ticker", index="date"), 3)
    frame.write_parquet(parquet := BytesIO())
    compare("Parquet", parquet.getvalue(), pl.read_parquet)
    frame.head(250).write_excel(workbook := BytesIO())
    compare(f"xlsx, 250 x {ASSETS}", workbook.getvalue(), pl.read_excel, 3)


if __name__ == "__main__":
    main()
