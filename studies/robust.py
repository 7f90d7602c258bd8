"""python -m studies.robust DATA --out DIR"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
import typer

import tangency
from api_schemas.performance import BacktestResult, Performance
from studies.command import Out, read, run
from studies.report import Report, Rows
from tangency.data.meaning import Meaning
from tangency.data.table import Table


class Universe(NamedTuple):
    family: str
    name: str
    file: str
    window: int
    columns: slice = slice(None)
    sheet: str | None = None


def stocks(starts: range) -> list[Universe]:
    files = {"daily": ("sp500_471_daily_prices", 504), "weekly": ("sp500_444_weekly_returns", 156)}
    return [
        Universe("stocks", f"{label} {start}", f"stocks/{file}.csv.gz", window, slice(start, None, 9))
        for label, (file, window) in files.items()
        for start in starts
    ]


LI = (
    "factor",
    "factorlegs",
    "sizebm_factor",
    "sizebm_factorlegs",
    "sizebm_mom_factorlegs",
    "industry",
    "volatility",
)
DGU = ("ff4", "industry", "international", "mkt_smb_hml")
FACTORS = Universe("factors", "all", "factors/jkp_153_monthly.csv.gz", 120)
CHOSEN_ON = [
    *(Universe("li", name, f"li/{name}.csv", 240) for name in LI),
    *(Universe("dgu", name, f"dgu/{name}.csv", 120) for name in DGU),
    FACTORS,
    Universe("stocks", "20 daily", "stocks/sp500_20_daily_prices.csv.gz", 504),
    *stocks(range(2)),
    Universe("funds", "etfs", "wild/multi_asset_etf_data.xlsx", 60, sheet="excess returns"),
    Universe("funds", "asset classes", "stocks/asset_classes_7_weekly_returns.csv.gz", 156),
]
SET_ASIDE = stocks(range(2, 9))
# So much shrinkage leaves the plain average of the instruments.
STRATEGIES = ["robust", {"type": "elastic-net", "name": "average", "shrinkage": 1e6}]
STREAMS = {"type": "elastic-net", "name": "streams", "instruments": "assets"}


def table_of(data: Path, universe: Universe) -> Table:
    meaning = Meaning(kind="prices" if "prices" in universe.file else "excess_returns")
    table = read(data / universe.file, meaning, universe.sheet)
    return replace(table, assets=table.assets[universe.columns], values=table.values[:, universe.columns])


def backtest(table: Table, **settings: Any) -> dict[str, Performance]:
    history = {"assets": table.assets, "dates": table.dates, **table.meaning.stated}
    with warnings.catch_warnings(action="ignore", category=tangency.TangencyWarning):
        answer = tangency.backtest(table.values, progress=False, cost_bps=10, **history, **settings)
    return {one.name: one for one in cast(BacktestResult, answer.model).strategies}


def figures(found: dict[str, Performance], name: str) -> dict[str, float | None]:
    metrics, comparison = found[name].metrics, found[name].versus_benchmark
    return {one: performance.metrics.sharpe_annual for one, performance in found.items()} | {
        "p": comparison.sharpe_p_robust if comparison else None,
        "turnover": metrics.turnover,
        "largest gross": metrics.max_gross_exposure,
    }


def by_family(rows: Rows) -> Rows:
    """Each family's mean, and then the mean of those. A mean of p-values would mean nothing."""

    def mean(group: list[Any]) -> dict[str, float | None]:
        return {key: float(np.mean([row[key] for row in group])) for key in group[0] if key != "p"}

    families: dict[str, list[Any]] = {}
    for label, row in rows.items():
        families.setdefault(label.split(":")[0], []).append(row)
    means = {family: mean(group) for family, group in families.items()}
    return means | {"mean": mean(list(means.values()))}


def study(
    data: Annotated[
        Path,
        typer.Argument(help="The folder of the files that the study lists.", exists=True, file_okay=False),
    ],
    out: Out,
) -> None:
    """Backtest the default strategy beside the plain average of its instruments and equal weights."""
    report = Report(out, "The default strategy")
    report.text("Annual Sharpe ratios after 10 bp. `p` tests the first column against `ew`, by bootstrap.")
    for title, universes in {"chosen on": CHOSEN_ON, "set aside": SET_ASIDE}.items():
        tables = [(one, table_of(data, one)) for one in universes]
        for label, constraints in {"no constraints": None, "long-only": {"long_only": True}}.items():
            rows = {
                f"{one.family}: {one.name}": figures(
                    backtest(table, strategies=STRATEGIES, window=one.window, constraints=constraints),
                    "robust",
                )
                for one, table in tables
            }
            name = f"{title} {label}".replace(" ", "_")
            report.table(name, f"Universes {title}, {label}", rows)
            report.table(f"{name}_families", "Their means", by_family(rows))
    found = backtest(table_of(data, FACTORS), strategies=[STREAMS], window=FACTORS.window, score_from=181)
    report.table("streams", "The factors as streams", {"factors": figures(found, "streams")})
    print(report.path)


if __name__ == "__main__":
    run(study)
