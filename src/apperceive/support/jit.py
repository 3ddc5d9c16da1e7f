"""The decorators behind all compiled code.

Compiled code is serial and cannot allocate: Python passes in the outputs and the work space. That
lets Numba drop reference counting, whose atomic operations stall threads that share an array.
"""

import inspect
import logging
import math
import multiprocessing
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, which vectorises them. NaN and infinity keep their meaning.
OPTIONS: Any = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "_nrt": False,
}


class _Cache(FunctionCache):
    """Numba's cache on disk, except that a full disk costs only the next compilation."""

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


class _Notice(event.Listener):
    """Says once why the first use is slow. Of a pool of processes, only the first speaks."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if self.said or not hasattr(compilation.data["dispatcher"].py_func, "source_stamp"):
            return
        self.said = True
        if multiprocessing.current_process().name.endswith(("MainProcess", "-1")):
            logging.getLogger("apperceive").warning(
                "Compiling for this machine. This takes some seconds, on first use only."
            )

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


def _stamped(function: Function) -> Function:
    """Mark `function` with a checksum of its file and of the compiled code imported there."""
    stamp = zlib.crc32(Path(inspect.getfile(function)).read_bytes())
    for value in function.__globals__.values():
        other = value.py_func if isinstance(value, Dispatcher) else value
        if inspect.isfunction(other) and other.__module__ != function.__module__:
            stamp = zlib.crc32(getattr(other, "source_stamp", b""), stamp)
    function.__dict__["source_stamp"] = stamp.to_bytes(4)
    return function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba's cache watches only the kernel's own file, so its callees' files go into its name.
    function.__qualname__ += "_" + _stamped(function).__dict__["source_stamp"].hex()
    compiled: Any = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # With no writable folder, each process compiles for itself.
        compiled._cache = _Cache(function)
    return compiled


def routine(function: Function) -> Function:
    """Let kernels call a function, which is inlined into them."""
    return register_jitable(no_cfunc_wrapper=True, forceinline=True, **OPTIONS)(_stamped(function))


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Allocate on a cache line. With NumPy's 16 bytes, half of all vector loads span two lines."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)
