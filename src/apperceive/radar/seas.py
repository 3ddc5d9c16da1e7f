"""Compound-Gaussian sea clutter: speckle whose power, Doppler and width follow the swell."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from apperceive.support.checks import Array, Floats, Seed, as_generator, check_positive

X_BAND = 9.39e9  # Hz: the IPIX radar's carrier, at which Doppler figures are stated.
_SLOW_RATE = 50.0  # Hz: the texture and the swell are drawn at this rate.
_LEAST_LOG_GAIN = -30.0  # Lower gains would lead to subnormal numbers, which are slow.
_BINS_PER_WAVE = 7.0
_HEIGHTS = np.linspace(-6, 6, 1201)  # Of the surface, in standard deviations.
_TROUGH = 0.03  # The share of the mean power that ripples return even from a trough.


@dataclass(frozen=True)
class Sea:
    """The statistics of a sea. Frequencies are those that a 9.39 GHz radar sees.

    Attributes
    ----------
    cnr_db : float
        The clutter's power over the receiver's noise.
    shape : float
        The K distribution's shape; the smaller, the more the power varies.
    doppler, width : float
        The centre and the rms width of the spectrum, in Hz.
    wander : float
        The standard deviation of the centre as the swell passes, in Hz.
    texture_time, swell_period : float
        How long the power stays correlated, and the swell's period, in seconds.
    spike_rate : float
        Breaking waves a second in each bin.
    bin_correlation : float
        The correlation of the texture between neighbouring bins.
    """

    cnr_db: float = 23.0
    shape: float = 0.31
    doppler: float = 56.0
    width: float = 37.0
    wander: float = 12.0
    texture_time: float = 1.2
    swell_period: float = 8.5
    spike_rate: float = 0.1
    bin_correlation: float = 0.6

    def __post_init__(self) -> None:
        for name in ("shape", "width", "texture_time", "swell_period"):
            check_positive(getattr(self, name), name)
        for name in ("wander", "spike_rate", "bin_correlation"):
            check_positive(getattr(self, name), name, or_zero=True)
        if not (abs(self.cnr_db) <= 100 and np.isfinite(self.doppler) and self.bin_correlation < 1):
            raise ValueError(
                "A sea needs cnr_db within ±100, a finite doppler and bin_correlation below 1; "
                f"got {self.cnr_db}, {self.doppler} and {self.bin_correlation}."
            )

    @classmethod
    def random(cls, random_state: Seed = None) -> "Sea":
        """Draw a sea from a range that runs from a flat calm to a gale."""
        rng = as_generator(random_state)
        width = float(np.exp(rng.uniform(np.log(5), np.log(70))))
        return cls(
            cnr_db=rng.uniform(5, 35),
            shape=float(np.exp(rng.uniform(-0.8, 0.8))) * (25 / width) ** 1.3,
            doppler=rng.uniform(-2, 2) * width,
            width=width,
            wander=rng.uniform(0, 6 + width / 4),
            texture_time=rng.uniform(0.5, 2),
            swell_period=rng.uniform(5, 11),
            spike_rate=rng.uniform(0, width / 200),
        )


SEAS = {
    "moderate": Sea(),  # IPIX Dartmouth file 30
    "choppy": Sea(21, 0.25, 62, 27, 10, 0.6, 6.7, 0.15),  # file 40
    "swell": Sea(12, 0.33, -41, 36, 10, 1.9, 9.7, 0.03),  # file 17
    "high": Sea(31, 1.9, 103, 64, 22, 1.3, 6.9, 0.15),  # "hi"
    "low": Sea(34, 9.4, -23, 13, 2, 1.4, 6.0, 0.0),  # "lo"
    "calm": Sea(25, 12, 15, 6, 0, 1.5, 7.0, 0.0),
    "calm-wandering": Sea(25, 12, 15, 6, 6, 1.5, 7.0, 0.0),
    "noise": Sea(-100, spike_rate=0.0),
}


def sea_clutter(
    sea: Sea, n_pulses: int, n_bins: int, prf: float, carrier: float, rng: np.random.Generator
) -> Array:
    """Return (n_pulses, n_bins) samples of clutter and noise, whose mean power is about 1."""
    times, scale = np.arange(n_pulses) / prf, carrier / X_BAND
    slow_times = np.arange(int(times[-1] * _SLOW_RATE) + 2) / _SLOW_RATE
    n_slow = len(slow_times)
    wave = gaussian_line(n_slow, _SLOW_RATE, 1 / sea.swell_period, 0.15 / sea.swell_period, rng)
    share = 1 / (1 + 10 ** (-sea.cnr_db / 10))
    textures = special.gammaincinv(sea.shape, special.ndtr(_HEIGHTS)) / sea.shape
    textures = _TROUGH + (1 - _TROUGH) * textures
    samples = np.empty((n_bins, n_pulses), np.complex64)
    local = slow_noise(n_slow, _SLOW_RATE, sea.texture_time, rng)

    def to_pulses(slow: Floats) -> Array:
        return np.interp(times, slow_times, slow).astype(np.float32)

    for index, row in enumerate(samples):
        swell = np.sqrt(2) * (wave * np.exp(2j * np.pi * index / _BINS_PER_WAVE)).real
        fresh = slow_noise(n_slow, _SLOW_RATE, sea.texture_time, rng)
        local = sea.bin_correlation * local + np.sqrt(1 - sea.bin_correlation**2) * fresh
        ripple = slow_noise(n_slow, _SLOW_RATE, sea.texture_time / 6, rng)
        height = np.sqrt(0.45) * swell + np.sqrt(0.45) * local + np.sqrt(0.1) * ripple
        texture = np.interp(height, _HEIGHTS, textures)
        # Crests are brighter, faster and broader. The power-weighted centre stays at `doppler`.
        speed = sea.wander * np.sign(sea.doppler or 1) * (0.8 * swell + 0.6 * local)
        centre = sea.doppler + speed - np.average(speed, weights=texture)
        broad = 0.1 + 0.5 * special.ndtr(height)
        amplitude, broad, frequency = map(to_pulses, (np.sqrt(texture), broad, centre * scale))
        narrow, wide = (
            gaussian_line(n_pulses, prf, 0, factor * sea.width * scale, rng)
            for factor in (0.75, 1.2)
        )
        echo = narrow * (amplitude * np.sqrt(1 - broad)) + wide * (amplitude * np.sqrt(broad))
        _add_spikes(echo, amplitude, sea, prf, scale, rng)
        echo *= math.sqrt(share) * phasors(np.cumsum(frequency, dtype=float) / prf)
        row[:] = echo + math.sqrt(1 - share) * white_noise((n_pulses,), rng)
    return samples.T


def white_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Return complex white noise of unit power."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def phasors(cycles: Floats) -> Array:
    """Return exp(2πj·cycles) in single precision, in which NumPy's sines are vectorised."""
    angles = 2 * np.pi * (cycles - np.rint(cycles)).astype(np.float32)
    return np.cos(angles) + 1j * np.sin(angles)


def gaussian_line(
    length: int, rate: float, centre: float, width: float, rng: np.random.Generator
) -> Array:
    """Return a complex Gaussian process of unit power whose spectrum is a Gaussian."""
    size = fft.next_fast_len(length + min(int(rate / width) + 1, 100 * length + 10_000))
    squares = ((fft.fftfreq(size, 1 / rate) - centre) / width) ** 2
    logs = (0.25 * (squares.min() - squares)).astype(np.float32)
    gain = np.exp(np.maximum(logs, _LEAST_LOG_GAIN))
    spectrum = white_noise((size,), rng) * (gain / np.linalg.norm(gain))
    return fft.ifft(spectrum, norm="forward", overwrite_x=True)[:length]


def slow_noise(length: int, rate: float, time: float, rng: np.random.Generator) -> Floats:
    """Return a smooth standard normal process whose correlation is 1/e after `time` seconds."""
    return np.sqrt(2) * gaussian_line(length, rate, 0, 1 / (np.sqrt(2) * np.pi * time), rng).real


def _add_spikes(
    echo: Array, amplitude: Array, sea: Sea, prf: float, scale: float, rng: np.random.Generator
) -> None:
    """Add breaking waves: short, bright bursts on the crests that outrun the sea."""
    count = rng.poisson(sea.spike_rate * len(echo) / prf)
    chances = np.cumsum(amplitude, dtype=float)
    for start in np.searchsorted(chances, chances[-1] * rng.random(count)):
        length = int(rng.uniform(0.15, 0.8) * prf) + 1
        lead = np.sign(sea.doppler or 1) * rng.uniform(0.3, 1.5) * sea.width * scale
        burst = gaussian_line(length, prf, lead, rng.uniform(0.5, 1) * sea.width * scale, rng)
        burst *= np.hanning(length) * 10 ** (rng.normal(7, 3) / 20)
        echo[start : start + length] += burst[: len(echo) - start]
