"""Scoring pulses as they arrive."""

import numpy as np
from numpy.typing import ArrayLike

from apperceive.signals.perceptors.hierarchy import stream_groups
from apperceive.signals.perceptors.scorer import GroupScorer, Scorer
from apperceive.support.checks import Floats, as_numbers
from apperceive.support.threads import parallel_map

_WORTH_THREADS = 2048  # samples


class PerceptorStream:
    """Scores pulses as they arrive, in constant memory. A perceptor's `stream` makes one."""

    def __init__(self, scorer: Scorer, n_jobs: int | None) -> None:
        self._scorer, self._n_jobs = scorer, n_jobs
        self._groups: list[tuple[slice, GroupScorer]] = []

    def push(self, chunk: ArrayLike) -> Floats:
        """Return the log odds after each of (n_pulses, n_bins) pulses, or after one of (n_bins,).

        Until a whole frame has come they are the prior's. However the pulses are cut into chunks,
        the scores are those of one call of `running_scores`, to rounding.
        """
        if np.ndim(chunk) == 2 and not len(chunk):  # type: ignore[arg-type]
            return np.empty(np.shape(chunk))
        pulses = as_numbers(
            chunk, "chunk", shapes={2: "(n_pulses, n_bins)", 1: "(n_bins,)"}, gaps=True
        )
        self._scorer.intake.check(pulses, "chunk")
        streams = np.atleast_2d(pulses).T
        if not self._groups:
            groups = stream_groups(*streams.shape)
            self._groups = [(g, GroupScorer(self._scorer, g.stop - g.start)) for g in groups]
        if len(streams) != (n_bins := self._groups[-1][0].stop):
            raise ValueError(f"chunk must have {n_bins} bins, as before; got shape {pulses.shape}.")
        n_jobs = self._n_jobs if pulses.size >= _WORTH_THREADS else 1
        parts = parallel_map(lambda group: group[1](streams[group[0]]), self._groups, n_jobs)
        return np.concatenate(parts).T.reshape(pulses.shape)
