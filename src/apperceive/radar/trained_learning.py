"""Teaching a perceptor from recordings and their truth."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from apperceive.radar.correction import correct
from apperceive.radar.evaluation import TRAINING_SHARE, truth_of
from apperceive.radar.recording import Recording
from apperceive.radar.trained import TrainedDetector, check_radar
from apperceive.radar.trained_clutter import spectrum
from apperceive.radar.truth import CLUTTER, DARTMOUTH, TARGET, Sighting, label_frames
from apperceive.support.checks import Array, Floats, check_choice

if TYPE_CHECKING:
    from apperceive.signals import Perceptor

_HELD_OUT = 0.2
_LONGEST_PIECE, _SHORTEST_PIECE = 4.096, 0.256  # Seconds. No longer memory can be learnt.
_LEAST_PIECES = 20  # with a target
_SETTLING = 5  # Pieces after a target has left in which its bin does not calibrate the threshold.
_CALIBRATION_SAMPLES = 10**6
_HOP = 0.128  # Seconds between the scores that calibrate the threshold.
_STRETCH, _MOST_SPECTRA = 4.0, 512  # Seconds of one bin's clutter to a spectrum, and how many stay.


@dataclass(frozen=True, eq=False)
class _Labelled:
    recording: Recording  # corrected
    rows: Sequence[Sighting]

    def labels(self, times: Floats, settling: float) -> Array:
        return label_frames(self.rows, times, self.recording.n_bins, settling)

    def pulse_labels(self) -> Array:
        return self.labels(np.arange(self.recording.n_pulses) / self.recording.rate, 0.0)


def train_detector(
    recordings: Recording | Iterable[Recording],
    truth: Iterable[Sighting] = DARTMOUTH,
    perceptor: "Perceptor | None" = None,
    *,
    split: str = "none",
    checkpoint: str | os.PathLike[str] | None = None,
) -> TrainedDetector:
    """Learn to tell the targets of some recordings from their clutter.

    Parameters
    ----------
    recordings : Recording or iterable of Recording
        Raw or corrected, at one PRF and in one band.
    truth : iterable of Sighting
        It must speak of every recording. Guard bins are not learnt from.
    perceptor : ConvPerceptor or SparsePerceptor, optional
        A clone of it is fitted; by default `ConvPerceptor()`.
    split : {"none", "time"}
        With "time", only each recording's first 69% is used, and `evaluate` can test on the rest.
    checkpoint : path, optional
        As for the perceptor's `fit`.
    """
    from sklearn.base import clone

    from apperceive.signals import ConvPerceptor

    share = TRAINING_SHARE if check_choice(split, "split", ("none", "time")) == "time" else 1.0
    rows, parts = list(truth), []
    for recording in [recordings] if isinstance(recordings, Recording) else recordings:
        used = recording.select(slice(round(share * recording.n_pulses)))
        corrected = replace(used, samples=correct(used).astype(np.complex64), prf=used.rate)
        parts.append(_Labelled(corrected, truth_of(recording.name, rows)))
    if not parts:
        raise ValueError("Training needs at least one recording; got none.")
    prf = parts[0].recording.rate
    carrier = next((part.recording.carrier for part in parts if part.recording.carrier), None)
    for part in parts:
        check_radar(part.recording, prf, carrier, "another recording has")

    net = ConvPerceptor() if perceptor is None else clone(perceptor)
    X, y, held = _pieces(parts, prf)
    net.fit(X[~held], y[~held], validation=(X[held], y[held]), checkpoint=checkpoint)
    seen = {part.recording.name: part.recording.n_pulses / prf for part in parts}
    spectra = _clutter_spectra(parts, prf)
    detector = TrainedDetector(net, prf, carrier, np.empty(0), 0.0, seen, split, spectra)
    return _calibrated(detector, parts)


def _pieces(parts: Sequence[_Labelled], prf: float) -> tuple[Array, Array, Array]:
    """Return examples of one bin, their masks, and which are the last fifth of their class."""
    labels = [part.pulse_labels() for part in parts]
    seconds = [
        sum(np.count_nonzero(each == kind) for each in labels) / prf for kind in (TARGET, CLUTTER)
    ]
    least = _LEAST_PIECES * max(_SHORTEST_PIECE, 128 / prf)
    if min(seconds) < least:
        raise ValueError(
            f"Training needs at least {least:.1f} s of targets and of clutter, counting each bin; "
            f"the truth marks {seconds[0]:.1f} s and {seconds[1]:.1f} s. The bins beside a target "
            "count as neither. Give more bins or more recordings."
        )
    shortest = min(len(each) for each in labels)
    length = min(int(prf * min(_LONGEST_PIECE, min(seconds) / _LEAST_PIECES)), shortest)

    def cut(array: Array) -> Array:
        whole = array[: len(array) // length * length]
        return whole.reshape(-1, length, array.shape[1]).swapaxes(1, 2).reshape(-1, length, 1)

    X = np.concatenate([cut(part.recording.samples) for part in parts])
    y = np.concatenate([cut(each) for each in labels])
    lateness = np.concatenate(
        [np.linspace(0, 1, len(each) // length * each.shape[1]) for each in labels]
    )
    kinds, held = y.max(axis=(1, 2)), np.zeros(len(y), bool)
    for kind in (TARGET, CLUTTER):
        own = np.flatnonzero(kinds == kind)
        latest = own[np.argsort(-lateness[own], kind="stable")]
        held[latest[: math.ceil(_HELD_OUT * len(own))]] = True
    known = np.isin(kinds, (TARGET, CLUTTER))
    masks = np.where(y == CLUTTER, np.float16(0), np.where(y == TARGET, np.float16(1), np.nan))
    return X[known], masks[known], held[known]


def _clutter_spectra(parts: Sequence[_Labelled], prf: float) -> Floats | None:
    """Return the spectra of stretches of clutter, spread over all the recordings and bins."""
    spectra = []
    for part in parts:
        for samples, labels in zip(part.recording.samples.T, part.pulse_labels().T, strict=True):
            clutter = samples[labels == CLUTTER]
            stretches = np.array_split(clutter, max(int(len(clutter) / prf / _STRETCH), 1))
            spectra += [own for each in stretches if (own := spectrum(each, prf)) is not None]
    step = math.ceil(len(spectra) / _MOST_SPECTRA)
    return np.array(spectra[::step], np.float32) if spectra else None


def _calibrated(detector: TrainedDetector, parts: Sequence[_Labelled]) -> TrainedDetector:
    """Add the clutter's scores, with those learnt from raised to the held-out ones' mean."""
    n_bins = max(_CALIBRATION_SAMPLES // sum(part.recording.n_pulses for part in parts), 1)
    early, late = [], []
    for part in parts:
        times = np.arange(0, part.recording.n_pulses / detector.prf, _HOP)
        is_clutter = part.labels(times, _SETTLING * min(detector.memory, _LONGEST_PIECE)) == CLUTTER
        is_clutter &= part.recording.samples.any(axis=0)
        if not len(bins := np.flatnonzero(is_clutter.any(axis=0))):
            continue
        bins = bins[:: math.ceil(len(bins) / n_bins)]
        scores = detector.log_odds(part.recording.select(bins=bins), times)
        cut = int((1 - _HELD_OUT) * len(times))
        early.append(scores[:cut][is_clutter[:cut, bins]])
        late.append(scores[cut:][is_clutter[cut:, bins]])
    learnt, held = np.concatenate([[], *early]), np.concatenate([[], *late])
    if len(learnt) and len(held):
        learnt += max(held.mean() - learnt.mean(), 0)
    if not len(scores := np.concatenate([learnt, held])):
        raise ValueError(
            "The truth leaves no clutter, away from the targets, to set a threshold from."
        )
    return replace(
        detector, clutter_scores=scores.astype(np.float32), clutter_seconds=_HOP * len(scores)
    )
