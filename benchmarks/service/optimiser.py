"""The optimiser through HTTP on a stored dataset, beside the fastest peer on its best solver, in process."""

import json
from collections.abc import Callable
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
from pypfopt import EfficientCVaR
from skfolio import RiskMeasure
from skfolio.optimization import MeanRisk, ObjectiveFunction

from api_schemas.requests import WeightsRequest
from benchmarks.service.harness import Caller, row, seconds, shown, table

LONG_ONLY = {"long_only": True}
WINDOW, REFITS, STEP = 504, 50, 18


def race(
    job: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object], less: float = 0
) -> None:
    """`less` is the time that our answer spends on parsing and echoing the request."""
    ours()
    own, other = seconds(ours) - less, seconds(theirs)
    row(job, shown(own), f"{peer}: {shown(other)}", f"{other / own:.3g} x")


def weights_of(call: Callable[[], bytes]) -> np.ndarray:
    return np.array(list(json.loads(call())["weights"].values()))


def least_cvar(caller: Caller, frame: pd.DataFrame) -> None:
    history, strategy = caller.store(frame), {"type": "optimal", "risk_measure": "cvar"}
    returns, ours = (
        frame.to_numpy(),
        caller.asking("weights", history, strategy=strategy, constraints=LONG_ONLY),
    )

    def theirs(rows: np.ndarray = returns) -> EfficientCVaR:
        (model := EfficientCVaR(rows.mean(axis=0), rows, solver="HIGHS")).min_cvar()
        return model

    assert np.isclose(json.loads(ours())["risk"]["cvar"], theirs().portfolio_performance()[1], rtol=1e-5)
    race(f"least CVaR, {len(frame):,} days of {frame.shape[1]} stocks", ours, "PyPortfolioOpt", theirs)
    span = frame[: WINDOW + REFITS * STEP]
    fields = {"strategies": [strategy], "constraints": LONG_ONLY, "window": WINDOW, "refit_every": STEP}
    race(
        f"the same over {REFITS} refits of {WINDOW} days",
        caller.asking("backtests", caller.store(span), **fields),
        "PyPortfolioOpt",
        lambda: [theirs(returns[end - WINDOW : end]) for end in range(WINDOW, len(span), STEP)],
    )


def drawdowns(caller: Caller, frame: pd.DataFrame) -> None:
    history, returns = caller.store(frame), frame.to_numpy()
    richest = {"objective": "max-return", "forecast": {"prior": "historical"}}
    for job, strategy, limits, options in (
        ("least CDaR", {"risk_measure": "cdar"}, {}, {"risk_measure": RiskMeasure.CDAR}),
        (
            "most return under a drawdown limit",
            richest,
            {"max_summed_drawdown": 0.15},
            {
                "objective_function": ObjectiveFunction.MAXIMIZE_RETURN,
                "risk_measure": RiskMeasure.MAX_DRAWDOWN,
                "max_max_drawdown": 0.15,
            },
        ),
    ):
        ours = caller.asking(
            "weights", history, strategy={"type": "optimal", **strategy}, constraints=LONG_ONLY | limits
        )
        model = MeanRisk(solver="HIGHS", **options)
        assert np.abs(weights_of(ours) - model.fit(returns).weights_).max() < 1e-3, "not the same problem"
        race(
            f"{job}, {len(frame):,} days of {frame.shape[1]}",
            ours,
            "skfolio",
            lambda model=model: model.fit(returns),
        )


def factor_model(caller: Caller, seed: int, assets: int = 3000, factors: int = 50) -> None:
    """The peer is the problem written in cvxpy with its factors, on Clarabel."""
    rng, names = np.random.default_rng(seed), [f"S{number:04}" for number in range(assets)]
    exposures, specific = (
        rng.normal(0, 1, (assets, factors)).round(4),
        rng.uniform(0.03, 0.15, assets).round(4),
    )
    exposures[:, 0] = rng.normal(1, 0.3, assets).round(4)
    variances, alphas = np.r_[0.03, np.full(factors - 1, 4e-4)], rng.normal(0.06, 0.02, assets).round(5)
    index, sectors = rng.dirichlet(np.full(assets, 3)), np.arange(assets) % 11 == np.arange(11)[:, None]
    model = {"assets": names, "exposures": exposures.tolist(), "specific_variance": specific.tolist()}
    strategy = {
        "type": "optimal",
        "objective": "utility",
        "risk_model": model | {"factor_covariance": np.diag(variances).tolist()},
        "forecast": {"expected_returns": dict(zip(names, alphas.tolist(), strict=True))},
    }
    bands = [{"name": str(n), "assets": names[n::11], "min": 0.07, "max": 0.11} for n in range(11)]
    held = dict(zip(names, index.tolist(), strict=True))
    fields = {"strategy": strategy, "current_weights": held, "benchmark_weights": held, "cost_bps": 20}

    def theirs(limit: float | None) -> np.ndarray:
        w, common = cp.Variable(assets), cp.Variable(factors)
        root, offset = np.sqrt(variances), index @ exposures
        risk = cp.sum_squares(cp.multiply(root, common)) + cp.sum_squares(cp.multiply(specific**0.5, w))
        rows = [
            common == exposures.T @ w,
            cp.sum(w) == 1,
            w >= 0,
            w <= 0.01,
            sectors @ w >= 0.07,
            sectors @ w <= 0.11,
        ]
        active = cp.hstack([cp.multiply(root, common - offset), cp.multiply(specific**0.5, w - index)])
        rows += [cp.norm(active) <= limit] if limit else []
        cp.Problem(cp.Maximize(alphas @ w - 1.5 * risk - 0.002 * cp.norm1(w - index)), rows).solve("CLARABEL")
        return w.value

    for job, limit in (
        (f"{assets:,} assets, {factors} factors, caps, sector bands, costs", None),
        ("the same with a limit on tracking error", 0.02),
    ):
        limits = {"long_only": True, "max_weight": 0.01, "groups": bands, "max_tracking_error": limit}
        ours = caller.asking("weights", {}, constraints=limits, **fields)
        assert np.abs(weights_of(ours) - theirs(limit)).max() < 1e-4, "not the same problem"
        body = json.dumps({"constraints": limits, **fields})
        parsing = seconds(lambda body=body: WeightsRequest.model_validate_json(body).model_dump_json())
        race(f"{job}, JSON included", ours, "cvxpy", lambda limit=limit: theirs(limit))
        race(
            "the same, less reading and echoing the JSON",
            ours,
            "cvxpy",
            lambda limit=limit: theirs(limit),
            parsing,
        )


def ten_names(caller: Caller, folder: Path) -> None:
    for path in sorted(folder.glob("port?.txt")):
        numbers = np.array(path.read_text().split(), float)
        size = int(numbers[0])
        means, deviations = numbers[1 : 1 + 2 * size].reshape(-1, 2).T
        *pairs, values = numbers[1 + 2 * size :].reshape(-1, 3).T
        correlations, (rows, columns), names = (
            np.zeros((size, size)),
            np.array(pairs, int) - 1,
            list(map(str, range(size))),
        )
        correlations[rows, columns] = correlations[columns, rows] = values
        strategy = {
            "type": "optimal",
            "risk_model": {
                "assets": names,
                "covariance": (correlations * np.outer(deviations, deviations)).tolist(),
            },
            "forecast": {"expected_returns": dict(zip(names, means.tolist(), strict=True))},
        }
        points = np.loadtxt(path.with_name(path.name.replace("port", "portef")))[19::20]
        limits = {"long_only": True, "max_assets": 10, "min_position": 0.01}
        calls = [
            caller.asking("weights", {}, strategy=strategy, constraints=limits | {"min_return": mean})
            for mean in points[:, 0]
        ]
        found: list[float] = []
        took = seconds(
            lambda calls=calls, found=found: found.extend(
                json.loads(call())["search"]["value"] for call in calls
            ),
            1e-9,
        )
        excess = np.mean(np.array(found) / points[:, 1] - 1)
        row(
            f"ten names of {size}, a point of the frontier",
            shown(took / len(calls)),
            f"mean excess variance {excess:.5%}",
            "",
        )


def index_tracking(caller: Caller, frame: pd.DataFrame, names: int = 50) -> None:
    """The names are chosen on all the days, under the sample covariance."""
    fields = {
        "strategy": {"type": "optimal", "risk_measure": "tracking-error", "covariance": "sample"},
        "benchmark_weights": dict.fromkeys(frame, 1 / frame.shape[1]),
        "constraints": LONG_ONLY | {"max_assets": names},
    }
    call = caller.asking("weights", caller.store(frame), **fields)
    error = json.loads(call())["risk"]["tracking_error_annual"]
    row(
        f"track the equal-weight index of {frame.shape[1]} stocks with {names}",
        shown(seconds(call)),
        f"tracking error {error:.2%}",
        "",
    )


def report(caller: Caller, prices: Path, or_library: Path | None, seed: int) -> None:
    frame = pd.read_csv(prices, index_col=0, parse_dates=True).pct_change()[1:]
    table(["Problem", "Tangency", "Peer", "Lead"])
    least_cvar(caller, frame.iloc[:, :100])
    least_cvar(caller, frame)
    drawdowns(caller, frame.iloc[:1000, :100])
    factor_model(caller, seed)
    if or_library:
        ten_names(caller, or_library)
    index_tracking(caller, frame)
