"""A walk-forward comparison of strategies."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from api_schemas import performance
from api_schemas.requests import BacktestRequest, BacktestSettings
from tangency.arrays import Floats, Ints
from tangency.backtesting.simulator import Book, Simulator, Walk
from tangency.data.history import COVERAGE, History
from tangency.data.names import unknown_names
from tangency.errors import refusal
from tangency.flags import Flag
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.optimise.costs import Costs
from tangency.plans import backtest_details, backtest_notices, scoring, timing
from tangency.plans.evaluation import Pending, Upstream, first_end, packed
from tangency.plans.feasibility import check_limits
from tangency.plans.line_up import line_up
from tangency.plans.mandates import costs_of, mandate_of
from tangency.plans.refits import refit_ends
from tangency.plans.resolution import Resolver, rolling_window
from tangency.plans.strategies import Builder
from tangency.plans.strategy_plan import StrategyPlan
from tangency.plans.work import Arrays, Chain, Work
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.mandate import Mandate
from tangency.strategies.own import Fixed
from tangency.strategies.policy import Policy, Trader
from tangency.strategies.tracks import Track, tracks

FEWEST_SCORED = 2


class BacktestPlan(StrategyPlan):
    kind, settings_model = "backtests", BacktestSettings

    @staticmethod
    def checked(request: BacktestRequest, history: History, limits: Limits) -> "BacktestPlan":
        resolver = Resolver(request, history, limits, rolling=True, named=request.strategies is not None)
        strategies, benchmark = line_up(request, resolver)
        resolver.check_constraints([one for one in strategies if one.name == "ew" or one.name != benchmark])
        for field in ("cost_bps_by_asset", "impact_by_asset"):
            resolver.faults += unknown_names(
                getattr(request, field), [*history.assets, *history.unselected], field
            )
        if (band := request.rebalance_band or 0) >= 1:
            message = f"`rebalance_band` is {band:g}, which is {band:,.0%} of capital. Write 5% as 0.05."
            resolver.fault("implausible_weights", message, "rebalance_band")
        resolved: dict[str, object] = {
            "strategies": strategies,
            "benchmark": benchmark,
            "window": request.window or rolling_window(history),
        }
        resolved["with_weights"] = request.with_weights or request.table == "weights"
        plan = BacktestPlan(resolver.settings(BacktestSettings, **resolved), history)
        plan.check_column()
        plan.settings = plan.settings.model_copy(
            update={"score_from": history.date(plan.first) or plan.first + 1}
        )
        return plan

    def check_column(self) -> None:
        if self.column is not None and (known := np.isfinite(self.column[self.first :])).mean() < COVERAGE:
            last = self.history.when(int(np.flatnonzero(np.isfinite(self.column)).max()))
            message = (
                f"The benchmark, {self.settings.benchmark}, has returns for only {known.mean():.0%} of the scored "
                f"periods, and the last is of {last}. Set `score_from` or `end`, or choose another."
            )
            raise refusal("benchmark_lacks_data", message, "benchmark")

    def check(self) -> None:
        for policy in self.policies:
            if not policy.rolling.strategy.keeps_net:
                check_limits(policy, self.history, np.ones(self.history.asset_count, np.bool_))

    @cached_property
    def mandate(self) -> Mandate:
        settings = self.settings
        costs = settings if settings.holding_years else None
        mandate = mandate_of(self.constraints, self.assets, settings.benchmark_weights, costs=costs)
        return replace(mandate, risk_aversion=settings.risk_aversion)

    @cached_property
    def simulator(self) -> Simulator:
        settings, free = self.settings, np.zeros(self.history.asset_count)
        costs = self.mandate.costs or costs_of(settings, self.assets) or Costs(free, free)
        return Simulator(self.history, costs, settings.lag, settings.rebalance_band)

    @cached_property
    def column(self) -> Floats | None:
        """The (T,) returns of a benchmark that is a column. NaN is unknown."""
        name = self.settings.benchmark
        return None if any(spec.name == name for spec in self.specs) else self.history.returns_of(name)

    @cached_property
    def policies(self) -> list[Policy]:
        """The caller's own benchmark is never constrained."""
        free = Builder(self.history, mandate_of(None, self.assets, self.settings.benchmark_weights))
        bound, benchmark = Builder(self.history, self.mandate), self.settings.benchmark
        return [(free if spec.name == benchmark != "ew" else bound).policy(spec) for spec in self.specs]

    @cached_property
    def first(self) -> int:
        """The first scored period."""
        history, wanted, last = (
            self.history,
            self.settings.score_from,
            self.history.periods - FEWEST_SCORED,
        )
        slowest = max(self.policies, key=self._earliest)
        earliest = self._earliest(slowest)
        if earliest > last:
            message = (
                f"`{slowest.name}` could first be scored in period {earliest + 1}, and the history has "
                f"{history.periods}. Send a longer history, or lower `window`, `min_history`, `lag` or the time "
                "between refits."
            )
            if members := self.windows.members:
                message += f" Nothing is traded before `membership` begins, at {history.when(members.firsts[0] - 1)}."
            raise refusal("history_too_short", message, "strategies")
        begun = 0 if self.column is None else int(np.append(np.isfinite(self.column), True).argmax())
        if begun > last:
            message = (
                f"The benchmark, {self.settings.benchmark}, has too few returns to be scored. Choose another."
            )
            raise refusal("benchmark_lacks_data", message, "benchmark")
        if wanted is None:
            fitted = max(self._earliest(one, fitted=True) for one in self.policies)
            return max(begun, fitted if fitted <= last else earliest)
        if isinstance(wanted, int):
            first = wanted - 1
        elif history.dates is not None:
            first = int(history.dates.searchsorted(np.datetime64(wanted)))
        else:
            raise refusal("missing_dates", "Without dates, `score_from` is a period number.", "score_from")
        if not earliest <= first <= last:
            message = (
                f"`score_from` must be from {history.when(earliest)}, when `{slowest.name}` has enough history, "
                f"to {history.when(last)}."
            )
            raise refusal("score_from_out_of_range", message, "score_from")
        return first

    @cached_property
    def ends(self) -> dict[Policy, Ints]:
        """From the refit whose weights are held in the first scored period."""
        refits, latest = (
            {one: self._refits_from(one) for one in self.policies},
            self.first - self.settings.lag,
        )
        return {one: ends[ends.searchsorted(latest, side="right") - 1 :] for one, ends in refits.items()}

    @cached_property
    def decisions(self) -> dict[Policy, Pending]:
        """The work of the policies that solve a problem at each refit. With holdings, each needs the last."""
        upstream, pending = self.evaluation.done, {}
        for policy, ends in ((policy, ends) for policy, ends in self.ends.items() if policy.solves):
            (strategy, window, *_), assets = policy.rolling, self.history.asset_count
            moments, solving = (
                timing.moments(window, assets),
                timing.decision(strategy, policy.mandate, window, assets),
            )
            if policy.mandate.needs_holdings:
                each = moments + solving * (1 if self.settings.rebalance_band is None else 2)
                work: Work = Chain(len(ends), each, partial(_walk, self.simulator, upstream, policy, ends))
            else:
                work = Work(len(ends), moments + solving, partial(_decide, upstream, policy, ends))
            pending[policy] = Pending(ends, work)
        return pending

    def stages(self) -> list[list[Work]]:
        return [*self.evaluation.stages, [pending.work for pending in self.decisions.values()]]

    @property
    def closing_seconds(self) -> float:
        history = self.history
        per_refit = 3e-7 * history.asset_count * self.settings.with_weights
        per_strategy = 5e-4 + (history.periods - self.first) * (5e-7 + 2e-9 * history.asset_count)
        return float(sum(per_strategy + per_refit * len(ends) for ends in self.ends.values()))

    @property
    def portfolios_shown(self) -> int:
        return sum(map(len, self.ends.values())) if self.settings.with_weights else 0

    @property
    def numbers(self) -> int:
        history = self.history
        shown = self.portfolios_shown * history.asset_count
        shown += sum(
            len(ends) * len(one.rolling.strategy.names)
            for one, ends in self.ends.items()
            if isinstance(one.rolling.strategy, Aggregate)
        )
        # A weight in JSON, with its asset's name, takes the room of about five stored numbers.
        return int(super().numbers + 5 * shown + 3 * len(self.policies) * (history.periods - self.first))

    def source_track(self, policy: Policy) -> Track:
        """A benchmark of the caller's own weights may hold what is outside the universe."""
        if policy.name == self.settings.benchmark and isinstance(policy.rolling.strategy, Fixed):
            everything = replace(self.windows, members=None)
            return tracks(everything, self.factors, [policy.rolling], self.ends[policy], {}, {})[0]
        return super().source_track(policy)

    def result(self) -> performance.BacktestResult:
        settings, history, benchmark = self.settings, self.history, self.settings.benchmark
        made = {
            one: self.decisions[one].track if one.solves else self.source_track(one) for one in self.policies
        }
        self.outcomes(made, [benchmark])
        names = [one.name for one in self.policies]
        rivals = [name for name in names if name not in ("ew", benchmark)]
        made, skipped = self.outcomes(made, rivals or names)
        walks = {one: self.simulator.walk(one, track, self.first) for one, track in made.items()}
        strategies, risk_free = self._performances(walks), history.risk_free[self.first :]
        notices = [
            *self.notices({one: _notable(one, track) for one, track in made.items()}, skipped),
            *self._benchmark_notices(walks),
            *backtest_notices.of_undated(settings, self.specs),
            *backtest_notices.of_unpriced(walks.values(), history),
            *backtest_notices.of_figures(strategies),
        ]
        return performance.BacktestResult(
            **by_gravity(notices),
            history=history.summary,
            dates=None if history.dates is None else history.dates[self.first :].tolist(),
            risk_free=risk_free.tolist() if risk_free.any() else None,
            strategies=strategies,
            skipped=skipped,
            settings=settings,
        )

    def _performances(self, by_policy: Mapping[Policy, Walk]) -> list[performance.Performance]:
        settings, benchmark = self.settings, self.settings.benchmark
        walks = {one.name: walk for one, walk in by_policy.items()}
        details = {one.name: self._details(one, walk) for one, walk in by_policy.items()}
        if self.column is not None:
            walks[benchmark] = Walk.untraded(np.nan_to_num(self.column[self.first :]), self.first)
        scorer = scoring.Scorer(self.history, walks[benchmark], settings.gamma, self.constraints.cvar_level)
        metrics = {name: scorer.metrics(walk) for name, walk in walks.items()}
        places = scoring.relative_performance(metrics)
        return [
            performance.Performance(
                name=name,
                returns=walk.returns.tolist(),
                metrics=metrics[name],
                versus_benchmark=scorer.comparison(walk, metrics[name], metrics[benchmark]),
                relative_performance=places[name],
                **details.get(name, {}),
            )
            for name, walk in walks.items()
        ]

    def _refits_from(self, policy: Policy, *, fitted: bool = False) -> Ints:
        """Once the universe is known, and while there is a period left to hold the trade in."""
        rolling, members, periods = policy.rolling, self.windows.members, self.history.periods
        schedule = refit_ends(self.settings, self.history, rolling.window)
        ends = rolling.strategy.refits(
            schedule[schedule >= members.firsts[0]] if members else schedule, periods
        )
        return ends[
            slice(*ends.searchsorted([first_end(rolling, fitted=fitted), periods - self.settings.lag]))
        ]

    def _earliest(self, policy: Policy, *, fitted: bool = False) -> int:
        starts = self._refits_from(policy, fitted=fitted) + self.settings.lag
        return int(starts.min(initial=self.history.periods))

    def _details(self, policy: Policy, walk: Walk) -> dict[str, Any]:
        facts = (self.evaluation, policy.rolling, self.ends[policy], walk)
        refits = backtest_details.refits(*facts) if self.settings.with_weights else None
        return backtest_details.of_aggregate(*facts) | {"refits": refits}

    def _benchmark_notices(self, walks: Mapping[Policy, Walk]) -> Iterator[Notice]:
        name = self.settings.benchmark
        if self.column is not None:
            place = self.history.columns.get(name)
            is_held = place is not None and any(walk.weights[:, place].any() for walk in walks.values())
            yield from backtest_notices.of_column(name, np.isnan(self.column[self.first :]), is_held=is_held)
        elif self.mandate.constrained and name != "ew":
            yield Notice("benchmark_unconstrained", f"The benchmark, {name}, is not held to the constraints.")


def _decide(upstream: Upstream, policy: Policy, ends: Ints, items: slice) -> Arrays:
    trader = Trader(policy, source := upstream.source_of(policy, ends[items]))
    for refit in policy.refits(upstream.windows, source):
        trader.trade(refit)
    return packed(trader.track)


def _walk(
    simulator: Simulator, upstream: Upstream, policy: Policy, ends: Ints, items: slice, before: Arrays | None
) -> Arrays:
    until = ends[items.stop] if items.stop < len(ends) else ends[-1] + 1
    source, book = upstream.source_of(policy, ends[items]), Book(*before["book"]) if before else None
    track, book = simulator.decide(upstream.windows, policy, source, until, book)
    return packed(track) | {"book": np.array(book)}


def _notable(policy: Policy, track: Track) -> Track:
    """That limits move a built-in strategy at some refit goes without saying."""
    return track if policy.rolling.strategy.keeps_net else track._replace(flags=track.flags & ~Flag.MOVED)
