"""EM's expectation step: the sums of Amiri's equation B.4.

They are taken over the residuals of the present model, not over the raw states, so that a large
state does not cancel the digits of a small noise.
"""

from dataclasses import dataclass

import numpy as np

from apperceive.statespace._backward import Smoothed
from apperceive.statespace.covariance import adjoint, inverse_root, standardise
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
    first_covs: Array  # the sum of their covariances


@dataclass(frozen=True, eq=False)
class Steps:
    """Which steps of a batch, numbered straight through, enter each sum in every iteration."""

    data: Sequences
    firsts: Indices
    moves: Indices  # those that have a next step
    seen: Indices  # those with any sensor
    samples: Array  # (len(seen), n_sensors), with zeros in the gaps
    gaps: list[tuple[Indices, Indices]]  # places in `seen` that lack as many sensors, and which


def find_steps(data: Sequences) -> Steps:
    """Sort the steps of a batch."""
    _, n_steps, m = data.samples.shape
    left = (data.lengths[:, None] - np.arange(n_steps)).ravel()
    missing = data.missing.reshape(-1, m)
    n_missing = np.einsum("tm->t", missing, dtype=np.int64)
    seen = ((left > 0) & (n_missing < m)).nonzero()[0]
    samples, n_missing, gaps = data.samples.reshape(-1, m).take(seen, axis=0), n_missing[seen], []
    for k in (np.bincount(n_missing)[1:].nonzero()[0] + 1).tolist():
        places = (n_missing == k).nonzero()[0]
        gaps.append((places, missing.take(seen[places], axis=0).nonzero()[1].reshape(-1, k)))
        samples[places[:, None], gaps[-1][1]] = 0
    return Steps(
        data, data.lengths.nonzero()[0] * n_steps, (left > 1).nonzero()[0], seen, samples, gaps
    )


def expect(parameters: Parameters, steps: Steps, run: Run[Smoothed]) -> Moments:
    """Return the sums under the smoother's posterior."""
    covariances, lagged, _ = run.tables
    p, data, index = parameters, steps.data, run.index.ravel()
    F, H, nexts = p.transition, p.observation, steps.moves + 1
    z = x = run.means.reshape(len(index), -1)
    to_next, to_sample = F, H
    if p.control.size:
        z = np.hstack([x, data.controls.reshape(len(index), -1)])
        to_next, to_sample = np.hstack([F, p.control]), np.hstack([H, p.feedthrough])

    def total(table: Array, weights: Array) -> Array:
        sums = (weights @ table.reshape(len(table), -1)).reshape(-1, *table.shape[1:])
        return complex_matrices(sums, data.is_complex)

    spans = [index[span] for span in (steps.moves, nexts, steps.seen, steps.firsts)]
    counts = np.array([np.bincount(span, minlength=len(lagged)) for span in spans], float)
    sums, lag = total(covariances, counts), total(lagged, counts[0])[0]
    before, after, inside, first = sums[0], sums[1], sums[2], sums[3]

    sources, cross = z.take(steps.moves, axis=0), lag - F @ before
    jumps = x.take(nexts, axis=0) - sources @ to_next.T
    spread = after - lag @ adjoint(F) - F @ adjoint(cross)
    dynamics = _regression(sources, jumps, before, cross, spread)

    sources, cross = z.take(steps.seen, axis=0), -H @ inside
    errors, spread = steps.samples - sources @ to_sample.T, -cross @ adjoint(H)
    if steps.gaps:
        moved, own = _fill_gaps(p, errors, steps.gaps, covariances, spans[2])
        mixed = moved @ adjoint(H)
        cross, spread = cross + moved, spread + own - mixed - adjoint(mixed)
    sensors = _regression(sources, errors, inside, cross, spread)

    return Moments(dynamics, sensors, x.take(steps.firsts, axis=0), first)


def _regression(z: Array, r: Array, xx: Array, rx: Array, rr: Array) -> Regression:
    """Add the covariances, summed over the steps, to the products of the means."""
    zz, rz = z.T @ z.conj(), r.T @ z.conj()
    zz[: len(xx), : len(xx)] += xx
    rz[:, : len(xx)] += rx
    return Regression(zz, rz, r.T @ r.conj() + rr, len(z))


def _precision(R: Array) -> Array:
    if (root := inverse_root(R)) is not None:
        return root @ adjoint(root)
    scaled, units = standardise(R)
    return np.linalg.inv(scaled + 1e-14 * np.eye(len(R))) / np.outer(units, units)


def _fill_gaps(
    p: Parameters,
    errors: Array,
    gaps: list[tuple[Indices, Indices]],
    covariances: Array,
    index: Indices,
) -> tuple[Array, Array]:
    """Write the expected noise of missing sensors into `errors`; return the covariances' change.

    With Λ = R⁻¹, the noise of the missing sensors has the covariance C = (Λ's block for them)⁻¹
    given the others' noise, and depends on x through Δ − H, where Δ = C·(their rows of ΛH). The
    results are the sums of ΔP and of ΔPΔᴴ + C, each in those sensors' rows.
    """
    (m, n), is_complex = p.observation.shape, np.iscomplexobj(errors)
    cross, spread = np.zeros((m, n), errors.dtype), np.zeros((m, m), errors.dtype)
    precision = _precision(p.measurement_noise)
    weighted = precision @ p.observation
    for steps, sensors in gaps:
        k = sensors.shape[1]
        for block in blocks(len(steps), max(2**17 // max(n, k) ** 2, 1)):
            rows, lost = steps[block], sensors[block]
            places, among = lost[:, :, None], (np.arange(len(rows))[:, None], lost)
            pairs = places * m + lost[:, None, :]
            C = np.linalg.inv(precision.take(pairs)) if k > 1 else 1 / precision.take(pairs)
            values = errors.take(rows, axis=0)
            values[among] = 0
            pulls = (values @ precision.T)[among]
            errors[rows[:, None], lost] = -(C @ pulls[:, :, None])[:, :, 0]
            delta = C @ weighted.take(lost, axis=0)
            moved = delta @ complex_matrices(covariances.take(index[rows], axis=0), is_complex)
            np.add.at(cross.ravel(), (places * n + np.arange(n)).ravel(), moved.ravel())
            np.add.at(spread.ravel(), pairs.ravel(), (moved @ adjoint(delta) + C).ravel())
    return cross, spread
