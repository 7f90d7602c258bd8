"""The OpenAPI document stands alone, and the service keeps to it."""

import re

import pytest

from api_schemas.kinds import REQUESTS
from tests.service.calls import ASYNC, PATIENT


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def operations(document):
    return [operation for methods in document["paths"].values() for operation in methods.values()]


def test_every_operation_is_named_and_described(document):
    for operation in operations(document):
        assert re.fullmatch(r"[a-z]+(_[a-z]+){1,2}", operation["operationId"])
        assert operation["description"]
        assert [
            field["name"] for field in operation.get("parameters", []) if not field.get("description")
        ] == []


def test_every_field_is_described(document):
    schemas = document["components"]["schemas"]
    bare = [
        f"{model}.{name}"
        for model, schema in schemas.items()
        for name, field in schema.get("properties", {}).items()
        if "description" not in field | schemas.get(field.get("$ref", "").rpartition("/")[2], {})
    ]
    assert bare == []


def test_every_error_is_a_problem_and_every_reference_resolves(client, document):
    problem = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    for operation in operations(document):
        errors = [answer["content"] for status, answer in operation["responses"].items() if status >= "400"]
        assert errors == len(errors) * [problem]
    referred = set(re.findall(r'"#/components/schemas/([^"]+)"', client.get("/openapi.json").text))
    assert referred == set(document["components"]["schemas"])


@pytest.mark.parametrize("kind", REQUESTS)
def test_the_example_of_each_computing_route_runs(client, document, kind):
    def examples(route):
        content = document["paths"][f"/v1/{route}"]["post"]["requestBody"]["content"]
        return [example["value"] for example in content["application/json"]["examples"].values()]

    history = {"dataset": client.post("/v1/datasets", json=examples("datasets")[0]).json()["id"]}
    inline, stored = examples(kind)
    assert list(stored["history"]) == ["dataset"]
    defaults = {name: stored[name] for name in ("accounts", "prices") if name in stored}
    for example in (inline, stored | {"history": history}, defaults | {"history": history}):
        answer = client.post(f"/v1/{kind}", json=example, headers=PATIENT)
        assert answer.status_code == 200, answer.text


@pytest.mark.parametrize("route", [*REQUESTS, "datasets"])
def test_the_multipart_form_runs_as_it_is_prefilled(client, document, route):
    form = document["paths"][f"/v1/{route}"]["post"]["requestBody"]["content"]["multipart/form-data"]
    ((table,),), (request,) = (
        form["schema"]["properties"][part]["examples"] for part in ("files", "request")
    )
    parts = {"files": (None, table), "request": (None, request)}
    answer = client.post(f"/v1/{route}", files=parts, headers=PATIENT)
    assert answer.status_code in (200, 201), answer.text


def test_every_route_that_takes_an_id_runs_on_the_id_that_an_example_gives(client, document):
    routes = {
        operation["operationId"]: (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }

    def run(name, headers, **ids):
        method, path, operation = routes[name]
        example = None
        if body := operation.get("requestBody"):
            model = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            example = document["components"]["schemas"][model]["examples"][0]
        answer = client.request(method, path.format(**ids), json=example, headers=headers)
        assert answer.is_success, answer.text
        return answer, operation["responses"][str(answer.status_code)].get("links")

    followed = set()
    for start in ("compute_weights", "create_dataset"):
        answer, links = run(start, ASYNC)
        for name in sorted(links, key=lambda name: name.startswith(("cancel", "delete"))):
            run(name, PATIENT, **dict.fromkeys(links[name]["parameters"], answer.json()["id"]))
        followed |= set(links)
    assert followed == {name for name, (_, path, _) in routes.items() if "{" in path}


def test_the_docs_page_needs_no_other_site(client):
    assets = re.findall(r'<(?:script|link)[^>]* (?:src|href)="(?!data:)([^"]+)"', client.get("/docs").text)
    assert len(assets) == 4
    assert all(asset.startswith("/static/") and client.get(asset).status_code == 200 for asset in assets)
