"""An answer's numbers, in the caller's own library and under the caller's own labels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Labels:
    library: str | None = None  # of the history; with none, pandas is used where it is installed
    columns: Sequence[Any] = ()  # which may be numbers, where a result has their text
    rows: Any = None  # which may be periods or have a time zone, where a result has their `days`
    days: Any = None
    header: Any = None  # `columns` as the frame has them

    def series(self, keys: Sequence[Any], values: Sequence[Any], name: str, by: str) -> Any:
        """One value for each key. `by` says what the keys are."""
        if pandas := self._pandas:
            return pandas.Series(_with_nan(values), self._index(keys, by), name=name)
        if self.library == "polars":
            return self.frame(keys, {name: values}, by)
        return dict(zip(self._own(keys, by), values, strict=True))

    def frame(
        self, keys: Sequence[Any], columns: Mapping[str, Sequence[Any]], by: str, across: str = ""
    ) -> Any:
        """A row for each key. `across` says what the columns are."""
        if pandas := self._pandas:
            frame = pandas.DataFrame(dict(enumerate(map(_with_nan, columns.values()))), self._index(keys, by))
            return frame.set_axis(self._own(list(columns), across), axis=1)
        import polars as pl

        while by in columns:
            by += "_"
        return pl.DataFrame({by: keys, **columns}, strict=False)

    @property
    def _pandas(self) -> Any:
        if self.library != "polars":
            with suppress(ImportError):
                import pandas

                return pandas
        return None

    def _own(self, keys: Sequence[Any], by: str) -> Sequence[Any]:
        own = {str(column): column for column in self.columns if not isinstance(column, str)}
        return [own.get(key, key) for key in keys] if own and by == "asset" else keys

    def _index(self, keys: Sequence[Any], by: str) -> Any:
        if self.library == "pandas" and self.header is not None and by == "asset" and keys == self.columns:
            return self.header.view()  # much quicker than a new one
        if not (keys and isinstance(keys[0], date)):
            return self._pandas.Index(self._own(keys, by), name=by)
        days = np.array([str(key) for key in keys], "datetime64[D]")
        if self.days is not None and np.isin(days, self.days).all():
            order = np.argsort(self.days)
            return self.rows[order[self.days.searchsorted(days, sorter=order)]]
        return self._pandas.DatetimeIndex(days, name=by)


def _with_nan(values: Sequence[Any]) -> Any:
    """A column of nothing but nulls is still one of numbers."""
    if all(value is None or type(value) is float for value in values):
        return np.array(values, np.float64)
    return values
