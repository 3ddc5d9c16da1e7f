"""Running the bins' filters over a stream of pulses, in step and on several threads."""

import math
from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from apperceive.radar.calm import sea_depths
from apperceive.radar.correction import measure_imbalance
from apperceive.radar.evidence import Background, BinGroup, Evidence
from apperceive.radar.interference import receiver_tones, spread
from apperceive.radar.whitening import shared_lines
from apperceive.support.checks import Array
from apperceive.support.threads import blocks, n_threads, parallel_map

PERIOD = 16  # Steps: the first period is learnt from, and the bins are compared after each.
LEAST_STEPS = 4
_GROUP_SAMPLES = 2**16  # What one thread takes at a time, so that its arrays stay in the cache.


class Engine:
    """The groups of bins, started on the first (n_pulses, n_bins) raw pulses.

    `known_tones` marks cells of the long frames that are to be ignored in every bin.
    """

    def __init__(
        self,
        first: Array,
        frame: int,
        prf: float,
        n_jobs: int | None,
        known_tones: Array | bool = False,
    ) -> None:
        self.step, self.n_jobs, self.known_tones = 2 * frame, n_jobs, known_tones
        self.n_steps = 0
        n_bins, threads = first.shape[1], n_threads(n_jobs)
        largest = max(_GROUP_SAMPLES // (PERIOD * self.step), 1)
        n_groups = threads * math.ceil(n_bins / (threads * largest))
        self.bins = blocks(n_bins, math.ceil(n_bins / n_groups))
        power = measure_imbalance(first).power.max()
        scale = 2.0 ** -round(math.log2(power) / 2) if power else 1.0
        self.groups = parallel_map(
            lambda bins: BinGroup(first[:, bins].T, frame, prf, scale), self.bins, n_jobs
        )
        self._compare_bins()

    def run(self, pulses: Array) -> Iterator[Evidence]:
        """Take whole steps of raw pulses, and yield the evidence a few steps at a time."""
        most = max(16 * _GROUP_SAMPLES // self.step, 2)
        while len(pulses):
            count = min(len(pulses) // self.step, PERIOD - self.n_steps % PERIOD, most)
            now, pulses = np.split(pulses, [count * self.step])
            yield self._advance(now)
            self.n_steps += count
            if self.n_steps % PERIOD == 0:
                self._compare_bins()

    def _advance(self, pulses: Array) -> Evidence:
        def advance(index: int) -> Evidence:
            return self.groups[index].advance(pulses[:, self.bins[index]].T, self.known[index])

        parts = parallel_map(advance, range(len(self.groups)), self.n_jobs)
        names = [field.name for field in fields(Evidence)]
        return Evidence(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))

    def _compare_bins(self) -> None:
        means = np.concatenate([group.tones.close_period() for group in self.groups], axis=1)
        echoes = np.hstack([group.echoes.means.close_period() for group in self.groups])
        shared = shared_lines(np.vstack([group.whitener.sea.level for group in self.groups]))
        self.mean_contrasts = means[0]
        wide, narrow = spread(receiver_tones(*means) | self.known_tones, means[0])
        depths = sea_depths(echoes)
        self.known = [Background(wide[k], narrow[k], depths[k], shared) for k in self.bins]
