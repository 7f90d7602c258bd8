import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tangency.data.meaning import Meaning
from tangency.data.table import Table
from tangency.errors import InputError, TooLargeError
from tangency.limits import Limits
from tangency.notices import Notice
from tests.running import eventually
from workers.datasets import Datasets
from workers.errors import ConflictError, NotFoundError, UnavailableError
from workers.storage import Idempotency, Quotas

DAYS = np.busday_offset("2020-01-02", np.arange(1010))
VALUES = np.random.default_rng(0).normal(0, 0.01, (len(DAYS), 3))
PERCENT_SIGNS = (Notice(code="percent_signs", message="Read as percentages."),)


def rows(start, stop, assets="ABC", **meaning):
    columns = ["ABC".find(asset) for asset in assets]
    return Table(tuple(assets), DAYS[start:stop].copy(), VALUES[start:stop, columns], Meaning(**meaning))


@pytest.fixture
def datasets(empty_redis):
    """With no cache, so that every load comes from Redis."""
    return Datasets(empty_redis, Quotas(), cache_bytes=1)


def append(datasets, parent, table, expires_in=None):
    return datasets.append("ann", parent.id, table, Limits(), expires_in)


def assert_holds(datasets, dataset, expected):
    table = datasets.load("ann", dataset.id)
    assert table.assets == expected.assets
    np.testing.assert_equal((table.dates, table.values), (expected.dates, expected.values))


def usage(client):
    return int(client.hget("tangency:usage", "ann"))


def test_a_table_comes_back_with_its_meaning_and_warnings(datasets):
    table = replace(rows(0, 30, unit="percent", risk_free_column="C"), notices=PERCENT_SIGNS)
    stored = datasets.store("ann", table)
    assert_holds(datasets, stored, table)
    loaded = datasets.load("ann", stored.id)
    assert (loaded.meaning, loaded.notices) == (table.meaning, table.notices)
    assert datasets.describe("ann", stored.id) == stored


def test_the_summary_shows_frequency_and_gaps(datasets):
    table = rows(0, 100, kind="prices")
    table.values[[0, 1, 9, 99], 1] = np.nan
    kept = np.r_[:50, 60:100]
    stored = datasets.store("ann", replace(table, dates=table.dates[kept], values=table.values[kept]))
    assert (stored.periods, stored.periods_per_year, str(stored.start)) == (89, 252, "2020-01-02")
    assert [gap.model_dump() for gap in stored.gaps] == [{"asset": "B", "before": 2, "within": 1, "after": 1}]
    assert [(gap.after, gap.before) for gap in stored.date_gaps] == [(DAYS[49].item(), DAYS[60].item())]


def test_another_owners_dataset_does_not_exist_even_when_cached(empty_redis):
    datasets = Datasets(empty_redis, Quotas())
    stored = datasets.store("ann", rows(0, 30))
    for act in (datasets.load, datasets.describe, datasets.delete):
        with pytest.raises(NotFoundError):
            act("bob", stored.id)
    with pytest.raises(NotFoundError):
        datasets.append("bob", stored.id, rows(30, 31), Limits())
    assert (datasets.newest("bob", 10), datasets.newest("ann", 10)) == ([], [stored])


def test_a_cached_table_is_shared_read_only_and_gone_once_another_process_deletes_it(empty_redis, datasets):
    stored = datasets.store("ann", rows(0, 30))
    cached = Datasets(empty_redis, Quotas())
    table = cached.load("ann", stored.id)
    assert cached.load("ann", stored.id) is table
    assert not table.values.flags.writeable
    datasets.delete("ann", stored.id)
    with pytest.raises(NotFoundError):
        cached.load("ann", stored.id)


def test_requests_at_the_same_time_share_one_copy_even_of_a_table_too_large_to_cache(datasets):
    stored = datasets.store("ann", rows(0, 1000))
    with ThreadPoolExecutor(16) as threads:
        tables = list(threads.map(lambda _: datasets.load("ann", stored.id), range(16)))
    assert len(set(tables)) == 1


def test_the_cache_leaves_room_for_each_tables_cleaned_copy(empty_redis):
    datasets = Datasets(empty_redis, Quotas(), cache_bytes=6 * VALUES.nbytes)
    first = weakref.ref(datasets.load("ann", datasets.store("ann", rows(0, 1000)).id))
    assert first() is not None
    datasets.store("ann", rows(0, 1000))
    assert first() is None


def test_appending_stores_only_the_new_rows(empty_redis, datasets):
    parent = datasets.store("ann", rows(0, 1000))
    before = usage(empty_redis)
    child = append(datasets, parent, rows(1000, 1001, "CAB"))
    assert usage(empty_redis) - before < before / 20
    assert (child.parent, child.periods) == (parent.id, 1001)
    assert_holds(datasets, child, rows(0, 1001))
    assert_holds(datasets, parent, rows(0, 1000))


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 0, 3, 2)])
def test_any_dataset_of_a_family_can_be_deleted_first(empty_redis, datasets, order):
    family = [datasets.store("ann", rows(0, 10))]
    for parent, stop in ((0, 11), (1, 12), (0, 13)):
        family.append(append(datasets, family[parent], rows(9, stop)))
    for count, index in enumerate(order, 1):
        datasets.delete("ann", family[index].id)
        for other in order[count:]:
            assert_holds(datasets, family[other], rows(0, 10 + other))
    assert (empty_redis.keys(), usage(empty_redis)) == ([b"tangency:usage"], 0)


def test_rows_expire_with_the_last_dataset_that_needs_them(empty_redis, datasets):
    brief_parent = datasets.store("ann", rows(0, 10), expires_in=2)
    lasting_child = append(datasets, brief_parent, rows(10, 11))
    lasting_parent = datasets.store("ann", rows(0, 10))
    append(datasets, lasting_parent, rows(10, 11), expires_in=2)
    datasets.delete("ann", lasting_parent.id)
    eventually(lambda: datasets.newest("ann", 10) == [lasting_child])
    assert len(empty_redis.keys("tangency:segment:*")) == 2
    assert_holds(datasets, lasting_child, rows(0, 11))
    datasets.delete("ann", lasting_child.id)
    datasets.delete("ann", datasets.store("ann", rows(0, 10)).id)  # storing settles the ledger
    assert (empty_redis.keys(), usage(empty_redis)) == ([b"tangency:usage"], 0)


def test_new_assets_are_added_and_ended_ones_may_be_left_out(datasets):
    ending = rows(0, 10, "AB")
    ending.values[-1, 1] = np.nan
    child = append(datasets, datasets.store("ann", ending), rows(10, 11, "CA"))
    expected = rows(0, 11)
    expected.values[9:, 1] = expected.values[:10, 2] = np.nan
    assert_holds(datasets, child, expected)
    assert [(notice.code, notice.assets) for notice in child.notes] == [("assets_added", ["C"])]


@pytest.mark.parametrize(
    ("periods", "code"),
    [
        (rows(10, 11, "AB"), "missing_asset"),
        (rows(5, 10), "no_new_periods"),
        (replace(rows(9, 11), values=VALUES[9:11] * 0.99), "revised_history"),
        (replace(rows(9, 11), dates=np.array(["2020-01-04", "2021-01-04"], "M8[D]")), "revised_history"),
        (replace(rows(10, 11), dates=None), "bad_date"),
        (rows(10, 11, unit="percent"), "conflicting_meaning"),
        (rows(10, 11, kind="prices"), "conflicting_meaning"),
    ],
)
def test_periods_that_do_not_continue_the_dataset_are_refused(datasets, periods, code):
    with pytest.raises(InputError) as caught:
        append(datasets, datasets.store("ann", rows(0, 10)), periods)
    assert caught.value.faults[0].code == code


def test_periods_in_another_unit_are_refused_unless_the_unit_is_stated(datasets):
    parent, periods = datasets.store("ann", rows(0, 50)), replace(rows(50, 52), values=VALUES[50:52] * 100)
    with pytest.raises(InputError, match="`unit` confirms"):
        append(datasets, parent, periods)
    child = append(datasets, parent, replace(periods, meaning=Meaning(unit="decimal")))
    assert [notice.code for notice in child.warnings] == ["scale_changed"]


def test_what_a_file_settled_cannot_be_overridden(datasets):
    table = replace(rows(0, 10, unit="decimal"), notices=PERCENT_SIGNS)
    table.check_override(Meaning(unit="decimal", kind="log_returns"))
    with pytest.raises(InputError, match="unit"):
        table.check_override(Meaning(unit="percent"))
    with pytest.raises(InputError, match="percent signs"):
        append(datasets, datasets.store("ann", table), rows(10, 11))


def test_limits_hold_for_the_whole_of_an_appended_dataset(datasets):
    parent = datasets.store("ann", rows(0, 10))
    with pytest.raises(InputError, match="MAX_PERIODS"):
        datasets.append("ann", parent.id, rows(10, 11), Limits(max_periods=10))


def test_each_owner_has_a_limit_on_stored_bytes(empty_redis):
    datasets = Datasets(empty_redis, Quotas(max_owner_bytes=50_000))
    first = datasets.store("ann", rows(0, 1000))
    with pytest.raises(TooLargeError, match="MAX_OWNER_BYTES"):
        datasets.store("ann", rows(0, 1000))
    datasets.store("bob", rows(0, 1000))
    datasets.delete("ann", first.id)
    datasets.store("ann", rows(0, 1000))


def test_reading_and_deleting_work_when_redis_is_full(empty_redis, datasets):
    stored = datasets.store("ann", rows(0, 10))
    empty_redis.config_set("maxmemory", 1)
    with pytest.raises(UnavailableError):
        datasets.store("ann", rows(0, 10))
    assert_holds(datasets, stored, rows(0, 10))
    datasets.delete("ann", stored.id)
    assert datasets.newest("ann", 10) == []


def test_a_record_of_another_format_is_not_misread(empty_redis, datasets):
    stored = datasets.store("ann", rows(0, 10))
    empty_redis.hset(f"tangency:dataset:{stored.id}", mapping={"format": 2, "summary": "?"})
    with pytest.raises(ConflictError):
        datasets.load("ann", stored.id)
    assert datasets.newest("ann", 10) == []
    datasets.delete("ann", stored.id)


def test_an_expiring_append_writes_as_little_to_the_log_however_long_its_chain(empty_redis):
    datasets, written = Datasets(empty_redis, Quotas()), []
    dataset = datasets.store("ann", rows(0, 10), expires_in=1000)
    for stop in range(11, 41):
        before = empty_redis.info("persistence")["aof_current_size"]
        dataset = append(datasets, dataset, rows(stop - 1, stop), expires_in=1000 + stop)
        written.append(empty_redis.info("persistence")["aof_current_size"] - before)
    assert 0 < written[-1] < 1.1 * written[0]


def test_rows_that_were_stored_with_an_end_of_their_own_last_as_long_as_a_new_child(empty_redis, datasets):
    parent = datasets.store("ann", rows(0, 10), expires_in=100)
    ends = empty_redis.pexpiretime(f"tangency:dataset:{parent.id}")
    segment, holders = (f"tangency:{kind}:{parent.id}" for kind in ("segment", "holders"))
    empty_redis.delete("tangency:endings")  # from here on, as 0.1.0 left it
    empty_redis.zadd(holders, {parent.id: ends})
    empty_redis.pexpireat(segment, ends), empty_redis.pexpireat(holders, ends)
    child = append(datasets, parent, rows(10, 11), expires_in=200)
    assert empty_redis.pexpiretime(segment) == -1
    datasets.delete("ann", child.id)
    assert empty_redis.pexpiretime(segment) == ends


def test_an_idempotency_key_is_settled_as_the_dataset_is_stored_and_goes_with_it(empty_redis, datasets):
    first = datasets.store("ann", rows(0, 10), None, Idempotency("key", "body"))
    assert datasets.store("ann", rows(0, 10), None, Idempotency("key", "body")) == first
    assert datasets.replay("bob", Idempotency("key", "body")) is None
    with pytest.raises(InputError, match="Idempotency-Key"):
        datasets.store("ann", rows(0, 11), None, Idempotency("key", "another body"))
    datasets.delete("ann", first.id)
    assert empty_redis.keys() == [b"tangency:usage"]
