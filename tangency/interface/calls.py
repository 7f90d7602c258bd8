"""A call for each kind of request, whose signature and help come from its schema."""

import warnings
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Any

from api_schemas.files import FileOptions
from api_schemas.kinds import KINDS, Kind
from tangency.fields import request_fields
from tangency.interface.answers import Answer
from tangency.interface.arguments import question_of
from tangency.interface.errors import TangencyWarning
from tangency.interface.progress import reporting
from tangency.interface.question import OnProgress, Question
from tangency.summary.words import printable

Progress = bool | OnProgress | None
Answerer = Callable[[str, Question, OnProgress], bytes]

HISTORY = """`history` is a pandas or polars frame, an array, or the path of a file, or a list of paths.
`progress` is True, False, or a function of what is happening and the share that is done.
A request that cannot be answered raises `InputError`. The other keywords are the request's fields:"""


def ask(kind: Kind, answerer: Answerer, history: Any, progress: Progress, fields: dict[str, Any]) -> Answer:
    question, labels = question_of(kind.request, history, fields)
    with reporting(progress) as on_progress:
        answer = Answer(kind, answerer(kind.name, question, on_progress), labels)
    for notice in answer.warnings:
        warnings.warn(f"{printable(notice.message)} ({notice.code})", TangencyWarning, stacklevel=3)
    return answer


def described(call: Callable[..., Answer], kind: Kind, owner: str = "") -> Callable[..., Answer]:
    """`call` under the kind's name, with a keyword for each field, so that editors and `help` can offer them."""
    fields = request_fields(kind.request) | request_fields(FileOptions)
    *own, _ = signature(call).parameters.values()
    taken = {parameter.name for parameter in own}
    lines = {name: " ".join(field.description.split()) for name, field in fields.items() if name not in taken}
    keywords = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in lines]
    call.__signature__ = Signature([*own, *keywords], return_annotation=Answer)  # type: ignore[attr-defined]
    call.__doc__ = "\n".join(
        [f"{kind.summary}.\n", HISTORY, "", *(f"{name}: {text}" for name, text in lines.items())]
    )
    call.__name__, call.__qualname__, call.__module__ = kind.call, owner + kind.call, "tangency"
    return call


def _answer_here(kind: str, question: Question, on_progress: OnProgress) -> bytes:
    from tangency.interface import local, threads

    with threads.one_thread():
        return local.answer(kind, question, on_progress)


def _in_process(kind: Kind) -> Callable[..., Answer]:
    def call(history: Any = None, *, progress: Progress = None, **fields: Any) -> Answer:
        return ask(kind, _answer_here, history, progress, fields)

    return described(call, kind)


CALLS = {kind.call: _in_process(kind) for kind in KINDS.values()}
