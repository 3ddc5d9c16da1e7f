"""Telling a recording's clutter from its targets, and from the clutter that a model has learnt."""

import numpy as np
from scipy import fft, ndimage
from scipy.special import ndtri

from apperceive.radar.seas import X_BAND
from apperceive.support.checks import Array, Floats

_PEAK, _LESSER_PEAK, _FOOT = 8.0, 4.0, 2.0  # In the clutter's standard deviations.
_SEGMENT, _LEAST_SEGMENT = 0.128, 32  # seconds, and pulses
_SMOOTHING = 3  # Doppler cells
_TARGET_BAND = 50.0  # Hz at X band, to either side, in which a target may add power.
# Decibels by which one sea departs from itself: always, more in a recording of 1 s (this part falls
# as the root of the length), and more beside a target, whose skirts reach beyond its band.
_ALIKE, _BRIEF, _BESIDE_TARGET = 4.0, 8.0, 4.0


def passages(scores: Floats) -> Array:
    """Mark where targets pass through (n_frames, n_bins) scores, from their rise to their decay.

    A passage stands far above the lower quartile of its frame, so a change in the whole sea is
    none. It goes on through the lesser peaks that it touches in the next bins. The clutter's spread
    comes from the lowest scores, and is at least that of the training clutter, which is 1.
    """
    shares = [0.02, 0.2]
    spread = max(np.ptp(np.quantile(scores, shares)) / np.ptp(ndtri(shares)), 1.0)
    heights = (scores - np.quantile(scores, 0.25, axis=1, keepdims=True, method="lower")) / spread
    along_time = np.array([[0, 1, 0]] * 3)
    rises = ndimage.binary_propagation(heights > _LESSER_PEAK, along_time, mask=heights > _FOOT)
    return ndimage.binary_propagation(heights > _PEAK, mask=rises)


def spectrum(samples: Array, prf: float) -> Floats | None:
    """Return the mean Doppler spectrum, in dB, of one corrected bin; None if it is all gaps.

    Averaging decibels keeps spikes and the swell's crests from ruling it.
    """
    length = max(round(_SEGMENT * prf), _LEAST_SEGMENT)
    segments = samples[: len(samples) // length * length].reshape(-1, length)
    segments = segments[np.count_nonzero(segments, axis=1) > length // 2]
    if not len(segments):
        return None
    power = abs(fft.fft(segments.astype(complex) * np.blackman(length))) ** 2
    power = ndimage.uniform_filter1d(power / power.max(axis=1)[:, None], _SMOOTHING, mode="wrap")
    return 10 * np.log10(np.maximum(power, 1e-12)).mean(axis=0)


def is_unlike(
    samples: Array, known: Floats, prf: float, carrier: float | None, *, has_line: bool
) -> bool:
    """Tell whether a corrected bin's spectrum has another shape than all the `known` ones.

    Gain does not count. If the bin `has_line`, nor does power that is added around one Doppler.
    """
    if (own := spectrum(samples, prf)) is None:
        return False
    excess, n_cells = own - known, len(own)
    reach = min(_TARGET_BAND * (carrier or X_BAND) / X_BAND / prf, 0.25) * n_cells
    steps = (np.arange(n_cells) - excess.argmax(axis=1)[:, None]) % n_cells
    is_target = has_line & (np.minimum(steps, n_cells - steps) <= max(reach, _SMOOTHING))
    departure = (np.where(is_target, -np.inf, excess).max(axis=1) - excess.min(axis=1)).min()
    seconds = np.count_nonzero(samples) / prf
    return bool(departure > _ALIKE + _BRIEF / np.sqrt(seconds) + _BESIDE_TARGET * has_line)
