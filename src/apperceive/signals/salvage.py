"""Recovering what learnt atoms cannot express: a rare event, or a signal unlike their own."""

import numpy as np

from apperceive.signals.atoms import waves
from apperceive.signals.coder import Channel, Coder
from apperceive.signals.sliding import SlidingCoder
from apperceive.support.checks import Array


def salvage(removed: Array, first: SlidingCoder, n_jobs: int | None) -> Array:
    """Return the part of the (n_signals, n_samples) that `first` removed which cannot be noise.

    Waves span everything, and at these prices hardly any noise gets through.
    """
    is_complex = np.iscomplexobj(removed)
    length = min(max(first.frame_length, 64), 256, removed.shape[1])
    channel = Channel(waves(length, is_complex), np.inf, 1.0)
    coder = Coder(channel, 4.5 if is_complex else 6.0, True, feedback_gain=1.0, persistence=0.0)
    sliding = SlidingCoder(coder, max(length // 4, 1), np.inf, first.loudness)
    return sliding.clean(np.where(np.isnan(removed), 0, removed), n_jobs)
