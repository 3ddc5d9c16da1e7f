"""Cutting a sampled signal into overlapping frames, and joining them again."""

from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from apperceive.support.checks import (
    Array,
    Floats,
    Indices,
    as_numbers,
    check_count,
    for_kernel,
    working_type,
)
from apperceive.support.jit import kernel

SIGNAL_SHAPES = {1: "(n_samples,)", 2: "(n_samples, n_channels)"}


def frame_starts(n_samples: int, frame_length: int, hop: int) -> Indices:
    """Return the first sample of each frame: every `hop`, the last one ending with the signal."""
    last = max(n_samples - frame_length, 0)
    return np.minimum(np.arange(0, last + hop, hop), last)


def cut(signals: Array, starts: Indices, frame_length: int) -> Array:
    """Return frames along the last axis. A signal shorter than a frame is padded with gaps."""
    if (short := frame_length - signals.shape[-1]) > 0:
        padding = np.full((*signals.shape[:-1], short), np.nan, signals.dtype)
        signals = np.concatenate([signals, padding], axis=-1)
    return sliding_window_view(signals, frame_length, axis=-1)[..., starts, :]


def overlap_add(frames: Array, starts: Indices) -> tuple[Array, Floats]:
    """Return the Hann-weighted sum of one signal's frames, and the sum of the weights.

    Both run from `starts[0]`. Gaps carry no weight.
    """
    frame_length, dtype = frames.shape[1], working_type(frames)
    size = starts[-1] - starts[0] + frame_length
    total, weight = np.zeros(size, dtype), np.zeros(size)
    window = np.hanning(frame_length + 2)[1:-1]
    _add_frames(for_kernel(frames, dtype), starts - starts[0], window, total, weight)
    return total, weight


@kernel
def _add_frames(
    frames: Array, starts: Indices, window: Floats, total: Array, weight: Floats
) -> None:
    for t in range(len(frames)):
        frame, sums, weights = frames[t], total[starts[t] :], weight[starts[t] :]
        for i in range(len(frame)):
            sums[i] += window[i] * frame[i] if frame[i] == frame[i] else 0.0
        for i in range(len(frame)):
            weights[i] += window[i] if frame[i] == frame[i] else 0.0


class Framer(TransformerMixin, BaseEstimator):
    """Cuts a signal into frames; `inverse_transform` joins them with Hann weights.

    Frames start every `hop` samples, and the last one ends with the signal, so no sample is lost
    or made up. Joining unchanged frames gives the signal back.

    Parameters
    ----------
    frame_length : int
    hop : int, optional
        At most `frame_length`; by default an eighth of it.

    Attributes
    ----------
    n_samples_ : int
        The length of the signal that `fit` saw.
    """

    def __init__(self, frame_length: int = 64, hop: int | None = None) -> None:
        self.frame_length = frame_length
        self.hop = hop

    def starts(self, n_samples: int) -> Indices:
        """Return the first sample of each frame of a signal of this length."""
        return frame_starts(n_samples, self.frame_length, self._checked_hop())

    def fit(self, x: ArrayLike, y: object = None) -> Self:
        """Note the signal's length, for `inverse_transform`."""
        self._checked_hop()
        self.n_samples_ = len(as_numbers(x, "x", shapes=SIGNAL_SHAPES, gaps=True))
        return self

    def transform(self, x: ArrayLike) -> Array:
        """Return (n_frames, frame_length) frames, with a leading axis if x has channels."""
        x = as_numbers(x, "x", shapes=SIGNAL_SHAPES, gaps=True)
        return cut(x.T, self.starts(len(x)), self.frame_length)

    def inverse_transform(self, frames: ArrayLike, n_samples: int | None = None) -> Array:
        """Return the signal of `n_samples` that the frames came from.

        By default that is the length that `fit` saw, if it gives this many frames, and otherwise
        the length that they cover at full hops.
        """
        shapes = {2: "(n_frames, frame_length)", 3: "(n_channels, n_frames, frame_length)"}
        frames = as_numbers(frames, "frames", shapes=shapes, gaps=True)
        if n_samples is None:
            n_samples = getattr(self, "n_samples_", 0)
            if not n_samples or len(self.starts(n_samples)) != frames.shape[-2]:
                n_samples = (frames.shape[-2] - 1) * self._checked_hop() + self.frame_length
        starts = self.starts(check_count(n_samples, "n_samples"))
        if frames.shape[-2:] != (len(starts), self.frame_length):
            raise ValueError(
                f"{n_samples} samples make {len(starts)} frames of {self.frame_length}; "
                f"got frames of shape {frames.shape}."
            )
        x = np.empty((n_samples, *frames.shape[:-2]), frames.dtype)
        for channel in np.ndindex(frames.shape[:-2]):
            total, weight = overlap_add(frames[channel], starts)
            with np.errstate(invalid="ignore"):  # A gap in every frame stays a gap.
                x[:, *channel] = (total / weight)[:n_samples]
        return x

    def _checked_hop(self) -> int:
        frame_length = check_count(self.frame_length, "frame_length")
        hop = max(frame_length // 8, 1) if self.hop is None else check_count(self.hop, "hop")
        if hop > frame_length:
            raise ValueError(
                f"hop must be at most frame_length ({frame_length}) to skip nothing; got {hop}."
            )
        return hop
