"""Labelled streams: checking them, and holding some out.

Every bin of every example is a stream of its own, so that a bin's position cannot be learnt.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from apperceive.signals.perceptors.attention import N_FRAMES
from apperceive.signals.perceptors.intake import Centring, Intake
from apperceive.support.checks import Array, as_numbers

UNKNOWN = -1
_HELD_OUT = 0.2
_ENOUGH_STREAMS = 32  # Of each class; longer streams are cut to make as many.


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

    def centred(self, intake: Intake, name: str = "X") -> "Examples":
        """Return whole streams without their own offsets, so that windows can be cut from them."""
        intake.check(self.samples, name)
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

    def split(self, frame: int) -> tuple["Examples", "Examples"]:
        """Hold out the last fifth of the streams with a target, and of the rest.

        Few streams are first cut into pieces of at least fifty frames, so that their ends go.
        """
        (n_streams, n_pulses), shortest = self.samples.shape, frame + N_FRAMES - 1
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
        parts = pieces[~held], pieces[held]
        if not all(count for part in parts for count in part.counts(frame)):
            raise ValueError(
                "Too few examples have a target, or lack one, to hold some of each out. Give "
                "more examples or longer ones, or pass validation=(X, y)."
            )
        return parts

    def thinned(self, most: int) -> "Examples":
        """Return evenly spread streams of each class, of about `most` samples in all."""
        kinds, count = self.labels.max(axis=1), max(most // (2 * self.labels.shape[1]), 8)
        owns = [np.flatnonzero(kinds == kind) for kind in (0, 1)]
        return self[np.concatenate([own[:: math.ceil(len(own) / count) or 1] for own in owns])]


def as_examples(X: ArrayLike, y: ArrayLike, frame: int, name: str = "X") -> Examples:
    """Check samples and their labels, which must show both classes."""
    samples, shape = as_streams(X, frame, name)
    examples = Examples(samples, as_labels(y, shape))
    if not all(counts := examples.counts(frame)):
        missing = "a target" if counts[0] else "no target"
        raise ValueError(
            f"{name} must have bins with a target and bins without; none has {missing}."
        )
    return examples
