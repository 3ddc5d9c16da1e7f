"""S1 and C1 of classic HMAX, as functions of arrays."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from apperceive.vision.hmax.architecture import Architecture
from apperceive.vision.hmax.gabor import Values, responses
from apperceive.vision.images import Grey

DARKEST = 0.01  # The least norm of a patch, so that black gives no response.


def s1_maps(image: Grey, architecture: Architecture) -> Iterator[Values]:
    """Yield |filter · patch| / ‖patch‖ for each filter size, (orientations, height, width)."""
    sizes, (height, width) = architecture.filter_sizes, image.shape
    margin = max(sizes) // 2 + 1
    sums = np.square(np.pad(image, margin, "symmetric"), dtype=float).cumsum(0).cumsum(1)
    for size, response in zip(
        sizes, responses(image, sizes, architecture.orientations), strict=True
    ):
        first, last = margin - size // 2 - 1, margin + size // 2
        rows = sums[last : last + height] - sums[first : first + height]
        energy = (rows[:, last : last + width] - rows[:, first : first + width]).astype(np.float32)
        response *= 1 / np.sqrt(np.maximum(energy, DARKEST**2, out=energy))
        yield response


def c1_maps(s1: Iterator[Values], architecture: Architecture) -> list[Values]:
    """Return each band's maximum over windows and filter sizes, (rows, columns, orientations)."""
    c1, maps = architecture.c1, []
    for size, step in zip(c1.sizes, c1.steps, strict=True):
        band = next(s1)
        for _ in range(len(architecture.filter_sizes) // len(c1.sizes) - 1):
            band = np.maximum(band, next(s1))
        rows = _window_maxima(band, int(size), int(step)).transpose(2, 1, 0)
        pooled = _window_maxima(np.ascontiguousarray(rows).reshape(1, len(rows), -1), size, step)
        maps.append(pooled.reshape(-1, *rows.shape[1:]).swapaxes(0, 1).copy())
    return maps


def _window_maxima(values: Values, size: float, step: float) -> Values:
    """Pool along the middle of three axes."""
    return sliding_window_view(values, int(size), axis=1)[:, :: int(step)].max(axis=3)
