"""A request's fields by their bare names, and the simple ones as text: `max_weight=0.6` for `constraints.max_weight`.

They are read off the models' JSON schemas, so a new field needs no line here.
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from tangency.errors import MOST_FAULTS, Fault, InputError, refusal
from tangency.fields.schemas import Outline, Schema, outline, unknown_field

Fields = Sequence[tuple[str, str]]

SECTIONS = ("history", "constraints")  # whose fields are given without a prefix
TABLE_FIELDS = {("history", name) for name in ("assets", "dates", "values")}
SCALARS = ("string", "integer", "number", "boolean")


@dataclass(frozen=True)
class RequestField:
    path: tuple[str, ...]
    description: str
    default: object
    forms: list[Schema]  # the simple ones: of the value, or of each item if it is a list
    is_list: bool
    takes_objects: bool  # or tables, which only JSON can spell

    @property
    def schema(self) -> Schema:
        scalar = self.forms[0] if len(self.forms) == 1 else {"anyOf": self.forms}
        return {"type": "array", "items": scalar} if self.is_list else scalar

    def value(self, text: str) -> object:
        """Text that is not of the field's type stays text, for the model to refuse."""
        types = {form["type"] for form in self.forms}
        if "boolean" in types and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if types & {"integer", "number"}:
            for number in (int, float):
                with suppress(ValueError):
                    return number(text)
        return text

    def items(self, text: str) -> list[object]:
        """As a line of CSV, so that a name with a comma can be quoted."""
        try:
            return [self.value(item) for item in next(csv.reader([text], skipinitialspace=True))]
        except csv.Error:
            name = self.path[-1]
            raise refusal(
                "invalid_field", f"`{name}` must be one line of comma-separated values.", name
            ) from None

    def put(self, document: dict[str, Any], value: object) -> list[Fault]:
        """Set the field in its section of the document, unless it is there already."""
        *sections, name = self.path
        for section in sections:
            document = document.setdefault(section, {})
            if not isinstance(document, dict):
                return [Fault("invalid_field", f"`{section}` must be an object.", section)]
        if name in document:
            return [repeated_field(name)]
        document[name] = value
        return []


@cache
def request_fields(model: type[BaseModel]) -> dict[str, RequestField]:
    """Every field by its bare name. The request's own hides one of the same name in a section."""
    whole = outline(model)
    fields = list(_walk(whole, whole.root, ()))
    return {field.path[-1]: field for field in sorted(fields, key=lambda field: -len(field.path))}


@cache
def simple_fields(model: type[BaseModel]) -> dict[str, RequestField]:
    fields = request_fields(model).items()
    return {name: field for name, field in fields if field.forms and field.path not in TABLE_FIELDS}


def repeated_field(name: str) -> Fault:
    return Fault("repeated_field", f"`{name}` is given more than once. Give it once.", name)


def fill(targets: Mapping[type[BaseModel], dict[str, Any]], fields: Fields) -> list[Fault]:
    """Put each field into the document of the model that has it, and name those that have no place."""
    known = {
        name: (field, document)
        for model, document in targets.items()
        for name, field in simple_fields(model).items()
    }
    texts: dict[str, list[str]] = {}
    for name, text in fields:
        texts.setdefault(name, []).append(text)
    faults = [
        unknown_field(name, name, known) for name in [n for n in texts if n not in known][: MOST_FAULTS + 1]
    ]
    for name in texts:
        if name in known:
            faults += _put(*known[name], texts[name])
    return faults


def _put(field: RequestField, document: dict[str, Any], texts: list[str]) -> list[Fault]:
    if not field.is_list:
        return [repeated_field(field.path[-1])] if texts[1:] else field.put(document, field.value(texts[0]))
    try:
        return field.put(document, [item for text in texts for item in field.items(text)])
    except InputError as error:
        return list(error.faults)


def _walk(whole: Outline, model: Schema, path: tuple[str, ...]) -> Iterator[RequestField]:
    for name, schema in model["properties"].items():
        place = (*path, name)
        forms = whole.forms(schema)
        items = [item for form in forms if "items" in form for item in whole.forms(form["items"])]
        if not path and name in SECTIONS:
            yield from _walk(whole, forms[0], place)
        else:
            scalars, notes = _scalars(items or forms), (schema.get("description", ""), schema.get("default"))
            yield RequestField(place, *notes, scalars, bool(items), len(scalars) < len(items or forms))


def _scalars(forms: list[Schema]) -> list[Schema]:
    # Without defaults, which /docs would otherwise send beside the same fields of a JSON body.
    notes = ("default", "description", "title", "examples")
    return [
        {key: value for key, value in form.items() if key not in notes}
        for form in forms
        if form.get("type") in SCALARS
    ]
