"""The linear constraints on N weights. Each keeps the request's `field` that set it, for messages."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.optimise.region import Region


@dataclass(frozen=True, eq=False)
class Bounds:
    """`lower <= w <= upper`; infinite where there is no limit."""

    field: str
    lower: Floats  # (N,)
    upper: Floats  # (N,)

    def restricted(self, columns: Ints, others: Floats) -> "Bounds":
        """The constraint on the assets in `columns`, while the rest hold `others`: (N,), and 0 in `columns`."""
        return replace(self, lower=self.lower[columns], upper=self.upper[columns])


@dataclass(frozen=True, eq=False)
class Exposures:
    """`low <= loadings @ w <= high`: the net, groups, betas, an expected return."""

    field: str
    names: tuple[str, ...]  # (M,)
    loadings: Floats  # (M, N)
    low: Floats  # (M,)
    high: Floats  # (M,)
    # The request measures a level as `(level + offset) * unit`.
    offsets: Floats | float = 0.0
    units: Floats | float = 1.0

    def near_one(self) -> "Exposures":
        """With each row's largest loading from 1 to 10, since solvers and their tolerances know no units."""
        largest = np.abs(self.loadings).max(axis=1)
        by = 10.0 ** np.floor(np.log10(np.where(largest > 1e-100, largest, 1)))
        sides = {name: getattr(self, name) / by for name in ("low", "high", "offsets")}
        return replace(self, loadings=self.loadings / by[:, None], units=self.units * by, **sides)

    def restricted(self, columns: Ints, others: Floats) -> "Exposures":
        taken = self.loadings @ others
        low, high, offsets = self.low - taken, self.high - taken, self.offsets + taken
        return replace(self, loadings=self.loadings[:, columns], low=low, high=high, offsets=offsets)


@dataclass(frozen=True, eq=False)
class Distance:
    """`sum |w - centre| <= most`: gross exposure is the distance from 0, and turnover from the holdings."""

    field: str
    centre: Floats  # (N,)
    most: float
    offset: float = 0.0  # add this to a distance to give it as the request measures it

    def restricted(self, columns: Ints, others: Floats) -> "Distance":
        taken = float(np.delete(np.abs(others - self.centre), columns).sum())
        return Distance(self.field, self.centre[columns], self.most - taken, self.offset + taken)


Linear = Bounds | Exposures | Distance


def net_between(least: float, most: float, assets: int) -> Exposures:
    return Exposures("net", ("net",), np.ones((1, assets)), np.array([least]), np.array([most]))


def region_of(net: Exposures, constraints: Iterable[Linear]) -> Region:
    """All of them as the arrays that solvers take."""
    constraints, assets = list(constraints), net.loadings.shape[1]
    bounds = [one for one in constraints if isinstance(one, Bounds)]
    sums = [net, *(one for one in constraints if isinstance(one, Exposures))]
    distances = [one for one in constraints if isinstance(one, Distance)]
    return Region(
        lower=reduce(np.maximum, (one.lower for one in bounds), np.full(assets, -np.inf)),
        upper=reduce(np.minimum, (one.upper for one in bounds), np.full(assets, np.inf)),
        rows=np.concatenate([one.loadings for one in sums]),
        low=np.concatenate([one.low for one in sums]),
        high=np.concatenate([one.high for one in sums]),
        centres=np.array([one.centre for one in distances]).reshape(len(distances), assets),
        radii=np.array([one.most for one in distances]),
    )
