"""A shortcut to the triangle of `_triangle`: the Cholesky factor of rootᵀ·root.

It is twice as fast as reflections, but subtracts variances. So it gives up as soon as that would
cost more than four digits, and leaves the step to them.
"""

from typing import Any

import numpy as np

from apperceive.statespace._lanes import (
    add_run,
    add_scaled,
    clear_run,
    copy_run,
    entry,
    load,
    store,
    zeros4,
    zeros8,
)
from apperceive.statespace._products import (
    WIDE,
    add_products,
    nonzero_rows,
    store_tile,
    tile_width,
    zeros_wide,
)
from apperceive.statespace._root import CAREFUL
from apperceive.statespace._triangle import SKIPPED
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import kernel, routine

_LEAST_SHARE = 1e-4  # of a variable's variance that must be left after those before it
_PANEL = 48
_AFTER_FAILURE = 8  # Steps before the shortcut is tried again.


@routine
def wants_shortcut(counts: Indices, allowed: bool) -> bool:
    """Return whether to try it in this step: not if it has failed of late."""
    waiting, counts[CAREFUL] = counts[CAREFUL], max(counts[CAREFUL] - 1, 0)
    return allowed and waiting == 0


@routine
def noted(counts: Indices, done: bool) -> bool:
    """Note whether it has worked, and return that."""
    counts[CAREFUL] = 0 if done else _AFTER_FAILURE
    return done


@routine
def _covariances(rows: Floats, base: Floats, i: int, j: int, loose: Any, like: Any) -> Any:
    """Return the covariances of variables i to i + 3 with those from j on."""
    tile = (
        load(base, i, j, like),
        load(base, i + 1, j, like),
        load(base, i + 2, j, like),
        load(base, i + 3, j, like),
    )
    return add_products(tile, rows.T, rows, i, j, *loose)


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
def _factor_corner(rows: Floats, roles: Array, scales: Floats, i: int, j: int, like: Any) -> bool:
    """Factor a stored tile that crosses the diagonal. `scales` gets its pivots' reciprocals."""
    done = True
    for k in range(i, i + 4):  # The square roots come after, so that no pivot waits for one.
        run = load(rows, k, j, like)
        for r in range(i, k):
            run = add_scaled(run, -entry(rows, r, k) * entry(scales, 0, r), load(rows, r, j, like))
        store(rows, k, j, run)
        variance, used = entry(rows, k, k), roles[k] != SKIPPED
        done &= not used or variance > entry(scales, 0, k)
        scales[0, k] = 1 / variance if used and done else 0.0
    for k in range(i, i + 4):
        scales[0, k] = scale = np.sqrt(entry(scales, 0, k))
        store(rows, k, j, add_scaled(like, scale, load(rows, k, j, like)))
        clear_run(rows, k, j, i)
        for column in range(i, k):
            rows[k, column] = 0.0
    return done


@routine
def _solve_tile(rows: Floats, scales: Floats, i: int, j: int, tile: Any, like: Any) -> None:
    a, b, c, d = tile
    a = add_scaled(like, entry(scales, 0, i), a)
    b = add_scaled(like, entry(scales, 0, i + 1), add_scaled(b, -entry(rows, i, i + 1), a))
    c = add_scaled(add_scaled(c, -entry(rows, i, i + 2), a), -entry(rows, i + 1, i + 2), b)
    c = add_scaled(like, entry(scales, 0, i + 2), c)
    d = add_scaled(add_scaled(d, -entry(rows, i, i + 3), a), -entry(rows, i + 1, i + 3), b)
    d = add_scaled(like, entry(scales, 0, i + 3), add_scaled(d, -entry(rows, i + 2, i + 3), c))
    store_tile(rows, i, j, (a, b, c, d))


@routine
def _factor_tile(
    rows: Floats, base: Floats, roles: Array, scales: Floats, i: int, j: int, loose: Any, like: Any
) -> bool:
    tile = _covariances(rows, base, i, j, loose, like)
    if i >= j:
        store_tile(rows, i, j, tile)
        for k in range(i, i + 4):
            scales[0, k] = _LEAST_SHARE * entry(rows, k, k) + 1e-290
    tile = _given_earlier(rows, i, j, tile, like)
    if i < j:
        _solve_tile(rows, scales, i, j, tile, like)
        return True
    store_tile(rows, i, j, tile)
    return _factor_corner(rows, roles, scales, i, j, like)


@kernel
def factor(rows: Floats, base: Floats, roles: Array, scales: Floats, n: int, stop: int) -> bool:
    """Make the triangle, down to row `stop`, a root of `base` plus the n loose rows' covariance.

    Return whether it is. The loose rows are not changed.
    """
    width = len(roles)
    for top in range(0, stop, _PANEL):
        j = top
        while j < width:  # A strip of columns stays in the cache while the panel's rows pass it.
            step = tile_width(width - j)
            first, last = nonzero_rows(rows, j, step, width, width + n)
            for i in range(top, min(top + _PANEL, j + step, stop), 4):
                loose = nonzero_rows(rows, i, 4, first, last)
                if step == WIDE:
                    done = _factor_tile(rows, base, roles, scales, i, j, loose, zeros_wide())
                elif step == 8:
                    done = _factor_tile(rows, base, roles, scales, i, j, loose, zeros8())
                else:
                    done = _factor_tile(rows, base, roles, scales, i, j, loose, zeros4())
                if not done:
                    return False
            j += step
    return True


@routine
def _spend(rows: Floats, variances: Floats, r: int, start: int, stop: int) -> None:
    for j in range(start, stop):
        variances[0, np.uint64(j)] -= entry(rows, r, j) ** 2


@routine
def factor_thin(rows: Floats, variances: Floats, n: int, unit: int, width: int, rank: int) -> bool:
    """Root the triangle's last block, of n white variables from `unit` on, which is singular.

    Exactly `rank` rows are taken, largest variance first, so rounding never passes for a variance.
    They are left as loose rows, to be folded in. If that fails, the loose rows are not changed.
    """
    done = True
    for j in range(unit, width):
        variances[0, j] = 1.0
    for r in range(unit):
        _spend(rows, variances, r, unit, width)
    for i in range(unit, unit + rank):
        best = unit
        for j in range(unit, unit + n):
            best = j if entry(variances, 0, j) > entry(variances, 0, best) else best
        done = variances[0, best] > _LEAST_SHARE
        if not done:
            break
        scale = 1 / np.sqrt(variances[0, best])
        clear_run(rows, i, unit, width)
        rows[i, best] = scale
        for r in range(i):
            add_run(rows, i, -scale * entry(rows, r, best), rows, r, unit, width)
        _spend(rows, variances, i, unit, width)
    for i in range(width - unit):
        if done and i < rank:
            copy_run(rows, width + i, unit, rows, unit + i, unit, width - unit)
        clear_run(rows, unit + i, unit, width)
    return done
