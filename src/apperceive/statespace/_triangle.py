"""Conditioning a Gaussian by making its square root triangular.

A root is an array whose columns are variables and whose rows are independent sources of unit
variance, so that the covariance is rootᵀ·root. Reflections of the rows keep that product. Once the
root is upper triangular, row j is what variable j adds to those before it, and the rows below are
the root of the rest given variables 0 to j. No covariance is ever subtracted from another.

A flat row is a source of infinite variance, which is zero information: see `_flat`.
"""

from typing import Any, NamedTuple

import numpy as np

from apperceive.statespace._lanes import (
    add_scaled,
    clear_run,
    copy_run,
    entry,
    load,
    store,
    zeros4,
    zeros8,
    zeros16,
    zeros32,
)
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import aligned_empty, kernel, routine

# The roles of columns. A skipped one is missing or padding; a flat one has a flat row as its own.
PROPER, SKIPPED, FLAT = 0, 1, 2

WHOLE: Any = np.int64(0)  # A first column. Numba would compile `fold` afresh for a literal.

_UNDERFLOW = 1e-290
_LOPSIDED = 1e-5  # Under this share of its column's energy, a pivot gives way to a larger one.


class Triangle(NamedTuple):
    """Work space. The first `width` rows of `rows` are the triangle, and loose rows follow."""

    rows: Floats
    column: Floats  # (1, n_rows)
    roles: Array  # (width,)
    floors: Floats  # (width,) variances that are only rounding
    flat: Floats  # flat rows
    bounds: Floats  # the size of the terms that each entry of `flat` is a sum of
    units: Floats  # (width,) a natural size for each variable, to choose flat pivots by


def zeros(*shape: int) -> Floats:
    """Return zeros that start on a cache line."""
    array = aligned_empty(shape, np.float64)
    array.fill(0)
    return array


def make_triangle(roles: Array, units: Floats, n_loose: int) -> Triangle:
    """Return work space for columns with these roles, and `n_loose` rows to fold in."""
    width = len(roles)
    n_rows = 2 * width + n_loose + 4
    stride = (width + 7) // 16 * 16 + 8  # An odd number of cache lines spreads rows over the cache.
    flat, bounds = np.zeros((2, 2 * n_loose, width))
    shift = width & 4  # The wide strips, which come last, then start on a cache line.
    rows = zeros(n_rows * stride + shift)[shift:].reshape(n_rows, stride)
    column = np.zeros((1, n_rows))
    return Triangle(rows, column, roles.astype(np.int8), np.zeros(width), flat, bounds, units)


@routine
def _reflect_run(
    rows: Floats, column: Floats, j: int, first: int, last: int, k: int, plan: Any, like: Any
) -> None:
    pivot, per_norm, sign, per_sum = plan
    own = load(rows, j, k, like)
    total = add_scaled(like, pivot, own)
    for r in range(first, last):
        total = add_scaled(total, entry(column, 0, r), load(rows, r, k, like))
    total = add_scaled(like, per_norm, total)
    store(rows, j, k, total)
    total = add_scaled(like, -per_sum, add_scaled(total, sign, own))
    for r in range(first, last):
        store(rows, r, k, add_scaled(load(rows, r, k, like), entry(column, 0, r), total))


@routine
def _reflect(rows: Floats, column: Floats, j: int, width: int, last: int, norm: float) -> None:
    """Gather column j into row j. What the loose rows keep of columns 0 to j is never read."""
    pivot, k = rows[j, j], (j + 1) & -4
    plan = (pivot, 1 / norm, 1.0 if pivot >= 0 else -1.0, 1 / (norm + abs(pivot)))
    if (width - k) & 4:
        _reflect_run(rows, column, j, width, last, k, plan, zeros4())
        k += 4
    if (width - k) & 8:
        _reflect_run(rows, column, j, width, last, k, plan, zeros8())
        k += 8
    if (width - k) & 16:
        _reflect_run(rows, column, j, width, last, k, plan, zeros16())
        k += 16
    while k < width:
        _reflect_run(rows, column, j, width, last, k, plan, zeros32())
        k += 32
    for k in range(j & -4, j):
        rows[j, k] = 0.0
    rows[j, j] = norm


@routine
def _swap_in_largest(rows: Floats, column: Floats, j: int, width: int, last: int) -> int:
    """Make the largest entry the pivot, so that a vast variance does not drown a small one."""
    best = width
    for r in range(width, last):
        if abs(entry(column, 0, r)) > abs(entry(column, 0, best)):
            best = r
    column[0, best] = rows[j, j]
    for k in range(j & -4, width, 4):
        own = load(rows, j, k, zeros4())
        store(rows, j, k, load(rows, best, k, own))
        store(rows, best, k, own)
    return best


@routine
def loosen(rows: Floats, j: int, width: int, last: int) -> int:
    """Move row j of the triangle, unless it is empty, to the loose rows; return their new end."""
    if rows[j, j] == 0:
        return last
    copy_run(rows, last, 0, rows, j, 0, width)
    clear_run(rows, j, 0, width)
    return last + 1


@kernel
def fold(rows: Floats, column: Floats, roles: Array, floors: Floats, first: int, last: int) -> None:
    """Fold the loose rows, which end at `last`, into the triangle from column `first` on.

    A row of the triangle with a zero on the diagonal is all zero, before and after.
    """
    width = len(roles)
    for j in range(first, width):
        if roles[j] == FLAT:
            continue
        pivot = rows[j, j]
        energy = pivot * pivot
        if roles[j] == PROPER:
            for r in range(width, last):
                value = entry(rows, r, j)
                column[0, np.uint64(r)] = value
                energy += value * value
        if roles[j] == SKIPPED or energy <= max(floors[j], _UNDERFLOW):
            last = loosen(rows, j, width, last)
            continue
        if pivot * pivot < _LOPSIDED * energy:
            vacated = _swap_in_largest(rows, column, j, width, last)
            if pivot == 0:  # An empty row need not be carried along.
                last -= 1
                copy_run(rows, vacated, j & -4, rows, last, j & -4, width - (j & -4))
                column[0, vacated] = column[0, last]
        _reflect(rows, column, j, width, last, np.sqrt(energy))
