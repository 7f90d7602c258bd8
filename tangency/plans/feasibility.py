"""Refuse a request that has nothing to hold today, or whose limits on positions cannot hold."""

from dataclasses import replace

import numpy as np

from api_schemas.constraints import Constraints
from tangency.arrays import Bools, Ints
from tangency.data.history import COVERAGE, Availability, History
from tangency.data.table import listing
from tangency.errors import InputError, refusal
from tangency.estimates.batches import RollingWindows
from tangency.optimise.constraints import region_of
from tangency.optimise.region import SLACK, Region
from tangency.plans import explanations
from tangency.plans.constraints import required
from tangency.strategies.own import Fixed
from tangency.strategies.policy import Policy


def check_today(windows: RollingWindows, policy: Policy, constraints: Constraints) -> None:
    history, window, mandate = windows.history, policy.rolling.window, policy.mandate
    availability = windows.availability_today(window)
    absent, optimiser = availability != Availability.USABLE, policy.rolling.optimiser
    if absent.all():
        lacks = "; ".join(
            f"{one.asset!r}: {one.reason}" for one in explanations.exclusions(availability, history)[:3]
        )
        message = (
            f"No asset can be used ({lacks}). An asset needs {COVERAGE:.0%} of the last {window} periods, "
            "and the very last. Set a shorter `window`, or `start` and `end`."
        )
        raise refusal("no_usable_assets", message, "history")
    if absent.any():
        _check_calendars(history, window, availability)
        needed = {"constraints": history.mask(required(constraints)) & ~windows.excused}
        if mandate.benchmark is not None:
            needed["benchmark_weights"] = mandate.benchmark[: history.asset_count] != 0
        if optimiser and optimiser.forecast and (views := optimiser.forecast.views):
            current = views.in_force(np.arange(history.asset_count), history.periods)
            needed["strategy.forecast.views"] = np.abs(views.portfolios[current]).sum(axis=0) > 0
        if isinstance(strategy := policy.rolling.strategy, Fixed):
            own = strategy.weights.at(np.array([history.periods]))[0]
            # A constant asset is as good as the cash that it leaves.
            needed["strategy"] = (own != 0) & ~windows.excused & (availability != Availability.CONSTANT)
        absent_by_fault = absent & (availability != Availability.NOT_A_MEMBER)
        for field, wanted in needed.items():
            if (wanted & absent_by_fault).any():
                message = f"`{field}` must have assets that cannot be used. {_left_out(history, availability * wanted)}"
                code = "infeasible_constraints" if field == "constraints" else "held_asset_lacks_data"
                raise refusal(code, message, field)
        _check_most_are_left(history, availability * ~windows.excused, int((~absent).sum()))
    check_limits(policy, history, ~absent, _left_out(history, availability))


def check_limits(policy: Policy, history: History, usable: Bools, cause: str = "") -> None:
    """Refuse limits on positions that no portfolio of the `usable` assets meets, at the strategy's net."""
    strategy, positions = policy.rolling.strategy, policy.mandate.positions
    if not policy.mandate.constrained or (strategy.keeps_net and not isinstance(strategy, Fixed)):
        return
    net = strategy.weights.at(np.array([history.periods]))[0] @ usable if isinstance(strategy, Fixed) else 1.0
    columns, net = np.flatnonzero(usable), round(float(net), 12)
    try:
        positions.allowed(columns, history.periods, net)
    except InputError as error:
        budget = positions.net_between(*positions.net or (net, net), columns, history.periods)
        sums = _in_sums(region_of(budget, positions.on(columns, history.periods)), history, columns)
        message = " ".join(filter(None, [cause, sums, error.faults[0].message]))
        raise InputError(replace(error.faults[0], message=message)) from None


def _in_sums(region: Region, history: History, columns: Ints) -> str:
    """The commonest conflicts, as a person would check them."""
    if crossed := [history.names[column] for column in columns[region.lower > region.upper]]:
        return f"The least weight is above the greatest for {listing(crossed)}."
    if (most := region.upper.sum()) < region.low[0] - SLACK:
        remedy = "To leave the rest in cash, set `min_net`."
        return f"The caps of {len(columns)} assets add up to {100 * most:.6g}%. {remedy}"
    if (least := region.lower.sum()) > region.high[0] + SLACK:
        return f"The floors of {len(columns)} assets add up to {100 * least:.6g}%."
    return ""


def _left_out(history: History, availability: Ints) -> str:
    """Which assets are left out and why, and the `end` at which they all have values."""
    if not (lacking := explanations.exclusions(availability, history)):
        return ""
    by_reason = {
        one.reason: [other.asset for other in lacking if other.reason == one.reason] for one in lacking[:50]
    }
    words = " ".join(
        f"Left out, each because {reason}: {listing(names)}." for reason, names in by_reason.items()
    )
    if not (faulty := (availability != 0) & (availability != Availability.NOT_A_MEMBER)).any():
        return words
    shared = np.flatnonzero(history.priced[:, faulty | history.priced[-1]].all(axis=1))
    if len(shared) and shared[-1] < history.periods - 1 and history.dates is not None:
        return f"{words} All have values up to {history.when(shared[-1])}: set `end` to that day, or send the rest."
    if len(shared) and shared[0] > 0 and history.dates is not None:
        return f"{words} All have values from {history.when(shared[0])}: set `start` to that day, or mend the data."
    return f"{words} Mend the data, or set a shorter `window`."


def _check_most_are_left(history: History, availability: Ints, usable: int) -> None:
    """Assets come and go a few at a time. Half that end together, or a sole survivor, show unfinished data."""
    lacking = np.isin(availability, (Availability.TOO_LITTLE_DATA, Availability.NO_LATEST_VALUE))
    ages = history.priced[::-1, lacking].argmax(axis=0)
    if lacking.any() and max(1, np.bincount(ages)[1:].max(initial=0)) >= usable:
        message = (
            f"Only {usable} of {history.asset_count} assets can be used. {_left_out(history, availability * lacking)} "
            "To go on without them, `exclude` them."
        )
        raise refusal("too_few_usable_assets", message, "history")


def _check_calendars(history: History, window: int, availability: Ints) -> None:
    """Listings and delistings may leave most assets out. Holes alone must not."""
    known, span = history.known[-window:], max(1, window // 20)
    patchy = (
        (availability == Availability.TOO_LITTLE_DATA) & known[:span].any(axis=0) & known[-span:].any(axis=0)
    )
    if patchy.sum() > (availability == Availability.USABLE).sum():
        message = (
            f"Most assets lack over {1 - COVERAGE:.0%} of the window ({listing(history.named(patchy))}), as when "
            "markets with different calendars share a table. Set `frequency` to `weekly`, or send prices, "
            "which are carried over holes; or `exclude` one kind."
        )
        raise refusal("mixed_calendars", message, "history")
