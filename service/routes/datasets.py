"""Histories that are stored once and used by id."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from api_schemas.datasets import Dataset, DatasetList, DatasetRequest, PeriodsRequest
from service.http import openapi
from service.http.backend import backend_of, owner_of
from service.http.idempotency import idempotency_of
from service.http.paging import Page
from tangency.data.meaning import Meaning
from tangency.intake import read_periods
from workers.storage import Idempotency

NOT_FOUND = openapi.problems(404)
UNREADABLE = openapi.problems(404, 409)
CREATED: openapi.Responses = {
    201: {
        "description": "The new dataset, and how it was read.",
        "headers": {"Location": {"description": "The path of the dataset.", "schema": {"type": "string"}}},
        "links": openapi.links("dataset_id", "get_dataset", "append_periods", "delete_dataset"),
    }
}

DatasetId = Annotated[str, Path(description="The `id` of a dataset, from storing it or from the list.")]

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])


class DatasetPage(Page):
    limit: int = Field(50, ge=1, le=200)
    """The most to list."""


@router.post(
    "",
    summary="Store a history",
    status_code=201,
    responses=CREATED,
    openapi_extra=openapi.takes(DatasetRequest, openapi.DATASET_KEY),
)
async def create_dataset(request: Request, response: Response) -> Dataset:
    """Send it once, check how it was read, and give its `id` as `history.dataset` from then on."""
    backend, owner = backend_of(request), owner_of(request)
    limits = backend.settings.limits

    def store() -> Dataset:
        sent, table = read_periods(DatasetRequest, upload.material(limits), limits, Meaning())
        return backend.datasets.store(owner, table, sent.expires_in, idempotency)

    async with backend.bodies.receive(request) as upload:
        idempotency = await idempotency_of(request, "datasets", upload)
        return await _created(request, response, idempotency, store)


@router.post(
    "/{dataset_id}/periods",
    summary="Append periods",
    status_code=201,
    responses=CREATED | UNREADABLE,
    openapi_extra=openapi.takes(PeriodsRequest, openapi.DATASET_KEY),
)
async def append_periods(request: Request, response: Response, dataset_id: DatasetId) -> Dataset:
    """A new dataset with a new id, which shares the old one's rows. Deleting either leaves the other."""
    backend, owner = backend_of(request), owner_of(request)
    limits = backend.settings.limits

    def append() -> Dataset:
        stored = backend.datasets.load(owner, dataset_id)
        upload.budget.take(upload.share, stored.values.nbytes)  # even one more row makes a copy of them all
        sent, table = read_periods(PeriodsRequest, upload.material(limits), limits, stored.meaning)
        return backend.datasets.append(owner, dataset_id, table, limits, sent.expires_in, idempotency)

    async with backend.bodies.receive(request) as upload:
        idempotency = await idempotency_of(request, f"datasets/{dataset_id}/periods", upload)
        return await _created(request, response, idempotency, append)


@router.get("", summary="Your datasets", response_description="A page of datasets.")
async def list_datasets(request: Request, page: Annotated[DatasetPage, Query()]) -> DatasetList:
    """Newest first."""
    backend = backend_of(request)
    found = await backend.in_thread(backend.datasets.newest, owner_of(request), page.limit, page.before)
    return DatasetList(datasets=found, next=page.next(router.prefix, found))


@router.get(
    "/{dataset_id}",
    summary="How a dataset was read",
    response_description="The dataset.",
    responses=UNREADABLE,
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


async def _created(
    request: Request, response: Response, idempotency: Idempotency | None, create: Callable[[], Dataset]
) -> Dataset:
    """A repeat finds its dataset before any checking, so even if the parent has since been deleted."""
    backend, dataset = backend_of(request), None
    if idempotency:
        dataset = await backend.in_thread(backend.datasets.replay, owner_of(request), idempotency)
    if dataset is None:
        dataset = await backend.in_thread(create)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset
