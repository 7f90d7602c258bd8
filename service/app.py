"""The FastAPI application."""

from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from service.http.access import ASSETS, Access
from service.http.backend import Backend
from service.http.gate import Gate
from service.http.openapi import DESCRIPTION, complete_document
from service.routes import computing, datasets, health, jobs, page, report
from tangency import __version__

ROUTERS = [computing.router, datasets.router, jobs.router, report.router, health.router, page.router]


def create_app(backend: Backend) -> FastAPI:
    app = FastAPIOffline(
        title="Tangency",
        version=__version__,
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        static_url=f"{ASSETS}/docs",
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        exception_handlers={HTTPException: _leave_to_gate, RequestValidationError: _leave_to_gate},
        lifespan=lambda _: backend.running(),
    )
    app.state.backend = backend
    app.add_middleware(Gate, access=Access(backend.settings.owners_by_secret), metrics=backend.metrics)
    for router in ROUTERS:
        app.include_router(router)
    complete_document(app)
    return app


async def _leave_to_gate(_: Request, error: Exception) -> NoReturn:
    """In place of FastAPI's own answers, which are not problem documents."""
    raise error
