"""A perceptor as a radar detector, with a threshold from the clutter that it has met."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import stdtrit

from apperceive.radar.bayes import BayesDetector
from apperceive.radar.correction import correct, measure_imbalance
from apperceive.radar.detector import Detector, Scores, empirical_threshold
from apperceive.radar.recording import Recording
from apperceive.radar.trained_clutter import is_unlike, passages
from apperceive.support.checks import Floats
from apperceive.support.model_file import write_model

if TYPE_CHECKING:
    from apperceive.signals import Perceptor

_LEAST_BINS = 4  # With as many, the quieter half of a recording's bins is taken for clutter.
_TEXTURE = 0.25  # Seconds over which the sea itself stays alike.
_CARRIER_TOLERANCE = 0.1
_LINE_PFA, _LINE_SHARE = 1e-4, 0.02  # A bin has a line if the default detector flags this share.
_FLOOD_SHARE, _FLOOD_SECONDS = 0.5, 8.0  # Alarms so common, and so long, need a line behind them.


@dataclass(frozen=True, eq=False)
class TrainedDetector(Detector):
    """A perceptor and the clutter that it has met. `train_detector` makes one.

    A score is the log odds of a target, in standard deviations above those of that clutter.

    Attributes
    ----------
    perceptor : ConvPerceptor or SparsePerceptor
    prf, carrier : float, and float or None
        Of the recordings that it learnt from, in Hz. Others must match.
    clutter_scores : ndarray
        The log odds of their clutter, `clutter_seconds` of one bin in all.
    learnt_from : dict
        How many seconds of each recording it has seen, by name.
    split : str
        "time" if their ends were left for testing, and otherwise "none".
    clutter_spectra : ndarray of shape (n_stretches, n_cells), or None
        Doppler spectra of their clutter, in dB.
    """

    kind = "radar-detector"

    perceptor: "Perceptor"
    prf: float
    carrier: float | None
    clutter_scores: Floats
    clutter_seconds: float
    learnt_from: dict[str, float]
    split: str
    clutter_spectra: Floats | None = None

    @property
    def name(self) -> str:  # type: ignore[override]
        """The thesis's name for the perceptor: cn, cn-pa, cscn or cscn-pa."""
        family = "cn" if self.perceptor.kind == "conv-perceptor" else "cscn"
        return family + "-pa" * (self.perceptor.attention != "none")

    @property
    def memory(self) -> float:  # type: ignore[override]
        """The perceptor's memory, in seconds."""
        return self.perceptor.memory_ / self.prf

    def score(self, recording: Recording, reference: Recording | None = None) -> Scores:
        """Score the frames of the default detector, whose filter also gives their Doppler."""
        self.check(recording)
        lines = BayesDetector(n_jobs=self.perceptor.n_jobs, causal=True).score(recording, reference)
        return replace(lines, scores=self._standard(self.log_odds(recording, lines.times)))

    def log_odds(self, recording: Recording, times: Floats) -> Floats:
        """Return (n_times, n_bins) log odds. The first two memories are judged together."""
        scores = self.perceptor.stream().push(correct(recording))
        opening = 2 * self.perceptor.memory_ + self.perceptor.frame_length_
        return scores[np.clip(times * self.prf, opening, len(scores) - 1).astype(int)]

    def threshold(
        self, pfa: float, scores: Scores, recording: Recording, reference: Recording | None = None
    ) -> float:
        """Return the threshold for the reference, or else for the clutter met in training.

        The sea may have changed since, so the quieter half of four or more bins can raise that,
        once passing targets are left out. With fewer bins, alarms on another sea are refused.
        """
        if reference is not None:
            seconds = reference.n_pulses * reference.n_bins / self.prf
            return self._bound(self.score(reference).scores, seconds, pfa)
        learnt = self._bound(self._standard(self.clutter_scores), self.clutter_seconds, pfa)
        live = scores.scores[:, measure_imbalance(recording).power > 0]
        if live.shape[1] < _LEAST_BINS:
            self._check_sea(recording, (scores.scores > learnt).mean(axis=0), pfa)
            return learnt
        means, half = live.mean(axis=0), live.shape[1] // 2
        quiet = np.argsort(means)[:half]
        # The louder half's clutter would lie as far above the middle as these bins lie below it.
        mirrored = live[:, quiet] + 2 * (means[quiet[-1]] - means[quiet])
        clutter = np.stack([live[:, quiet], mirrored])[:, ~passages(live)[:, quiet]]
        seconds = clutter.shape[1] / len(live) * recording.n_pulses / self.prf
        return max(learnt, self._bound(clutter.ravel(), seconds, pfa)) if seconds else learnt

    def check(self, recording: Recording) -> None:
        """Refuse a recording on which Doppler means something else than it did in training."""
        check_radar(recording, self.prf, self.carrier, "the model learnt at")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one .npz file, which `apperceive.load` opens."""
        state = vars(self) | {"family": self.perceptor.kind, "perceptor": self.perceptor._state()}
        names, seconds = np.array(list(self.learnt_from), str), list(self.learnt_from.values())
        write_model(path, self.kind, state | {"learnt_from": {"names": names, "seconds": seconds}})

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        from apperceive.signals import ConvPerceptor, SparsePerceptor

        family = {each.kind: each for each in (ConvPerceptor, SparsePerceptor)}[state.pop("family")]
        seen = (state["learnt_from"][key].tolist() for key in ("names", "seconds"))
        state["learnt_from"] = dict(zip(*seen, strict=True))
        state["perceptor"] = family._from_state(state["perceptor"])
        return cls(**state)

    def _check_sea(self, recording: Recording, alarms: Floats, pfa: float) -> None:
        """Refuse a recording if a bin's share of `alarms` may come from a sea that is new.

        A sea can fool the model with a spectrum that is only a little different. The default
        detector, which needs no likeness, then sees no line behind the flood.
        """
        if not (alarms > pfa).any():
            return
        default = BayesDetector(n_jobs=self.perceptor.n_jobs, causal=True)
        lines = default.score(recording).scores > default.threshold(_LINE_PFA)
        has_line, samples = lines.mean(axis=0) > _LINE_SHARE, correct(recording)
        flood = max(_FLOOD_SHARE, _FLOOD_SECONDS * self.prf / recording.n_pulses)
        known, carrier = self.clutter_spectra, recording.carrier or self.carrier
        for k in np.flatnonzero(alarms > pfa):
            if (alarms[k] > flood and not has_line[k]) or (
                known is not None
                and is_unlike(samples[:, k], known, self.prf, carrier, has_line=has_line[k])
            ):
                raise ValueError(
                    f"{recording.name or 'The recording'} seems to hold clutter unlike that which "
                    f"the model learnt, and under {_LEAST_BINS} live bins cannot set their own "
                    "threshold. Give a recording of this sea without targets as --reference "
                    "(reference= in Python), or train on this sea."
                )

    def _standard(self, log_odds: Floats) -> Floats:
        clutter = self.clutter_scores.astype(float)
        return (log_odds - clutter.mean()) / (clutter.std() or 1.0)

    def _bound(self, clutter: Floats, seconds: float, pfa: float) -> float:
        """Return the quantile, or Student's bound if higher: few scores are independent."""
        count = max(seconds / (2 * (self.memory + _TEXTURE)), 5)
        margin = -stdtrit(count - 1, pfa) * np.sqrt(1 + 1 / count) * clutter.std()
        return max(empirical_threshold(clutter, pfa), float(clutter.mean() + margin))


def check_radar(recording: Recording, prf: float, carrier: float | None, other: str) -> None:
    """Refuse a recording whose PRF or carrier differs from that which `other` introduces."""
    pairs = {
        "PRF": (recording.rate, prf, 0.01),
        "carrier": (recording.carrier, carrier, _CARRIER_TOLERANCE),
    }
    for what, (own, wanted, tolerance) in pairs.items():
        if own and wanted and abs(own / wanted - 1) > tolerance:
            raise ValueError(
                f"{recording.name or 'The recording'} has a {what} of {own:g} Hz, and {other} "
                f"{wanted:g} Hz. A model serves one PRF and one band: train another."
            )
