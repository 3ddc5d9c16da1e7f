"""The complex lasso in Gram form: minimise ½ z·G·zᴴ − Re(z·cᴴ) + Σ alpha_j |z_j|.

The problem is not piecewise linear, so each round takes exact coordinate steps, which let atoms
enter and leave, and then a Newton step on the support. Newton works in each atom's own axes, one
along its phase (radial) and one across it (tangential); |z_j| is curved only across.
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
from apperceive.support.arithmetic import squared
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import routine

# One pass over all atoms admits those whose excess is this share of the worst.
_SHORTLIST = 0.3
# No atom enters while its excess is below this share of the active atoms' own error.
_PATIENCE = 0.1


@routine
def _modulus(value: complex) -> float:
    return np.sqrt(squared(value))


@routine
def _minimise_over(j: int, row: Array, alpha: float, z: Array, work: Work, k: int) -> None:
    """Take the exact step in active atom j, and keep the active residuals current."""
    curvature = row[j].real
    pull = work.residuals[j] + curvature * z[j]
    size = _modulus(pull)
    new = pull * ((size - alpha) / (size * curvature)) if size > alpha and curvature > 0 else 0j
    move, z[j] = new - z[j], new
    for a in range(k):
        i = np.uint64(work.active[a])
        work.residuals[i] -= move * row[i]


@routine
def _drop_zeros(z: Array, work: Work, k: int) -> int:
    kept = 0
    for j in work.active[:k]:
        work.active[kept] = j
        kept += z[j] != 0
    return kept


@routine
def _factor(h: Floats, n: int) -> None:
    """Overwrite the lower triangle of h with its Cholesky factor, a 2×2 block at a time."""
    for i in range(0, n, 2):
        a, b = h[i], h[i + 1]
        for j in range(0, i + 2, 2):
            c, d = h[j], h[j + 1]
            ac, ad, bc, bd = a[j], a[j + 1], b[j], b[j + 1]
            for p in range(j):
                ac -= a[p] * c[p]
                ad -= a[p] * d[p]
                bc -= b[p] * c[p]
                bd -= b[p] * d[p]
            if j < i:
                a[j], b[j] = ac * c[j], bc * c[j]
                a[j + 1], b[j + 1] = (ad - a[j] * d[j]) * d[j + 1], (bd - b[j] * d[j]) * d[j + 1]
            else:
                a[j] = 1.0 / np.sqrt(max(ac, SINGULAR * a[j]))
                b[j] = bc * a[j]
                b[j + 1] = 1.0 / np.sqrt(max(bd - b[j] * b[j], SINGULAR * b[j + 1]))


@routine
def _solve_system(rows: Array, work: Work, k: int, x: Floats) -> None:
    """Overwrite x with H⁻¹x, where H is G in the atoms' axes plus the diagonal of `work.factor`."""
    h = work.factor
    for a in range(k):
        radial, tangential, row = h[2 * a], h[2 * a + 1], rows[work.active[a]]
        for b in range(a):
            entry = work.signs[a] * row[np.uint64(work.active[b])] * work.signs[b].conjugate()
            radial[2 * b], radial[2 * b + 1] = entry.real, entry.imag
            tangential[2 * b], tangential[2 * b + 1] = -entry.imag, entry.real
        own = row[work.active[a]].real * (1 + SINGULAR)
        radial[2 * a] += own
        tangential[2 * a], tangential[2 * a + 1] = 0.0, tangential[2 * a + 1] + own
    _factor(h, 2 * k)
    solve_lower(h, 2 * k, x)
    solve_upper(h, 2 * k, x)


@routine
def _rephase(rows: Array, alpha: Floats, z: Array, work: Work, k: int) -> None:
    """Add to the radial `work.moves` the correction that suits their new sizes r best.

    It minimises the objective with each |z_j| replaced by its upper bound (|z_j|²/r_j + r_j)/2.
    When alpha is small and G singular, only this keeps a long step inside the narrow valley.
    """
    h, x = work.factor, work.correction
    for a in range(k):
        j = work.active[a]
        size = _modulus(z[j] + work.moves[a])
        residual = work.residuals[j]
        for b in range(k):
            residual -= work.moves[b] * rows[work.active[b], j]
        slope = residual * work.signs[a].conjugate() - alpha[j]
        x[2 * a], x[2 * a + 1] = slope.real, slope.imag
        h[2 * a, 2 * a] = h[2 * a + 1, 2 * a + 1] = alpha[j] / size if size > 0 else 1e300
    _solve_system(rows, work, k, x)
    for a in range(k):
        if z[work.active[a]] + work.moves[a] != 0:
            work.moves[a] += complex(x[2 * a], x[2 * a + 1]) * work.signs[a]


@routine
def _change(rows: Array, alpha: Floats, z: Array, work: Work, k: int) -> float:
    """Return what `work.moves` would add to the objective, free of cancellation."""
    change = 0.0
    for a in range(k):
        j, move = work.active[a], work.moves[a]
        pull = 0.5 * rows[j, j].real * move - work.residuals[j]
        for b in range(a):
            pull += work.moves[b] * rows[np.uint64(work.active[b]), np.uint64(j)]
        pull += (2 * z[j] + move) * (alpha[j] / (_modulus(z[j] + move) + _modulus(z[j])))
        change += (pull * move.conjugate()).real
    return change


@routine
def _newton(rows: Array, alpha: Floats, z: Array, work: Work, k: int) -> float:
    """Take a Newton step that lowers the objective, and return the share of it that was taken.

    An atom that would cross zero stops there. The whole step and half of it are tried first. Then
    the step is cut at the first zero and halved from there, with `_rephase` in place of its
    tangential part.
    """
    h, step = work.factor, work.step
    for a in range(k):
        j = work.active[a]
        inverse = 1.0 / _modulus(z[j])
        work.signs[a] = z[j] * inverse
        slope = work.residuals[j] * work.signs[a].conjugate() - alpha[j]
        step[2 * a], step[2 * a + 1] = slope.real, slope.imag
        h[2 * a, 2 * a], h[2 * a + 1, 2 * a + 1] = 0.0, alpha[j] * inverse
    _solve_system(rows, work, k, step)

    first_zero = 1.0
    for a in range(k):
        j = work.active[a]
        if _modulus(z[j]) + first_zero * step[2 * a] < 0 and alpha[j] > 0:
            first_zero = -_modulus(z[j]) / step[2 * a]
    for attempt in range(30):
        straight = attempt < 3
        length = (1.0, max(0.5, first_zero), first_zero)[min(attempt, 2)]
        length *= 0.5 ** max(attempt - 3, 0)
        for a in range(k):
            j = work.active[a]
            along, across = length * step[2 * a], length * step[2 * a + 1] * straight
            crosses = along <= (1e-12 - 1) * _modulus(z[j]) and alpha[j] > 0
            work.moves[a] = -z[j] if crosses else complex(along, across) * work.signs[a]
        if not straight:
            _rephase(rows, alpha, z, work, k)
        if _change(rows, alpha, z, work, k) <= 0:
            for a in range(k):
                z[work.active[a]] += work.moves[a]
            return length
    return 0.0


@routine
def solve_complex(gram: Gram, c: Array, alpha: Floats, z: Array, work: Work, slack: float) -> bool:
    """Overwrite the start z with the minimiser; return whether it was reached."""
    rows, g, excess, active = gram.rows, work.residuals, work.excess, work.active
    k = 0
    for j in range(len(c)):
        excess[j] = _modulus(c[j])
        if _modulus(z[j]) > 0 and 2 * k < len(active):
            require_row(gram, j)
            active[k] = j
            k += 1
        else:
            z[j] = 0
    scale, blocked = largest(excess), False

    for rounds in range(1000 + 20 * len(c)):
        all_residuals(gram, c, z, active, k, g)
        for j in range(len(c)):
            excess[j] = _modulus(g[j]) - alpha[j]
        drift, terms = 0.0, 0.0
        for j in active[:k]:
            drift = max(drift, _modulus(g[j] - z[j] * (alpha[j] / _modulus(z[j]))))
            terms += _modulus(z[j]) * rows[j, j].real
            excess[j] = 0.0
        if not np.isfinite(terms):
            return False
        worst, allowed = largest(excess), max(slack, tolerance(scale, terms, rounds > 100 + 5 * k))
        if max(worst, drift) <= allowed:
            return True

        # Atoms that entered after a step cut short by a zero would only cut the next one short.
        if worst > max(allowed, _PATIENCE * drift) and not blocked:
            floor = _SHORTLIST * worst
            for j in work.candidates[: shortlist(excess, floor, work.candidates)]:
                g[j] = one_residual(rows, c, z, active, k, j)
                if _modulus(g[j]) - alpha[j] >= floor and k < len(active):
                    require_row(gram, j)
                    active[k] = j
                    k += 1
                    _minimise_over(j, rows[j], alpha[j], z, work, k)
        for j in active[:k]:
            _minimise_over(j, rows[j], alpha[j], z, work, k)
        k = _drop_zeros(z, work, k)
        taken, before = _newton(rows, alpha, z, work, k), k
        k = _drop_zeros(z, work, k)
        blocked = k < before and taken < 0.5
    return False
