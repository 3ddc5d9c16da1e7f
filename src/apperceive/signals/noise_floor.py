"""The level of the white noise on a sampled signal."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from apperceive.signals.framing import cut
from apperceive.support.checks import Array, Floats

QUIETEST = 1e-6  # The least noise assumed, as a share of the data's root mean square.

_MOST_FRAMES = 4096
_FEWEST_FRAMES = 8
_MOVING = 0.45  # Noise of half a quantisation step changes about this share of the samples.
_FLICKER = 0.03  # Noise of a quarter of a step moves this share of them a step and straight back.
_UNDONE = 0.3  # Such noise undoes more than this share of its steps at once.


@dataclass(frozen=True, eq=False)
class Floor:
    """The floor of a spectrogram, and the spectrum above it, as powers."""

    power: float
    spectrum: Floats | None = None  # Each frequency's median over time, if there were frames.
    spread: float = 1.0  # The factor by which chance alone moves a frequency of `spectrum`.

    @property
    def level(self) -> float:
        """The standard deviation of the noise."""
        return float(np.sqrt(self.power))

    def share_at(self, power: float) -> float:
        """Return the share of the band in which the spectrum has this power."""
        if self.spectrum is None:
            return 0.0
        slack = max(self.spread, 1.25)
        return float(np.mean((self.spectrum > power / slack) & (self.spectrum < power * slack)))

    def warn_of_plateau(self) -> None:
        """Say so if much of the band is flat, far above the floor. No test can tell what it is."""
        if self.spectrum is None or len(self.spectrum) < 14:
            return
        middle = float(np.median(self.spectrum))
        if middle > 3 * self.power and (share := self.share_at(middle)) > 0.4:
            warnings.warn(
                f"The spectrum is flat over {share:.0%} of the band and far lower elsewhere. "
                "The flat part is kept as signal. If it is noise that has passed a filter, give "
                f"noise_level={np.sqrt(middle):.3g} (--noise-level on the command line).",
                stacklevel=2,
            )


def noise_floor(x: Array) -> Floor:
    """Return the white noise on one channel, which may have gaps.

    Each frequency's median power over time ignores what comes and goes, and the level that the
    quieter frequencies share ignores what is always there. Long frames suit tones and short ones
    suit spikes; both can only read too high, so the lower is taken.
    """
    longest = int(np.clip(2 ** round(np.log2(len(x)) / 2), 16, 256))
    floor_of = partial(_floor, least_moving=0 if _flickers(x) else _MOVING)
    floors = [floor_of(x, length) for length in sorted({longest, 16})]
    powers = [floor.power for floor in floors]
    if np.isinf(min(powers)):  # Too short, or too many gaps: close them up.
        seen = x[~np.isnan(x)]
        powers = [floor_of(x, 8).power, floor_of(seen, 16).power, floor_of(seen, 8).power]
    if np.isinf(min(powers)):  # A few dozen samples at most: their third differences must do.
        bends = abs(np.diff(seen, 3)) ** 2 / 20
        median = np.log(2) if np.iscomplexobj(x) else 0.455  # of the square of unit noise
        powers = [np.median(bends) / median if len(bends) else 0.0]
    return replace(floors[-1], power=float(min(powers)))


def _flickers(x: Array) -> bool:
    """Return whether x often moves one quantisation step and straight back, at irregular times.

    That is how noise weaker than a step shows. Clean steps stay, and a clock's pulses are regular.
    """
    x = x[~np.isnan(x)]
    sizes = abs(np.diff(x))
    steps = (sizes > 0) & (sizes < 1.5 * sizes.min(where=sizes > 0, initial=np.inf))
    places = np.flatnonzero(steps[1:] & (x[2:] == x[:-2]))
    if len(places) < max(_FLICKER * len(x), _UNDONE * steps.sum(), 8):
        return False
    brief, long = np.quantile(np.diff(places), [0.25, 0.75])
    return bool(long > 2 * brief)


def _floor(x: Array, length: int, least_moving: float) -> Floor:
    """Return the floor of the spectrogram, which is infinite if too few frames are complete."""
    gaps = np.concatenate([[0], np.cumsum(np.isnan(x))])
    complete = np.flatnonzero(gaps[length:] == gaps[: max(len(gaps) - length, 0)])
    starts = complete[np.unique(complete // (length // 2), return_index=True)[1]]
    if len(starts) < _FEWEST_FRAMES:
        return Floor(np.inf)
    frames = cut(x, starts[:: -(-len(starts) // _MOST_FRAMES)], length)

    # Digital silence says nothing about the noise on the rest, unless the rest is mostly steps.
    moving = (np.diff(frames) != 0).mean(axis=1)
    if np.sum(moving > least_moving) < max(np.sum(moving > 0) / 2, 1):
        return Floor(0.0)
    frames = frames[moving > least_moving]

    # Noise power in one cell is exponential: its median is ln 2 of its mean.
    levels = np.median(spectra(frames), axis=0) / (np.log(2) + 0.5 / len(frames))
    spread = 1 + 2.5 / (np.log(2) * np.sqrt(len(frames)))
    floor = np.quantile(levels, 0.2, method="lower")
    for _ in range(5):
        near = levels[(levels >= floor / spread) & (levels <= floor * spread)]
        floor = near.mean() if len(near) else floor
    return Floor(float(floor), levels, spread)


def spectra(frames: Array) -> Floats:
    """Return the power of each frame at each frequency clear of zero; unit noise has 1."""
    length = frames.shape[1]
    window = np.hanning(length + 2)[1:-1]
    frames = (frames - (frames @ window / window.sum())[:, None]) * window
    last = length - 1 if np.iscomplexobj(frames) else length // 2
    return abs(np.fft.fft(frames)[:, 2:last]) ** 2 / (window @ window)
