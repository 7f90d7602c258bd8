"""The portfolio that is best by an objective, a measure of risk and a forecast."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tangency.arrays import Floats
from tangency.catalogue import ObjectiveName, RiskMeasureName
from tangency.errors import InputError
from tangency.estimates.batches import Batch
from tangency.estimates.forecast import DatedRows, Forecast
from tangency.estimates.refit import Covariance, Estimates
from tangency.estimates.windows import Windows
from tangency.flags import Flag
from tangency.optimise import measures, objectives
from tangency.optimise.measures import Measure, Variance
from tangency.optimise.problem import TOLERANCE, Problem, RiskLimit, Solution
from tangency.optimise.programme import NO_ANSWER, InfeasibleError, SolverError, UnboundedError
from tangency.optimise.solve import attempt
from tangency.strategies.mandate import Decision, Mandate
from tangency.strategies.strategy import Instrument, Targets, Universe

SURELY_VARIES = 1e-18  # a variance that rounding cannot give to constant returns

# Each from a window's estimates, the benchmark's weights in its assets, and the level of a tail.
MEASURES: dict[RiskMeasureName, Callable[[Estimates, Floats, float], Measure]] = {
    "variance": lambda window, _, __: Variance(window.risk),
    "tracking-error": lambda window, benchmark, _: Variance(window.risk, benchmark),
    "semivariance": lambda window, _, __: measures.Semivariance(window.scenarios, window.periods_per_year),
    "mad": lambda window, _, __: measures.MeanAbsoluteDeviation(window.scenarios),
    "cvar": lambda window, _, level: measures.CVaR(window.scenarios, level),
    "cdar": lambda window, _, level: measures.CDaR(window.scenarios, level),
    "max-drawdown": lambda window, _, __: measures.MaxDrawdown(window.scenarios),
}


@dataclass(frozen=True, eq=False)
class Optimal(Instrument):
    mandate: Mandate  # it is solved inside this
    objective: ObjectiveName = "min-risk"
    measure: RiskMeasureName = "variance"
    level: float = 0.95
    risk_aversion: float = 3.0
    budgets: Floats | None = None  # (N,); equal if there are none
    covariance: Covariance = Covariance()  # noqa: RUF009
    forecast: Forecast | None = None
    lookback: int | None = None

    @property
    def is_invested(self) -> bool:
        return self.mandate.positions.net is None

    @property
    def first(self) -> int:
        prior = self.forecast and self.forecast.prior
        return int(prior.firsts[0]) if isinstance(prior, DatedRows) else 0

    def own_covariance(self, periods: int, assets: int) -> Covariance:
        return self.covariance

    def estimates(self, batch: Batch, index: int, year: float, prior: Floats | None) -> Estimates:
        """`prior` is the (N,) target that its forecast is implied by; without one, that is the benchmark."""
        columns, end, forecast = batch.columns, int(batch.ends[index]), self.forecast or Forecast()
        positions, net = self.mandate.positions, 1.0
        weights = self.mandate.benchmark_on(columns) if prior is None else prior
        if self.objective == "utility" and forecast.prior == "implied":  # so that it can give the prior back
            net = float(weights.sum() + positions.frozen[len(weights) :].sum() * (end == positions.today))
        net = 1.0 if abs(net - 1) < TOLERANCE else net
        windows = batch.windows.recent(self.lookback)
        return Estimates(windows, index, columns, end, year, self.covariance, forecast, weights[columns], net)

    def measure_of(self, estimates: Estimates) -> Measure:
        benchmark = self.mandate.benchmark_on(estimates.columns)[estimates.columns]
        return MEASURES[self.measure](estimates, benchmark, self.level)

    def targets(self, windows: Windows, universe: Universe) -> Targets:
        shape, start = (windows.count, windows.assets), None
        targets = Targets(np.full(shape, np.nan), np.zeros(windows.count, np.int64))
        for index, estimates in enumerate(universe.estimates):
            if universe.places is not None:
                estimates = estimates.drawn(windows, index, universe.places[index])
            if flag := self.lacks(estimates):
                targets.flags[index] = flag
                continue
            decision = self.decide(estimates, None, start)
            targets.weights[index], targets.flags[index] = decision.weights, decision.flags
            start = decision.solution
        return targets

    def lacks(self, estimates: Estimates) -> int:
        """The flag that says why this window has no answer, or 0."""
        if self.forecast and not np.isfinite(estimates.prior_returns).all():
            return Flag.NO_FORECAST
        if self.measure in ("variance", "tracking-error") and estimates.risk.variances.min() > SURELY_VARIES:
            return 0  # and the window's returns need not be copied
        if self.covariance.own is None and not np.ptp(estimates.scenarios[:64], axis=0).all():
            return Flag.CONSTANT_ASSET * (not np.ptp(estimates.scenarios, axis=0).all())
        return 0

    def decide(self, estimates: Estimates, holdings: Floats | None, start: Solution | None) -> Decision:
        """The best weights of the window's assets, from (M,) holdings."""
        try:
            return self._decide(self._objective(estimates), estimates, holdings, start)
        except InputError as error:
            if error.faults[0].code != "no_positive_return" or estimates.end == self.mandate.positions.today:
                raise
        safest = self._decide(objectives.MinRisk(self.measure_of(estimates)), estimates, holdings, start)
        return safest._replace(flags=safest.flags | Flag.NO_POSITIVE_MEAN)

    def _objective(self, estimates: Estimates) -> objectives.Objective:
        if self.objective == "max-return":
            return objectives.MaxReturn(estimates.returns)
        measure = self.measure_of(estimates)
        match self.objective:
            case "min-risk":
                return objectives.MinRisk(measure)
            case "utility":
                return objectives.Utility(measure, estimates.returns, self.risk_aversion)
            case "max-ratio":
                return objectives.MaxRatio(measure, estimates.returns)
        columns = estimates.columns
        return objectives.RiskBudget(
            measure, np.ones(len(columns)) if self.budgets is None else self.budgets[columns]
        )

    def _decide(
        self,
        objective: objectives.Objective,
        estimates: Estimates,
        holdings: Floats | None,
        start: Solution | None,
    ) -> Decision:
        mandate = self.mandate
        has_scale = isinstance(objective, objectives.Utility | objectives.MaxReturn)
        # The others are as good at any size, so they take the allowed net that is nearest to 1.
        problem, flags = mandate.problem(objective, estimates, estimates.net, holdings, pin_net=not has_scale)
        least, most = mandate.positions.net or (1, 1)
        if not has_scale and least < most and mandate.limits_portfolio:
            decision = self._with_cash_if_needed(problem, flags, estimates, holdings, start)
        else:
            decision = mandate.solved(problem, flags, estimates.end, start)
        if mandate.costs is None or objective.pays_costs or decision.target is not None:
            return decision
        after_costs = mandate.follow(decision.weights, estimates, holdings, start)
        return after_costs._replace(flags=after_costs.flags | decision.flags, target=decision.weights)

    def _with_cash_if_needed(
        self,
        problem: Problem,
        flags: int,
        estimates: Estimates,
        holdings: Floats | None,
        start: Solution | None,
    ) -> Decision:
        """Where the net has room, the other limits scale the best mix down, but only as far as they must.

        Left to choose its own net, the objective would shrink until no cap on a weight or impact cost is felt.
        """
        mandate, objective = self.mandate, problem.objective
        is_safest = isinstance(objective, objectives.MinRisk)

        def best_at(weights: Floats) -> Decision:
            net = float(weights.sum() + np.sum(problem.net.offsets))
            pinned, flags = mandate.problem(objective, estimates, net, holdings, pin_net=True)
            return Decision(pinned, attempt(pinned, Solution(weights)), flags)

        try:
            best = attempt(problem if is_safest else replace(problem, risk_limits=()), start)
            if problem.violation(best.weights) <= TOLERANCE:
                return Decision(problem, best, flags)
            return best_at(best.weights * _share_within(problem.risk_limits, best.weights))
        except UnboundedError:  # only the limits on risk give it a size
            return mandate.solved(*mandate.problem(objective, estimates, 1.0, holdings), estimates.end, start)
        except (InfeasibleError, SolverError):
            loose = replace(mandate.for_instruments(), risk_limits=(), exposures=())
        whole = loose.problem(objective, estimates, 1.0, pin_net=True)
        target = loose.solved(*whole, estimates.end, start).weights
        nearest = mandate.follow(target, estimates, holdings, start)._replace(target=target)
        if not is_safest:
            with suppress(*NO_ANSWER):
                return best_at(nearest.weights)
        return nearest


def _share_within(limits: tuple[RiskLimit, ...], weights: Floats) -> float:
    """The most of these weights that meets the limits on risk. Cash is no cure for a tracking error."""
    own = (one for one in limits if not isinstance(one.measure, Variance) or one.measure.reference is None)
    return min(
        (one.most / size for one in own if (size := one.measure.size(weights)) > one.most), default=1.0
    )
