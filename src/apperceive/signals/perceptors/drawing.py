"""Drawing windows of samples from labelled streams."""

import math
from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from apperceive.signals.perceptors.examples import Examples
from apperceive.signals.perceptors.intake import Intake
from apperceive.support.checks import Array

_MOST_PLACES = 2**20


class Windows:
    """Draws windows from examples. None holds `silence` samples in a row that are zero or missing.

    They are `length` long, or shorter if the streams are, or if none so long is free of silence.
    """

    def __init__(
        self, examples: Examples, intake: Intake, length: int, shortest: int, silence: int | None
    ) -> None:
        self.examples, self.intake = examples, intake
        n_streams, n_pulses = examples.samples.shape
        self.length = min(length, n_pulses)
        self._usable = np.ones((n_streams, n_pulses - self.length + 1), bool)
        if silence:
            heard = _slide(maximum_filter1d, abs(examples.samples) > 0, silence)
            self._usable = _slide(minimum_filter1d, heard, self.length - silence + 1)
            while self.length > shortest and not self._usable.any():
                self.length = max(self.length // 2, shortest)
                self._usable = _slide(minimum_filter1d, heard, self.length - silence + 1)
        self._places: dict[int | None, Array] = {}

    def draw(self, count: int, rng: np.random.Generator, label: int | None = None) -> Array:
        """Return (count, length) samples that end on this label, or on any."""
        if label not in self._places:
            self._places[label] = self._find(label)
        streams, starts = np.divmod(rng.choice(self._places[label], count), self._usable.shape[1])
        pulses = starts[:, None] + np.arange(self.length)
        return self.intake(self.examples.samples[streams[:, None], pulses])

    def pairs(self, count: int, rng: np.random.Generator) -> Array:
        """Return windows with a target and without, in turn."""
        drawn = np.stack([self.draw(count // 2, rng, label) for label in (1, 0)], axis=1)
        return drawn.reshape(-1, self.length)

    def _find(self, label: int | None) -> Array:
        ends = self.examples.labels[:, self.length - 1 :]
        places = np.flatnonzero(self._usable if label is None else self._usable & (ends == label))
        if not len(places):
            kind = {None: "", 0: " without a target", 1: " with a target"}[label]
            raise ValueError(
                f"The examples hold too few runs of {self.length} pulses{kind} that are free of "
                "silence (a kernel's length of zeros or gaps). Give more, or set "
                "gain_invariant=False if zeros are part of the signal."
            )
        return places[:: math.ceil(len(places) / _MOST_PLACES)].copy()


def _slide(extreme: Callable[[Array, int], Array], mask: Array, size: int) -> Array:
    """Apply a running maximum or minimum to the whole windows along each stream."""
    return extreme(mask, size)[:, size // 2 : mask.shape[1] - (size - 1) // 2]


def whitener(patches: Array) -> Array:
    """Return the matrix that halves, in decibels, the spread of (n, kernel) windows' spectrum."""
    norms = np.linalg.norm(patches, axis=1, keepdims=True)
    unit = patches / np.where(norms > 0, norms, 1)
    powers, axes = np.linalg.eigh(unit.conj().T @ unit / len(unit))
    return (axes * np.maximum(powers, 1e-6) ** -0.25) @ axes.conj().T
