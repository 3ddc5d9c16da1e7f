"""How weak a target can be found, measured by adding targets to recorded clutter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from apperceive.radar import metrics
from apperceive.radar.correction import correct
from apperceive.radar.detection import as_detector
from apperceive.radar.detector import Detector, check_pfa, empirical_threshold
from apperceive.radar.recording import Recording, as_recording
from apperceive.radar.seas import X_BAND
from apperceive.radar.spectra import mean_doppler
from apperceive.radar.targets import Target, target_echo
from apperceive.support.checks import Array, Floats, Seed, as_generator, as_numbers
from apperceive.support.progress import stage

SCRS_DB = tuple(range(-50, 19, 4))
_FLOAT = Target()
_SETTLING = 2  # memories


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """A detector's rate of detection against a target's strength and Doppler.

    Attributes
    ----------
    method : str
    scrs_db, dopplers : ndarray of shape (n_scrs,) and (n_dopplers,)
        Signal-to-clutter ratios, and mean Dopplers in Hz.
    rates, low, high : ndarray of shape (n_scrs, n_dopplers)
        The share of frames detected, and its 95% interval.
    false_alarm_rate : Rate
        On the same clutter without a target.
    """

    method: str
    scrs_db: Floats
    dopplers: Floats
    rates: Floats
    low: Floats
    high: Floats
    false_alarm_rate: metrics.Rate

    def needed(self, rate: float = 0.9) -> Floats:
        """Return for each Doppler the ratio in dB that first gives `rate`, or infinity."""
        found = np.full(len(self.dopplers), np.inf)
        for index, rates in enumerate(self.rates.T):
            if (rates >= rate).any():
                first = int(np.argmax(rates >= rate))
                span = slice(max(first - 1, 0), first + 1)
                found[index] = np.interp(rate, rates[span], self.scrs_db[span])
        return found


def measure_sensitivity(
    clutter: Recording | ArrayLike,
    prf: float | None = None,
    pfa: float = 1e-2,
    *,
    method: str | Detector = "bayes",
    target: Target = _FLOAT,
    scrs_db: Sequence[float] = SCRS_DB,
    dopplers: Sequence[float] | None = None,
    random_state: Seed = 0,
) -> Sensitivity:
    """Add a target to the second half of each bin of clutter, and count its detections.

    The first half is the detector's reference, and its scores set the threshold.

    Parameters
    ----------
    clutter : Recording or array-like
        Without targets.
    prf, pfa, method
        As for `detect`.
    target : Target
        Its bobbing and fading are used. The default bobs and fades like the IPIX sphere.
    scrs_db : sequence of float
        The target's mean power over that of its bin, in rising order.
    dopplers : sequence of float, optional
        In Hz. By default the clutter's centre, and the frequency furthest from it.
    random_state : int, Generator or None
        The same seed gives every method the same targets.
    """
    detector, pfa, rng = as_detector(method), check_pfa(pfa), as_generator(random_state)
    raw = as_recording(clutter, prf)
    whole = Recording(
        correct(raw), raw.rate, raw.carrier, name=f"Half of {raw.name or 'the clutter'}"
    )
    half = whole.n_pulses // 2
    known, test = whole.select(slice(half)), whole.select(slice(half, None))
    threshold = empirical_threshold(detector.score(known, known).scores, pfa)
    ratios = np.sort(as_numbers(scrs_db, "scrs_db", shapes={1: "(n_scrs,)"}).real)
    hertz = band_dopplers(whole) if dopplers is None else np.array(dopplers, float, ndmin=1)
    echoes = [_echoes(test, replace(target, doppler=doppler), rng) for doppler in hertz]
    levels = np.std(whole.samples, axis=0, dtype=complex).real

    def flagged(samples: Array) -> metrics.Rate:
        # One bin at a time, since the same line in every bin would pass for the receiver's.
        alone = [detector.score(replace(test, samples=column), known) for column in samples.T]
        times, memory = alone[0].times, metrics.time_scale(detector)
        settled = times >= min(_SETTLING * memory, times[-1] / 2)
        hits = np.mean([found.scores[settled, 0] > threshold for found in alone], axis=0)
        return metrics.bootstrap(metrics.block_sums(hits, np.ones_like(hits), times, memory), rng)

    table = np.empty((len(ratios), len(hertz), 3))
    with stage("Injecting targets", table.size // 3) as advance:
        for row, column in np.ndindex(table.shape[:2]):
            rate = flagged(test.samples + levels * 10 ** (ratios[row] / 20) * echoes[column])
            table[row, column] = rate.value, rate.low, rate.high
            advance()
    rates, low, high = table.transpose(2, 0, 1)
    return Sensitivity(detector.name, ratios, hertz, rates, low, high, flagged(test.samples))


def band_dopplers(recording: Recording) -> Floats:
    """Return the centre of corrected clutter's band, and a Doppler 0.4 PRF from it."""
    centre = mean_doppler(recording.samples)
    return np.round(recording.rate * np.array([centre, centre - np.copysign(0.4, centre)]), 1)


def _echoes(clutter: Recording, target: Target, rng: np.random.Generator) -> Array:
    """Return a separate target of unit power for each bin."""
    lone = replace(target, bin=0, scr_db=0.0, drift=0.0, start=0.0, end=np.inf)
    radar = (clutter.n_pulses, 1, clutter.rate, clutter.carrier or X_BAND)
    return np.hstack([target_echo(lone, *radar, rng) for _ in range(clutter.n_bins)])
