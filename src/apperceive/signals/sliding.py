"""Coding a sampled signal through sliding frames, with its slow drift set aside."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np
from scipy.fft import fft, ifft, next_fast_len

from apperceive.signals.coder import Coder, CognitStream
from apperceive.signals.framing import cut, frame_starts, overlap_add
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.progress import stage
from apperceive.support.threads import blocks, parallel_map

Result = TypeVar("Result")

# A long signal is coded in stretches, side by side. Each begins early, so that the feedback has
# all but forgotten where it began.
_STRETCH, _LEAD_IN = 512, 32


def bridge_gaps(x: Array) -> Array:
    """Return x with straight lines across its gaps; zeros if it is all gap."""
    seen = np.flatnonzero(~np.isnan(x))
    return np.interp(np.arange(len(x)), seen, x[seen]) if len(seen) else np.zeros_like(x)


def drift(x: Array, width: float) -> Array:
    """Return the Gaussian-weighted running mean of a signal with unit noise, which may have gaps.

    It is shrunk by the share of it that the noise explains, and is zero at infinite width.
    """
    seen = ~np.isnan(x)
    if np.isinf(width) or not seen.any():
        return np.zeros_like(x)
    size = next_fast_len(len(x) + int(8 * width))
    response = np.exp(-2 * (np.pi * width * np.fft.fftfreq(size)) ** 2)
    total, weight = ifft(fft([np.where(seen, x, 0), seen], size) * response)[:, : len(x)]
    known = seen | (weight.real > 0.05)
    mean = bridge_gaps(np.divide(total, weight.real, out=np.full_like(total, np.nan), where=known))
    from_noise = np.mean(response**2) / seen.mean()
    mean *= 1 - from_noise / max(np.mean(abs(mean) ** 2), from_noise)
    return mean if np.iscomplexobj(x) else mean.real


def remove_drift(signals: Array, width: float) -> Array:
    """Return (n_signals, n_samples) signals less their drift."""
    return signals - [drift(x, width) for x in signals]


@dataclass(frozen=True)
class SlidingCoder:
    """Codes signals of zero mean, given as (n_signals, n_samples).

    Their noise is 1, or else `loudness`. Each frame is then coded in units of its own noise.
    """

    coder: Coder
    hop: int
    drift_width: float  # in samples
    loudness: Floats | None = None  # (n_signals, n_samples)

    @property
    def frame_length(self) -> int:
        """The samples in a frame."""
        return self.coder.channel.atoms.shape[1]

    def encode(self, signals: Array, n_jobs: int | None) -> Array:
        """Return the (n_signals, n_frames, n_atoms) codes of what the drift leaves."""
        atoms, n_frames = self.coder.channel.atoms, len(self._starts(signals))
        codes = np.empty((len(signals), n_frames, len(atoms)), atoms.dtype)

        def keep(index: int, run: slice, coded: Array) -> None:
            codes[index, run] = coded

        self._code_stretches(remove_drift(signals, self.drift_width), keep, n_jobs)
        return codes

    def clean(self, signals: Array, n_jobs: int | None) -> Array:
        """Return the drift plus the joined, decoded frames, without holding all the codes."""
        atoms, starts = self.coder.channel.atoms, self._starts(signals)
        drifts = np.array([drift(x, self.drift_width) for x in signals])

        def decode(index: int, run: slice, coded: Array) -> tuple[int, int, Array, Array]:
            return index, starts[run.start], *overlap_add(coded @ atoms, starts[run])

        totals = np.zeros((len(signals), starts[-1] + self.frame_length), atoms.dtype)
        weights = np.zeros(totals.shape)
        for index, first, total, weight in self._code_stretches(signals - drifts, decode, n_jobs):
            totals[index, first : first + len(total)] += total
            weights[index, first : first + len(total)] += weight
        return drifts + (totals / weights)[:, : signals.shape[1]]

    def _starts(self, signals: Array) -> Indices:
        return frame_starts(signals.shape[1], self.frame_length, self.hop)

    def _code_stretches(
        self, signals: Array, use: Callable[[int, slice, Array], Result], n_jobs: int | None
    ) -> list[Result]:
        """Return `use(index of a signal, run of its frames, their codes)` for every stretch."""
        channel, starts = self.coder.channel, self._starts(signals)
        remembers = self.coder.adaptive and self.coder.persistence > 0
        lead_in = _LEAD_IN if remembers or not channel.model.memoryless else 0
        places = list(product(range(len(signals)), blocks(len(starts), _STRETCH)))

        def code(place: tuple[int, slice]) -> Result:
            index, run = place
            lead = min(run.start, lead_in)
            firsts = starts[run.start - lead : run.stop]
            frames = cut(signals[index], firsts, self.frame_length)
            codes = np.empty((len(frames), len(channel.atoms)), channel.atoms.dtype)
            if self.loudness is None:
                CognitStream(self.coder).fill(frames, codes)
            else:
                noise = cut(self.loudness[index], firsts, self.frame_length)
                units = np.sqrt(np.nanmean(noise**2, axis=1, keepdims=True))
                CognitStream(self.coder).fill(frames / units, codes)
                codes *= units
            advance()
            return use(index, run, codes[lead:])

        with stage("Coding", len(places)) as advance:
            return parallel_map(code, places, n_jobs)
