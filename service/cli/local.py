"""Answer in this process, with the code that the API and the workers run."""

from typing import NoReturn

from service.cli.exits import CommandError, Exit
from service.cli.question import OnProgress, Question
from service.cli.roles import load_settings
from tangency.errors import InputError, refusal
from tangency.files import File
from tangency.intake import Material, read_request
from tangency.plans import Plan, prepare


def answer(question: Question, on_progress: OnProgress) -> bytes:
    material = Material(question.document, [File(*file) for file in question.files], question.fields)
    limits = load_settings().limits
    try:
        on_progress("Reading", 0)
        request, table = read_request(question.kind, material, limits, _no_datasets)
        return _run(prepare(request, table, limits), on_progress)
    except InputError as error:
        raise CommandError(Exit.REFUSED, *(fault.message for fault in error.faults)) from None


def _run(plan: Plan, on_progress: OnProgress) -> bytes:
    outputs: list[list[bytes]] = [[] for _ in plan.parts]
    parts = [(stage, index) for stage, count in enumerate(plan.parts) for index in range(count)]
    for done, (stage, index) in enumerate(parts):
        on_progress("Computing" if done else "Computing; a first run also compiles", done / len(parts))
        outputs[stage].append(plan.run_part(stage, index, outputs.__getitem__))
    return outputs[-1][0]


def _no_datasets(_: str) -> NoReturn:
    raise refusal("dataset_not_found", "Only a service keeps datasets. Give the history as a file.")
