"""EM's expectation step: the sums of Amiri's equation B.4.

They are taken over the residuals of the present model, not over the raw states, so that a large
state does not cancel the digits of a small noise.
"""

from dataclasses import dataclass

import numpy as np

from apperceive.statespace._backward import Smoothed
from apperceive.statespace.covariance import adjoint, hermitian, standardise
from apperceive.statespace.parameters import Parameters, complex_matrices
from apperceive.statespace.recursion import Run
from apperceive.statespace.sequences import Sequences
from apperceive.support.checks import Array, Indices
from apperceive.support.threads import blocks


@dataclass(frozen=True, eq=False)
class Regression:
    """Expected sums for one equation, whose residual is r and whose regressors are z = (x, u)."""

    zz: Array
    rz: Array
    rr: Array
    count: int


@dataclass(frozen=True, eq=False)
class Moments:
    """All that the maximisation needs."""

    dynamics: Regression
    sensors: Regression
    first_means: Array  # (n_sequences, n_states)
    first_cov: Array  # their mean covariance


def expect(parameters: Parameters, data: Sequences, run: Run) -> Moments:
    """Return the sums under the smoother's posterior."""
    assert isinstance(run.tables, Smoothed)
    covariances, lagged, _ = run.tables
    p, index = parameters, run.index.ravel()
    z = np.concatenate([run.means, data.controls], axis=2).reshape(len(index), -1)
    left = (data.lengths[:, None] - np.arange(run.index.shape[1])).ravel()
    n_missing = np.einsum("stm->st", data.missing, dtype=np.int64).ravel()
    F, H, begun = p.transition, p.observation, data.lengths > 0
    moves, seen = np.flatnonzero(left > 1), np.flatnonzero((left > 0) & (n_missing < len(H)))

    spans = index[moves], index[moves + 1], index[seen], run.index[begun, 0]
    counts = np.array([np.bincount(span, minlength=len(lagged)) for span in spans], float)
    before, after, inside, first = complex_matrices(
        np.tensordot(counts, covariances, 1), data.is_complex
    )
    lag = complex_matrices(np.tensordot(counts[0], lagged, 1), data.is_complex)

    sources, cross = z.take(moves, axis=0), lag - F @ before
    jumps = z[:, : len(F)].take(moves + 1, axis=0) - sources @ np.hstack([F, p.control]).T
    spread = after - lag @ adjoint(F) - F @ adjoint(cross)
    dynamics = _regression(sources, jumps, before, cross, spread)

    sources = z.take(seen, axis=0)
    errors = data.samples.reshape(len(z), -1).take(seen, axis=0)
    errors -= sources @ np.hstack([H, p.feedthrough]).T
    cross, spread = _fill_gaps(p, errors, n_missing[seen], covariances, index[seen])
    spread += H @ inside @ adjoint(H) - cross @ adjoint(H) - H @ adjoint(cross)
    sensors = _regression(sources, errors, inside, cross - H @ inside, spread)

    return Moments(dynamics, sensors, run.means[begun, 0], first / begun.sum())


def _regression(z: Array, r: Array, xx: Array, rx: Array, rr: Array) -> Regression:
    """Add the covariances, summed over the steps, to the products of the means."""
    zz, rz = z.T @ z.conj(), r.T @ z.conj()
    zz[: len(xx), : len(xx)] += xx
    rz[:, : len(xx)] += rx
    return Regression(zz, rz, hermitian(r.T @ r.conj() + rr), len(z))


def _fill_gaps(
    p: Parameters, errors: Array, n_missing: Indices, covariances: Array, index: Indices
) -> tuple[Array, Array]:
    """Write the expected noise of missing sensors into `errors`; return the covariances' change.

    With Λ = R⁻¹, the noise of the missing sensors has the covariance C = (Λ's block for them)⁻¹
    given the others' noise, and depends on x through Δ − H, where Δ = C·(their rows of ΛH). The
    results are the sums of ΔP and of ΔPΔᴴ + C, each in those sensors' rows.
    """
    (m, n), is_complex = p.observation.shape, np.iscomplexobj(errors)
    cross, spread = np.zeros((m, n), errors.dtype), np.zeros((m, m), errors.dtype)
    if not n_missing.any():
        return cross, spread
    scaled, units = standardise(p.measurement_noise)
    precision = np.linalg.inv(scaled + 1e-14 * np.eye(m)) / np.outer(units, units)
    weighted = precision @ p.observation
    for k in (np.flatnonzero(np.bincount(n_missing)[1:]) + 1).tolist():
        steps = np.flatnonzero(n_missing == k)
        for block in blocks(len(steps), max(2**17 // max(n, k) ** 2, 1)):
            rows = steps[block]
            values = errors[rows]
            gaps = np.isnan(values)
            values[gaps] = 0
            lost = np.nonzero(gaps)[1].reshape(-1, k)
            C = np.linalg.inv(precision[lost[:, :, None], lost[:, None, :]])
            values[gaps] = -(C @ (values @ precision.T)[gaps].reshape(-1, k, 1)).ravel()
            errors[rows] = values
            delta = C @ weighted[lost]
            moved = delta @ complex_matrices(covariances[index[rows]], is_complex)
            places = lost[:, :, None]
            np.add.at(cross.ravel(), (places * n + np.arange(n)).ravel(), moved.ravel())
            own = (moved @ adjoint(delta) + C).ravel()
            np.add.at(spread.ravel(), (places * m + lost[:, None, :]).ravel(), own)
    return cross, spread
