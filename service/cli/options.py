"""The request fields that are options too. Their text goes to the intake, which checks it as it does a query."""

import re
from collections.abc import Iterable, Iterator, Mapping
from inspect import Parameter
from typing import Annotated, Any

import typer

Panels = dict[str, dict[str, str]]

FLAGS = ("long_only", "with_weights")
ALIASES = {"strategies": ["--strategy"]}

# Written out, since reading them off the request models would load the numerics just to show the help.
SHARED: Panels = {
    "Estimation": {
        "window": "Periods per estimate.",
        "refit_every": "Periods between refits; by default about a month.",
        "factors": "The assets that `dm` treats as factors, with commas; '' for none.",
    },
    "Constraints, as shares of capital: 0.05 is 5%": {
        "long_only": "No weight is negative.",
        "min_weight": "The least weight of every asset.",
        "max_weight": "The greatest weight of every asset.",
        "max_gross": "The greatest sum of absolute weights.",
        "max_turnover": "The greatest sum of absolute changes in weight at a refit.",
    },
    "History": {
        "kind": "returns, log_returns or prices.",
        "unit": "decimal or percent.",
        "periods_per_year": "By default, inferred from the dates.",
        "risk_free_column": "The column of risk-free returns to subtract.",
        "risk_free_annual": "Or a constant rate a year, as a decimal.",
        "include": "Use only these assets, with commas.",
        "exclude": "Leave out these assets, with commas.",
        "start": "The first date to use, as YYYY-MM-DD.",
        "end": "The last date to use.",
    },
    "Files, if an error asks": {
        "sheet": "The workbook's sheet.",
        "date_column": "The column of dates.",
        "date_format": "Such as DD/MM/YYYY.",
        "asset_column": "In a long file, the column that names the asset.",
        "value_column": "The column to read, such as Close.",
        "layout": "`wide` makes every column an asset.",
        "decimal_mark": "point or comma.",
        "encoding": "Such as shift_jis.",
    },
}
PANELS: dict[str, Panels] = {
    "weights": {"Strategy": {"strategy": "robust (the default), paper, or a rule such as min-c."}, **SHARED},
    "backtests": {
        "Strategies": {
            "strategies": "Names, with commas; by default robust and its instruments. Equal weights are added.",
            "benchmark": "What the others are tested against; by default ew.",
            "cost_bps": "The cost of trading, in basis points; by default 10.",
            "gamma": "Risk aversion of the certainty equivalent; by default 3.",
            "score_from": "The first scored date.",
            "with_weights": "Keep each refit's weights and coefficients, for the JSON and the report.",
        },
        **SHARED,
    },
}


def parameters(kind: str) -> Iterator[Parameter]:
    """The options of the route `kind`, as Typer would read them from a function."""
    for panel, fields in PANELS[kind].items():
        for name, text in fields.items():
            metavar = "" if name in FLAGS else "VALUE"
            option = typer.Option(
                _option(name), *ALIASES.get(name, ()), help=text, metavar=metavar, rich_help_panel=panel
            )
            # A list, so that an option given twice is refused and not silently overridden.
            annotation: Any = Annotated[bool if name in FLAGS else list[str] | None, option]
            yield Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def as_fields(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, text)
        for name, value in values.items()
        for text in (["true"] if value is True else value or [])
    ]


def named_in(messages: Iterable[str], kind: str) -> list[str]:
    """The options for the fields that these messages name."""
    named = re.findall(r"`(?:history\.|constraints\.)?(\w+)[`=]", " ".join(messages))
    return [_option(name) for fields in PANELS[kind].values() for name in fields if name in named]


def _option(field: str) -> str:
    return f"--{field.replace('_', '-')}"
