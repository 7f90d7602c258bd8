"""A result in plain words and tables of text, for the report, the terminal and the notebook alike.

Everything here is a function of the result's JSON alone.
"""

from collections.abc import Mapping
from typing import Any

Json = Mapping[str, Any]
