"""What every detector offers: scores, and a threshold for a false-alarm rate."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np

from apperceive.radar.recording import Recording
from apperceive.radar.seas import white_noise
from apperceive.support.checks import Floats

MEMORY = 2.0  # seconds
_LEAST_EXCESSES = 30
_NOISE_BINS = 8


@dataclass(frozen=True, eq=False)
class Scores:
    """A detector's output.

    Attributes
    ----------
    times : ndarray of shape (n_frames,)
        The middle of each frame, in seconds.
    scores, doppler : ndarray of shape (n_frames, n_bins)
        Higher scores speak for a target, which would have this Doppler in Hz.
    power : ndarray of shape (n_frames, n_bins) or None
        The power at that Doppler, which places a target between the bins that it spills into.
    delay : float
        The most seconds after a frame's time that its score needs pulses from.
    prompt : ndarray of shape (n_frames, n_bins) or None
        The scores as they stood after that delay, if later pulses have revised them.
    evidence : ndarray of shape (n_frames, n_bins) or None
        What each frame shows by itself, in the units of the scores. If it is given, each track is
        cut back to the frames that show its target.
    """

    times: Floats
    scores: Floats
    doppler: Floats
    power: Floats | None = None
    delay: float = 0.0
    prompt: Floats | None = None
    evidence: Floats | None = None

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        """Return successive parts as one."""
        names = ["times", "scores", "doppler", *["power"] * (parts[0].power is not None)]
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], **joined)  # type: ignore[arg-type]


class Detector(ABC):
    """Subclass this, and pass an instance as `method` to `detect` or `evaluate`.

    `memory` is the time, in seconds, over which scores gather evidence.
    """

    name: ClassVar[str] = "custom"
    memory: float = MEMORY

    @abstractmethod
    def score(self, recording: Recording, reference: Recording | None = None) -> Scores:
        """Score a raw recording. `reference`, if given, holds only clutter."""

    def threshold(
        self, pfa: float, scores: Scores, recording: Recording, reference: Recording | None = None
    ) -> float:
        """Return the score that clutter exceeds in a share `pfa` of its frames.

        The clutter is the reference. Without one it is the quieter half of the live bins, and for
        a single bin it is white noise of the same power.
        """
        if reference is not None:
            return empirical_threshold(self.score(reference).scores, pfa)
        live = scores.scores[:, np.ptp(scores.scores, axis=0) > 1e-9 * abs(scores.scores).max()]
        if live.shape[1] > 1:
            quiet = np.argsort(live.mean(axis=0))[: live.shape[1] // 2]
            return empirical_threshold(live[:, quiet], pfa)
        level = np.nanstd(recording.samples, axis=0, dtype=complex).real.max() or 1.0
        noise = white_noise((recording.n_pulses, _NOISE_BINS), np.random.default_rng(0))
        quiet_sea = replace(recording, samples=level * noise, ranges=None)
        return empirical_threshold(self.score(quiet_sea).scores, pfa)


def empirical_threshold(clutter_scores: Floats, pfa: float) -> float:
    """Return the upper `pfa` quantile; where scores are too few, that of an exponential tail."""
    chance = min(_LEAST_EXCESSES / clutter_scores.size, 0.1)
    if pfa >= chance:
        return float(np.quantile(clutter_scores, 1 - pfa))
    lower, upper = np.quantile(clutter_scores, [1 - 5 * chance, 1 - chance])
    return float(upper + (upper - lower) * np.log(chance / pfa) / np.log(5))


def check_pfa(pfa: object) -> float:
    """Return `pfa` if it is a false-alarm rate that a threshold can be set for."""
    if not (isinstance(pfa, Real) and 0 < float(pfa) <= 0.5):
        raise ValueError(f"pfa must be above 0 and at most 0.5, such as 0.001; got {pfa!r}.")
    return float(pfa)
