"""Attention: a Kalman filter on each feature, taken as a random walk in noise (Amiri, 6.3).

    z[t+1] = z[t] + γ,  γ ~ N(0, q)        x[t] = z[t] + ζ,  ζ ~ N(0, r)

Only q/r matters to the mean. It is stated as a memory m, in pulses, with q/r = 4·sinh²(1/2m): the
filter starts as a plain average, and settles as an exponential one with that time constant.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dst

from apperceive.support.checks import Array, Floats, working_type
from apperceive.support.jit import kernel

N_FRAMES = 50  # The thesis's M: attention is trained, and judged, on this many frames.
_N_ITER = 60
_FIRST_NOISE = (0.25, 0.4)  # q and r, in mean squares of a step
_MOST_STEPS, _MOST_RUNS = 64, 64
_SHORTEST = 1 / 40  # A memory at which the past has no weight in double precision.


class Attention:
    """The filters of some streams. `memories` has one entry a feature; infinity never forgets."""

    def __init__(self, memories: ArrayLike, n_streams: int, dtype: np.dtype) -> None:
        real = np.finfo(dtype).dtype
        self.noise = noise_ratio(memories).astype(real)
        self.information = np.zeros((n_streams, len(self.noise)), real)
        self.means = np.zeros(self.information.shape, dtype)

    def __call__(self, values: Array) -> Array:
        """Overwrite (n_streams, n_steps, n_features) values with their means; return 1/gain.

        A step that is NaN stays so, and is skipped: forgetting through a gap would make the steps
        after it as noisy as the first.
        """
        information = np.empty(values.shape, self.noise.dtype)
        _filter(self.noise, self.information, self.means, values, information)
        return information


@kernel
def _filter(noise: Array, states: Array, means: Array, values: Array, information: Array) -> None:
    one = noise.dtype.type(1)
    for stream in range(len(values)):
        j, mean = states[stream], means[stream]
        for t in range(values.shape[1]):
            x, out = values[stream, t], information[stream, t]
            if x[0] == x[0]:
                for f in range(len(j)):
                    j[f] = j[f] / (one + noise[f] * j[f]) + one
                    x[f] = mean[f] = mean[f] + (x[f] - mean[f]) * (one / j[f])
            for f in range(len(j)):
                out[f] = max(j[f], one)


def noise_ratio(memories: ArrayLike) -> Floats:
    """Return q/r."""
    return 4 * np.sinh(0.5 / np.maximum(memories, _SHORTEST)) ** 2


def responses(memories: Floats, n_steps: int) -> Floats:
    """Return the filters as (n_inputs, n_steps, n_features) weights, from a fresh start."""
    impulses = np.repeat(np.eye(n_steps)[:, :, None], len(memories), axis=2)
    Attention(memories, n_steps, impulses.dtype)(impulses)
    return impulses


def identify_memories(values: Array, spacing: int) -> Floats:
    """Return each feature's memory, by EM on (n_runs, n_steps, n_features) values.

    EM sees every `spacing`th step, or closer ones if that would leave fewer than three. With no
    three steps to compare, the memories are zero.
    """
    spacing = min(spacing, (values.shape[1] - 1) // 2)
    if spacing < 1:
        return np.zeros(values.shape[2])
    q, r = fit_noise(values[:_MOST_RUNS, ::spacing][:, :_MOST_STEPS])
    with np.errstate(all="ignore"):
        memories = 0.5 / np.arcsinh(np.sqrt(q / r) / 2)
    return spacing * np.where(q > 0, np.minimum(memories, _MOST_STEPS), 0)


def fit_noise(runs: Array) -> tuple[Floats, Floats]:
    """Return each feature's q and r, by EM on (n_runs, n_steps, n_features) values.

    The sine transform of a run's differences has independent terms, of variance q + r·λ. So the
    expectations are sums over those terms, and need no smoother.
    """
    n_steps = runs.shape[1]
    terms = dst(np.diff(runs.astype(working_type(runs)), axis=1), 1, axis=1, norm="ortho")
    powers = np.mean(abs(terms) ** 2, axis=0)
    scales = powers.mean(axis=0)
    powers /= np.where(scales > 0, scales, 1)
    lambdas = 2 - 2 * np.cos(np.pi * np.arange(1, n_steps)[:, None] / n_steps)
    q, r = (np.full(len(scales), start) for start in _FIRST_NOISE)
    for _ in range(_N_ITER):
        variances = q + r * lambdas
        surplus = (powers / variances - 1) / variances
        q, r = q + q**2 * surplus.mean(axis=0), r + r**2 * (lambdas * surplus).sum(axis=0) / n_steps
    return q * scales, r * scales
