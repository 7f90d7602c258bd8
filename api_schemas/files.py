"""What settles a file that can be read in more than one way."""

from typing import Annotated, Literal

from pydantic import Field

from api_schemas.base import Input
from api_schemas.history import Name

DecimalMark = Literal["point", "comma"]
Encoding = Annotated[
    str, Field(pattern=r"^(utf|cp|windows|iso|latin|mac|shift|euc|gb|big5|koi8)[\w-]{0,20}$")
]


class FileOptions(Input):
    """How to read a file. None of these is needed unless an error names it."""

    sheet: Name | None = None
    """The workbook's sheet to read, if several hold tables."""
    date_column: Name | None = None
    """The column that holds the dates, if several could."""
    date_format: Annotated[str, Field(min_length=1, max_length=40)] | None = None
    """The order of day, month and year, such as `DD/MM/YYYY` or `%m/%d/%Y`."""
    asset_column: Name | None = None
    """The column that names the asset, in a file with a row for each date and asset."""
    value_column: Name | None = None
    """The column to read, in a file with several for each asset, such as `Close` or `RET`."""
    layout: Literal["wide"] | None = None
    """`wide` makes every column of numbers an asset, even if they look like one asset's high and low."""
    decimal_mark: DecimalMark | None = None
    """Whether one and a half is written 1.5 (`point`) or 1,5 (`comma`)."""
    encoding: Encoding | None = None
    """The encoding of a text file, such as `shift_jis`. Unset means Unicode, or else Windows-1252."""
