"""Datasets in Redis. `records.lua` describes the records."""

import threading
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import redis
from cachetools import LRUCache

from api_schemas.datasets import Dataset
from tangency.data.appending import new_periods, stacked
from tangency.data.meaning import Meaning
from tangency.data.selection import meaning_faults
from tangency.data.table import Table
from tangency.errors import refuse_if_any
from tangency.limits import MIB, Limits
from tangency.notices import Notice
from tangency.packing import pack, unpack
from workers.datasets.summary import summarise
from workers.errors import ConflictError
from workers.inspection import inspect
from workers.storage import Idempotency, Quotas, new_id, no_dataset, script

FORMAT = b"1"
BYTES_PER_NAME = 100
COPIES = 3.3  # of a table's values: its own, and the last cleaning, which lives as long as the table does
CACHE_BYTES = 768 * MIB  # room for the largest table that the default limits admit


class Datasets:
    """Each method acts for one owner, to whom the datasets of others do not exist."""

    def __init__(self, client: redis.Redis, quotas: Quotas, cache_bytes: int = CACHE_BYTES) -> None:
        self._client = client
        self._quotas = quotas
        self._script = client.register_script(script("datasets/store.lua"))
        # An id never changes its numbers, so only its existence needs checking in Redis.
        self._tables: LRUCache[str, Table] = LRUCache(cache_bytes, getsizeof=_size)
        # Requests at the same time share one reading, even of a table that is too large for the cache.
        self._in_use: WeakValueDictionary[str, Table] = WeakValueDictionary()
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def store(
        self, owner: str, table: Table, expires_in: int | None = None, idempotency: Idempotency | None = None
    ) -> Dataset:
        refuse_if_any(meaning_faults(table, table.meaning))
        return self._store(owner, None, table, table, expires_in, idempotency)

    def append(
        self,
        owner: str,
        parent_id: str,
        periods: Table,
        limits: Limits,
        expires_in: int | None = None,
        idempotency: Idempotency | None = None,
    ) -> Dataset:
        """A new dataset of the parent's rows and these. Only the new rows take room."""
        parent = self.load(owner, parent_id)
        added = new_periods(parent, periods, limits.check_shape)
        return self._store(owner, parent_id, added, stacked([parent, added]), expires_in, idempotency)

    def replay(self, owner: str, idempotency: Idempotency) -> Dataset | None:
        """The dataset that this key already names."""
        return self._earlier(self._run("replay", _key_record(owner, idempotency), idempotency.fingerprint))

    def load(self, owner: str, dataset_id: str) -> Table:
        """The table, which other requests share: its arrays are read-only."""
        self._record(owner, dataset_id)
        return self.load_held(dataset_id)

    def load_held(self, dataset_id: str) -> Table:
        """For a job, which holds the rows even once the dataset is deleted or has expired."""
        with self._lock:
            if table := self._tables.get(dataset_id):
                return table
            turn = self._turns.setdefault(dataset_id, threading.Lock())
        with turn:
            return self._remember(dataset_id, self._in_use.get(dataset_id) or self._read(dataset_id))

    def describe(self, owner: str, dataset_id: str) -> Dataset:
        return Dataset.model_validate_json(*self._record(owner, dataset_id, "summary"))

    def newest(self, owner: str, limit: int, before: str | None = None) -> list[Dataset]:
        summaries = self._run("list", owner, FORMAT, before or "", limit)
        return [Dataset.model_validate_json(summary) for summary in summaries]

    def delete(self, owner: str, dataset_id: str) -> None:
        if self._run("delete", owner, dataset_id):
            raise no_dataset()
        with self._lock:
            self._tables.pop(dataset_id, None)

    def _store(
        self,
        owner: str,
        parent: str | None,
        own: Table,
        whole: Table,
        expires_in: int | None,
        idempotency: Idempotency | None,
    ) -> Dataset:
        rows = _packed(own)
        inspect(self._client, self._quotas.accept_data_loss, len(rows))
        now = datetime.now(UTC)
        expiry = None if expires_in is None else now + timedelta(seconds=expires_in)
        dataset = Dataset(
            id=new_id(),
            parent=parent,
            created_at=now,
            expires_at=expiry,
            stored_bytes=len(rows),
            **summarise(whole, len(whole.values) - len(own.values)),
        )
        key = (_key_record(owner, idempotency), idempotency.fingerprint) if idempotency else ("", "")
        record = (dataset.id, parent or "", FORMAT, dataset.model_dump_json(), rows, expires_in or 0)
        if earlier := self._earlier(self._run("store", owner, *record, *key, self._quotas.max_owner_bytes)):
            return earlier
        self._remember(dataset.id, _read_only(whole))
        return dataset

    def _earlier(self, reply: list[bytes] | None) -> Dataset | None:
        if reply is None:
            return None
        verdict, text = reply
        if verdict == b"refused":
            raise self._quotas.refusal(text)
        return Dataset.model_validate_json(text)

    def _record(self, owner: str, dataset_id: str, *fields: str) -> Sequence[Any]:
        holder, version, *values = self._client.hmget(
            f"tangency:dataset:{dataset_id}", ["owner", "format", *fields]
        )
        if holder != owner.encode():
            raise no_dataset()
        if version != FORMAT:
            message = "Another version of Tangency stored this dataset. Use that version, or store it again."
            raise ConflictError("dataset_format", message)
        return values

    def _read(self, dataset_id: str) -> Table:
        reads = self._client.pipeline(transaction=False)
        for key in reversed(self._run("chain", dataset_id)):
            reads.hget(key, "rows")
        if None in (segments := reads.execute()):  # deleted meanwhile
            raise no_dataset()
        return _read_only(stacked([_unpacked(segment) for segment in segments]))

    def _remember(self, dataset_id: str, table: Table) -> Table:
        with self._lock:
            self._in_use[dataset_id] = table
            if _size(table) <= self._tables.maxsize:
                self._tables[dataset_id] = table
        return table

    def _run(self, *arguments: str | bytes | int) -> Any:
        return self._script(args=arguments)


def _key_record(owner: str, idempotency: Idempotency) -> str:
    return f"tangency:dataset-key:{owner}:{idempotency.digest}"


def _read_only(table: Table) -> Table:
    table = replace(table, values=np.ascontiguousarray(table.values))
    for array in (table.values, table.dates, table.raw_closes):
        if array is not None:
            array.flags.writeable = False
    return table


def _size(table: Table) -> int:
    cleaned = table.values.nbytes + 8 * len(table.values) + BYTES_PER_NAME * len(table.assets)
    return int(COPIES * cleaned) + (0 if table.raw_closes is None else table.raw_closes.nbytes)


def _packed(table: Table) -> bytes:
    description = {
        "assets": table.assets,
        "meaning": table.meaning.stated,
        "notices": [asdict(notice) for notice in table.notices],
    }
    days = {} if table.dates is None else {"days": table.dates.astype(np.int64)}
    closes = {} if table.raw_closes is None else {"raw_closes": table.raw_closes}
    return pack(description, {"values": table.values, **days, **closes})


def _unpacked(segment: bytes) -> Table:
    description, arrays = unpack(segment)
    return Table(
        tuple(description["assets"]),
        arrays["days"].astype("datetime64[D]") if "days" in arrays else None,
        arrays["values"],
        Meaning(**description["meaning"]),
        tuple(Notice(**notice) for notice in description["notices"]),
        arrays.get("raw_closes"),
    )
