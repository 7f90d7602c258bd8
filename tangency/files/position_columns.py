"""Which columns of a broker's export hold the account, the asset, the quantity and so on."""

import re
from collections.abc import Sequence

from api_schemas.rebalances import AccountsFileOptions
from tangency.errors import InputError, refusal
from tangency.files.context import quoted_list
from tangency.files.head import Row, find_column

# For each role, the names that brokers use, the surest first. Letter case, brackets and punctuation are ignored.
NAMES = {
    "account": (
        "(account|acct|portfolio|clientaccount)(id|number|num|no|code)|kontonummer|depotnummer",
        "account|acct|konto|depot|compte",
        "(account|portfolio|client)name|portfolio|client(id)?|customer(id)?",
        "id",
    ),
    "symbol": (
        "(ticker)?symbol|ticker|symbolcusip|asset",
        "(security|instrument|asset)(id|code|symbol)?|financialinstrument|code",
        "isin",
        "cusip|sedol|wkn|fund|stock|name",
    ),
    "quantity": (
        "quantity|qty|shares(held)?|units(held)?|position|numberofshares|stück(zahl)?|anzahl|quantité",
    ),
    "price": ("(last|market|mark|current|close|closing|share|unit)?price|kurs|cours", "last|close"),
    "value": ("(market|mkt|current|position|total)?val(ue)?|(kurs|markt)?wert", "amount|balance"),
    "cash": ("cash(balance)?",),
    "side": ("side|longshort|direction",),
    "currency": ("currency|ccy|währung|devise",),
}
PATTERNS = {role: [re.compile(names) for names in tiers] for role, tiers in NAMES.items()}
STATED = ("account", "symbol", "quantity")  # each has an option, such as `account_column`


def is_header(options: AccountsFileOptions, row: Row) -> bool:
    """Whether this row names an asset's column and a quantity's."""
    folded = [name.casefold() for name in row]
    stated = {"symbol": options.symbol_column, "quantity": options.quantity_column}
    return all(
        name.strip().casefold() in folded if name else _fitting(row, role) for role, name in stated.items()
    )


def find_columns(header: Row, options: AccountsFileOptions) -> dict[str, int]:
    """The column of each role that has one."""
    stated = {role: name for role in STATED if (name := getattr(options, f"{role}_column"))}
    columns = {role: find_column(header, name, f"{role}_column") for role, name in stated.items()}
    unused = ["" if place in columns.values() else name for place, name in enumerate(header)]
    for role in (role for role in NAMES if role not in stated):
        found = _fitting(unused, role)
        if len(found) == 1:
            columns[role] = found[0]
        elif found and role != "price":
            names = quoted_list(header[place] for place in found)
            remedy = f"Set `{role}_column` to one." if role in STATED else "Delete all but one."
            field = f"{role}_column" if role in STATED else "accounts"
            raise refusal(
                "ambiguous_column", f"Several columns could hold the {role}: {names}. {remedy}", field
            )
    if not {"symbol", "quantity"} <= columns.keys():
        raise no_header()
    return columns


def no_header() -> InputError:
    message = (
        "No header with positions below it was found. It needs a column of assets, such as `Symbol`, and one of "
        "shares, such as `Quantity`. If they have other names, set `symbol_column` and `quantity_column`."
    )
    return refusal("no_table", message, "accounts")


def _fitting(header: Sequence[str], role: str) -> list[int]:
    plain = [re.sub(r"\(.*?\)|[\W_]", "", name.casefold()) for name in header]
    tiers = (
        [place for place, name in enumerate(plain) if pattern.fullmatch(name)] for pattern in PATTERNS[role]
    )
    return next(filter(None, tiers), [])
