"""A table of text, with the bars and shades that a report may add."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Bar(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class TextRow:
    name: str
    cells: list[str]
    bar: Bar | None = None
    shades: Sequence[float] = ()  # of each cell, from -1 to 1


@dataclass(frozen=True)
class TextTable:
    headings: list[str]
    rows: list[TextRow]

    @property
    def extent(self) -> tuple[float, float]:
        """The ends of the scale that the bars share, which includes 0."""
        ends = [0.0, *(end for row in self.rows for end in row.bar or () if end is not None)]
        return min(ends), max(ends) if any(ends) else 1.0
