"""Undo gzip and zip, within the limit on bytes."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import PurePosixPath

from tangency.errors import Fault, TooLargeError, refusal
from tangency.limits import MIB, Limits

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
WORKBOOK_PART = "xl/workbook.xml"
EXTENSIONS = {".csv", ".tsv", ".tab", ".txt", ".gz", ".xlsx", ".xlsm", ".parquet", ".pq"}


@dataclass(frozen=True)
class File:
    name: str | None
    content: bytes

    @property
    def stem(self) -> str | None:
        """The name without folders or extensions: `BRK.B` for `prices/BRK.B.csv.gz`."""
        path = PurePosixPath((self.name or "").replace("\\", "/"))
        while path.suffix.lower() in EXTENSIONS:
            path = path.with_name(path.name.removesuffix(path.suffix).rstrip(".") or "file")
        return path.name or None


class Allowance:
    """The bytes that the files of one request may still expand to."""

    def __init__(self, limits: Limits) -> None:
        self.limit = self.left = limits.max_body_bytes

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            message = (
                f"The file expands past the limit of {self.limit:,} bytes. "
                "Send less, or raise TANGENCY_MAX_BODY_BYTES."
            )
            raise TooLargeError(Fault("limit_exceeded", message))


def expanded(files: Sequence[File], limits: Limits) -> Iterator[File]:
    """The files themselves: gzip undone, and a zip archive replaced by its members."""
    allowance = Allowance(limits)
    for file in files:
        with _refusing_damage(file):
            if file.content.startswith(GZIP):
                file = File(file.name, _gunzip(file.content, allowance))
            elif not file.content.startswith(ZIP):
                allowance.spend(len(file.content))
            members = _unzip(file, allowance) if file.content.startswith(ZIP) else [file]
        yield from members


def gunzipped(body: bytes, limits: Limits) -> bytes:
    with _refusing_damage(File("The body", body)):
        return _gunzip(body, Allowance(limits))


def _gunzip(content: bytes, allowance: Allowance) -> bytes:
    plain = BytesIO()
    with gzip.GzipFile(fileobj=BytesIO(content)) as stream:
        while chunk := stream.read(MIB):
            allowance.spend(plain.write(chunk))
    return plain.getvalue()


def _unzip(file: File, allowance: Allowance) -> list[File]:
    allowance.spend(unzipped_size(file.content))
    archive = zipfile.ZipFile(BytesIO(file.content))
    if WORKBOOK_PART in archive.namelist():
        return [file]
    if {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
        raise refusal("unsupported_file", "This kind of document cannot be read. Save it as xlsx or CSV.")
    members = [
        File(member.filename, read_member(archive, member))
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if any(member.content.startswith((ZIP, GZIP)) for member in members):
        raise refusal("unsupported_file", "The archive holds workbooks or archives. Send them as they are.")
    return members


def unzipped_size(content: bytes) -> int:
    return sum(member.file_size for member in zipfile.ZipFile(BytesIO(content)).infolist())


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member's bytes, never more than it declares."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("only deflate is supported")  # zipfile expands the others without bound
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


@contextmanager
def _refusing_damage(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        message = f"{file.name or 'The file'} cannot be decompressed ({error}). Save or download it again."
        raise refusal("unreadable_file", message) from error
