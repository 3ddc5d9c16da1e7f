"""The layers of classic HMAX, as functions of arrays."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from apperceive.support.threads import blocks
from apperceive.vision.hmax.architecture import Architecture
from apperceive.vision.hmax.gabor import Values, responses
from apperceive.vision.images import Grey

DARKEST = 0.01  # The least norm of a patch, so that black gives no response.

_BLOCK = 2**19  # The values of C1 patches that are unfolded at a time.


def s1_maps(image: Grey, architecture: Architecture) -> Iterator[Values]:
    """Yield |filter · patch| / ‖patch‖ for each filter size, (orientations, height, width)."""
    sizes, squares = architecture.filter_sizes, image * image
    for size, response in zip(
        sizes, responses(image, sizes, architecture.orientations), strict=True
    ):
        energy = ndimage.uniform_filter(squares, size)
        response /= size * np.sqrt(np.maximum(energy, (DARKEST / size) ** 2, out=energy))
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


class Distances:
    """Squared distances from the patches of C1 to the prototypes of one size."""

    def __init__(self, prototypes: Values) -> None:
        self.shape = prototypes.shape[1:]
        flat = prototypes.reshape(len(prototypes), -1)
        self.weights = np.ascontiguousarray(-2 * flat.T)
        self.energies = np.einsum("ij,ij->i", flat, flat)

    def fits(self, band: Values) -> bool:
        """Return whether a band is large enough for the prototypes."""
        return min(band.shape[:2]) >= self.shape[0]

    def _blocks(self, band: Values) -> Iterator[Values]:
        """Yield the distances less the prototypes' energies, (rows, columns, prototypes)."""
        windows = sliding_window_view(band, self.shape)[:, :, 0]
        for rows in blocks(len(windows), max(1, _BLOCK // windows[0].size)):
            patches = windows[rows].reshape(-1, len(self.weights))
            distances = patches @ self.weights
            distances += np.einsum("ij,ij->i", patches, patches)[:, None]
            yield distances.reshape(-1, windows.shape[1], len(self.energies))

    def everywhere(self, band: Values) -> Values:
        """Return the distance at each place, (rows, columns, prototypes)."""
        return (np.concatenate(list(self._blocks(band))) + self.energies).clip(0)

    def least(self, bands: Sequence[Values]) -> Values:
        """Return each prototype's least distance over all places and bands."""
        least = [
            block.min(axis=(0, 1))
            for band in filter(self.fits, bands)
            for block in self._blocks(band)
        ]
        return (np.min(least, axis=0) + self.energies).clip(0)
