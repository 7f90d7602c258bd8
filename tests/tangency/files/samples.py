"""Small files for the reader's tests, and ways to read them."""

import zipfile
from io import BytesIO

import numpy as np
import pytest
import xlsxwriter

from api_schemas.files import FileOptions
from tangency.data.meaning import Options
from tangency.errors import InputError
from tangency.files import File, read_table
from tangency.limits import Limits

DATES = ["2024-01-31", "2024-02-29", "2024-03-31"]
VALUES = [[0.012, -0.004], [0.003, 0.021], [-0.017, 0.008]]
CLEAN = "date,A,B\n2024-01-31,0.012,-0.004\n2024-02-29,0.003,0.021\n2024-03-31,-0.017,0.008\n"


def read(content, name=None, limits=None, **fields):
    """`content` is text, bytes, or a dict of them by file name. `fields` are as in a query."""
    named = content if isinstance(content, dict) else {name: content}
    files = [File(name, text.encode() if isinstance(text, str) else text) for name, text in named.items()]
    meaning = Options(**{field: fields.pop(field) for field in vars(Options()) if field in fields})
    return read_table(files, FileOptions(**fields), meaning, limits or Limits())


def refused(content, code, *mentions, **fields):
    with pytest.raises(InputError) as caught:
        read(content, **fields)
    assert caught.value.faults[0].code == code, str(caught.value)
    assert all(mention in str(caught.value) for mention in mentions), str(caught.value)
    return caught.value


def assert_table(table, assets=("A", "B"), dates=DATES, values=VALUES):
    assert table.assets == tuple(assets)
    assert (None if table.dates is None else days(table)) == dates
    np.testing.assert_allclose(table.values, np.array(values, float), rtol=1e-15)


def days(table):
    return table.dates.astype(str).tolist()


def codes(table):
    return [notice.code for notice in table.notices]


def workbook(hidden=(), **sheets):
    """An xlsx file from rows by sheet name. A tuple is a formula and its result; a list, a number and format."""
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if isinstance(cell, tuple):
                        sheet.write_formula(row, column, cell[0], None, cell[1])
                    elif isinstance(cell, list):
                        sheet.write(row, column, cell[0], book.add_format({"num_format": cell[1]}))
                    else:
                        sheet.write(row, column, cell)
            if name in hidden:
                sheet.hide()
    return content.getvalue()


def parquet(frame, **options):
    frame.write_parquet(content := BytesIO(), **options)
    return content.getvalue()


def zipped(members):
    with zipfile.ZipFile(content := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def members(content):
    archive = zipfile.ZipFile(BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}
