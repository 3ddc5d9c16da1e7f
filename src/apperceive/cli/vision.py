"""The `vision` commands."""

import typer

app = typer.Typer(help="Learn, see and imagine shapes.", no_args_is_help=True)
