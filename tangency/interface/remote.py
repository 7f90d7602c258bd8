"""Have a running service answer, through its waits and its restarts."""

import math
import os
import re
import time
import uuid
from contextlib import suppress
from typing import Any

import httpx

from tangency.errors import Fault
from tangency.interface.errors import UnauthorizedError, UnavailableError, error_of
from tangency.interface.question import OnProgress, Question

KEY_VARIABLE = "TANGENCY_API_KEY"
TIMEOUT = httpx.Timeout(300, connect=10)
POLL_SECONDS, CANCEL_SECONDS = 1, 5
SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
# An address that has never answered is more likely wrong than restarting.
PATIENCE, FIRST_PATIENCE = 120, 2
NO_NAME = "."  # a part with no file name at all would be taken for text
NOT_TAKEN = (408, 429, 503)  # the service did nothing
UNKNOWN = (502, 504)  # a proxy lost it, before or after


class Connection:
    def __init__(
        self, url: str, key: str | None = None, patience: float | None = None, **options: Any
    ) -> None:
        key = (os.environ.get(KEY_VARIABLE, "") if key is None else key).strip()
        if not re.fullmatch(r"[!-~]*", key):  # httpx would refuse it too, but print it
            message = f"The key holds a character that no key has. Check it, or {KEY_VARIABLE}."
            raise UnauthorizedError(Fault("unauthorized", message))
        options.setdefault("timeout", TIMEOUT)
        try:
            self._http = httpx.Client(base_url=url, **options)
        except httpx.InvalidURL as error:
            raise _no_answer(error) from None
        if key:
            self._http.headers["Authorization"] = f"Bearer {key}"
        self._patience, self._has_answered = patience, False

    def close(self) -> None:
        self._http.close()

    def answer(
        self,
        kind: str,
        question: Question,
        on_progress: OnProgress,
        idempotency_key: str | None = None,
        timeout: float | None = None,
    ) -> bytes:
        """The result's JSON. Giving up on a job, by Ctrl-C or after `timeout` seconds, cancels it."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        headers = {"Prefer": "wait=0"} | ({"Idempotency-Key": idempotency_key} if idempotency_key else {})
        # A new key can have no job yet, so quick work need not become one.
        first = {} if idempotency_key else {"Prefer": "wait=0, respond-quick"}
        on_progress("Sending", 0)
        response = self.send("POST", f"/v1/{kind}", question, on_progress, headers, first, deadline)
        if response.status_code != httpx.codes.ACCEPTED:
            return response.content
        job = f"/v1/jobs/{response.json()['id']}"
        try:
            return self._follow(job, on_progress, deadline)
        except (KeyboardInterrupt, UnavailableError):
            if not idempotency_key:  # with a key of their own, callers can come back for it
                with suppress(httpx.HTTPError):
                    self._http.post(f"{job}/cancel", timeout=CANCEL_SECONDS)
            raise

    def send(
        self,
        method: str,
        path: str,
        question: Question | None = None,
        on_progress: OnProgress = lambda doing, share: None,
        headers: dict[str, str] | None = None,
        first_headers: dict[str, str] | None = None,
        deadline: float = math.inf,
    ) -> httpx.Response:
        """A good answer, or a typed error. What may have been done already is repeated only if that is safe."""
        headers, body = headers or {}, _body(question) if question else {}
        if method == "POST":
            headers.setdefault("Idempotency-Key", uuid.uuid4().hex)
        is_safe = method != "DELETE"  # whose repeat would find nothing
        extra, pause, failing_since = first_headers or {}, SHORTEST_PAUSE, None
        while True:
            try:
                response = self._http.request(method, path, headers=headers | extra, **body)
                self._has_answered = True
                if response.is_success and _is_ours(response):
                    return response
                error = _error(response)
                again = response.status_code in (NOT_TAKEN + UNKNOWN if is_safe else NOT_TAKEN)
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    pause = max(pause, int(asked))
            except httpx.HTTPError as cause:
                error = _no_answer(cause)
                lost = isinstance(
                    cause, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError
                )
                again = isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout) or (lost and is_safe)
            failing_since = failing_since or time.monotonic()
            if not again or time.monotonic() + pause > min(failing_since + self._seconds_to_wait, deadline):
                raise error
            on_progress("Waiting for the service", 0)
            time.sleep(pause)
            extra, pause = {}, min(2 * pause, LONGEST_PAUSE)

    @property
    def _seconds_to_wait(self) -> float:
        usual = PATIENCE if self._has_answered else FIRST_PATIENCE
        return usual if self._patience is None else self._patience

    def _follow(self, job: str, on_progress: OnProgress, deadline: float) -> bytes:
        while (left := deadline - (asked := time.monotonic())) > 0:
            wait = {"Prefer": f"wait={min(POLL_SECONDS, left):.3f}"}
            response = self.send("GET", f"{job}/result", None, on_progress, wait, deadline=deadline)
            if response.status_code != httpx.codes.ACCEPTED:
                return response.content
            state = response.json()
            on_progress(
                "Waiting for a worker" if state["status"] == "queued" else "Computing", state["progress"]
            )
            time.sleep(max(0, asked + SHORTEST_PAUSE - time.monotonic()))  # a stopping service does not wait
        raise UnavailableError(Fault("timeout", "The job did not end within `timeout`."))


def _body(question: Question) -> dict[str, Any]:
    files = [(None, question.matrix.to_bytes())] if question.matrix else question.files
    query = {"params": tuple(question.fields)}
    parts = [("files", file) for file in files] + (
        [("accounts", question.accounts)] if question.accounts else []
    )
    if not parts:
        return query | {"content": question.document}
    document = [] if question.document is None else [("request", (None, question.document))]
    return query | {
        "files": [*((part, (name or NO_NAME, content)) for part, (name, content) in parts), *document]
    }


def _is_ours(response: httpx.Response) -> bool:
    return response.status_code == 204 or response.headers.get("content-type") == "application/json"


def _error(response: httpx.Response) -> Exception:
    if response.status_code == httpx.codes.UNAUTHORIZED:
        message = f"The service needs a valid key. Put one in {KEY_VARIABLE}."
        return UnauthorizedError(Fault("unauthorized", message))
    if response.headers.get("content-type") == "application/problem+json":
        with suppress(ValueError, LookupError, TypeError):
            return error_of(response.json())
    message = (
        f"The address answered {response.status_code} {response.reason_phrase}. Is it a Tangency service?"
    )
    return UnavailableError(Fault("unexpected_answer", message))


def _no_answer(cause: Exception) -> UnavailableError:
    return UnavailableError(
        Fault("no_answer", f"The service did not answer: {str(cause) or type(cause).__name__}")
    )
