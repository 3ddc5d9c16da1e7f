"""Covariances given as a scalar, a diagonal or a full matrix.

A complex covariance is E[x xᴴ] of a circular column vector x, as in the textbooks. Samples are
rows here, whose E[xᴴ x] is its conjugate.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from apperceive.support.checks import Array, Floats, as_numbers, working_type

_CLEAR = 1e-6  # of each variable's variance that the others must leave, to rule out a singularity


def as_covariance(value: ArrayLike, name: str, size: int, *, definite: bool) -> Array:
    """Check a covariance of `size` variables, and return it with 0, 1 or 2 axes as it came."""
    covariance = as_numbers(value, name, shapes={0: "()", 1: f"({size},)", 2: f"({size}, {size})"})
    rounding = max(100 * float(np.finfo(covariance.dtype).eps), 1e-11)
    if covariance.shape != (size,) * covariance.ndim:
        raise ValueError(
            f"{name} must be a number, or have shape ({size},) or ({size}, {size}); "
            f"got {covariance.shape}."
        )
    covariance = covariance.astype(working_type(covariance))
    full = covariance.ndim == 2
    # Each variable is judged in its own units, so that a large one cannot hide a fault.
    scaled = standardise(covariance)[0] if full else np.sign(covariance)
    if abs(scaled - scaled.conj().T).max() > rounding:
        raise ValueError(f"{name} must equal its own conjugate transpose, as any covariance does.")
    lowest = (np.linalg.eigvalsh(scaled) if full else scaled.real).min()
    if lowest <= 0 if definite else lowest < -rounding:
        kind = "definite" if definite else "semi-definite"
        variance = (np.linalg.eigvalsh(covariance) if full else covariance.real).min()
        raise ValueError(f"{name} must be positive {kind}; it has a variance of {variance:.3g}.")
    return hermitian(covariance) if full else np.asarray(covariance.real)


def adjoint(matrices: Array) -> Array:
    """Return the conjugate transpose of each matrix."""
    return matrices.conj().swapaxes(-1, -2)


def hermitian(matrices: Array) -> Array:
    """Return the part of each matrix that equals its conjugate transpose."""
    return (matrices + adjoint(matrices)) / 2


def as_matrix(covariance: Array, size: int) -> Array:
    """Return the full form."""
    return covariance if covariance.ndim == 2 else np.diag(np.broadcast_to(covariance, size))


def standardise(covariance: Array) -> tuple[Array, Floats]:
    """Return a full covariance in units of its standard deviations, and those units."""
    units = np.sqrt(abs(covariance.diagonal()))
    if np.count_nonzero(units) < len(units):
        units[units == 0] = units.max() or 1.0
    return covariance / (units[:, None] * units), units


def inverse_root(covariance: Array) -> Array | None:
    """Return A with A Aᴴ = `covariance`⁻¹, or None unless that is clearly definite."""
    root = clear_root(covariance)
    if root is None:
        return None
    return (lapack.ztrtri if root.dtype.kind == "c" else lapack.dtrtri)(root)[0]


def clear_root(covariance: Array) -> Array | None:
    """Return the upper Cholesky factor, or None unless `covariance` is clearly definite.

    LAPACK is called directly, since NumPy's wrapper costs more than a small matrix does.
    """
    root, failed = (lapack.zpotrf if covariance.dtype.kind == "c" else lapack.dpotrf)(covariance)
    pivots = zip(root.diagonal().real.tolist(), covariance.diagonal().real.tolist(), strict=True)
    return root if not failed and all(left**2 > _CLEAR * whole for left, whole in pivots) else None


def square_root(covariance: Array) -> Array:
    """Return A with Aᴴ A = `covariance`, which is full. It has as many rows as that has rank."""
    if (root := clear_root(covariance)) is not None:
        return root
    variances = covariance.diagonal().real
    if np.count_nonzero(covariance) == np.count_nonzero(variances):
        return np.diag(np.sqrt(variances))[variances > 0]
    scaled, units = standardise(covariance)
    values, axes = np.linalg.eigh(scaled)
    kept = values > 4 * np.finfo(float).eps * values[-1]
    return adjoint(axes[:, kept] * np.sqrt(values[kept])) * (units * (variances > 0))


def mean_variance(covariance: ArrayLike) -> float:
    """Return the mean of the diagonal."""
    covariance = np.asarray(covariance)
    return float(np.mean(covariance.diagonal() if covariance.ndim == 2 else covariance).real)


def whiten(rows: Array, covariance: Array) -> Array:
    """Return `rows @ T`, where T turns noise of this covariance into noise of unit variance."""
    if covariance.ndim < 2:
        return rows / np.sqrt(covariance)
    return np.linalg.solve(np.linalg.cholesky(covariance), rows.T).T


def colour(rows: Array, covariance: Array) -> Array:
    """Undo `whiten`: give rows of white noise this covariance."""
    if covariance.ndim < 2:
        return rows * np.sqrt(covariance)
    return rows @ np.linalg.cholesky(covariance).T
