"""Making clutter look like white noise, while thin lines stay.

Two steps do it. A filter inverts the sea's spectrum of the last 8 s. What is left, as the waves
change the sea's power, centre and width, is smooth in Doppler, and is divided out frame by frame.
"""

import numpy as np
from scipy import fft

from apperceive.radar.framing import Average
from apperceive.radar.spectra import gaussian_taps, smooth, without_lines
from apperceive.support.checks import Array
from apperceive.support.jit import aligned_empty, kernel

SEA_MEMORY = 16  # steps
LOOK_AHEAD = 3  # frames
_COARSE = gaussian_taps(3, 10)  # Blurs a long frame's spectrum for a grid four times coarser.
_LINE_REACH, _LINE_HEIGHT = 2, 0.25  # Cells, and nats: peaks twice as high are wholly spared.
_DEPTH = np.float32(1e-12)  # Single precision holds nothing further below a spectrum's peak.
_BUMP_REACH = 2
_IN_TIME = np.hanning(2 * LOOK_AHEAD + 3)[1:-1].astype(np.float32) / (LOOK_AHEAD + 1)
# A difference of Gaussians, which smooths without lowering the top of a calm sea's bump.
_IN_DOPPLER = 2.2 * gaussian_taps(3, 14) - 1.2 * gaussian_taps(3 * 2**0.5, 14)


def sea_shapes(long_power: Array) -> Array:
    """Return the log spectra of long frames on the grid of ordinary frames."""
    coarse = np.ascontiguousarray(smooth(long_power, _COARSE)[..., ::4])
    logs = np.log(coarse + _DEPTH * coarse.max(axis=-1, keepdims=True))
    return logs - logs.mean(axis=-1, keepdims=True)


class Whitener:
    """The filter, applied by overlap-add to the spectra of long frames."""

    def __init__(self, shape: Array) -> None:
        self.sea = Average(SEA_MEMORY, shape)
        self.tail: Array | None = None

    def __call__(self, long_spectra: Array, long_power: Array) -> Array:
        """Return (n_bins, n_pulses) white samples, up to the middle of the last long frame."""
        sea = self.sea(sea_shapes(long_power)).astype(np.float32)
        lines = sea - without_lines(sea, _LINE_REACH)
        sea -= lines * np.clip(lines / _LINE_HEIGHT - 1, 0, 1)
        gains = np.repeat(np.exp(-0.5 * sea), 2, axis=-1)
        gains[..., 1::2] = np.sqrt(gains[..., ::2] * np.roll(gains[..., ::2], -1, axis=-1))
        pieces = fft.ifft(long_spectra[..., ::2] * gains, overwrite_x=True)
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
    _blend(np.log(power), _IN_TIME, local)
    logs = smooth(without_lines(local, _BUMP_REACH), -_IN_DOPPLER)
    return np.exp(logs, out=logs)


@kernel
def _blend(logs: Array, taps: Array, blended: Array) -> None:
    for index in range(len(logs)):
        for frame in range(blended.shape[1]):
            out = blended[index, frame]
            for f in range(len(out)):
                out[f] = 0
            for lag in range(len(taps)):
                row, tap = logs[index, frame + lag], taps[lag]
                for f in range(len(out)):
                    out[f] += tap * row[f]
