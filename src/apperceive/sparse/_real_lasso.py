"""The real lasso in Gram form: minimise ½ z·G·z − c·z + Σ alpha_j |z_j|.

A primal active set. Between steps, z is the exact minimiser over its support and signs. An atom
that breaks |c − z·G|_j ≤ alpha_j enters along the ray that keeps the others optimal; any that
reaches zero on the way leaves. An atom that depends on the active ones has a ray with no
curvature, so it always pushes one out: ties, duplicates and a singular G need no special case.
"""

import numpy as np

from apperceive.sparse._active_set import (
    SINGULAR,
    Work,
    largest,
    shortlist,
    solve_lower,
    solve_upper,
    tolerance,
)
from apperceive.sparse._gram import Gram, all_residuals, one_residual, require_row
from apperceive.support.checks import Floats
from apperceive.support.jit import routine

# One pass over all atoms admits those whose excess is this share of the worst.
_SHORTLIST = 0.5


@routine
def _project(row: Floats, j: int, work: Work, k: int) -> float:
    """Write atom j's row of the Cholesky factor into `work.step`; return its squared pivot."""
    step = work.step
    for a in range(k):
        step[a] = row[np.uint64(work.active[a])]
    solve_lower(work.factor, k, step)
    pivot, new = row[j], work.factor[k]
    for a in range(k):
        new[a] = step[a]
        pivot -= step[a] * step[a]
    return pivot


@routine
def _drop(work: Work, k: int, leaving: int) -> None:
    """Delete one of the k active atoms, and make the factor triangular again by rotations."""
    factor = work.factor
    for a in range(leaving, k - 1):
        work.active[a], work.signs[a] = work.active[a + 1], work.signs[a + 1]
        for p in range(a + 2):
            factor[a, p] = factor[a + 1, p]
    for a in range(leaving, k - 1):
        x, y = factor[a, a], 1.0 / factor[a, a + 1]
        inverse = 1.0 / np.sqrt(x * x + y * y)
        cos, sin = x * inverse, y * inverse
        factor[a, a] = inverse
        for b in range(a + 1, k - 1):
            x, y = factor[b, a], factor[b, a + 1]
            factor[b, a], factor[b, a + 1] = cos * x + sin * y, cos * y - sin * x


@routine
def _advance(z: Floats, work: Work, k: int, length: float) -> tuple[float, int]:
    """Move z by `length` times `work.step`, or until an atom reaches zero and is dropped.

    Returns the length moved, and the place that the dropped atom had, or -1.
    """
    leaving = -1
    for a in range(k):
        rate, size = -work.signs[a] * work.step[a], abs(z[np.uint64(work.active[a])])
        if rate * length > size:
            length, leaving = size / rate, a
    for a in range(k):
        z[np.uint64(work.active[a])] += length * work.step[a]
    if leaving >= 0:
        z[work.active[leaving]] = 0.0
        _drop(work, k, leaving)
    return length, leaving


@routine
def _enter(row: Floats, j: int, sign: float, excess: float, z: Floats, work: Work, k: int) -> int:
    """Bring atom j in; return the new number of active atoms."""
    while True:
        pivot = max(_project(row, j, work, k), SINGULAR * row[j])
        solve_upper(work.factor, k, work.step)
        for a in range(k):
            work.step[a] *= -sign
        length, leaving = _advance(z, work, k, excess / pivot)
        z[j] += sign * length
        if leaving < 0:
            work.factor[k, k] = 1.0 / np.sqrt(pivot)
            work.active[k], work.signs[k] = j, sign
            return k + 1
        excess = max(excess - length * pivot, 0.0)
        k -= 1


@routine
def _settle(rows: Floats, c: Floats, alpha: Floats, z: Floats, work: Work, k: int) -> int:
    """Minimise over the active atoms, dropping those that would change sign."""
    slopes, step = work.correction, work.step
    for a in range(k):
        j = work.active[a]
        slopes[a] = one_residual(rows, c, z, work.active, k, j) - alpha[j] * work.signs[a]
    while True:
        for a in range(k):
            step[a] = slopes[a]
        solve_lower(work.factor, k, step)
        solve_upper(work.factor, k, step)
        length, leaving = _advance(z, work, k, 1.0)
        if leaving < 0:
            return k
        k -= 1
        for a in range(k):
            slopes[a] = (1 - length) * slopes[a + (a >= leaving)]


@routine
def _adopt(gram: Gram, z: Floats, work: Work) -> int:
    """Factor the support of a warm start, leaving out atoms that depend on earlier ones."""
    k = 0
    for j in range(len(z)):
        if z[j] == 0.0:
            continue
        require_row(gram, j)
        pivot = _project(gram.rows[j], j, work, k)
        if pivot > 1e-8 * gram.rows[j, j] and k + 1 < len(work.active):
            work.factor[k, k] = 1.0 / np.sqrt(pivot)
            work.active[k], work.signs[k] = j, np.sign(z[j])
            k += 1
        else:
            z[j] = 0.0
    return k


@routine
def solve_real(gram: Gram, c: Floats, alpha: Floats, z: Floats, work: Work, slack: float) -> bool:
    """Overwrite the start z with the minimiser; return whether it was reached."""
    rows, g, excess, active = gram.rows, work.residuals, work.excess, work.active
    k = 0
    for j in range(len(c)):
        excess[j] = abs(c[j])
        k += z[j] != 0
    scale = largest(excess)
    if k > 0:
        k = k if k == work.factored[0] else _adopt(gram, z, work)
        k = _settle(rows, c, alpha, z, work, k)
    work.factored[0] = 0

    for rounds in range(1000 + 20 * len(c)):
        all_residuals(gram, c, z, active, k, g)
        for j in range(len(c)):
            excess[j] = abs(g[j]) - alpha[j]
        drift, terms = 0.0, 0.0
        for a in range(k):
            j = active[a]
            drift = max(drift, abs(g[j] - alpha[j] * work.signs[a]))
            terms += abs(z[j]) * rows[j, j]
            excess[j] = 0.0
        if not np.isfinite(terms):
            return False
        allowed = max(slack, tolerance(scale, terms, rounds > 100 + 5 * k))
        if drift > allowed:
            k = _settle(rows, c, alpha, z, work, k)
            continue
        worst = largest(excess)
        if worst <= 2 * allowed:
            work.factored[0] = k
            return True

        floor = _SHORTLIST * worst
        for j in work.candidates[: shortlist(excess, floor, work.candidates)]:
            residual = one_residual(rows, c, z, active, k, j)
            if abs(residual) - alpha[j] >= floor and k < len(active):
                require_row(gram, j)
                k = _enter(rows[j], j, np.sign(residual), abs(residual) - alpha[j], z, work, k)
    return False
