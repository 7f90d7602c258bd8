"""What a table's numbers are, and which of them to use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal, Self

RISK_FREE_FIELDS = ("risk_free_column", "risk_free_annual", "risk_free")


@dataclass(frozen=True)
class Meaning:
    """What the numbers of a table are. None is not stated. docs/histories.md explains each field."""

    kind: Literal["returns", "excess_returns", "log_returns", "prices"] | None = None
    unit: Literal["decimal", "percent"] | None = None
    periods_per_year: float | None = None
    risk_free_column: str | None = None
    risk_free_annual: float | None = None
    risk_free_kind: Literal["returns", "yield", "prices"] | None = None
    risk_free_unit: Literal["decimal", "percent"] | None = None
    percent_columns: Sequence[str] | None = None
    splits: Literal["adjust", "accept"] | None = None
    split_ratios: Sequence[str] | None = None
    accept: Sequence[str] | None = None

    @classmethod
    def of(cls, source: object) -> Self:
        """From any object with some of these fields, such as a request's history."""
        return cls(**{name: getattr(source, name, None) for name in cls.__dataclass_fields__})

    @property
    def stated(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def overlaid(self, upper: "Meaning") -> Self:
        return replace(self, **upper.stated)


@dataclass(frozen=True)
class Options(Meaning):
    """A request's meaning, with the columns and rows that it selects."""

    dataset: str | None = None
    risk_free: Sequence[float] | None = None
    dates: Sequence[date] | None = None  # of `risk_free`, if it is not in the table's order
    include: Sequence[str] | None = None
    exclude: Sequence[str] | None = None
    start: date | None = None
    end: date | None = None
    frequency: Literal["weekdays", "weekly", "monthly", "quarterly", "yearly"] | None = None

    @property
    def has_rate(self) -> bool:
        return any(getattr(self, name) is not None for name in RISK_FREE_FIELDS)

    def with_defaults(self, stored: Meaning) -> "Options":
        """These options over a table's own meaning. A rate given here replaces the table's, in any form."""
        defaults = stored.stated
        if any(getattr(self, name) not in (None, defaults.get(name)) for name in RISK_FREE_FIELDS):
            defaults = {name: value for name, value in defaults.items() if not name.startswith("risk_free")}
        if self.frequency:  # a stored number is that of the rows
            defaults.pop("periods_per_year", None)
        both: dict[str, Any] = {
            name: [*dict.fromkeys([*defaults.get(name, ()), *self.stated.get(name, ())])]
            for name in ("accept", "split_ratios")
        }
        return Options(**defaults | self.stated | both)
