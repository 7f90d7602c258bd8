"""Jobs as one worker process sees them: it leases a part, and commits its output once."""

import copy
import json
import uuid
from dataclasses import dataclass
from typing import Any

import redis

from api_schemas.problems import ProblemDetails
from tangency import __version__
from workers.errors import InternalError, problem_of
from workers.jobs.keys import job_key, outputs_key
from workers.storage import over_quota, script

NO_ROOM = InternalError(
    "storage_full", "Redis ran out of memory for this job's output. Ask for less, or give Redis more memory."
)
REFUSED = InternalError(
    "storage_refused",
    "Redis refused to keep or give this job's data. Check its disk, its ACL, and that `proto-max-bulk-len` "
    "and `client-query-buffer-limit` allow the result's size.",
)
DEADLY = InternalError(
    "worker_lost",
    "A part of this job lost its worker three times. It may need more memory or time than the workers have.",
)


class LeaseLostError(Exception):
    """The job has ended or restarted, so its part is no longer wanted."""


@dataclass(frozen=True)
class Part:
    job_id: str
    round: int  # rises when the job restarts
    stage: int
    index: int
    version: str  # of the product that cut the job into `parts`
    parts: tuple[int, ...]

    @property
    def lease(self) -> str:
        return f"{self.job_id} {self.round} {self.stage} {self.index}"

    @property
    def is_last(self) -> bool:
        return self.stage == len(self.parts) - 1


class Leases:
    def __init__(self, client: redis.Redis, lease_seconds: float, version: str = __version__) -> None:
        self.lease_seconds = lease_seconds
        self.version = version
        self._client = client
        self._unwritten: Part | None = None  # whose output Redis did not take, until Redis has been told
        self._name = f"{version}/{uuid.uuid4().hex}"
        self._script = client.register_script(script("jobs/records.lua", "jobs/leases.lua"))
        self._no_room, self._deadly = (problem_of(error).model_dump_json() for error in (NO_ROOM, DEADLY))

    def side(self) -> "Leases":
        """The leases of this process's second slot. They last as long as this one beats."""
        side = copy.copy(self)
        side._name += "+"
        return side

    def claim(self, job_id: str = "") -> tuple[Part | None, int]:
        """A part of this job or of the one due first, and the messages wanted for the parts that remain."""
        part, turns_wanted = _claimed(self._run("claim", job_id))
        return part, int(turns_wanted)

    def claim_short(self) -> tuple[Part | None, float]:
        """For a side slot, while no worker is free: a part of the smallest job, and its seconds of counted work."""
        return _claimed(self._run("claim_short"))

    def overspent(self, part: Part) -> None:
        """Hand back a part that needs more than `claim_short` allowed it."""
        self._run("overspent", part.lease)

    def bar(self) -> None:
        """Hand back this side slot's part, and keep its stage out of every side slot."""
        self._run("bar")

    def input(self, part: Part) -> bytes:
        return self._read(job_key(part.job_id), ["input"])[0]

    def outputs(self, part: Part, stage: int) -> list[bytes]:
        return self._read(
            outputs_key(part.job_id), [f"{stage} {index}" for index in range(part.parts[stage])]
        )

    def commit(self, part: Part, output: bytes) -> None:
        self._client.ping()  # so that a write which then fails cannot be blamed on an earlier outage
        try:
            quota = self._run("commit", part.lease, self._no_room, output)
        except (redis.ConnectionError, redis.TimeoutError):
            self._unwritten = part
            raise
        if quota:
            self.fail(part, problem_of(over_quota(int(quota))))

    def fail(self, part: Part, problem: ProblemDetails) -> None:
        self._run("fail", part.lease, problem.model_dump_json())

    def restart(self, part: Part, parts: tuple[int, ...]) -> None:
        """Run the job again from its input, as this version cuts it."""
        self._run("restart", part.lease, json.dumps(parts))

    def beat(self, idle: bool) -> tuple[bool, int]:
        """Renew the lease and sweep up after the dead. Is our part still wanted, and how many messages?"""
        wanted, turns_wanted = self._run("beat", "idle" if idle else "busy", self.lease_seconds, self._deadly)
        return bool(wanted), turns_wanted

    def turns_wanted(self) -> int:
        return int(self._run("turns_wanted"))

    def leave(self, *, is_replaced: bool = False) -> None:
        self._run("leave", "replaced" if is_replaced else "stopped")

    def _run(self, operation: str, *arguments: str | bytes | float) -> Any:
        if part := self._unwritten:
            self._script(args=["unwritten", self._name, part.lease, problem_of(REFUSED).model_dump_json()])
            self._unwritten = None
        return self._script(args=[operation, self._name, *arguments])

    def _read(self, key: str, fields: list[str]) -> list[bytes]:
        values: list[Any] = self._client.hmget(key, fields) if fields else []
        if None in values:
            raise LeaseLostError
        return values


def _claimed(reply: Any) -> tuple[Part | None, float]:
    if reply is None:
        return None, 0
    job_id, *place, version, parts, figure = reply
    round_, stage, index = map(int, place)
    return Part(job_id.decode(), round_, stage, index, version.decode(), tuple(json.loads(parts))), float(
        figure
    )
