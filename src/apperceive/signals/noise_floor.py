"""The level of the white noise on a sampled signal."""

import warnings

import numpy as np

from apperceive.signals.framing import cut
from apperceive.support.checks import Array

_MOST_FRAMES = 4096
_FEWEST_FRAMES = 8
_MOVING = 0.45  # Noise of half a quantisation step changes about this share of the samples.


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
    if np.isinf(min(powers)):  # A few dozen samples at most: their third differences must do.
        bends = abs(np.diff(seen, 3)) ** 2 / 20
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
    if np.sum(moving > _MOVING) < max(np.sum(moving > 0) / 2, 1):
        return 0.0
    frames = frames[moving > _MOVING]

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
    if length > 16:
        _warn_of_plateau(levels, floor, spread)
    return float(floor)


def _warn_of_plateau(levels: Array, floor: float, spread: float) -> None:
    """Say so if much of the band is flat, far above the floor. No test can tell what it is."""
    middle = np.median(levels)
    flat = abs(np.log(np.maximum(levels, 1e-300) / (middle or 1))) < np.log(max(spread, 1.25))
    if middle > 3 * floor and flat.mean() > 0.4:
        warnings.warn(
            f"The spectrum is flat over {flat.mean():.0%} of the band and far lower elsewhere. "
            "The flat part is kept as signal. If it is noise that has passed a filter, give "
            f"noise_level={np.sqrt(middle):.3g} (--noise-level on the command line).",
            stacklevel=2,
        )
