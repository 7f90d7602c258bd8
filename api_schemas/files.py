"""What settles a file that can be read in more than one way."""

import codecs
import re
from contextlib import suppress
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from api_schemas.base import Input
from api_schemas.history import Name

DecimalMark = Literal["point", "comma"]
CHARACTER_SETS = re.compile("ascii|utf|cp|iso|mac|shift|euc|gb|big5|koi8")  # some codecs are no such thing


def _known_encoding(name: str) -> str:
    with suppress(LookupError, ValueError):
        if CHARACTER_SETS.match(known := codecs.lookup(name).name):
            return known
    raise ValueError("No encoding has this name. Give one such as utf-8, cp1250 or shift_jis")


def _known_zone(name: str) -> str:
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name).key
    raise ValueError("No time zone has this name. Give one such as UTC, Europe/Paris or Asia/Tokyo")


TimeZone = Annotated[str, Field(max_length=40), AfterValidator(_known_zone)]
Encoding = Annotated[str, Field(max_length=30), AfterValidator(_known_encoding)]


class FileOptions(Input):
    """How to read a file. None of these is needed unless an error names it."""

    sheet: Name | None = None
    """The workbook's sheet to read, if several hold tables."""
    date_column: Name | None = None
    """The column that holds the dates, if several could."""
    date_format: Annotated[str, Field(min_length=1, max_length=40)] | None = None
    """The order of day, month and year, such as `DD/MM/YYYY` or `%m/%d/%Y`."""
    time_zone: TimeZone | None = None
    """The market's zone, such as `Asia/Tokyo`, in which times that are written in UTC get their dates."""
    asset_column: Name | None = None
    """The column that names the asset, in a file with a row for each date and asset."""
    value_column: Name | None = None
    """The column to read, in a file with several for each asset, such as `Close` or `RET`."""
    risk_free_file: Literal["rate_only", "with_assets"] | None = None
    """Among several files, whether the one with `risk_free_column` gives only the rate, or assets too."""
    layout: Literal["wide"] | None = None
    """`wide` makes every column of numbers an asset, even if they look like one asset's high and low."""
    decimal_mark: DecimalMark | None = None
    """Whether one and a half is written 1.5 (`point`) or 1,5 (`comma`)."""
    encoding: Encoding | None = None
    """The encoding of a text file, such as `shift_jis`. Unset means Unicode, or else Windows-1252."""
