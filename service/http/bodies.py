"""Request bodies: read within the limits, and told apart as JSON, a file or multipart.

FastAPI would read a body whole before any limit, and parse JSON into Python objects on the event loop.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from service.http.memory import Memory, Share
from tangency.errors import Fault, TooLargeError, refusal, refuse_if_any
from tangency.files import File
from tangency.files.archives import GZIP, ZIP, gunzipped
from tangency.files.json_text import opens_json
from tangency.intake import Material
from tangency.limits import Limits
from workers.errors import ServiceError

SINGLE_PARTS = ("request", "accounts")
STALL_SECONDS = 30
FED_BYTES = 256 * 1024  # to the form parser at a time, between which other requests have the event loop


class StalledError(ServiceError):
    status = 408


class UnsupportedError(ServiceError):
    status = 415


@dataclass
class Upload:
    material: Material
    share: Share


class Form(MultiPartParser):
    """Starlette's parser, which on its own drops a last part that was cut short, in silence."""

    spool_max_size = 0  # no limit: the body is already bounded, and the disk may be read-only
    is_whole = False

    def on_headers_finished(self) -> None:
        """Every part is a file, and so stays bytes. One with no file name would be decoded as text."""
        part = self._current_part
        part.content_disposition = (part.content_disposition or b"").replace(b";", b'; filename="";', 1)
        super().on_headers_finished()

    def on_end(self) -> None:
        self.is_whole = True


class Bodies:
    """Reads bodies, within the limit on each and the memory for all."""

    def __init__(self, limits: Limits, memory: Memory) -> None:
        self._limits = limits
        self._memory = memory

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[Upload]:
        """Not a dependency, which would hold the upload and its share while the caller waits for a job."""
        with closing(Share(self._memory)) as share:
            upload = Upload(await self._material(request, share), share)
            try:
                if any(
                    file.content.startswith((GZIP, ZIP))
                    for file in (*upload.material.files, upload.material.accounts)
                    if file
                ):
                    await share.take_turn_to_expand()
                yield upload
            finally:
                del upload.material

    async def _material(self, request: Request, share: Share) -> Material:
        fields = request.query_params.multi_items()
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        is_json, is_gzip = media_type.endswith(("/json", "+json")), _is_gzip(request)
        body = await self._read(request, share)
        if not body:
            return Material(fields=fields)
        if is_gzip or (is_json and body.startswith(GZIP)):
            await share.take_turn_to_expand()
            body = await asyncio.to_thread(gunzipped, body, self._limits)
            share.take(len(body))
        if media_type == "multipart/form-data":
            return replace(await self._parts(request, body), fields=fields)
        if is_json or opens_json(body):  # curl labels every body as a form
            return Material(body, fields=fields)
        if media_type == "application/x-www-form-urlencoded" and not any(end in body for end in b"\n\r\0"):
            message = "The body is one line. curl's -d drops line ends: send a file with --data-binary."
            raise refusal("unreadable_file", message)
        return Material(files=[File(None, body)], fields=fields)

    async def _read(self, request: Request, share: Share) -> bytes:
        """Only bytes that have come take up the memory, so a slow sender cannot reserve it."""
        declared = int(request.headers.get("content-length", 0))
        self._check_size(declared)
        share.check(declared)
        chunks = []
        try:
            async with asyncio.timeout(STALL_SECONDS) as stall:
                async for chunk in request.stream():
                    self._check_size(share.size + len(chunk))
                    share.take(len(chunk))
                    chunks.append(chunk)
                    stall.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
        except TimeoutError:
            message = f"No more of the body came for {STALL_SECONDS} s. Send it again."
            raise StalledError("body_stalled", message) from None
        return b"".join(chunks)

    def _check_size(self, size: int) -> None:
        if size > (largest := self._limits.max_body_bytes):
            message = f"The body is past the limit of {largest:,} bytes. Send less, or raise TANGENCY_MAX_BODY_BYTES."
            raise TooLargeError(Fault("limit_exceeded", message))

    async def _parts(self, request: Request, body: bytes) -> Material:
        """The `request` part, the `files`, and any file of `accounts`."""
        form = Form(request.headers, _slices(body), max_files=self._limits.max_assets + 2)
        try:
            parts = await form.parse()
        except (MultiPartException, ValueError):
            refuse_if_any(self._limits.excess("max_assets", len(form.items), "files or more"))
            parts = None
        if parts is None or not form.is_whole:
            message = "The multipart body is malformed or cut short. Check its boundary, and send it whole."
            raise refusal("invalid_multipart", message)
        if any(
            name != "files" and (name not in SINGLE_PARTS or len(parts.getlist(name)) > 1) for name in parts
        ):
            message = (
                "Name each file's part `files`, and give other fields as one `request` part of JSON. "
                "A rebalance also takes one file as `accounts`."
            )
            raise refusal("invalid_multipart", message)
        document, files, accounts = None, [], None
        for name, part in parts.multi_items():
            assert not isinstance(part, str)
            file = File(PureWindowsPath(part.filename or "").name or None, await part.read())
            if name == "request":
                document = file.content or None
            elif name == "accounts":
                accounts = file if file.content or file.name else None
            elif file.content or file.name:  # a form with no file chosen sends an empty part
                files.append(file)
        await parts.close()
        return Material(document, files, accounts=accounts)


def _is_gzip(request: Request) -> bool:
    encoding = request.headers.get("content-encoding", "").lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise UnsupportedError("unsupported_encoding", "The only `Content-Encoding` that is read is gzip.")
    return encoding.endswith("gzip")


async def _slices(body: bytes) -> AsyncGenerator[bytes, None]:
    for start in range(0, len(body), FED_BYTES):
        yield body[start : start + FED_BYTES]
        await asyncio.sleep(0)
