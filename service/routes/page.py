"""The first page, its files and the API's documentation, which need no key."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse

from service.http.access import ASSETS
from service.http.backend import BackendDep
from service.page import FILES, POLICY, docs, page

FRESH = {"Cache-Control": "no-cache"}  # so that an upgrade never mixes old files with new

router = APIRouter(include_in_schema=False)


@router.get("/")
def get_page(backend: BackendDep) -> Response:
    html = page(bool(backend.settings.api_keys), backend.settings.path_prefix)
    return HTMLResponse(html, headers={"Content-Security-Policy": POLICY, **FRESH})


@router.get("/docs")
def get_docs(backend: BackendDep) -> Response:
    return HTMLResponse(docs(backend.settings.path_prefix), headers=FRESH)


@router.get(f"{ASSETS}/page/{{name:path}}")
async def get_page_file(name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404)
    return FileResponse(FILES[name], headers=FRESH)
