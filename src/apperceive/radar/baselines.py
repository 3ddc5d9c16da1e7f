"""Classic detectors, each with the same memory as the default so that they compare fairly."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import correlate1d

from apperceive.radar.correction import correct
from apperceive.radar.detector import MEMORY, Detector, Scores
from apperceive.radar.framing import Average, frame_length, frames_of, hann
from apperceive.radar.particles import follow_with_particles
from apperceive.radar.recording import Recording, check_length
from apperceive.support.checks import Array, Floats, check_count, check_positive

_TINY = 1e-300
_LEAST_FRAMES = 16


@dataclass(frozen=True)
class Baseline(Detector):
    """A statistic for each Doppler cell of each frame, whose peak is the score.

    Parameters
    ----------
    memory : float
        The time constant of the average, in seconds; 0 judges each frame alone.
    per_cell : bool
        Average each cell and then take the peak, which suits a steady target. By default the log
        of each frame's peak is averaged, which suits one that bobs.
    pulses : int, optional
        In a frame. Frames overlap by half.
    """

    memory: float = MEMORY
    per_cell: bool = False
    pulses: int | None = None

    def score(self, recording: Recording, reference: Recording | None = None) -> Scores:
        """Correct the recording, and score each of its bins."""
        prf = recording.rate
        usual = self._usual_pulses(frame_length(prf, recording.carrier))
        length = usual if self.pulses is None else check_count(self.pulses, "pulses", least=8)
        hop = length // 2
        memory = check_positive(self.memory, "memory", or_zero=True) * prf / hop
        check_length(recording.name, recording.n_pulses, (_LEAST_FRAMES + 1) * hop, prf)
        frames = frames_of(correct(recording).T, length, hop)
        peaks = [self._peaks(cells, memory) for cells in self._cells(frames, reference)]
        scores, cycles = np.array(peaks).transpose(1, 2, 0)
        times = (np.arange(len(scores)) * hop + length / 2) / prf
        return Scores(times, scores, cycles * prf, delay=length / 2 / prf)

    def _usual_pulses(self, frame: int) -> int:
        return max(frame // 4, 16)

    @abstractmethod
    def _cells(self, frames: Array, reference: Recording | None) -> Iterator[Floats]:
        """Yield each bin's (n_frames, n_cells) statistic, given (n_bins, n_frames, n_pulses)."""

    def _peaks(self, cells: Floats, memory: float) -> tuple[Floats, Floats]:
        if self.per_cell:
            cells = _averaged(cells, memory)
        peaks = np.log(cells.max(axis=1) + _TINY)
        cycles = fft.fftfreq(cells.shape[1])[cells.argmax(axis=1)]
        return peaks if self.per_cell else _averaged(peaks, memory), cycles


@dataclass(frozen=True)
class DopplerPeak(Baseline):
    """TD of Amiri (2014, section 6.5.2): the peak of the Doppler spectrum of 64 ms."""

    name = "td"

    def _cells(self, frames: Array, reference: Recording | None) -> Iterator[Floats]:
        return map(_doppler_power, frames)


@dataclass(frozen=True)
class DopplerParticles(DopplerPeak):
    """TD + PF: a bootstrap particle filter follows each bin's spectrum over Doppler.

    The score is the log of the power that the particles foresaw. `per_cell` has no effect.
    """

    name = "td-pf"
    n_particles: int = 128

    def _peaks(self, cells: Floats, memory: float) -> tuple[Floats, Floats]:
        count = check_count(self.n_particles, "n_particles", least=8)
        foreseen, places = follow_with_particles(cells, count)
        return _averaged(np.log(foreseen), memory), fft.fftfreq(cells.shape[1])[places]


@dataclass(frozen=True)
class CellAveraging(Baseline):
    """Cell-averaging CFAR over Doppler in frames of 0.256 s, which needs no other bin.

    Each side has 2 guard cells and 6 reference cells, counted at the frame's own resolution.
    """

    name = "ca-cfar"

    def _usual_pulses(self, frame: int) -> int:
        return frame

    def _cells(self, frames: Array, reference: Recording | None) -> Iterator[Floats]:
        ring = np.r_[np.ones(12), np.zeros(9), np.ones(12)] / 24
        for power in map(_doppler_power, frames):
            yield power / (correlate1d(power, ring, mode="wrap") + _TINY)


@dataclass(frozen=True)
class AdaptiveMatchedFilter(Baseline):
    """The adaptive normalised matched filter (ANMF), in frames of 64 ms and at most 64 pulses.

    Its statistic is -log(1 - |sᴴR⁻¹x|² / (sᴴR⁻¹s · xᴴR⁻¹x)) for each steering vector s. R is the
    normalised sample covariance of the reference, or else of the other bins, or of the only bin.
    """

    name = "anmf"

    def _usual_pulses(self, frame: int) -> int:
        return min(super()._usual_pulses(frame), 64)

    def _cells(self, frames: Array, reference: Recording | None) -> Iterator[Floats]:
        length = frames.shape[-1]
        if reference is not None:
            check_length(reference.name, reference.n_pulses, 2 * length**2, reference.rate)
        known = frames if reference is None else frames_of(correct(reference).T, length, length)
        scatters = [_normalised_scatter(x) for x in known]
        total = np.sum(scatters, axis=0)
        steering = np.exp(2j * np.pi * np.outer(np.arange(length), fft.fftfreq(2 * length)))
        for index, x in enumerate(frames):
            others = total - scatters[index] if reference is None else total
            covariance = others if np.trace(others).real > 0.5 else total
            loading = 1e-9 * np.trace(covariance).real + 1e-12
            inverse = np.linalg.inv(covariance + loading * np.eye(length))
            y = x @ inverse.T
            scale = np.outer(
                np.vecdot(x, y).real, np.vecdot(steering.T, steering.T @ inverse.T).real
            )
            share = abs(fft.fft(y, 2 * length)) ** 2 / (scale + _TINY)
            yield -np.log1p(-np.minimum(share, 1 - 1e-12))


def _doppler_power(frames: Array) -> Floats:
    length = frames.shape[-1]
    return abs(fft.fft(frames * hann(length).astype(float), 2 * length)) ** 2


def _normalised_scatter(frames: Array) -> Array:
    x = frames.astype(complex)
    x *= 1 / (np.sqrt(np.vecdot(x, x).real)[:, None] + _TINY)
    return x.T @ x.conj()


def _averaged(values: Floats, memory: float) -> Floats:
    start = values[: max(round(memory), 1)].mean(axis=0)
    return Average(memory, start[None])(values[None])[0]
