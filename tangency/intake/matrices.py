"""A request's `values` as an array. Through a model, each number would be copied and checked several times."""

import numpy as np
from pydantic_core import from_json, to_json

from tangency.arrays import Floats
from tangency.files.json_text import find_matrix

STAND_IN = [[-1.25e-300]]  # shows in the parsed request where the matrix was
PIECE = 2**16  # bytes parsed at a time, whose objects stay in the processor's cache


def lifted(document: bytes) -> tuple[bytes, Floats] | None:
    """The document with `STAND_IN` for its matrix, and the matrix, if that is equal rows of numbers and nulls.

    Nothing is refused here: what is wrong with any other is for the request's model to say.
    """
    key, span = find_matrix(document) or (None, slice(0, 0))
    if key != b"values" or any(document.find(letter, span.start, span.stop) >= 0 for letter in b"tf"):
        return None  # NumPy would take true and false for numbers
    pieces: list[Floats] = []
    at, last = span.start + 1, document.rfind(b"]", span.start, span.stop - 1)
    try:
        while at <= last:
            end = document.find(b"]", min(at + PIECE, last)) + 1
            # Each piece but the first starts with a comma, so the parser is given an item to put before it.
            rows = from_json(b"%b%b]" % (b"[[]" if pieces else b"[[],", document[at:end]))[1:]
            pieces.append(np.array(rows, np.float64))
            at = end
        values = np.concatenate(pieces)
        from_json(b"[" + document[at : span.stop])  # nothing but JSON's own spaces may be left
    except (ValueError, TypeError, OverflowError):
        return None
    rest = document[: span.start] + to_json(STAND_IN) + document[span.stop :]
    return (rest, values) if values.ndim == 2 else None
