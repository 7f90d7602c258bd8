"""Python values as the JSON that a field's schema asks for.

The schema alone says what a frame or a series stands for, so a new field needs no line here. A value that fits no
form passes through as it is, for the request's model to refuse.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from pydantic import BaseModel

from tangency.data.table import listing, repeated
from tangency.errors import InputError, refusal
from tangency.fields.schemas import Outline, Schema
from tangency.interface import frames
from tangency.interface.frames import is_frame, library_of, texts


@dataclass(frozen=True)
class Encoder:
    outline: Outline
    assets: Sequence[str] | None  # the history's columns, which label an array of weights

    def encode(self, value: Any, schemas: Iterable[Schema], place: str) -> Any:
        """`value` in one of the forms that `schemas` allow. `place` names it in messages."""
        forms = [form for schema in schemas for form in self.outline.forms(schema)]
        if isinstance(value, BaseModel):
            return value.model_dump(mode="json")
        if isinstance(value, Mapping):
            return self._object(value, forms, place)
        if is_frame(value):
            return self._frame(value, forms, place)
        if (
            isinstance(value, Iterable)
            and not isinstance(value, str | bytes)
            and getattr(value, "shape", None) != ()
        ):
            return self._sequence(value, forms, place)
        return self._scalar(value, forms, place)

    def _scalar(self, value: Any, forms: list[Schema], place: str) -> Any:
        types = {form.get("type") for form in forms}
        if isinstance(value, np.datetime64):
            value = value.astype("datetime64[D]")
        if isinstance(value, np.generic | np.ndarray):
            value = value.item()
        if value is None:
            return None
        if frames.is_missing(value):  # never null, which would quietly unset a limit
            return float("nan")
        if types == {"array"}:
            return self._sequence([value], forms, place)
        if isinstance(value, date):
            return frames.day_of(value).isoformat()
        if isinstance(value, int) and "string" in types and not types & {"integer", "number", "boolean"}:
            return str(value)  # a column's name
        return value

    def _sequence(self, value: Any, forms: list[Schema], place: str) -> Any:
        if _by_name(forms) and library_of(value) == "pandas":
            return self._mapping(value.index, value.tolist(), forms, place)
        items = [form["items"] for form in forms if "items" in form]
        if _by_name(forms) and not items:
            value = list(value)
            if self.assets is None or len(value) != len(self.assets):
                raise _invalid(
                    place, "name each asset in a dict, or give one value for each column of a frame"
                )
            return self._mapping(self.assets, value, forms, place)
        inner = [form for item in items for form in self.outline.forms(item)]
        if (
            any(form.get("format") == "date" for form in inner)
            and (days := frames.days_of(value)) is not None
        ):
            return days.astype(str).tolist()
        cells = value.tolist() if isinstance(value, np.ndarray) else list(value)
        if all(type(cell) is float for cell in cells):  # a table's row, so be quick
            flags = {0.0: False, 1.0: True} if any(form.get("type") == "boolean" for form in inner) else {}
            return [flags.get(cell, cell) if cell == cell else None for cell in cells]
        return [self.encode(cell, items, f"{place}[{index}]") for index, cell in enumerate(cells)]

    def _mapping(self, keys: Any, values: Sequence[Any], forms: list[Schema], place: str) -> dict[str, Any]:
        names = texts(keys)
        if twice := repeated(names):
            raise _invalid(place, f"{listing(twice)} is named more than once")
        encoded = {}
        for name, value in zip(names, values, strict=True):
            schemas = [form["properties"][name] for form in forms if name in form.get("properties", ())]
            encoded[name] = self.encode(value, schemas or _by_name(forms), f"{place}.{name}")
        return encoded

    def _object(self, value: Mapping[Any, Any], forms: list[Schema], place: str) -> dict[str, Any]:
        forms = [form for form in forms if _agrees(form, value)] or forms
        for form in forms:
            if "assets" in form.get("properties", ()):
                value = self._with_axes(dict(value), form["properties"], place)
                break
        return self._mapping(list(value), list(value.values()), forms, place)

    def _with_axes(self, value: dict[Any, Any], fields: Schema, place: str) -> dict[Any, Any]:
        """Labelled numbers give their object its `assets`, `dates` and `factors`, and are put in their order."""
        for name in [name for name in fields if library_of(value.get(name)) and self._depth(fields[name])]:
            frame = _split(value[name], f"{place}.{name}")
            numbers, columns = frame.values, texts(frame.columns)
            if not is_frame(value[name]) or self._depth(fields[name]) == 1:
                numbers = numbers[:, 0] if len(columns) == 1 else numbers
            else:
                dated = "dates" in fields
                axis = "assets" if dated or _is_square(frame, value) else "factors"
                numbers = numbers[:, _order(value, axis, columns, f"{place}.{name}")]
            rows = _row_labels(value[name], frame)
            if "dates" in fields and frame.rows is not None:
                days = frames.days_of(frame.rows)
                rows = rows if days is None else days.astype(str).tolist()
                value["dates"] = self.encode(value.get("dates", rows), [fields["dates"]], f"{place}.dates")
                numbers = numbers[_order(value, "dates", rows, f"{place}.{name}")]
            elif "dates" not in fields and rows:
                axis = "factors" if set(rows) == set(texts(value.get("factors", ()))) else "assets"
                numbers = numbers[_order(value, axis, rows, f"{place}.{name}")]
            value[name] = numbers
        return value

    def _frame(self, value: Any, forms: list[Schema], place: str) -> Any:
        frame = frames.split(value)
        dated = frame is not None and frame.rows is not None and frames.days_of(frame.rows) is not None
        for form in forms:  # a whole table, such as an external model
            fields = form.get("properties", {})
            tables = [name for name, schema in fields.items() if self._depth(schema) == 2]
            if tables and "assets" in fields and ("dates" in fields) == dated:
                fixed = {name: schema["const"] for name, schema in fields.items() if "const" in schema}
                return self._object(fixed | {tables[0]: value}, [form], place)
        if not _by_name(forms):
            if any(self._depth(form) == 2 for form in forms):
                return self._sequence(_split(value, place).values, forms, place)
            return self._sequence(frames.records(value), forms, place)
        frame = _split(value, place)
        if len(frame.columns) == 1 and not dated and (names := _row_labels(value, frame)):
            return self._mapping(names, frame.values[:, 0].tolist(), forms, place)
        if len(frame.values) == 1:
            return self._mapping(frame.columns, frame.values[0].tolist(), forms, place)
        raise _invalid(place, "give one number for each asset, in one row or in one column")

    def _depth(self, schema: Schema) -> int:
        """1 for a list of numbers or flags, 2 for a table of them, and 0 for anything else."""
        for form in self.outline.forms(schema):
            for item in self.outline.forms(form.get("items", {"type": "null"})):
                if item.get("type") in ("number", "boolean"):
                    return 1
                if self._depth(item) == 1:
                    return 2
        return 0


def _by_name(forms: list[Schema]) -> list[Schema]:
    """The values' schemas, in the forms that are objects with keys of the caller's choosing."""
    return [inner for form in forms if isinstance(inner := form.get("additionalProperties"), dict)]


def _agrees(form: Schema, value: Mapping[Any, Any]) -> bool:
    """Whether the value has only this form's fields, and its `type`."""
    fields = form.get("properties", {})
    stated = [(fields[name]["const"], value[name]) for name in value if "const" in fields.get(name, ())]
    return value.keys() <= fields.keys() and all(isinstance(b, str) and a == b for a, b in stated)


def _split(value: Any, place: str) -> frames.Frame:
    if (frame := frames.split(value)) is None:
        raise _invalid(
            place, "a frame must hold numbers, with at most an index or one column to label its rows"
        )
    return frame


def _row_labels(value: Any, frame: frames.Frame) -> list[str]:
    """Whole numbers in a pandas index may well be names."""
    if frame.rows is not None:
        return texts(frame.rows)
    return texts(value.index) if library_of(value) == "pandas" else []


def _is_square(frame: frames.Frame, value: Mapping[str, Any]) -> bool:
    """Whether a table's columns are assets, as a covariance's are, and not factors."""
    columns = set(texts(frame.columns))
    if "assets" in value:
        return columns == set(texts(value["assets"]))
    if frame.rows is not None:
        return columns == set(texts(frame.rows))
    return len(columns) == len(frame.values)


def _order(value: dict[Any, Any], axis: str, labels: list[str], place: str) -> list[int]:
    """Where each name along the object's `axis` is among `labels`. The first labels to come are the axis."""
    names = value[axis] = texts(value.get(axis, labels))
    if twice := repeated(labels):
        raise _invalid(place, f"{listing(twice)} is named more than once")
    if odd := sorted(set(names) ^ set(labels)):
        raise _invalid(
            place, f"its labels must be the same as `{axis}`, but only one of the two has {listing(odd)}"
        )
    places = {label: index for index, label in enumerate(labels)}
    return [places[name] for name in names]


def _invalid(place: str, reason: str) -> InputError:
    return refusal("invalid_field", f"`{place}`: {reason}.", place)
