"""The OpenAPI document. Routes read their own bodies, for speed, so what they take is described here."""

import json
from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from api_schemas.files import FileOptions
from api_schemas.jobs import Job
from api_schemas.problems import ProblemDetails
from api_schemas.requests import Request
from service import csv_answers
from service.http.access import BEARER, is_public
from service.http.answers import DEFAULT_WAIT_SECONDS, LONGEST_WAIT_SECONDS
from service.http.problems import HEADERS, MEDIA_TYPE
from tangency.fields import simple_fields

Json = dict[str, Any]
Responses = dict[int | str, Json]

REFERENCE = "#/components/schemas/{model}"
FILE = {"type": "string", "format": "binary"}
BODY_MODELS: list[type[BaseModel]] = [ProblemDetails]  # and each that a route `takes`

DESCRIPTION = f"""
Send a history of returns or prices, and get portfolio weights, a backtest or a frontier.

A computing route answers **200** with its result if that is ready within {DEFAULT_WAIT_SECONDS} s, or else
**202** with a job, whose `links.result` gives the result later. To try the job routes here, send any example
with `Prefer` set to `respond-async`, and copy the `id` of the answer. For the dataset routes, copy the `id`
that the example of `POST /v1/datasets` gives.

Every error is a problem document (RFC 9457) with a stable `code`. Requests refuse unknown fields; answers may
gain fields. If the service has keys, send one as `Authorization: Bearer <secret>`.
"""

MEANINGS = {
    401: "The key is missing or wrong.",
    403: "The service has no keys, and the Host or Origin is not this machine.",
    404: "It does not exist, or it belongs to another owner.",
    408: "The body stopped coming.",
    409: "The job was cancelled or has not ended, or the dataset is of another version's format.",
    413: "The body, or the owner's stored data, is past its limit.",
    415: "The `Content-Encoding` is not gzip.",
    422: "The request cannot be answered as it stands. `errors` names each fault.",
    429: "The owner has too many unfinished jobs.",
    500: "A fault in the service.",
    503: "Redis is away or full, or the service is too busy.",
}
HEADER_MEANINGS = {
    "Retry-After": "Seconds to wait before trying again.",
    "WWW-Authenticate": "Always `Bearer`.",
    "Accept-Encoding": "Always `gzip`.",
    "Location": "The path of the job.",
    "Content-Location": "The path of this result, if it came from a job.",
    **csv_answers.HEADER_MEANINGS,
}


def reference(model: type[BaseModel]) -> Json:
    return {"$ref": REFERENCE.format(model=model.__name__)}


def headers(names: Iterable[str]) -> Json:
    return {name: {"description": HEADER_MEANINGS[name], "schema": {"type": "string"}} for name in names}


def problems(*statuses: int) -> Responses:
    """A route's own errors. Those that any route can give are added to the document later."""
    return {
        status: {
            "description": MEANINGS[status],
            "headers": headers(HEADERS.get(status, ())),
            "content": {MEDIA_TYPE: {"schema": reference(ProblemDetails)}},
        }
        for status in statuses
    }


def links(parameter: str, *operations: str) -> Json:
    """Where an answer's `id` leads. These stand in for examples, since no id exists before a request makes it."""
    return {
        name: {"operationId": name, "parameters": {parameter: "$response.body#/id"}} for name in operations
    }


def outcomes(result: Any) -> Responses:
    """The answers of a route that gives a job's result, of type `result`."""
    following = (
        "get_job",
        "get_job_result",
        "stream_job_events",
        "get_job_report",
        "cancel_job",
        "delete_job",
    )
    return {
        200: {
            "description": "The result; with `Accept: text/csv`, its main table.",
            "model": result,
            "content": csv_answers.CONTENT,
            "headers": headers(["Content-Location", *csv_answers.HEADER_MEANINGS]),
        },
        202: {
            "description": "The job, which has not ended yet.",
            "model": Job,
            "headers": headers(["Location"]),
            "links": links("job_id", *following),
        },
        **problems(409, 422),
    }


def prefer(description: str) -> Json:
    return {"name": "Prefer", "in": "header", "description": description, "schema": {"type": "string"}}


PREFER_WAIT = prefer(f"`wait=N` waits up to N seconds, at most {LONGEST_WAIT_SECONDS}, for the job to end.")
PREFER_COMPUTING = prefer(
    f"`wait=N` waits up to N seconds (default {DEFAULT_WAIT_SECONDS}, at most {LONGEST_WAIT_SECONDS}) for the "
    "result. `respond-async` always makes a job, and gives 202 at once unless `wait` is given too."
)


def takes(model: type[BaseModel], *parameters: Json) -> Json:
    """The `openapi_extra` of a route that takes `model` as JSON, or files with its simple fields."""
    if model not in BODY_MODELS:
        BODY_MODELS.append(model)
    query = [
        {"name": name, "in": "query", "description": field.description, "schema": field.schema}
        for name, field in (simple_fields(model) | simple_fields(FileOptions)).items()
    ]
    extra: Any = model.model_config["json_schema_extra"]
    example = extra["examples"][0]
    content = {
        "application/json": {"schema": reference(model), "examples": _examples(model, example)},
        "multipart/form-data": {"schema": {"type": "object", "properties": _form(model, example)}},
        "application/octet-stream": {"schema": FILE},
    }
    description = "JSON; or a CSV, xlsx or Parquet file, with the simple fields in the query; or multipart."
    return {
        "parameters": [*parameters, *query],
        "requestBody": {"description": description, "content": content},
    }


def _form(model: type[BaseModel], example: Json) -> Json:
    """The parts of a multipart body. Their examples work together, and the `request` with any other file too."""
    history = example["history"]
    rows = [
        ["date", *history["assets"]],
        *([day, *row] for day, row in zip(history["dates"], history["values"], strict=True)),
    ]
    fields = {name: example[name] for name in ("accounts", "prices", "expires_in") if name in example}
    form = {
        "files": {
            "type": "array",
            "items": FILE,
            "description": "One table, or a file for each asset. Until you choose one, /docs sends a made-up table.",
            "examples": [["\n".join(",".join(map(str, row)) for row in rows)]],
        },
        "request": {
            "type": "string",
            "description": "The other fields, as the JSON body would give them.",
            "examples": [json.dumps(fields)],
        },
    }
    if "accounts" in model.model_fields:
        form["accounts"] = FILE | {"description": "The accounts, with a row for each position."}
    return form


def _examples(model: type[BaseModel], own: Json) -> Json:
    """The model's own example and, if it computes, the same on a stored dataset."""
    examples = {"inline": {"summary": "With the history in the request", "value": own}}
    if issubclass(model, Request):
        examples["stored"] = {
            "summary": "With a stored dataset",
            "description": "First run the example of `POST /v1/datasets`, and put the `id` of its answer here.",
            "value": own | {"history": {"dataset": "ID"}},
        }
    return examples


def complete_document(app: FastAPI) -> None:
    """Have `app` add the bodies' schemas, the key and the common errors to its document."""
    generate = app.openapi

    def openapi() -> Json:
        return app.openapi_schema or _completed(generate())

    app.openapi = openapi  # type: ignore[method-assign]


def _completed(document: Json) -> Json:
    _, models = models_json_schema([(model, "validation") for model in BODY_MODELS], ref_template=REFERENCE)
    schemas = document["components"]["schemas"] | models["$defs"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    key = BEARER.model.model_dump(mode="json", by_alias=True, exclude_none=True)
    document["components"] = {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"key": key}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            statuses = [403] if is_public(path) else [401, 403, 500, 503]
            if "422" in operation["responses"]:  # FastAPI describes its own, which we never send
                statuses.append(422)
            if "requestBody" in operation:
                statuses += [408, 413, 415, 422]
            common = {str(status): response for status, response in problems(*statuses).items()}
            operation["responses"] = dict(sorted((operation["responses"] | common).items()))
            operation["security"] = [] if is_public(path) else [{"key": []}, {}]
    return document
