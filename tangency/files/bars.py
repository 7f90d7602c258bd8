"""Recognise a price file, whose columns are one asset's open, high, low and close rather than assets."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from tangency.arrays import Floats

CLOSING = (
    *("close", "closelast", "closeprice", "closingprice", "pxlast", "lastprice", "price", "last"),
    *("zamkniecie", "zamknięcie", "schluss", "schlusskurs", "clôture", "cierre", "chiusura", "fechamento"),
)
OTHER_FIELDS = {
    *("open", "high", "low", "volume", "vol", "openprice", "highprice", "lowprice", "pxvolume"),
    *("otwarcie", "eröffnung", "ouverture", "apertura", "abertura"),
}
# These match keys.
ADJUSTING = re.compile(
    "(?<!un)(?<!non)(?<!not)(?:adj(?:usted|ustment)?|ajust[a-zé]*|bereinigte?r?|rettificat[ao])"
)
ADJUSTED_FOR = re.compile("splits?|div(?:idends?)?|for|and|fully")
TOTAL_RETURN_INDEX = re.compile("tot(?:al)?ret(?:urn)?(?:index|price)")
MAY_ADJUST = re.compile(f"{ADJUSTING.pattern}|^(?:tri|totalreturns?)$")
NO_CLOSE = re.compile("open|high|low|vol")
SIZE = (
    "(?:(?:total|trading|avg|average|daily|dollar|px|cur) ?)?(?:volumes?|turnover|open ?interest|aum|tna"
    "|(?:market|mkt) ?(?:caps?|capitali[sz]ation)|mcap|net ?assets|fund ?size|assets under management"
    "|(?:shares|units) ?out(?:standing)?|outstanding ?shares|shrout|(?:number|num|no) ?of ?[a-z]+)"
)
SIZE_ALONE = re.compile(f"{SIZE}|shares|units|trades|transactions|count|quantity|total ?assets|assets")
SIZE_OF = re.compile(f"(.+?) (?:{SIZE}|shares|vol)|{SIZE} (.+)")
CALENDAR_NAMES = ("year", "quarter", "month", "week", "day", "weekday")
MOST_FIELDS = 30
FIELD = r"(adj(?:usted)?[ _.]{0,2}close|close[ _.]?adj(?:usted)?|adjusted|close|open|high|low|volume)"
FIELD_FIRST = re.compile(rf"(?i)\(?'?{FIELD}(?:', '|[ _.:-]+)(.+?)(?:'\))?")
FIELD_LAST = re.compile(rf"(?i)(?:\(')?(.+?)(?:', '|[ _.:-]+){FIELD}(?:'\))?")


def key(name: str) -> str:
    """A name's letters and digits, without the numbering of `4. close`."""
    return re.sub(r"^\d[a-z]?\. |[\W_]", "", name.lower())


def is_adjusted(name: str) -> bool:
    rest, found = ADJUSTING.subn("", key(name))
    is_close = key(name) == "adjusted" or ADJUSTED_FOR.sub("", rest) in (*CLOSING, "closing", "px", "nav")
    return bool((found and is_close) or TOTAL_RETURN_INDEX.match(key(name)))


def is_price_field(name: str) -> bool:
    return key(name) in (*CLOSING, "open", "high", "low") or is_adjusted(name)


def raw_close(names: Iterable[str]) -> str | None:
    keys = {key(name): name for name in sorted(names)}
    return next((keys[field] for field in CLOSING if field in keys), None)


def closing_field(names: Sequence[str]) -> str | None:
    """The best closing price among these names, if they are the fields of a price file."""
    if len(distinct := set(names)) > MOST_FIELDS:
        return None
    raw, others = raw_close(distinct), {name for name in distinct if key(name) not in CLOSING}
    # A total return index by itself is an asset's name. Dividends count for more than splits alone.
    adjusted = [name for name in others if is_adjusted(name) and (raw or ADJUSTING.search(key(name)))]
    adjusted.sort(key=lambda name: ("split" in key(name) and "div" not in key(name), len(name), name))
    others -= set(adjusted)
    if all(map(is_size, others)) or OTHER_FIELDS & set(map(key, others)):
        return adjusted[0] if adjusted else raw
    return None


def unread_adjustment(names: Iterable[str], field: str) -> str | None:
    """A column that may adjust the raw close `field`, in a way that its name does not tell."""
    doubtful = (name for name in names if MAY_ADJUST.search(key(name)) and not NO_CLOSE.search(key(name)))
    return None if is_adjusted(field) else next(doubtful, None)


def has_fields(names: Sequence[str]) -> bool:
    """Whether some of these names can only be a price file's fields. LOW and OPEN are also tickers."""
    if not 1 < len(names) <= MOST_FIELDS:
        return False
    keys = set(map(key, names))
    adjusted = any(is_adjusted(name) and ADJUSTING.search(key(name)) for name in names)
    return adjusted or bool(keys & {"close", "price"}) or keys == {"open", "high", "low"}


def is_size(name: str) -> bool:
    """Whether a name is that of a count or a size, such as `Volume` or `Market cap ($m)`."""
    return bool(SIZE_ALONE.fullmatch(_words(name)))


def sizes_and_details(
    names: Sequence[str], values: Floats, used: Sequence[int]
) -> tuple[list[int], set[int]]:
    """Of the `used` columns, the counts and sizes; and those together with the details of other columns."""
    if (is_signed := np.asarray((values < 0).any(axis=0))).all():  # a factor may be named Turnover
        return [], set()
    sizes = [at for at in used if not is_signed[at] and is_size(names[at])]
    details = [used[at] for at in _details_of_assets([names[at] for at in used])]
    return sizes, {*sizes, *(at for at in details if not is_signed[at])}


def may_hold_other_than_assets(names: Sequence[str], values: Floats) -> bool:
    """Whether a file with these columns might have some skipped, or be refused for them."""
    is_calendar = (
        name.lower() in CALENDAR_NAMES and (values[:, at] % 1 == 0).all() for at, name in enumerate(names)
    )
    return bool(
        has_fields(names)
        or closing_field(names)
        or assets_and_fields(names)
        or any(is_calendar)
        or sizes_and_details(names, values, range(len(names)))[1]
        or bar_columns(values)
    )


def _details_of_assets(names: Sequence[str]) -> set[int]:
    """The places of names that give a detail of another: `KO volume` beside `KO`, or `KO` beside `KO adjusted`."""
    hinted = [at for at, name in enumerate(names) if len(name) > 4 and not name.isalnum()]
    places, details = {key(name): at for at, name in enumerate(names)} if hinted else {}, set()
    for at in hinted:
        size, unadjusted = SIZE_OF.fullmatch(_words(names[at])), ADJUSTING.sub("", key(names[at]))
        if size and any(key(size[1] or size[2]) + field in places for field in ("", "nav", *CLOSING)):
            details.add(at)
        elif places.get(unadjusted, at) != at:
            details.add(places[unadjusted])
    return details


def _words(name: str) -> str:
    return " ".join(
        re.sub(r"\(.*\)|\[.*\]|[\W_]|\b(?:usd|eur|gbp|mn|bn)\b", " ", name.lower().replace("_", " ")).split()
    )


def assets_and_fields(names: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """Split names such as `AAPL.Close` or `Volume_AAPL`, if all are like that and the fields differ."""
    for pattern, asset, field in ((FIELD_FIRST, 2, 1), (FIELD_LAST, 1, 2)):
        if all(map(pattern.fullmatch, names)):
            parts = [match for match in map(pattern.fullmatch, names) if match]
            fields = [match[field] for match in parts]
            if len(set(fields)) > 1 and closing_field(fields):
                return [match[asset] for match in parts], fields
    return None


def bar_columns(values: Floats) -> list[int]:
    """The columns that behave as a high, a low and two prices between them, whatever their language.

    An open or a close lands anywhere in each day's range. An asset priced between two others stays put.
    """
    if values.shape[1] not in range(4, 13):
        return []
    recent = values[-100:]
    if len(recent) < 5:
        return []
    at_least = ((recent[:, :, None] >= recent[:, None, :]) & (recent[:, None, :] > 0)).mean(axis=0) >= 0.9
    np.fill_diagonal(at_least, False)
    for high, low in np.argwhere(at_least).tolist():
        between = np.flatnonzero(at_least[high] & at_least[:, low])
        with np.errstate(all="ignore"):
            position = (recent[:, between] - recent[:, [low]]) / (recent[:, [high]] - recent[:, [low]])
            roaming = between[(np.abs(np.diff(position, axis=0)) > 0.2).mean(axis=0) > 0.25]
        if len(roaming) >= 2:
            return [high, low, *roaming.tolist()]
    return []
