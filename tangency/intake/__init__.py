"""From what a caller sent to a checked request and its table. Nothing here knows of HTTP."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic_core import to_json

from api_schemas.datasets import DatasetRequest, PeriodsRequest
from api_schemas.files import FileOptions
from api_schemas.history import History
from api_schemas.kinds import REQUESTS
from api_schemas.requests import Request
from tangency.data.meaning import Meaning
from tangency.data.table import Table
from tangency.errors import InputError, refusal, refuse_if_any
from tangency.fields import Fields, fill
from tangency.files import File, read_table
from tangency.files.text import decode
from tangency.intake.binary import SIGNATURE, Matrix
from tangency.intake.documents import Model, as_object, check_size, parse
from tangency.intake.inline import inline_table
from tangency.limits import Limits
from tangency.notices import Notice

Storing = TypeVar("Storing", DatasetRequest, PeriodsRequest)


@dataclass(frozen=True)
class Material:
    """A request as it was sent: any of a JSON document, files, and simple fields as text."""

    document: bytes | None = None
    files: Sequence[File] = ()
    fields: Fields = ()
    matrix: Matrix | None = None  # from a caller in this process, in place of files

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
    request, options, notices = parse_material(REQUESTS[kind], material, limits)
    history = request.history
    _check_source(history, material)
    if history.dataset:
        table = load_dataset(history.dataset)
        table.check_override(Meaning.of(history))
    else:
        table = _sent_table(history, material, options, Meaning(), limits)
    return request, _warned(table, notices)


def read_periods(
    model: type[Storing], material: Material, limits: Limits, stored: Meaning
) -> tuple[Storing, Table]:
    """A request to store periods, and those periods with what the caller and the files say that they are."""
    request, options, notices = parse_material(model, material, limits)
    history = History.model_construct(**dict(request.history))
    _check_source(history, material)
    table = _sent_table(history, material, options, stored, limits)
    return request, _warned(replace(table, meaning=table.meaning.overlaid(Meaning.of(history))), notices)


def parse_material(
    model: type[Model], material: Material, limits: Limits
) -> tuple[Model, FileOptions, list[Notice]]:
    """The document and the fields together as one `model`, how to read the files, and what was assumed."""
    text, guess = decode(b"{}" if material.document is None else material.document)
    check_size(text, limits)
    message = f"The JSON was read as {guess}. If names look wrong, send it as UTF-8."
    notices = [Notice(code="encoding_assumed", message=message)] if guess else []
    if material.document is not None and not material.fields and not material.files:
        return parse(model, text), FileOptions(), notices
    documents: dict[type[Any], dict[str, Any]] = {model: {"history": {}} | as_object(text), FileOptions: {}}
    faults = fill(documents if material.files else {model: documents[model]}, material.fields)
    parsed = {}
    for target, document in documents.items():
        try:
            parsed[target] = parse(target, to_json(document))
        except InputError as error:
            faults += error.faults
    refuse_if_any(faults)
    return parsed[model], parsed[FileOptions], notices


def _check_source(history: History, material: Material) -> None:
    inline = any(part is not None for part in (history.assets, history.dates, history.values))
    sources = {"a file": bool(material.files), "`dataset`": bool(history.dataset), "inline values": inline}
    sources["a frame or an array"] = material.matrix is not None
    if len(given := [source for source, present in sources.items() if present]) > 1:
        message = f"The history is given as {' and as '.join(given)}. Give it in one way only."
        raise refusal("conflicting_history", message, "history")
    if not given and material.document is None:
        message = (
            "The body is empty. Send the history as a file or as JSON; with curl, check the path after @."
        )
        raise refusal("missing_history", message, "history")


def _sent_table(
    history: History, material: Material, options: FileOptions, stored: Meaning, limits: Limits
) -> Table:
    if material.matrix is not None:
        return material.matrix.table(limits)
    if len(material.files) == 1 and material.files[0].content.startswith(SIGNATURE):
        return Matrix.from_bytes(material.files[0].content).table(limits)
    if material.files:
        return read_table(material.files, options, stored.overlaid(Meaning.of(history)), limits)
    return inline_table(history, limits)


def _warned(table: Table, notices: list[Notice]) -> Table:
    """Without notices it is the same object, by which a dataset's last cleaning is found."""
    return replace(table, notices=(*table.notices, *notices)) if notices else table
