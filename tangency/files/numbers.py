"""Numbers as people write them: grouped, in brackets, with a decimal comma, a currency or a percent sign."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from api_schemas.files import DecimalMark
from tangency.arrays import Bools, Floats
from tangency.errors import Fault, refusal, refuse_if_any
from tangency.files.context import ReadContext, quoted, quoted_list

DASHES = "\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}"
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#n/a n/a", "#na", "<na>", "nan", "null", "none", "nd", ".", "--"}
    | {"-", *DASHES}
)
MISSING_CODES = (-99.99, -999.0)
CURRENCY = r"(?:US|AU|A|CA|C|HK|NZ|S|R)?\$|[€£¥₹₩₽₺₪¢]|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł"
BEFORE = rf"(?:[-+({DASHES}\s]|{CURRENCY})*"
AFTER = rf"(?:[-)%{DASHES}\s]|{CURRENCY})*"
EXPONENT = "(?:[eE][-+]?[0-9]+)?"
GROUPING = "\\s'\N{RIGHT SINGLE QUOTATION MARK}"
FAULTS_SHOWN = 5
NUMBER = re.compile(rf"^{BEFORE}[.,]?[0-9][0-9.,{GROUPING}]{{0,40}}{EXPONENT}{AFTER}$")
# As East Asian keyboards type them. Unicode's own folding would also make 102 of 10².
FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.,+-%()$"}
NARROWED = str.maketrans(FULL_WIDTH)


def looks_like_number(cell: str) -> bool:
    return bool(NUMBER.match(cell if cell.isascii() else cell.translate(NARROWED)))


def _grammar(decimal: str, thousands: str) -> str:
    group = f"[{thousands}{GROUPING}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2}})*(?:{group}[0-9]{{3}})+)"
    return f"^({BEFORE})((?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){EXPONENT})({AFTER})$"


GRAMMARS: dict[DecimalMark, str] = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def evident_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The decimal mark, if these cells allow only one."""
    numbers = list(islice(filter(looks_like_number, cells), 50))
    fitting = [mark for mark, grammar in GRAMMARS.items() if all(re.match(grammar, cell) for cell in numbers)]
    return fitting[0] if len(fitting) == 1 else None


@dataclass(frozen=True)
class Numbers:
    """Columns of cells as numbers. Each array is rows x columns; flags are None if no cell has them."""

    values: Floats
    unread: Bools | None = None  # text that is no number; NaN in `values`
    percent: Bools | None = None  # written with a percent sign, which `values` ignores

    def only(self, columns: list[int]) -> "Numbers":
        if len(columns) == self.values.shape[1]:
            return self
        unread, percent = (
            None if flags is None else flags[:, columns] for flags in (self.unread, self.percent)
        )
        return Numbers(self.values[:, columns], unread, percent)

    def excusing(self, columns: list[int]) -> "Numbers":
        """With no text or percent sign held against these columns."""
        unread, percent = (
            None if flags is None else flags & ~np.isin(np.arange(flags.shape[1]), columns)
            for flags in (self.unread, self.percent)
        )
        return Numbers(self.values, unread, percent)

    def text_columns(self) -> list[int]:
        """The columns with text and no number."""
        if self.unread is None:
            return []
        return np.flatnonzero(self.unread.any(axis=0) & np.isnan(self.values).all(axis=0)).tolist()


def parse_numbers(columns: list[pl.Series], mark: DecimalMark | None, separator: str | None) -> Numbers:
    """Read columns that are numbers already, or text. All the text shares one decimal mark."""
    shape = (len(columns[0]), len(columns))
    flags: list[Bools | None] = [None, None]
    if texts := [index for index, column in enumerate(columns) if column.dtype == pl.String]:
        # One long series costs a few calls, where a column at a time would cost thousands.
        text = pl.concat([columns[index] for index in texts], rechunk=False)
        values, *found = (
            part.reshape(len(texts), -1) for part in _parse(text, mark or _decimal_mark(text, separator))
        )
        parsed = dict(zip(texts, values, strict=True))
        columns = [
            pl.Series(column.name, parsed[index]) if index in parsed else column
            for index, column in enumerate(columns)
        ]
        flags = [_spread(part, texts, shape) for part in found]
    return Numbers(pl.DataFrame(columns).to_numpy(order="c", writable=True), *flags)


def _spread(flags: NDArray[Any], columns: list[int], shape: tuple[int, int]) -> Bools | None:
    if not flags.any():
        return None
    whole = np.zeros(shape, bool)
    whole[:, columns] = flags.T
    return whole


def _decimal_mark(text: pl.Series, separator: str | None) -> DecimalMark:
    """The mark that most cells demand. `1,234` and `1.234` demand neither."""
    for cells in (text.gather_every(len(text) // 500 + 1), text):
        point, comma = (cells.str.contains(grammar) for grammar in GRAMMARS.values())
        if (point != comma).any():
            return "point" if (point & ~comma).sum() >= (comma & ~point).sum() else "comma"
    numbers = text.filter(point)
    doubtful = numbers.filter(numbers.str.contains("[0-9],[0-9]"))
    if doubtful.is_empty() and separator != ",":
        dotted = numbers.filter(numbers.str.contains(r"[0-9]\.[0-9]"))
        if separator == ";" or len(dotted) < len(numbers):  # 987 beside 1.012 suggests thousands
            doubtful = dotted
    if doubtful.is_empty():
        return "point"
    message = (
        f"The mark in numbers such as {quoted(doubtful[0])} may separate decimals or thousands. "
        "Set `decimal_mark=point` or `decimal_mark=comma`."
    )
    raise refusal("ambiguous_numbers", message, "decimal_mark")


def _parse(text: pl.Series, mark: DecimalMark) -> tuple[Floats, Bools, Bools]:
    """Values, unread cells and percent signs. Only cells that are not plain numbers meet the grammar."""
    cell = pl.first()
    plain = cell if mark == "point" else cell.str.replace_many([",", "."], [".", "?"])
    numbers = text.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()
    values = numbers.to_numpy(writable=True)
    unread, percent = np.zeros(len(text), bool), np.zeros(len(text), bool)
    if numbers.null_count() > text.null_count():
        rest = (numbers.is_null() & text.is_not_null()).arg_true()
        where = rest.to_numpy()
        values[where], unread[where], percent[where] = _parse_decorated(text.gather(rest), mark)
    return values, unread, percent


def _parse_decorated(text: pl.Series, mark: DecimalMark) -> tuple[Floats, Bools, Bools]:
    cell = pl.first()
    thousands = "," if mark == "point" else "."
    digits = cell.str.replace_all(rf"{CURRENCY}|[{thousands}{GROUPING}%]", "")
    signed = digits.str.replace_many([",", *DASHES], [".", *"-" * len(DASHES)])
    # Brackets or a trailing minus become a leading one. Leftovers, as in `(5` or `-5-`, fail the cast.
    leading = signed.str.replace(r"^\(-?(.*)\)$|^(.*)-$", "-${1}${2}")
    value = pl.when(cell.str.contains(GRAMMARS[mark])).then(leading.cast(pl.Float64, strict=False))
    read = (
        text.str.replace_many(FULL_WIDTH)
        .to_frame()
        .select(
            value=value,
            missing=cell.str.strip_chars().str.to_lowercase().is_in(MISSING),
            percent=cell.str.contains("%", literal=True),
        )
    )
    unread = read["value"].is_null() & ~read["missing"]
    return (
        read["value"].to_numpy(),
        unread.to_numpy(),
        (read["percent"] & read["value"].is_not_null()).to_numpy(),
    )


@dataclass(frozen=True)
class Places:
    """Where numbers came from, for messages."""

    text: Callable[[int, int], str]  # of a row and a column
    place: Callable[[int, int], str]
    assets: Callable[[Bools], list[str]]  # that have a flagged cell
    names: Sequence[str] = ()  # of the columns, if each is an asset
    letter_codes: Callable[[], Bools] | None = None  # in a layout that has them, where they are


def settled_values(numbers: Numbers, places: Places, context: ReadContext) -> Floats:
    """The values, with codes for missing data emptied. Any other text is refused."""
    values, unread = numbers.values, numbers.unread
    if unread is not None and unread.any():
        _refuse_text(unread & ~places.letter_codes() if places.letter_codes else unread, places)
        message = "Cells that hold a letter code were read as missing."
        context.warn("missing_codes", message, places.assets(unread))
    if np.fmin.reduce(values, axis=None) <= max(MISSING_CODES):
        coded = np.isin(values, MISSING_CODES)
        if numbers.percent is not None:
            coded &= ~numbers.percent
        if coded.any():
            values[coded] = np.nan
            context.warn("missing_codes", "-99.99 and -999 were read as missing.", places.assets(coded))
    return values


def _refuse_text(unread: Bools, places: Places) -> None:
    faults = []
    for index in np.flatnonzero(unread)[:FAULTS_SHOWN].tolist():
        row, column = divmod(index, unread.shape[1])
        text, place = places.text(row, column).strip(), places.place(row, column)
        like = " written like the others" if looks_like_number(text) else ""
        faults.append(
            Fault("bad_value", f"{quoted(text)}, for {place}, is not a number{like}. Correct or empty it.")
        )
    refuse_if_any(faults)


def apply_percent_signs(numbers: Numbers, places: Places, context: ReadContext) -> bool:
    """Put cells like `1.2%` in the caller's unit, or in decimals. Says whether there were any."""
    values, signed, meaning = numbers.values, numbers.percent, context.meaning
    if signed is None or not signed.any():
        return False
    is_rate = np.array([name == meaning.risk_free_column for name in places.names] or [False])
    if meaning.kind == "prices" and (signed & ~is_rate).any():
        names = quoted_list(places.assets(signed & ~is_rate))
        message = (
            f"The values of {names} have percent signs, so they are not prices. Leave out `kind`, or them."
        )
        raise refusal("conflicting_meaning", message, "kind")
    is_used = np.array([not context.is_left_out(name) for name in places.names] or [True])
    bare = ~signed & (np.abs(values) > 0) & is_used
    if meaning.risk_free_unit or (meaning.kind == "prices" and not (bare & is_rate).any()):
        bare &= ~is_rate & (signed & ~is_rate).any()
    if meaning.unit is None and bare.any():
        row, column = np.argwhere(bare)[0].tolist()
        message = (
            f"Some values have a percent sign, but {quoted(places.text(row, column))}, for "
            f"{places.place(row, column)}, has none. If such values are prices, set `kind=prices`. "
            "If they are returns, set `unit` to say whether they are in percent."
        )
        raise refusal("ambiguous_numbers", message, "unit")
    units = np.where(is_rate, meaning.risk_free_unit or meaning.unit or "decimal", meaning.unit or "decimal")
    values[signed & (units != "percent")] /= 100
    return True
