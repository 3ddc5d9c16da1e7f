"""The Gram matrix of a lasso, with each row computed when a solver first needs it.

G = left · diag(weights) · right. For plain coding, left is the dictionary D, right is Dᴴ, and
the weights are one, or zero at missing entries. An information filter supplies other factors,
with weights that change from frame to frame. A code with k atoms needs about k rows.
"""

from typing import Any, NamedTuple

import numpy as np

from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import routine


class Gram(NamedTuple):
    """A Hermitian matrix in factors, with the rows known so far."""

    left: Array  # (n_atoms, rank)
    weights: Floats  # (rank,)
    right: Array  # (rank, n_atoms)
    rows: Array  # (n_atoms, n_atoms)
    known: Array  # (n_atoms,) bool
    whole: Array  # G at the usual weights, or empty
    usual: Floats  # (rank,)
    diagonal: Floats  # (n_atoms,) if G is known to be zero off it, and otherwise empty
    modes: Indices  # (rank,) work space from here on
    scales: Array  # (rank,)
    spare: Array  # (n_atoms,)


@routine
def subtract_rows(
    out: Array, matrix: Array, scales: Array, which: Indices, n: int, spare: Array
) -> None:
    """Subtract scales[i] · matrix[i] from `out` for each i in which[:n], four rows at a time.

    A complex product vectorises badly. So complex rows are read as reals, scaled by the real parts
    into `out` and by the imaginary parts into `spare`, which is then multiplied by i.
    """
    x, y = out.view(np.float64), spare.view(np.float64)
    is_complex = len(x) > len(out)
    for i in range(len(x) * is_complex):
        y[i] = 0.0
    for start in range(0, n, 4):
        left = n - start  # Past the end, a row is repeated with a scale of zero.
        i0, i1 = which[start], which[start + min(1, left - 1)]
        i2, i3 = which[start + min(2, left - 1)], which[start + min(3, left - 1)]
        p, q = scales[i0], scales[i1] * (left > 1)
        r, s = scales[i2] * (left > 2), scales[i3] * (left > 3)
        a, b = matrix[i0].view(np.float64), matrix[i1].view(np.float64)
        c, d = matrix[i2].view(np.float64), matrix[i3].view(np.float64)
        if is_complex:
            for i in range(len(x)):
                ai, bi, ci, di = a[i], b[i], c[i], d[i]
                x[i] -= p.real * ai + q.real * bi + r.real * ci + s.real * di
                y[i] -= p.imag * ai + q.imag * bi + r.imag * ci + s.imag * di
        else:
            for i in range(len(x)):
                x[i] -= p.real * a[i] + q.real * b[i] + r.real * c[i] + s.real * d[i]
    for i in range(len(out) * is_complex):
        x[2 * i] -= y[2 * i + 1]
        x[2 * i + 1] += y[2 * i]


@routine
def reweight(gram: Gram, weights: Floats) -> bool:
    """Set the weights. If they differ from the present ones, forget the rows and return True."""
    changed = False
    for f in range(len(weights)):
        changed |= gram.weights[f] != weights[f]
        gram.weights[f] = weights[f]
    if changed:
        for j in range(len(gram.known)):
            gram.known[j] = False
    return changed


@routine
def require_row(gram: Gram, j: int) -> None:
    """Make sure that `gram.rows[j]` holds row j."""
    if gram.known[j]:
        return
    row, weights, n = gram.rows[j], gram.weights, 0
    for f in range(len(weights)):
        n += weights[f] != gram.usual[f]
    # While most weights are the usual ones, it is quicker to correct the whole for the rest.
    from_whole, n = len(gram.whole) > 0 and 4 * n < 3 * len(weights), 0
    for i in range(len(row)):
        row[i] = gram.whole[j, i] if from_whole else 0.0
    for f in range(len(weights)):
        surplus = from_whole * gram.usual[f] - weights[f]
        gram.scales[f], gram.modes[n] = gram.left[j, f] * surplus, f
        n += surplus != 0
    subtract_rows(row, gram.right, gram.scales, gram.modes, n, gram.spare)
    gram.known[j] = True


@routine
def all_residuals(gram: Gram, c: Array, z: Array, active: Indices, k: int, g: Array) -> None:
    """Write g = c − z·G, the correlation of every atom with what z leaves unexplained."""
    for i in range(len(g)):
        g[i] = c[i]
    subtract_rows(g, gram.rows, z, active, k, gram.spare)


@routine
def one_residual(rows: Array, c: Array, z: Array, active: Indices, k: int, j: int) -> Any:
    """Return entry j of c − z·G."""
    total = c[j]
    for a in range(k):
        i = np.uint64(active[a])
        total -= z[i] * rows[i, np.uint64(j)]
    return total
