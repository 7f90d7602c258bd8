"""What the plans that decide today's weights have in common."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats
from tangency.data.table import listing
from tangency.estimates.refit import Estimates
from tangency.notices import Notice
from tangency.plans import timing
from tangency.plans.feasibility import check_today
from tangency.plans.strategy_plan import StrategyPlan
from tangency.strategies.mandate import Decision
from tangency.strategies.policy import Policy, Trader
from tangency.strategies.tracks import Track

HIGH_GROSS = 2


class Choice(NamedTuple):
    """A policy's answer today. Where there is none, the track's flags say why."""

    track: Track
    estimates: Estimates | None = None
    decision: Decision | None = None


class TodayPlan(StrategyPlan):
    def check(self) -> None:
        for policy in self.policies:
            check_today(self.windows, policy, self.constraints)

    @property
    def closing_seconds(self) -> float:
        assets, seconds = self.history.asset_count, len(self.evaluation.ends) * 2e-4
        for policy in (one for one in self.policies if one.solves):
            seconds += timing.decision(policy.rolling.strategy, policy.mandate, policy.rolling.window, assets)
        return seconds + 1e-6 * assets * len(self.evaluation.ends)

    @property
    def portfolios_shown(self) -> int:
        return len(self.policies)

    @property
    def holds_anything(self) -> bool:
        return False

    def choose(self, policy: Policy, holdings: Floats | None = None) -> Choice:
        source = self.source_track(policy)
        refit = next(policy.refits(self.windows, source), None)
        if refit is None or not (policy.solves or policy.mandate.constrained):
            return Choice(source, refit and refit.estimates)
        trader = Trader(policy, source)
        decision = trader.trade(refit, holdings)
        return Choice(trader.track, refit.estimates, decision)

    def exposure_notices(self, tracks: dict[Policy, Track]) -> Iterator[Notice]:
        """Where the size of the positions was nobody's choice."""
        limits = self.constraints
        built_in = {
            one.name: track.weights[0] for one, track in tracks.items() if not one.rolling.strategy.keeps_net
        }
        short = [name for name, weights in built_in.items() if weights.sum() < -1e-9]
        if short and limits.min_net is None:
            yield Notice(
                "net_short", f"The weights of {listing(short)} are net short. Set `long_only` to forbid that."
            )
        gross = {name: np.abs(weights).sum() for name, weights in built_in.items()}
        levered = [f"{name} ({size:.3g} times capital)" for name, size in gross.items() if size > HIGH_GROSS]
        if levered and not limits.max_gross and not limits.long_only:
            message = (
                f"Gross exposure is high for {listing(levered)}. Limit it with `long_only` or `max_gross`."
            )
            yield Notice("high_gross_exposure", message)
        if limits.max_turnover is not None and not self.holds_anything:
            yield Notice(
                "first_purchase",
                "With no `current_weights` this is a first purchase, which `max_turnover` does not limit.",
            )
