"""Recognise a price file, whose columns are one asset's open, high, low and close rather than assets."""

import re
from collections.abc import Sequence

import numpy as np

from tangency.arrays import Floats

ADJUSTED = ("adjclose", "adjustedclose", "closeadj", "adjusted")
CLOSING = (
    *ADJUSTED,
    "close",
    "closelast",
    "closeprice",
    "closingprice",
    "pxlast",
    "lastprice",
    "price",
    "last",
)
OTHER_FIELDS = {"open", "high", "low", "volume", "vol", "openprice", "highprice", "lowprice", "pxvolume"}
MOST_FIELDS = 30
FIELD = r"(adj(?:usted)?[ _.]?close|adjusted|close|open|high|low|volume)"
FIELD_FIRST = re.compile(rf"(?i)\(?'?{FIELD}(?:', '|[ _.:-]+)(.+?)(?:'\))?")
FIELD_LAST = re.compile(rf"(?i)(?:\(')?(.+?)(?:', '|[ _.:-]+){FIELD}(?:'\))?")


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def is_price_field(name: str) -> bool:
    return key(name) in (*CLOSING, "open", "high", "low")


def closing_field(names: Sequence[str]) -> str | None:
    """The best closing price among these names, if they are the fields of a price file."""
    if len(distinct := set(names)) > MOST_FIELDS:
        return None
    keys = {key(name): name for name in sorted(distinct)}
    closes = [keys[field] for field in CLOSING if field in keys]
    if closes and (len(closes) == len(distinct) or OTHER_FIELDS & keys.keys()):
        return closes[0]
    return None


def has_fields(names: Sequence[str]) -> bool:
    """Whether some of these names can only be a price file's fields. LOW and OPEN are also tickers."""
    keys = set(map(key, names)) if 1 < len(names) <= MOST_FIELDS else set()
    return bool(keys & {"close", "price", "volume", *ADJUSTED}) or keys == {"open", "high", "low"}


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
