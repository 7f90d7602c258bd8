"""HiGHS, silent and on one thread, with every status looked at."""

from typing import Any

from tangency.optimise.programme import SolverError


def model(options: dict[str, Any]) -> Any:
    import highspy

    made = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, value in ({"output_flag": False, "threads": 1} | options).items():
        check(made.setOptionValue(name, value))
    return made


def run(model: Any) -> str:
    """Solve, and name the model's status."""
    if model.run().name == "kError":
        # There is one pool of threads, which another user of HiGHS may have sized. No answer depends on its size.
        model.setOptionValue("threads", 0)
        check(model.run())
    return str(model.getModelStatus().name)


def check(status: Any) -> None:
    if status.name == "kError":
        raise SolverError("HiGHS refused the programme.")
