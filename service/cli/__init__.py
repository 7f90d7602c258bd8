"""The `tangency` command. Each command imports what it needs when it runs, to keep start-up short."""

import atexit
import gc
import os
from typing import Annotated, Any

import typer
from threadpoolctl import threadpool_limits
from typer.core import TyperGroup

from service.cli import roles
from tangency import __version__

THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Commands(TyperGroup):
    """The roles, and a command for each kind of request, which is built from its schema when it is asked for."""

    def list_commands(self, ctx: Any) -> list[str]:
        from service.cli import computing

        return [*computing.COMMANDS, *super().list_commands(ctx)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        # Imports make a million lasting objects, which the collector would walk again and again, and at the exit.
        gc.set_threshold(3_000_000)
        atexit.register(gc.freeze)
        from service.cli import computing

        return computing.command(computing.COMMANDS[cmd_name]) if cmd_name in computing.COMMANDS else None


app = typer.Typer(cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(roles.serve)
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
