"""The prices that orders are made at: the request's, else the history's last, else a statement's."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from api_schemas.rebalances import RebalanceSettings
from tangency.data.history import History
from tangency.data.table import listing
from tangency.errors import Fault
from tangency.notices import Notice

# Two prices of one asset that differ by this factor suggest a split, or another currency or unit.
FAR_APART = 1.2


def _as_quoted(price: float) -> float:
    """Without the noise that a file's prices have from arithmetic, or from single precision as Yahoo's do."""
    if (short := float(f"{price:.12g}")) == price or price > 1e12:
        return short
    return float(str(np.float32(price))) if float(np.float32(price)) == price else short


class Prices:
    def __init__(self, settings: RebalanceSettings, history: History) -> None:
        self.settings, self.history = settings, history
        quotes = history.last_prices
        self.latest = max(
            (quote.date for name in history.assets if (quote := quotes.get(name)) and quote.date),
            default=None,
        )
        self.last = {name: _as_quoted(quote.price) for name, quote in quotes.items()}
        fresh = {name: price for name, price in self.last.items() if not self._is_old(name)}
        self.current = settings.statement_prices | fresh | settings.prices

    @cached_property
    def known(self) -> dict[str, float]:
        """The current ones and the stale, which may value a position but never price an order."""
        return self.last | self.current

    def faults(self, names: Collection[str], why: str) -> Iterator[Fault]:
        """For those of these assets that cannot be traded. `why` says why they would be."""
        lacking = [name for name in names if name not in self.current]
        if missing := [name for name in lacking if name not in self.last]:
            cause = "" if self.last else " The history is not of prices."
            message = f"There is no price for {listing(missing)}, {why}.{cause} Give it in `prices`."
            yield Fault("missing_price", message, "prices")
        if stale := [name for name in lacking if name in self.last]:
            day = self.history.last_prices[stale[0]].date
            when = f": that of {stale[0]!r} is of {day}, and the history ends on {self.latest}" if day else ""
            message = f"The last price is stale for {listing(stale)}, {why}{when}. Give today's in `prices`."
            yield Fault("stale_price", message, "prices")

    def notices(self) -> Iterator[Notice]:
        for source, others in (
            ("the history's last", self.last),
            ("the statement's", self.settings.statement_prices),
        ):
            far = [
                name
                for name, price in others.items()
                if not 1 / FAR_APART < self.known[name] / price < FAR_APART
            ]
            if far:
                message = (
                    f"The price used is far from {source} for {listing(far)}: {self.known[far[0]]:g} against "
                    f"{others[far[0]]:g} for {far[0]!r}. Check for a split, or another currency or unit."
                )
                yield Notice("prices_differ", message, far)

    def _is_old(self, name: str) -> bool:
        day, column = self.history.last_prices[name].date, self.history.columns.get(name)
        if day and self.latest:
            return day < self.latest
        return column is not None and not self.history.priced[-1, column]
