"""Have a running service answer."""

import json
import os
import re
import time
from contextlib import suppress
from typing import Any

import httpx

from service.cli.exits import CommandError, Exit
from service.cli.question import OnProgress, Question

KEY_VARIABLE = "TANGENCY_API_KEY"  # never an option, which other users could read in the list of processes
TIMEOUT = httpx.Timeout(300, connect=10)
CANCEL_SECONDS = 5
RECONNECT_SECONDS = 1
ENDED = ("succeeded", "failed", "cancelled")
EXITS = {409: Exit.FAILED, 413: Exit.REFUSED, 422: Exit.REFUSED, 500: Exit.FAILED}


def answer(url: str, question: Question, on_progress: OnProgress) -> bytes:
    try:
        with httpx.Client(base_url=url, headers=_authorization(), timeout=TIMEOUT) as client:
            on_progress("Sending", 0)
            path = f"/v1/jobs/{_submit(client, question)}"
            try:
                _follow(client, path, on_progress)
            except KeyboardInterrupt:
                with suppress(httpx.HTTPError):
                    client.post(f"{path}/cancel", timeout=CANCEL_SECONDS)
                raise
            return _expect(200, client.get(f"{path}/result")).content
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        message = f"The service at --url did not answer: {str(error) or type(error).__name__}"
        raise CommandError(Exit.UNAVAILABLE, message) from None


def _authorization() -> dict[str, str]:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]*", key):  # httpx would refuse it too, but print it
        raise CommandError(Exit.UNAVAILABLE, f"{KEY_VARIABLE} holds a character that no key has.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _submit(client: httpx.Client, question: Question) -> Any:
    parts = [("files", file) for file in question.files]
    if question.document is not None:
        parts.append(("request", (None, question.document)))
    query, headers = tuple(question.fields), {"Prefer": "respond-async"}
    return _expect(
        202, client.post(f"/v1/{question.kind}", params=query, files=parts, headers=headers)
    ).json()["id"]


def _follow(client: httpx.Client, path: str, on_progress: OnProgress) -> None:
    while True:
        with client.stream("GET", f"{path}/events") as events:
            for line in _expect(200, events).iter_lines():
                if line.startswith("data:"):
                    job = json.loads(line.removeprefix("data:"))
                    if job["status"] in ENDED:
                        return
                    on_progress(
                        "Waiting for a worker" if job["status"] == "queued" else "Computing", job["progress"]
                    )
        time.sleep(RECONNECT_SECONDS)


def _expect(status: int, response: httpx.Response) -> httpx.Response:
    if response.status_code == status:
        return response
    if response.headers.get("content-type") != "application/problem+json":
        message = f"--url answered {response.status_code} {response.reason_phrase}. Is it a Tangency service?"
        raise CommandError(Exit.UNAVAILABLE, message)
    if response.status_code == httpx.codes.UNAUTHORIZED:
        raise CommandError(Exit.UNAVAILABLE, f"The service needs a valid key. Put one in {KEY_VARIABLE}.")
    causes = json.loads(response.read())["errors"]
    raise CommandError(
        EXITS.get(response.status_code, Exit.UNAVAILABLE), *(cause["message"] for cause in causes)
    )
