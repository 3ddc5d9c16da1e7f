"""FISTA (Beck and Teboulle, 2009) in JAX, for many rows at once on JAX's default device.

Each row restarts its momentum when a step turns back (O'Donoghue and Candès, 2015), and leaves the
batch once its duality gap is small. The dual point is the residual, scaled to be feasible.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from apperceive.sparse.encode import encode_rows
from apperceive.support.checks import Array, output_type, working_type
from apperceive.support.threads import blocks

MAX_STEPS = 20_000
_FIRST_STEPS = 24  # Between checks of the gap; later a quarter of those taken so far.
_CPU_ENTRIES, _DEVICE_ENTRIES = 2**16, 2**24  # Of the codes in one block.


class _Problem(NamedTuple):
    atoms: Any  # (n_atoms, n_features), of unit norm
    gram: Any  # or None, where two products with the atoms are cheaper
    step: Any


class _Rows(NamedTuple):
    x: Any  # of unit norm, and zero in gaps
    seen: Any  # or None, with no gaps
    alpha: Any
    z: Any
    ahead: Any
    momentum: Any


def _square(values: Any) -> Any:
    return values.real**2 + values.imag**2


@jax.jit
def _advance(problem: _Problem, rows: _Rows, n_steps: int) -> tuple[Any, Any, Any, Any]:
    """Return z, the point ahead, the momentum, and the duality gap over the objective."""
    atoms, gram, step = problem
    adjoint = atoms.conj().T
    correlations = rows.x @ adjoint

    def residual(z: Any) -> Any:
        left = rows.x - z @ atoms
        return left if rows.seen is None else left * rows.seen

    def iterate(_: int, state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        z, ahead, t = state
        pull = residual(ahead) @ adjoint if gram is None else correlations - ahead @ gram
        moved = ahead + step * pull
        size = jnp.sqrt(_square(moved))
        new = moved * jnp.where(size > step * rows.alpha, 1 - step * rows.alpha / size, 0)
        turned = jnp.sum(((ahead - new) * (new - z).conj()).real, axis=1, keepdims=True) > 0
        t = jnp.where(turned, 1, t)
        later = (1 + jnp.sqrt(1 + 4 * t * t)) / 2
        return new, new + (t - 1) / later * (new - z), later

    z, ahead, t = jax.lax.fori_loop(0, n_steps, iterate, (rows.z, rows.ahead, rows.momentum))
    left = residual(z)
    pull, misfit = left @ adjoint, _square(left).sum(axis=1) / 2
    shrink = 1 / jnp.maximum(jnp.max(abs(pull) / rows.alpha, axis=1), 1)
    prices = rows.alpha * abs(z)
    # The gap as a sum of terms that are each at least zero, which spares it cancellation.
    slack = prices - shrink[:, None] * (z * pull.conj()).real
    gap = (1 - shrink) ** 2 * misfit + slack.sum(axis=1)
    return z, ahead, t, jnp.where(gap > 0, gap / (misfit + prices.sum(axis=1)), gap)


def encode_fista(X: Array, atoms: Array, alpha: Array, init: Array | None, tol: float) -> Array:
    """Return codes whose objective is within a share `tol` of the least, for checked arrays."""
    dtype, shape = output_type(X, atoms), (len(X), len(atoms))
    real, gaps = np.finfo(dtype).dtype, np.isnan(X)
    x = np.where(gaps, 0, X).astype(working_type(X, atoms))
    sizes, norms = (_norms(each) for each in (x, atoms.astype(x.dtype)))
    unit = atoms / norms[:, None]
    use_gram = not gaps.any() and len(atoms) < 2 * atoms.shape[1]
    problem = _Problem(
        unit.astype(dtype),
        (unit @ unit.conj().T).astype(dtype) if use_gram else None,
        real.type(1 / max(np.linalg.norm(unit, 2) ** 2, 1)),
    )
    units = sizes[:, None] / norms
    start = np.zeros(shape, dtype) if init is None else (init / units).astype(dtype)
    # With unit rows and atoms, every price above 1 gives the same zero.
    prices = np.clip(alpha / np.outer(sizes, norms), np.finfo(real).tiny, 2).astype(real)
    seen = (~gaps).astype(real) if gaps.any() else None
    momentum = np.ones((len(X), 1), real)
    rows = _Rows((x / sizes[:, None]).astype(dtype), seen, prices, start, start.copy(), momentum)
    with jax.enable_x64(real == np.float64), jax.default_matmul_precision("highest"):
        slow = _solve(jax.device_put(problem), rows, tol)
    codes = (rows.z * units).astype(dtype)
    if len(slow):
        codes[slow] = encode_rows(X[slow], atoms, np.broadcast_to(alpha, shape)[slow])
    return codes


def _norms(rows: Array) -> Array:
    norms = np.linalg.norm(rows, axis=1)
    return np.where(norms > 0, norms, 1)


def _solve(problem: _Problem, rows: _Rows, tol: float) -> Array:
    """Improve the rows in place, and return those still open after `MAX_STEPS`."""
    entries = _CPU_ENTRIES if jax.default_backend() == "cpu" else _DEVICE_ENTRIES
    largest = 2 ** max((entries // rows.z.shape[1]).bit_length() - 1, 4)
    pending, n_done = np.arange(len(rows.z)), 0
    while len(pending) and n_done < MAX_STEPS:
        n_steps, size = max(_FIRST_STEPS, n_done // 4), largest
        while size // 8 >= max(len(pending), 8):  # Each size is another compilation.
            size //= 8
        gaps = np.empty(len(pending))
        for block in blocks(len(pending), size):
            own = pending[block]
            padded = jax.tree.map(
                lambda array, own=own, size=size: array[np.resize(own, size)], rows
            )
            found = (np.asarray(part)[: len(own)] for part in _advance(problem, padded, n_steps))
            rows.z[own], rows.ahead[own], rows.momentum[own], gaps[block] = found
        pending, n_done = pending[~(gaps <= tol)], n_done + n_steps
    return pending
