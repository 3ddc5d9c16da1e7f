"""The level of the white noise on a sampled signal."""

import numpy as np

from apperceive.signals.framing import cut
from apperceive.support.checks import Array

_MOST_FRAMES = 4096
_FEWEST_FRAMES = 8


def noise_floor(x: Array) -> float:
    """Return the standard deviation of the white noise on one channel, which may have gaps.

    Each frequency's median power over time ignores what comes and goes, and the level that the
    quieter frequencies share ignores what is always there. Long frames suit tones and short ones
    suit spikes; both can only read too high, so the lower is taken.
    """
    longest = int(np.clip(2 ** round(np.log2(len(x)) / 2), 16, 256))
    powers = [_floor_power(x, length) for length in {longest, 16}]
    if np.isinf(min(powers)):  # Too short, or too many gaps: close them up.
        seen = x[~np.isnan(x)]
        powers = [_floor_power(x, 8), _floor_power(seen, 16), _floor_power(seen, 8)]
    if np.isinf(min(powers)):  # A few dozen samples at most: their second differences must do.
        bends = abs(np.diff(seen, 2)) ** 2 / 6
        median = np.log(2) if np.iscomplexobj(x) else 0.455  # of the square of unit noise
        powers = [np.median(bends) / median if len(bends) else 0.0]
    return float(np.sqrt(min(powers)))


def _floor_power(x: Array, length: int) -> float:
    """Return the floor of the spectrogram, or infinity if too few frames are complete."""
    gaps = np.concatenate([[0], np.cumsum(np.isnan(x))])
    complete = np.flatnonzero(gaps[length:] == gaps[: max(len(gaps) - length, 0)])
    starts = complete[np.unique(complete // (length // 2), return_index=True)[1]]
    if len(starts) < _FEWEST_FRAMES:
        return np.inf
    frames = cut(x, starts[:: -(-len(starts) // _MOST_FRAMES)], length)

    # Digital silence says nothing about the noise on the rest, unless the rest is mostly steps.
    moving = (np.diff(frames) != 0).mean(axis=1)
    if np.sum(moving > 0.25) < max(np.sum(moving > 0) / 2, 1):
        return 0.0
    frames = frames[moving > 0.25]

    window = np.hanning(length + 2)[1:-1]
    frames = (frames - (frames @ window / window.sum())[:, None]) * window
    last = length - 1 if np.iscomplexobj(x) else length // 2
    power = abs(np.fft.fft(frames)[:, 2:last]) ** 2 / (window @ window)

    # Noise power in one cell is exponential: its median is ln 2 of its mean.
    levels = np.median(power, axis=0) / (np.log(2) + 0.5 / len(frames))
    spread = 1 + 2.5 / (np.log(2) * np.sqrt(len(frames)))
    floor = np.quantile(levels, 0.2, method="lower")
    for _ in range(5):
        near = levels[(levels >= floor / spread) & (levels <= floor * spread)]
        floor = near.mean() if len(near) else floor
    return float(floor)
