"""The way in: files to a table."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from api_schemas.files import FileOptions
from tangency.data.meaning import Meaning, Options
from tangency.data.table import Table
from tangency.errors import refusal, refuse_if_any
from tangency.files.archives import ZIP, File, expanded, unzipped_size
from tangency.files.context import ReadContext
from tangency.files.delimited import read_delimited
from tangency.files.isolation import Interpreter, Read, read_isolated
from tangency.files.joining import joined, naming
from tangency.files.json_tables import read_json
from tangency.files.json_text import opens_json
from tangency.files.layouts import sheet_table
from tangency.files.parquet import read_parquet
from tangency.files.workbook import read_workbook
from tangency.limits import Limits

WORKBOOK_MEMORY = 24  # bytes allowed for each byte of its XML
PARQUET_MEMORY = 64  # bytes allowed for each cell within the limit
PARQUET = b"PAR1"
OLD_OR_ENCRYPTED_WORKBOOK = b"\xd0\xcf\x11\xe0"


def read_table(files: Sequence[File], options: FileOptions, meaning: Meaning, limits: Limits) -> Table:
    """The one table that these files hold, or an `InputError` that names the cause and the remedy.

    `meaning` is the caller's, with any selection of assets. The table's own is what the files establish.
    """
    meaning = Options.of(meaning)
    plain = list(expanded(files, limits))
    if not plain:
        raise refusal("empty_file", "No file was sent. Send one as the body, or as multipart `files`.")
    refuse_if_any(limits.excess("max_assets", len(plain), "files"))
    context = ReadContext(options, meaning, limits)
    tables = _tables(plain, context)
    if (rate := meaning.risk_free_column) and not any(rate in table.assets for _, table in tables):
        tables = _tables(plain, replace(context, rate_in_any_case=True))  # not at once: RF is also a ticker
    return tables[0][1] if len(tables) == 1 else joined(tables, context)


def _tables(files: Sequence[File], context: ReadContext) -> list[tuple[str, Table]]:
    """Each file's name and table."""
    tables, cells, are_several = [], 0, len(files) > 1
    for number, file in enumerate(files, 1):
        name = file.name or f"file {number}"
        own = replace(context, file_stem=file.stem, among_several=are_several, notices=[])
        with naming(name) if are_several else nullcontext():
            table = read_file(file.content, own, sheet_table)
        tables.append((name, table))
        cells += table.values.size
        refuse_if_any(context.limits.excess("max_cells", cells, "cells"))
    return tables


def read_file(content: bytes, context: ReadContext, interpret: Interpreter[Read]) -> Read:
    """A file's first bytes tell its kind; names and content types are too often wrong."""
    if content.startswith(ZIP):
        return read_isolated(
            read_workbook, interpret, content, context, WORKBOOK_MEMORY * unzipped_size(content)
        )
    if content.startswith(PARQUET):
        return read_isolated(
            read_parquet, interpret, content, context, PARQUET_MEMORY * context.limits.max_cells
        )
    if content.startswith(OLD_OR_ENCRYPTED_WORKBOOK):
        message = "The file is an old (.xls) or password-protected workbook. Save it as plain xlsx or CSV."
        raise refusal("unsupported_file", message)
    read = read_json if opens_json(content) else read_delimited
    return interpret(read(content, context), context)
