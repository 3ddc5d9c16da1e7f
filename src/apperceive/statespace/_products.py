"""Products of padded matrices, in tiles of four rows.

A filter multiplies matrices too small for BLAS to pay, a million times. Most are triangular or
banded, too, and the zeros of those are passed over.
"""

from typing import Any

import numpy as np
from numba.core import codegen

from apperceive.statespace._lanes import (
    add_scaled,
    entry,
    is_zero,
    load,
    store,
    zeros4,
    zeros8,
    zeros16,
)
from apperceive.support.checks import Floats
from apperceive.support.jit import kernel, routine

# What a product may leave out.
# They are NumPy integers, since Numba would compile a kernel afresh for each literal.
_KNOWN: Any = np.array([1, 2, 4, 8])
LEFT_UPPER, LEFT_LOWER, RIGHT_UPPER, UPPER_HALF = _KNOWN

# The columns of a tile of four rows. Eight registers of sums keep the multipliers busy.
WIDE = 16 if "+avx512f" in codegen.get_host_cpu_features() else 8
zeros_wide = zeros16 if WIDE == 16 else zeros8


@routine
def _row_tile(to: Floats, j: int, left: Floats, i: int, right: Floats, n: int, like: Any) -> None:
    total = load(to, 0, j, like)
    for k in range(n):
        total = add_scaled(total, entry(left, i, k), load(right, k, j, like))
    store(to, 0, j, total)


@routine
def add_row_product(to: Floats, left: Floats, i: int, right: Floats, n: int, width: int) -> None:
    """Do `to[0, :width] += left[i, :n] @ right[:n, :width]`."""
    wide = width & -16
    for j in range(0, wide, 16):
        _row_tile(to, j, left, i, right, n, zeros16())
    for j in range(wide, width, 4):
        _row_tile(to, j, left, i, right, n, zeros4())


@routine
def add_products(
    tile: Any, left: Floats, right: Floats, i: int, j: int, start: int, stop: int
) -> Any:
    """Return four runs, `tile + left[i:i+4, start:stop] @ right[start:stop, j:]`."""
    a, b, c, d = tile
    for k in range(start, stop):
        run = load(right, k, j, a)
        a = add_scaled(a, entry(left, i, k), run)
        b = add_scaled(b, entry(left, i + 1, k), run)
        c = add_scaled(c, entry(left, i + 2, k), run)
        d = add_scaled(d, entry(left, i + 3, k), run)
    return a, b, c, d


@routine
def store_tile(to: Floats, i: int, j: int, tile: Any) -> None:
    """Write four runs into rows i to i + 3, from column j."""
    a, b, c, d = tile
    store(to, i, j, a)
    store(to, i + 1, j, b)
    store(to, i + 2, j, c)
    store(to, i + 3, j, d)


@routine
def _is_blank(matrix: Floats, i: int, j: int, width: int) -> bool:
    while width and is_zero(load(matrix, i, j + width - 4, zeros4())):
        width -= 4
    return width == 0


@routine
def tile_width(room: int) -> int:
    """Return the next strip's width. Narrow ones come first, where a triangle is short."""
    return min(room & -room, WIDE)


@routine
def nonzero_rows(matrix: Floats, j: int, width: int, start: int, stop: int) -> tuple[int, int]:
    """Narrow the range of rows to those that are not all zero in `matrix[:, j:j+width]`."""
    while start < stop and _is_blank(matrix, stop - 1, j, width):
        stop -= 1
    while start < stop and _is_blank(matrix, start, j, width):
        start += 1
    return start, stop


@routine
def _product_tile(
    to: Floats, left: Floats, right: Floats, i: int, j: int, start: int, stop: int, like: Any
) -> None:
    store_tile(to, i, j, add_products((like, like, like, like), left, right, i, j, start, stop))


@kernel
def multiply(to: Floats, left: Floats, right: Floats, n: int, width: int, known: int) -> None:
    """Do `to[:n, :width] = left[:n, :n] @ right[:n, :width]`.

    Work is saved by what is `known`, and where `right` is banded.
    """
    j = 0
    while j < width:
        step = tile_width(width - j)
        reach = min(n, j + step)
        first, last = nonzero_rows(right, j, step, 0, reach if known & RIGHT_UPPER else n)
        for i in range(0, reach if known & UPPER_HALF else n, 4):
            start = max(i, first) if known & LEFT_UPPER else first
            stop = min(i + 4, last) if known & LEFT_LOWER else last
            if step == WIDE:
                _product_tile(to, left, right, i, j, start, stop, zeros_wide())
            elif step == 8:
                _product_tile(to, left, right, i, j, start, stop, zeros8())
            else:
                _product_tile(to, left, right, i, j, start, stop, zeros4())
        j += step


@routine
def gram(to: Floats, root: Floats, scratch: Floats, triangular: bool) -> None:
    """Write rootᵀ·root, exactly symmetric, into `to`, which is not padded."""
    n = len(to)
    multiply(
        scratch, root.T, root, n, len(root), UPPER_HALF + (LEFT_LOWER + RIGHT_UPPER) * triangular
    )
    for i in range(n):
        row = to[i]
        for j in range(i):
            row[j] = entry(scratch, j, i)
        for j in range(i, n):
            row[np.uint64(j)] = entry(scratch, i, j)
