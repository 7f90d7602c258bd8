"""Routes for whoever runs the service."""

import redis
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from api_schemas.jobs import Health, Readiness
from service.http import openapi
from service.http.backend import BackendDep
from tangency import __version__
from workers.errors import UnavailableError
from workers.storage import storage_full

router = APIRouter(tags=["Operations"])


@router.get("/healthz", summary="Liveness", response_description="The API answers.")
async def check_health() -> Health:
    """200 while the API process answers, whatever the state of Redis and the workers."""
    return Health(version=__version__)


@router.get(
    "/readyz", summary="Readiness", response_description="Jobs can run.", responses=openapi.problems(503)
)
async def check_readiness(backend: BackendDep) -> Readiness:
    """200 while Redis is fit to store a job and a warm worker answers; otherwise a problem that says why not."""
    await backend.jobs.inspect()
    census = await backend.census()
    if not census.has_room:
        raise storage_full()
    if not (census.workers or census.is_replacing):
        raise UnavailableError(
            "no_workers", "No worker is ready. Wait for one to start, or run `tangency worker`."
        )
    if census.is_stalled:
        raise UnavailableError(
            "no_workers", "A job waits, but the idle workers do not take it. See their log."
        )
    return Readiness(version=__version__, workers=census.workers)


@router.get(
    "/metrics", summary="Metrics", response_class=PlainTextResponse, response_description="The metrics."
)
async def get_metrics(backend: BackendDep) -> Response:
    """Requests, jobs, workers and memory, in Prometheus's text format."""
    try:
        census = await backend.census()
    except redis.RedisError:
        census = None
    return Response(backend.metrics.exposition(census), media_type=CONTENT_TYPE_PLAIN_0_0_4)
