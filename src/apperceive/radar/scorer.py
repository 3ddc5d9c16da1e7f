"""From the two filters' evidence to each frame's score, Doppler and power."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from apperceive.radar.detector import Scores
from apperceive.radar.engine import LEAST_STEPS, PERIOD, Engine
from apperceive.radar.evidence import Evidence
from apperceive.radar.framing import HOPS_PER_STEP, Backlog, hann
from apperceive.radar.hindsight import Hindsight, first_sightings, look_back
from apperceive.radar.interference import reference_tones
from apperceive.radar.recording import check_length
from apperceive.radar.significance import MEMORIES, Significance
from apperceive.radar.spectra import wrapped
from apperceive.support.arithmetic import squared
from apperceive.support.checks import Array, Floats, check_positive
from apperceive.support.jit import kernel

_STEADY_SHARE = 0.1  # Of the false alarms; the moving filter has the rest.
_DELAY = 11  # hops
_ASTRAY = 20  # cells
_CLEAR = 3.0  # At this score the moving filter's Doppler is taken, since it is the more prompt.


class Scorer:
    """Scores pulses as they come, whatever the chunks, in constant memory unless `revisable`.

    `start` makes the engine from the first pulses.
    """

    def __init__(
        self,
        start: Callable[[Array], Engine],
        prf: float,
        frame: int,
        n_bins: int,
        memory: float,
        *,
        revisable: bool,
    ) -> None:
        self.prf, self.hop, self.step, self.window = prf, frame // 2, 2 * frame, hann(frame)
        hops = check_positive(memory, "memory", or_zero=True) * prf / self.hop
        if hops > MEMORIES[-1]:
            longest = MEMORIES[-1] * self.hop / prf
            raise ValueError(f"memory must be at most {longest:.3g} s; got {memory}.")
        self.moving = Significance("moving", frame, max(hops, 1), 1)
        self.steady = Significance("steady", frame, max(hops, 1), HOPS_PER_STEP)
        self.start = start
        self.engine: Engine | None = None
        self.waiting: Array = np.empty((0, n_bins), np.complex64)
        self.pulses = Backlog(n_bins, np.complex64)
        self.steady_scores, self.steady_doppler = Backlog(n_bins, float), Backlog(n_bins, float)
        self.history: list[tuple[Floats, Floats]] | None = [] if revisable else None
        self.n_pulses = self.n_frames = 0

    def push(self, samples: Array) -> Scores:
        """Take (n_pulses, n_bins) raw pulses, and return the frames that they complete."""
        self.n_pulses += len(samples)
        return self._advance(samples)

    def finish(self) -> Scores:
        """Return the frames that were still waiting for later pulses."""
        check_length("", self.n_pulses, LEAST_STEPS * self.step, self.prf)
        self.engine = self.engine or self.start(self.waiting)
        n_missing = -len(self.waiting) % self.step + 2 * self.step
        return self._advance(np.full((n_missing, self.waiting.shape[1]), np.nan, np.complex64))

    def revise(self, scores: Scores) -> Scores:
        """Return all the frames of a finished stream, as they look in hindsight."""
        fast, slow = map(np.hstack, zip(*self.history or (), strict=True))
        moving = look_back(fast, self.moving)
        # Long frame j is centred on frame 4j - 1, and now stands for those on both sides of it.
        nearest = (np.arange(fast.shape[1]) + 2) // HOPS_PER_STEP
        steady = Hindsight(*(part[:, nearest] for part in look_back(slow, self.steady, blur=1)))
        has_line = moving.has_line | steady.has_line
        revised = np.where(
            has_line,
            np.maximum(*_priced(moving.with_line, steady.with_line)),
            np.maximum(*_priced(moving.without_line, steady.without_line)),
        )
        # In a line's first frames the filters may still have been following noise.
        first = first_sightings(has_line, scores.scores.T > _CLEAR).T
        later = np.take_along_axis(scores.doppler, first, axis=0)
        is_astray = abs(wrapped((scores.doppler - later) / self.prf)) * 4 * self.hop > _ASTRAY
        doppler = np.where(is_astray, later, scores.doppler)
        own = np.maximum(self.moving.worth(fast), self.steady.worth(slow)[:, nearest]).clip(0).T
        return replace(
            scores, scores=revised.T, doppler=doppler, prompt=scores.scores, evidence=own
        )

    def lasting_lines(self) -> Array:
        """Return the cells in which the pulses so far have held a lasting line."""
        assert self.engine is not None
        return reference_tones(self.engine.mean_contrasts)

    def _advance(self, samples: Array) -> Scores:
        pulses = np.concatenate([self.waiting, samples]) if len(self.waiting) else samples
        if self.engine is None and len(pulses) >= PERIOD * self.step:
            self.engine = self.start(pulses[: PERIOD * self.step])
        ready = len(pulses) // self.step * self.step if self.engine else 0
        self.waiting = pulses[ready:].copy()
        nothing = np.empty((0, pulses.shape[1]))
        parts = [Scores(np.empty(0), nothing, nothing, nothing, _DELAY * self.hop / self.prf)]
        if self.engine:
            parts += map(self._combine, self.engine.run(pulses[:ready]))
        return Scores.join(parts)

    def _combine(self, evidence: Evidence) -> Scores:
        """Give each frame the greater of the two filters' scores, and that filter's Doppler."""
        skip = int(not len(self.pulses))  # Frame k is centred on hop k + 1.
        self.steady_scores.add(self.steady(evidence.steady).repeat(HOPS_PER_STEP, 1)[:, skip:])
        self.steady_doppler.add(evidence.steady_doppler.repeat(HOPS_PER_STEP, 1)[:, skip:])
        self.pulses.add(evidence.corrected)
        count = min(evidence.moving.shape[1], self.n_pulses // self.hop - 1 - self.n_frames)
        if self.history is not None:
            self.history.append((evidence.moving[:, :count], evidence.steady))
        moving = self.moving(evidence.moving[:, :count])
        moving, steady = _priced(moving, self.steady_scores.take(count))
        scores = np.maximum(moving, steady)
        is_steady = (steady > moving) & ((moving < _CLEAR) | (steady > 2 * moving))
        cycles = np.where(
            is_steady, self.steady_doppler.take(count), evidence.moving_doppler[:, :count]
        )
        power = np.zeros(scores.shape)
        pulses = np.ascontiguousarray(self.pulses.take(count * self.hop, self.hop))
        _line_power(pulses, self.window, cycles, scores, power)
        times = (self.n_frames + 1 + np.arange(count)) * self.hop / self.prf
        self.n_frames += count
        return Scores(times, scores.T, cycles.T * self.prf, power.T)


def _priced(moving: Floats, steady: Floats) -> tuple[Floats, Floats]:
    """Return the two filters' scores less the price of two tries, the first no lower than 0."""
    return np.maximum(moving + math.log10(1 - _STEADY_SHARE), 0), steady + math.log10(_STEADY_SHARE)


@kernel
def _line_power(
    pulses: Array, window: Array, cycles: Floats, scores: Floats, power: Floats
) -> None:
    """Find the power at each frame's Doppler."""
    for index in range(len(pulses)):
        for frame in range(cycles.shape[1]):
            if scores[index, frame] > 1:  # The rest will not be in any track.
                angle = -2 * np.pi * cycles[index, frame]
                turn, phase, total = complex(np.cos(angle), np.sin(angle)), 1 + 0j, 0j
                x = pulses[index, frame * len(window) // 2 :]
                for t in range(len(window)):
                    total += window[t] * x[t] * phase
                    phase *= turn
                power[index, frame] = squared(total)
