"""Figures of merit from scores and labels, each of shape (n_frames, n_bins)."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects, label
from scipy.special import comb

from apperceive.radar.detector import MEMORY, Detector
from apperceive.radar.truth import CLUTTER, TARGET
from apperceive.support.checks import Array, Floats

_RESAMPLES, _BLOCK = 1000, 3
_RIVALS = 4  # The clutter bins of a five-bin scene.


@dataclass(frozen=True)
class Rate:
    """A share, with a 95% interval. NaN where there was nothing to count or to resample."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Roc:
    """The detection rate against the false-alarm rate, as the threshold falls."""

    false_alarm_rates: Floats
    detection_rates: Floats
    area: float

    def at(self, pfa: float) -> float:
        """Return the highest detection rate whose false-alarm rate is at most `pfa`."""
        return float(self.detection_rates[self.false_alarm_rates <= pfa].max())


def time_scale(detector: Detector) -> float:
    """Return the seconds for which scores stay alike: the memory, or the sea's own if longer."""
    return max(detector.memory, MEMORY)


def block_sums(hits: Floats, trials: Floats, times: Floats, memory: float) -> Floats:
    """Return the (n_blocks, 2) sums of each frame's hits and trials, in blocks of memories."""
    block = max(int(np.searchsorted(times, times[0] + _BLOCK * memory)), 1)
    n_blocks = max(len(hits) // block, 1)
    starts = np.arange(n_blocks) * len(hits) // n_blocks
    return np.add.reduceat(np.stack([hits, trials], axis=1).astype(float), starts)


def bootstrap(sums: Floats, rng: np.random.Generator) -> Rate:
    """Return hits over trials, with an interval from resampling whole blocks.

    Neighbouring frames share a detector's memory, and bins share waves, so only blocks of all
    bins that are several memories long are taken as independent.
    """
    sums = sums[sums[:, 1] > 0]
    value = sums[:, 0].sum() / sums[:, 1].sum() if len(sums) else np.nan
    if len(sums) < 2:
        return Rate(float(value), np.nan, np.nan)
    totals = rng.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), _RESAMPLES) @ sums
    low, high = np.quantile(totals[:, 0] / totals[:, 1], [0.025, 0.975])
    return Rate(float(value), float(low), float(high))


def roc(target_scores: Floats, clutter_scores: Floats) -> Roc | None:
    """Return the curve, or None unless there are scores of both kinds."""
    if not len(target_scores) or not len(clutter_scores):
        return None
    thresholds = np.r_[np.inf, np.unique(np.r_[target_scores, clutter_scores])[::-1]]
    alarms, hits = _reaching(clutter_scores, thresholds), _reaching(target_scores, thresholds)
    return Roc(alarms, hits, float(np.trapezoid(hits, alarms)))


def _reaching(scores: Floats, thresholds: Floats) -> Floats:
    return (len(scores) - np.searchsorted(np.sort(scores), thresholds)) / len(scores)


def five_bin_errors(scores: Floats, labels: Array) -> tuple[Floats, Floats]:
    """Return each frame's expected errors, and its scenes, in picking the target among five bins.

    The other four are drawn from the clutter bins of the same frame. Where a frame has fewer, they
    come from clutter at any time. A tie is an error.
    """
    errors, scenes = np.zeros((2, len(scores)))
    is_clutter = labels == CLUTTER
    pool = np.sort(scores[is_clutter])
    frames, bins = np.nonzero(labels == TARGET)
    if len(pool):
        score, n_clutter = scores[frames, bins], is_clutter.sum(axis=1)[frames]
        beaten = ((scores[frames] < score[:, None]) & is_clutter[frames]).sum(axis=1)
        alongside = comb(beaten, _RIVALS) / np.maximum(comb(n_clutter, _RIVALS), 1)
        any_time = (np.searchsorted(pool, score) / len(pool)) ** _RIVALS
        np.add.at(errors, frames, 1 - np.where(n_clutter >= _RIVALS, alongside, any_time))
        np.add.at(scenes, frames, 1)
    return errors, scenes


def first_detections(detected: Array, labels: Array, times: Floats) -> list[float]:
    """Return the seconds from each appearance of a target to its first detection, or infinity.

    A target that steps in from the next bin is not a new one.
    """
    targets, _ = label(labels == TARGET, np.ones((3, 3)))
    waits = []
    for number, box in enumerate(find_objects(targets), 1):
        hits = np.flatnonzero((detected[box] & (targets[box] == number)).any(axis=1))
        waits.append(times[box[0]][hits[0]] - times[box[0].start] if len(hits) else np.inf)
    return [float(wait) for wait in waits]
