"""Li's seven samples, built from a folder of Kenneth French's CSV files as downloaded."""

from pathlib import Path

import numpy as np

from api_schemas.files import FileOptions
from tangency.arrays import Floats
from tangency.data.meaning import Meaning
from tangency.data.table import Table
from tangency.days import last_days
from tangency.errors import Fault, refusal, refuse_if_any
from tangency.files import File, read_table
from tangency.limits import Limits

Columns = dict[str, Floats]

MONTHS = np.arange("1926-07", "2017-01", dtype="datetime64[M]")
FILES = {
    "factors": "F-F_Research_Data_Factors",
    "momentum": "F-F_Momentum_Factor",
    "size_value": "6_Portfolios_2x3",
    "size_momentum": "6_Portfolios_ME_Prior_12_2",
    "size_value_25": "25_Portfolios_5x5",
    "momentum_10": "10_Portfolios_Prior_12_2",
    "industries": "10_Industry_Portfolios",
    "variance": "Portfolios_Formed_on_VAR",
}


def li_samples(folder: Path) -> dict[str, Table]:
    """Each sample by name, as decimal monthly excess returns from its first full month to December 2016."""
    french = {key: _read(path) for key, path in _find_files(folder).items()}
    risk_free = french["factors"]["RF"]

    def excess(key: str, part: slice = slice(None)) -> Columns:
        return {name: returns - risk_free for name, returns in list(french[key].items())[part]}

    def leg(key: str, *names: str) -> Floats:
        return sum((french[key][name] for name in names), np.zeros(len(MONTHS))) / len(names) - risk_free

    market = {"Mkt-RF": french["factors"]["Mkt-RF"]}
    factors = market | {name: french["factors"][name] for name in ("SMB", "HML")}
    factors["UMD"] = french["momentum"]["Mom"]
    legs = market | {
        "Small": leg("size_value", "SMALL LoBM", "ME1 BM2", "SMALL HiBM"),
        "Big": leg("size_value", "BIG LoBM", "ME2 BM2", "BIG HiBM"),
        "High": leg("size_value", "SMALL HiBM", "BIG HiBM"),
        "Low": leg("size_value", "SMALL LoBM", "BIG LoBM"),
        "Up": leg("size_momentum", "SMALL HiPRIOR", "BIG HiPRIOR"),
        "Down": leg("size_momentum", "SMALL LoPRIOR", "BIG LoPRIOR"),
    }
    # The factors nearly span the five portfolios of the largest firms, so those are left out.
    size_value = excess("size_value_25", slice(20))
    samples = {
        "factor": factors,
        "factorlegs": legs,
        "sizebm_factor": factors | size_value,
        "sizebm_factorlegs": legs | size_value,
        "sizebm_mom_factorlegs": legs | size_value | excess("momentum_10"),
        "industry": market | excess("industries"),
        "volatility": market | excess("variance", slice(-10, None)),  # the deciles follow the quintiles
    }
    return {name: _full_months(columns) for name, columns in samples.items()}


def _find_files(folder: Path) -> dict[str, Path]:
    """French serves `name_CSV.zip`, which holds `name.csv` in either letter case."""
    present = {path.name.lower(): path for path in folder.glob("*")}
    found = {
        key: present[name]
        for key, stem in FILES.items()
        for name in (f"{stem}_csv.zip".lower(), f"{stem}.csv".lower())
        if name in present
    }
    refuse_if_any(
        Fault("missing_file", f"{folder} has neither {stem}.csv nor {stem}_CSV.zip.")
        for key, stem in FILES.items()
        if key not in found
    )
    return found


def _read(path: Path) -> Columns:
    """A file's first table as decimals, with a value or NaN for each of `MONTHS`."""
    table = read_table([File(path.name, path.read_bytes())], FileOptions(), Meaning(unit="percent"), Limits())
    months = MONTHS[:0] if table.dates is None else table.dates.astype("datetime64[M]")
    if MONTHS[-1] not in months or (np.diff(months).astype(np.int64) != 1).any():
        raise refusal(
            "bad_date", f"{path} does not hold every month to {MONTHS[-1]}. Download the monthly file."
        )
    values = np.full((len(MONTHS), len(table.assets)), np.nan)
    values[np.isin(MONTHS, months)] = table.values[np.isin(months, MONTHS)] / 100
    return dict(zip(table.assets, values.T, strict=True))


def _full_months(columns: Columns) -> Table:
    values = np.column_stack(list(columns.values()))
    first = int(np.isfinite(values).all(axis=1).argmax())
    month_ends = last_days(MONTHS[first:])
    return Table(tuple(columns), month_ends, values[first:], Meaning(kind="returns", unit="decimal"))
