"""How long workers are waited for."""

from pydantic import BaseModel, Field


class Timing(BaseModel):
    lease_seconds: float = Field(10, ge=1)
    max_part_seconds: float = Field(600, ge=1)
