"""Frames of pulses, and the buffers and averages that carry a stream from chunk to chunk.

A frame is n pulses and a hop half of that. A step is four hops, and a long frame two steps.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from apperceive.radar.seas import X_BAND
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import kernel

SHORTEST_FRAME, LONGEST_FRAME = 32, 65_536  # pulses
HOPS_PER_STEP = 4
_FRAME_TIME, _LONGEST_TIME = 0.256, 1.2  # seconds
_PERIOD_WEIGHT = 0.3  # Of the latest period.


def frame_length(prf: float, carrier: float | None) -> int:
    """Return an even number of pulses: 0.256 s at X band, which is assumed if `carrier` is None.

    A target's chirp grows with the carrier and its smear with the square of the time, so frames
    shrink as the carrier's square root. Below X band they grow faster, since the sea narrows too.
    """
    ratio = X_BAND / (carrier or X_BAND)
    seconds = min(_FRAME_TIME * ratio ** (0.75 if ratio > 1 else 0.5), _LONGEST_TIME)
    if prf * seconds > LONGEST_FRAME:
        raise ValueError(
            f"The PRF must be at most {LONGEST_FRAME / seconds:,.0f} Hz; got {prf:,.0f} Hz. "
            "Give the rate of pulses with --prf, not the rate of samples within a pulse."
        )
    return 2 * fft.next_fast_len(max(round(prf * seconds / 2), SHORTEST_FRAME // 2))


def hann(length: int) -> Array:
    """Return the periodic Hann window, whose copies sum to 1 at half overlap."""
    return (np.sin(np.pi * np.arange(length) / length) ** 2).astype(np.float32)


def frames_of(samples: Array, length: int, hop: int) -> Array:
    """Return a view of the last axis as (n_frames, length)."""
    return sliding_window_view(samples, length, axis=-1)[..., ::hop, :]


class Backlog:
    """Values that wait for later ones. Axis 0 is the bin and axis 1 is time."""

    def __init__(self, n_bins: int, dtype: type, n_zeros: int = 0) -> None:
        self.values: Array = np.zeros((n_bins, n_zeros), dtype)

    def __len__(self) -> int:
        return self.values.shape[1]

    def add(self, values: Array) -> None:
        """Append values."""
        self.values = np.concatenate([self.values, values], axis=1)

    def take(self, count: int, ahead: int = 0) -> Array:
        """Return the first `count` values and `ahead` more, which stay for next time."""
        taken, self.values = self.values[:, : count + ahead], self.values[:, count:].copy()
        return taken


class Average:
    """An exponential average along axis 1, with a time constant of `memory` entries."""

    def __init__(self, memory: float, start: Array) -> None:
        self.weight = float(-np.expm1(-1 / memory)) if memory else 1.0
        self.level: Floats = np.array(start, float).reshape(len(start), -1)

    def __call__(self, values: Array) -> Floats:
        """Return the average after each of the new entries."""
        averages = np.array(values, float, order="C")
        _average(averages.reshape(*values.shape[:2], self.level.shape[1]), self.weight, self.level)
        return averages


class PeriodMean:
    """Means over time, in which earlier periods fade."""

    def __init__(self) -> None:
        self.sums: Array | float = 0.0
        self.count = self.n_periods = 0
        self.means: Array = np.zeros(())

    def add(self, *values: Array) -> None:
        """Note some arrays of one shape, whose axis 0 is the bin and axis 1 is time."""
        self.sums += np.array([each.sum(axis=1) for each in values])
        self.count += values[0].shape[1]

    def close_period(self) -> Array:
        """Return the means of the arrays so far, along a new first axis."""
        self.n_periods += 1
        weight = max(1 / self.n_periods, _PERIOD_WEIGHT)
        self.means = (self.means + weight * (self.sums / self.count - self.means)).astype("f")
        self.sums, self.count = 0.0, 0
        return self.means


@kernel
def _average(values: Floats, weight: float, levels: Floats) -> None:
    for index in range(len(values)):
        level = levels[index]
        for t in range(values.shape[1]):
            row = values[index, t]
            for k in range(len(row)):
                level[k] += weight * (row[k] - level[k])
                row[k] = level[k]
