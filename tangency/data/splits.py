"""Price moves that look like splits which were never adjusted for."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from tangency.arrays import Floats, Ints
from tangency.data.meaning import Meaning
from tangency.data.table import Table, listing
from tangency.errors import refusal
from tangency.notices import Notice

# New shares for each old one, and the log odds that a move of that size is a split, before the evidence.
COMMON, RARE = (4, 5, 10, 20, 50, 100, 1000), (6, 7, 8, 12, 15, 25, 30, 40)
ODDS = {5 / 4: -4.0, 4 / 3: -3.5, 3 / 2: 0.0, 2: -0.5, 5 / 2: -2.0, 3: 0.0, 1 / 2: -2.0, 1 / 3: -1.0}
ODDS |= dict.fromkeys(COMMON, 1.5) | dict.fromkeys(RARE, 0.5) | {1 / ratio: 0.0 for ratio in COMMON + RARE}
RATIOS, PRIORS = np.array(list(ODDS)), np.array(list(ODDS.values()))
FALL, RISE = -0.18, 0.75  # no smaller move is examined
REACH, NEAR = 30, 3  # periods on each side that show an asset's usual and its present volatility
LEAST_VOLATILITY = 0.05  # a year
# The evidence at which a move counts as a split. A week or a month of real losses hits a ratio more often.
SURE = {100: 0.5, 6: 1.8, 0: 6.5}  # by the fewest periods in a year
DOUBT = 2.5  # less evidence by this much earns a warning
CLEAR = 1.0  # the lead over the next ratio that settles a split's own
MISS = 5  # usual moves: a ratio that leaves more of a split is not its own
JUMP = 0.18  # in logs: a stated split must not make a move larger than this
BATCH = 20_000  # moves


@dataclass(frozen=True)
class Move:
    """A large move into `row` of the prices, with the nearest split's new shares for each old one."""

    row: int
    column: int
    change: float
    ratio: float
    is_split: bool
    is_clear: bool  # the ratio fits, and no other nearly as well


def large_moves(prices: Table, year: float, meaning: Meaning, rows: slice = slice(None)) -> list[Move]:
    """The moves within `rows` that look like splits, or nearly so, and that `meaning` does not accept.

    All rows serve as evidence, so a move is judged the same whatever `start` and `end` are.
    """
    if meaning.splits == "accept" or len(prices.values) < 2:
        return []
    values = prices.values
    if np.isnan(values.sum()):
        missing = np.isnan(values)
        latest = np.maximum.accumulate(~missing * np.arange(len(values), dtype=np.int32)[:, None], axis=0)
        growth = values[1:] / np.take_along_axis(values, latest[:-1], axis=0)
    else:
        growth = values[1:] / values[:-1]
    first, stop, _ = rows.indices(len(values))
    within = growth[first : stop - 1]
    periods, columns = np.divmod(
        np.flatnonzero(((within < 1 + FALL) & (within > 0)) | (within > 1 + RISE)), values.shape[1]
    )
    periods += first
    market = np.zeros(len(growth))
    for period in np.unique(periods):
        market[period] = _market_fall(growth[period])
    moves, sure = [], next(odds for fewest, odds in SURE.items() if year > fewest)
    for start in range(0, len(periods), BATCH):
        period, column = periods[start : start + BATCH], columns[start : start + BATCH]
        ratio, lead, evidence = _evidence(growth, period, column, market[period], year)
        change = growth[period, column] - 1
        shown = (evidence > sure - DOUBT * (change < -0.3)) | (change < -0.47) | (change > 0.9)
        found = zip(
            *(
                part[shown].tolist()
                for part in (period + 1, column, change, ratio, evidence > sure, lead > CLEAR)
            ),
            strict=True,
        )
        moves += [Move(*move) for move in found]
    accepted = set(meaning.accept or ())
    return [move for move in moves if not accepted & {"*", prices.assets[move.column], _label(prices, move)}]


def with_stated_splits(prices: Table, meaning: Meaning) -> Table:
    """The prices with the splits in `split_ratios` taken out. Those of columns that it lacks are passed over."""
    moves = []
    for split in meaning.split_ratios or ():
        place, _, ratio = split.rpartition("=")
        asset, _, when = place.rpartition("@")
        labels = np.arange(1, len(prices.values) + 1) if prices.dates is None else prices.dates
        if asset not in prices.assets:
            continue
        if not len(rows := np.flatnonzero(labels.astype(str)[1:] == when)):
            message = f"`split_ratios` has {split!r}. Give the date of the first row after the split."
            raise refusal("bad_date", message, "history.split_ratios")
        new, _, old = ratio.partition(":")
        move = Move(rows[0] + 1, prices.assets.index(asset), 0, float(new) / float(old or 1), True, True)
        if not {"*", asset, place} & set(meaning.accept or ()):
            _check_shown(prices, move, split)
        moves.append(move)
    return _without(prices, moves) if moves else prices


def _check_shown(prices: Table, move: Move, split: str) -> None:
    """Prices that are adjusted already, or a wrong day or ratio, would gain a jump that never was."""
    before, after = (part[part > 0] for part in np.split(prices.values[:, move.column], [move.row]))
    if not (len(before) and len(after)):
        return
    growth = after[0] / before[-1]
    if abs(np.log(growth * move.ratio)) > max(JUMP, abs(np.log(growth))):
        message = (
            f"`split_ratios` has {split!r}, but the price moved by {growth - 1:+.1%} there, which it would make "
            f"{growth * move.ratio - 1:+.1%}. Leave it out if the prices are adjusted. Else give the first row after "
            f"the split, and new shares for old; or confirm it with `{_label(prices, move)}` in `accept`."
        )
        raise refusal("split_not_shown", message, "history.split_ratios")


def adjusted(prices: Table, moves: list[Move], meaning: Meaning) -> tuple[Table, list[Notice]]:
    """The prices with their splits taken out, or a refusal if the caller has not asked for that."""
    notices = doubts(prices, [move for move in moves if not move.is_split])
    if not (splits := [move for move in moves if move.is_split]):
        return prices, notices
    if meaning.splits != "adjust":
        raise refusal("unadjusted_split", _question(prices, splits), "history.splits")
    if unclear := [move for move in splits if not move.is_clear]:
        message = (
            f"No one ratio fits these splits: {_described(prices, unclear)}. Give each in `split_ratios`, "
            f"in the form `{_label(prices, unclear[-1])}=NEW:OLD` with the numbers of shares, or send adjusted prices."
        )
        raise refusal("unadjusted_split", message, "history.split_ratios")
    message = (
        f"These moves were taken for splits, and the earlier prices adjusted: {_described(prices, splits)}."
    )
    return _without(prices, splits), [*notices, Notice("splits_adjusted", message, _assets(prices, splits))]


def _without(prices: Table, splits: list[Move]) -> Table:
    values = prices.values.copy()
    for move in splits:
        values[: move.row, move.column] /= move.ratio
    return replace(prices, values=values)


def doubts(prices: Table, moves: list[Move]) -> list[Notice]:
    """A warning of the moves that would be refused, and one of those that would be used."""
    notices = []
    if splits := [move for move in moves if move.is_split]:
        notices.append(Notice("unadjusted_split", _question(prices, splits), _assets(prices, splits)))
    if others := [move for move in moves if not move.is_split]:
        message = (
            f"These large moves look more like real ones than splits, and count as returns: "
            f"{_described(prices, others)}. `accept` confirms them. If one is a split, give it in `split_ratios`, "
            "in the form `ASSET@DATE=2:1`."
        )
        notices.append(Notice("possible_split", message, _assets(prices, others)))
    return notices


def _market_fall(growth: Floats) -> float:
    """How far the middle asset fell. A fall too large for a market is none."""
    logs = np.sort(np.log(growth[growth > 0]))
    fall = -logs[len(logs) // 2] if len(logs) > 1 else 0.0
    return float(fall) if 0 < fall < 0.6 else 0.0


def _evidence(
    growth: Floats, periods: Ints, columns: Ints, market: Floats, year: float
) -> tuple[Floats, Floats, Floats]:
    """Each move's likeliest ratio, its lead over the next, and the log odds (up to a constant) of that split.

    After a split, what is left of the move is an ordinary period's: Student's t at the asset's usual volatility.
    A real move of size x has a density that falls as (volatility / x)^4 / x, where the volatility is a year's,
    and counts any unrest around the move and in the other assets. Crashes come with such unrest; splits do not.
    """
    offsets = np.delete(np.arange(-REACH, REACH + 1), REACH)
    places = periods[:, None] + offsets
    around = np.abs(np.log(growth[places.clip(0, len(growth) - 1), columns[:, None]]))
    move = np.log(growth[periods, columns])
    exists = (places >= 0) & (places < len(growth)) & np.isfinite(around)
    smaller = exists & (around < 0.8 * np.abs(move)[:, None])  # a wrong price comes with its own reversal

    def spread(used: np.ndarray) -> Floats:
        squares: Floats = np.where(used, around**2, 0).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
        return np.sqrt(squares)

    is_near = np.abs(offsets) <= NEAR
    nearby, after = spread(smaller & is_near), spread(smaller & (offsets == 1))
    calm = smaller & (around < 0.33)
    calm &= ~is_near | (calm.sum(axis=1, keepdims=True) < 4 * NEAR)
    usual = np.maximum(spread(calm), LEAST_VOLATILITY / year**0.5)
    unrest = (
        np.maximum.reduce([usual, spread(smaller) * (year < 100), nearby / 1.6, 3 * (market - usual / 2)])
        * year**0.5
    )
    left = (move[:, None] + np.log(RATIOS)) / np.maximum(usual, market)[:, None]
    fits = PRIORS - 4 * np.log1p(left**2 / 7)
    size = np.abs(move)
    evidence = fits.max(axis=1) + np.log(size / usual) + 4 * np.log(size / unrest)
    evidence -= 2 * np.maximum(after / usual - 2.5, 0)
    lively = 0.45 if year > 100 else 0.22  # from here on, an asset needs no rare event to fall so far
    evidence -= 4 * np.log(unrest.clip(lively, 0.75) / lively)
    # A jump shows nothing in a price that seldom moves, or next to a halt, a listing or a delisting.
    moved = exists & (around > 0)
    is_traded = moved.sum(axis=1) >= np.maximum(exists.sum(axis=1) / 2, 3)
    is_traded &= moved[:, is_near & (offsets < 0)].any(axis=1) | (periods == 0)
    is_traded &= moved[:, is_near & (offsets > 0)].any(axis=1) | (periods == len(growth) - 1)
    lead = np.diff(np.sort(fits, axis=1)[:, -2:], axis=1)[:, 0]
    lead[np.abs(left).min(axis=1) > MISS] = 0
    return RATIOS[fits.argmax(axis=1)], lead, np.where(is_traded, evidence, -np.inf)


def _question(prices: Table, splits: list[Move]) -> str:
    return (
        f"These moves look like unadjusted splits: {_described(prices, splits)}. Send adjusted prices, or set "
        f"`splits` to `adjust`. If a move was real, name it in `accept`, as `{_label(prices, splits[-1])}`."
    )


def _described(prices: Table, moves: list[Move]) -> str:
    def described(move: Move) -> str:
        split = f", as in a {_ratio(move)}" * move.is_split
        return f"{prices.place(move.row, move.column)} ({move.change:+.1%}{split})"

    return listing([described(move) for move in moves[:-9:-1]], total=len(moves))


def _ratio(move: Move) -> str:
    return "-for-".join(map(str, Fraction(move.ratio).limit_denominator(1000).as_integer_ratio()))


def _label(prices: Table, move: Move) -> str:
    return f"{prices.assets[move.column]}@{move.row + 1 if prices.dates is None else prices.dates[move.row]}"


def _assets(prices: Table, moves: list[Move]) -> list[str]:
    return sorted({prices.assets[move.column] for move in moves})
