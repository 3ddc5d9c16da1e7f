"""Simulated targets, to add to simulated or real clutter."""

from dataclasses import dataclass

import numpy as np

from apperceive.radar.seas import X_BAND, gaussian_line, phasors, slow_noise
from apperceive.support.checks import Array, Floats, check_positive

_FADE_TIME = 0.7  # seconds
_REACH = 8  # Bins, beyond which no spill is drawn.


@dataclass(frozen=True)
class Target:
    """A point target. The defaults are a float like the IPIX sphere.

    Attributes
    ----------
    bin : float
        Its range at `start`, in bins from 0.
    scr_db : float
        Its mean power over that of the clutter and noise.
    doppler : float
        Its mean Doppler, in Hz.
    bob, bob_period : float
        The standard deviation of its Doppler, in Hz at 9.39 GHz, and the period in seconds.
        With `bob=0` the target is steady.
    fade_db : float
        The standard deviation of its power as waves hide it.
    drift : float
        Bins a second.
    spill : float
        The share of its power that shows one bin away.
    start, end : float
        When it is present, in seconds.
    """

    bin: float = 0
    scr_db: float = 0.0
    doppler: float = 5.0
    bob: float = 13.0
    bob_period: float = 2.2
    fade_db: float = 5.0
    drift: float = 0.0
    spill: float = 0.1
    start: float = 0.0
    end: float = np.inf

    def __post_init__(self) -> None:
        check_positive(self.bob_period, "bob_period")
        for name in ("bin", "bob", "fade_db", "spill", "start"):
            check_positive(getattr(self, name), f"A target's {name}", or_zero=True)
        if not (abs(self.scr_db) <= 200 and np.isfinite([self.doppler, self.drift]).all()):
            raise ValueError(f"A target needs a finite scr_db, doppler and drift; got {self}.")
        if not (self.spill < 1 and self.start < self.end):
            raise ValueError(f"A target needs spill below 1 and start before end; got {self}.")

    def position(self, times: Floats) -> Floats:
        """Return its range in bins, or NaN while it is absent."""
        present = (times >= self.start) & (times < self.end)
        return np.where(present, self.bin + self.drift * (times - self.start), np.nan)

    def gain(self, distance: Floats) -> Floats:
        """Return the share of its power that shows `distance` bins away; 0 for NaN."""
        if not self.spill:
            return (np.floor(distance + 0.5) == 0).astype(float)
        return np.fmax(np.exp(np.log(self.spill) * distance**2), 0)


def target_echo(
    target: Target, n_pulses: int, n_bins: int, prf: float, carrier: float, rng: np.random.Generator
) -> Array:
    """Return the (n_pulses, n_bins) echo of a target in clutter of unit power."""
    rate = 1 / target.bob_period
    bobbing = np.sqrt(2) * gaussian_line(n_pulses, prf, rate, 0.2 * rate, rng).real
    frequency = target.doppler + target.bob * carrier / X_BAND * bobbing.astype(float)
    power = 10 ** (target.fade_db * slow_noise(n_pulses, prf, _FADE_TIME, rng) / 10)
    echo = np.sqrt(10 ** (target.scr_db / 10) * power / power.mean())
    echo = echo.astype(np.float32) * phasors(np.cumsum(frequency) / prf + rng.random())
    position = target.position(np.arange(n_pulses) / prf)
    samples = np.zeros((n_bins, n_pulses), np.complex64)
    seen = position[~np.isnan(position)]
    for index, row in enumerate(samples):
        if len(seen) and seen.min() - _REACH < index < seen.max() + _REACH:
            row[:] = echo * np.sqrt(target.gain(position - index), dtype=np.float32)
    return samples.T
