"""Request bodies: read within the limits, and told apart as JSON, a file or multipart."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, FormParser, parse_options_header
from python_multipart.multipart import File as FormFile
from starlette.requests import Request

from service.http.budget import Budget, Share
from tangency.errors import Fault, TooLargeError, refusal, refuse_if_any
from tangency.files import File
from tangency.files.archives import GZIP, ZIP
from tangency.files.text import decode
from tangency.intake import Material
from tangency.intake.fields import Fields
from tangency.limits import Limits
from workers.errors import ServiceError

STALL_SECONDS = 30
PEEKED_BYTES = 1024


class StalledError(ServiceError):
    status = 408


@dataclass
class Upload:
    """A request's body and query, not yet looked into."""

    content_type: str
    fields: Fields
    budget: Budget
    share: Share = field(default_factory=Share)
    body: bytes = b""

    def material(self, limits: Limits) -> Material:
        """Slow for a large body: call it off the event loop."""
        material = self._split(limits)
        if any(file.content.startswith((GZIP, ZIP)) for file in material.files):
            self.budget.take_turn_to_expand(self.share)
        return material

    def _split(self, limits: Limits) -> Material:
        media_type, parameters = parse_options_header(self.content_type)
        media_type = media_type.lower()
        if not self.body:
            return Material(fields=self.fields)
        if media_type == b"multipart/form-data":
            return self._multipart(parameters.get(b"boundary"), limits)
        # curl labels every body as a form, so the content has the last word.
        if media_type.endswith((b"/json", b"+json")) or _opens_object(self.body):
            return Material(self.body, fields=self.fields)
        if media_type == b"application/x-www-form-urlencoded" and not re.search(rb"[\n\r\0]", self.body):
            message = "The body is one line. curl's -d drops line ends: send a file with --data-binary."
            raise refusal("unreadable_file", message)
        return Material(files=[File(None, self.body)], fields=self.fields)

    def _multipart(self, boundary: bytes | None, limits: Limits) -> Material:
        documents: list[bytes] = []
        files: list[File] = []

        def take(name: bytes | None, file_name: bytes | None, content: bytes) -> None:
            if name == b"request" and not documents:
                documents.append(content)
            elif name != b"files":
                message = (
                    "Name each file's part `files`, and give other fields as one `request` part of JSON."
                )
                raise refusal("invalid_multipart", message)
            elif content or file_name:  # a form with no file chosen sends an empty part
                short_name = PureWindowsPath((file_name or b"").decode(errors="replace")).name
                files.append(File(short_name or None, content))
                refuse_if_any(limits.excess("max_assets", len(files), "files"))

        def on_field(part: Field) -> None:
            take(part.field_name, None, part.value or b"")

        def on_file(file: FormFile) -> None:
            file.file_object.seek(0)
            take(file.field_name, file.file_name, file.file_object.read())

        # The parser would silently drop a last part that was cut short.
        if not boundary or b"--" + boundary + b"--" not in self.body:
            raise refusal(
                "invalid_multipart", "The multipart body lacks its closing boundary. Send it whole."
            )
        try:
            in_memory = {"MAX_MEMORY_FILE_SIZE": len(self.body)}
            parser = FormParser("multipart/form-data", on_field, on_file, boundary=boundary, config=in_memory)
            parser.write(self.body)
            parser.finalize()
        except (FormParserError, ValueError):
            raise refusal(
                "invalid_multipart", "The multipart body is malformed. Check its boundary."
            ) from None
        return Material(documents[0] if documents and documents[0] else None, files, self.fields)


def _opens_object(body: bytes) -> bool:
    return decode(body[:PEEKED_BYTES]).text.lstrip().startswith("{")


class Bodies:
    """Reads bodies, within the limit on each and the budget for all."""

    def __init__(self, max_body_bytes: int, budget: Budget) -> None:
        self._largest = max_body_bytes
        self._budget = budget

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[Upload]:
        """The upload, whose body and share of the budget are given up on leaving."""
        content_type = request.headers.get("content-type", "")
        upload = Upload(content_type, request.query_params.multi_items(), self._budget)
        try:
            upload.body = await self._read(request, upload.share)
            yield upload
        finally:
            upload.body = b""
            self._budget.give_back(upload.share)

    async def _read(self, request: Request, share: Share) -> bytes:
        """Only bytes that have come take up the budget, so a slow sender cannot reserve it."""
        declared = int(request.headers.get("content-length", 0))
        self._check_size(declared)
        self._budget.check(share, declared)
        chunks = []
        try:
            async with asyncio.timeout(STALL_SECONDS) as stall:
                async for chunk in request.stream():
                    self._check_size(share.size + len(chunk))
                    self._budget.take(share, len(chunk))
                    chunks.append(chunk)
                    stall.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
        except TimeoutError:
            message = f"No more of the body came for {STALL_SECONDS} s. Send it again."
            raise StalledError("body_stalled", message) from None
        return b"".join(chunks)

    def _check_size(self, size: int) -> None:
        if size > self._largest:
            message = (
                f"The body is past the limit of {self._largest:,} bytes. "
                "Send less, or raise TANGENCY_MAX_BODY_BYTES."
            )
            raise TooLargeError(Fault("limit_exceeded", message))
