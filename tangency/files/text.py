"""Bytes as text, for a CSV file and a JSON request alike."""

from typing import NamedTuple

from bs4.dammit import UnicodeDammit

ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # after a byte-order mark's; the last fits any bytes


class Decoded(NamedTuple):
    text: str
    guess: str | None  # the encoding, if it is neither Unicode nor the stated one


def decode(content: bytes, stated: str | None = None) -> Decoded:
    decoded = UnicodeDammit(content, [stated] if stated else [], user_encodings=ENCODINGS)
    used = decoded.original_encoding or "utf-8"
    return Decoded(decoded.unicode_markup or "", None if used.startswith("utf") or used == stated else used)
