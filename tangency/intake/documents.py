"""JSON documents as models, with every fault named and none of the input echoed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from tangency.errors import MOST_FAULTS, Fault, InputError, refuse_if_any
from tangency.fields.schemas import LONGEST_ECHO, Location, outline, unknown_field
from tangency.limits import Limits

Model = TypeVar("Model", bound=BaseModel)

OTHER_VALUES = 10_000  # besides the history: strategies, constraints and so on
OBJECT = TypeAdapter(dict[str, Any])


def parse(model: type[Model], document: str | bytes) -> Model:
    try:
        return model.model_validate_json(document)
    except ValidationError as error:
        whole = outline(model)
        errors = [{**fault, "loc": tuple(whole.without_labels(fault["loc"]))} for fault in _errors(error)]
        raise InputError(*faults_of(errors, whole.field_names)) from None


def as_object(document: str) -> dict[str, Any]:
    try:
        return OBJECT.validate_json(document)
    except ValidationError as error:
        raise InputError(*faults_of(_errors(error))) from None


def check_size(document: str, limits: Limits) -> None:
    """Parsed values take many times the memory of their text, so count them first."""
    allowance = 3 * limits.max_periods + 10 * limits.max_assets + OTHER_VALUES
    if len(document) > limits.max_cells + allowance:
        values = sum(document.count(mark) for mark in ",[{")
        refuse_if_any(limits.excess("max_cells", values - allowance, "values or more in the JSON"))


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
            return Fault("invalid_json", f"{reason}. Send JSON, or a file with its own Content-Type.")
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
