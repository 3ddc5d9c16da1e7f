"""Covariances given as a scalar, a diagonal or a full matrix.

A complex covariance is E[x xᴴ] of a circular column vector x, as in the textbooks. Samples are
rows here, whose E[xᴴ x] is its conjugate.
"""

import numpy as np
from numpy.typing import ArrayLike

from apperceive.support.checks import Array, as_numbers, working_type


def as_covariance(value: ArrayLike, name: str, size: int, *, definite: bool) -> Array:
    """Check a covariance of `size` variables, and return it with 0, 1 or 2 axes as it came."""
    covariance = as_numbers(value, name, shapes={0: "()", 1: f"({size},)", 2: f"({size}, {size})"})
    rounding = 100 * np.finfo(covariance.dtype).eps * abs(covariance).max()
    if covariance.shape != (size,) * covariance.ndim:
        raise ValueError(
            f"{name} must be a number, or have shape ({size},) or ({size}, {size}); "
            f"got {covariance.shape}."
        )
    covariance = covariance.astype(working_type(covariance))
    if abs(covariance - covariance.conj().T).max() > rounding:
        raise ValueError(f"{name} must equal its own conjugate transpose, as any covariance does.")
    full = covariance.ndim == 2
    lowest = (np.linalg.eigvalsh(covariance) if full else covariance.real).min()
    if lowest <= 0 if definite else lowest < -rounding * full:
        kind = "definite" if definite else "semi-definite"
        raise ValueError(f"{name} must be positive {kind}; it has a variance of {lowest:.3g}.")
    return covariance if full else np.asarray(covariance.real)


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
