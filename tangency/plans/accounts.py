"""From each account of a request to its orders, as the answer gives them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from api_schemas import rebalances as schemas
from api_schemas.constraints import Constraints
from tangency.arrays import Bools, Floats, Ints
from tangency.data.history import Availability, History
from tangency.errors import Fault, InputError, refuse_if_any
from tangency.estimates.refit import Estimates
from tangency.optimise.costs import Costs
from tangency.optimise.problem import RiskLimit
from tangency.plans import account_notices, explanations, risk_report
from tangency.plans.constraints import constraint_faults, misspelt, plain_name
from tangency.plans.mandates import UNCONSTRAINED, Assets, costs_of, mandate_of, net_range
from tangency.plans.prices import Prices
from tangency.trading.accounts import Account, Books, Market
from tangency.trading.limits import AccountLimits
from tangency.trading.problems import Target, Terms, terms_of
from tangency.trading.rebalancing import Outcome, rebalance

Json = dict[str, Any]

WEIGHT_DECIMALS = 12
SETUPS_KEPT = 64


class Setup(NamedTuple):
    """What accounts share if they have the same constraints, and the same holdings outside the history."""

    assets: Assets
    places: dict[str, int]
    market: Market
    limits: AccountLimits
    terms: Terms
    unpriced: Bools  # (M,): no order can be made


class Rebalancer:
    """Answers are plain dicts in the shape of `RebalancedAccount`: models would take longer than the orders do."""

    def __init__(
        self,
        settings: schemas.RebalanceSettings,
        history: History,
        estimates: Estimates,
        weights: Floats,
        lacks: Ints,
    ) -> None:
        """`weights` are the target's on the window's assets, and `lacks` is each asset's availability."""
        self.settings, self.history, self.estimates, self.lacks = settings, history, estimates, lacks
        self.target = Target(weights, estimates.risk, settings.risk_aversion, settings.holding_years)
        self.prices = Prices(settings, history)
        self._setups: dict[tuple[str, ...], Setup] = {}

    def answer(self, sent: schemas.Account) -> Json:
        try:
            refuse_if_any(self._faults(sent))
            setup = self._setup(sent)
            outcome = rebalance(self._account(sent, setup), setup.limits, self.target, setup.terms)
        except InputError as error:
            return _failed(sent, error.faults[0], str(error))
        except ArithmeticError:
            message = "No solver reached an answer that can be trusted for this account. Loosen its limits."
            return _failed(sent, Fault("solver_failed", message), message)
        return self._described(sent, setup, outcome)

    def _faults(self, sent: schemas.Account) -> Iterator[Fault]:
        """A fault in the data must never become an order to sell."""
        if sent.unread:
            yield Fault("unreadable_account", sent.unread, "accounts")
            return
        history, held = self.history, {name for name, shares in sent.positions.items() if shares}
        for field in ("frozen", "no_buy", "no_sell"):
            if strangers := [
                name for name in getattr(sent, field) if name not in history.columns and name not in held
            ]:
                known = [*history.assets, *history.unselected, *held]
                yield from misspelt(strangers, known, field, "If it is another asset, leave it out.")
        if doubtful := sorted(held - self._tradable):
            for name in doubtful:
                if name not in history.columns and (own := self._plain_names.get(plain_name(name))):
                    message = f"{name!r} is held, and the history has {own!r}. Give them one name."
                    yield Fault("unknown_asset", message, "positions")
                    return
            kept = {name for name in doubtful if name in sent.frozen and name in self.prices.known}
            yield from self.prices.faults([name for name in doubtful if name not in kept], "which is held")
            at_risk = history.mask(set(doubtful) - {*sent.frozen, *sent.no_sell})
            at_risk &= self.lacks != Availability.NOT_A_MEMBER
            for one in explanations.exclusions(self.lacks * at_risk, history):
                message = (
                    f"{one.asset!r} is held, but cannot be traded on this data: {one.reason}. Mend its data, or "
                    "add it to `frozen` to keep it, or to `history.exclude` to sell it."
                )
                yield Fault("held_asset_lacks_data", message, "positions")

    @cached_property
    def _tradable(self) -> set[str]:
        return self.prices.current.keys() & self._column_names

    @cached_property
    def _column_names(self) -> list[str]:
        return [self.history.names[column] for column in self.estimates.columns.tolist()]

    @cached_property
    def _plain_names(self) -> dict[str, str]:
        return {plain_name(name): name for name in self.history.assets}

    def _setup(self, sent: schemas.Account) -> Setup:
        legacy = sorted(
            name for name in sent.positions.keys() - self.history.columns.keys() if sent.positions[name]
        )
        key = (sent.constraints.model_dump_json() if sent.constraints else "", *legacy)
        if key not in self._setups:
            if len(self._setups) > SETUPS_KEPT:
                self._setups.clear()
            assets, settings = Assets(self.history, legacy), self.settings
            zeros = np.zeros(len(assets.names))
            market = Market(
                assets.vector(self.prices.known),
                assets.vector(settings.lot_sizes, settings.lot_size),
                costs_of(settings, assets) or Costs(zeros, zeros),
                settings.min_order_value,
            )
            places = {name: place for place, name in enumerate(assets.names)}
            limits = self._limits(sent.constraints, assets)
            self._setups[key] = Setup(
                assets,
                places,
                market,
                limits,
                terms_of(market, limits, self.target),
                assets.vector(self.prices.current) == 0,
            )
        return self._setups[key]

    def _limits(self, own: Constraints | None, assets: Assets) -> AccountLimits:
        """The request's and the account's own, together."""
        shared, benchmark = self.settings.constraints or UNCONSTRAINED, self.settings.benchmark_weights
        if own is not None:
            is_long = shared.long_only or not self.target.has_shorts
            named = [*assets.legacy, *self.prices.known]
            refuse_if_any(
                constraint_faults(
                    own, self.history, held=named, has_benchmark=benchmark is not None, is_long=is_long
                )
            )
        both, columns = [shared] if own is None else [shared, own], self.estimates.columns
        mandates = [mandate_of(one, assets, benchmark) for one in both]
        made = [
            make(self.estimates, mandate.benchmark_on(columns))
            for mandate in mandates
            for make in (*mandate.risk_limits, *mandate.exposures)
        ]

        def tightest(field: str, choose: Any = min) -> Any:
            return choose((value for one in both if (value := getattr(one, field)) is not None), default=None)

        least, most = tightest("min_net", max), tightest("max_net")
        if None not in (least, most) and least > most:
            message = f"`min_net` of {least:g} is above `max_net` of {most:g}."
            refuse_if_any([Fault("infeasible_constraints", message, "constraints.min_net")])
        trades = [mandate.max_trade[columns] for mandate in mandates if mandate.max_trade is not None]
        return AccountLimits(
            columns=columns,
            assets=len(assets.names),
            constraints=(
                *(one for mandate in mandates for one in mandate.positions.past),
                *(one for one in made if not isinstance(one, RiskLimit)),
            ),
            risk_limits=tuple(one for one in made if isinstance(one, RiskLimit)),
            net=net_range(Constraints(min_net=least, max_net=most)),
            min_net=least,
            max_assets=tightest("max_assets"),
            min_position=tightest("min_position", max) or 0.0,
            max_turnover=tightest("max_turnover"),
            max_trade=reduce(np.minimum, trades) if trades else None,
        )

    def _account(self, sent: schemas.Account, setup: Setup) -> Account:
        places, size = setup.places, len(setup.places)
        shares, no_buy, no_sell = np.zeros(size + 1), setup.unpriced.copy(), setup.unpriced.copy()
        shares[[places.get(name, size) for name in sent.positions]] = list(sent.positions.values())
        for banned, names in ((no_buy, sent.no_buy + sent.frozen), (no_sell, sent.no_sell + sent.frozen)):
            if names:
                banned[[places[name] for name in names if name in places]] = True
        return Account(setup.market, sent.cash, shares[:size], no_buy, no_sell, sent.min_cash)

    def _described(self, sent: schemas.Account, setup: Setup, outcome: Outcome) -> Json:
        books, ideal, names = outcome.books, outcome.ideal, setup.assets.names
        before, after, held = books.before, books.after, np.flatnonzero(books.after.shares)
        pair = np.array([before.weights, after.weights])[:, setup.limits.columns]
        risks = np.sqrt(
            self.target.risk.variance(np.concatenate([pair, pair - self.target.weights]))
        ).tolist()
        held_names = [names[place] for place in held.tolist()]
        binding = []
        if ideal is not None and setup.limits.may_bind:
            found = risk_report.binding(ideal.problem, ideal.weights, self._column_names)
            binding = [
                {key: text for key, text in one.items() if text}
                for one in found
                if one["constraint"] not in account_notices.ROUTINE_LIMITS
            ]
        notices = account_notices.of_account(outcome, setup.limits, self.target, names)
        return {
            "id": sent.id,
            "orders": _orders(books, names),
            "positions": dict(zip(held_names, whole_if_so(after.shares[held]), strict=True)),
            "cash": after.cash,
            "cost": books.cost,
            "value": round(after.value, 2),
            "weights": dict(
                zip(held_names, after.weights[held].round(WEIGHT_DECIMALS).tolist(), strict=True)
            ),
            "turnover": float(np.abs(books.amounts).sum()) / after.value if after.value > 0 else None,
            "tracking_error_annual": risks[3],
            "volatility_annual": risks[1],
            "before": {
                "value": round(before.value, 2),
                "cash": before.cash,
                "tracking_error_annual": risks[2],
                "volatility_annual": risks[0],
            },
            "binding": binding,
            "warnings": [asdict(notice) for notice in notices],
            "error": None,
        }


def whole_if_so(quantities: Floats) -> list[int | float]:
    """Whole numbers as integers, which is how a broker's system wants them."""
    numbers: list[int | float] = quantities.tolist()
    if (quantities == quantities.round()).all() and np.abs(quantities).max(initial=0) < 2**53:
        return quantities.astype(np.int64).tolist()  # type: ignore[no-any-return]
    return [int(number) if number % 1 == 0 else number for number in numbers]


def _orders(books: Books, names: Sequence[str]) -> list[Json]:
    traded = np.flatnonzero(books.quantities)
    traded = traded[np.lexsort((-np.abs(books.amounts[traded]), books.quantities[traded] > 0))]
    quantities, prices = whole_if_so(books.quantities[traded]), books.before.market.prices[traded].tolist()
    return [
        {
            "asset": names[place],
            "side": "buy" if quantity > 0 else "sell",
            "quantity": abs(quantity),
            "price": price,
            "value": abs(value),
        }
        for place, quantity, price, value in zip(
            traded.tolist(), quantities, prices, books.amounts[traded].tolist(), strict=True
        )
    ]


def _failed(sent: schemas.Account, fault: Fault, message: str) -> Json:
    unknown = dict.fromkeys(("value", "turnover", "tracking_error_annual", "volatility_annual", "before"))
    return schemas.RebalancedAccount(
        id=sent.id,
        orders=[],
        positions=dict(zip(sent.positions, whole_if_so(np.array([*sent.positions.values()])), strict=True)),
        cash=sent.cash,
        cost=0,
        weights={},
        binding=[],
        warnings=[],
        error=schemas.AccountError(code=fault.code, message=message, field=fault.field),
        **unknown,
    ).model_dump()
