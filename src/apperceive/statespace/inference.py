"""From the kernels' tables to results: filtering, smoothing, forecasting and sampling."""

from dataclasses import replace
from typing import Any

import numpy as np

from apperceive.statespace._flat import CANCELLED
from apperceive.statespace.covariance import adjoint, hermitian, square_root
from apperceive.statespace.parameters import Parameters, complex_matrices, real_matrix
from apperceive.statespace.recursion import Run, run_filter, run_precise_smoother
from apperceive.statespace.results import (
    Forecast,
    Gaussians,
    InformationPosterior,
    Posterior,
    Sample,
    SmoothedPosterior,
)
from apperceive.statespace.sequences import Sequences
from apperceive.statespace.shared import SharedMatrices
from apperceive.support.checks import Array, Floats, Indices


def unknown_states(flags: Array, n: int, is_complex: bool) -> Array:
    """Return the kernels' flags for n variables, one for each even if it is complex."""
    return flags[..., : 2 * n : 2] | flags[..., 1 : 2 * n : 2] if is_complex else flags[..., :n]


def mark_unknown(covariances: Array, unknown: Array) -> None:
    """Give the unknown variables an infinite variance, and no covariances."""
    entries, variables = np.nonzero(unknown)
    covariances[entries, variables, :] = covariances[entries, :, variables] = np.nan
    covariances[entries, variables, variables] = np.inf


def _shared(
    data: Sequences, table: Array, index: Indices, ended: Array | None = None
) -> SharedMatrices:
    if ended is not None:
        index = np.where(ended, len(table), index)
        table = np.concatenate([table, np.full_like(table[:1], np.nan)])
    return SharedMatrices(data.in_precision(table), index if data.batched else index[0])


def _gaussians(
    data: Sequences,
    means: Array,
    table: Floats,
    flags: Array,
    index: Indices,
    ended: Array | None = None,
) -> tuple[Array, SharedMatrices]:
    covariances = complex_matrices(table, data.is_complex)
    if flags.any():
        unknown = unknown_states(flags, means.shape[2], data.is_complex)
        mark_unknown(covariances, unknown)
        means[unknown.take(index, axis=0)] = np.nan
    if ended is not None:
        means[ended] = np.nan
    return data.present(means), _shared(data, covariances, index, ended)


def _posterior(data: Sequences, run: Run[Any]) -> Posterior:
    tables, pick = run.tables, slice(None) if data.batched else 0
    return Posterior(
        *_gaussians(data, run.means, tables.covariances, tables.flags[:, 0], run.index, data.ended),
        run.log_likelihood,
        run.log_likelihoods[pick],
        run.diffuse_steps[pick],
    )


def filter_sequences(parameters: Parameters, data: Sequences) -> Posterior:
    """Return each state given the samples up to it."""
    return _posterior(data, run_filter(parameters, data))


def smooth_sequences(parameters: Parameters, data: Sequences) -> SmoothedPosterior:
    """Return each state given all the samples."""
    run = run_precise_smoother(parameters, data)
    lagged, index = complex_matrices(run.tables.lagged, data.is_complex), run.index
    ended = None if data.ended is None else data.ended[:, 1:]
    if run.tables.flags.any():
        unknown = unknown_states(run.tables.flags[:, 0], run.means.shape[2], data.is_complex)
        after = np.zeros_like(unknown)
        pairs = np.s_[:] if ended is None else ~ended
        after[index[:, :-1][pairs]] = unknown[index[:, 1:][pairs]]
        lagged[after[:, :, None] | unknown[:, None, :]] = np.nan
    shared = _shared(data, lagged, index[:, :-1], ended)
    return SmoothedPosterior(**vars(_posterior(data, run)), lag_one_covariances=shared)


def information_matrices(roots: Floats, flat: Array, means: Array) -> Array:
    """Return J for each padded root with its flat rows, in the size and type of `means`."""
    is_complex = np.iscomplexobj(means)
    size = means.shape[-1] * (1 + is_complex)
    roots, flat = roots[:, :size, :size], flat[:, :size]
    if not roots.diagonal(axis1=1, axis2=2).all():
        raise ValueError(
            "Some combination of the states is known exactly, so its information is infinite. "
            "Use filter(), or make the noises and initial_cov positive definite."
        )
    proper = np.linalg.inv(roots) * ~flat[:, None, :]
    return hermitian(complex_matrices(proper @ adjoint(proper), is_complex))


def inform_sequences(parameters: Parameters, data: Sequences) -> InformationPosterior:
    """Return the filter's posterior in information form."""
    run = run_filter(parameters, data, "roots")
    matrices = information_matrices(run.tables.W, run.tables.flags[:, 0], run.means)
    vectors, steps = np.empty_like(run.means), max(1, 2**20 // matrices[0].size // len(run.index))
    for start in range(0, run.index.shape[1], steps):
        part = np.s_[:, start : start + steps]
        vectors[part] = np.einsum("stij,stj->sti", matrices[run.index[part]], run.means[part])
    if data.ended is not None:
        vectors[data.ended] = np.nan
    shared = _shared(data, matrices, run.index, data.ended)
    return InformationPosterior(shared, data.present(vectors), run.log_likelihood)


def forecast_sequences(parameters: Parameters, data: Sequences, n_steps: int) -> Forecast:
    """Return the states and the samples at each sequence's last `n_steps`, which are missing."""
    run = run_filter(parameters, data, "roots", n_kept=n_steps)
    ahead = np.arange(len(data.lengths))[:, None], data.lengths[:, None] + np.arange(-n_steps, 0)
    used, index = np.unique(run.index[ahead], return_inverse=True)
    n = len(parameters.transition)
    size = n * (1 + data.is_complex)
    roots, flat = run.tables.W[used, :size, :size], run.tables.flags[used, 0, :size, None]

    def seen_through(matrix: Array, noise: Array, shift: Array | float) -> Gaussians:
        real = real_matrix(matrix, data.is_complex).T
        mapped = roots @ real
        unknown = np.any(flat & (abs(mapped) > CANCELLED * (abs(roots) @ abs(real))), axis=1)
        mapped *= ~flat
        table = hermitian(adjoint(mapped) @ mapped) + real_matrix(noise, data.is_complex)
        means = run.means[ahead] @ matrix.T + shift
        return Gaussians(*_gaussians(data, means, table, unknown, index))

    shift = data.controls[ahead] @ parameters.feedthrough.T
    return Forecast(
        seen_through(np.eye(n), np.zeros((n, n)), 0.0),
        seen_through(parameters.observation, parameters.measurement_noise, shift),
    )


def sample_sequences(parameters: Parameters, data: Sequences, rng: np.random.Generator) -> Sample:
    """Return draws in the shape of `data`, all of whose samples are missing."""
    p, (n_sequences, n_steps, _) = parameters, data.samples.shape

    def draw(covariance: Array, length: int) -> Array:
        root = square_root(covariance).conj()
        white = rng.standard_normal((n_sequences, length, len(root) * (1 + data.is_complex)))
        return (white.view(complex) / np.sqrt(2) if data.is_complex else white) @ root

    noise = np.concatenate([draw(p.initial_cov, 1), draw(p.process_noise, n_steps - 1)], axis=1)
    # With no uncertainty and no samples, the filter just carries the state forward.
    none, known = np.zeros(p.transition.shape), np.zeros_like(p.diffuse)
    certain = replace(p, process_noise=none, initial_cov=none, diffuse=known)
    states = run_filter(certain, replace(data, noise=noise), n_kept=0).means
    seen = states @ p.observation.T + data.controls @ p.feedthrough.T
    return Sample(data.present(states), data.present(seen + draw(p.measurement_noise, n_steps)))
