"""Assets that are priced less often than the rows come. They would look safe, and unrelated to the rest."""

import numpy as np

from tangency.arrays import Bools, Dates, Floats, Ints, compiled
from tangency.data.calendar import RUN, SPACINGS, YEAR, frequency_for
from tangency.data.columns import Columns
from tangency.data.history import CARRY_FORWARD
from tangency.data.meaning import Meaning
from tangency.data.table import listing
from tangency.errors import refusal

STREAK = 10  # evenly spaced moves that chance does not make
LINE, BEND = 3, 0.25  # so many returns in a row, within this share of each other, make a line
TURNS, MEMORY = 3, 250  # chance does not make more turns between lines within so many rows


def check_slow_assets(returns: Columns, dates: Dates | None, meaning: Meaning) -> None:
    """Refuse them. One that is slower than a price is carried is stale, and each window leaves it out."""
    judged = ~returns.among(meaning.accept)
    lines = _straight_lines(np.ascontiguousarray(returns.values)) * judged
    slow = dict(zip(returns.named(lines > 0), lines[lines > 0] * YEAR / returns.year, strict=True))
    if (chosen := judged & (returns.stills >= min(0.4 * len(returns.values), 2 * STREAK))).any():
        slow |= _filled(returns, chosen, dates)
    if slow:
        spacing, names = max(slow.values()), listing(list(slow))
        others = "" if len(slow) == len(returns.names) else f", or `exclude` {names}"
        message = (
            f"These assets seem to be priced less often than the rows come, in all or part of the history, which "
            f"hides their risk: {names}. Set `frequency` to `{frequency_for(spacing)}`{others}."
        )
        raise refusal("mixed_frequencies", message, "history.frequency")


@compiled
def _straight_lines(returns: Floats) -> Ints:
    """The fewest rows in a straight line, for each price that was interpolated, and else 0.

    Such a price goes up in a line and at once down in another, time after time. Cash has lines but no such turns.
    """
    width = returns.shape[1]
    shortest, is_drawn = np.full(width, len(returns)), np.zeros(width, np.bool_)
    began, ended, turned = np.zeros(width, np.int64), np.full(width, -LINE), np.zeros(width, np.int64)
    turns = np.zeros(width)
    for t in range(LINE - 1, len(returns)):
        for i in range(width):
            first, middle, last = returns[t - 2, i], returns[t - 1, i], returns[t, i]
            if not max(abs(first - middle), abs(last - middle)) < BEND * abs(middle) or np.isnan(
                first + last
            ):
                continue
            if ended[i] == t - LINE and middle * returns[t - LINE, i] < 0:
                turns[i], turned[i] = turns[i] * np.exp((turned[i] - t) / MEMORY) + 1, t
                shortest[i] = min(shortest[i], ended[i] - began[i] + LINE)
                is_drawn[i] |= turns[i] > TURNS
            if ended[i] < t - 1:
                began[i] = t
            ended[i] = t
    return np.where(is_drawn, shortest, 0)


def _filled(returns: Columns, chosen: Bools, dates: Dates | None) -> dict[str, int]:
    """The days between moves, for each chosen asset that stands still between evenly spaced ones."""
    values = returns.values.T[chosen]
    moves = np.abs(values) > 0
    moves[:, 1:] &= values[:, 1:] != values[:, :-1]
    lone = (moves[:, 1:-1] & ~moves[:, :-2] & ~moves[:, 2:]).sum(axis=1)
    days = np.arange(len(values.T)) * YEAR / returns.year if dates is None else dates.astype(np.int64)
    names, slow = returns.named(chosen), {}
    for place in np.flatnonzero(lone >= np.minimum(STREAK - 1, moves.sum(axis=1) / 2)).tolist():
        rows = np.flatnonzero(moves[place])
        if len(rows) > RUN and (spacing := _slow_spacing(np.diff(rows), np.diff(days[rows]))):
            slow[names[place]] = spacing
    if dates is not None and returns.year > 100:  # or on the same few days of each week
        weekdays = (days[:, None] + 3) % 7 == np.arange(5)
        rare = np.flatnonzero(moves.mean(axis=1) < 0.65)
        shares = (
            moves[rare].astype(np.float64)
            @ weekdays
            / np.where((rows := weekdays.sum(axis=0)) >= STREAK, rows, np.nan)
        )
        for place in rare[((shares < 0.1).sum(axis=1) >= 2) & (shares > 0.7).any(axis=1)].tolist():
            slow.setdefault(names[place], 7)
    return slow


def _slow_spacing(rows: Ints, days: Floats) -> int | None:
    """The days between moves, if they come evenly, with rows between them: throughout, or for a long stretch."""
    apart = (rows > 1) & (rows <= CARRY_FORWARD + 1)
    longest = np.diff(np.flatnonzero(~apart), prepend=-1, append=len(apart)).max() - 1
    if longest < STREAK and apart.mean() < 0.75:
        return None
    for year in SPACINGS:
        even = apart & (np.abs(days * year / YEAR - 1) < 0.2)  # a month has four weeks or five
        if even.mean() >= 0.75 or (
            even.sum() >= STREAK and np.convolve(even, np.ones(STREAK)).max() == STREAK
        ):
            return round(YEAR / year)
    return round(np.median(days)) if len(rows) > 2 * STREAK and apart.mean() > 0.95 else None
