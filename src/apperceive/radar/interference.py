"""Telling the receiver's own tones from steady targets.

A target has one range and one sign of Doppler. A tone that lasts is the receiver's if it has a twin
at the opposite Doppler, as hum and drifting DC do, or if most bins show it at the same strength.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from apperceive.radar.whitening import COARSENESS
from apperceive.support.checks import Array

CEILING, _LASTING = 6.0, 2.2  # Contrasts, once cut at the ceiling, average about 1.15 in noise.
_LOUD = 2.8  # Fainter tones do not show in ordinary frames.
_TWIN, _SHARED = 0.25, 0.7  # The least power, as a share of the tone's.


def receiver_tones(contrasts: Array, power: Array) -> Array:
    """Return which of (n_bins, n_cells) hold the receiver's tones, given their means."""
    lasting = np.where(contrasts > _LASTING, power, 0)
    twins = np.roll(lasting[:, ::-1], 1, axis=1)
    tones = twins > _TWIN * power
    if len(power) > 1:
        cells = np.flatnonzero(2 * np.count_nonzero(lasting, axis=0) > len(power))
        ranked, third = np.sort(lasting[:, cells], axis=0), (len(power) - 1) // 3
        is_shared = ranked[third] > _SHARED * ranked[-1 - third]
        tones[:, cells] |= is_shared & (ranked[third] > _TWIN * power[:, cells])
    return tones


def reference_tones(contrasts: Array) -> Array:
    """Return which cells hold a lasting line in at least half of a reference's bins."""
    return 2 * np.count_nonzero(contrasts > _LASTING, axis=0) >= len(contrasts)


def spread(tones: Array, contrasts: Array) -> tuple[Array, Array]:
    """Return the cells that tones touch: in ordinary frames, and in long ones with zero Doppler."""
    wide = narrow = tones
    if tones.any():
        wide = maximum_filter1d(tones & (contrasts > _LOUD), 25, axis=1, mode="wrap")
        narrow = maximum_filter1d(tones, 7, axis=1, mode="wrap")
    return wide[:, ::COARSENESS], narrow | (
        abs(np.fft.fftfreq(tones.shape[1]) * tones.shape[1]) < 3.5
    )
