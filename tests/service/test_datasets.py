"""Files and datasets, through the running service."""

import gzip
from io import BytesIO

import numpy as np
import polars as pl
import pytest

from api_schemas.datasets import DatasetRequest, PeriodsRequest
from tests.service.calls import CSV, PATIENT, history, problem, submit
from tests.shared_data import SHARED, needs_shared
from tests.tangency.files.samples import parquet, workbook

HEADER, *ROWS = CSV.decode().splitlines()
FRAME = pl.read_csv(BytesIO(CSV), try_parse_dates=True)
ASSETS = FRAME.columns[1:]


def store(client, route="/v1/datasets", **request):
    answer = client.post(route, **request)
    assert answer.status_code == 201, answer.text
    assert answer.headers["location"] == f"/v1/datasets/{answer.json()['id']}"
    return answer.json()


def weights(client, **request):
    fields = {"strategy": "min"} | request.pop("params", {})
    answer = client.post("/v1/weights", params=fields, headers=PATIENT, **request)
    assert answer.status_code == 200, answer.text
    return answer.json()["weights"]


def text(rows):
    return "\n".join([HEADER, *rows])


def test_every_kind_of_file_gives_the_same_weights(client):
    expected = weights(client, content=CSV)
    long = FRAME.unpivot(index=FRAME.columns[0], variable_name="ticker")
    for content in (gzip.compress(CSV), parquet(FRAME), workbook(Data=[FRAME.columns, *FRAME.rows()])):
        assert weights(client, content=content) == expected
    assert weights(client, content=long.write_csv(separator="\t")) == expected
    files = [("files", (f"{name}.csv", FRAME.select(pl.first(), r=name).write_csv())) for name in ASSETS]
    assert weights(client, files=files) == expected


def test_a_dataset_is_stored_described_used_listed_and_deleted(client):
    dataset = store(client, content=CSV)
    assert (dataset["assets"], dataset["periods"], dataset["periods_per_year"]) == (ASSETS, len(ROWS), 12)
    path, use = f"/v1/datasets/{dataset['id']}", {"dataset": dataset["id"]}
    assert client.get(path).json() == dataset
    assert weights(client, params=use) == weights(client, content=CSV)
    newer = store(client, content=CSV)
    page = client.get("/v1/datasets?limit=1").json()
    assert page["datasets"] + client.get(page["next"]).json()["datasets"] == [newer, dataset]
    assert client.delete(path).status_code == 204
    for answer in (client.get(path), client.delete(path), client.post("/v1/weights", params=use)):
        problem(answer, 404, "dataset_not_found")


def test_a_request_selects_assets_and_dates(client):
    selection = {"include": ",".join(ASSETS[:3]), "start": str(FRAME[24, 0])}
    stored = weights(client, params={"dataset": store(client, content=CSV)["id"], **selection})
    assert stored == pytest.approx(weights(client, content=FRAME[24:, :4].write_csv()), abs=1e-12)


def test_appending_gives_the_numbers_of_the_whole_file(client):
    parent = store(client, content=text(ROWS[:-2]))
    child = store(client, f"/v1/datasets/{parent['id']}/periods", content=text(ROWS[-3:]))
    client.delete(f"/v1/datasets/{parent['id']}")
    assert (child["parent"], child["periods"]) == (parent["id"], len(ROWS))
    assert weights(client, params={"dataset": child["id"]}) == weights(client, content=CSV)


def test_a_dataset_remembers_its_unit_and_percent_signs_divide_once(client):
    percent = FRAME.with_columns(pl.col(ASSETS) * 100)
    signed = percent.with_columns(pl.col(ASSETS).cast(pl.String) + "%").write_csv()
    utility = {"strategy": "utility"}  # whose weights depend on the scale
    expected = pytest.approx(weights(client, content=CSV, params=utility))
    assert weights(client, content=signed, params=utility | {"unit": "percent"}) == expected
    form = {"files": {"files": percent.write_csv()}, "data": {"request": '{"history": {"unit": "percent"}}'}}
    for upload in (form, {"content": signed}):
        use = utility | {"dataset": store(client, **upload)["id"]}
        assert weights(client, params=use) == expected
    problem(client.post("/v1/weights", params=use | {"unit": "percent"}), 422, "conflicting_meaning")


def test_a_job_survives_the_deletion_of_its_dataset(client):
    request = {"history": history(), "strategies": ["min"]}
    dataset = store(client, json={"history": request["history"]})
    job = submit(client, "/v1/backtests", request | {"history": {"dataset": dataset["id"]}})
    assert client.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    result = client.get(job["links"]["result"], headers=PATIENT).json()
    inline = client.post("/v1/backtests", json=request, headers=PATIENT).json()
    np.testing.assert_equal(result["strategies"], inline["strategies"])


def test_the_documented_examples_run(client):
    first, more = (model.model_json_schema()["examples"][0] for model in (DatasetRequest, PeriodsRequest))
    child = store(client, f"/v1/datasets/{store(client, json=first)['id']}/periods", json=more)
    assert (child["periods"], child["end"]) == (61, "2025-01-31")
    assert child["expires_at"] > child["created_at"]


def test_faulty_uploads_are_problems(client):
    assert "empty" in problem(client.post("/v1/datasets"), 422, "missing_history")["detail"]
    problem(client.post("/v1/datasets?expires_in=0", content=CSV), 422, "invalid_field")
    problem(client.post("/v1/datasets", content=text([ROWS[0], ROWS[0]])), 422, "repeated_date")
    problem(client.post("/v1/datasets", content=gzip.compress(bytes(2**20)) * 257), 413, "limit_exceeded")
    problem(client.post("/v1/datasets?risk_free_column=Cash", content=CSV), 422, "unknown_asset")
    problem(client.post("/v1/datasets/none/periods", content=CSV), 404, "dataset_not_found")
    both = {"files": {"files": CSV}, "data": {"request": '{"history": {"assets": ["A"]}}'}}
    problem(client.post("/v1/datasets", **both), 422, "conflicting_history")


@needs_shared
def test_a_library_file_asks_for_its_unit_and_its_risk_free_column(client):
    content = (SHARED / "data/french/F-F_Research_Data_Factors.csv").read_bytes()
    assert "`unit`" in client.post("/v1/weights", content=content).json()["detail"]
    assert "`excess_returns`" in client.post("/v1/weights?unit=percent", content=content).json()["detail"]
    fields = {"unit": "percent", "exclude": "RF"}
    assert list(weights(client, content=content, params=fields)) == ["Mkt-RF", "SMB", "HML"]


@needs_shared
def test_an_unadjusted_split_in_a_price_file_is_refused_until_it_is_adjusted(client):
    files = [("files", (path.name, path.read_bytes())) for path in sorted(SHARED.glob("data/wild/stooq_*"))]
    route = "/v1/weights?strategy=min&value_column=Zamkniecie"
    refusal = problem(client.post(route, files=files), 422, "unadjusted_split")
    assert "'stooq_nke_us_d' on 2015-12-24 (-50.9%, as in a 2-for-1)" in refusal["detail"]
    assert client.post(f"{route}&splits=adjust", files=files).json()["weights"]["stooq_nke_us_d"] > 0.1


def test_storing_and_appending_are_safe_to_repeat_with_a_key(client):
    def post(path, seed, key):
        rows = {name: history(seed=seed)[name] for name in ("assets", "values")}
        return client.post(path, json={"history": rows}, headers={"Idempotency-Key": key})

    first, again = (post("/v1/datasets", 0, "store") for _ in range(2))
    assert (again.status_code, again.json()) == (201, first.json())
    child = post(path := f"{again.headers['location']}/periods", 1, "append")
    client.delete(first.headers["location"])
    assert post(path, 1, "append").json() == child.raise_for_status().json()
    problem(post(path, 2, "append"), 422, "idempotency_key_reused")
