"""Labelled streams: checking them, holding some out, and drawing windows to learn from.

Every bin of every example is a stream of its own, so that a bin's position cannot be learnt.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from apperceive.signals.perceptors.intake import Centring, Intake
from apperceive.support.checks import Array, as_numbers

UNKNOWN = -1
_HELD_OUT = 0.2
_ENOUGH_STREAMS = 32  # Of each class; longer streams are cut to make as many.
_MOST_PLACES = 2**20
_MOST_MIXED = 2.0  # The amplitude of added background, relative to the window's.
_DETUNING = 0.005  # The standard deviation of a shift in frequency, in cycles a pulse.


def as_streams(X: ArrayLike, frame: int, name: str = "X") -> tuple[Array, tuple[int, int, int]]:
    """Return (n_examples·n_bins, n_pulses) samples, and the shape that they had."""
    samples = as_numbers(X, name, shapes={3: "(n_examples, n_pulses, n_bins)"}, gaps=True)
    n_examples, n_pulses, n_bins = samples.shape
    if n_pulses < frame:
        raise ValueError(
            f"{name} must have shape (n_examples, n_pulses, n_bins) with at least {frame} pulses, "
            f"which is one frame; got {samples.shape}."
        )
    return samples.swapaxes(1, 2).reshape(-1, n_pulses), (n_examples, n_pulses, n_bins)


def as_labels(y: ArrayLike, shape: tuple[int, int, int]) -> Array:
    """Return 1, 0 or UNKNOWN for each pulse of each stream."""
    n_examples, n_pulses, n_bins = shape
    forms = {1: (n_examples,), 2: (n_examples, n_bins), 3: shape}
    labels = as_numbers(y, "y", shapes={n: str(form) for n, form in forms.items()}, gaps=True)
    if labels.shape != forms[labels.ndim]:
        raise ValueError(
            f"y must hold each example's bin, of shape {forms[1]}, or be a mask of shape "
            f"{forms[2]} or {forms[3]}; got {labels.shape}."
        )
    if labels.ndim == 1:
        if (wrong := ~np.isin(labels, np.arange(-1, n_bins))).any():
            raise ValueError(
                f"y must hold bins from 0 to {n_bins - 1}, or -1 for no target; "
                f"got {labels[wrong][0]:g}."
            )
        labels = labels[:, None] == np.arange(n_bins)
    elif (wrong := (labels != 0) & (labels != 1) & ~np.isnan(labels)).any():
        raise ValueError(
            f"A mask y must hold 1 for a target, 0 for none or NaN for unknown; "
            f"got {labels[wrong][0]:g}."
        )
    codes = np.nan_to_num(labels.real, nan=UNKNOWN).astype(np.int8)
    codes = codes.reshape(n_examples, -1, n_bins).swapaxes(1, 2).reshape(n_examples * n_bins, -1)
    return np.broadcast_to(codes, (len(codes), n_pulses))


@dataclass(frozen=True, eq=False)
class Examples:
    """(n_streams, n_pulses) samples, with NaN for gaps, and their labels."""

    samples: Array
    labels: Array

    def __getitem__(self, streams: Array) -> "Examples":
        return Examples(self.samples[streams], self.labels[streams])

    def centred(self, intake: Intake) -> "Examples":
        """Return whole streams without their own offsets, so that windows can be cut from them."""
        return Examples(Centring(intake, len(self.samples))(self.samples), self.labels)

    def counts(self, frame: int) -> tuple[int, int]:
        """Return the numbers of frames without a target, and with one."""
        labels = self.labels[:, frame - 1 :]
        return int(np.count_nonzero(labels == 0)), int(np.count_nonzero(labels == 1))

    def dwell(self) -> float:
        """Return the mean pulses for which the rarer label lasts, or infinity if none changes."""
        mixed = (self.labels == 0).any(axis=1) & (self.labels == 1).any(axis=1)
        n_changes = sum(np.count_nonzero(np.diff(y[y != UNKNOWN])) for y in self.labels[mixed])
        return 2 * min(self.counts(1)) / n_changes if n_changes else math.inf

    def split(self, shortest: int) -> tuple["Examples", "Examples"]:
        """Hold out the last fifth of the streams with a target, and of the rest.

        Few streams are first cut into pieces of at least `shortest`, so that their ends go.
        """
        n_streams, n_pulses = self.samples.shape
        fewest = min(int((self.labels == kind).any(axis=1).sum()) for kind in (0, 1))
        n_pieces = max(min(math.ceil(_ENOUGH_STREAMS / max(fewest, 1)), n_pulses // shortest), 1)
        length = n_pulses // n_pieces
        samples, labels = (
            array[:, : n_pieces * length]
            .reshape(n_streams, n_pieces, length)
            .swapaxes(0, 1)
            .reshape(-1, length)
            for array in (self.samples, self.labels)
        )
        held, kinds = np.zeros(len(labels), bool), labels.max(axis=1)
        for kind in (0, 1):
            own = np.flatnonzero(kinds == kind)
            held[own[len(own) - math.ceil(_HELD_OUT * len(own)) :]] = True
        pieces = Examples(samples, labels)
        return pieces[~held], pieces[held]

    def thinned(self, most: int) -> "Examples":
        """Return evenly spread streams of each class, of about `most` samples in all."""
        kinds, count = self.labels.max(axis=1), max(most // (2 * self.labels.shape[1]), 8)
        owns = [np.flatnonzero(kinds == kind) for kind in (0, 1)]
        return self[np.concatenate([own[:: math.ceil(len(own) / count) or 1] for own in owns])]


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

    def lesson(self, count: int, rng: np.random.Generator, *, vary: bool, mix: bool) -> Array:
        """Return windows with a target and without, in turn.

        To `vary` complex ones is to detune them a little. To `mix` is to add more background to
        half of them, which teaches weaker targets than the examples hold.
        """
        drawn = np.stack([self.draw(count // 2, rng, label) for label in (1, 0)], axis=1)
        drawn = drawn.reshape(-1, self.length)
        shape = (len(drawn), 1)
        if mix:
            more = self.draw(len(drawn), rng, 0)
            ratios = np.linalg.norm(drawn, axis=1) / np.linalg.norm(more, axis=1)
            drawn += more * (ratios[:, None] * _MOST_MIXED * rng.uniform(-1, 1, shape).clip(0))
        if vary and self.intake.is_complex:
            turns = np.exp(2j * np.pi * rng.normal(0, _DETUNING, shape))
            drawn *= np.cumprod(np.broadcast_to(turns, drawn.shape), axis=1)
        return drawn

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
