"""Operations along the Doppler axis, which is circular. Spectra are in single precision."""

import numpy as np
from scipy import fft

from apperceive.support.checks import Array, for_kernel
from apperceive.support.jit import aligned_empty, kernel, routine

MARGIN = 16  # cells: how far any of these operations may reach
_TINY = np.float32(1e-20)


def padded_spectra(samples: Array, window: Array) -> Array:
    """Return the spectra of the half-overlapping frames of (n_bins, n_pulses) samples.

    Each frame is windowed and padded to twice its length, with time 0 at its middle.
    """
    n_bins, hop = len(samples), len(window) // 2
    padded = aligned_empty((n_bins, samples.shape[1] // hop - 1, 4 * hop), np.complex64)
    parts = for_kernel(samples, np.complex64).view(np.float32)
    _cut(parts, np.repeat(window, 2), padded.view(np.float32))
    return fft.fft(padded, overwrite_x=True)


def power_of(spectra: Array) -> Array:
    """Return the squared magnitudes, plus a trace that keeps their logarithms finite."""
    power = aligned_empty(spectra.shape, np.float32)
    _power(for_kernel(spectra, np.complex64).view(np.float32).ravel(), power.ravel())
    return power


def wrapped(cycles: Array) -> Array:
    """Return Dopplers, in cycles a pulse, as they alias into the range from -0.5 to 0.5."""
    return (cycles + 0.5) % 1 - 0.5


def mean_doppler(samples: Array) -> float:
    """Return the pulse-pair estimate, in cycles a pulse, from corrected pulses down the rows."""
    x = samples.astype(complex)
    return float(np.angle(np.vdot(x[:-1], x[1:])) / (2 * np.pi))


def gaussian_taps(width: float, reach: int) -> Array:
    """Return 2·reach + 1 taps of a Gaussian whose standard deviation is `width` cells."""
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def smooth(spectra: Array, taps: Array) -> Array:
    """Return each spectrum filtered by an odd number of symmetric taps."""
    rows, out, work = _prepare(spectra)
    half = np.zeros(MARGIN + 1, np.float32)
    half[: len(taps) // 2 + 1] = taps[len(taps) // 2 :]
    _smooth(rows, half, out, work[0])
    return out.reshape(spectra.shape)


def without_lines(spectra: Array) -> Array:
    """Return the grey opening, which cuts off every peak of fewer than five cells."""
    rows, out, work = _prepare(spectra)
    _open(rows, out, work)
    return out.reshape(spectra.shape)


def contrast(power: Array, near: int, far: int, floor: Array | float = 0.0) -> Array:
    """Return each cell's power over the mean of those `near` to `far` cells away on both sides.

    `floor`, one for each spectrum, is added to that mean. A side has 8 or 10 cells.
    """
    rows, out, work = _prepare(power)
    floors = for_kernel(np.broadcast_to(floor, power.shape[:-1]).ravel(), np.float32)
    _contrast(rows, floors, near, far, out, work)
    return out.reshape(power.shape)


def work_space(n_rows: int, n_cells: int) -> Array:
    """Return zeroed rows with a margin at each end."""
    work = aligned_empty((n_rows, n_cells + 2 * MARGIN), np.float32)
    work.fill(0)
    return work


def _prepare(spectra: Array) -> tuple[Array, Array, Array]:
    rows = for_kernel(spectra, np.float32).reshape(-1, spectra.shape[-1])
    return rows, aligned_empty(rows.shape, np.float32), work_space(2, rows.shape[1])


@routine
def wrap(row: Array) -> None:
    """Fill a row's margins from its other end."""
    n_cells = len(row) - 2 * MARGIN
    for k in range(MARGIN):
        row[k] = row[n_cells + k]
        row[n_cells + MARGIN + k] = row[MARGIN + k]


@routine
def _load(row: Array, work: Array) -> None:
    inner = work[MARGIN:]
    for f in range(len(row)):
        inner[f] = row[f]
    wrap(work)


@routine
def _greater(a: np.float32, b: np.float32) -> np.float32:
    return a if a > b else b


@routine
def _lesser(a: np.float32, b: np.float32) -> np.float32:
    return a if a < b else b


@kernel
def _cut(parts: Array, weights: Array, padded: Array) -> None:
    half = len(weights) // 2
    falling = weights[half:]
    for index in range(len(padded)):
        for frame in range(padded.shape[1]):
            out, early = padded[index, frame], parts[index, frame * half :]
            late, middle, end = early[half:], out[half:], out[3 * half :]
            for t in range(half):
                out[t] = late[t] * falling[t]
            for t in range(2 * half):
                middle[t] = 0
            for t in range(half):
                end[t] = early[t] * weights[t]


@kernel
def _power(parts: Array, power: Array) -> None:
    for f in range(len(power)):
        power[f] = parts[2 * f] * parts[2 * f] + parts[2 * f + 1] * parts[2 * f + 1] + _TINY


@kernel
def _smooth(rows: Array, taps: Array, smoothed: Array, work: Array) -> None:
    for index in range(len(rows)):
        row, out, middle = rows[index], smoothed[index], taps[0]
        _load(row, work)
        for f in range(len(out)):
            out[f] = middle * row[f]
        for k in range(1, MARGIN, 4):  # Four pairs of taps a pass.
            a, b, c, d = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
            low, high = work[MARGIN - k - 3 :], work[MARGIN + k :]
            for f in range(len(out) if a or b or c or d else 0):
                near = a * (low[f + 3] + high[f]) + b * (low[f + 2] + high[f + 1])
                out[f] += near + c * (low[f + 1] + high[f + 2]) + d * (low[f] + high[f + 3])


@kernel
def _open(rows: Array, opened: Array, work: Array) -> None:
    x, y = work[0][MARGIN - 4 :], work[1]
    for index in range(len(rows)):
        out = opened[index]
        _load(rows[index], work[0])
        for f in range(len(out) + 4):
            y[f] = _lesser(_lesser(_lesser(x[f], x[f + 1]), _lesser(x[f + 2], x[f + 3])), x[f + 4])
        for f in range(len(out)):
            most = _greater(_greater(y[f], y[f + 1]), _greater(y[f + 2], y[f + 3]))
            out[f] = _greater(most, y[f + 4])


@kernel
def _contrast(rows: Array, floors: Array, near: int, far: int, ratios: Array, work: Array) -> None:
    x, sums, width = work[0], work[1], far - near + 1
    below, above, count = sums[MARGIN - far :], sums[MARGIN + near :], np.float32(2 * width)
    for index in range(len(rows)):
        power, out, floor = rows[index], ratios[index], count * floors[index] + _TINY
        _load(power, x)
        for f in range(len(x) - MARGIN + near):
            sums[f] = (
                x[f] + x[f + 1] + x[f + 2] + x[f + 3] + x[f + 4] + x[f + 5] + x[f + 6] + x[f + 7]
            )
        for f in range(len(x) - MARGIN + near if width > 8 else 0):
            sums[f] += x[f + 8] + x[f + 9]
        for f in range(len(out)):
            out[f] = count * power[f] / (below[f] + above[f] + floor)
