"""Orders for many accounts. The target is computed once, and the accounts are then spread over the workers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any
from weakref import proxy

import numpy as np
from pydantic_core import from_json, to_json

from api_schemas import rebalances as schemas
from api_schemas.strategies import Spec
from tangency.arrays import Floats
from tangency.data.history import History
from tangency.data.names import unknown_names
from tangency.data.table import listing, repeated
from tangency.errors import refusal, refuse_if_any
from tangency.estimates.refit import Estimates
from tangency.flags import Flag
from tangency.limits import Limits
from tangency.notices import Notice, by_gravity
from tangency.plans import details, explanations, risk_report
from tangency.plans.account_notices import ROUTINE_LIMITS
from tangency.plans.accounts import Rebalancer, whole_if_so
from tangency.plans.constraints import misspelt
from tangency.plans.mandates import mandate_of
from tangency.plans.prices import Prices
from tangency.plans.resolution import Resolver
from tangency.plans.today import TodayPlan
from tangency.plans.work import Arrays, Work
from tangency.strategies.aggregation import Aggregate
from tangency.strategies.mandate import Mandate
from tangency.trading.accounts import SHARE_DECIMALS

NO_ACCOUNTS = b'"accounts":[]'  # no text can hold this, since its quotation marks would be escaped
ACCOUNTS_NAMED = 5
SAMPLED = 32  # accounts, to foresee the result's size
POSITION_BYTES = 200  # at most, beside its name: as it was sent, its order, its shares and its weight


class RebalancePlan(TodayPlan):
    kind, settings_model = "rebalances", schemas.RebalanceSettings

    @staticmethod
    def checked(request: schemas.RebalanceRequest, history: History, limits: Limits) -> "RebalancePlan":
        if not request.accounts:
            message = (
                "There are no accounts. Give `accounts`, as a list or as a file with a row for each position."
            )
            raise refusal("missing_field", message, "accounts")
        refuse_if_any(limits.excess("max_accounts", len(request.accounts), "accounts"))
        resolver = Resolver(
            request, history, limits, rolling=False, named="strategy" in request.model_fields_set
        )
        strategy = resolver.alone(request.strategy, "strategy")
        held = {name for account in request.accounts for name in account.positions}
        others = sorted(
            (held | request.prices.keys() | request.statement_prices.keys()) - history.columns.keys()
        )
        refuse_if_any(limits.excess("max_assets", len(held), "assets held"))
        resolver.check_constraints([strategy], others)
        for field in ("lot_sizes", "cost_bps_by_asset", "impact_by_asset"):
            resolver.faults += unknown_names(
                getattr(request, field), [*history.assets, *history.unselected, *others], field
            )
        unheld = [name for name in request.prices if name in history.columns or name not in held]
        resolver.faults += misspelt(
            unheld, history.assets, "prices", "If it is another asset, give both prices."
        )
        if twice := repeated([account.id for account in request.accounts]):
            message = f"More than one account has the `id` {listing(twice)}. Give each account once."
            resolver.fault("repeated_account", message, "accounts")
        settings = resolver.settings(schemas.RebalanceSettings, strategy=strategy, window=strategy.window)
        return RebalancePlan(settings, history)

    @property
    def specs(self) -> Sequence[Spec]:
        return [self.settings.strategy]

    @cached_property
    def mandate(self) -> Mandate:
        """The target's. Costs and the limits on trading are each account's."""
        mandate = mandate_of(self.constraints, self.assets, self.settings.benchmark_weights)
        return replace(mandate, max_turnover=None, max_trade=None, risk_aversion=self.settings.risk_aversion)

    def stages(self) -> list[list[Work]]:
        return [*super().stages(), [self._target_work], [self._account_work]]

    @property
    def closing_seconds(self) -> float:
        return 1e-3 + 2e-7 * len(self.settings.accounts) * self.history.asset_count

    @property
    def portfolios_shown(self) -> int:
        return 1 + len(self.settings.accounts)

    def result(self) -> schemas.RebalanceResult:
        """Without its accounts, which come from the workers as JSON already."""
        target, done = from_json(self._target_work.output["json"].tobytes()), self._account_work.output
        notices = [*(Notice(**notice) for notice in target.pop("notices")), *self._account_notices()]
        prices = Prices(self.settings, self.history).known
        sold, bought = done["traded"].sum(axis=0).round(SHARE_DECIMALS)
        totals = [
            schemas.Total(asset=name, bought=buys, sold=sales, price=prices[name])
            for name, buys, sales in zip(self._names, whole_if_so(bought), whole_if_so(sold), strict=True)
            if buys or sales
        ]
        availability = self.windows.availability_today(self.policies[0].rolling.window)
        return schemas.RebalanceResult(
            **by_gravity(notices),
            history=self.history.summary,
            as_of=self.history.date(-1),
            target=target,
            accounts=[],
            totals=sorted(totals, key=lambda total: -(total.bought + total.sold) * total.price),
            excluded=explanations.exclusions(availability, self.history),
            settings=self.settings,
        )

    def encoded(self) -> bytes:
        before, _, after = super().encoded().partition(NO_ACCOUNTS)
        return b"".join([before, NO_ACCOUNTS[:-1], self._account_work.output["json"][:-1].data, b"]", after])

    @cached_property
    def _target_work(self) -> Work:
        # A bound method would make a cycle, which keeps the plan's arrays alive.
        return Work(1, super().closing_seconds, partial(RebalancePlan._target, proxy(self)))

    @cached_property
    def _account_work(self) -> Work:
        accounts, assets = self.settings.accounts, self.history.asset_count
        limits = [account.constraints for account in accounts if account.constraints]
        searches = sum(bool(one.max_assets or one.min_position) for one in limits)
        searches = len(accounts) if self.mandate.max_assets or self.mandate.min_position else searches
        each = (8e-4 + assets * (5e-6 + 2e-8 * assets)) * (
            1 + len(limits) / len(accounts) + 10 * searches / len(accounts)
        )
        return Work(len(accounts), each, partial(RebalancePlan._accounts, proxy(self)))

    @cached_property
    def _estimates(self) -> Estimates:
        policy = self.policies[0]
        return next(policy.refits(self.windows, self.source_track(policy))).estimates

    @cached_property
    def _names(self) -> dict[str, int]:
        """Every asset that may be traded, and its place in the totals."""
        held = {name for account in self.settings.accounts for name in account.positions}
        return {name: place for place, name in enumerate(sorted({*self.history.names, *held}))}

    @cached_property
    def _rebalancer(self) -> Rebalancer:
        return self._rebalancer_for(self._target_work.output["weights"])

    def _rebalancer_for(self, weights: Floats) -> Rebalancer:
        estimates = self._estimates
        lacks = self.windows.availability_today(self.policies[0].rolling.window)
        return Rebalancer(self.settings, self.history, estimates, weights[estimates.columns], lacks)

    def _target(self, _: slice) -> Arrays:
        policy, history = self.policies[0], self.history
        track, estimates, decision = self.choose(policy)
        self.outcomes({policy: track}, [policy.name])
        assert estimates is not None
        weights, prices, binding = track.weights[0], Prices(self.settings, history), []
        refuse_if_any(prices.faults(history.named(weights != 0), "which the target holds"))
        self._check_size(weights)
        if decision is not None:
            names = [history.names[column] for column in estimates.columns.tolist()]
            found = risk_report.binding(decision.problem, decision.weights, names)
            binding = [one for one in found if one["constraint"] not in ROUTINE_LIMITS]
        tracks = {policy: track._replace(flags=track.flags & ~Flag.MOVED)}
        notices = [*self.notices(tracks), *prices.notices()]
        if isinstance(policy.rolling.strategy, Aggregate):
            notices += details.of_strategy(self, policy)[1]
        notices += [one for one in self.exposure_notices(tracks) if one.code != "first_purchase"]
        described = details.portfolio(weights, self.assets) | {
            "name": policy.name,
            "volatility_annual": float(estimates.risk.variance(weights[estimates.columns])) ** 0.5,
            "binding": binding,
            "notices": [asdict(notice) for notice in notices],
        }
        return {"weights": weights, "json": _as_array(to_json(described))}

    def _accounts(self, items: slice) -> Arrays:
        """Each account's JSON and a comma, the (1, 2, names) shares sold and bought, and what went wrong."""
        answers, remarks, traded = [], [], {"sell": Counter[str](), "buy": Counter[str]()}
        for account in self.settings.accounts[items]:
            answer = self._rebalancer.answer(account)
            answers += [to_json(answer), b","]
            for order in answer["orders"]:
                traded[order["side"]][order["asset"]] += order["quantity"]
            if answer["error"] or answer["warnings"]:
                remarks += [to_json({name: answer[name] for name in ("id", "error", "warnings")}), b","]
        totals = np.array([[[side[name] for name in self._names] for side in traded.values()]], np.float64)
        return {
            "json": _as_array(b"".join(answers)),
            "traded": totals,
            "remarks": _as_array(b"".join(remarks)),
        }

    def _check_size(self, weights: Floats) -> None:
        """Refuse a result that will not fit, before the work. Only a sample can tell how much the accounts trade."""
        accounts, limit = self.settings.accounts, self.max_result_bytes
        most = len(accounts) * sum(4 * len(name) + POSITION_BYTES for name in self._names)
        if limit is None or most < limit or len(accounts) < 4 * SAMPLED:
            return
        sample = [
            accounts[at] for at in np.random.default_rng(0).choice(len(accounts), SAMPLED, replace=False)
        ]
        rebalancer = self._rebalancer_for(weights)
        # The settings repeat each account as it was sent.
        sizes = np.array([len(to_json([rebalancer.answer(one), one])) for one in sample])
        if len(accounts) * (sizes.mean() - 2 * sizes.std() / SAMPLED**0.5) > limit:
            message = (
                f"The result for {len(accounts):,} accounts would take about {len(accounts) * sizes.mean():,.0f} "
                f"bytes, past the limit of {limit:,}. Send about {max(0.8 * limit // sizes.mean(), 1):,.0f} at "
                "a time, which gives the same orders, or raise TANGENCY_MAX_RESULT_BYTES."
            )
            raise refusal("limit_exceeded", message, "accounts")

    def _account_notices(self) -> Iterator[Notice]:
        """The order list alone would not show that an account is missing from it."""
        remarks: list[dict[str, Any]] = from_json(
            b"[%b]" % self._account_work.output["remarks"][:-1].tobytes()
        )
        failed = [(one["id"], one["error"]["message"]) for one in remarks if one["error"]]
        warned = [
            (one["id"], " ".join(each["message"] for each in one["warnings"]))
            for one in remarks
            if one["warnings"]
        ]
        for code, state, found in (
            ("accounts_failed", "an error, and no orders", failed),
            ("accounts_warned", "warnings", warned),
        ):
            if found:
                shown = " ".join(f"{name!r}: {message}" for name, message in found[:ACCOUNTS_NAMED])
                rest = " The JSON and the report have the rest." * (len(found) > ACCOUNTS_NAMED)
                count = f"{len(found):,} of {len(self.settings.accounts):,}"
                yield Notice(code, f"Accounts with {state}: {count}. {shown}{rest}")


def _as_array(text: bytes) -> Any:
    return np.frombuffer(text, np.uint8)
