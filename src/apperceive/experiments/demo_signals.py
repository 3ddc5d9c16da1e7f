"""Seeded synthetic recordings whose clean signal is known."""

from dataclasses import dataclass

import numpy as np

from apperceive.support.checks import Array, Seed

# The P, Q, R, S and T waves of a beat: delay after the R peak (s), width (s) and height.
_WAVES = [
    (-0.2, 0.03, 0.15),
    (-0.035, 0.01, -0.15),
    (0, 0.012, 1),
    (0.035, 0.012, -0.25),
    (0.26, 0.055, 0.35),
]


@dataclass(frozen=True, eq=False)
class Example:
    """A noisy recording, the truth behind it, and a span that is worth a close look."""

    noisy: Array  # (n_samples,), NaN where missing
    truth: Array  # (n_samples,)
    sample_rate: float  # Hz
    close_up: slice

    def snr(self, estimate: Array) -> float:
        """Return the truth's variance over an estimate's mean squared error, in dB.

        Missing samples are left out, so that the input and a result are scored alike.
        """
        seen = ~np.isnan(self.noisy)
        error = np.mean(abs(estimate - self.truth)[seen] ** 2)
        return float(10 * np.log10(self.truth[seen].var() / error))


def heartbeat(n_samples: int = 4000, random_state: Seed = 0) -> Example:
    """Return uneven beats on a drifting baseline at 200 Hz, with noise and a gap in a T wave."""
    rng, rate = np.random.default_rng(random_state), 200.0
    times = np.arange(n_samples) / rate
    beats = np.cumsum(rng.normal(0.8, 0.05, int(times[-1] / 0.8) + 1)) - 0.4
    heights = rng.normal(1, 0.08, len(beats))
    truth = 0.15 * np.sin(2 * np.pi * 0.13 * times)
    for delay, width, height in _WAVES:
        truth += height * np.exp(-0.5 * ((times[:, None] - beats - delay) / width) ** 2) @ heights
    noisy = truth + rng.normal(0, 0.6 * truth.std(), n_samples)
    middle = int(beats[len(beats) // 2] * rate)
    noisy[middle + 42 : middle + 62] = np.nan
    return Example(noisy, truth, rate, slice(middle - 220, middle + 260))


def doppler_line(n_samples: int = 4000, random_state: Seed = 0) -> Example:
    """Return a fading echo at 1 kHz whose frequency wanders through zero, in as much noise."""
    rng, rate = np.random.default_rng(random_state), 1000.0
    times = np.arange(n_samples) / rate
    frequency = 30 + 90 * np.sin(2 * np.pi * 0.3 * times) + 25 * np.sin(2 * np.pi * 0.83 * times)
    amplitude = 1 + 0.35 * np.sin(2 * np.pi * 0.55 * times)
    truth = amplitude * np.exp(2j * np.pi * np.cumsum(frequency) / rate)
    noise = rng.normal(0, truth.std() / np.sqrt(2), (n_samples, 2)) @ np.array([1, 1j])
    return Example(truth + noise, truth, rate, slice(n_samples // 2, n_samples // 2 + 250))
