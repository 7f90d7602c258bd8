"""From what a caller sent to a checked request and its table. Nothing here knows of HTTP."""

import codecs
import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from pydantic_core import to_json

from api_schemas.datasets import DatasetRequest, PeriodsRequest
from api_schemas.files import FileOptions
from api_schemas.history import History
from api_schemas.kinds import REQUESTS
from api_schemas.rebalances import RebalanceRequest
from api_schemas.requests import Request
from tangency.arrays import Floats
from tangency.data.meaning import Meaning, Options
from tangency.data.table import Table
from tangency.errors import InputError, refusal, refuse_if_any
from tangency.fields import Fields, fill
from tangency.files import File, read_table
from tangency.files.json_text import check_json_size, refuse_repeated_keys
from tangency.intake.accounts import with_statement
from tangency.intake.binary import SIGNATURE, Matrix
from tangency.intake.documents import Model, as_object, is_table, parse
from tangency.intake.inline import inline_table
from tangency.intake.matrices import STAND_IN, lifted
from tangency.limits import Limits

Storing = TypeVar("Storing", DatasetRequest, PeriodsRequest)


@dataclass(frozen=True)
class Material:
    """A request as it was sent: any of a JSON document, files, and simple fields as text."""

    document: bytes | None = None
    files: Sequence[File] = ()
    fields: Fields = ()
    matrix: Matrix | None = None  # from a caller in this process, in place of files
    accounts: File | None = None

    def fingerprint(self, route: str) -> str:
        """The same for the same request, whatever multipart boundary or order of fields carried it."""
        digest = hashlib.sha256()
        pieces = [self.document or b"", *(file.content for file in self.files)]
        pieces += [self.accounts.content, (self.accounts.name or "").encode()] if self.accounts else []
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
    material = _table_as_file(REQUESTS[kind], material)
    request, options, values = parse_material(REQUESTS[kind], material, limits)
    history = request.history
    if (
        isinstance(request, RebalanceRequest)
        and history.dataset
        and len(material.files) == 1
        and not material.accounts
    ):
        material = replace(material, files=(), accounts=material.files[0])
    _check_source(history, material)
    if history == History() and not material.files and material.matrix is None:
        table = _without_history(request, limits)
    elif history.dataset:
        table = load_dataset(history.dataset)
        table.check_override(Meaning.of(history))
    else:
        table = _sent_table(history, values, material, options, Meaning(), limits)
    if isinstance(request, RebalanceRequest) and material.accounts:
        request = with_statement(request, material.accounts, options, table.assets, limits)
    return request, table


def read_periods(
    model: type[Storing], material: Material, limits: Limits, stored: Meaning
) -> tuple[Storing, Table]:
    """A request to store periods, and those periods with what the caller and the files say that they are."""
    material = _table_as_file(model, material)
    request, options, values = parse_material(model, material, limits)
    history = History.model_construct(**dict(request.history))
    _check_source(history, material)
    table = _sent_table(history, values, material, options, stored, limits)
    return request, replace(table, meaning=table.meaning.overlaid(Meaning.of(history)))


def parse_material(
    model: type[Model], material: Material, limits: Limits
) -> tuple[Model, FileOptions, Floats | None]:
    """The document and the fields together as one `model`, how to read the files, and any `values` parsed apart."""
    text = b"{}" if material.document is None else material.document.removeprefix(codecs.BOM_UTF8)
    check_json_size(text, limits)
    if material.accounts and "accounts" not in model.model_fields:
        raise refusal("invalid_multipart", "Only a rebalance takes a file of `accounts`.", "accounts")
    if apart := lifted(text):
        with suppress(InputError):  # a fault is told of the document as it was sent
            request, options = _parse_text(model, apart[0], material)
            if attrgetter("history.values")(request) == STAND_IN:
                return request, options, apart[1]
    return *_parse_text(model, text, material), None


def _parse_text(model: type[Model], text: bytes, material: Material) -> tuple[Model, FileOptions]:
    if material.document is not None and not material.fields and not material.files:
        request = parse(model, text)
        refuse_repeated_keys(text)
        return request, FileOptions()
    documents: dict[type[Any], dict[str, Any]] = {model: {"history": {}} | as_object(text), FileOptions: {}}
    refuse_repeated_keys(text)
    faults = fill(
        documents if material.files or material.accounts else {model: documents[model]}, material.fields
    )
    parsed = {}
    for target, document in documents.items():
        try:
            parsed[target] = parse(target, to_json(document))
        except InputError as error:
            faults += error.faults
    refuse_if_any(faults)
    return parsed[model], parsed[FileOptions]


def _table_as_file(model: type[Model], material: Material) -> Material:
    has_history = (
        material.files or material.matrix is not None or any(name == "dataset" for name, _ in material.fields)
    )
    if has_history or material.document is None or not is_table(model, material.document):
        return material
    return replace(material, document=None, files=[File(None, material.document)])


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


def _without_history(request: Request, limits: Limits) -> Table:
    """A table with no rows, of the assets in the caller's own risk model."""
    if (assets := request.own_assets) is None:
        if "history" not in request.model_fields_set:
            raise refusal("missing_field", "`history` is required.", "history")
        return inline_table(request.history, limits)  # which says what is missing
    limits.check_shape(0, len(assets))
    return Table(tuple(dict.fromkeys(assets)), None, np.empty((0, len(set(assets)))))


def _sent_table(
    history: History,
    values: Floats | None,
    material: Material,
    options: FileOptions,
    stored: Meaning,
    limits: Limits,
) -> Table:
    if material.matrix is not None:
        return material.matrix.table(limits)
    if len(material.files) == 1 and material.files[0].content.startswith(SIGNATURE):
        return Matrix.from_bytes(material.files[0].content).table(limits)
    if material.files:
        return read_table(material.files, options, Options.of(history).with_defaults(stored), limits)
    return inline_table(history, limits, values)
