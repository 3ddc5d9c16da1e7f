"""Making clutter look like white noise, while thin lines stay.

Two steps do it. A filter inverts the sea's spectrum of the last 8 s. What is left, as the waves
change the sea's power, centre and width, is smooth in Doppler, and is divided out frame by frame.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d

from apperceive.radar.framing import Average
from apperceive.radar.spectra import gaussian_taps, smooth, without_lines
from apperceive.support.checks import Array
from apperceive.support.jit import aligned_empty, kernel

SEA_MEMORY = 16  # steps
LOOK_AHEAD = 3  # frames
COARSENESS = 4  # The cells of a long frame in one of an ordinary frame.
_COARSE = gaussian_taps(3, 10)  # Blurs a long frame's spectrum for the coarser grid.
_LINE_HEIGHT = 0.25  # Nats. Peaks twice as high are wholly spared.
_SHARED_MARGIN = 1.5
_DEPTH = np.float32(1e-12)  # Single precision holds nothing further below a spectrum's peak.
# A difference of Gaussians, which smooths without lowering the top of a calm sea's bump.
_IN_DOPPLER = 2.8 * gaussian_taps(2.7, 14) - 1.8 * gaussian_taps(2.7 * 2**0.5, 14)
# That would also flatten a strong line that moves slowly. So a cell that stands more nats than this
# above those three and four cells away, as no sea does, is raised again.
_HEIGHT, _THIN = np.array([-1, -1, 0, 0, 4, 0, 0, -1, -1]) / 4, 2.5


def sea_shapes(long_power: Array) -> Array:
    """Return the log spectra of long frames on the grid of ordinary frames."""
    coarse = np.ascontiguousarray(smooth(long_power, _COARSE)[..., ::COARSENESS])
    logs = np.log(coarse + _DEPTH * coarse.max(axis=-1, keepdims=True))
    return logs - logs.mean(axis=-1, keepdims=True)


def shared_lines(seas: Array) -> Array:
    """Return the height of the peaks that two thirds of (n_bins, n_cells) log spectra have.

    They belong to the sea, however narrow they are. One bin cannot tell.
    """
    if len(seas) == 1:
        return np.zeros(seas.shape[1], np.float32)
    rank, lines = (len(seas) - 1) // 3, seas.astype(np.float32) - without_lines(seas)
    return _SHARED_MARGIN * maximum_filter1d(
        np.partition(lines, rank, axis=0)[rank], 3, mode="wrap"
    )


class Whitener:
    """The filter, applied by overlap-add to the spectra of long frames."""

    def __init__(self, shape: Array) -> None:
        self.sea = Average(SEA_MEMORY, shape)
        self.tail: Array | None = None

    def __call__(self, long_spectra: Array, shapes: Array, shared: Array) -> Array:
        """Return (n_bins, n_pulses) white samples, up to the middle of the last long frame.

        Thin lines are spared by as much as they exceed those `shared` with the other bins.
        """
        sea = self.sea(shapes).astype(np.float32)
        lines = sea - without_lines(sea) - shared
        sea -= lines * np.clip(lines / _LINE_HEIGHT - 1, 0, 1)
        filtered = aligned_empty((*sea.shape[:2], 2 * sea.shape[2]), np.complex64)
        _filter(long_spectra, np.exp(-0.25 * sea), filtered)
        pieces = fft.ifft(filtered, overwrite_x=True)
        tails, heads = np.split(pieces, 2, axis=-1)
        heads[:, 1:] += tails[:, :-1]
        if self.tail is None:
            heads = heads[:, 1:]  # The first long frame starts before the recording does.
        else:
            heads[:, 0] += self.tail
        self.tail = tails[:, -1].copy()
        return heads.reshape(len(heads), -1)


def flattening_gains(power: Array) -> Array:
    """Return gains that flatten each spectrum but the first and last `LOOK_AHEAD`, on axis 1."""
    n_bins, n_frames, n_cells = power.shape
    local = aligned_empty((n_bins, n_frames - 2 * LOOK_AHEAD, n_cells), np.float32)
    _running_means(np.log(power), local)
    logs = smooth(without_lines(local), -_IN_DOPPLER)
    logs += np.maximum(smooth(local, 2 * _HEIGHT) - 2 * _THIN, 0)
    return np.exp(logs, out=logs)


@kernel
def _filter(spectra: Array, roots: Array, filtered: Array) -> None:
    """Multiply every other cell by a gain, from its square roots on a grid half as fine."""
    n_cells = roots.shape[2]
    for index in range(len(roots)):
        for step in range(roots.shape[1]):
            z, root, out = spectra[index, step], roots[index, step], filtered[index, step]
            for f in range(n_cells):
                out[2 * f] = z[4 * f] * (root[f] * root[f])
                out[2 * f + 1] = z[4 * f + 2] * (root[f] * root[f + 1 if f + 1 < n_cells else 0])


@kernel
def _running_means(logs: Array, means: Array) -> None:
    weight = np.float32(1 / (2 * LOOK_AHEAD + 1))
    for index in range(len(logs)):
        for frame in range(means.shape[1]):
            out = means[index, frame]
            for f in range(len(out)):
                out[f] = 0
            for lag in range(2 * LOOK_AHEAD + 1):
                row = logs[index, frame + lag]
                for f in range(len(out)):
                    out[f] += weight * row[f]
