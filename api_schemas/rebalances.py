"""Orders for accounts that follow one target. Prices, cash and the history are all in one currency."""

from datetime import date
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from api_schemas.base import Input, Notice, Output
from api_schemas.constraints import Constraints
from api_schemas.examples import example
from api_schemas.files import DecimalMark
from api_schemas.history import Name, Names
from api_schemas.requests import CostSettings, RefitSettings, Request
from api_schemas.results import Answer, Binding, Excluded, Portfolio, Weights
from api_schemas.strategies import Strategy

Money = Annotated[float, Field(ge=-1e15, le=1e15)]
Price = Annotated[float, Field(ge=1e-12, le=1e12)]
LotSize = Annotated[float, Field(ge=0, le=1e12)]


class Account(Input):
    """What one account holds, and its own limits."""

    id: Name
    """Its name, which no other account has."""
    cash: Money = 0
    """Its cash, after any deposit. A withdrawal is taken off, and may leave this negative."""
    positions: dict[Name, Money] = {}
    """Its shares of each asset; negative is short."""
    constraints: Constraints | None = None
    """Limits that hold as well as the request's, as shares of its value after costs."""
    frozen: Names = []
    """Assets that are neither bought nor sold."""
    no_buy: Names = []
    """Assets that are not bought."""
    no_sell: Names = []
    """Assets that are not sold."""
    min_cash: Money = 0
    """The least cash after orders and costs. Negative allows it to borrow."""
    unread: Annotated[str, Field(max_length=1000)] | None = None
    """Why its rows in the accounts file could not be read. The account then has this error, and no orders."""


class RebalanceSettings(CostSettings, RefitSettings):
    strategy: Strategy = "robust"
    """A rule's name, `robust`, `paper`, or an object. Unset, it is `robust`, and long-only."""
    accounts: Annotated[list[Account], Field(fail_fast=True)] = []
    """The accounts. They may come as a file too, with a row for each position."""
    prices: dict[Name, Price] = {}
    """The price of a share. An asset that is not here has its last price in a history of prices."""
    statement_prices: dict[Name, Price] = {}
    """Prices for the assets that have no other, such as those in the accounts file."""
    lot_size: LotSize = 1
    """The shares in a lot. 0 allows fractions."""
    lot_sizes: dict[Name, LotSize] = {}
    """That of some assets, in place of `lot_size`."""
    min_order_value: Annotated[Money, Field(ge=0)] = 0
    """No order is worth less."""


class AccountsFileOptions(Input):
    """How to read the accounts file. None of these is needed unless an error names it."""

    account_column: Name | None = None
    """The column of the accounts file that names the account."""
    symbol_column: Name | None = None
    """The column of the accounts file that names the asset."""
    quantity_column: Name | None = None
    """The column of the accounts file that holds the shares."""
    cash_assets: Names | None = None
    """The names in the accounts file that mean cash; by default such as `Cash` and `USD`."""
    repeated_rows: Literal["sum"] | None = None
    """`sum` adds up an account's rows for one asset, such as its tax lots."""
    accounts_sheet: Name | None = None
    """The sheet that holds the accounts, in place of `sheet`."""
    accounts_decimal_mark: DecimalMark | None = None
    """The decimal mark of the accounts file, in place of `decimal_mark`."""


class RebalanceRequest(AccountsFileOptions, RebalanceSettings, Request):
    """Orders in whole lots that bring each account to one target."""

    kind: ClassVar[str] = "rebalances"
    model_config = example(
        strategy="risk-parity",
        prices={"Stocks": 530.1, "Bonds": 94.2, "Gold": 215.4},
        cost_bps=5,
        accounts=[{"id": "a-17", "cash": 25_000, "positions": {"Stocks": 310}}],
    )


class Order(Output):
    asset: str
    """The asset."""
    side: Literal["sell", "buy"]
    """Whether it is sold or bought."""
    quantity: int | float
    """The shares, above 0. They are whole lots, unless the order closes a position."""
    price: float
    """The price of a share."""
    value: float
    """The quantity times the price, to the nearest cent, before costs."""


class AccountError(Output):
    """Why an account has no orders."""

    code: str
    """A stable name for this kind of error."""
    message: str
    """The cause, and what would settle it."""
    field: str | None
    """The field at fault, if it is one."""


class Before(Output):
    """An account as it was sent."""

    value: float
    """Its positions and its cash."""
    cash: float
    """Its cash."""
    tracking_error_annual: float
    """The volatility of its difference from the target."""
    volatility_annual: float
    """Its volatility."""


class RebalancedAccount(Output):
    """An account after its orders. One with an `error` has none, and is as it was sent."""

    id: str
    """Its name."""
    orders: list[Order]
    """The sales and then the purchases, each from the largest."""
    positions: dict[str, int | float]
    """The shares of each asset held."""
    cash: float
    """The cash left."""
    cost: float
    """What the orders cost, to the nearest cent."""
    value: float | None
    """The positions and the cash."""
    weights: Weights
    """Each position's share of that value."""
    turnover: float | None
    """The value of the orders, as a share of that value."""
    tracking_error_annual: float | None
    """The volatility of its difference from the target."""
    volatility_annual: float | None
    """Its volatility."""
    before: Before | None
    """The same figures before the orders."""
    binding: list[Binding]
    """The limits that its weights sat on before they were rounded."""
    warnings: list[Notice]
    """What deserves a look before trading, such as a lower limit that whole lots cannot meet."""
    error: AccountError | None
    """Why it could not be rebalanced."""


class Total(Output):
    """The orders for one asset, over all accounts."""

    asset: str
    """The asset."""
    bought: int | float
    """The shares bought."""
    sold: int | float
    """The shares sold."""
    price: float
    """The price of a share."""


class RebalanceTarget(Portfolio):
    """The weights that every account follows, within the request's constraints."""

    name: str
    """The strategy."""
    volatility_annual: float
    """Their volatility, under the covariance that tracking errors are measured by."""
    binding: list[Binding]
    """The limits that they sit on."""


class RebalanceResult(Answer):
    """One target, and each account's orders."""

    kind: Literal["rebalances"] = "rebalances"
    """The kind of result."""
    as_of: date | None
    """The date of the last return used."""
    target: RebalanceTarget
    """What the accounts follow."""
    accounts: list[RebalancedAccount]
    """The accounts, in the order sent."""
    totals: list[Total]
    """The orders by asset, from the largest in value."""
    excluded: list[Excluded]
    """Assets left out for their data."""
    settings: RebalanceSettings
    """The request with every default resolved. With the same history, it gives the same orders."""
