"""A request's accounts, when a file gives their holdings."""

from collections.abc import Collection

from api_schemas.files import FileOptions
from api_schemas.rebalances import Account, AccountsFileOptions, RebalanceRequest
from tangency.data.table import listing, repeated
from tangency.errors import refusal
from tangency.files import File
from tangency.files.positions import read_statement
from tangency.limits import Limits


def with_statement(
    request: RebalanceRequest, file: File, options: FileOptions, assets: Collection[str], limits: Limits
) -> RebalanceRequest:
    """The file's accounts, and then the request's others. One that is in both takes its limits from the request."""
    own = AccountsFileOptions.model_construct(
        **{name: getattr(request, name) for name in AccountsFileOptions.model_fields}
    )
    statement, listed = (
        read_statement(file, own, options, assets, limits),
        {one.id: one for one in request.accounts},
    )
    twice = repeated(one.id for one in request.accounts)
    twice += [
        name for name, one in listed.items() if name in statement.accounts and (one.positions or one.cash)
    ]
    if twice:
        message = (
            f"The account {listing(twice)} is given twice. An entry of `accounts` may add limits to an account of "
            "the file, but no `positions` or `cash`."
        )
        raise refusal("repeated_account", message, "accounts")
    # Or a slip in an id would leave the file's account to trade without its limits.
    if strays := [
        name
        for name, one in listed.items()
        if name not in statement.accounts and not (one.positions or one.cash)
    ]:
        message = f"`accounts` has limits for {listing(strays)}, which is not in the accounts file. Correct or drop it."
        raise refusal("unknown_account", message, "accounts")
    accounts = [
        (listed.pop(name, None) or Account(id=name)).model_copy(
            update={"cash": float(holder.cash), "positions": holder.positions, "unread": holder.unread}
        )
        for name, holder in statement.accounts.items()
    ]
    prices = statement.prices | request.statement_prices
    return request.model_copy(update={"accounts": [*accounts, *listed.values()], "statement_prices": prices})
