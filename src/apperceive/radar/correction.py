"""Removing the receiver's DC level and its imbalance between I and Q (Amiri 2014, appendix E).

A receiver gives I = A cos φ and Q = A (1 + ε) sin(φ + β), each on a DC level. With φ uniform, the
variances give ε and the correlation is sin β. Each bin keeps its own power.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from apperceive.radar.recording import Recording, as_recording
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import kernel

_STUCK_RUN, _STUCK_EDGE = 32, 8  # Equal samples in a row; fewer suffice at a block's edge.
_MOST_IMBALANCE = 0.9  # Beyond this |sin β|, or this much gain lost, a channel is broken.


@dataclass(frozen=True, eq=False)
class Imbalance:
    """The receiver's faults, as each bin shows them.

    Attributes
    ----------
    dc : complex ndarray
        The mean of I + jQ.
    amplitude : ndarray
        ε: by how much the gain of Q exceeds that of I, as a fraction.
    phase : ndarray
        β, in radians.
    power : ndarray
        The mean power about the DC level. It is 0 in a dead bin.
    """

    dc: Array
    amplitude: Floats
    phase: Floats
    power: Floats

    @classmethod
    def from_moments(cls, moments: Floats) -> "Imbalance":
        """Solve equations E.4 to E.9, given sums of 1, I, Q, II, QQ and IQ on the last axis."""
        count, *sums = np.moveaxis(moments, -1, 0)
        i, q, ii, qq, iq = sums / np.where(count > 0, count, 1)
        var_i, var_q = np.maximum(ii - i * i, 0), np.maximum(qq - q * q, 0)
        with np.errstate(all="ignore"):
            gain, sine = np.sqrt(var_q / var_i), (iq - i * q) / np.sqrt(var_i) / np.sqrt(var_q)
            sound = (abs(sine) < _MOST_IMBALANCE) & (np.fmin(gain, 1 / gain) > 1 - _MOST_IMBALANCE)
        gain, sine = np.where(sound, gain, 1), np.where(sound, sine, 0)
        return cls(i + 1j * q, gain - 1, np.arcsin(sine), var_i + var_q)

    def undo(self, blocks: Array, scale: float = 1.0, dtype: type = np.complex128) -> Array:
        """Return blocks of samples corrected and scaled, with zero in place of NaN."""
        gain = 1 + self.amplitude
        keep = scale * np.sqrt((1 + gain**2) / 2)
        terms = (keep, -keep * np.tan(self.phase), keep / (gain * np.cos(self.phase)))
        table = np.stack([self.dc.real, self.dc.imag, *terms], axis=-1).reshape(-1, 5)
        corrected = np.empty_like(blocks)
        _undo(blocks.reshape(len(table), -1), table, corrected.reshape(len(table), -1))
        return corrected.astype(dtype, copy=False)


def measure_imbalance(iq: Recording | ArrayLike) -> Imbalance:
    """Return the DC level, imbalance and power of each bin, over the whole recording."""
    columns = as_recording(iq).samples.T
    return Imbalance.from_moments(np.array([screen(column)[1] for column in columns]))


def correct(iq: Recording | ArrayLike) -> Array:
    """Return (n_pulses, n_bins) samples without DC or imbalance.

    The bins keep their powers. Missing pulses, and runs in which the receiver was stuck on one
    value, become zero.
    """
    samples = as_recording(iq).samples
    corrected = np.empty(samples.shape[::-1], samples.dtype)
    for row, column in zip(corrected, samples.T, strict=True):
        screened, moments = screen(column)
        row[:] = Imbalance.from_moments(moments).undo(screened)
    return corrected.T


def screen(blocks: Array) -> tuple[Array, Floats]:
    """Return a copy of `blocks` with NaN for stuck samples, and the moments of each block."""
    screened = np.array(blocks, np.complex128, order="C")
    moments = np.empty((*blocks.shape[:-1], 6))
    _screen(screened.reshape(-1, blocks.shape[-1]), moments.reshape(-1, 6))
    return screened, moments


@kernel
def _screen(blocks: Array, moments: Floats) -> None:
    for index in range(len(blocks)):
        x, start = blocks[index], 0
        for t in range(1, len(x) + 1):
            if t == len(x) or x[t] != x[start]:
                if t - start >= (_STUCK_EDGE if start == 0 or t == len(x) else _STUCK_RUN):
                    for stuck in range(start, t):
                        x[stuck] = np.nan
                start = t
        count = si = sq = sii = sqq = siq = 0.0
        for t in range(len(x)):
            seen = x[t] == x[t]
            i, q = (x[t].real if seen else 0.0), (x[t].imag if seen else 0.0)
            count, si, sq = count + seen, si + i, sq + q
            sii, sqq, siq = sii + i * i, sqq + q * q, siq + i * q
        out = moments[index]
        out[0], out[1], out[2], out[3], out[4], out[5] = count, si, sq, sii, sqq, siq


@kernel
def _undo(blocks: Array, table: Floats, corrected: Array) -> None:
    for index in range(len(blocks)):
        x, out, row = blocks[index], corrected[index], table[index]
        dc_i, dc_q, i_to_i, i_to_q, q_to_q = row[0], row[1], row[2], row[3], row[4]
        for t in range(len(x)):
            seen = x[t] == x[t]
            i, q = (x[t].real - dc_i if seen else 0.0), (x[t].imag - dc_q if seen else 0.0)
            out[t] = complex(i_to_i * i, i_to_q * i + q_to_q * q)
