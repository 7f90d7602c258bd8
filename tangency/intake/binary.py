"""A history that is numbers already. It travels as a file, bit for bit, and nothing in it is guessed."""

from typing import NamedTuple

import numpy as np
from pydantic_core import to_json
from safetensors import SafetensorError

from api_schemas.history import History
from tangency.data.table import Table, shape_faults
from tangency.errors import refusal, refuse_if_any
from tangency.intake.documents import parse
from tangency.limits import Limits
from tangency.packing import pack, unpack

SIGNATURE = b"\x89TGY\r\n\x00\x01"  # the last byte is the format's version
FIRST_DAY, LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")


class Matrix(NamedTuple):
    assets: list[str]
    dates: "np.typing.NDArray[np.datetime64] | None"  # datetime64[D]
    values: "np.typing.NDArray[np.float64]"  # periods x assets; NaN is missing

    def to_bytes(self) -> bytes:
        days = {} if self.dates is None else {"dates": self.dates.view(np.int64)}
        return SIGNATURE + pack(self.assets, {"values": self.values, **days})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Matrix":
        try:
            assets, arrays = unpack(content.removeprefix(SIGNATURE))
            values, days = arrays["values"], arrays.get("dates")
            sound = isinstance(assets, list) and values.dtype == np.float64 and values.ndim == 2
            sound = sound and (days is None or (days.dtype == np.int64 and days.ndim == 1))
        except (SafetensorError, KeyError, ValueError, TypeError, AttributeError, RecursionError):
            sound = False
        if not sound:
            raise refusal("unreadable_file", "The binary history is damaged. Send it again.")
        return cls(assets, None if days is None else days.view("datetime64[D]"), values)

    def table(self, limits: Limits) -> Table:
        """Checked as a history in JSON is."""
        periods, columns = self.values.shape
        limits.check_shape(periods, max(columns, len(self.assets)))
        parse(History, to_json({"assets": self.assets}))
        if columns != len(self.assets) or (self.dates is not None and len(self.dates) != periods):
            dates = None if self.dates is None else range(len(self.dates))
            refuse_if_any(shape_faults("history", [range(columns)] * periods, self.assets, dates))
        if (
            self.dates is not None
            and not (valid := (self.dates >= FIRST_DAY) & (self.dates <= LAST_DAY)).all()
        ):
            message = f"Row {valid.argmin() + 1} has no date of the calendar. Correct it, or drop the row."
            raise refusal("bad_date", message, "history.dates")
        return Table(tuple(self.assets), self.dates, self.values).checked()
