"""Progress of long work. The library reports it; nothing is drawn outside `show_progress`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from numba.core import event
from rich.console import Console
from rich.progress import Progress, TaskID

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


class _CompileNotice(event.Listener):
    """Says why the first use is slow. Numba compiles under a lock, so events nest."""

    def __init__(self, display: Progress) -> None:
        self.display = display
        self.tasks: list[TaskID] = []

    def on_start(self, _: event.Event) -> None:
        label = "Compiling for this machine (first use only)"
        self.tasks.append(self.display.add_task(label, total=None, visible=not self.tasks))

    def on_end(self, _: event.Event) -> None:
        if self.tasks:  # Ctrl-C can come before the start was noted.
            self.display.remove_task(self.tasks.pop())


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw progress bars on standard error, if it is a terminal, while the block runs."""
    console = Console(stderr=True)
    display = Progress(console=console, transient=True, disable=not console.is_terminal)
    token = _display.set(display)
    try:
        with display, event.install_listener("numba:compile", _CompileNotice(display)):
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
