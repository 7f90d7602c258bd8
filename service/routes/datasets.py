"""Histories that are stored once and used by id."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from api_schemas.datasets import Dataset, DatasetList, DatasetRequest, PeriodsRequest
from service.http import openapi
from service.http.backend import Backend, BackendDep, Owner
from service.http.idempotency import IdempotencyKey, idempotency_of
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
    openapi_extra=openapi.takes(DatasetRequest),
)
async def create_dataset(
    request: Request, response: Response, backend: BackendDep, owner: Owner, key: IdempotencyKey = None
) -> Dataset:
    """Send it once, check how it was read, and give its `id` as `history.dataset` from then on."""
    limits = backend.settings.limits

    def store() -> Dataset:
        sent, table = read_periods(DatasetRequest, upload.material, limits, Meaning())
        return backend.datasets.store(owner, table, sent.expires_in, idempotency)

    async with backend.bodies.receive(request) as upload:
        idempotency = await idempotency_of(key, "datasets", upload.material)
        return await _created(backend, owner, response, idempotency, store)


@router.post(
    "/{dataset_id}/periods",
    summary="Append periods",
    status_code=201,
    responses=CREATED | UNREADABLE,
    openapi_extra=openapi.takes(PeriodsRequest),
)
async def append_periods(
    request: Request,
    response: Response,
    backend: BackendDep,
    owner: Owner,
    dataset_id: DatasetId,
    key: IdempotencyKey = None,
) -> Dataset:
    """A new dataset with a new id, which shares the old one's rows. Deleting either leaves the other."""
    limits = backend.settings.limits

    def append() -> Dataset:
        stored = backend.datasets.load(owner, dataset_id)
        upload.share.take(stored.values.nbytes)  # even one more row makes a copy of them all
        sent, table = read_periods(PeriodsRequest, upload.material, limits, stored.meaning)
        return backend.datasets.append(owner, dataset_id, table, limits, sent.expires_in, idempotency)

    async with backend.bodies.receive(request) as upload:
        idempotency = await idempotency_of(key, f"datasets/{dataset_id}/periods", upload.material)
        return await _created(backend, owner, response, idempotency, append)


@router.get("", summary="Your datasets", response_description="A page of datasets.")
async def list_datasets(
    request: Request, backend: BackendDep, owner: Owner, page: Annotated[DatasetPage, Query()]
) -> DatasetList:
    """Newest first."""
    found = await backend.in_thread(backend.datasets.newest, owner, page.limit, page.before)
    return DatasetList(datasets=found, next=page.next(request, found))


@router.get(
    "/{dataset_id}",
    summary="How a dataset was read",
    response_description="The dataset.",
    responses=UNREADABLE,
)
async def get_dataset(backend: BackendDep, owner: Owner, dataset_id: DatasetId) -> Dataset:
    """Its assets, dates, frequency, gaps and warnings."""
    return await backend.in_thread(backend.datasets.describe, owner, dataset_id)


@router.delete(
    "/{dataset_id}",
    summary="Delete a dataset",
    status_code=204,
    response_description="It is deleted.",
    responses=NOT_FOUND,
)
async def delete_dataset(backend: BackendDep, owner: Owner, dataset_id: DatasetId) -> None:
    """Jobs that use it, and datasets made by appending to it, are not affected."""
    await backend.in_thread(backend.datasets.delete, owner, dataset_id)


async def _created(
    backend: Backend,
    owner: str,
    response: Response,
    idempotency: Idempotency | None,
    create: Callable[[], Dataset],
) -> Dataset:
    """A repeat finds its dataset before any checking, so even if the parent has since been deleted."""
    dataset = None
    if idempotency:
        dataset = await backend.in_thread(backend.datasets.replay, owner, idempotency)
    if dataset is None:
        dataset = await backend.in_thread(create)
    response.headers["Location"] = f"{backend.settings.path_prefix}{router.prefix}/{dataset.id}"
    return dataset
