"""The Gram matrix of a lasso, with each row computed when a solver first needs it.

G = left · diag(weights) · right. For plain coding, left is the dictionary D, right is Dᴴ, and
the weights are one, or zero at missing entries. An information filter supplies other factors,
with weights that change from frame to frame. A code with k atoms needs about k rows.
"""

from typing import NamedTuple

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
    orthogonal: bool  # whether every row is known, and zero off the diagonal


@routine
def reweight(gram: Gram, weights: Floats) -> None:
    """Set the weights, and forget the rows if they differ from the present ones."""
    changed = False
    for f in range(len(weights)):
        changed |= gram.weights[f] != weights[f]
        gram.weights[f] = weights[f]
    if changed:
        for j in range(len(gram.known)):
            gram.known[j] = False


@routine
def _add_four(out: Array, scales: tuple, matrix: Array, which: tuple) -> None:
    a, b, c, d = matrix[which[0]], matrix[which[1]], matrix[which[2]], matrix[which[3]]
    for i in range(len(out)):
        out[i] += scales[0] * a[i] + scales[1] * b[i] + scales[2] * c[i] + scales[3] * d[i]


@routine
def require_row(gram: Gram, j: int) -> None:
    """Make sure that `gram.rows[j]` holds row j."""
    if gram.known[j]:
        return
    row, a, w = gram.rows[j], gram.left[j], gram.weights
    for i in range(len(row)):
        row[i] = 0.0
    for f in range(0, len(w), 4):
        n = len(w) - f  # Past the end, a row is repeated with a scale of zero.
        p, q, r = f + min(1, n - 1), f + min(2, n - 1), f + min(3, n - 1)
        scales = (a[f] * w[f], a[p] * w[p] * (n > 1), a[q] * w[q] * (n > 2), a[r] * w[r] * (n > 3))
        _add_four(row, scales, gram.right, (f, p, q, r))
    gram.known[j] = True


@routine
def all_residuals(rows: Array, c: Array, z: Array, active: Indices, k: int, g: Array) -> None:
    """Write g = c − z·G, the correlation of every atom with what z leaves unexplained."""
    for i in range(len(g)):
        g[i] = c[i]
    for a in range(0, k, 4):
        n = k - a
        f, p = active[a], active[a + min(1, n - 1)]
        q, r = active[a + min(2, n - 1)], active[a + min(3, n - 1)]
        _add_four(g, (-z[f], -z[p] * (n > 1), -z[q] * (n > 2), -z[r] * (n > 3)), rows, (f, p, q, r))


@routine
def one_residual(rows: Array, c: Array, z: Array, active: Indices, k: int, j: int) -> complex:
    """Return entry j of c − z·G."""
    total = c[j]
    for a in range(k):
        i = np.uint64(active[a])
        total -= z[i] * rows[i, np.uint64(j)]
    return total
