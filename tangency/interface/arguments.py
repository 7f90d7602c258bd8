"""A call's arguments as a question. The keywords are the request's fields, and are checked with it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from api_schemas.datasets import Dataset
from api_schemas.files import FileOptions
from api_schemas.rebalances import Account
from tangency.errors import refusal, refuse_if_any
from tangency.fields import SECTIONS, request_fields
from tangency.fields.schemas import outline, unknown_field
from tangency.interface.frames import as_csv, is_frame
from tangency.interface.histories import source_of
from tangency.interface.labels import Labels
from tangency.interface.question import Question
from tangency.interface.values import Encoder


def question_of(model: type[BaseModel], history: Any, keywords: Mapping[str, Any]) -> tuple[Question, Labels]:
    """The question that asks for `model`, and the labels for its answer."""
    given = {name: value for name, value in keywords.items() if value is not None}
    options = [(name, str(given.pop(name))) for name in FileOptions.model_fields if name in given]
    if isinstance(history, Dataset):
        history = {"dataset": history.id}
    if isinstance(history, Mapping | BaseModel):
        given["history"], history = history, None
    accounts = _accounts_file(given.get("accounts")) if "accounts" in model.model_fields else None
    if accounts:
        del given["accounts"]
    document = _nested(model, given)
    section = document.setdefault("history", {})
    if history is None and (is_frame(section.get("values")) or hasattr(section.get("values"), "ndim")):
        history = section.pop("values")
    source = source_of(history, section, bool(options))
    whole = outline(model)
    encoder = Encoder(whole, [str(column) for column in source.labels.columns] or None)
    fields = whole.root["properties"]
    encoded = {name: encoder.encode(value, [fields[name]], name) for name, value in document.items()}
    if not (section or source.files or source.matrix):
        del encoded["history"]
    try:
        return Question(to_json(encoded), source.files, options, source.matrix, accounts), source.labels
    except PydanticSerializationError as error:
        raise refusal("invalid_field", f"An argument cannot be sent: {error}.") from None


def _accounts_file(accounts: Any) -> tuple[str | None, bytes] | None:
    """A path, or a frame with a row for each position. One with a row for each account has `positions`."""
    if isinstance(accounts, str | PathLike):
        return Path(accounts).name, Path(accounts).expanduser().read_bytes()
    if is_frame(accounts) and not set(accounts.columns) <= Account.model_fields.keys():
        return None, as_csv(accounts)
    return None


def _nested(model: type[BaseModel], keywords: dict[str, Any]) -> dict[str, Any]:
    """The fields of `history` and `constraints` may come flat, or in their section, but not in both."""
    document: dict[str, Any] = {}
    for name in [name for name in SECTIONS if name in keywords and name in model.model_fields]:
        if not isinstance(section := keywords.pop(name), Mapping | BaseModel):
            raise refusal("invalid_field", f"`{name}` must be a dict.", name)
        document[name] = {key: value for key, value in dict(section).items() if value is not None}
    known = request_fields(model)
    suggestions = [*known, *SECTIONS, *FileOptions.model_fields]
    refuse_if_any(
        [unknown_field(name, name, suggestions) for name in keywords if name not in known]
        + [
            fault
            for name, value in keywords.items()
            if name in known
            for fault in known[name].put(document, value)
        ]
    )
    return document
