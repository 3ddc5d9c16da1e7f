"""The offset that a cognit takes from its frames, so that the codes need not carry it."""

import numpy as np

from apperceive.signals.sampling import excerpts
from apperceive.support.checks import Array, output_type

_WORTH = 0.25  # The least power of an offset, as a share of the variance around it.
_MOST_FRAMES = 16384


def find_offset(sequences: Array, *, always: bool) -> Array:
    """Return the (n_features,) mean of the frames; zeros if it is slight, unless `always`.

    A slight mean is the sampling error of frames that have none, or comes from codes of one sign.
    Taking it out would make sparse codes dense. The features share one mean unless theirs differ
    by as much.
    """
    frames = np.ma.masked_invalid(excerpts(sequences, 1, _MOST_FRAMES)[:, 0])
    if frames.count() == 0:
        return np.zeros(frames.shape[1])
    common = frames.mean()
    means = frames.mean(axis=0).filled(common)
    least = _WORTH * np.mean(abs(frames - means) ** 2)
    if np.mean(abs(means - common) ** 2) > least:
        return means
    return np.full(len(means), common if always or abs(common) ** 2 > least else 0.0)


def centred(frames: Array, mean: Array | None) -> Array:
    """Return the frames less the mean, in their own precision."""
    if mean is None or not mean.any():
        return frames
    return (frames - mean).astype(output_type(frames, mean), copy=False)
