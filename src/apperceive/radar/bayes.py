"""The default detector: Bayesian track-before-detect, with a threshold that needs no labels."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from apperceive.radar.detector import MEMORY, Detector, Scores
from apperceive.radar.engine import LEAST_STEPS, PERIOD, Engine
from apperceive.radar.framing import frame_length
from apperceive.radar.recording import Recording, check_length
from apperceive.radar.scorer import Scorer
from apperceive.support.progress import stage
from apperceive.support.threads import blocks

_REFERENCE_EXCESSES = 100


@dataclass(frozen=True)
class BayesDetector(Detector):
    """Follows thin spectral lines through clutter that it learns from the recording.

    A score is -log10 of the chance that clutter alone scores as high.

    Parameters
    ----------
    memory : float
        The time constant, in seconds, over which evidence is averaged.
    n_jobs : int, optional
        Threads; all cores by default.
    causal : bool
        Score each frame from its past alone, as `DetectionStream` does. By default later pulses
        count too, and tracks are cut back to the frames that show their target.
    """

    name = "bayes"
    memory: float = MEMORY
    n_jobs: int | None = None
    causal: bool = False

    def score(self, recording: Recording, reference: Recording | None = None) -> Scores:
        """Score a recording. Lasting lines in `reference` are ignored."""
        return self._run(recording, reference)[0]

    def threshold(
        self,
        pfa: float,
        scores: Scores | None = None,
        recording: Recording | None = None,
        reference: Recording | None = None,
    ) -> float:
        """Return -log10(pfa), raised by as much as the reference scores above white noise."""
        if reference is None:
            return -math.log10(pfa)
        clutter = self.score(reference, reference).scores
        chance = min(max(pfa, _REFERENCE_EXCESSES / clutter.size), 0.5)
        excess = float(np.quantile(clutter, 1 - chance)) + math.log10(chance)
        return max(excess, 0) - math.log10(pfa)

    def scorer(
        self, prf: float, carrier: float | None, n_bins: int, reference: Recording | None
    ) -> Scorer:
        """Return the state of a stream that has not yet begun."""
        tones = False if reference is None else self._run(reference, None)[1].lasting_lines()
        frame = frame_length(prf, carrier)
        start = partial(Engine, frame=frame, prf=prf, n_jobs=self.n_jobs, known_tones=tones)
        return Scorer(start, prf, frame, n_bins, self.memory, revisable=not self.causal)

    def _run(self, recording: Recording, reference: Recording | None) -> tuple[Scores, Scorer]:
        scorer = self.scorer(recording.rate, recording.carrier, recording.n_bins, reference)
        check_length(recording.name, recording.n_pulses, LEAST_STEPS * scorer.step, recording.rate)
        spans, parts = blocks(recording.n_pulses, PERIOD * scorer.step), []
        with stage("Searching for targets", len(spans)) as advance:
            for span in spans:
                parts.append(scorer.push(recording.samples[span]))
                advance()
        scores = Scores.join([*parts, scorer.finish()])
        return scores if self.causal else scorer.revise(scores), scorer
