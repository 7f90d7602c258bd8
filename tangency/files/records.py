"""Where each row of a text file ends, and how many fields it has. polars would pad a short row in silence."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tangency.arrays import Ints
from tangency.errors import InputError, refusal

Codes = NDArray[np.uint8]

NEWLINE, QUOTE = b'\n"'
BLOCK = 2**18  # bytes compared at a time, which stay in the processor's cache


def count(codes: Codes, code: int) -> int:
    return sum(int(np.count_nonzero(block == code)) for _, block in _blocks(codes))


def measure_rows(codes: Codes, separator: int, first_line: int, has_quotes: bool) -> tuple[Ints, Ints]:
    """Each row's line number, and its number of fields."""
    breaks = [np.flatnonzero(block == NEWLINE) + start for start, block in _blocks(codes)]
    ends = np.concatenate([*breaks, [len(codes)]])
    lines = np.arange(len(ends)) + first_line
    separators = _bits(codes, separator)
    if has_quotes:
        inside = np.logical_xor.accumulate(codes == QUOTE)
        continued = inside[np.minimum(ends, len(codes) - 1)]
        if continued.any():
            # A quote in the middle of a cell, as in `5" disks`, must not swallow the rows below.
            opening = np.flatnonzero(inside[1:] & ~inside[:-1])
            stray = opening[~np.isin(codes[opening], (separator, NEWLINE, QUOTE))]
            if continued[-1] or continued[np.searchsorted(ends, stray)].any():
                raise stray_quote(f"line {lines[continued.argmax()]}")
        separators &= _bits(inside.view(np.uint8), False)
        ends, lines = ends[~continued], lines[np.append(True, ~continued[:-1])]
    word, bit = np.divmod(ends, 64)
    later_in_word = np.bitwise_count(separators[word] >> bit.astype(np.uint64))
    before_end = np.cumsum(np.bitwise_count(separators), dtype=np.int64)[word] - later_in_word
    return lines, np.diff(before_end, prepend=0) + 1


def stray_quote(where: str) -> InputError:
    message = f"A quotation mark in {where} is unclosed or out of place. Remove it, or save the file again."
    return refusal("unreadable_file", message)


def _bits(codes: Codes, code: int) -> NDArray[np.uint64]:
    """A bit for each byte, set where it is `code`, in words of 64."""
    packed = [np.packbits(block == code, bitorder="little") for _, block in _blocks(codes)]
    padded = np.concatenate([*packed, np.zeros(8, np.uint8)])
    return padded[: len(padded) // 8 * 8].view("<u8")


def _blocks(codes: Codes) -> Iterator[tuple[int, Codes]]:
    return ((start, codes[start : start + BLOCK]) for start in range(0, len(codes), BLOCK))
