"""The `tangency` command. Each command imports what it needs when it runs, to keep start-up short."""

import os
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from service.cli import computing, roles
from tangency import __version__

THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(roles.serve)
app.command("weights", help="One strategy's weights for the coming period.")(computing.command("weights"))
app.command("backtest", help="Whether strategies beat equal weights.")(computing.command("backtests"))
app.command()(roles.api)
app.command()(roles.worker)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Portfolio weights from a return history."""
    # One BLAS thread: more are far slower beside busy workers, and change the last digits of results.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # for libraries that are not loaded yet
    threadpool_limits(1)
