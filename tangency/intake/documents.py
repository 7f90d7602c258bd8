"""JSON documents as models, with every fault named and none of the input echoed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from api_schemas.history import History
from tangency.errors import MOST_FAULTS, Fault, InputError
from tangency.fields.schemas import LONGEST_ECHO, Location, outline, unknown_field

Model = TypeVar("Model", bound=BaseModel)

OBJECT = TypeAdapter(dict[str, Any])
FIRST_CONTAINER = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*[\[{]|\{\s*"([^"]*)"\s*:\s*[\[{])')


def parse(model: type[Model], document: bytes) -> Model:
    try:
        return model.model_validate_json(document)
    except ValidationError as error:
        whole = outline(model)
        errors = [{**fault, "loc": tuple(whole.without_labels(fault["loc"]))} for fault in _errors(error)]
        raise InputError(*faults_of(errors, whole.field_names)) from None


def as_object(document: bytes) -> dict[str, Any]:
    try:
        return OBJECT.validate_json(document)
    except ValidationError as error:
        raise InputError(*faults_of(_errors(error))) from None


def is_table(model: type[BaseModel], document: bytes) -> bool:
    """Whether a body of JSON is meant as a table, such as pandas writes, and not as the request itself."""
    if not (start := FIRST_CONTAINER.match(document)):
        return False
    key = (start[1] or b"")[:LONGEST_ECHO].decode(errors="replace")
    is_field = key in model.model_fields | History.model_fields or get_close_matches(key, ["history"], 1, 0.8)
    return not is_field and b'"history"' not in document


def faults_of(errors: Sequence[Mapping[str, Any]], known: Iterable[str] = ()) -> list[Fault]:
    """Pydantic's errors as ours. `known` are field names to suggest in place of an unknown one."""
    return list(dict.fromkeys(_fault(error, known) for error in errors[: MOST_FAULTS + 1]))


def _errors(error: ValidationError) -> list[ErrorDetails]:
    return error.errors(include_url=False, include_context=False, include_input=False)[: MOST_FAULTS + 1]


def _fault(error: Mapping[str, Any], known: Iterable[str]) -> Fault:
    place = _place(error["loc"])
    reason = error["msg"].removeprefix("Value error, ")[: 2 * LONGEST_ECHO].rstrip(".")
    match error["type"]:
        case "json_invalid":
            return Fault(
                "invalid_json", f"{reason}. Send JSON in UTF-8, or a file with its own Content-Type."
            )
        case "extra_forbidden":
            return unknown_field(str(error["loc"][-1]), place, known)
        case "missing":
            return Fault("missing_field", f"`{place}` is required.", place)
        case "date_type" | "date_parsing" | "date_from_datetime_parsing" | "date_from_datetime_inexact":
            reason = "Input should be a day of the calendar, written as YYYY-MM-DD"
    place = place[:LONGEST_ECHO]
    return Fault("invalid_field", f"{f'`{place}`' if place else 'The request'}: {reason}.", place or None)


def _place(location: Location) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")
