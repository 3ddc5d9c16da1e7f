"""Coding a sampled signal through sliding frames, with its slow drift set aside."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import fft, ifft, next_fast_len

from apperceive.signals.coder import Coder, CognitStream
from apperceive.signals.framing import cut, frame_starts, overlap_add
from apperceive.support.checks import Array, output_type
from apperceive.support.progress import stage
from apperceive.support.threads import blocks, parallel_map

# A long signal is coded in stretches, side by side. Each begins early, so that the feedback has
# forgotten where it began.
_STRETCH, _LEAD_IN = 512, 32


def drift(x: Array, width: float) -> Array:
    """Return the Gaussian-weighted running mean of the observed samples; zero at infinite width."""
    seen = ~np.isnan(x)
    if np.isinf(width) or not seen.any():
        return np.zeros_like(x)
    size = next_fast_len(len(x) + int(8 * width))
    response = np.exp(-2 * (np.pi * width * np.fft.fftfreq(size)) ** 2)
    total, weight = ifft(fft([np.where(seen, x, 0), seen], size) * response)[:, : len(x)]
    known = np.flatnonzero(seen | (weight.real > 0.05))  # Deep in a gap, a straight line.
    mean = np.interp(np.arange(len(x)), known, total[known] / weight.real[known])
    return mean if np.iscomplexobj(x) else mean.real


def remove_drift(signals: Array, width: float) -> Array:
    """Return (n_signals, n_samples) signals less their drift."""
    return signals - [drift(x, width) for x in signals]


@dataclass(frozen=True)
class SlidingCoder:
    """Codes signals of zero mean and unit noise, given as (n_signals, n_samples)."""

    coder: Coder
    hop: int
    drift_width: float  # in samples

    @property
    def frame_length(self) -> int:
        """The samples in a frame."""
        return self.coder.channel.atoms.shape[1]

    def encode(self, signals: Array, n_jobs: int | None) -> Array:
        """Return the (n_signals, n_frames, n_atoms) codes of what the drift leaves."""
        rest = remove_drift(signals, self.drift_width)
        starts = frame_starts(rest.shape[1], self.frame_length, self.hop)
        atoms = self.coder.channel.atoms
        codes = np.empty((len(rest), len(starts), len(atoms)), output_type(rest, atoms))
        places = [(i, run) for i in range(len(rest)) for run in blocks(len(starts), _STRETCH)]
        with stage("Coding", len(places)) as advance:

            def fill(place: tuple[int, slice]) -> None:
                codes[place] = self._code(rest[place[0]], starts, place[1])
                advance()

            parallel_map(fill, places, n_jobs)
        return codes

    def clean(self, signals: Array, n_jobs: int | None) -> Array:
        """Return the drift plus the joined, decoded frames, without holding all the codes."""
        drifts = np.array([drift(x, self.drift_width) for x in signals])
        rest, n_samples = signals - drifts, signals.shape[1]
        starts = frame_starts(n_samples, self.frame_length, self.hop)
        places = [(i, run) for i in range(len(rest)) for run in blocks(len(starts), _STRETCH)]
        with stage("Coding", len(places)) as advance:

            def decode(place: tuple[int, slice]) -> tuple[Array, Array]:
                frames = self._code(rest[place[0]], starts, place[1]) @ self.coder.channel.atoms
                advance()
                return overlap_add(frames, starts[place[1]])

            pieces = parallel_map(decode, places, n_jobs)
        totals = np.zeros((len(rest), max(n_samples, self.frame_length)), pieces[0][0].dtype)
        weights = np.zeros(totals.shape)
        for (i, run), (total, weight) in zip(places, pieces, strict=True):
            covered = slice(starts[run.start], starts[run.start] + len(total))
            totals[i, covered] += total
            weights[i, covered] += weight
        return drifts + (totals / weights)[:, :n_samples]

    def _code(self, x: Array, starts: Array, run: slice) -> Array:
        channel = self.coder.channel
        lead = min(run.start, _LEAD_IN * (self.coder.adaptive or not channel.model.memoryless))
        frames = cut(x, starts[run.start - lead : run.stop], self.frame_length)
        codes = np.empty((len(frames), len(channel.atoms)), channel.right.dtype)
        CognitStream(self.coder).fill(frames, codes)
        return codes[lead:]
