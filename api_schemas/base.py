"""What all requests and all answers have in common."""

from pydantic import BaseModel, ConfigDict

# A validator is built when it is first needed: a command uses few of them, and all take a tenth of a second.
COMMON = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True)


class Input(BaseModel):
    """Part of a request. Unknown fields are refused, since a misspelt one would silently do nothing."""

    # A default is validated so that it is the same value as its echo in `settings`: 0.0, not 0.
    model_config = COMMON | ConfigDict(extra="forbid", frozen=True, validate_default=True)


class Output(BaseModel):
    """Part of an answer. NaN is an error here, so it can never pass for a deliberate null."""

    model_config = COMMON


class Notice(Output):
    """Something that was sorted, dropped, filled or assumed, or that deserves a look before trading."""

    model_config = ConfigDict(from_attributes=True)

    code: str
    """A stable name for this kind of notice."""
    message: str
    """What happened, in words."""
    assets: list[str] = []
    """The assets concerned, if any."""
