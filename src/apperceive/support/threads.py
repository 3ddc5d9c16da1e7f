"""One pool of threads for all kernels, with BLAS held to a single thread beneath it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from numbers import Integral
from typing import TypeVar

import joblib
import numba
import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded before the controller looks.
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Shared:
    """What the threads of one process share. A forked child starts afresh."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(thread_name_prefix="apperceive", max_workers=_n_cores())
        self.lock = threading.Lock()
        self.local = threading.local()
        self.blas_holders = 0
        self.blas_limit = ExitStack()


@cache
def _n_cores() -> int:
    return min(joblib.cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.__init__)  # type: ignore[misc]


def n_threads(n_jobs: int | None) -> int:
    """Return the threads that `n_jobs` stands for: None and -1 are all cores, -2 all but one."""
    if n_jobs is None:
        return _n_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    return min(n_jobs, _n_cores()) if n_jobs > 0 else max(1, _n_cores() + 1 + n_jobs)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread until the last caller, on any thread, has left."""
    with _shared.lock:
        if _shared.blas_holders == 0:
            _shared.blas_limit.enter_context(_blas().limit(limits=1))
        _shared.blas_holders += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.blas_holders -= 1
            if _shared.blas_holders == 0:
                _shared.blas_limit.close()


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on up to `n_jobs` threads.

    The calling thread takes part, so Ctrl-C is seen after one item. A call from inside
    `function` runs serially.
    """
    n_helpers = min(n_threads(n_jobs), len(items)) - 1
    if n_helpers < 1 or getattr(_shared.local, "busy", False):
        with serial_blas():
            return [function(item) for item in items]

    results: dict[int, Result] = {}
    queue = iter(range(len(items)))

    def work() -> None:
        _shared.local.busy = True
        try:
            for index in queue:
                results[index] = function(items[index])
        finally:
            _shared.local.busy = False
            list(queue)  # After an error, leave nothing for the others to start.

    with serial_blas():
        helpers = [_shared.pool.submit(work) for _ in range(n_helpers)]
        try:
            work()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
    for helper in started:
        helper.result()
    return [results[index] for index in range(len(items))]


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of `size`, the last one shorter."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
