"""The simple fields of a request, given as text: `max_weight=0.6` for `constraints.max_weight`.

They are read off the models' JSON schemas, so a new field needs no line here.
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from tangency.errors import MOST_FAULTS, Fault
from tangency.intake.documents import unknown_field
from tangency.intake.schemas import Outline, Schema, outline

Fields = Sequence[tuple[str, str]]

SECTIONS = ("history", "constraints")  # whose fields are given without a prefix
TABLE_FIELDS = {("history", name) for name in ("assets", "dates", "values")}
SCALARS = ("string", "integer", "number", "boolean")


@dataclass(frozen=True)
class SimpleField:
    path: tuple[str, ...]
    description: str
    forms: list[Schema]  # of the value, or of each item if it is a list
    is_list: bool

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


@cache
def simple_fields(model: type[BaseModel]) -> dict[str, SimpleField]:
    whole = outline(model)
    return {field.path[-1]: field for field in _walk(whole, whole.root, ())}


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


def _put(field: SimpleField, document: dict[str, Any], texts: list[str]) -> list[Fault]:
    *sections, name = field.path
    for section in sections:
        document = document.setdefault(section, {})
        if not isinstance(document, dict):
            return [Fault("invalid_field", f"`{section}` must be an object.", section)]
    if name in document or (len(texts) > 1 and not field.is_list):
        return [Fault("repeated_field", f"`{name}` is given more than once. Give it once.", name)]
    if not field.is_list:
        document[name] = field.value(texts[0])
        return []
    try:  # as a line of CSV, so that a name with a comma can be quoted
        items = [item for text in texts for item in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error:
        return [Fault("invalid_field", f"`{name}` must be one line of comma-separated values.", name)]
    document[name] = [field.value(item) for item in items]
    return []


def _walk(whole: Outline, model: Schema, path: tuple[str, ...]) -> Iterator[SimpleField]:
    for name, schema in model["properties"].items():
        place = (*path, name)
        forms = whole.forms(schema)
        items = [item for form in forms if "items" in form for item in whole.forms(form["items"])]
        if not path and name in SECTIONS:
            yield from _walk(whole, forms[0], place)
        elif place not in TABLE_FIELDS and (scalars := _scalars(items or forms)):
            yield SimpleField(place, schema.get("description", ""), scalars, is_list=bool(items))


def _scalars(forms: list[Schema]) -> list[Schema]:
    # Without defaults, which /docs would otherwise send beside the same fields of a JSON body.
    notes = ("default", "description", "title", "examples")
    return [
        {key: value for key, value in form.items() if key not in notes}
        for form in forms
        if form.get("type") in SCALARS
    ]
