"""Accounts as a broker exports them: a row for each position. A row that cannot be read spoils only its account."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from math import isnan, nan
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from api_schemas.files import FileOptions
from api_schemas.rebalances import AccountsFileOptions
from tangency.data.meaning import Meaning, Options
from tangency.errors import InputError, refusal, refuse_if_any
from tangency.files import position_columns
from tangency.files.archives import File, expanded
from tangency.files.context import ReadContext, quoted, quoted_list
from tangency.files.numbers import parse_numbers
from tangency.files.reader import read_file
from tangency.files.sheet import Sheet
from tangency.files.spellings import lookalikes
from tangency.limits import Limits

CURRENCY = "USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|SEK|NOK|DKK|HKD|SGD"
CASH = re.compile(
    rf"(?i)\W*(?:(?:{CURRENCY})\W*)?cash"
    rf"(?:\W*(?:balance|{CURRENCY}|(?:&|and) (?:cash \w+|money market)))?\W*|{CURRENCY}|[$€£]"
)
TOTAL = re.compile(r"(?i)(?:.*\s)?(?:(?:sub)?totals?|summe|gesamt)(?:[\s:].*)?")
NUMBERS = ("quantity", "price", "value", "cash")
LARGEST, LONGEST_NAME = 1e15, 200


class Line(NamedTuple):
    row: int
    account: str
    symbol: str
    side: str
    quantity: float  # NaN where a cell is empty or unread
    price: float
    value: float
    cash: float


@dataclass
class Holder:
    """One account's rows so far."""

    positions: dict[str, float] = field(default_factory=dict)
    cash_rows: dict[str, float] = field(default_factory=dict)
    balances: set[float] = field(default_factory=set)  # from a column of cash, which may repeat on each row
    unread: str | None = None

    @property
    def cash(self) -> float:
        return sum(self.cash_rows.values() or self.balances)

    @property
    def rows(self) -> set[str]:
        """What an account has one row for."""
        return {*self.positions, *self.cash_rows}


@dataclass(frozen=True)
class Statement:
    accounts: dict[str, Holder]
    prices: dict[str, float]  # of the assets whose rows all agree


def read_statement(
    file: File, own: AccountsFileOptions, options: FileOptions, assets: Collection[str], limits: Limits
) -> Statement:
    """`assets` are the history's, since a ticker may look like cash."""
    overrides = {"sheet": own.accounts_sheet, "decimal_mark": own.accounts_decimal_mark}
    options = options.model_copy(update={name: value for name, value in overrides.items() if value})
    try:
        files = list(expanded([file], limits))
        if len(files) != 1:
            raise refusal("unsupported_file", "An archive must hold one file of accounts.")
        is_header = partial(position_columns.is_header, own)
        context = ReadContext(options, Options.of(Meaning()), limits, files[0].stem, is_header=is_header)
        return read_file(files[0].content, context, partial(_statement, own, frozenset(assets)))
    except InputError as error:
        faults = (
            position_columns.no_header().faults
            if error.faults[0].code in ("no_table", "empty_file")
            else error.faults
        )
        own_names = partial(re.sub, r"`(sheet|decimal_mark)\b", r"`accounts_\1")
        raise type(error)(
            *(
                replace(
                    fault,
                    message=f"In the accounts file: {own_names(fault.message)}",
                    field=f"accounts_{fault.field}"
                    if fault.field in overrides
                    else fault.field or "accounts",
                )
                for fault in faults
            )
        ) from None


def _statement(
    options: AccountsFileOptions, assets: frozenset[str], sheet: Sheet, context: ReadContext
) -> Statement:
    columns = position_columns.find_columns(sheet.head.header[-1], options)
    sheet = _without_headers(sheet, columns)
    lines, faults = _lines(sheet, columns, assets, context)
    cash_names = _cash_names({line.symbol for line in lines}, options, assets)
    _check_currency(sheet, columns, cash_names)
    accounts, prices = defaultdict[str, Holder](Holder), defaultdict[str, set[float]](set)
    for line in _with_accounts(lines, sheet, "account" in columns, context):
        holder, is_cash = accounts[line.account], line.symbol in cash_names
        book = holder.cash_rows if is_cash else holder.positions
        amount = -abs(line.quantity) if line.side in ("short", "s") else line.quantity
        if is_cash:
            amount = next((one for one in (line.value, line.quantity, line.cash) if not isnan(one)), nan)
        elif not isnan(line.cash):
            holder.balances.add(line.cash)
        if fault := faults.get(line.row) or _fault(line, amount, holder, book, options):
            holder.unread = holder.unread or f"In the accounts file, {sheet.line(line.row)} {fault}"
        elif line.symbol:
            book[line.symbol] = round(book.get(line.symbol, 0.0) + amount, 10)
            if not is_cash and 1e-12 <= line.price <= 1e12:
                prices[line.symbol].add(line.price)
    if not accounts:
        raise position_columns.no_header()
    refuse_if_any(context.limits.excess("max_accounts", len(accounts), "accounts"))
    _doubt_spellings(accounts)
    return Statement(dict(accounts), {name: found.pop() for name, found in prices.items() if len(found) == 1})


def _doubt_spellings(accounts: dict[str, Holder]) -> None:
    """A slip in one row's account would have each part trade as if it were the whole. Nor may two be joined."""
    for group in lookalikes(accounts):
        counts = Counter(row for name in group for row in accounts[name].rows)
        if any(all(counts[row] == 1 for row in accounts[name].rows) for name in group):
            message = (
                f"In the accounts file, {quoted_list(group[:4])} may be spellings of one account. "
                "If so, give it one name. If not, give each a row of cash, even of 0."
            )
            for name in group:
                accounts[name].unread = accounts[name].unread or message


def _fault(
    line: Line, amount: float, holder: Holder, book: dict[str, float], options: AccountsFileOptions
) -> str | None:
    if not line.symbol and not isnan(line.quantity):
        return "has a quantity, but no asset."
    if line.symbol and isnan(amount):
        return f"has no quantity for {quoted(line.symbol)}."
    if len(line.symbol) > LONGEST_NAME:
        return f"has a name of over {LONGEST_NAME} characters."
    if line.symbol in book and options.repeated_rows != "sum":
        return (
            f"gives {quoted(line.symbol)} again. If the rows are parts of one position, such as tax lots, "
            "set `repeated_rows=sum`. If the account is there twice, delete one."
        )
    if len(holder.balances) > 1 or (holder.cash_rows and holder.balances - {0, holder.cash}):
        return "gives another amount of cash than an earlier row. Give an account's cash once."
    return None


def _without_headers(sheet: Sheet, columns: dict[str, int]) -> Sheet:
    """A header may be repeated for each page, or for each account."""
    header = sheet.head.header[-1]
    again = np.all(
        [(sheet.text(columns[role]) == header[columns[role]]).to_numpy() for role in ("symbol", "quantity")],
        axis=0,
    )
    if again.any() and "account" not in columns:
        message = (
            f"The header comes again in {sheet.line(int(again.argmax()))}, as for another account, but no column "
            "says whose each row is. Add one named `Account`, or set `account_column`."
        )
        raise refusal("ambiguous_column", message, "account_column")
    return sheet.only(~again)


def _lines(
    sheet: Sheet, columns: dict[str, int], assets: frozenset[str], context: ReadContext
) -> tuple[list[Line], dict[int, str]]:
    """The rows that are neither blank, totals nor remarks; and what cannot be read, by row."""
    height, roles = sheet.cells.height, [role for role in NUMBERS if role in columns]
    if not height:
        raise position_columns.no_header()
    cells = [sheet.cells.to_series(columns[role]) for role in roles]
    parsed = parse_numbers(cells, context.options.decimal_mark, sheet.separator)
    unread = np.abs(parsed.values) > LARGEST
    for flags in (parsed.unread, parsed.percent):
        unread |= False if flags is None else flags
    numbers = np.full((height, len(NUMBERS)), nan)
    numbers[:, [NUMBERS.index(role) for role in roles]] = np.where(unread, nan, parsed.values)
    faults = {
        row: f"has {quoted(sheet.text(columns[role])[row])} for the {role}, which is not a number like the others."
        for place, role in enumerate(roles)
        if role in ("quantity", "cash")
        for row in np.flatnonzero(unread[:, place]).tolist()
    }
    if sheet.widths is not None:  # as when an unquoted 1,200 is split, and moves the cells after it
        width = len(sheet.head.header[-1])
        is_trailing = (sheet.widths == width + 1).sum() > (sheet.widths == width).sum() and _is_last_empty(
            sheet, width
        )
        too_long = np.flatnonzero(sheet.widths > width + is_trailing).tolist()
        faults |= dict.fromkeys(
            too_long, "has more cells than the header. Quote any that holds the separator."
        )
    texts = [
        sheet.text(columns[role]).to_list() if role in columns else [""] * height
        for role in ("account", "symbol", "side")
    ]
    texts[2] = [side.casefold() for side in texts[2]]
    lines = map(Line._make, zip(range(height), *texts, *numbers.T.tolist(), strict=True))
    totals = set(
        filter(TOTAL.fullmatch, {name for names in texts[:2] for name in names if len(name) <= LONGEST_NAME})
    )
    totals -= assets  # a company may have that name
    return [line for line in lines if _is_entry(line, totals)], faults


def _is_last_empty(sheet: Sheet, width: int) -> bool:
    return sheet.cells.width > width and bool((sheet.text(width) == "").all())


def _is_entry(line: Line, totals: set[str]) -> bool:
    if line.symbol in totals:  # a fund may have the word in its name, but it has a price too
        return (not isnan(line.quantity) and not isnan(line.price)) or (
            not isnan(line.quantity) and line.symbol.count(" ") > 1
        )
    if not line.symbol:
        return line.account not in totals and not (isnan(line.quantity) and isnan(line.cash))
    is_remark = " " in line.symbol and not CASH.fullmatch(line.symbol)
    return not (is_remark and all(map(isnan, line[4:])) and (not line.account or " " in line.account))


def _with_accounts(lines: list[Line], sheet: Sheet, has_column: bool, context: ReadContext) -> Iterator[Line]:
    """An account may be named on its first row alone, as merged cells are saved. With no column, there is one."""
    account = "" if has_column else (context.file_stem or "account")[:LONGEST_NAME]
    counts = Counter(line.account for line in lines if line.account)
    is_merged = max(counts.values(), default=1) == 1
    usual = {
        normalize("NFKC", name): name for name, _ in reversed(counts.most_common())
    }  # of the same letters
    for line in lines:
        if not line.account and not (account and is_merged):
            raise refusal(
                "bad_value", f"No account is named in {sheet.line(line.row)}. Fill it in, or delete the row."
            )
        if len(account := usual.get(normalize("NFKC", line.account), account)) > LONGEST_NAME:
            raise refusal(
                "bad_value", f"The account in {sheet.line(line.row)} has over {LONGEST_NAME} characters."
            )
        yield line if line.account == account else line._replace(account=account)


def _cash_names(symbols: set[str], options: AccountsFileOptions, assets: frozenset[str]) -> set[str]:
    if options.cash_assets is not None:
        return set(options.cash_assets)
    names = {name for name in symbols if len(name) <= LONGEST_NAME and CASH.fullmatch(name)}
    if both := sorted(names & assets):
        message = (
            f"{quoted_list(both)} could be cash, or the history's asset of that name. "
            "Set `cash_assets` to the names that mean cash."
        )
        raise refusal("ambiguous_cash", message, "cash_assets")
    return names


def _check_currency(sheet: Sheet, columns: dict[str, int], cash_names: set[str]) -> None:
    named = [*cash_names, *(sheet.text(columns["currency"]).unique() if "currency" in columns else ())]
    codes = {code for name in named for code in re.findall(rf"{CURRENCY}|^[A-Z]{{3}}$", name)}
    if len(codes) > 1:
        message = (
            f"It has several currencies: {quoted_list(sorted(codes))}. Give prices and cash in the history's."
        )
        raise refusal("mixed_currencies", message)
