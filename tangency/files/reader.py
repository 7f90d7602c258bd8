"""The way in: files to a table."""

from collections.abc import Sequence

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
    if len(plain) == 1:
        return read_file(plain[0].content, ReadContext(options, meaning, limits, plain[0].stem), sheet_table)
    tables, cells = [], 0
    for number, file in enumerate(plain, 1):
        name = file.name or f"file {number}"
        with naming(name):
            table = read_file(
                file.content,
                ReadContext(options, meaning, limits, file.stem, among_several=True),
                sheet_table,
            )
        tables.append((name, table))
        cells += table.values.size
        refuse_if_any(limits.excess("max_cells", cells, "cells"))
    return joined(tables, ReadContext(options, meaning, limits))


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
