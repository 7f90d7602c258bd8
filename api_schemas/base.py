"""What all requests and all answers have in common."""

from pydantic import BaseModel, ConfigDict


class Input(BaseModel):
    """Part of a request. Unknown fields are refused, since a misspelt one would silently do nothing."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        frozen=True,
        use_attribute_docstrings=True,
        validate_default=True,  # so that a default is the same value as its echo in `settings`: 0.0, not 0
    )


class Output(BaseModel):
    """Part of an answer. NaN is an error here, so it can never pass for a deliberate null."""

    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True)


class Notice(Output):
    """Something that was sorted, dropped, filled or assumed, or that deserves a look before trading."""

    model_config = ConfigDict(from_attributes=True)

    code: str
    """A stable name for this kind of notice."""
    message: str
    """What happened, in words."""
    assets: list[str] = []
    """The assets concerned, if any."""
