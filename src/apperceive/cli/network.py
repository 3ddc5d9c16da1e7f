"""The `network` commands."""

import typer

app = typer.Typer(help="Infer in Bayesian networks.", no_args_is_help=True)
