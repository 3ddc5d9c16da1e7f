"""The `radar` commands."""

import typer

app = typer.Typer(help="Find and follow small targets in sea clutter.", no_args_is_help=True)
