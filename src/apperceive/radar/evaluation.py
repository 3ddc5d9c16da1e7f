"""Scoring a detector against the truth, in ways that do not let the truth reach it."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from apperceive.radar import metrics
from apperceive.radar.detection import as_detector
from apperceive.radar.detector import Detector, check_pfa, empirical_threshold
from apperceive.radar.metrics import Rate, Roc
from apperceive.radar.recording import Recording
from apperceive.radar.truth import CLUTTER, DARTMOUTH, TARGET, Sighting, label_frames, sightings_in
from apperceive.support.checks import Array, Floats, Seed, as_generator, check_choice

SPLITS = ("time", "recording", "none")
TRAINING_SHARE = 90_000 / 131_072  # As in Amiri (2014, section 6.4.1).
_GAP, _SETTLING = 2, 5  # memories


@dataclass(frozen=True, eq=False)
class Performance:
    """A detector's figures on the test frames of one recording, or of all.

    Attributes
    ----------
    name : str
    threshold : float
        NaN for all recordings together, which each have their own.
    detection_rate, false_alarm_rate : Rate
        The shares of target frames, and of clutter frames, above the threshold.
    five_bin_error : Rate
        How often the target's bin does not outscore four bins of clutter.
    first_detection : float
        The median seconds from a target's appearance until a detection is known. It is infinite
        if most were never detected, and is taken over the whole recording.
    roc : Roc or None
        Of the test frames. Unlike the rates above, a point on it is chosen with their labels.
    """

    name: str
    threshold: float
    detection_rate: Rate
    false_alarm_rate: Rate
    five_bin_error: Rate
    first_detection: float
    roc: Roc | None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The figures of one detector for each recording, and for all together."""

    method: str
    pfa: float
    split: str
    recordings: tuple[Performance, ...]
    pooled: Performance


@dataclass(frozen=True, eq=False)
class Trial:
    """One recording's scores and labels, and once they are known its threshold and test frames."""

    name: str
    times: Floats
    scores: Floats
    prompt: Floats  # The scores as they stood after the delay.
    labels: Array
    delay: float
    threshold: float = np.nan
    test: slice | None = None


def evaluate(
    recordings: Recording | Iterable[Recording],
    truth: Iterable[Sighting] = DARTMOUTH,
    *,
    method: str | Detector = "bayes",
    pfa: float = 1e-2,
    split: str = "time",
    random_state: Seed = 0,
) -> Evaluation:
    """Measure a detector, which sees neither a recording's name nor the order of its bins.

    Parameters
    ----------
    recordings : Recording or iterable of Recording
        Each is held only while it is scored.
    truth : iterable of Sighting
        It must speak of every recording. By default, that of the 14 IPIX Dartmouth files.
    method : str or Detector
    pfa : float
    split : {"time", "recording", "none"}
        Where the threshold comes from. With "time", the clutter of each recording's first 69%,
        and the test starts two memories after that. With "recording", the clutter of the other
        recordings. With "none", the detector sets its own, without labels, as in `detect`.
    random_state : int, Generator or None
        For the order of the bins and the bootstrap.
    """
    detector, pfa, rows = as_detector(method), check_pfa(pfa), list(truth)
    check_choice(split, "split", SPLITS)
    rng = as_generator(random_state)
    seed = random_state if isinstance(random_state, int) else int(rng.integers(2**63))
    recordings = [recordings] if isinstance(recordings, Recording) else recordings
    trials = [run_trial(recording, rows, detector, pfa, split, seed) for recording in recordings]
    return pool_trials(trials, detector, pfa, split, seed)


def run_trial(
    recording: Recording,
    truth: Sequence[Sighting],
    detector: Detector,
    pfa: float,
    split: str,
    seed: int,
) -> Trial:
    """Do the part of `evaluate` that needs one recording, and does not depend on the others."""
    rng = np.random.default_rng([seed, zlib.crc32(ascii(recording.name).encode())])
    trial = _run(detector, recording, truth, pfa if split == "none" else None, rng)
    gap = _GAP * metrics.time_scale(detector)
    return _split_in_time(trial, pfa, gap) if split == "time" else trial


def pool_trials(
    trials: Sequence[Trial], detector: Detector, pfa: float, split: str, seed: int
) -> Evaluation:
    """Do the rest of `evaluate`."""
    rng, memory = np.random.default_rng(seed), metrics.time_scale(detector)
    if len(trials) < 1 + (split == "recording"):
        needed = "two recordings" if split == "recording" else "one recording"
        raise ValueError(f"The split {split!r} needs at least {needed}; got {len(trials)}.")
    if split == "recording":
        trials = [_hold_out(trial, trials, pfa) for trial in trials]
    each = tuple(_measure(trial.name, [trial], memory, rng) for trial in trials)
    pooled = _measure("all", trials, memory, rng)
    return Evaluation(detector.name, pfa, split, each, pooled)


def truth_of(name: str, truth: Iterable[Sighting]) -> list[Sighting]:
    """Return a recording's rows of the truth, which must have some."""
    if rows := sightings_in(truth, name):
        return rows
    raise ValueError(
        f"The truth says nothing of {name or 'a recording with no name'}. Give a CSV file of "
        "file,bin,start,end,guard_bins with --truth; a row with an empty bin marks clutter alone."
    )


def _run(
    detector: Detector,
    recording: Recording,
    truth: Sequence[Sighting],
    own_pfa: float | None,
    rng: np.random.Generator,
) -> Trial:
    rows, order = truth_of(recording.name, truth), rng.permutation(recording.n_bins)
    blind = Recording(recording.samples[:, order], recording.rate, recording.carrier)
    found = detector.score(blind)
    threshold = np.nan if own_pfa is None else detector.threshold(own_pfa, found, blind)
    settling = _SETTLING * metrics.time_scale(detector)
    labels = label_frames(rows, found.times, recording.n_bins, settling)
    prompt = found.scores if found.prompt is None else found.prompt
    scores, prompt = (each[:, np.argsort(order)] for each in (found.scores, prompt))
    return Trial(recording.name, found.times, scores, prompt, labels, found.delay, threshold)


def _split_in_time(trial: Trial, pfa: float, gap: float) -> Trial:
    cut = round(TRAINING_SHARE * len(trial.times))
    first = int(np.searchsorted(trial.times, trial.times[cut - 1] + gap))
    if first >= len(trial.times):
        raise ValueError(
            f"{trial.name} is too short to split by time: it needs over "
            f"{gap / (1 - TRAINING_SHARE):.0f} s. Use --split recording or --split none."
        )
    clutter = trial.scores[:cut][trial.labels[:cut] == CLUTTER]
    return replace(_calibrated(trial, clutter, pfa), test=slice(first, None))


def _hold_out(trial: Trial, trials: Sequence[Trial], pfa: float) -> Trial:
    others = [other.scores[other.labels == CLUTTER] for other in trials if other.name != trial.name]
    return _calibrated(trial, np.concatenate([[], *others]), pfa)


def _calibrated(trial: Trial, clutter: Floats, pfa: float) -> Trial:
    if not len(clutter):
        raise ValueError(
            f"The truth leaves no clutter outside the test of {trial.name} to set a threshold "
            "from. Use --split none, in which the detector sets its own."
        )
    return replace(trial, threshold=empirical_threshold(clutter, pfa))


def _measure(
    name: str, trials: Sequence[Trial], memory: float, rng: np.random.Generator
) -> Performance:
    sums, margins, waits = [], [], []
    for trial in trials:
        test = trial.test or slice(None)
        detected = trial.scores > trial.threshold
        scores, labels = trial.scores[test], trial.labels[test]
        kinds = (labels == TARGET, labels == CLUTTER)
        counts = [((detected[test] & kind).sum(axis=1), kind.sum(axis=1)) for kind in kinds]
        counts.append(metrics.five_bin_errors(scores, labels))
        sums.append([metrics.block_sums(*pair, trial.times, memory) for pair in counts])
        margins.append([scores[kind] - trial.threshold for kind in kinds])
        firsts = metrics.first_detections(trial.prompt > trial.threshold, trial.labels, trial.times)
        waits += [wait + trial.delay for wait in firsts]
    hits, alarms, errors = (
        metrics.bootstrap(np.concatenate(kind), rng) for kind in zip(*sums, strict=True)
    )
    curve = metrics.roc(*(np.concatenate(kind) for kind in zip(*margins, strict=True)))
    wait = float(np.median(waits)) if waits else np.nan
    threshold = trials[0].threshold if len(trials) == 1 else np.nan
    return Performance(name, threshold, hits, alarms, errors, wait, curve)
