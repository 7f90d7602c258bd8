"""A result with every field of its JSON as an attribute, and its numbers labelled.

The shape of a value alone decides how it is shown, so a new field needs no line here.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import from_json

from api_schemas.base import Notice
from api_schemas.kinds import KINDS, Kind
from tangency.interface import display
from tangency.interface.labels import Labels

KEYS = ("name", "id", "asset", "as_of")  # the first that each record has, and no two share, labels a list
INDEXED_BY = {"coefficients": "name", "returns_by_year": "year"}  # all other numbers are by asset


class Context(NamedTuple):
    labels: Labels
    dates: Sequence[date]  # of a backtest's scored periods

    def shown(self, name: str, value: Any) -> Any:
        if isinstance(value, BaseModel):
            return Record(value, self)
        if isinstance(value, dict):
            return self._by_name(name, value)
        if isinstance(value, list) and value and all(isinstance(item, float) for item in value):
            keys, by = self.axis(len(value))
            return self.labels.series(keys, value, name, by)
        if isinstance(value, list) and all(isinstance(item, BaseModel) for item in value):
            return Records(value, self)
        return value

    def axis(self, length: int) -> tuple[Sequence[Any], str]:
        return (self.dates, "date") if len(self.dates) == length else (range(length), "place")

    def table(self, keys: Sequence[Any], by: str, rows: Sequence[Mapping[str, Any]], across: str = "") -> Any:
        names = dict.fromkeys(name for row in rows for name in row)
        return self.labels.frame(keys, {name: [row.get(name) for row in rows] for name in names}, by, across)

    def _by_name(self, name: str, value: dict[str, Any]) -> Any:
        items, by = list(value.values()), _what(name)
        if items and all(isinstance(item, BaseModel) for item in items):
            return self.table(list(value), by, [_plain_fields(item) for item in items])
        return self.labels.series(list(value), items, name, by) if all(map(_is_plain, items)) else value


class Record:
    """An object of the result. Its fields are attributes, and items too."""

    def __init__(self, model: BaseModel, context: Context) -> None:
        self._model, self._context = model, context

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if _has(self._model, name):
            return self._context.shown(name, getattr(self._model, name))
        fields = dict(self._model)
        # A backtest's `returns` are its strategies', and an account list's `orders` its accounts'.
        lists = [one for one in fields.values() if isinstance(one, list) and one and _has(one[0], name)]
        if len(lists) == 1:
            return getattr(Records(lists[0], self._context), name)
        raise AttributeError(f"`{name}` is not among the fields here: {', '.join(fields)}.")

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return getattr(self, name)

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def keys(self) -> list[str]:
        return list(dict(self._model))

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.keys()})

    def to_dict(self) -> dict[str, Any]:
        """As in the JSON."""
        return self._model.model_dump(mode="json")

    def __repr__(self) -> str:
        return display.fields_text(self.to_dict())


class Records:
    """A list of the result's objects. Take one by its place or its name, or a field from all of them."""

    def __init__(self, models: Sequence[BaseModel], context: Context) -> None:
        self._models, self._context = models, context

    def __len__(self) -> int:
        return len(self._models)

    def __iter__(self) -> Iterator[Record]:
        return (Record(model, self._context) for model in self._models)

    def __contains__(self, key: object) -> bool:
        return key in self._keys[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Records | list) and self.to_list() == [_as_json(one) for one in other]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return Records(self._models[key], self._context)
        if hasattr(key, "__index__"):
            return Record(self._models[key], self._context)
        if key not in self._places:
            raise KeyError(key)
        return Record(self._models[self._places[key]], self._context)

    def __getattr__(self, name: str) -> Any:
        """A row for each record; but named portfolios and their returns stand side by side, as columns."""
        if name.startswith("_") or not all(_has(model, name) for model in self._models):
            raise AttributeError(f"`{name}` is not a field of these records.")
        (keys, by), context = self._keys, self._context
        values = [getattr(model, name) for model in self._models]
        present = [value for value in values if value is not None]
        if all(map(_is_plain, present)):
            return context.labels.series(keys, values, name, by)
        if all(isinstance(value, BaseModel) for value in present):
            return context.table(keys, by, [_plain_fields(value) if value else {} for value in values])
        if all(isinstance(value, dict) for value in present):
            rows = [value or {} for value in values]
            if by != "name":
                return context.table(keys, by, rows, _what(name))
            assets = list(dict.fromkeys(asset for row in rows for asset in row))
            columns = {key: [row.get(asset) for asset in assets] for key, row in zip(keys, rows, strict=True)}
            return context.labels.frame(assets, columns, _what(name))
        pairs = [(key, item) for key, value in zip(keys, values, strict=True) for item in value or ()]
        if all(isinstance(item, BaseModel) for _, item in pairs):
            return context.table([key for key, _ in pairs], by, [_plain_fields(item) for _, item in pairs])
        if all(isinstance(item, float) for _, item in pairs) and len({len(one or ()) for one in values}) == 1:
            places, along = context.axis(len(values[0]))
            return context.labels.frame(places, dict(zip(map(str, keys), values, strict=True)), along)
        return values

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(dict(self._models[0]) if self._models else ())})

    def to_list(self) -> list[dict[str, Any]]:
        """As in the JSON."""
        return [record.to_dict() for record in self]

    def to_frame(self) -> Any:
        """A row for each record, and a column for each field that is one number or text."""
        keys, by = self._keys
        rows = [_plain_fields(model) for model in self._models]
        return self._context.table(keys, by, [{n: v for n, v in row.items() if n != by} for row in rows])

    def __repr__(self) -> str:
        keys, by = self._keys
        return display.records_text(
            [{by: key} | _plain_fields(one) for key, one in zip(keys, self._models, strict=True)]
        )

    @cached_property
    def _keys(self) -> tuple[Sequence[Any], str]:
        for field in KEYS:
            keys = [getattr(model, field, None) for model in self._models]
            if None not in keys and len(set(keys)) == len(keys):
                return keys, field
        return range(len(self)), "place"

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {key: place for place, key in enumerate(self._keys[0])}


class Answer(Record):
    """What a call gives. Every field of the result is an attribute; `dir` lists them.

    Numbers by asset or by date are pandas or polars objects. `json` is the result as the API sends it.
    """

    def __init__(self, kind: Kind, json: bytes, labels: Labels) -> None:
        self._kind, self._labels = kind.name, labels
        self.json = json

    @cached_property
    def model(self) -> Any:
        """The result as its pydantic model, with plain dicts and lists."""
        return KINDS[self._kind].result.model_validate_json(
            self.json, extra="allow"
        )  # a service may be newer

    @property
    def warnings(self) -> list[Notice]:
        """What deserves a look before trading."""
        return list(self.model.warnings)

    @property
    def notes(self) -> list[Notice]:
        return list(self.model.notes)

    @property
    def settings(self) -> dict[str, Any]:
        """Every default resolved. As keywords, with the same history, they give the same numbers."""
        return dict(self.to_dict()["settings"])

    def to_dict(self) -> dict[str, Any]:
        return dict(from_json(self.json))

    def __repr__(self) -> str:
        return display.as_text(self.to_dict(), display.MOST_ROWS)

    def _repr_html_(self) -> str:
        return display.as_html(self.to_dict())

    @property
    def _model(self) -> BaseModel:  # type: ignore[override]
        return self.model  # type: ignore[no-any-return]

    @property
    def _context(self) -> Context:  # type: ignore[override]
        return Context(self._labels, getattr(self.model, "dates", None) or ())


def _what(name: str) -> str:
    return INDEXED_BY.get(name, "asset")


def _has(item: object, name: str) -> bool:
    return isinstance(item, BaseModel) and (
        name in type(item).model_fields or name in (item.model_extra or ())
    )


def _is_plain(value: object) -> bool:
    return isinstance(value, float) or not isinstance(value, BaseModel | dict | list)


def _plain_fields(model: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in model if _is_plain(value)}


def _as_json(item: Any) -> Any:
    return item.to_dict() if isinstance(item, Record) else item
