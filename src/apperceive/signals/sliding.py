"""Coding a sampled signal through sliding frames, with its slow drift set aside."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np
from scipy.fft import fftfreq, irfft, next_fast_len, rfft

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
    if len(seen) == len(x):
        return x
    return np.interp(np.arange(len(x)), seen, x[seen]) if len(seen) else np.zeros_like(x)


def drift(signals: Array, width: float) -> Array:
    """Return the Gaussian-weighted running mean of (n_signals, n_samples) signals with unit noise.

    They may have gaps. Each mean is shrunk by the share of it that the noise explains, and is zero
    at infinite width.
    """
    means, n_samples = np.zeros_like(signals), signals.shape[1]
    if np.isinf(width):
        return means
    size = next_fast_len(n_samples + int(8 * width))
    # The cap is far below rounding, and keeps clear of subnormal numbers, which are slow.
    response = np.exp(-2 * np.minimum(np.pi * width * abs(fftfreq(size)), 10) ** 2)

    def smooth(x: Floats) -> Floats:
        return irfft(rfft(x, size) * response[: size // 2 + 1], size)[:n_samples]

    for x, mean in zip(signals, means, strict=True):
        if not (seen := ~np.isnan(x)).any():
            continue
        x, weight = np.where(seen, x, 0), smooth(seen)
        total = smooth(x.real) + 1j * smooth(x.imag) if np.iscomplexobj(x) else smooth(x)
        known = seen | (weight > 0.05)
        mean[:] = bridge_gaps(np.divide(total, weight, out=np.full_like(x, np.nan), where=known))
        from_noise = np.mean(response**2) / seen.mean()
        mean *= 1 - from_noise / max(np.mean(abs(mean) ** 2), from_noise)
    return means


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

        self._code_stretches(signals - drift(signals, self.drift_width), keep, n_jobs)
        return codes

    def clean(self, signals: Array, n_jobs: int | None) -> Array:
        """Return the drift, plus what is rebuilt of the rest."""
        drifts = drift(signals, self.drift_width)
        return drifts + self.rebuild(signals - drifts, n_jobs)

    def rebuild(self, signals: Array, n_jobs: int | None) -> Array:
        """Return the joined, decoded frames, without holding all the codes."""
        atoms, starts = self.coder.channel.atoms, self._starts(signals)

        def decode(index: int, run: slice, coded: Array) -> tuple[int, int, Array, Array]:
            used = coded.any(axis=0)
            frames = coded @ atoms if used.mean() > 0.5 else coded[:, used] @ atoms[used]
            return index, starts[run.start], *overlap_add(frames, starts[run])

        totals = np.zeros((len(signals), starts[-1] + self.frame_length), atoms.dtype)
        weights = np.zeros(totals.shape)
        for index, first, total, weight in self._code_stretches(signals, decode, n_jobs):
            totals[index, first : first + len(total)] += total
            weights[index, first : first + len(total)] += weight
        return (totals / weights)[:, : signals.shape[1]]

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
