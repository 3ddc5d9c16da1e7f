"""Runs of doubles held in vector registers, and the matrix products built on them.

A filter multiplies matrices too small for BLAS to pay, a million times. Every matrix here is
padded with zeros to a multiple of four rows and columns. Nothing checks an index.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, models, register_model

from apperceive.support.checks import Floats
from apperceive.support.jit import OPTIONS, kernel, routine

# What a product may leave out.
# They are NumPy integers, since Numba would compile a kernel afresh for each literal.
_KNOWN: Any = np.array([0, 1, 2, 4, 8])
NOTHING, LEFT_UPPER, LEFT_LOWER, RIGHT_UPPER, UPPER_HALF = _KNOWN

_FUSED = ("contract",)
_instruction: Any = intrinsic  # Callers leave out its first argument, which mypy cannot see.

# For a large part of a kernel in the same file. As a `routine`, it would be compiled once alone,
# with all that it calls, and then again inside the kernel.
section: Any = numba.njit(inline="always", **OPTIONS)


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.vector = ir.VectorType(ir.DoubleType(), width)
        super().__init__(f"Lanes{width}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _zeros(width: int) -> Callable[[], Any]:
    def zeros(_: Any) -> Any:
        lanes = _Lanes(width)
        return lanes(), lambda *_: ir.Constant(lanes.vector, None)

    return _instruction(zeros)


zeros4, zeros8, zeros16, zeros32 = map(_zeros, (4, 8, 16, 32))

# The columns of a tile of four rows. Eight registers of sums keep the multipliers busy.
WIDE = 16 if "+avx512f" in codegen.get_host_cpu_features() else 8
zeros_wide = zeros16 if WIDE == 16 else zeros8


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    entry = cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
    return builder.bitcast(entry, signature.args[3].vector.as_pointer())


@_instruction
def load(_: Any, matrix: Any, row: Any, column: Any, like: Any) -> Any:
    """Return `matrix[row, column:]`, as many entries as `like` has."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return like(matrix, types.intp, types.intp, like), emit


@_instruction
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write `lanes` over the start of `matrix[row, column:]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return types.void(matrix, types.intp, types.intp, lanes), emit


@_instruction
def add_scaled(_: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """Return `total + factor * lanes`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(
            ir.Constant(lanes.vector, None), arguments[1], ir.IntType(32)(0)
        )
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), lanes.width), None)
        spread = builder.shuffle_vector(first, first, everywhere)
        product = builder.fmul(spread, arguments[2], flags=_FUSED)
        return builder.fadd(arguments[0], product, flags=(*_FUSED, "nsz"))

    return total(total, types.float64, lanes), emit


@_instruction
def entry(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column]` without the test for negative indices."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        return builder.load(
            cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:])
        )

    return types.float64(matrix, types.intp, types.intp), emit


def padded(size: int) -> int:
    """Return the next multiple of four."""
    return -(-size // 4) * 4


@routine
def copy_run(to: Floats, i: int, j: int, source: Floats, row: int, column: int, n: int) -> None:
    """Do `to[i, j:j+n] = source[row, column:column+n]`."""
    for k in range(0, n, 4):
        store(to, i, j + k, load(source, row, column + k, zeros4()))


@routine
def clear_run(to: Floats, i: int, start: int, stop: int) -> None:
    """Do `to[i, start:stop] = 0`."""
    for k in range(start, stop, 4):
        store(to, i, k, zeros4())


@routine
def add_run(to: Floats, i: int, factor: float, source: Floats, row: int, a: int, b: int) -> None:
    """Do `to[i, a:b] += factor * source[row, a:b]`."""
    for k in range(a, b, 4):
        more = load(source, row, k, zeros4())
        store(to, i, k, add_scaled(load(to, i, k, more), factor, more))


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
def tile_width(room: int) -> int:
    """Return the widest tile that fits."""
    return WIDE if room >= WIDE else min(room & -4, 8)


@routine
def _product_tile(
    to: Floats, left: Floats, right: Floats, i: int, j: int, start: int, stop: int, like: Any
) -> None:
    store_tile(to, i, j, add_products((like, like, like, like), left, right, i, j, start, stop))


@kernel
def multiply(to: Floats, left: Floats, right: Floats, n: int, width: int, known: int) -> None:
    """Do `to[:n, :width] = left[:n, :n] @ right[:n, :width]`, saving work by what is `known`."""
    j = 0
    while j < width:
        step = tile_width(width - j)
        reach = min(n, j + step)
        for i in range(0, reach if known & UPPER_HALF else n, 4):
            start = i if known & LEFT_UPPER else 0
            stop = min(i + 4 if known & LEFT_LOWER else n, reach if known & RIGHT_UPPER else n)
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
    multiply(scratch, root.T, root, n, len(root), UPPER_HALF + LEFT_LOWER * triangular)
    for i in range(n):
        row = to[i]
        for j in range(i):
            row[j] = entry(scratch, j, i)
        for j in range(i, n):
            row[np.uint64(j)] = entry(scratch, i, j)
