"""Samples of what released versions kept in Redis. Every later version must open all of them.

Never change a released sample. When a stored format changes, add one: python -m tests.stored NAME
"""

import json
from base64 import b64decode, b64encode
from pathlib import Path

FOLDER = Path(__file__).parent
PASSING = ("tangency:turns", "tangency:pulse", "tangency:workers", "tangency:leases")


def dump(redis):
    """Plain values, since Redis's own dump format changes with its version. Expiry is left out."""
    readers = {
        b"string": lambda key: b64encode(redis.get(key)).decode(),
        b"list": lambda key: [item.decode() for item in redis.lrange(key, 0, -1)],
        b"zset": lambda key: {
            name.decode(): str(at) for name, at in redis.zrange(key, 0, -1, withscores=True)
        },
        b"hash": lambda key: {name.decode(): b64encode(v).decode() for name, v in redis.hgetall(key).items()},
    }
    keys = sorted({key.decode() for key in redis.keys("tangency:*")} - set(PASSING))
    return {key: {"type": (kind := redis.type(key)).decode(), "value": readers[kind](key)} for key in keys}


def restore(redis, records):
    """At one stroke, so that no worker sees half of a job."""
    with redis.pipeline() as writes:
        writers = {
            "string": lambda key, value: writes.set(key, b64decode(value)),
            "list": lambda key, value: writes.rpush(key, *value),
            "zset": writes.zadd,
            "hash": lambda key, value: writes.hset(key, mapping={n: b64decode(v) for n, v in value.items()}),
        }
        for key, record in records.items():
            writers[record["type"]](key, record["value"])
        writes.execute()


def load(path):
    return json.loads(path.read_text())
