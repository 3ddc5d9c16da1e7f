"""What samples go through before the first layer: offsets come off, and a gap becomes zero."""

from dataclasses import dataclass

import numpy as np

from apperceive.signals.perceptors.attention import Attention
from apperceive.support.checks import Array, rms, working_type

_OFFSET_MEMORY = 4096.0  # pulses
_LEAST_SAMPLES = 8  # for a mean and a variance
# The power of the offsets' differences, over the background's, at which each stream is centred.
# One short stream of a slow background has a large mean by chance, so streams need more than bins.
_BINS_DIFFER, _STREAMS_DIFFER = 0.1, 10.0


@dataclass(frozen=True)
class Intake:
    """One offset for all streams, or the memory, in pulses, of each stream's own running mean."""

    is_complex: bool
    offset_real: float
    offset_imag: float
    offset_memory: float | None = None

    @classmethod
    def fit(cls, samples: Array, is_background: Array, n_bins: int) -> "Intake":
        """Choose for (n_examples·n_bins, n_pulses) samples.

        A running mean also takes away a target that is constant, so it is used only if the
        background's offsets differ. Otherwise the mean of all is the offset if it holds most of the
        power, as raw counts' does.
        """
        level, mean = rms(samples, "X"), complex(np.nanmean(samples, dtype=working_type(samples)))
        if _offsets_differ(samples, is_background, n_bins):
            return cls(samples.dtype.kind == "c", 0.0, 0.0, _OFFSET_MEMORY)
        offset = mean if abs(mean) > level / np.sqrt(2) else 0j
        return cls(samples.dtype.kind == "c", offset.real, offset.imag)

    def check(self, samples: Array, name: str) -> None:
        """Refuse samples of the other kind."""
        if (samples.dtype.kind == "c") != self.is_complex:
            kinds = ("complex", "real") if self.is_complex else ("real", "complex")
            raise ValueError(
                f"This perceptor learnt from {kinds[0]} samples; {name} is {kinds[1]}."
            )

    def __call__(self, samples: Array) -> Array:
        """Return centred samples in double precision, ready for the first layer."""
        offset = (
            complex(self.offset_real, self.offset_imag) if self.is_complex else self.offset_real
        )
        return np.where(np.isnan(samples), 0, samples.astype(working_type(samples)) - offset)


class Centring:
    """The running means of some streams, if their intake asks for them."""

    def __init__(self, intake: Intake, n_streams: int) -> None:
        self.dtype, memory = np.dtype(complex if intake.is_complex else float), intake.offset_memory
        self.filter = None if memory is None else Attention([memory], n_streams, self.dtype)

    def __call__(self, samples: Array) -> Array:
        """Return the next (n_streams, n_pulses) samples less their means so far. Gaps stay NaN."""
        if self.filter is None:
            return samples
        means = np.array(samples, self.dtype, order="C")
        self.filter(means[:, :, None])
        return samples - means


def _offsets_differ(samples: Array, is_background: Array, n_bins: int) -> bool:
    """Tell whether the background's mean differs from bin to bin, or from stream to stream."""
    bins = [_moments(samples[k::n_bins][is_background[k::n_bins]]) for k in range(n_bins)]
    shown = [each for each in bins if each[0]]
    if len(shown) == 1 and abs(shown[0][1]) ** 2 > _BINS_DIFFER * shown[0][2]:
        # The only bin that shows the background has an offset, which the others may not share.
        bins = [_moments(samples[k::n_bins].ravel()) for k in range(n_bins)]
    streams = [_moments(row[own]) for row, own in zip(samples, is_background, strict=True)]
    return _scatter(bins) > _BINS_DIFFER or _scatter(streams) > _STREAMS_DIFFER


def _moments(values: Array) -> tuple[int, complex, float]:
    """Return the count, mean and variance. The count is 0 for values that are few or stuck."""
    values = values[~np.isnan(values)].astype(working_type(values))
    if len(values) < _LEAST_SAMPLES or (values == values[0]).all():
        return 0, 0j, 1.0
    return len(values), complex(values.mean()), float(values.var())


def _scatter(groups: list[tuple[int, complex, float]]) -> float:
    """Return the mean square by which the groups' means differ, each in its own variances."""
    counts, means, variances = map(np.array, zip(*groups, strict=True))
    if not counts.any():
        return 0.0
    weights = counts / variances
    return float(weights @ abs(means - np.average(means, weights=weights)) ** 2 / counts.sum())
