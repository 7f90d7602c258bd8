"""What a job stores of its plan, and how it holds a dataset."""

import json
from dataclasses import fields, replace

import numpy as np
import pytest

from api_schemas.kinds import REQUESTS
from tangency.data.cleaning import clean
from tangency.data.history import History
from tangency.data.table import Table
from tangency.limits import Limits
from tangency.plans import prepare
from tests.asking import market
from tests.running import eventually
from workers.datasets import Datasets
from workers.errors import NotFoundError
from workers.jobs.inputs import PlanLoader, submission
from workers.jobs.leases import Leases
from workers.storage import Quotas

PRICES = (1 + market(400, 20)).cumprod()
PRICES.iloc[:30, 2] = np.nan
TABLE = Table(tuple(PRICES), PRICES.index.to_numpy("M8[D]"), PRICES.to_numpy())
OPTIONS = {"kind": "prices", "exclude": ["A01"], "start": "1991-01-01", "risk_free_annual": 0.02}


@pytest.fixture
def datasets(empty_redis):
    return Datasets(empty_redis, Quotas(), cache_bytes=1)


def planned(dataset=None):
    body = {"history": OPTIONS | {"dataset": dataset and dataset.id}, "strategy": "min"}
    request = REQUESTS["weights"].model_validate_json(json.dumps(body))
    plan = prepare(request, TABLE, Limits())
    plan.history = clean(TABLE, request.history, aside=["A01"])
    return plan, submission(plan, request.history)


@pytest.mark.parametrize("by_reference", [False, True])
def test_every_field_of_the_history_comes_back(datasets, by_reference):
    plan, work = planned(datasets.store("ann", TABLE) if by_reference else None)
    loaded = PlanLoader(datasets).load(work.input)
    assert plan.history.aside and plan.history.last_prices and plan.history.unselected
    for field in fields(History):
        ours, theirs = (getattr(one.history, field.name) for one in (plan, loaded))
        assert type(ours) is type(theirs) or field.name == "periods_per_year"
        np.testing.assert_equal(theirs, ours)
    assert loaded.run() == plan.run()
    assert (len(work.input) < TABLE.values.nbytes / 20) == by_reference


def test_a_worker_keeps_its_dataset_between_jobs(datasets, empty_redis):
    work, inputs = planned(datasets.store("ann", TABLE))[1], PlanLoader(datasets)
    first = inputs.load(work.input).history
    empty_redis.flushall()
    assert inputs.load(work.input).history is first


@pytest.mark.parametrize("expires_in", [None, 1])
def test_a_job_holds_the_rows_of_a_dataset_that_is_gone_until_it_ends(
    datasets, empty_redis, job_store, expires_in
):
    store, leases = job_store(), Leases(empty_redis, 10)
    parent = datasets.store("ann", TABLE.rows(slice(390)))
    child = datasets.append("ann", parent.id, TABLE.rows(slice(390, None)), Limits(), expires_in)
    plan, work = planned(child)
    done, cancelled = store.submit("ann", work), store.submit("ann", replace(work, seconds=30))
    datasets.delete("ann", parent.id)
    if not expires_in:
        datasets.delete("ann", child.id)
    eventually(lambda: datasets.newest("ann", 1) == [])
    with pytest.raises(NotFoundError, match="dataset"):
        store.submit("ann", work)
    store.cancel("ann", cancelled.id)
    assert 1 < int(empty_redis.hget("tangency:usage", "ann")) / TABLE.values.nbytes < 1.2

    part = leases.claim()[0]
    leases.commit(part, PlanLoader(datasets).load(leases.input(part)).run())
    assert store.result(done) == plan.run()
    leases.beat(idle=True)
    assert empty_redis.keys("tangency:segment:*") == empty_redis.keys("tangency:holders:*") == []
    store.delete("ann", done.id), store.delete("ann", cancelled.id)
    datasets.delete("ann", datasets.store("ann", TABLE).id)  # storing settles the ledger
    assert empty_redis.hget("tangency:usage", "ann") == b"0"
