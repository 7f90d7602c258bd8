"""How often the guards on histories refuse ordinary made-up data: python -m tests.checks.false_alarms"""

import sys
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from tangency.data.cleaning import clean
from tangency.data.meaning import Options
from tangency.data.table import Table
from tangency.errors import InputError

SEEDS = 25
HIGHEST_SHARE = 0.01
CALENDARS = {"B": (252, (30, 250, 1500)), "W": (52, (26, 260)), "ME": (12, (12, 36, 240)), "QE": (4, (40,))}
# The mean and volatility a year of the first asset, and of the others.
MARKETS = {
    "stocks": ((0.08, 0.2), (0.08, 0.2)),
    "small stocks": ((0.1, 0.5), (0.1, 0.4)),
    "a bond fund among stocks": ((0.03, 0.015), (0.08, 0.25)),
    "a coin among stocks": ((0.5, 0.8), (0.08, 0.18)),
    "bonds": ((0.03, 0.02), (0.04, 0.05)),
    "coins": ((0.3, 0.9), (0.3, 0.8)),
}


def main():
    tried, refused = Counter(), Counter()
    for (market, figures), (freq, (year, lengths)), seed in product(
        MARKETS.items(), CALENDARS.items(), range(SEEDS)
    ):
        rng, assets = np.random.default_rng(seed), (2, 5, 20)[seed % 3]
        mean, volatility = np.array([figures[0], *[figures[1]] * (assets - 1)]).T
        for length in lengths:
            dates = pd.date_range("1990-01-01", periods=length, freq=freq).to_numpy("datetime64[D]")
            noise = (
                rng.standard_t(6, (length, assets)) / 1.22 if seed % 2 else rng.normal(size=(length, assets))
            )
            noise = 0.8 * noise + 0.6 * rng.normal(size=(length, 1))
            logs = (mean - volatility**2 / 2) / year + noise * volatility / year**0.5
            for form, values, options in (
                ("decimals", np.expm1(logs).round(6), Options()),
                ("percent", (100 * np.expm1(logs)).round(2 + 2 * (seed % 2)), Options(unit="percent")),
                ("prices", 100 * np.exp(logs.cumsum(axis=0)), Options(kind="prices")),
            ):
                tried[market] += 1
                try:
                    clean(Table(tuple(f"A{n}" for n in range(assets)), dates, values), options)
                except InputError as error:
                    refused[market, form, freq, error.faults[0].code] += 1
    for kind, count in refused.most_common():
        print(count, *kind, sep="\t")
    print(f"{refused.total()} of {tried.total()} were refused")
    sys.exit(refused.total() > HIGHEST_SHARE * tried.total())


if __name__ == "__main__":
    main()
