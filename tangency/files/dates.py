"""Dates in the spellings that files use. A whole column is read in one way, or refused."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tangency.arrays import Dates, Ints
from tangency.days import ONE_DAY, last_days
from tangency.errors import refusal
from tangency.files.context import ReadContext, quoted
from tangency.files.moments import trading_days

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    "(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
YEAR = "([12][0-9]{3})"
SHORT = "([0-9]{1,2})"
PAIR = "([0-9]{2})"
DAY = SHORT + "(?:st|nd|rd|th)?"
MARK = "(?:[-/.] ?| )"
GAP = "[-/., ']{0,2}"
WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
TIME = (
    r"(?:(?:t|,? +|:)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?:[ap]m)?"
    r" ?(?:[a-z]{1,4})? ?(?:[-+][0-9]{2}:?(?:[0-9]{2})?)?)?"
)
# A time in UTC or in no stated zone. With another offset, the date is the local one already.
CLOCK = r"[t :]([0-9]{2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)? ?(z|(?:utc|gmt)? ?(?:\+00:?(?:00)?)?)$"
UNIX_TIME = "([0-9]{9,19})(?:\\.[0-9]+)?"
SPREADSHEET_DAY_ZERO = np.datetime64("1899-12-30")
ORDER_FORMATS = {"dmy": "DD/MM/YYYY", "mdy": "MM/DD/YYYY", "ymd": "YYYY/MM/DD"}


@dataclass(frozen=True)
class Spelling:
    """A pattern, and what its groups may be: year, month, day, quarter, spreadsheet serial or Unix time."""

    body: str
    orders: tuple[str, ...]
    orders_if_stated: tuple[str, ...] = ()

    @property
    def pattern(self) -> str:
        return f"^{WEEKDAY}{self.body}{TIME}$"


ISO = Spelling(f"{YEAR}{MARK}{SHORT}{MARK}{SHORT}", ("ymd",), ("ydm",))
WORDED = (
    ISO,
    Spelling(f"{SHORT}{MARK}{SHORT}{MARK}{YEAR}", ("dmy", "mdy")),
    Spelling(f"{SHORT}{MARK}{SHORT}{MARK}{PAIR}", ("dmy", "mdy", "ymd")),
    Spelling(f"{DAY}{GAP}{MONTH}{GAP}([12][0-9]{{3}}|[0-9]{{2}})", ("dmy",), ("ymd",)),
    Spelling(f"{MONTH}{GAP}{YEAR}", ("my",)),
    Spelling(f"{MONTH}{GAP}{DAY}[-/., ]{{1,2}}([12][0-9]{{3}}|[0-9]{{2}})", ("mdy",)),
    Spelling(f"{YEAR}{GAP}{MONTH}{GAP}{DAY}", ("ymd",)),
    Spelling(f"{YEAR}年{SHORT}月{SHORT}日", ("ymd",)),
    Spelling(f"{MONTH}{GAP}{PAIR}", ("my",)),
    Spelling(f"{YEAR}{GAP}{MONTH}", ("ym",)),
    Spelling(f"{YEAR}(?:[-/]|-?m){SHORT}", ("ym",)),
    Spelling(f"{SHORT}[-/]{YEAR}", ("my",)),
    Spelling(f"{YEAR}{GAP}q([1-4])", ("yq",)),
    Spelling(f"q([1-4]){GAP}{YEAR}", ("qy",)),
)
COMPACT = (
    Spelling("((?:1[789]|2[01])[0-9]{2})([01][0-9])([0-3][0-9])(?:[t ]?[0-9]{4}(?:[0-9]{2})?z?)?", ("ymd",)),
    Spelling("((?:1[789]|2[01])[0-9]{2})([01][0-9])", ("ym",)),
)
# These are ordinary numbers unless the column's name says that it holds dates.
NUMERIC = (
    Spelling(r"((?:1[789]|2[01])[0-9]{2})(?:\.0)?", ("y",)),
    *(Spelling(rf"{one.body}\.0", one.orders) for one in COMPACT),  # from a column of floats
    Spelling(rf"{YEAR}\.{PAIR}", ("ym",)),
    Spelling(rf"{SHORT}\.{YEAR}", ("my",)),
    Spelling(f"{PAIR}{PAIR}{YEAR}", ("dmy", "mdy")),
    Spelling(r"([3-9][0-9]{3}|[0-9]{5})(?:[.,][0-9]+)?", ("s",)),
    Spelling(UNIX_TIME, ("u",)),
)
SPELLINGS = WORDED + COMPACT + NUMERIC


def _any_of(spellings: tuple[Spelling, ...]) -> str:
    return f"(?i)^{WEEKDAY}(?:{'|'.join(spelling.body for spelling in spellings)}){TIME}$"


ANY_DATE = _any_of(SPELLINGS)
is_worded_date = re.compile(_any_of(WORDED)).match
is_compact_date = re.compile(_any_of(COMPACT)).match
could_be_date = re.compile(ANY_DATE.replace("^", "^(?!-|0[.,])", 1)).match  # quick to turn down a return


def plain_iso_dates(labels: pl.Series) -> Dates | None:
    """The dates, if every label is a bare `2024-01-31`: the usual case, and much the quickest."""
    if (
        labels.dtype != pl.String
        or labels.null_count()
        or not (labels.str.len_bytes() == len("2024-01-31")).all()
    ):
        return None
    days = labels.str.to_date("%Y-%m-%d", strict=False, cache=False)
    return None if days.null_count() else days.to_numpy()


def read_dates(labels: pl.Series, line_of: Callable[[int], str], context: ReadContext) -> Dates:
    """The day of each label. A month, quarter or year is its last day; a timestamp keeps its local date."""
    distinct = labels.unique(maintain_order=True)
    compared = as_compared(distinct)
    stated = _stated_order(context.options.date_format)
    spelling = max(SPELLINGS, key=lambda spelling: _matches(spelling, compared))
    parts = compared.str.extract_groups(spelling.pattern).struct.unnest()
    orders = _orders(spelling, stated)
    readings = {order: _days(dict(zip(order, parts, strict=True))) for order in orders}
    valid = {order: days for order, days in readings.items() if not np.isnat(days).any()}
    if not valid:
        unread = min((np.isnat(days) for days in readings.values()), key=np.count_nonzero)
        label = distinct[int(unread.argmax())]
        expected = "fits `date_format`" if stated in orders else "is written like the others"
        message = f"{quoted(label)} in {line_of(labels.index_of(label) or 0)} is not a date that {expected}."
        raise refusal("bad_date", f"{message} Correct it, or write the dates as YYYY-MM-DD.", "date_format")
    order = _only_reading(valid, distinct[0], context)
    days = trading_days(valid[order], *_times_of_day(compared, order), context)
    if order in ("s", "u") or ("y" in order and len(parts[0, order.index("y")]) == 2):
        how = {"s": "as spreadsheet day numbers", "u": "as Unix times"}.get(order, "with a century")
        context.warn("dates_assumed", f"The dates were read {how}: from {days.min()} to {days.max()}.")
    return days[positions(labels, distinct)]


def _times_of_day(labels: pl.Series, order: str) -> tuple[Ints, bool]:
    """Each label's seconds since midnight, or 0, and whether they are known to be UTC's."""
    if order == "u":
        return _unix_seconds(_integers(labels.str.extract(UNIX_TIME))) % 86_400, True
    *clock, zone = labels.str.extract_groups(CLOCK).struct.unnest()
    hours, minutes, seconds = (part.cast(pl.Int64).fill_null(0).to_numpy() for part in clock)
    return 3600 * hours + 60 * minutes + seconds, bool(zone.str.len_bytes().sum())


def _unix_seconds(times: Ints) -> Ints:
    """From seconds, or their thousandths, millionths or billionths. An exchange may change unit within a file."""
    return times // 1000 ** np.searchsorted([10**10, 10**13, 10**16], times, side="right")


def as_compared(labels: pl.Series) -> pl.Series:
    return labels.str.to_lowercase().str.replace_all(r"\s+", " ")


def positions(labels: pl.Series, distinct: pl.Series) -> NDArray[np.uint32]:
    """Where each label is among the distinct ones."""
    return labels.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32).to_numpy()


def _matches(spelling: Spelling, labels: pl.Series) -> int:
    sample = labels.gather_every(len(labels) // 16 + 1)
    return sum(bool(re.match(spelling.pattern, label)) for label in sample)


def _stated_order(date_format: str | None) -> str | None:
    """`dmy` for `DD/MM/YYYY` or `%d.%m.%Y %H:%M`."""
    if date_format is None:
        return None
    letters = re.findall("[dmy]", date_format.lower().replace("%b", "m").replace("%f", "ymd"))
    order = "".join(dict.fromkeys(letters))
    if "y" not in order:
        message = f"`date_format` is {quoted(date_format)}. Give a pattern such as DD/MM/YYYY or MM/DD/YYYY."
        raise refusal("bad_date_format", message, "date_format")
    return order


def _orders(spelling: Spelling, stated: str | None) -> tuple[str, ...]:
    """A stated order settles only what is open: a workbook's true dates arrive as ISO, however they show."""
    return (stated,) if stated in spelling.orders + spelling.orders_if_stated else spelling.orders


def _days(texts: dict[str, pl.Series]) -> Dates:
    """The dates that these parts spell; NaT where they spell none."""
    part = {letter: _integers(text) for letter, text in texts.items()}
    valid = np.all([numbers >= 0 for numbers in part.values()], axis=0)
    if "s" in part:
        days = SPREADSHEET_DAY_ZERO + part["s"] * ONE_DAY
    elif "u" in part:
        days = _unix_seconds(part["u"]).astype("datetime64[s]").astype("datetime64[D]")
    else:
        year = _with_century(part["y"]) if part["y"].max() < 100 else part["y"]
        month = part["q"] * 3 if "q" in part else part.get("m", np.int64(12))
        start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        last = last_days(start)
        days = start.astype("datetime64[D]") + (part["d"] - 1) * ONE_DAY if "d" in part else last
        valid &= (year >= 1000) & (month >= 1) & (month <= 12) & (days >= start) & (days <= last)
    return np.where(valid, days, np.datetime64("NaT", "D"))


def _integers(text: pl.Series) -> Ints:
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.null_count() > text.null_count():
        numbers = text.str.head(3).replace_strict(MONTHS, range(1, 13), default=None, return_dtype=pl.Int64)
    return numbers.fill_null(-1).to_numpy()


def _with_century(years: Ints) -> Ints:
    """The latest years that are not in the future. Rows in order may run through more than one century."""
    this_year = np.datetime64("today", "Y").astype(np.int64) + 1970
    running = np.unwrap(years, period=100)
    steps = np.diff(running)
    if (steps >= 0).all() or (steps <= 0).all():
        return np.asarray(running + (this_year - running.max()) // 100 * 100, np.int64)
    return np.asarray(this_year - (this_year - years) % 100, np.int64)


def _only_reading(readings: dict[str, Dates], example: str, context: ReadContext) -> str:
    first = next(iter(readings))
    if all(np.array_equal(days, readings[first]) for days in readings.values()):
        return first
    even = [order for order, days in readings.items() if _evenly_spaced(days)]
    if len(even) != 1:
        choices = " or ".join(f"`date_format={ORDER_FORMATS[order]}`" for order in readings)
        message = f"Dates such as {quoted(example)} can be read in more than one order. Set {choices}."
        raise refusal("ambiguous_dates", message, "date_format")
    message = f"The dates were read as {ORDER_FORMATS[even[0]]}, the only order that spaces them evenly."
    context.warn("dates_assumed", message)
    return even[0]


def _evenly_spaced(days: Dates) -> bool:
    """Whether the gaps are alike, give or take weekends and holidays."""
    gaps = np.diff(np.unique(days)).astype(np.int64)
    return gaps.size == 0 or bool(gaps.max() - gaps.min() <= 10)
