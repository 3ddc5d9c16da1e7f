"""The one decorator behind every compiled kernel."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, which vectorises them. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL and is cached on disk.

    A kernel cannot allocate: its caller passes outputs and work space. That lets Numba drop
    reference counting, whose atomic operations would stall threads that share an array.
    Define a kernel after the kernels that it calls.
    """
    # Numba's cache watches only the kernel's own file, so the other files go into its name.
    stamp = zlib.crc32(Path(inspect.getfile(function)).read_bytes())
    for name in function.__code__.co_names:
        stamp = zlib.crc32(getattr(function.__globals__.get(name), "source_stamp", b""), stamp)
    function.__qualname__ += f"_{stamp:08x}"

    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "_nrt": False}
    compiled: Any = numba.njit(**options)(function)
    compiled.source_stamp = stamp.to_bytes(4)
    try:
        compiled.enable_caching()
    except RuntimeError:  # No folder is writable: compile once in each process.
        return compiled
    return compiled
