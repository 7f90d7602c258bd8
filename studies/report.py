"""A study's output: `report.md`, with each table also as a CSV file at full precision."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

from matplotlib.figure import Figure

Rows = Mapping[str, Mapping[str, float | None]]  # by row, then by column


class Report:
    def __init__(self, folder: Path, title: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.path = folder, folder / "report.md"
        self.path.write_text(f"# {title}\n", encoding="utf-8")

    def text(self, paragraph: str) -> None:
        with self.path.open("a", encoding="utf-8") as page:
            page.write(f"\n{paragraph}\n")

    def section(self, title: str, note: str) -> None:
        self.text(f"## {title}\n\n{note}")

    def table(self, name: str, caption: str, rows: Rows, style: str = ".3f") -> None:
        """A figure that does not exist is an empty cell."""
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        cells = {label: [row.get(column) for column in columns] for label, row in rows.items()}
        with (self.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["", *columns], *([label, *row] for label, row in cells.items())])
        lines = [
            ["", *columns],
            ["---", *["---:"] * len(columns)],
            *(
                [label, *("" if value is None else format(value, style) for value in row)]
                for label, row in cells.items()
            ),
        ]
        self.text(f"{caption} ([CSV]({name}.csv)):")
        self.text("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def plot(self, name: str, figure: Figure) -> None:
        figure.savefig(self.folder / f"{name}.png", dpi=140)
        self.text(f"![{figure.get_suptitle()}]({name}.png)")

    def warnings(self, messages: Iterable[str]) -> None:
        listed = "\n".join(f"- {message}" for message in dict.fromkeys(messages))
        self.section("Warnings from the service", listed or "None.")
