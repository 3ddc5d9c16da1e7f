"""The power spectrum of a frame at each of five chirps, from its one Fourier transform.

Multiplying a frame by a chirp is a convolution of its spectrum. The chirp need only be matched
where the window is open, so nine symmetric taps do, and opposite chirps share their sums.
"""

import numpy as np

from apperceive.radar.framing import hann
from apperceive.radar.spectra import MARGIN, work_space, wrap
from apperceive.support.checks import Array
from apperceive.support.jit import aligned_empty, kernel, routine

# Cells a hop. At 256 pulses of 1 kHz a cell is 1.95 Hz, and these are 0, ±40 and ±85 Hz/s.
CHIRPS = (-5.6, -2.6, 0.0, 2.6, 5.6)
_REACH = 4


def _taps(chirp: float) -> Array:
    """Return the weights of the cells 0 to `_REACH` away, by least squares under the window."""
    times, window = np.arange(256) / 256 - 0.5, hann(256)
    basis = np.cos(np.pi * times[:, None] * np.arange(_REACH + 1)) * [1, *[2] * _REACH]
    wanted = np.exp(-1j * np.pi * chirp * times**2)
    taps = np.linalg.lstsq(window[:, None] * basis, window * wanted, rcond=1e-3)[0]
    return np.array([taps.real, taps.imag], np.float32)


_TAPS = np.array([_taps(chirp) for chirp in CHIRPS[3:]])


def dechirped_power(spectra: Array, first: int, gains: Array) -> Array:
    """Return (n_bins, n_frames, 5, n_cells) powers, times `gains` (n_bins, n_frames, n_cells).

    `spectra` come from `padded_spectra` with the Hann window, and are used from frame `first` on.
    """
    n_bins, n_frames, n_cells = gains.shape
    power = aligned_empty((n_bins, n_frames, len(CHIRPS), n_cells), np.float32)
    _dechirp(spectra.view(np.float32), first, gains, _TAPS, power, work_space(6, n_cells))
    return power


@routine
def _convolve(row: Array, taps: Array, out: Array) -> None:
    x = row[MARGIN - _REACH :]
    t0, t1, t2, t3, t4 = taps[0], taps[1], taps[2], taps[3], taps[4]
    for f in range(len(row) - 2 * MARGIN):
        near = t0 * x[f + 4] + t1 * (x[f + 3] + x[f + 5]) + t2 * (x[f + 2] + x[f + 6])
        out[f] = near + t3 * (x[f + 1] + x[f + 7]) + t4 * (x[f] + x[f + 8])


@kernel
def _dechirp(parts: Array, first: int, gains: Array, taps: Array, out: Array, work: Array) -> None:
    n_bins, n_frames, n_cells = gains.shape
    real, imag, ra, rb, ia, ib = (
        work[0][MARGIN:],
        work[1][MARGIN:],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    for index in range(n_bins):
        for frame in range(n_frames):
            z, gain, power = parts[index, first + frame], gains[index, frame], out[index, frame]
            level = power[2]
            for f in range(n_cells):
                re, im = z[2 * f], z[2 * f + 1]
                real[f], imag[f], level[f] = re, im, gain[f] * (re * re + im * im)
            wrap(work[0])
            wrap(work[1])
            for chirp in range(2):
                for k in range(4):  # The real and imaginary parts, each by taps a + jb.
                    _convolve(work[k // 2], taps[chirp, k % 2], work[2 + k])
                for sign in range(-1, 2, 2):
                    row, turn = power[2 + sign * (chirp + 1)], np.float32(sign)
                    for f in range(n_cells):
                        re, im = ra[f] - turn * ib[f], ia[f] + turn * rb[f]
                        row[f] = gain[f] * (re * re + im * im)
