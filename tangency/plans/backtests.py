"""A walk-forward comparison of strategies."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from api_schemas import results
from api_schemas.requests import BacktestRequest, BacktestSettings
from api_schemas.strategies import ElasticNetSpec, Spec
from tangency.arrays import Floats, Ints
from tangency.backtesting import simulator
from tangency.backtesting.simulator import Walk
from tangency.catalogue import RULES
from tangency.data.history import History
from tangency.data.table import listing
from tangency.errors import refusal
from tangency.flags import Flag
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.plans import explanations, scoring, timing
from tangency.plans.evaluation import Earlier, Pending, first_end, packed
from tangency.plans.mandates import mandate_of
from tangency.plans.resolution import Resolver, as_spec, default_name, rolling_window
from tangency.plans.strategies import Builder
from tangency.plans.strategy_plan import StrategyPlan
from tangency.plans.today import check_limits
from tangency.plans.work import Arrays, Work
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.policy import Policy
from tangency.strategies.tracks import Track

FEWEST_SCORED = 2


class BacktestPlan(StrategyPlan):
    kind, settings_model = "backtests", BacktestSettings

    @staticmethod
    def checked(request: BacktestRequest, history: History, limits: Limits) -> "BacktestPlan":
        resolver = Resolver(request, history, limits, rolling=True, named=request.strategies is not None)
        strategies = resolver.strategies(_line_up(request, resolver), "strategies")
        if request.benchmark not in (names := [str(spec.name) for spec in strategies]):
            message = f"The benchmark {request.benchmark!r} is neither a rule nor one of {listing(names)}."
            resolver.fault("unknown_benchmark", message, "benchmark")
        resolver.check_constraints(strategies)
        window = request.window or rolling_window(history)
        plan = BacktestPlan(
            resolver.settings(BacktestSettings, strategies=strategies, window=window), history
        )
        plan.settings = plan.settings.model_copy(
            update={"score_from": history.date(plan.first) or plan.first + 1}
        )
        return plan

    def check(self) -> None:
        for policy in self.policies:
            if not policy.rolling.strategy.keeps_net:
                check_limits(policy, self.history, np.ones(self.history.asset_count, np.bool_))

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
                f"{history.periods}. Send a longer history, or lower `window`, `min_history` or `refit_every`."
            )
            raise refusal("history_too_short", message, "strategies")
        if wanted is None:
            fitted = max(self._earliest(one, fitted=True) for one in self.policies)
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
    def ends(self) -> dict[Policy, Ints]:
        """From the refit whose weights are held in the first scored period."""
        refits = {policy: self._refits_from(policy) for policy in self.policies}
        return {
            policy: ends[ends.searchsorted(self.first, side="right") - 1 :] for policy, ends in refits.items()
        }

    @cached_property
    def decisions(self) -> dict[Policy, Pending]:
        """The work of the policies that solve a problem at each refit. With holdings, each needs the last."""
        earlier, pending = self.evaluation.done, {}
        for policy, ends in ((policy, ends) for policy, ends in self.ends.items() if policy.solves):
            (strategy, window, *_), assets = policy.rolling, self.history.asset_count
            each = timing.moments(window, assets) + timing.decision(strategy, policy.mandate, window, assets)
            count = 1 if policy.mandate.needs_holdings else len(ends)
            pending[policy] = Pending(
                ends, Work(count, each * len(ends) / count, partial(_decide, earlier, policy, ends))
            )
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
        # A weight in JSON, with its asset's name, takes the room of about five stored numbers.
        return int(super().numbers + 5 * shown + 3 * len(self.policies) * (history.periods - self.first))

    def result(self) -> results.BacktestResult:
        settings, history, scored = self.settings, self.history, self.history.periods - self.first
        tracks = {
            one: self.decisions[one].track if one.solves else self.source_track(one) for one in self.policies
        }
        self.outcomes(tracks, [settings.benchmark])
        names = [one.name for one in self.policies]
        tracks, skipped = self.outcomes(
            tracks, [name for name in names if name not in ("ew", settings.benchmark)] or names
        )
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
                instruments=self._roles(one, walk.returns[-scored:]),
                refits=self._refits(one, walk) if settings.with_weights else None,
            )
            for one, walk in walks.items()
        ]
        risk_free = history.risk_free[self.first :]
        notices = [
            *self.notices({one: _notable(one, track) for one, track in tracks.items()}, skipped),
            *self._own_notices(),
        ]
        return results.BacktestResult(
            **by_gravity([*notices, *self._unpriced_notices(walks.values()), *scoring.notices(strategies)]),
            history=history.summary,
            dates=None if history.dates is None else history.dates[self.first :].tolist(),
            risk_free=risk_free.tolist() if risk_free.any() else None,
            strategies=strategies,
            skipped=skipped,
            settings=settings,
        )

    def _refits_from(self, policy: Policy, *, fitted: bool = False) -> Ints:
        ends = policy.rolling.strategy.refits(self.schedule(policy.rolling.window), self.history.periods)
        return ends[ends >= first_end(policy.rolling, fitted=fitted)]

    def _earliest(self, policy: Policy, *, fitted: bool = False) -> int:
        return int(self._refits_from(policy, fitted=fitted).min(initial=self.history.periods))

    def _roles(self, policy: Policy, returns: Floats) -> list[results.InstrumentRole] | None:
        if not isinstance(aggregate := policy.rolling.strategy, Aggregate):
            return None
        fits, record = (
            self.evaluation.fits(policy.rolling, self.ends[policy]),
            self.evaluation.record(policy.rolling),
        )
        fitted = fits.unpenalised[fits.unpenalised.any(axis=1)]
        return [
            results.InstrumentRole(
                name=name,
                correlation=scoring.correlation(returns, record.returns[self.first :, column]),
                mean_coefficient=fits.coefficients[:, column].mean(),
                ols_mean_coefficient=fitted[:, column].mean() if len(fitted) else None,
                zero_share=(fits.coefficients[:, column] == 0).mean(),
            )
            for column, (name, _) in enumerate(aggregate.instruments)
            if not fits.left_out[:, column].all()
        ]

    def _refits(self, policy: Policy, walk: Walk) -> list[results.Refit]:
        ends, coefficients = walk.track.ends, None
        if isinstance(aggregate := policy.rolling.strategy, Aggregate):
            names, rows = (
                [name for name, _ in aggregate.instruments],
                self.evaluation.fits(policy.rolling, ends).coefficients,
            )
            coefficients = [dict(zip(names, row, strict=True)) for row in rows.tolist()]
        return [
            results.Refit(
                as_of=self.history.date(end - 1),
                period=end + 1,
                weights=self.history.by_name(walk.track.weights[place]),
                turnover=walk.turnover[place],
                coefficients=coefficients[place] if coefficients else None,
            )
            for place, end in enumerate(ends.tolist())
        ]

    def _own_notices(self) -> Iterator[Notice]:
        settings = self.settings
        if self.mandate.constrained and settings.benchmark != "ew":
            yield Notice(
                "benchmark_unconstrained",
                f"The benchmark, {settings.benchmark}, is not held to the constraints.",
            )
        undated = ["`benchmark_weights`"] * (settings.benchmark_weights is not None)
        undated += ["`risk_model`"] * any(
            getattr(one, "risk_model", None) for spec in self.specs for one in explanations.within(spec)
        )
        if undated:
            message = f"{' and '.join(undated)} had no date, so the past was traded on what is known today."
            yield Notice("undated_estimates", message)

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


def _decide(earlier: Earlier, policy: Policy, ends: Ints, items: slice) -> Arrays:
    source = earlier.source_of(policy, ends if policy.mandate.needs_holdings else ends[items])
    return packed(simulator.decided(earlier.windows, policy, source))


def _notable(policy: Policy, track: Track) -> Track:
    """That limits move a built-in strategy at some refit goes without saying."""
    return track if policy.rolling.strategy.keeps_net else track._replace(flags=track.flags & ~Flag.MOVED)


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
