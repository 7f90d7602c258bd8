"""An option for each field of a request, read off its schema. The intake checks them, as it does a query."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json

from api_schemas.files import FileOptions
from api_schemas.kinds import Kind
from tangency.errors import refusal, refuse_if_any
from tangency.fields import TABLE_FIELDS, RequestField, repeated_field, request_fields

ALIASES = {"strategies": ["--strategy"]}
PANELS = {(): "The request", ("constraints",): "Constraints", ("history",): "History"}
FILE_PANEL = "Files, if an error asks"
EPILOG = (
    "Separate a list's items with commas. Give an object as JSON, or as @FILE that holds it; "
    "and numbers by asset also as A=0.6,B=0.4. Weights are shares of capital: 0.05 is 5%."
)
PAIR = re.compile(r"\s*(.+?)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:,|$)")


def parameters(kind: Kind) -> Iterator[Parameter]:
    """The kind's options, as Typer would read them from a function."""
    for name, field in _fields(kind).items():
        is_flag = [form["type"] for form in field.forms] == ["boolean"] and not field.is_list
        names = [_option(name), *(() if "strategy" in _fields(kind) else ALIASES.get(name, ()))]
        if is_flag and field.default is not False:
            names[0] += f"/{_option(f'no_{name}')}"
        option = typer.Option(
            *names,
            help=_help(field),
            metavar="" if is_flag else "VALUE" if field.forms else "OBJECT",
            rich_help_panel=FILE_PANEL if name in FileOptions.model_fields else PANELS[field.path[:-1]],
        )
        # A list, so that an option given twice is refused and not silently overridden.
        annotation: Any = Annotated[bool | None if is_flag else list[str] | None, option]
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def split(
    kind: Kind, document: bytes | None, values: Mapping[str, Any]
) -> tuple[bytes | None, list[tuple[str, str]]]:
    """The document with the options that are objects put into it, and the simple options as text."""
    simple, objects = [], []
    for name, value in values.items():
        field, texts = _fields(kind)[name], [str(value)] if isinstance(value, bool) else value or []
        if field.takes_objects and any(not field.forms or _is_json(text) for text in texts):
            objects.append((field, _value(field, texts)))
        else:
            simple += [(name, text) for text in texts]
    if objects:
        whole = {} if document is None else _json(document, "request")
        if not isinstance(whole, dict):
            raise refusal("invalid_json", "The file of `--request` must hold one JSON object.")
        refuse_if_any([fault for field, value in objects for fault in field.put(whole, value)])
        document = to_json(whole)
    return document, simple


def take_accounts_file(values: dict[str, Any]) -> tuple[str, bytes] | None:
    """`--accounts` may name a file of positions, which is then no longer among the values."""
    texts = values.get("accounts") or []
    names = [text.removeprefix("@") for text in texts if not text.lstrip().startswith(("{", "["))]
    if not (paths := [Path(name).expanduser() for name in names if not name.lower().endswith(".json")]):
        values |= {"accounts": [f"@{text}" if text in names else text for text in texts]} if texts else {}
        return None
    if len(paths) > 1:
        raise typer.BadParameter("Give one file of positions.", param_hint="--accounts")
    values["accounts"] = [text for text in texts if Path(text.removeprefix("@")).expanduser() != paths[0]]
    try:
        return paths[0].name, paths[0].read_bytes()
    except OSError as error:
        raise typer.BadParameter(str(error), param_hint="--accounts") from None


def named_in(messages: Iterable[str], kind: Kind) -> list[str]:
    """The options for the fields that these messages name."""
    named = re.findall(r"`(?:history\.|constraints\.)?(\w+)[`=]", " ".join(messages))
    return [_option(name) for name in _fields(kind) if name in named]


def _fields(kind: Kind) -> dict[str, RequestField]:
    fields = sorted(request_fields(kind.request).values(), key=lambda field: [*PANELS].index(field.path[:-1]))
    return {field.path[-1]: field for field in fields if field.path not in TABLE_FIELDS} | request_fields(
        FileOptions
    )


def _help(field: RequestField) -> str:
    choices = [str(choice) for form in field.forms for choice in form.get("enum", ())]
    parts = [*field.description.split(), f"One of: {', '.join(choices)}." if choices else ""]
    if field.default not in (None, False, [], {}):
        parts.append(f"By default {field.default}.")
    return " ".join(filter(None, parts)).replace("[", "\\[")


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "[", "@"))


def _value(field: RequestField, texts: list[str]) -> Any:
    name = field.path[-1]
    values = [
        _object(text, name) if _is_json(text) or not field.forms else field.items(text) for text in texts
    ]
    if field.is_list:
        return [item for value in values for item in (value if isinstance(value, list) else [value])]
    if len(values) > 1:
        refuse_if_any([repeated_field(name)])
    return values[0]


def _object(text: str, name: str) -> Any:
    if text.startswith("@"):
        try:
            return _json(Path(text[1:]).expanduser().read_bytes(), name)
        except OSError as error:
            raise typer.BadParameter(str(error), param_hint=_option(name)) from None
    if _is_json(text):
        return _json(text, name)
    pairs = PAIR.findall(text)
    if PAIR.sub("", text) or any("=" in asset and "," in asset for asset, _ in pairs):
        raise refusal("invalid_field", f"`{name}` must be JSON, @FILE, or pairs such as A=0.6,B=0.4.", name)
    return _distinct([(asset, float(number)) for asset, number in pairs])


def _json(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_distinct)
    except ValueError as error:
        raise refusal("invalid_json", f"`{name}` is not valid JSON: {error}.", name) from None


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for key, value in pairs:
        refuse_if_any([repeated_field(key)] if key in whole else [])
        whole[key] = value
    return whole


def _option(field: str) -> str:
    return f"--{field.replace('_', '-')}"
