"""Jobs as the API sees them. It is asynchronous, so a slow Redis holds up no thread."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from api_schemas.jobs import Job, Links
from tangency import __version__
from workers.connections import AsyncClient
from workers.errors import ConflictError, NotFoundError
from workers.inspection import inspect_async
from workers.jobs.keys import job_key
from workers.storage import Idempotency, Quotas, new_id, script


@dataclass(frozen=True)
class Submission:
    """What is stored of a plan."""

    kind: str
    seconds: float
    parts: tuple[int, ...]
    input: bytes
    dataset: str | None = None  # that the input refers to. Its rows are kept until the job ends


@dataclass(frozen=True)
class Census:
    workers: int
    busy_workers: int
    unfinished_jobs: int
    used_bytes: int
    max_bytes: int
    has_room: bool  # for a new job
    is_stalled: bool  # a part waits, and idle workers get no message to take it
    is_replacing: bool  # a process has just ended to stop a cancelled part, and a warm one is being forked
    totals: dict[str, int]  # jobs by final status; `parts` done; leases `lapsed`


class JobStore:
    def __init__(
        self, client: AsyncClient, quotas: Quotas, wake: Callable[[int], object], path_prefix: str = ""
    ) -> None:
        """`wake(n)` sends `n` messages to the workers, without blocking."""
        self._client = client
        self._quotas = quotas
        self._quotas_json = quotas.model_dump_json(include=set(Quotas.model_fields))
        self._wake = wake
        self._path_prefix = path_prefix
        self._script = client.register_script(script("jobs/records.lua", "jobs/store.lua"))

    async def submit(self, owner: str, work: Submission, idempotency: Idempotency | None = None) -> Job:
        """Store a job durably, or find the one that the idempotency key already names."""
        description = {
            "owner": owner,
            "kind": work.kind,
            "seconds": work.seconds,
            "parts": work.parts,
            "version": __version__,
            "dataset": work.dataset or "",
            "idempotency": _key_record(owner, idempotency) if idempotency else "",
            "fingerprint": idempotency.fingerprint if idempotency else "",
        }
        await self.inspect(len(work.input))
        reply = await self._run("submit", new_id(), json.dumps(description), self._quotas_json, work.input)
        return self._accepted(*reply)

    async def replay(self, owner: str, idempotency: Idempotency) -> Job | None:
        reply = await self._run("replay", _key_record(owner, idempotency), idempotency.fingerprint)
        return None if reply is None else self._accepted(*reply)

    async def get(self, owner: str, job_id: str) -> Job:
        return self._job(_found(await self._run("describe", owner, job_id)))

    async def result(self, job: Job) -> bytes:
        """The result JSON of a job that has succeeded."""
        result: bytes = _found(await self._client.bulk.hget(job_key(job.id), "result"))
        return result

    async def newest(self, owner: str, limit: int, before: str | None = None) -> list[Job]:
        return [self._job(text) for text in await self._run("list", owner, before or "", limit)]

    async def cancel(self, owner: str, job_id: str) -> Job:
        return self._job(_found(await self._run("cancel", owner, job_id)))

    async def delete(self, owner: str, job_id: str) -> None:
        if not _found(await self._run("delete", owner, job_id)):
            raise ConflictError("job_not_ended", "The job has not ended. Cancel it first, or wait for it.")

    async def inspect(self, size: int = 0) -> None:
        await inspect_async(self._client, self._quotas.accept_data_loss, size)

    async def census(self, silence: float) -> Census:
        """The state of the whole service. A worker counts if it has beaten within `silence` seconds."""
        return Census(**json.loads(await self._run("census", silence)))

    async def _run(self, *arguments: str | bytes | float) -> Any:
        return await self._script(args=arguments)

    def _job(self, text: bytes) -> Job:
        fields = json.loads(text)
        fields["error"] = fields["error"] and json.loads(fields["error"])
        links = Links.of(fields["id"], self._path_prefix)
        return Job(**fields, progress=int(fields["done"]) / int(fields["total"]), links=links)

    def _accepted(self, verdict: bytes, text: bytes, turns_wanted: int = 0) -> Job:
        if verdict == b"accepted":
            self._wake(turns_wanted)
            return self._job(text)
        raise self._quotas.refusal(text)


def _key_record(owner: str, idempotency: Idempotency) -> str:
    return f"tangency:idempotency:{owner}:{idempotency.digest}"


def _found(reply: Any) -> Any:
    if reply is None:
        raise NotFoundError("job_not_found", "There is no such job. It may have expired or been deleted.")
    return reply
