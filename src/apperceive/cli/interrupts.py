"""Ending the process promptly on Ctrl-C, or when a job scheduler asks.

Python sees a signal only between the main thread's instructions. A compiler or a kernel can hold
that thread for long, and a callback can swallow the exception. So another thread keeps the time.
"""

import atexit
import os
import signal
import socket
import sys
import threading
import time

from apperceive.support.atomic import discard_unfinished

_GRACE = 0.7  # Seconds for the command to unwind by itself.
_SHOW_CURSOR = b"\x1b[?25h\n"  # A progress bar hides it.

_received: list[int] = []


def watch() -> None:
    """From now on, SIGINT and SIGTERM raise KeyboardInterrupt, and end the process in any case."""
    watched = [s for s in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(s) != signal.SIG_IGN]
    pair = socket.socketpair()
    pair[1].setblocking(False)
    signal.set_wakeup_fd(pair[1].fileno())
    for number in watched:
        signal.signal(number, _interrupt)
    threading.Thread(target=_keep_time, args=(pair, watched), daemon=True).start()
    atexit.register(_skip_teardown)  # The first to be registered is the last to run.


def exit_status() -> int | None:
    """Return the status with which the signal received ends the process, if there was one."""
    return 128 + _received[0] if _received else None


def _interrupt(number: int, _: object) -> None:
    _received.append(number)
    sys.unraisablehook = lambda _: None
    if len(_received) == 1:  # A second Ctrl-C must not break into the clearing up.
        raise KeyboardInterrupt


def _keep_time(pair: tuple[socket.socket, socket.socket], watched: list[int]) -> None:
    while (number := pair[0].recv(1)[0]) not in watched:
        pass
    time.sleep(_GRACE)
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    _exit(number)


def _skip_teardown() -> None:
    """Freeing the compiler's objects one by one takes a second, in which no thread runs."""
    if _received:
        _exit(_received[0])


def _exit(number: int) -> None:
    discard_unfinished()
    os._exit(128 + number)
