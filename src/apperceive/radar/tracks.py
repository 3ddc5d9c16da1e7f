"""Joining detections into tracks, which may move across bins."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from apperceive.radar.detector import Scores
from apperceive.radar.framing import Average
from apperceive.radar.recording import LIGHT_SPEED
from apperceive.radar.seas import X_BAND
from apperceive.radar.spectra import wrapped
from apperceive.support.checks import Array, Floats

Plot = tuple[float, float, float]  # time, fractional bin and Doppler
_SPILL = 2  # Bins over which one target may show, and move between two detections.
_DOPPLER_GATE = 70.0  # Hz at X band
_COAST = 2.0  # Seconds that a track outlives its last detection.
_POWER_MEMORY = 0.7  # seconds


@dataclass(frozen=True, eq=False)
class Track:
    """One target, at each frame in which it was detected.

    Attributes
    ----------
    id : int
        Counts from 0 in order of birth. The pieces of a streamed track share it.
    times, bins, doppler, scores : ndarray of shape (n_points,)
        Seconds, the range in fractional bins from 0, Hz, and the detector's scores.
    ranges : ndarray of shape (n_points,) or None
        Metres, if the recording gives its ranges.
    velocities : ndarray of shape (n_points,) or None
        m/s, with the sign of the Doppler, if the recording gives its carrier.
    """

    id: int
    times: Floats
    bins: Floats
    doppler: Floats
    scores: Floats
    ranges: Floats | None = None
    velocities: Floats | None = None

    @property
    def start(self) -> float:
        """The time of the first detection."""
        return float(self.times[0])

    @property
    def end(self) -> float:
        """The time of the last detection."""
        return float(self.times[-1])

    @property
    def bin(self) -> int:
        """The bin in which it spent the most frames."""
        return int(np.bincount(np.rint(self.bins).astype(int)).argmax())

    def columns(self) -> dict[str, Floats]:
        """Return what is known of each point, under names that state the units."""
        named = {
            "time_s": self.times,
            "bin": self.bins,
            "range_m": self.ranges,
            "doppler_hz": self.doppler,
            "velocity_m_s": self.velocities,
            "score": self.scores,
        }
        return {name: values for name, values in named.items() if values is not None}

    def summary(self) -> dict[str, Any]:
        """Return its span, its usual bin, its medians and its highest score."""
        medians = {name: float(np.median(values)) for name, values in self.columns().items()}
        del medians["time_s"], medians["bin"], medians["score"]
        span = {"id": self.id, "start": self.start, "end": self.end, "bin": self.bin}
        return span | medians | {"frames": len(self.times), "peak_score": float(self.scores.max())}


class Tracker:
    """Links frames as they come, and remembers only the tracks that are alive."""

    def __init__(self, prf: float, carrier: float | None, ranges: Floats | None) -> None:
        self.prf, self.carrier, self.ranges = prf, carrier, ranges
        self.gate = _DOPPLER_GATE * (carrier or X_BAND) / X_BAND
        self.alive: dict[int, Plot] = {}  # The last plot of each id.
        self.n_tracks = 0
        self.smoothed: Average | None = None

    def __call__(self, scores: Scores, detected: Array) -> tuple[Track, ...]:
        """Return the tracks through these frames, the longest first."""
        if not len(scores.times):
            return ()
        frames, peaks, places = self._plots(scores, detected)
        times, doppler = scores.times[frames], scores.doppler[frames, peaks]
        plots = zip(times.tolist(), places.tolist(), doppler.tolist(), strict=True)
        linked = (self._link(list(group)) for _, group in groupby(plots, itemgetter(0)))
        ids = np.fromiter(chain.from_iterable(linked), int)
        points = np.array([times, places, doppler, scores.scores[frames, peaks]])
        order = np.argsort(ids, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)
        tracks = [self._track(int(ids[g[0]]), *points[:, g]) for g in groups if len(g)]
        return tuple(sorted(tracks, key=lambda track: -len(track.times)))

    def _plots(self, scores: Scores, detected: Array) -> tuple[Array, Array, Floats]:
        """Return the frame, the bin and the fractional bin of each target's strongest detection."""
        frames, bins = np.nonzero(detected)
        around = np.clip(bins + np.arange(-_SPILL, _SPILL + 1)[:, None], 0, detected.shape[1] - 1)
        apart = self._apart(scores.doppler[frames, around], scores.doppler[frames, bins])
        same = detected[frames, around] & (apart < self.gate) & (around != bins)
        same[_SPILL] = True
        if scores.power is None:
            strength, weights = scores.scores[frames, around], same.astype(float)
        else:
            if self.smoothed is None:  # The first frame's middle is one hop from the start.
                self.smoothed = Average(_POWER_MEMORY / scores.times[0], 0 * scores.power[0])
            weights = same * (self.smoothed(scores.power.T).T[frames, around] + 1e-300)
            strength = weights * scores.scores[frames, around] ** 2
        is_peak = np.where(same, strength, -np.inf).argmax(axis=0) == _SPILL
        below, middle, above = weights[_SPILL - 1 : _SPILL + 2, is_peak]
        places = bins[is_peak] + (above - below) / (below + middle + above)
        return frames[is_peak], bins[is_peak], places

    def _apart(self, first: Any, second: Any) -> Any:
        return self.prf * abs(wrapped((first - second) / self.prf))

    def _link(self, plots: list[Plot]) -> list[int]:
        """Give each plot of one frame to the nearest track that is free, or to a new one."""
        time, pairs = plots[0][0], []
        self.alive = {key: last for key, last in self.alive.items() if time - last[0] <= _COAST}
        by_bin = defaultdict(list)
        for key, last in self.alive.items():
            by_bin[round(last[1])].append(key)
        for plot, (_, place, frequency) in enumerate(plots):
            for near in range(round(place) - _SPILL, round(place) + _SPILL + 1):
                for key in by_bin.get(near, ()):
                    then, was, had = self.alive[key]
                    cost = abs(place - was) + 2 * (self._apart(frequency, had) > self.gate)
                    if cost < _SPILL + 0.5:
                        pairs.append((cost + (time - then) / _COAST, plot, key))
        ids, taken = [-1] * len(plots), set()
        for _, plot, key in sorted(pairs):
            if ids[plot] < 0 and key not in taken:
                ids[plot] = key
                taken.add(key)
        for plot, point in enumerate(plots):
            if ids[plot] < 0:
                ids[plot], self.n_tracks = self.n_tracks, self.n_tracks + 1
            self.alive[ids[plot]] = point
        return ids

    def _track(self, key: int, times: Floats, bins: Floats, hz: Floats, scores: Floats) -> Track:
        ranges = self.ranges
        metres = None if ranges is None else np.interp(bins, np.arange(len(ranges)), ranges)
        speeds = None if self.carrier is None else hz * LIGHT_SPEED / (2 * self.carrier)
        return Track(key, times, bins, hz, scores, metres, speeds)
