"""From what a caller sent to a checked request and its table. Nothing here knows of HTTP."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from api_schemas.files import FileOptions
from api_schemas.history import Meaning
from api_schemas.requests import REQUESTS, Request
from service.files import File, read_table
from service.intake.documents import Model, as_object, check_size, parse
from service.intake.fields import Fields, fill
from tangency.errors import refusal
from workers.datasets import check_override
from workers.limits import Limits
from workers.table import Table, inline_table


@dataclass(frozen=True)
class Material:
    """A request as it was sent: any of a JSON document, files, and simple fields as text."""

    document: bytes | None = None
    files: Sequence[File] = ()
    fields: Fields = ()

    def fingerprint(self, route: str) -> str:
        """The same for the same request, whatever multipart boundary or order of fields carried it."""
        digest = hashlib.sha256()
        pieces = [self.document or b"", *(file.content for file in self.files)]
        outline = (route, sorted(self.fields, key=lambda field: field[0]), [file.name for file in self.files])
        digest.update(ascii((outline, [len(piece) for piece in pieces])).encode())
        for piece in pieces:
            digest.update(piece)
        return digest.hexdigest()


def read_request(
    kind: str, material: Material, limits: Limits, load_dataset: Callable[[str], Table]
) -> tuple[Request, Table]:
    """The request for the route `kind`, and its history from wherever it was given."""
    request: Request
    request, options = parse_material(REQUESTS[kind], material, limits)
    history = request.history
    inline = any(part is not None for part in (history.assets, history.dates, history.values))
    sources = {"a file": bool(material.files), "`dataset`": bool(history.dataset), "inline values": inline}
    if len(given := [source for source, present in sources.items() if present]) > 1:
        message = f"The history is given as {' and as '.join(given)}. Give it in one way only."
        raise refusal("conflicting_history", message, "history")
    if material.files:
        meaning = Meaning(**history.model_dump(include=set(Meaning.model_fields), exclude_unset=True))
        return request, read_table(material.files, options, meaning, limits)
    if history.dataset:
        return request, check_override(load_dataset(history.dataset), history)
    return request, inline_table(history, limits)


def parse_material(model: type[Model], material: Material, limits: Limits) -> tuple[Model, FileOptions]:
    """The document and the fields together as one `model`, and the fields that say how to read the files."""
    if material.document is not None:
        check_size(material.document, limits)
        if not material.fields and not material.files:
            return parse(model, material.document), FileOptions()
    document = {} if material.document is None else as_object(material.document)
    if "history" in model.model_fields:
        document.setdefault("history", {})
    options: dict[str, Any] = {}
    fill({model: document, FileOptions: options} if material.files else {model: document}, material.fields)
    return parse(model, to_json(document)), parse(FileOptions, to_json(options))
