"""Telling a sea so calm that it is itself a thin line from the targets on it.

Such a sea is the only echo in its bin, its Doppler moves no faster than the swell, and it is
speckle: its amplitude holds for 32 ms, and is drawn afresh within a quarter of a second. A float
that fades as fast does so behind waves, which make it bob and give an echo of their own. Among
many bins, a line that most of them show at one Doppler is the sea however it fades.

Only that one line is cut, so a target at another Doppler keeps its whole contrast.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from apperceive.radar.framing import HOPS_PER_STEP, PeriodMean, hann
from apperceive.radar.spectra import wrapped
from apperceive.radar.whitening import COARSENESS
from apperceive.support.checks import Array, Floats

# These cells of a long frame (0.49 Hz each at X band) give an echo's amplitude every 16 ms.
_BAND = np.arange(-64, 64)
_TAPER = np.clip(3 * (1 - abs(_BAND) / 64), 0, 1).astype(np.float32)
_TIMES = np.arange(-22, 23)  # Those at which the window is open enough to be divided out.
_WINDOW = hann(64)[32 + _TIMES]
_BRIEF_LAG, _LONGEST_LAG, _FADE_TIME = 2, 14, 0.224  # In those times; and seconds, at any carrier.
_SPECKLE = 1 / 3  # The `_change` between independent powers of speckle.
_ABOVE_NOISE, _DYNAMIC_RANGE = 8.0, 1e-7  # What counts as another echo.
_MOST_OTHERS, _FASTEST = 50, 15.0  # cells, and cells a step: the IPIX float moves by 19 to 30.
_SPILL = 4  # The most bins that one target fills.
_CROWD, _AGREEMENT = 6, 0.5
_STANDS_OUT, _FAR_OUT = 4, 10  # Times the power of the other bins: with slow fading, and with fast.
# How slow a speckle is, and the nats by which its line's contrast is then cut. Seas with an rms
# width of 6, 4, 3 and 2 Hz have a slowness of 0.05, 0.10, 0.14 and 0.21.
_SLOWNESS, _DEPTHS = (0.06, 0.10, 0.135, 0.17, 0.21), (0.0, 0.45, 1.4, 10.0, 30.0)
_WANDERING = 8.0  # Cells a step. Whitening does half the work on a sea that keeps still.
_REACH = 7.5  # cells of an ordinary frame
_IMAGE = 3.5  # The nats by which the line's mirror image is at least weaker.
_USUAL_CONTRAST = 1.1
_STEPS_BEHIND, _FRAMES_BEHIND = 2, 6  # How far the whitened frames trail the long ones.


class Echo(NamedTuple):
    """What is noted of the strongest echo in each long frame, and then averaged."""

    power: Array
    noise: Array  # The root of the receiver's share of that power.
    others: Array  # The cells that other echoes fill.
    moves: Array  # cells a step
    brief_change: Array
    long_change: Array
    cos: Array  # Of its Doppler, on a circle of 125 Hz.
    sin: Array


class EchoWatch:
    """How the strongest echo of each of some bins moves and fades."""

    def __init__(self, frame_time: float) -> None:
        self.lag = int(np.clip(round(16 * _FADE_TIME / frame_time), _BRIEF_LAG, _LONGEST_LAG))
        self.means = PeriodMean()
        self.last: Floats | None = None

    def __call__(self, spectra: Array, power: Array, shapes: Array, noise: Array) -> Floats:
        """Note long frames, and return the Doppler of each one's echo in cycles a pulse.

        `shapes` are their `sea_shapes`, and `noise` is the receiver's power in a cell.
        """
        n_cells, peaks = spectra.shape[-1], COARSENESS * shapes.argmax(axis=-1)[..., None]
        band = _TAPER * np.take_along_axis(spectra, (peaks + _BAND) % n_cells, axis=-1)
        band_power = abs(band) ** 2
        total = band_power.sum(axis=-1) + 1e-30
        centres = (peaks[..., 0] + band_power @ _BAND.astype(np.float32) / total) / n_cells
        moves = np.diff(centres, prepend=centres[:, :1] if self.last is None else self.last)
        self.last = centres[:, -1:]
        envelope = (abs(fft.ifft(band)[..., _TIMES]) / _WINDOW) ** 2 + 1e-30
        turn = 2 * np.pi * centres * (n_cells // 256)
        echo = Echo(
            total,
            np.sqrt(np.minimum(noise * (_TAPER @ _TAPER) / total, 1)),
            _other_echoes(power, peaks, np.maximum(_ABOVE_NOISE * noise, _DYNAMIC_RANGE * total)),
            np.minimum(abs(wrapped(moves)) * n_cells, 3 * _FASTEST),
            _change(envelope, _BRIEF_LAG),
            _change(envelope, self.lag),
            np.cos(turn),
            np.sin(turn),
        )
        is_live = total > 1e-12
        self.means.add(is_live, *np.array(echo) * is_live)
        return centres


def sea_depths(means: Floats) -> Floats:
    """Return the nats by which to cut each bin's strongest line, given `EchoWatch`'s means."""
    depths, live = np.zeros(means.shape[1]), means[0] > 0.1
    if live.any():
        echo = Echo(*means[1:, live] / means[0, live])
        clarity = np.maximum(1 - echo.noise, 0) ** 2  # The slowness that noise leaves to be seen.
        slowness = np.maximum(_own_slowness(echo, clarity), _shared_slowness(echo, clarity))
        wandering = np.clip(echo.moves / _WANDERING, 0.5, 1)
        depths[live] = wandering * np.interp(slowness, _SLOWNESS, _DEPTHS)
    return depths


class SeaCut:
    """Flattens the contrasts around the strongest echo of the bins that hold a calm sea."""

    def __init__(self, n_bins: int, n_cells: int) -> None:
        self.cycles = fft.fftfreq(n_cells)
        self.covered: Array = np.zeros((n_bins, _STEPS_BEHIND, n_cells), bool)

    def __call__(
        self, moving: Array, steady: Array, centres: Floats, shapes: Array, depths: Floats
    ) -> None:
        """Change in place the contrasts of the newest frames, and of the newest long frames."""
        new = np.zeros(shapes.shape, bool)
        self.covered = np.concatenate([self.covered[:, -_STEPS_BEHIND:], new], axis=1)
        for index in np.flatnonzero(depths):
            steps, share = self.covered[index], np.exp(-depths[index], dtype=np.float32)
            steps[_STEPS_BEHIND:] = self._cells(centres[index], shapes[index])
            _flatten(steady[index], steps[_STEPS_BEHIND:].repeat(COARSENESS, axis=1), share)
            frames = steps.repeat(HOPS_PER_STEP, axis=0)[:-_FRAMES_BEHIND]
            _flatten(moving[index], frames[len(frames) - moving.shape[1] :], share)

    def _cells(self, centres: Floats, shapes: Array) -> Array:
        """Mark the line, and the mirror image that an error in the imbalance gives it."""
        line, image = (
            abs(wrapped(self.cycles - sign * centres[:, None])) * len(self.cycles) < _REACH
            for sign in (1, -1)
        )
        return line | (image & (shapes < shapes.max(axis=1, keepdims=True) - _IMAGE))


def _own_slowness(echo: Echo, clarity: Floats) -> Floats:
    """Judge each bin by its fading. What only a few bins show, or show so strongly, is a target."""
    n_bins, is_calm = len(clarity), (echo.others < _MOST_OTHERS) & (echo.moves < _FASTEST)
    slowness = is_calm * (echo.long_change - echo.brief_change) / np.maximum(clarity, 0.25)
    widespread = np.sort(slowness)[-min((n_bins + 1) // 2, _SPILL + 1)]
    usual_power = np.sort(echo.power)[-min(n_bins // 2 + 1, _SPILL + 1)]
    return np.minimum(slowness, widespread) * (echo.power < _FAR_OUT * usual_power)


def _shared_slowness(echo: Echo, clarity: Floats) -> Floats | float:
    """Take a line that most bins show at one Doppler for speckle, in the bins like the rest."""
    is_shared = len(clarity) >= _CROWD and abs(np.mean(echo.cos + 1j * echo.sin)) > _AGREEMENT
    if not (is_shared and np.median(echo.others) < _MOST_OTHERS):
        return 0.0
    is_usual = echo.power < _STANDS_OUT * np.median(echo.power)
    is_usual &= echo.moves < np.median(echo.moves) + _WANDERING
    return is_usual * np.quantile((_SPECKLE - echo.brief_change) / np.maximum(clarity, 0.05), 0.4)


def _other_echoes(power: Array, peaks: Array, floors: Array) -> Array:
    """Count the cells above their frame's floor, away from its peak and that peak's image."""
    filled = power[..., ::COARSENESS] > floors[..., None]
    near = _BAND[::COARSENESS]
    own = np.concatenate([peaks + near, near // 2 - peaks], axis=-1) // COARSENESS
    np.put_along_axis(filled, own % filled.shape[-1], False, axis=-1)
    return COARSENESS * np.count_nonzero(filled, axis=-1)


def _change(power: Array, lag: int) -> Array:
    early, late = power[..., :-lag], power[..., lag:]
    return np.mean(((late - early) / (late + early)) ** 2, axis=-1)


def _flatten(contrasts: Array, cells: Array, share: np.float32) -> None:
    flat = _USUAL_CONTRAST + share * (contrasts - _USUAL_CONTRAST)
    np.copyto(contrasts, flat, where=cells[:, None])
