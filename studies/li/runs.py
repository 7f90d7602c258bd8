"""The study's samples, and the backtests that it asks for."""

from dataclasses import dataclass
from pathlib import Path

from api_schemas.performance import BacktestResult
from studies import french
from studies.client import Json, Service, StudyError
from studies.command import read
from tangency.catalogue import TWELVE
from tangency.data.meaning import Meaning
from tangency.data.table import Table
from tangency.errors import TangencyError

MARKET = ("Mkt-RF",)
FACTORS = {"sizebm_factor": (*MARKET, "SMB", "HML", "UMD")}  # every other sample has the market alone
THIRTEEN = ("paper", *TWELVE)
CV_GAMMA = 6


@dataclass(frozen=True)
class Design:
    """The settings of `paper`. Scoring starts as soon as it has its `window` and `min_history`."""

    window: int
    min_history: int
    grid: int

    def paper(self, name: str = "paper", cv_gamma: int = CV_GAMMA) -> Json:
        return {
            "type": "elastic-net",
            "preset": "paper",
            "name": name,
            "alphas": self.grid,
            "lambdas": self.grid,
            "min_history": self.min_history,
            "cv_gamma": cv_gamma,
        }


def read_samples(folder: Path) -> dict[str, Table]:
    files = sorted(path for path in folder.iterdir() if path.is_file())
    if any(path.name.lower().startswith(stem.lower()) for path in files for stem in french.FILES.values()):
        return french.li_samples(folder)
    if samples := {path.stem: read(path, Meaning()) for path in files if path.suffix.lower() == ".csv"}:
        return samples
    raise StudyError(f"{folder} holds neither CSV files of excess returns nor Kenneth French's files.")


def baseline(service: Service, name: str, sample: Table, design: Design) -> BacktestResult:
    blend = {"type": "blend", "min_history": design.min_history}
    rivals = [
        *(blend | {"method": "best", "top": top, "name": f"best-{top}"} for top in (1, 2, 3)),
        blend | {"method": "average"},
        blend | {"method": "ols"},
        *({"rule": "min-norm", "norm": norm, "name": f"min-norm-{norm}"} for norm in (1, 2)),
        "asset-net",
    ]
    strategies = [design.paper(), "robust", *TWELVE, *rivals]
    # The refits carry each month's turnover, so one run serves both with and without costs.
    return _backtest(
        service, name, sample, design, strategies=strategies, benchmark="paper", with_weights=True
    )


def variations(service: Service, name: str, sample: Table, design: Design) -> list[BacktestResult]:
    """`paper` with one setting changed at a time, from a coarser grid that takes a sixteenth of the work."""

    def coarser(divisor: int, min_history: int = design.min_history) -> Design:
        return Design(design.window, min_history, max(2, design.grid // divisor))

    grids = {one.grid: one for one in map(coarser, (10, 4, 2))}
    same_months = [
        *(one.paper(f"grid {grid}") for grid, one in grids.items()),
        *(coarser(4).paper(f"grid {coarser(4).grid}, cv_gamma {gamma}", gamma) for gamma in (4, 5, 7, 8)),
    ]
    results = [_backtest(service, name, sample, design, strategies=same_months)]
    for months in (design.min_history // 2, design.min_history * 3 // 2):
        changed = coarser(4, months)
        paper = changed.paper(f"grid {changed.grid}, min_history {months}")
        results.append(_backtest(service, name, sample, changed, strategies=[paper]))
    return results


def _backtest(service: Service, name: str, sample: Table, design: Design, **fields: object) -> BacktestResult:
    try:
        return service.backtest(
            sample,
            factors=FACTORS.get(name, MARKET),
            window=design.window,
            score_from=design.window + design.min_history + 1,
            refit_every=1,
            cost_bps=0,
            **fields,
        )
    except TangencyError as error:
        raise StudyError(f"{name}: {error}") from error
