"""A rebalance in words and tables. One account is shown by its orders, and many by those that need attention."""

from statistics import median

from tangency.summary import Json
from tangency.summary.text_tables import Bar, TextRow, TextTable
from tangency.summary.words import MISSING, counted, is_charged, percent, quoted

# An account stands out if its tracking error is above this, and several times the usual one.
NOTABLE_ERROR, NOTABLE_MULTIPLE = 0.01, 3
MOST_ORDERS = 5_000  # in one report, past which accounts are shown without their orders


def money(amount: float | None) -> str:
    return MISSING if amount is None else f"{amount:z,.2f}"


def shares(quantity: float) -> str:
    return f"{quantity:,.10f}".rstrip("0").rstrip(".")


def price(amount: float) -> str:
    return f"{amount:,.4f}".removesuffix("0").removesuffix("0") if amount >= 1 else f"{amount:.4g}"


def traded(accounts: list[Json], side: str) -> float:
    return sum(order["value"] for account in accounts for order in account["orders"] if order["side"] == side)


def attention(result: Json) -> list[tuple[Json, str]]:
    """Accounts and what is the matter with each: errors, then warnings, then those furthest from the target."""
    solved = sorted(
        (one for one in result["accounts"] if not one["error"]), key=lambda one: -one["tracking_error_annual"]
    )
    usual = median(one["tracking_error_annual"] for one in solved) if solved else 0
    found = [(one, f"No orders. {one['error']['message']}") for one in result["accounts"] if one["error"]]
    found += [
        (one, " ".join(each["message"] for each in one["warnings"])) for one in solved if one["warnings"]
    ]
    return found + [
        (
            one,
            f"It ends far from the target, with a tracking error of {percent(one['tracking_error_annual'], 2)}.",
        )
        for one in solved
        if not one["warnings"] and one["tracking_error_annual"] > max(NOTABLE_ERROR, NOTABLE_MULTIPLE * usual)
    ]


def summary(result: Json) -> tuple[str, list[str]]:
    """The headline, and the sentences below it."""
    accounts, target = result["accounts"], quoted(result["target"]["name"])
    count, solved = sum(len(one["orders"]) for one in accounts), [one for one in accounts if not one["error"]]
    whose = quoted(accounts[0]["id"]) if len(accounts) == 1 else counted(len(accounts), "account")
    headline = f"{counted(count, 'order') if count else 'No orders'} for {whose}"
    if len(accounts) > 1 and (needy := len(attention(result))):
        headline += f", of which {needy:,} need{'s' * (needy == 1)} attention"
    if not solved:
        return headline, [accounts[0]["error"]["message"].replace("`", "")]
    before = median(one["before"]["tracking_error_annual"] for one in solved)
    after = median(one["tracking_error_annual"] for one in solved)
    subject = "Its" if len(accounts) == 1 else "The median account's"
    if not count:
        return headline, [
            f"No order is worth its cost. {subject} tracking error to {target} stays {percent(after, 2)} a year."
        ]
    sold, cost = traded(solved, "sell"), f", at a cost of {money(sum(one['cost'] for one in solved))}."
    if not is_charged(result):
        cost = ". No costs were given, so none held an order back or is paid from the cash."
    return headline, [
        f"Sell {money(sold)} and buy {money(traded(solved, 'buy'))}{cost}"
        + " Place the sales first: they pay for the purchases." * (sold > 0),
        f"{subject} tracking error to {target} goes from {percent(before, 2)} to {percent(after, 2)} a year. "
        f"The history ends on {result['as_of'] or 'its last period'}; check the prices before you trade.",
    ]


def of_account(account: Json) -> TextTable:
    rows = [
        TextRow(
            order["asset"],
            [
                money(order["value"]),
                order["side"].capitalize(),
                shares(order["quantity"]),
                price(order["price"]),
                shares(account["positions"].get(order["asset"], 0)),
                percent(account["weights"].get(order["asset"], 0), 2),
            ],
            Bar(order["value"] if order["side"] == "buy" else -order["value"]),
        )
        for order in account["orders"]
    ]
    return TextTable(["Asset", "Value", "Side", "Shares", "Price", "Shares after", "Weight after"], rows)


def before_and_after(account: Json) -> TextTable:
    before = account["before"]
    rows = [
        TextRow(name.capitalize(), [money(before[name]), money(account[name])]) for name in ("value", "cash")
    ]
    for name, title in (
        ("tracking_error_annual", "Tracking error a year"),
        ("volatility_annual", "Volatility a year"),
    ):
        rows.append(TextRow(title, [percent(before[name], 2), percent(account[name], 2)]))
    return TextTable(["Figure", "Before", "After"], rows)


def in_order(result: Json) -> list[Json]:
    """Those that need attention, and then the rest as they were sent."""
    first = {account["id"]: account for account, _ in attention(result)}
    return [*first.values(), *(one for one in result["accounts"] if one["id"] not in first)]


def with_orders(result: Json) -> list[Json]:
    """As many accounts as a report can show the orders of."""
    shown, room = [], MOST_ORDERS
    for account in in_order(result):
        if account["orders"] and (room := room - len(account["orders"]) - 10) >= 0:
            shown.append(account)
    return shown


def by_account(result: Json) -> TextTable:
    rows = []
    for one in in_order(result):
        before = one["before"] or {"cash": one["cash"], "tracking_error_annual": None}
        amounts = (traded([one], "sell"), traded([one], "buy"), one["cost"], before["cash"], one["cash"])
        errors = (percent(each["tracking_error_annual"], 2) for each in (before, one))
        rows.append(
            TextRow(
                one["id"],
                ["error" if one["error"] else str(len(one["orders"])), *map(money, amounts), *errors],
            )
        )
    headings = [
        "Orders",
        "Sold",
        "Bought",
        "Cost",
        "Cash before",
        "Cash after",
        "Tracking error before",
        "After",
    ]
    return TextTable(["Account", *headings], rows)


def totals(result: Json) -> TextTable:
    rows = []
    for one in result["totals"]:
        net = (one["bought"] - one["sold"]) * one["price"]
        cells = [money(net), shares(one["bought"]), shares(one["sold"]), price(one["price"])]
        rows.append(TextRow(one["asset"], cells, Bar(net)))
    return TextTable(["Asset", "Net value", "Shares bought", "Shares sold", "Price"], rows)


def target(result: Json) -> TextTable:
    held = sorted(result["target"]["weights"].items(), key=lambda item: -abs(item[1]))
    return TextTable(
        ["Asset", "Weight"],
        [TextRow(name, [percent(weight, 2)], Bar(weight)) for name, weight in held if weight],
    )


def binding(result: Json) -> TextTable:
    """Each limit that binds, with whom and what it binds."""
    found: dict[str, tuple[dict[str, None], set[str]]] = {}
    for owner, limits in (
        ("", result["target"]["binding"]),
        *((one["id"], one["binding"]) for one in result["accounts"]),
    ):
        for limit in limits:
            subjects, owners = found.setdefault(limit["constraint"], ({}, set()))
            subjects[limit.get("asset") or limit.get("name") or ""] = None
            owners.add(owner)
    rows = []
    for name, (subjects, owners) in found.items():
        named = [subject for subject in subjects if subject]
        cells = [quoted(*named) if named else "", "yes" if "" in owners else "no", f"{len(owners - {''}):,}"]
        rows.append(TextRow(name, cells))
    return TextTable(["Limit", "On", "In the target", "Accounts"], rows)


def main_table(result: Json) -> TextTable:
    return of_account(result["accounts"][0]) if len(result["accounts"]) == 1 else by_account(result)
