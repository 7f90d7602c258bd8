"""What is wrong with a request's constraints before any computing, and what deserves a word."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from itertools import islice
from unicodedata import normalize

import numpy as np

from api_schemas.constraints import Constraints
from tangency.arrays import Bools
from tangency.data.history import History
from tangency.data.names import MOST_NAMED, unknown_names
from tangency.data.table import listing
from tangency.errors import Fault
from tangency.notices import Notice
from tangency.plans.mandates import RISK_LIMITS, UNCONSTRAINED, net_range

# Weights that add up to more than this are percent or money.
HIGHEST_TOTAL = 10
HIGHEST_GROSS = 50
# A limit that is this large is in percent: as a decimal, no portfolio would come near it.
IN_PERCENT = dict.fromkeys((*RISK_LIMITS, "min_return", "max_active_weight", "min_position"), 2.0)
IN_PERCENT |= {"min_net": HIGHEST_TOTAL, "max_net": HIGHEST_TOTAL, "max_gross": HIGHEST_GROSS}
MOST_COMPARISONS = 200_000  # of names, in looking for misspellings
# Among more assets than this, most short tickers are a letter more or less than another: no sign of a slip.
FEW_ASSETS, LONG_NAME = 50, 6


def long_only_unless_asked(constraints: Constraints | None) -> Constraints:
    """The constraints of a request that names no strategy."""
    limits = constraints or UNCONSTRAINED
    sides = [
        limits.min_weight,
        limits.max_weight,
        limits.min_net,
        *limits.min_weight_by_asset.values(),
        *limits.max_weight_by_asset.values(),
        *(side for group in limits.groups if not group.relative for side in (group.min, group.max)),
    ]
    is_neutral = limits.max_net is not None and limits.max_net <= 0
    wants_shorts = is_neutral or (limits.max_gross or 0) > 1 or any((side or 0) < 0 for side in sides)
    if wants_shorts or "long_only" in limits.model_fields_set:
        return limits
    return limits.model_copy(update={"long_only": True})


def constraint_faults(
    limits: Constraints,
    history: History,
    *,
    held: Collection[str] = (),
    has_benchmark: bool,
    is_long: bool,
    net: float = 1.0,
) -> Iterator[Fault]:
    """`is_long` says that the strategies are long-only of themselves, and `net` is the most that they sum to."""
    known = [*history.assets, *history.unselected, *held]
    bans = {name for name, most in limits.max_weight_by_asset.items() if most == 0}
    yield from misspelt(
        bans, known, "constraints.max_weight_by_asset", "If it is another asset, drop its ban."
    )
    for field, names in _named(limits).items():
        strict = [name for name in names if name not in bans] if field == "max_weight_by_asset" else names
        yield from unknown_names(strict, known, f"constraints.{field}")
    if left_out := [name for name in required(limits) if name in history.unselected and name not in held]:
        message = f"{listing(left_out)} must be held, by its own limits, but the request leaves it out."
        yield Fault("infeasible_constraints", message, "constraints")
    if (nets := net_range(limits)) and nets[0] > nets[1]:
        yield Fault("infeasible_constraints", "`min_net` is above `max_net`.", "constraints.min_net")
    for field in ("groups", "exposures"):
        for place, one in enumerate(getattr(limits, field)):
            if None not in (one.min, one.max) and one.min > one.max:
                message = f"{one.name!r} has a `min` of {one.min:g}, above its `max` of {one.max:g}."
                yield Fault("infeasible_constraints", message, f"constraints.{field}[{place}]")
    relative = [
        field for field in ("max_tracking_error", "max_active_weight") if getattr(limits, field) is not None
    ]
    relative += ["relative"] * any(one.relative for one in limits.groups)
    relative += ["relative"] * any(one.relative for one in limits.exposures)
    if relative and not has_benchmark:
        yield needs_benchmark(f"`{relative[0]}`")
    yield from _in_percent(limits, history.asset_count, net, is_long=is_long)


def needs_benchmark(what: str) -> Fault:
    return Fault(
        "missing_field", f"{what} needs `benchmark_weights`. Give them, by asset.", "benchmark_weights"
    )


def required(limits: Constraints) -> list[str]:
    """The assets whose own limits do not allow a weight of 0."""
    floors = [name for name, least in limits.min_weight_by_asset.items() if least > 0]
    return floors + [name for name, most in limits.max_weight_by_asset.items() if most < 0]


def implausible_total(weights: Iterable[float], field: str) -> list[Fault]:
    values = list(weights)
    total, gross = sum(values), sum(map(abs, values))
    size = f"{total:,.6g}" if abs(total) > HIGHEST_TOTAL else f"{gross:,.6g}, signs apart"
    message = f"The weights of `{field}` add up to {size}. Give shares of capital, such as 0.05 for 5%."
    return [Fault("implausible_weights", message, field)] * (
        abs(total) > HIGHEST_TOTAL or gross > HIGHEST_GROSS
    )


def misspelt(names: Collection[str], known: Iterable[str], field: str, remedy: str) -> Iterator[Fault]:
    """Where a name may be of an asset with no history: those that look like a slip for one that has."""
    slips = ((name, near) for name, near, is_slip in lookalikes(names, known) if is_slip)
    for name, near in islice(slips, MOST_NAMED):
        message = f"`{field}` names {name!r}, which is not an asset of the history. Did you mean {near!r}?"
        yield Fault("unknown_asset", f"{message} {remedy}", field)


def lookalikes(names: Collection[str], known: Iterable[str]) -> Iterator[tuple[str, str, bool]]:
    """Each unknown name that is near a known one which is not named too, and whether that is hardly chance."""
    members = set(known)
    strangers = sorted(name for name in names if name not in members)
    plain = {plain_name(name): name for name in members if name not in names} if strangers else {}
    undoubled = {_undoubled(key): name for key, name in plain.items()}
    for place, name in enumerate(strangers):
        key = plain_name(name)
        swaps = (key[:at] + key[at + 1] + key[at] + key[at + 2 :] for at in range(len(key) - 1))
        slip = next((plain[one] for one in swaps if one in plain), None) if len(key) > 2 else None
        slip = slip or (undoubled.get(_undoubled(key)) if len(key) > 3 else None)
        if same := plain.get(key):
            yield name, same, True
        elif slip:
            yield name, slip, len(members) <= FEW_ASSETS or len(key) > 3
        elif place * len(plain) < MOST_COMPARISONS:
            for near in get_close_matches(key, plain, n=1, cutoff=0.75):
                is_telling = len(members) <= FEW_ASSETS or len(key) == len(near)
                yield name, plain[near], len(key) >= (4 if is_telling else LONG_NAME)


def lookalike_notices(names: Collection[str], history: History) -> Iterator[Notice]:
    if pairs := list(islice(lookalikes(names, [*history.assets, *history.unselected]), 100)):
        words = listing([f"{name} (not {near})" for name, near, _ in pairs])
        yield Notice(
            "possible_misspelling",
            f"These were taken for assets with no history: {words}.",
            [name for name, *_ in pairs],
        )


def _undoubled(key: str) -> str:
    return re.sub(r"([a-z])\1+", r"\1", key)


def absent_notices(
    limits: Constraints, history: History, left_out: Bools, held: Collection[str]
) -> Iterator[Notice]:
    """Limits that name an asset which cannot be held, at least at times. Its weight counts as 0."""
    absent = history.unselected | set(history.named(left_out))
    named = (
        {name for names in _named(limits).values() for name in names if name in absent} if absent else set()
    )
    if (limits.min_weight or 0) > 0:
        named |= set(history.named(left_out))
    if names := sorted(named.difference(held)):
        message = (
            f"The constraints name {listing(names)}, left out by the request or for its data. Its weight counted "
            "as 0, so its own limits did nothing, and the other members had to meet those of its groups."
        )
        yield Notice("limit_on_absent_asset", message, names)
    yield from lookalike_notices([name for name in limits.max_weight_by_asset if name not in held], history)
    for exposure in limits.exposures:
        if names := [name for name in history.assets if name not in exposure.loadings]:
            message = (
                f"The exposure {exposure.name!r} has no loading for {listing(names)}, so they count as 0."
            )
            yield Notice("loadings_missing", message, names)


def _named(limits: Constraints) -> dict[str, Collection[str]]:
    return {
        "min_weight_by_asset": limits.min_weight_by_asset,
        "max_weight_by_asset": limits.max_weight_by_asset,
        "max_trade_by_asset": limits.max_trade_by_asset,
        **{f"groups[{place}].assets": one.assets for place, one in enumerate(limits.groups)},
        **{f"exposures[{place}].loadings": one.loadings for place, one in enumerate(limits.exposures)},
    }


def _in_percent(limits: Constraints, assets: int, net: float, *, is_long: bool) -> Iterator[Fault]:
    """Limits so large that they could never bind, which is what 5 for 5% gives."""
    floors = [
        -np.inf if limits.min_weight is None else limits.min_weight,
        *limits.min_weight_by_asset.values(),
    ]
    if limits.min_weight is None and len(limits.min_weight_by_asset) >= assets:
        floors = floors[1:]
    shorts = 0.0 if limits.long_only or is_long else max(0.0, -min(floors)) * assets
    gross = min(
        max(1.0, (net_range(limits) or (net, net))[1]) + 2 * shorts, max(1.0, limits.max_gross or np.inf)
    )
    caps = {
        "max_weight": [limits.max_weight],
        "max_weight_by_asset": limits.max_weight_by_asset.values(),
        "groups": [group.max for group in limits.groups],
    }
    found = {field: max((cap or 0 for cap in values), default=0) for field, values in caps.items()}
    found = {field: cap for field, cap in found.items() if cap > min(gross, HIGHEST_TOTAL)}
    trades = {
        "max_turnover": limits.max_turnover or 0,
        "max_trade_by_asset": max(limits.max_trade_by_asset.values(), default=0),
    }
    found |= {field: cap for field, cap in trades.items() if cap > 2 * gross}
    found |= {
        field: value for field, most in IN_PERCENT.items() if (value := getattr(limits, field) or 0) >= most
    }
    for field, value in islice(found.items(), 3):
        message = f"`{field}` has {value:g}, which is {value:,.0%}. Limits are decimals: write 5% as 0.05."
        yield Fault("implausible_weights", message, f"constraints.{field}")


def plain_name(name: str) -> str:
    return re.sub(r"\W", "", normalize("NFKC", name).casefold())
