"""The tree of commands, and how a run ends."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from apperceive import __version__
from apperceive.cli import interrupts, network, radar, reproduce, signal, vision

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(signal.app, name="signal")
app.add_typer(radar.app, name="radar")
app.add_typer(vision.app, name="vision")
app.add_typer(network.app, name="network")
app.command()(reproduce.reproduce)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0, with 2 after one message on bad input, or 130 on Ctrl-C."""
    if arguments is None:  # The process is the command's own.
        interrupts.watch()
        # The libraries' objects live to the end. Searching them for garbage, as they load and
        # again at exit, would take a quarter of a small command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="apperceive")
    except BaseException as error:
        if interrupts.exit_status() or _is_interrupt(error):
            sys.exit(interrupts.exit_status() or 130)
        if not isinstance(error, ValueError | OSError | MemoryError):
            raise
        typer.echo(f"Error: {str(error) or 'Out of memory.'}", err=True)
        sys.exit(2)


def _is_interrupt(error: BaseException | None) -> bool:
    """Return whether Ctrl-C is behind an error; inside a compiler or an import it causes others."""
    if error is None:
        return False
    return isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__context__)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"apperceive {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Perceive through noise, with what is already believed guiding what is read next.

    To see what it does, run `apperceive demo`.
    """


@app.command()
def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for index.html; made if need be.")
    ] = Path("apperceive-demo"),
) -> None:
    """Run on built-in inputs and write a page of the results."""
    from apperceive.experiments.demo import write_demo
    from apperceive.support.progress import show_progress

    with show_progress():
        page = write_demo(out)
    typer.echo(page)
