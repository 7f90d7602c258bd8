"""What a browser sees at a report's address while there is no report."""

from mimeparse import MimeTypeParseException, best_match
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse

from api_schemas.jobs import Job
from api_schemas.problems import ProblemDetails
from service.http.problems import HEADERS as PROBLEM_HEADERS
from service.report import HEADERS

RELOAD_SECONDS = 2
EXPLANATIONS = {
    "unauthorized": ("This report needs a key", "Open the job from the page, which asks for your key."),
    "job_not_found": (
        "There is no such report",
        "Its job has expired or was deleted, or the address is wrong. Save a report to keep it.",
    ),
    "job_cancelled": ("The job was cancelled", "So it has no report."),
}


def wants_page(caller: HTTPConnection) -> bool:
    """Whether this is a report's address, and HTML is preferred to JSON. Programs accept both, and get JSON."""
    if caller.scope["method"] != "GET" or not caller.scope["path"].endswith("/report"):
        return False
    try:
        offers = ["text/html", "application/json"]
        return bool(best_match(offers, caller.headers.get("accept", "*/*").lower()) == "text/html")
    except MimeTypeParseException:
        return False


def waiting_page(job: Job) -> HTMLResponse:
    state = f"It is {job.progress:.0%} done." if job.status == "running" else "It is waiting for a worker."
    text = f"{state} This page reloads until the report is ready."
    return _page(202, "The report is being computed", [text], reload=True, progress=job.progress)


def problem_page(problem: ProblemDetails) -> HTMLResponse:
    if problem.status == 503:
        text = "An accepted job is not lost. This page reloads until the service is back."
        return _page(503, "The service is away or busy", [problem.detail, text], reload=True)
    headline, *texts = EXPLANATIONS.get(problem.code) or (
        "There is no report",
        *(cause.message for cause in problem.errors),
    )
    page = _page(problem.status, headline, texts)
    page.headers.update(PROBLEM_HEADERS.get(problem.status, {}))
    return page


def _page(
    status: int, headline: str, texts: list[str], reload: bool = False, progress: float | None = None
) -> HTMLResponse:
    from service.report.templating import TEMPLATES  # only browsers pay for this import

    page = TEMPLATES.get_template("status.html").render(
        headline=headline, texts=texts, reload=reload and RELOAD_SECONDS, progress=progress
    )
    return HTMLResponse(page, status, HEADERS)
