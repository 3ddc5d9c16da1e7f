"""Finding targets in a recording, all at once or as it streams in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from apperceive.radar.baselines import (
    AdaptiveMatchedFilter,
    CellAveraging,
    DopplerParticles,
    DopplerPeak,
)
from apperceive.radar.bayes import BayesDetector
from apperceive.radar.detector import MEMORY, Detector, Scores, check_pfa
from apperceive.radar.recording import (
    Recording,
    as_recording,
    as_reference,
    as_samples,
    check_carrier,
)
from apperceive.radar.scorer import Scorer
from apperceive.radar.tracks import Track, Tracker
from apperceive.support.checks import Floats, check_choice, check_positive

_BASELINES = {
    kind.name: kind
    for kind in (DopplerPeak, DopplerParticles, CellAveraging, AdaptiveMatchedFilter)
}
METHODS = (BayesDetector.name, *_BASELINES)


@dataclass(frozen=True, eq=False)
class Detections:
    """What was found.

    Attributes
    ----------
    times : ndarray of shape (n_frames,)
        The middle of each frame, in seconds.
    scores, detected, doppler : ndarray of shape (n_frames, n_bins)
        The scores, whether they pass the threshold, and the Doppler in Hz of what was detected.
    threshold : float
    tracks : tuple of Track
        The longest first.
    """

    times: Floats
    scores: Floats
    detected: NDArray[np.bool_]
    doppler: Floats
    threshold: float
    tracks: tuple[Track, ...]


def detect(
    iq: Recording | ArrayLike,
    prf: float | None = None,
    pfa: float = 1e-3,
    *,
    method: str | Detector = "bayes",
    carrier: float | None = None,
    reference: Recording | ArrayLike | None = None,
    memory: float | None = None,
    n_jobs: int | None = None,
) -> Detections:
    """Say which range bins hold a target, when, and at what Doppler. No labels are needed.

    Parameters
    ----------
    iq : Recording, or array-like of shape (n_pulses, n_bins) or (n_pulses,)
        Complex samples, raw or corrected, or real ones with I and Q on a last axis of length 2.
    prf : float, optional
        Pulses a second, if `iq` does not state it.
    pfa : float
        The chance that one bin of clutter is flagged in one frame.
    method : {"bayes", "td", "td-pf", "ca-cfar", "anmf"} or Detector
        Bayesian track-before-detect, or a baseline.
    carrier : float, optional
        In Hz. It sets the frame's length; X band is assumed if it is unknown.
    reference : Recording or array-like, optional
        Clutter without targets, from the same radar.
    memory : float, optional
        The seconds over which evidence is averaged; 2 by default.
    n_jobs : int, optional
        Threads; all cores by default.
    """
    recording, pfa = as_recording(iq, prf, carrier), check_pfa(pfa)
    detector = as_detector(method, memory, n_jobs)
    clutter = as_reference(reference, recording.rate, recording.carrier)
    scores = detector.score(recording, clutter)
    tracker = Tracker(recording.rate, recording.carrier, recording.ranges, detector.memory)
    return _decide(scores, detector.threshold(pfa, scores, recording, clutter), tracker)


def as_detector(
    method: str | Detector, memory: float | None = None, n_jobs: int | None = None
) -> Detector:
    """Return the detector that `method` stands for."""
    if isinstance(method, Detector):
        if memory is not None:
            raise ValueError("memory cannot change a Detector that is given. Build it with that.")
        return method
    memory = MEMORY if memory is None else memory
    if check_choice(method, "method", METHODS) == BayesDetector.name:
        return BayesDetector(memory, n_jobs)
    return _BASELINES[method](memory)


class DetectionStream:
    """The default detector, fed a chunk at a time, in constant memory.

    The frames are those of `BayesDetector(causal=True)`, whatever the chunks. The first come once
    32 frames' worth of pulses (8.2 s at X band) have been learnt from, and later ones 1 to 1.4 s
    after their time. The parameters are those of `detect`, and `ranges` gives each bin's metres.
    """

    def __init__(
        self,
        prf: float,
        pfa: float = 1e-3,
        *,
        carrier: float | None = None,
        ranges: ArrayLike | None = None,
        reference: Recording | ArrayLike | None = None,
        memory: float = MEMORY,
        n_jobs: int | None = None,
    ) -> None:
        check_carrier(carrier)
        self._prf, self._carrier, self._ranges = check_positive(prf, "prf"), carrier, ranges
        self._detector = BayesDetector(memory, n_jobs, causal=True)
        self._reference = as_reference(reference, prf, carrier)
        self.threshold = self._detector.threshold(check_pfa(pfa), reference=self._reference)
        self._state: tuple[Scorer, Tracker] | None = None
        self._finished = False

    def push(self, chunk: ArrayLike) -> Detections:
        """Take more pulses, and return the frames that are now complete, with pieces of tracks."""
        if self._finished:
            raise ValueError("The stream has finished. Start a new DetectionStream.")
        if self._state and not np.size(chunk):
            return self._answer(self._state[0].push(self._state[0].waiting[:0]))
        samples = as_samples(chunk)
        self._state = self._state or self._start(samples)
        if samples.shape[1] != (n_bins := self._state[0].waiting.shape[1]):
            raise ValueError(f"Expected a chunk of {n_bins} bins, as before; got {samples.shape}.")
        return self._answer(self._state[0].push(samples))

    def finish(self) -> Detections:
        """End the stream, and return its last frames."""
        if self._state is None or self._finished:
            raise ValueError("The stream holds no pulses to finish. Push some first.")
        scores, self._finished = self._state[0].finish(), True
        return self._answer(scores)

    def _start(self, samples: NDArray[np.complex128]) -> tuple[Scorer, Tracker]:
        first = Recording(samples, self._prf, self._carrier, self._ranges)  # type: ignore[arg-type]
        scorer = self._detector.scorer(self._prf, self._carrier, first.n_bins, self._reference)
        return scorer, Tracker(self._prf, self._carrier, first.ranges)

    def _answer(self, scores: Scores) -> Detections:
        assert self._state is not None
        return _decide(scores, self.threshold, self._state[1])


def _decide(scores: Scores, threshold: float, tracker: Tracker) -> Detections:
    detected, tracks = scores.scores > threshold, tracker(scores, threshold)
    return Detections(scores.times, scores.scores, detected, scores.doppler, threshold, tracks)
