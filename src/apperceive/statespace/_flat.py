"""Directions about which nothing is known: the exactly diffuse part of a root.

A flat source absorbs any multiple of another source. So where a flat row touches a variable, Gauss-
Jordan elimination clears that variable from every other row, and the row becomes the variable's
own. An observation spends one flat row in this way; the rows left over stay with the state.
"""

from typing import Any

import numpy as np

from apperceive.statespace._lanes import add_run, clear_run, copy_run
from apperceive.statespace._triangle import FLAT, PROPER, Triangle, loosen
from apperceive.support.checks import Floats
from apperceive.support.jit import kernel, routine

CANCELLED = 1e-10  # A sum under this share of its terms is zero.
_NEGLIGIBLE = 1e-14  # So is an entry under this share of its row, in natural units.


@kernel
def map_flat_row(work: Triangle, r: int, row: Floats, mapping: Floats) -> None:
    """Make flat row r `row @ mapping`, with exact zeros where its terms cancel."""
    for j in range(len(work.roles)):
        total = bound = 0.0
        for k in range(len(row)):
            term = row[k] * mapping[k, j]
            total, bound = total + term, bound + abs(term)
        work.flat[r, j] = total if abs(total) > CANCELLED * bound else 0.0
        work.bounds[r, j] = bound


@routine
def _drop_negligible(work: Triangle, r: int, stop: int) -> None:
    largest = 0.0
    for j in range(stop):
        largest = max(largest, abs(work.flat[r, j]) / work.units[j])
    for j in range(stop):
        if abs(work.flat[r, j]) < _NEGLIGIBLE * largest * work.units[j]:
            work.flat[r, j] = 0.0


@routine
def _choose_pivot(work: Triangle, first: int, n_flat: int, stop: int) -> tuple[int, int]:
    """Return a large entry. Near ties go to the earliest, so that the choice repeats."""
    row, column, best = -1, -1, 0.0
    for j in range(stop):
        for r in range(first, n_flat if work.roles[j] == PROPER else 0):
            size = abs(work.flat[r, j]) / work.units[j]
            if size > 1.7 * best:
                row, column, best = r, j, size
    return row, column


@routine
def _eliminate(work: Triangle, own: int, r: int, j: int, n_flat: int, last: int) -> None:
    """Move flat row r to place `own`, and clear column j from all other rows with it."""
    flat, bounds, width = work.flat, work.bounds, len(work.roles)
    scale = work.units[j] / flat[r, j]
    for k in range(width):
        value, bound = flat[r, k] * scale, bounds[r, k] * abs(scale)
        flat[r, k], bounds[r, k] = flat[own, k], bounds[own, k]
        flat[own, k], bounds[own, k] = value, bound
    for i in range(n_flat):
        factor = flat[i, j] / flat[own, j]
        for k in range(width if i != own and factor != 0 else 0):
            term = factor * flat[own, k]
            bounds[i, k] = max(bounds[i, k], abs(term))
            value = flat[i, k] - term
            flat[i, k] = value if abs(value) > CANCELLED * bounds[i, k] else 0.0
    for i in range(width, last):
        add_run(work.rows, i, -work.rows[i, j] / flat[own, j], flat, own, 0, width)
        work.rows[i, j] = 0.0


@kernel
def place_flat_rows(work: Triangle, n_flat: int, last: int, n_sensors: int, n_both: int) -> int:
    """Give flat rows their own columns in the triangle; return the new end of the loose rows.

    Columns before `n_sensors` are served first, then those before `n_both`, then the rest.
    """
    width, placed = len(work.roles), 0
    for j in range(width):
        last = loosen(work.rows, j, width, last)
    for r in range(n_flat):
        _drop_negligible(work, r, n_both)
    for stop in (n_sensors, n_both, width):
        while placed < n_flat:
            r, j = _choose_pivot(work, placed, n_flat, stop)
            if r < 0:
                break
            _eliminate(work, placed, r, j, n_flat, last)
            work.roles[j], work.column[0, placed] = FLAT, j
            placed += 1
    for r in range(placed):
        copy_run(work.rows, int(work.column[0, r]), 0, work.flat, r, 0, width)
    return last


@routine
def take_flat_rows(work: Triangle, root: Floats, flat: Floats, mapping: Floats, n: int) -> int:
    """Map the flat rows of `root`, and empty their places among the loose rows; count them."""
    n_flat: Any = np.int64(0)  # With a literal, Numba would compile `map_flat_row` twice.
    width = len(work.roles)
    for i in range(n):
        if flat[i]:
            map_flat_row(work, n_flat, root[i], mapping)
            clear_run(work.rows, width + i, 0, width)
            n_flat += 1
    return n_flat
