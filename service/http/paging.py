"""Lists that come a page at a time, newest first."""

from collections.abc import Sequence

from pydantic import Field
from starlette.requests import Request

from api_schemas.base import Input
from api_schemas.datasets import Dataset
from api_schemas.jobs import Job


class Page(Input):
    limit: int = Field(50, ge=1, le=1000)
    """The most to list."""
    before: str | None = Field(None, max_length=64)
    """List only those that are older than the one with this id."""

    def next(self, request: Request, listed: Sequence[Job | Dataset]) -> str | None:
        path = request.scope["path"]
        return f"{path}?limit={self.limit}&before={listed[-1].id}" if len(listed) == self.limit else None
