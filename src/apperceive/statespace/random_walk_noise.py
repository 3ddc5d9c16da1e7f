"""Maximum-likelihood noise levels of a random walk.

Each mode is a random walk in white noise. Its differences are a moving average, whose covariance
the sine transform makes diagonal, with variances q + 4r·sin²(πk/2T) over T frames. That gives
the exact likelihood of the diffuse filter without running it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dst
from scipy.optimize import minimize_scalar

from apperceive.statespace.covariance import whiten
from apperceive.statespace.random_walk import RandomWalk
from apperceive.support.checks import Array

_LOG_RATIOS = np.arange(-40.0, 41.0, 2.0)


@dataclass(frozen=True)
class NoiseFactors:
    """What to multiply a model's Q and R by."""

    process: float
    measurement: float


def fit_noise(
    cases: Sequence[tuple[RandomWalk, Array]], *, process: bool = True, measurement: bool = True
) -> NoiseFactors:
    """Return the likeliest factors on Q and R; one that is not to be fitted stays at 1.

    Each case is a model with finite Q and its (n_sequences, n_frames, n_features) frames, with no
    gaps and at least two frames. The cases share the factors.
    """
    if not (process or measurement):
        return NoiseFactors(1.0, 1.0)
    terms = np.concatenate([_terms(model, sequences) for model, sequences in cases], axis=1)
    drift, noise, energy, count = terms

    def profile(log_ratio: float) -> tuple[float, NoiseFactors]:
        ratio = np.exp(log_ratio)
        variances = ratio * drift + noise
        misfit = max(np.sum(energy / variances), np.finfo(float).tiny)
        level = (misfit / count.sum() if process else 1 / ratio) if measurement else 1.0
        cost = count @ np.log(variances) + count.sum() * np.log(level) + misfit / level
        return cost, NoiseFactors(float(ratio * level), float(level))

    best = min(_LOG_RATIOS, key=lambda log_ratio: profile(log_ratio)[0])
    search = minimize_scalar(lambda x: profile(x)[0], bounds=(best - 2, best + 2))
    return profile(search.x)[1]


def _terms(model: RandomWalk, sequences: Array) -> Array:
    """Return rows of q's share of the variance, r's share, energy and count; a column a term."""
    assert model.rotation is not None
    n_sequences, n_frames, n_features = sequences.shape
    frames = sequences.reshape(-1, n_features) / np.sqrt(model.noise_var)
    modes = model.observe(frames)
    steps = np.diff(modes.reshape(n_sequences, n_frames, -1), axis=1)
    energy = (abs(dst(steps, type=1, axis=1, norm="ortho")) ** 2).sum(axis=0)
    noise = 4 * np.sin(np.pi * np.arange(1, n_frames) / (2 * n_frames))[:, None] ** 2
    inside = np.broadcast_arrays(model.mode_noise, noise, energy, n_sequences)

    # The part of a frame that no state can produce is measurement noise alone.
    rest = whiten(frames, model.noise_shape) - modes @ model.rotation.conj().T
    outside = [0, 1, np.vdot(rest, rest).real, len(frames) * (n_features - modes.shape[1])]
    return np.column_stack([np.reshape(inside, (4, -1)), outside])
