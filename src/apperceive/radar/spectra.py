"""Operations along the Doppler axis, which is circular. Everything is in single precision."""

import numpy as np
from scipy import fft

from apperceive.support.checks import Array, for_kernel
from apperceive.support.jit import aligned_empty, kernel, routine

MARGIN = 16  # cells: how far any of these operations may reach
_TINY = np.float32(1e-20)


def padded_spectra(frames: Array, window: Array) -> Array:
    """Return the transforms of windowed frames at twice their length, with time 0 in the middle."""
    padded = aligned_empty((*frames.shape[:-1], 2 * len(window)), np.complex64)
    half, parts, weights = len(window), frames.view(np.float32), np.repeat(window, 2)
    out = padded.view(np.float32)
    np.multiply(parts[..., half:], weights[half:], out=out[..., :half])
    np.multiply(parts[..., :half], weights[:half], out=out[..., -half:])
    out[..., half:-half] = 0
    return fft.fft(padded, overwrite_x=True)


def power_of(spectra: Array) -> Array:
    """Return the squared magnitudes, plus a trace that keeps their logarithms finite."""
    power = aligned_empty(spectra.shape, np.float32)
    _power(for_kernel(spectra, np.complex64).view(np.float32).ravel(), power.ravel())
    return power


def gaussian_taps(width: float, reach: int) -> Array:
    """Return 2·reach + 1 taps of a Gaussian whose standard deviation is `width` cells."""
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def smooth(spectra: Array, taps: Array) -> Array:
    """Return each spectrum filtered by an odd number of symmetric taps."""
    rows, out, work = _prepare(spectra)
    _smooth(rows, for_kernel(taps, np.float32), out, work[0])
    return out.reshape(spectra.shape)


def without_lines(spectra: Array, reach: int) -> Array:
    """Return the grey opening, which cuts off every peak of fewer than 2·reach + 1 cells."""
    rows, out, work = _prepare(spectra)
    _open(rows, reach, out, work[0])
    return out.reshape(spectra.shape)


def contrast(power: Array, near: int, far: int, floor: Array | float = 0.0) -> Array:
    """Return each cell's power over the mean of those `near` to `far` cells away on both sides.

    `floor`, one for each spectrum, is added to that mean. The cells on a side number evenly.
    """
    rows, out, work = _prepare(power, n_work=2)
    floors = for_kernel(np.broadcast_to(floor, power.shape[:-1]).ravel(), np.float32)
    _contrast(rows, floors, near, far, out, work)
    return out.reshape(power.shape)


def work_space(n_rows: int, n_cells: int) -> Array:
    """Return zeroed rows with a margin at each end."""
    work = aligned_empty((n_rows, n_cells + 2 * MARGIN), np.float32)
    work.fill(0)
    return work


def _prepare(spectra: Array, n_work: int = 1) -> tuple[Array, Array, Array]:
    rows = for_kernel(spectra, np.float32).reshape(-1, spectra.shape[-1])
    return rows, aligned_empty(rows.shape, np.float32), work_space(n_work, rows.shape[1])


@routine
def wrap(row: Array) -> None:
    """Fill a row's margins from its other end."""
    n_cells = len(row) - 2 * MARGIN
    for k in range(MARGIN):
        row[k] = row[n_cells + k]
        row[n_cells + MARGIN + k] = row[MARGIN + k]


@routine
def _load(row: Array, sign: np.float32, work: Array) -> None:
    inner = work[MARGIN:]
    for f in range(len(row)):
        inner[f] = sign * row[f]
    wrap(work)


@kernel
def _power(parts: Array, power: Array) -> None:
    for f in range(len(power)):
        power[f] = parts[2 * f] * parts[2 * f] + parts[2 * f + 1] * parts[2 * f + 1] + _TINY


@kernel
def _smooth(rows: Array, taps: Array, smoothed: Array, work: Array) -> None:
    reach = len(taps) // 2
    for index in range(len(rows)):
        row, out = rows[index], smoothed[index]
        _load(row, np.float32(1), work)
        middle = taps[reach]
        for f in range(len(out)):
            out[f] = middle * row[f]
        for k in range(1, reach + 1):
            below, above, tap = work[MARGIN - k :], work[MARGIN + k :], taps[reach + k]
            for f in range(len(out)):
                out[f] += tap * (below[f] + above[f])


@kernel
def _open(rows: Array, reach: int, opened: Array, work: Array) -> None:
    for index in range(len(rows)):
        out = opened[index]
        for step in range(2):  # The greatest of the negatives, twice: an erosion, then a dilation.
            _load(out if step else rows[index], np.float32(-1), work)
            inner = work[MARGIN:]
            for f in range(len(out)):
                out[f] = inner[f]
            for k in range(1, reach + 1):
                below, above = work[MARGIN - k :], work[MARGIN + k :]
                for f in range(len(out)):
                    side = below[f] if below[f] > above[f] else above[f]
                    out[f] = side if side > out[f] else out[f]


@kernel
def _contrast(rows: Array, floors: Array, near: int, far: int, ratios: Array, work: Array) -> None:
    padded, sums, width = work[0], work[1], far - near + 1
    below, above, count = sums[MARGIN - far :], sums[MARGIN + near :], np.float32(2 * width)
    for index in range(len(rows)):
        power, out, floor = rows[index], ratios[index], count * floors[index] + _TINY
        _load(power, np.float32(1), padded)
        for f in range(len(sums)):
            sums[f] = 0
        for k in range(0, width, 2):
            first, second = padded[k:], padded[k + 1 :]
            for f in range(len(sums) - MARGIN + near):
                sums[f] += first[f] + second[f]
        for f in range(len(out)):
            out[f] = count * power[f] / (below[f] + above[f] + floor)
