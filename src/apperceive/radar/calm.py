"""Telling a sea so calm that it is itself a thin line from the targets on it.

Such a sea scores high in most bins, at much the same Doppler and power, and its line holds most of
each bin's echo. A few bins cannot tell, since one target may fill them.
"""

import numpy as np

from apperceive.radar.framing import Average
from apperceive.support.checks import Floats

_LEAST_BINS, _MEMORY = 6, 128  # The memory is in hops.
_USUAL_SQUARE = 0.38  # Of clutter's scores, which are exponential.
_LEAST_SHARE = 0.2  # Of the echo, in lines that agree in Doppler.
_LEAST_AT_ONCE = 0.005  # The same in two thirds of the bins at once; a target visits them in turn.
_STANDS_OUT = 4.0  # Lines that differ in power by this factor are not one sea's.


class CalmSeaDiscount:
    """Divides scores by a little more than two thirds of the bins exceed white noise by."""

    def __init__(self, frame: int) -> None:
        self.lag = frame / 32  # pulses: at this lag, lines within some 20 Hz keep in phase.
        self.average: Average | None = None

    def __call__(self, scores: Floats, cycles: Floats, line: Floats, echo: Floats) -> Floats:
        """Return (n_bins, n_frames) scores, given the line's Doppler and power and the echo's."""
        if len(scores) < _LEAST_BINS or not scores.size:
            return scores
        turn = 2 * np.pi * self.lag * cycles
        rank = (len(scores) - 1) // 3
        at_once = np.broadcast_to(np.sort(line / (echo + 1e-300), axis=0)[rank], line.shape)
        terms = np.stack(
            [scores**2, line * np.cos(turn), line * np.sin(turn), line, echo, at_once], axis=-1
        )
        self.average = self.average or Average(_MEMORY, terms.mean(axis=1))
        squares, real, imag, line, echo, at_once = np.moveaxis(self.average(terms), -1, 0)
        is_calm = abs(np.mean((real + 1j * imag) / (echo + 1e-300), axis=0)) > _LEAST_SHARE
        is_calm &= at_once[0] > _LEAST_AT_ONCE
        if not is_calm.any():
            return scores
        ranked = np.sort(line, axis=0)
        is_calm &= ranked[-1 - rank] < _STANDS_OUT * ranked[rank]
        excess = (np.partition(squares, rank, axis=0)[rank] / _USUAL_SQUARE) ** 0.7
        is_sea = is_calm & (line <= _STANDS_OUT * ranked[-1 - rank])
        return scores / np.where(is_sea, np.maximum(excess, 1), 1)
