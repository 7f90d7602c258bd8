"""`python -m service` is the `tangency` command."""

from service.cli import app

app(prog_name="tangency")
