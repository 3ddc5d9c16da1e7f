"""Detecting targets in sea clutter without labels."""

from dataclasses import astuple

import numpy as np

from apperceive import radar
from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.seas import Seas
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Bars, Chart, Curves
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array

_PFA, _SCRS = 1e-2, range(-30, 11, 5)


def _detector(method: str) -> str | radar.Detector:
    return radar.BayesDetector(n_jobs=1) if method == "bayes" else method


def rates(seas: Seas, method: str, rng: np.random.Generator) -> list[Estimate]:
    """Return the detection and false-alarm rates of a detector that sets its own threshold."""
    recordings = (each.read().select(bins=[each.target, *each.clutter]) for each in seas.stares)
    truth = [radar.Sighting(each.name, 0) for each in seas.stares]
    found = radar.evaluate(
        recordings, truth, method=_detector(method), pfa=_PFA, split="none", random_state=rng
    ).pooled
    shares = 100 * np.array([astuple(found.detection_rate), astuple(found.false_alarm_rate)])
    return [Estimate(value, low, high, len(truth)) for value, low, high in shares.tolist()]


def sensitivity(seas: Seas, method: str, repeat: int, seed: int) -> Array:
    """Return the share detected of targets added inside the clutter's band, at each power."""
    (stare,) = seas.stares
    clutter = stare.read().select(bins=[stare.clutter[-1 - repeat % len(stare.clutter)]])
    found = radar.measure_sensitivity(
        clutter,
        None,
        _PFA,
        method=_detector(method),
        scrs_db=_SCRS,
        random_state=seed,
    )
    return 100 * found.rates[:, 0]


@experiment("ours", "detection", "Detection without labels")
def without_labels(setup: Setup) -> Steps[Outcome]:
    """Compare the default detector with the classic ones."""
    seas, methods = setup.seas, setup.size(("bayes", "ca-cfar", "td"), radar.METHODS)
    places, repeats = range(len(seas.stares))[: setup.size(4, None)], range(setup.size(3, 8))
    results = yield [setup.task(f"Rates of {m}", rates, seas=seas, method=m) for m in methods] + [
        setup.task(
            f"Adding targets, {m}",
            sensitivity,
            seas=seas.only(k),
            method=m,
            repeat=r,
            seed=setup.seed_of(r),
        )
        for m in methods
        for k in places
        for r in repeats
    ]
    hits, alarms = zip(*results[: len(methods)], strict=True)
    curves = np.reshape(results[len(methods) :], (len(methods), len(places) * len(repeats), -1))
    means = curves.mean(axis=2)
    rival = 1 + int(means[1:].mean(axis=1).argmax())
    claims = [
        Claim(
            "It finds the targets", "Target frames flagged (%)", hits[0], low=90, scaled_down=False
        ),
        Claim(
            "It keeps near the false-alarm rate asked for",
            f"Clutter frames flagged (%), for {100 * _PFA:g} asked",
            alarms[0],
            high=200 * _PFA,
            scaled_down=False,
        ),
        Claim(
            "It finds weaker targets than the classic detectors",
            f"Added targets detected, over all powers: bayes minus {methods[rival]} (points)",
            Estimate.of_repeats((means[0] - means[rival]).reshape(len(places), -1)),
            low=0,
        ),
    ]
    method = (
        "No detector is told which bins hold a target; each sets its own threshold and remembers "
        "two seconds. Then bobbing targets are added to a bin of clutter, at its own Doppler, with "
        f"thresholds from the first half of that bin, {len(repeats)} times a recording."
    )
    series = {"Of targets": hits, "Of clutter": alarms}
    charts: list[Chart] = [
        Bars(
            "The recordings as they are",
            "A good detector flags nearly all of a target's frames, and 1% of the clutter's.",
            "Frames flagged (%)",
            {name: dict(zip(methods, each, strict=True)) for name, each in series.items()},
        ),
        Curves(
            "Added targets",
            "The mean over the recordings. A curve further left finds weaker targets.",
            "Signal-to-clutter ratio (dB)",
            _SCRS,
            "Frames detected (%)",
            {"": dict(zip(methods, curves.mean(axis=1), strict=True))},
        ),
    ]
    return Outcome(method, seas.description, claims, charts)
