"""Runs of doubles held in vector registers.

Every matrix of the kernels is padded with zeros to a multiple of four rows and columns. Nothing
checks an index.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from apperceive.support.checks import Floats
from apperceive.support.jit import OPTIONS, routine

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


@_instruction
def is_zero(_: Any, lanes: Any) -> Any:
    """Return whether all the lanes are."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        differs = builder.fcmp_unordered("!=", arguments[0], ir.Constant(lanes.vector, None))
        return cgutils.is_null(builder, builder.bitcast(differs, ir.IntType(lanes.width)))

    return types.boolean(lanes), emit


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
