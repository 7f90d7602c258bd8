"""A walk-forward comparison of strategies."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import numpy as np

from api_schemas import results
from api_schemas.requests import BacktestRequest, BacktestSettings
from api_schemas.strategies import ElasticNetSpec, Spec
from tangency.arrays import Floats
from tangency.backtesting import simulator
from tangency.backtesting.simulator import Walk
from tangency.data.history import History
from tangency.data.table import listing
from tangency.errors import refusal, refuse_if_any
from tangency.flags import FAILURES
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.plans import costs, scoring
from tangency.plans.evaluation import Contender, Evaluation, schedule
from tangency.plans.mandates import conflicts
from tangency.plans.resolution import Resolver, as_spec, default_name, rolling_window
from tangency.plans.strategy_plan import StrategyPlan
from tangency.plans.work import Arrays, Work
from tangency.strategies.rules import RULES
from tangency.strategies.tracks import External, Track

FEWEST_SCORED = 2


class BacktestPlan(StrategyPlan):
    kind, settings_model = "backtests", BacktestSettings

    @staticmethod
    def checked(request: BacktestRequest, history: History, limits: Limits) -> "BacktestPlan":
        resolver = Resolver(request, history, limits, rolling=True)
        strategies = resolver.strategies(_line_up(request, resolver), "strategies")
        if request.benchmark not in (names := [str(spec.name) for spec in strategies]):
            message = f"The benchmark {request.benchmark!r} is neither a rule nor one of {listing(names)}."
            resolver.fault("unknown_benchmark", message, "benchmark")
        window = request.window or rolling_window(history)
        plan = BacktestPlan(
            resolver.settings(BacktestSettings, strategies=strategies, window=window), history
        )
        plan.settings = plan.settings.model_copy(
            update={"score_from": history.date(plan.first) or plan.first + 1}
        )
        return plan

    def check(self) -> None:
        if mandate := self.desk.mandate:
            everything = np.arange(self.history.asset_count)
            refuse_if_any(conflicts(mandate, self.settings.constraints, self.history, everything))

    @cached_property
    def first(self) -> int:
        """The first scored period."""
        history, wanted, last = (
            self.history,
            self.settings.score_from,
            self.history.periods - FEWEST_SCORED,
        )
        slowest = max(self.contenders, key=self._earliest)
        earliest = self._earliest(slowest)
        if earliest > last:
            message = (
                f"`{slowest.name}` could first be scored in period {earliest + 1}, and the history has "
                f"{history.periods}. Send a longer history, or lower `window`, `min_history` or `refit_every`."
            )
            raise refusal("history_too_short", message, "strategies")
        if wanted is None:
            fitted = max(self._earliest(one, fitted=True) for one in self.contenders)
            return fitted if fitted <= last else earliest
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
    def evaluation(self) -> Evaluation:
        return Evaluation(self.desk, self.contenders, self.settings.refit_every, self.first)

    @cached_property
    def capped(self) -> dict[Contender, Work]:
        """With a cap on turnover, each refit depends on the last, so a strategy's are one piece of work."""
        if self.desk.mandate is None or self.desk.mandate.max_turnover is None:
            return {}

        def compute(contender: Contender, _: slice) -> Arrays:
            track = self.evaluation.track(contender)
            failed = (track.flags & FAILURES).any()
            return (
                track if failed else simulator.within_turnover(self.desk, track, contender.window)
            )._asdict()

        return {
            one: Work(1, len(ends) * (2e-3 + costs.moving(self.desk, one.window)), partial(compute, one))
            for one, ends in self.evaluation.ends.items()
        }

    def stages(self) -> list[list[Work]]:
        return [*self.evaluation.stages, list(self.capped.values())]

    @property
    def closing_seconds(self) -> float:
        history = self.history
        per_refit = 3e-7 * history.asset_count * self.settings.with_weights
        per_strategy = 5e-4 + (history.periods - self.first) * (5e-7 + 2e-9 * history.asset_count)
        return float(sum(per_strategy + per_refit * len(ends) for ends in self.evaluation.ends.values()))

    @property
    def portfolios_shown(self) -> int:
        return sum(map(len, self.evaluation.ends.values())) if self.settings.with_weights else 0

    @property
    def numbers(self) -> int:
        history = self.history
        shown = self.portfolios_shown * history.asset_count
        # A weight in JSON, with its asset's name, takes the room of about five stored numbers.
        return int(super().numbers + 5 * shown + 3 * len(self.contenders) * (history.periods - self.first))

    def result(self) -> results.BacktestResult:
        settings, history, scored = self.settings, self.history, self.history.periods - self.first
        self.outcomes([settings.benchmark])
        names = [one.name for one in self.contenders]
        tracks, skipped = self.outcomes(
            [name for name in names if name not in ("ew", settings.benchmark)] or names
        )
        tracks |= {one: Track(**work.output) for one, work in self.capped.items() if one in tracks}
        walks = {one: simulator.walk(history, track) for one, track in tracks.items()}
        returns = {
            one.name: walk.net_returns(settings.cost_bps / 1e4)[-scored:] for one, walk in walks.items()
        }
        metrics = {
            one.name: scoring.metrics(
                returns[one.name], walk, history, settings.gamma, settings.cost_bps / 1e4
            )
            for one, walk in walks.items()
        }
        interest = scoring.unstated_interest({one.name: walk for one, walk in walks.items()}, history, scored)
        places = scoring.relative_performance(metrics)
        strategies = [
            results.Performance(
                name=one.name,
                returns=returns[one.name].tolist(),
                metrics=metrics[one.name],
                versus_benchmark=scoring.comparison(
                    one.name, settings.benchmark, returns, metrics, settings.gamma, interest
                ),
                relative_performance=places[one.name],
                instruments=self._roles(one, walk.returns[-scored:]) if one.aggregate else None,
                refits=self._refits(one, walk) if settings.with_weights else None,
            )
            for one, walk in walks.items()
        ]
        risk_free = history.risk_free[self.first :]
        notices = self.notices({one: walk.track for one, walk in walks.items()}, skipped)
        return results.BacktestResult(
            **by_gravity([*notices, *self._unpriced_notices(walks.values()), *scoring.notices(strategies)]),
            history=history.summary,
            dates=None if history.dates is None else history.dates[self.first :].tolist(),
            risk_free=risk_free.tolist() if risk_free.any() else None,
            strategies=strategies,
            skipped=skipped,
            settings=settings,
        )

    def _earliest(self, contender: Contender, *, fitted: bool = False) -> int:
        """Its first possible refit. `robust` can start as a plain average, before it is `fitted`."""
        aggregate, periods = contender.aggregate, self.history.periods
        ends = schedule(
            contender.window, self.settings.refit_every, periods, None if aggregate else contender.lane
        )
        if aggregate:
            models = [lane.recipe for lane in contender.lanes.values()]
            begun = min(model.firsts[0] if isinstance(model, External) else 0 for model in models)
            waits = fitted or not contender.is_convex or begun > contender.window
            ends = ends[ends >= max(begun, contender.window) + aggregate.min_history * waits]
        return int(ends[0]) if len(ends) else periods

    def _roles(self, contender: Contender, returns: Floats) -> list[results.InstrumentRole]:
        refits, record = self.evaluation.refits(contender), self.evaluation.record(contender)
        fitted = refits["unpenalised"][refits["unpenalised"].any(axis=1)]
        return [
            results.InstrumentRole(
                name=name,
                correlation=scoring.correlation(returns, record.returns[self.first :, column]),
                mean_coefficient=refits["coefficients"][:, column].mean(),
                ols_mean_coefficient=fitted[:, column].mean() if len(fitted) else None,
                zero_share=(refits["coefficients"][:, column] == 0).mean(),
            )
            for column, name in enumerate(contender.lanes)
            if not refits["left_out"][:, column].all()
        ]

    def _refits(self, contender: Contender, walk: Walk) -> list[results.Refit]:
        coefficients = (
            self.evaluation.refits(contender)["coefficients"].tolist() if contender.aggregate else None
        )
        return [
            results.Refit(
                as_of=self.history.date(end - 1),
                period=end + 1,
                weights=self.history.by_name(walk.track.weights[place]),
                turnover=walk.turnover[place],
                coefficients=dict(zip(contender.lanes, coefficients[place], strict=True))
                if coefficients
                else None,
            )
            for place, end in enumerate(walk.track.ends.tolist())
        ]

    def _unpriced_notices(self, walks: Iterable[Walk]) -> list[Notice]:
        history = self.history
        if history.is_complete:
            return []
        stranded = np.zeros(history.asset_count, np.bool_)
        for track in (walk.track for walk in walks):
            stranded |= (np.logical_or.reduceat(~history.priced, track.ends) & (track.weights != 0)).any(
                axis=0
            )
        names = self.history.named(stranded)
        message = (
            "Holdings with no value, from a delisting or a hole, earned 0 then. Orders for them were filled at their "
            f"next price, or at the last if none came: {listing(names)}."
        )
        return [Notice(code="held_without_value", message=message, assets=names)] if names else []


def _line_up(request: BacktestRequest, resolver: Resolver) -> Sequence[str | Spec]:
    """The strategies asked for, with equal weights and the benchmark."""
    if request.strategies is None:
        robust = resolver.strategy("robust", "strategies[0]")
        assert isinstance(robust, ElasticNetSpec)
        specs = [as_spec(one) for one in (robust, *(robust.instruments or []))]
    else:
        specs = [as_spec(one) for one in request.strategies]
    names = {spec.name or default_name(spec) for spec in specs}
    extras = [name for name in dict.fromkeys(("ew", request.benchmark)) if name not in names]
    return [*specs, *(name for name in extras if name in (*RULES, "robust", "paper"))]
