"""The names in Redis that Python uses directly. `records.lua` describes them all."""

CHANGES = "tangency:changes"
QUEUE = "tangency:turns"


def job_key(job_id: str) -> str:
    return f"tangency:job:{job_id}"


def outputs_key(job_id: str) -> str:
    return f"{job_key(job_id)}:outputs"
