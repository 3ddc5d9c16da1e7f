"""The root that a recursion carries from step to step, and the test of whether it has settled."""

from typing import NamedTuple

import numpy as np

from apperceive.statespace._lanes import copy_run, entry, padded
from apperceive.statespace._triangle import FLAT, Triangle, zeros
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import kernel, routine

# A root has settled once it has stayed this long within rounding of where it was. What drift that
# hides, 3e-15 a step, stays under 1e-8 for millions of steps.
PATIENCE = 32
_STILL = 1e-13
_STILL_PIVOT = 1e-9  # The same for the thin directions of an ill-conditioned covariance.
_NEARLY_STILL = 1e-11
_RESTLESS = 64  # Nearly still steps, after which the shortcut's rounding is taken to be the cause.
_SAME_FLAT = 1e-11

# Places in a recursion's `counts`. `CAREFUL` is the number of steps to go without the shortcut.
N_COUNTS = 9
STEPS, CALM, NEAR, CAREFUL, ENTRIES, DIFFUSE_STEPS, ANY_FLAT, SPENT_FLAT, FAULT = range(N_COUNTS)


class Root(NamedTuple):
    """A square root whose proper rows are upper triangular."""

    matrix: Floats
    flat: Array  # which rows are flat
    anchor: Floats  # the matrix when it was last seen to move


def make_root(size: int) -> Root:
    """Return a root of zeros."""
    side = padded(size)
    matrix, anchor = zeros(2, side, side)
    return Root(matrix, np.zeros(side, np.bool_), anchor)


@routine
def _repeats(root: Root, work: Triangle, offset: int, i: int) -> bool:
    same = root.flat[i]
    for j in range(len(root.matrix)):
        old = root.matrix[i, j]
        same &= abs(work.rows[offset + i, offset + j] - old) <= _SAME_FLAT * abs(old)
    return same


@routine
def adopt(root: Root, work: Triangle, offset: int, n: int) -> bool:
    """Take the triangle's block at `offset` as the root; return whether any row is flat.

    A flat row that repeats is kept to the bit. Otherwise the dynamics would magnify its rounding
    until a direction that the data never see seemed to be seen.
    """
    any_flat = False
    for i in range(n):
        flat = work.roles[offset + i] == FLAT
        if not (flat and _repeats(root, work, offset, i)):
            copy_run(root.matrix, i, 0, work.rows, offset + i, offset, len(root.matrix))
        root.flat[i] = flat
        any_flat |= flat
    return any_flat


@kernel
def watch(root: Root, n: int, counts: Indices) -> None:
    """Count for how many steps the root has stood still. A count of -1 asks for a fresh start."""
    now, then = root.matrix, root.anchor
    if counts[CALM] < 0:
        counts[CALM], counts[NEAR], then[0, 0] = 0, 0, np.nan
        return
    still = near = True
    for j in range(n):
        size = change = 0.0
        for i in range(n):
            size += 0.0 if root.flat[i] else abs(entry(now, i, j))
            change += abs(entry(now, i, j) - entry(then, i, j))
        pivot = now[j, j]
        thin = pivot > _STILL * size and abs(pivot - then[j, j]) > _STILL_PIVOT * pivot
        still &= change <= _STILL * size and not thin
        near = change <= _NEARLY_STILL * size
        if not near:
            break
    counts[CALM] = counts[CALM] + 1 if still else 0
    counts[NEAR] += near and not still
    counts[CAREFUL] = max(counts[CAREFUL], near and counts[NEAR] > _RESTLESS)
    for i in range(0 if still else n):
        copy_run(then, i, 0, now, i, 0, len(now))
