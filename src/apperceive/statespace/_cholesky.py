"""A shortcut to the triangle of `_triangle`: the Cholesky factor of rootᵀ·root.

It is twice as fast as reflections, but subtracts variances. So it gives up as soon as that would
cost more than four digits, and leaves the step to them.
"""

from typing import Any

import numpy as np

from apperceive.statespace._lanes import (
    add_products,
    add_scaled,
    entry,
    load,
    store,
    store_tile,
    zeros4,
    zeros8,
)
from apperceive.statespace._triangle import SKIPPED
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import routine

_LEAST_SHARE = 1e-4  # of a variable's variance that must be left after those before it
_PANEL = 32


@routine
def _covariances(rows: Floats, base: Floats, i: int, j: int, loose: Any, like: Any) -> Any:
    """Return the covariances of variables i to i + 3 with those from j on."""
    width, last, unit = loose
    tile = (
        load(base, i, j, like),
        load(base, i + 1, j, like),
        load(base, i + 2, j, like),
        load(base, i + 3, j, like),
    )
    first = width + max(j - unit, 0)
    return add_products(
        tile, rows.T, rows, i, j, first, min(first + 8, last) if j >= unit else last
    )


@routine
def _given_earlier(rows: Floats, i: int, j: int, tile: Any, like: Any) -> Any:
    a, b, c, d = add_products((like, like, like, like), rows.T, rows, i, j, 0, i)
    return (
        add_scaled(tile[0], -1.0, a),
        add_scaled(tile[1], -1.0, b),
        add_scaled(tile[2], -1.0, c),
        add_scaled(tile[3], -1.0, d),
    )


@routine
def _factor_corner(
    rows: Floats, base: Floats, roles: Array, scales: Floats, i: int, loose: Any
) -> bool:
    """Factor the 4 × 4 block on the diagonal, and leave the pivots' reciprocals in `scales`."""
    tile = _covariances(rows, base, i, i, loose, zeros4())
    store_tile(rows, i, i, tile)
    for k in range(4):
        scales[0, i + k] = _LEAST_SHARE * entry(rows, i + k, i + k) + 1e-290
    store_tile(rows, i, i, _given_earlier(rows, i, i, tile, zeros4()))
    for k in range(4):
        run = load(rows, i + k, i, zeros4())
        for r in range(i, i + k):
            run = add_scaled(run, -entry(rows, r, i + k), load(rows, r, i, run))
        store(rows, i + k, i, run)
        variance, used = entry(rows, i + k, i + k), roles[i + k] != SKIPPED
        if used and not variance > scales[0, i + k]:
            return False
        scales[0, i + k] = 1 / np.sqrt(variance) if used else 0.0
        store(rows, i + k, i, add_scaled(zeros4(), scales[0, i + k], run))
    for k in range(1, 4):
        for j in range(k):
            rows[i + k, i + j] = 0.0
    return True


@routine
def _solve_tile(
    rows: Floats, base: Floats, scales: Floats, i: int, j: int, loose: Any, like: Any
) -> None:
    a, b, c, d = _given_earlier(rows, i, j, _covariances(rows, base, i, j, loose, like), like)
    a = add_scaled(like, entry(scales, 0, i), a)
    b = add_scaled(like, entry(scales, 0, i + 1), add_scaled(b, -entry(rows, i, i + 1), a))
    c = add_scaled(add_scaled(c, -entry(rows, i, i + 2), a), -entry(rows, i + 1, i + 2), b)
    c = add_scaled(like, entry(scales, 0, i + 2), c)
    d = add_scaled(add_scaled(d, -entry(rows, i, i + 3), a), -entry(rows, i + 1, i + 3), b)
    d = add_scaled(like, entry(scales, 0, i + 3), add_scaled(d, -entry(rows, i + 2, i + 3), c))
    store_tile(rows, i, j, (a, b, c, d))


@routine
def factor(rows: Floats, base: Floats, roles: Array, scales: Floats, last: int, unit: int) -> bool:
    """Make the triangle a root of `base` plus the loose rows' covariance; return whether it is.

    The loose rows, which end at `last`, are not changed. From column `unit` on they are I.
    """
    width = len(roles)
    loose = (width, last, unit)
    for top in range(0, width, _PANEL):
        bottom, j = min(top + _PANEL, width), top
        while j < width:  # A strip of columns stays in the cache while the panel's rows pass it.
            wide = j >= bottom and j + 8 <= width
            for i in range(top, min(j, bottom), 4):
                if wide:
                    _solve_tile(rows, base, scales, i, j, loose, zeros8())
                else:
                    _solve_tile(rows, base, scales, i, j, loose, zeros4())
            if j < bottom and not _factor_corner(rows, base, roles, scales, j, loose):
                return False
            j += 8 if wide else 4
    return True
