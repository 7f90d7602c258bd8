"""What the plans that run strategies have in common."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from api_schemas.constraints import Constraints
from api_schemas.requests import Membership, RefitSettings
from api_schemas.results import Skipped
from api_schemas.strategies import Spec
from tangency.arrays import Bools, Ints
from tangency.errors import Fault, InputError
from tangency.estimates.batches import RollingWindows
from tangency.flags import FAILURES, Flag
from tangency.notices import Notice
from tangency.plans import explanations
from tangency.plans.constraints import absent_notices
from tangency.plans.evaluation import Evaluation, inputs_of
from tangency.plans.mandates import UNCONSTRAINED, Assets, mandate_of
from tangency.plans.refits import members_of, membership_notices, refit_ends
from tangency.plans.strategies import Builder
from tangency.plans.work import Plan, Work
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.mandate import Mandate
from tangency.strategies.policy import Policy
from tangency.strategies.tracks import Rolling, Track


class StrategyPlan(Plan):
    """By default, of today's weights from no holdings."""

    @property
    def specs(self) -> Sequence[Spec]:
        specs: Sequence[Spec] = self.settings.strategies
        return specs

    @property
    def constraints(self) -> Constraints:
        return self.settings.constraints or UNCONSTRAINED

    @property
    def frozen(self) -> Collection[str]:
        return ()

    @cached_property
    def assets(self) -> Assets:
        return Assets(self.history)

    @cached_property
    def mandate(self) -> Mandate:
        return mandate_of(self.constraints, self.assets, self.settings.benchmark_weights)

    @cached_property
    def policies(self) -> list[Policy]:
        return list(map(Builder(self.history, self.mandate).policy, self.specs))

    @cached_property
    def windows(self) -> RollingWindows:
        members = members_of(self.membership, self.history)
        return RollingWindows(self.history, self.history.mask(self.frozen), members)

    @property
    def membership(self) -> Membership | None:
        return getattr(self.settings, "membership", None)

    @cached_property
    def factors(self) -> Bools:
        return self.history.mask(self.settings.factors or [])

    @cached_property
    def ends(self) -> dict[Policy, Ints]:
        """When each policy decides."""
        return dict.fromkeys(self.policies, np.array([self.history.periods]))

    @property
    def keep_draws(self) -> Rolling | None:
        return None

    @cached_property
    def evaluation(self) -> Evaluation:
        wanted = [(policy.source, ends) for policy, ends in self.ends.items() if policy.source]
        return Evaluation(self.windows, self.factors, wanted, self.schedule, self.keep_draws)

    def schedule(self, window: int) -> Ints:
        """The refits before today in an aggregate's past, which begins with the first full window."""
        history, settings = self.history, self.settings
        if not isinstance(settings, RefitSettings):
            settings = RefitSettings(refit_every=history.month)
        return np.union1d(np.arange(window, history.periods)[:1], refit_ends(settings, history, window))

    def stages(self) -> list[list[Work]]:
        return self.evaluation.stages

    @property
    def numbers(self) -> int:
        return self.evaluation.portfolios * self.history.asset_count

    def source_track(self, policy: Policy) -> Track:
        return self.evaluation.done.source_of(policy, self.ends[policy])

    def outcomes(
        self, tracks: Mapping[Policy, Track], required: Iterable[str]
    ) -> tuple[dict[Policy, Track], list[Skipped]]:
        """The tracks that exist, and why the others do not. At least one of those `required` must exist."""
        faults = {}
        for policy, track in tracks.items():
            name, rolling = policy.name, policy.rolling
            if (
                policy.source
                and policy.source != rolling
                and (self.source_track(policy).flags & FAILURES).any()
            ):
                name, rolling = f"the prior of {name}", policy.source
            if fault := explanations.track_failure(name, track, rolling, self.history):
                faults[policy.name] = [fault, *self.left_out(rolling, track.ends).values()]
        if set(required) <= set(faults):
            raise InputError(*(fault for name in required for fault in faults[name]))
        skipped = [Skipped(name=name, reason=found[0].message) for name, found in faults.items()]
        return {policy: track for policy, track in tracks.items() if policy.name not in faults}, skipped

    def left_out(self, rolling: Rolling, ends: Ints) -> dict[str, Fault]:
        """Why each instrument that an aggregate left out, at any of its refits, was left out."""
        if not isinstance(rolling.strategy, Aggregate):
            return {}
        reasons, record = self.evaluation.fits(rolling, ends).left_out, self.evaluation.record(rolling)
        faults = {}
        for column, (name, instrument) in enumerate(rolling.strategy.instruments):
            if len(places := np.flatnonzero(reasons[:, column])):
                end = int(min(record.failed_at[column], ends[places[0]]))
                faults[name] = explanations.failure(
                    name, reasons[places[0], column], instrument, self.history, end
                )
        return faults

    def notices(self, tracks: Mapping[Policy, Track], skipped: Sequence[Skipped] = ()) -> Iterator[Notice]:
        """What any result on these strategies says."""
        yield from self.history.notices
        yield from membership_notices(
            self.membership, self.history, getattr(self.settings, "benchmark", None)
        )
        absent, flagged = np.zeros(self.history.asset_count, np.bool_), dict[str, Track]()
        for window, ends in {policy.rolling.window: track.ends for policy, track in tracks.items()}.items():
            yield from explanations.data_notices(self.windows, window, ends)
            if self.mandate.constrained:
                absent |= self.windows.availability(window, ends).any(axis=0)
        yield from absent_notices(self.constraints, self.history, absent, self.frozen)
        for policy, track in tracks.items():
            flagged[policy.name] = track
            yield from self._notices_within(policy.name, policy.rolling, track, flagged)
        yield from explanations.unused_forecasts(self.specs, self.constraints)
        yield from (Notice("strategy_skipped", one.reason) for one in skipped)
        yield from explanations.flag_notices(flagged, self.history)
        yield from explanations.dated_notices(self.specs, self.history)

    def _notices_within(
        self, name: str, rolling: Rolling, track: Track, flagged: dict[str, Track]
    ) -> Iterator[Notice]:
        """Those of a strategy's draws, instruments and prior. It adds their flags to `flagged`."""
        yield from explanations.draw_notices(name, rolling, track)
        for fault in self.left_out(rolling, track.ends).values():
            yield Notice("instrument_left_out", f"In {name}, {fault.message}")
        strategy = rolling.strategy
        names = [one for one, _ in strategy.instruments] if isinstance(strategy, Aggregate) else ["the prior"]
        for own_name, part in zip(names, inputs_of(rolling), strict=False):
            own, title = self.evaluation.track(part), f"{own_name} in {name}"
            if (own.flags & ~Flag.MOVED).any() or part.strategy.keeps_net:
                latest = own.at(track.ends[track.ends >= own.ends[0]])
                routine = Flag.MOVED * (not part.strategy.keeps_net)
                flagged[title] = latest._replace(
                    flags=np.where(latest.flags & FAILURES, 0, latest.flags & ~routine)
                )
            is_prior = part is rolling.prior
            yield from self._notices_within(
                title if is_prior else own_name, part, own.at(track.ends) if is_prior else own, flagged
            )
