"""Progress of long work. The library reports it; nothing is drawn outside `show_progress`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import Progress

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw progress bars on standard error, if it is a terminal, while the block runs."""
    console = Console(stderr=True)
    display = Progress(console=console, transient=True, disable=not console.is_terminal)
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


@contextmanager
def stage(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Announce `total` steps of work; call the yielded function, on any thread, after each."""
    display = _display.get()
    if display is None:
        yield lambda: None
        return
    task = display.add_task(label, total=total)
    try:
        yield lambda: display.advance(task)
    finally:
        display.remove_task(task)
