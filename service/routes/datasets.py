"""Histories that are stored once and used by id."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from api_schemas.base import Input
from api_schemas.datasets import Dataset, DatasetList, DatasetRequest, Periods, PeriodsRequest
from api_schemas.files import FileOptions
from api_schemas.history import History, Meaning
from service.files import read_table
from service.http import openapi
from service.http.backend import backend_of, owner_of
from service.intake import Material, parse_material
from tangency.errors import refusal
from workers.datasets.meanings import overlaid
from workers.limits import Limits
from workers.table import Table, inline_table

NOT_FOUND = openapi.problems(404)
CREATED: openapi.Responses = {
    201: {
        "description": "The new dataset, and how it was read.",
        "headers": {"Location": {"description": "The path of the dataset.", "schema": {"type": "string"}}},
        "links": {
            name: {"operationId": name, "parameters": {"dataset_id": "$response.body#/id"}}
            for name in ("get_dataset", "append_periods", "delete_dataset")
        },
    }
}

DatasetId = Annotated[str, Path(description="The `id` of a dataset, from storing it or from the list.")]

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])


class DatasetPage(Input):
    limit: int = Field(50, ge=1, le=200)
    """The most datasets to list."""
    before: str | None = Field(None, max_length=64)
    """List only datasets that are older than the one with this id."""


@router.post(
    "",
    summary="Store a history",
    status_code=201,
    responses=CREATED,
    openapi_extra=openapi.takes(DatasetRequest),
)
async def create_dataset(request: Request, response: Response) -> Dataset:
    """Send it once, check how it was read, and give its `id` as `history.dataset` from then on."""
    backend, owner = backend_of(request), owner_of(request)
    limits = backend.settings.limits

    def store() -> Dataset:
        material = upload.material(limits)
        sent, options = parse_material(DatasetRequest, material, limits)
        table = _table(sent.history, material, options, Meaning(), limits)
        return backend.datasets.store(owner, table, sent.expires_in)

    async with backend.bodies.receive(request) as upload:
        return _created(await backend.in_thread(store), response)


@router.post(
    "/{dataset_id}/periods",
    summary="Append periods",
    status_code=201,
    responses=CREATED | NOT_FOUND,
    openapi_extra=openapi.takes(PeriodsRequest),
)
async def append_periods(request: Request, response: Response, dataset_id: DatasetId) -> Dataset:
    """A new dataset with a new id, which shares the old one's rows. Deleting either leaves the other."""
    backend, owner = backend_of(request), owner_of(request)
    limits = backend.settings.limits

    def append() -> Dataset:
        stored = backend.datasets.load(owner, dataset_id).meaning
        material = upload.material(limits)
        sent, options = parse_material(PeriodsRequest, material, limits)
        table = _table(sent.history, material, options, stored, limits)
        return backend.datasets.append(owner, dataset_id, table, limits, sent.expires_in)

    async with backend.bodies.receive(request) as upload:
        return _created(await backend.in_thread(append), response)


@router.get("", summary="Your datasets", response_description="A page of datasets.")
async def list_datasets(request: Request, page: Annotated[DatasetPage, Query()]) -> DatasetList:
    """Newest first."""
    backend = backend_of(request)
    found = await backend.in_thread(backend.datasets.newest, owner_of(request), page.limit, page.before)
    more = f"{router.prefix}?limit={page.limit}&before={found[-1].id}" if len(found) == page.limit else None
    return DatasetList(datasets=found, next=more)


@router.get(
    "/{dataset_id}",
    summary="How a dataset was read",
    response_description="The dataset.",
    responses=NOT_FOUND,
)
async def get_dataset(request: Request, dataset_id: DatasetId) -> Dataset:
    """Its assets, dates, frequency, gaps and warnings."""
    backend = backend_of(request)
    return await backend.in_thread(backend.datasets.describe, owner_of(request), dataset_id)


@router.delete(
    "/{dataset_id}",
    summary="Delete a dataset",
    status_code=204,
    response_description="It is deleted.",
    responses=NOT_FOUND,
)
async def delete_dataset(request: Request, dataset_id: DatasetId) -> None:
    """Jobs that use it, and datasets made by appending to it, are not affected."""
    backend = backend_of(request)
    await backend.in_thread(backend.datasets.delete, owner_of(request), dataset_id)


def _table(sent: Periods, material: Material, options: FileOptions, stored: Meaning, limits: Limits) -> Table:
    """The periods that were sent, with what the caller and the files say that they are."""
    stated = Meaning(**sent.model_dump(include=set(Meaning.model_fields), exclude_none=True))
    inline = History.model_construct(assets=sent.assets, dates=sent.dates, values=sent.values)
    if not material.files:
        return replace(inline_table(inline, limits), meaning=stated)
    if any(part is not None for part in (sent.assets, sent.dates, sent.values)):
        message = "The history is given as a file and as inline values. Give it in one way only."
        raise refusal("conflicting_history", message, "history")
    table = read_table(material.files, options, overlaid(stored, stated), limits)
    return replace(table, meaning=overlaid(table.meaning, stated))


def _created(dataset: Dataset, response: Response) -> Dataset:
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset
