"""Joining detections into tracks, which may move across bins."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from apperceive.radar.detector import MEMORY, Scores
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
# A track's outer frames must show a share of the threshold, and a bounded share of the evidence
# just inside them. That share is less at the start, which the scores seldom overrun.
_THRESHOLD_SHARE, _START_SHARE, _END_SHARE, _MOST_ASKED = 0.6, 0.07, 0.3, 8.0
_OVERRUN = 4.0  # The most memories by which scores outlast a target, and so the most that is cut.


@dataclass(frozen=True, eq=False)
class Track:
    """One target, at each frame in which it was detected, from its first sign to its last.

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

    def __init__(
        self, prf: float, carrier: float | None, ranges: Floats | None, memory: float = MEMORY
    ) -> None:
        self.overrun = _OVERRUN * max(memory, MEMORY)
        self.prf, self.carrier, self.ranges = prf, carrier, ranges
        self.gate = _DOPPLER_GATE * (carrier or X_BAND) / X_BAND
        self.alive: dict[int, Plot] = {}  # The last plot of each id.
        self.n_tracks = 0
        self.smoothed: Average | None = None

    def __call__(self, scores: Scores, threshold: float) -> tuple[Track, ...]:
        """Return the tracks through the frames that score above `threshold`, the longest first."""
        if not len(scores.times):
            return ()
        frames, peaks, places = self._plots(scores, scores.scores > threshold)
        times, doppler = scores.times[frames], scores.doppler[frames, peaks]
        plots = zip(times.tolist(), places.tolist(), doppler.tolist(), strict=True)
        linked = (self._link(list(group)) for _, group in groupby(plots, itemgetter(0)))
        ids = np.fromiter(chain.from_iterable(linked), int)
        points = np.array([times, places, doppler, scores.scores[frames, peaks]])
        order = np.argsort(ids, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)
        if scores.evidence is not None and len(ids):
            evidence = scores.evidence[frames, peaks]
            floor = _THRESHOLD_SHARE * threshold
            groups = [g[self._shown(evidence[g], times[g], scores.times, floor)] for g in groups]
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

    def _shown(self, evidence: Floats, times: Floats, frames: Floats, floor: float) -> slice:
        """Return a track's points without those at each end that only the scores' memory flags.

        `frames` are the times of all frames. A track seen just short of their end reaches it.
        """

        def n_kept(values: Floats, when: Floats, edge: float, share: float) -> int:
            recent = Average(MEMORY / frames[0], np.zeros(1))(values[None])[0]
            sums = np.cumsum(values - floor - np.minimum(share * recent, _MOST_ASKED))
            last = int(np.where(abs(when[-1] - when) < self.overrun, sums, -np.inf).argmax())
            return len(when) if when[-1] == edge and abs(edge - when[last]) < _COAST else last + 1

        stop = n_kept(evidence, times, frames[-1], _END_SHARE)
        count = n_kept(evidence[:stop][::-1], times[:stop][::-1], frames[0], _START_SHARE)
        return slice(stop - count, stop)

    def _track(self, key: int, times: Floats, bins: Floats, hz: Floats, scores: Floats) -> Track:
        ranges = self.ranges
        metres = None if ranges is None else np.interp(bins, np.arange(len(ranges)), ranges)
        speeds = None if self.carrier is None else hz * LIGHT_SPEED / (2 * self.carrier)
        return Track(key, times, bins, hz, scores, metres, speeds)
