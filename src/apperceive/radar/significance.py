"""Turning averaged evidence into -log10 of the chance that clutter alone gives as much.

Flattened clutter scores like white noise, whose quantiles are stored in noise_scores.json.
`python -m benchmarks.radar_thresholds` writes that file, and must run after any change to the
filters, the whitening or the contrasts.
"""

import json
from copy import copy
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from apperceive.support.checks import Floats
from apperceive.support.jit import kernel

TABLE_FILE = "noise_scores.json"
LEVELS = (0.01, 0.301, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0)  # -log10 of the chance
FRAMES = (32, 64, 128, 256, 512, 1024, 4096, 16384)  # pulses
MEMORIES = (1, 2, 4, 8, 16, 32, 64, 128, 256)  # hops
_OPENING = 1.5  # Memories, after which the average has 95% of its final variance.
_LONGEST_OPENING = 24  # Hops, all of which come with the first evidence.
# Evidence over this many times the table's span is forgotten this many times as fast. Otherwise a
# strong target would stay detected for five memories after it had gone.
_AMPLE, _HASTE = 3.0, 4.0
_USUAL_SCORE = 3.0  # The default threshold.


@cache
def _table() -> Any:
    return json.loads(resources.files("apperceive.radar").joinpath(TABLE_FILE).read_text())


@cache
def noise_quantiles(kind: str, frame: int, memory: float) -> Floats:
    """Return the average evidence that white noise exceeds with each chance of `LEVELS`."""
    stored = np.array([_table()[str(length)][kind] for length in FRAMES])
    terms = np.concatenate([stored[..., :1], np.log(np.diff(stored))], axis=-1)
    lowest, *log_gaps = _interpolate(_interpolate(terms, FRAMES, frame), MEMORIES, memory)
    return np.cumsum([lowest, *np.exp(log_gaps)])


def _interpolate(rows: Floats, grid: tuple[int, ...], at: float) -> Floats:
    """Follow the line, in the logarithm of `at`, through the nearest two rows."""
    k = int(np.clip(np.searchsorted(grid, at), 1, len(grid) - 1))
    share = np.log(at / grid[k - 1]) / np.log(grid[k] / grid[k - 1])
    return rows[k - 1] + share * (rows[k] - rows[k - 1])


class Significance:
    """Averages the evidence of the "moving" or "steady" filter, which comes every `stride` hops."""

    def __init__(self, kind: str, frame: int, hops: float, stride: int) -> None:
        self.quantiles, self.memory = noise_quantiles(kind, frame, hops), hops / stride
        self.opening = int(min(_OPENING * hops, _LONGEST_OPENING) / stride)
        self.median = self.quantiles[1]
        self.ample = self.median + _AMPLE * (self.quantiles[-1] - self.median)
        self.latest: Floats | None = None

    def __call__(self, evidence: Floats) -> Floats:
        """Return the score after each new entry of a stream of (n_bins, n) evidence.

        The opening entries have too little past, and are judged together.
        """
        means = self.averages(evidence, self.latest)
        if means.size:
            opening = means[:, : self.opening if self.latest is None else 0]
            self.latest, opening[:] = means[:, -1].copy(), opening[:, -1:]
        return self.scores(means)

    def afresh(self) -> "Significance":
        """Return the same with no past."""
        fresh = copy(self)
        fresh.latest = None
        return fresh

    def averages(self, evidence: Floats, start: Floats | None = None) -> Floats:
        """Return the average after each entry, from `start` or else from the median of noise."""
        means = evidence.copy()
        start = np.full(len(means), self.median) if start is None else start
        _remember(means, 1 / self.memory, self.ample, start)
        return means

    def scores(self, means: Floats) -> Floats:
        """Return the significance of averages. Beyond the table the tail is linear."""
        before, last = self.quantiles[-2:]
        beyond = np.maximum(means - last, 0) * (LEVELS[-1] - LEVELS[-2]) / (last - before)
        return np.interp(means, self.quantiles, LEVELS) + beyond

    def worth(self, evidence: Floats) -> Floats:
        """Return about what each entry would score if it lasted, on a scale that is linear."""
        return _USUAL_SCORE * (evidence - self.median) / (self.level(_USUAL_SCORE) - self.median)

    def level(self, score: float) -> float:
        """Return the average that has this score."""
        return float(np.interp(score, LEVELS, self.quantiles))


@kernel
def _remember(values: Floats, rate: float, ample: float, start: Floats) -> None:
    weight, surplus_weight = -np.expm1(-rate), np.exp(-rate) - np.exp(-_HASTE * rate)
    for index in range(len(values)):
        mean = start[index]
        for t in range(values.shape[1]):
            mean += weight * (values[index, t] - mean) - surplus_weight * max(mean - ample, 0.0)
            values[index, t] = mean
