"""Finding one's way in a model's JSON schema."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any

from pydantic import BaseModel

from tangency.errors import Fault

Schema = dict[str, Any]
Location = Sequence[str | int]

LONGEST_ECHO = 300


class Outline:
    def __init__(self, root: Schema) -> None:
        self.root = root
        self._definitions: dict[str, Schema] = root.get("$defs", {})
        parts = [root, *self._definitions.values()]
        self.field_names = frozenset(name for part in parts for name in part.get("properties", ()))

    def forms(self, schema: Schema) -> list[Schema]:
        """The alternatives that a schema allows, besides null."""
        if "$ref" in schema:
            return self.forms(self._definitions[schema["$ref"].rpartition("/")[2]])
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return [form for option in options for form in self.forms(option)]
        return [] if schema.get("type") == "null" else [schema]

    def without_labels(self, location: Location) -> Iterator[str | int]:
        """An error's location as the caller wrote it: pydantic adds a label for each union's member."""
        forms, steps = [self.root], iter(location)
        for step in steps:
            yield step
            inner = (
                form.get("items") or form.get("properties", {}).get(step) or form.get("additionalProperties")
                for form in forms
            )
            forms = self.forms(next((schema for schema in inner if isinstance(schema, dict)), {}))
            if len(forms) > 1:
                next(steps, None)


@cache
def outline(model: type[BaseModel]) -> Outline:
    return Outline(model.model_json_schema())


def unknown_field(name: str, place: str, known: Iterable[str]) -> Fault:
    nearest = get_close_matches(name[:LONGEST_ECHO], set(known) - {name}, n=1)
    remedy = f"Did you mean `{nearest[0]}`?" if nearest else "/docs lists the fields."
    place = place[:LONGEST_ECHO]
    return Fault("unknown_field", f"`{place}` is not a field here. {remedy}", place)
