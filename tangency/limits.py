"""Limits on one request, each checked before the work or the memory is spent."""

from pydantic import BaseModel, PositiveFloat, PositiveInt

from tangency.errors import Fault, refuse_if_any

MIB = 2**20


class Limits(BaseModel):
    max_body_bytes: PositiveInt = 256 * MIB
    max_assets: PositiveInt = 5_000
    max_periods: PositiveInt = 100_000
    max_cells: PositiveInt = 25_000_000
    max_draws: PositiveInt = 100_000
    max_instruments: PositiveInt = 500
    max_accounts: PositiveInt = 10_000
    max_result_bytes: PositiveInt = 256 * MIB
    max_work_seconds: PositiveFloat = 3_600

    def excess(self, setting: str, amount: float, what: str) -> list[Fault]:
        """The fault, if `amount` of `what` is past the limit that `setting` names."""
        limit = getattr(self, setting)
        if amount <= limit:
            return []
        message = (
            f"{amount:,.0f} {what} is past the limit of {limit:,.0f}. "
            f"Ask for less, or raise TANGENCY_{setting.upper()}."
        )
        return [Fault("limit_exceeded", message)]

    def check_shape(self, periods: int, assets: int) -> None:
        refuse_if_any(
            self.excess("max_assets", assets, "assets")
            + self.excess("max_periods", periods, "periods")
            + self.excess("max_cells", periods * assets, "cells")
        )
