"""Why Redis failed a command, in our words: the client's own would show Redis's address."""

import mmap

import redis

ACL_ADVICE = "Give its user the ACL in docs/operations.md."
AGAIN = "Try again shortly."

# Shared with every process that is forked from this one, so that `serve` can tell its API, even on a full disk.
_exit_cause = mmap.mmap(-1, 512)


def note_exit_cause(cause: str) -> None:
    """Why the Redis of `serve` has just stopped, or "" once that is over."""
    _exit_cause[:] = cause.encode()[: len(_exit_cause)].ljust(len(_exit_cause))


def explain(error: redis.RedisError) -> str:
    match error:
        case redis.AuthenticationError():
            return "Redis refuses the user or the password in TANGENCY_REDIS_URL."
        case redis.ConnectionError() if cause := _exit_cause[:].strip(b"\0 "):
            return cause.decode(errors="replace")
        case redis.BusyLoadingError():
            return f"Redis is loading its data. {AGAIN}"
        case redis.TimeoutError():
            return f"Redis does not answer. {AGAIN}"
        case redis.ConnectionError():
            return (
                f"Redis cannot be reached. {AGAIN} If it keeps stopping, its log says why: often a full disk."
            )
    text = str(error)
    if isinstance(error, redis.exceptions.NoPermissionError) or "ACL" in text or "user executing" in text:
        return f"Redis denies a command, a key or a channel. {ACL_ADVICE}"
    if isinstance(error, redis.ReadOnlyError) or "READONLY" in text:
        return "Redis is a replica. Point TANGENCY_REDIS_URL at the primary."
    if "MISCONF" in text:
        return "Redis cannot write to its disk. Free some space there."
    if "DB index" in text:
        return "Redis has no database of the number in TANGENCY_REDIS_URL."
    return f"Redis refuses a command ({text.partition(' ')[0]}). /readyz may say why."
