"""Squared distances from every patch of C1 to the S2 prototypes (the thesis's equation 4.6).

‖x − p‖² = ‖x‖² − 2 x · p + ‖p‖². For x · p the maps are cut into upright strips, and their rows
are Fourier transformed. That leaves one matrix product for each frequency, and takes a third of
the multiplications for the largest prototypes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from apperceive.support.checks import Indices
from apperceive.support.threads import blocks
from apperceive.vision.hmax.gabor import Values

_PLACES = 16  # The patches that fit across a strip.
_ROWS = 120  # The rows of patches that are matched at a time,
_PANEL = 64  # and the prototypes: their products stay in the cache.


class Distances:
    """Matches prototypes of (count, size, size, features).

    A patch may overhang a map by a quarter of its side, so that objects at the border are matched
    like any other. C1 is zero there.
    """

    def __init__(self, prototypes: Values) -> None:
        count, self.size = prototypes.shape[:2]
        self.margin, self.width = self.size // 4, self.size + _PLACES - 1
        self.energies = np.square(prototypes).sum(axis=(1, 2, 3))
        offsets = np.arange(self.width)[:, None] - np.arange(_PLACES)
        self.window = ((offsets >= 0) & (offsets < self.size)).astype("f")  # (width, places)

        # Complex numbers are pairs of real ones throughout.
        waves = np.fft.rfft(np.eye(self.width), axis=0)
        self.forward = np.hstack([waves.real, waves.imag]).reshape(-1, self.width).astype("f")
        units = np.kron(np.eye(len(waves)), [[1], [1j]])
        self.backward = np.fft.irfft(units, self.width)[:, :_PLACES].T.astype(np.float32, "C")
        spectra = -2 * np.fft.rfft(prototypes, self.width, axis=2).transpose(2, 1, 3, 0)
        parts = [(spectra.real, spectra.imag), (-spectra.imag, spectra.real)]
        weights = np.stack([np.stack(part, axis=2) for part in parts], axis=1)
        weights = weights.reshape(len(waves), 2, -1, count)
        self.panels = [
            (panel, weights[..., panel].astype(np.float32, "C")) for panel in blocks(count, _PANEL)
        ]

    def grid(self, band: Values) -> tuple[int, int]:
        """Return the rows and columns of patches in a band, or zeros if it is too small."""
        rows, columns = (side + 2 * self.margin - self.size + 1 for side in band.shape[:2])
        return (rows, columns) if min(rows, columns) > 0 else (0, 0)

    def everywhere(self, band: Values) -> Values:
        """Return the distance at each place, (rows, columns, prototypes)."""
        rows, columns = self.grid(band)
        distances = np.empty((_PLACES, -(-columns // _PLACES) * rows, len(self.energies)), "f")
        for some, panel, block in self._blocks([band]):
            distances[:, some, panel] = block
        strips = distances.reshape(_PLACES, -1, rows, len(self.energies)).transpose(2, 1, 0, 3)
        joined = strips.reshape(rows, -1, len(self.energies))[:, :columns]
        return (joined + self.energies).clip(0)

    def least(self, bands: Sequence[Values]) -> Values:
        """Return each prototype's least distance over all places and bands."""
        least = np.full_like(self.energies, np.inf)
        for _, panel, block in self._blocks([band for band in bands if any(self.grid(band))]):
            np.minimum(least[panel], block.min(axis=0).min(axis=0), out=least[panel])
        return (least + self.energies).clip(0)

    def _strips(self, bands: Sequence[Values]) -> tuple[Values, Indices]:
        """Stack the strips, (rows, width, features), and count the patches that start in a row."""
        strips, counts = [], []
        for band in bands:
            (rows, columns), margin = self.grid(band), self.margin
            shape = rows + self.size - 1, columns + self.width, band.shape[2]
            padded = np.zeros(shape, np.float32)
            padded[margin : margin + band.shape[0], margin : margin + band.shape[1]] = band
            for first in range(0, columns, _PLACES):
                strips.append(padded[:, first : first + self.width])
                counts += [min(columns - first, _PLACES)] * rows + [0] * (self.size - 1)
        return np.concatenate(strips), np.array(counts)

    def _blocks(self, bands: Sequence[Values]) -> Iterator[tuple[slice, slice, Values]]:
        """Yield rows of the strips, prototypes, and their distances less ‖p‖² at each place."""
        strips, counts = self._strips(bands)
        tops, below = np.flatnonzero(counts), np.arange(self.size)
        across = np.einsum("rcf,rcf->rc", strips, strips) @ self.window
        spectra = (self.forward @ strips).reshape(len(strips), len(self.forward) // 2, -1)
        spectra = np.ascontiguousarray(spectra.swapaxes(0, 1))
        for rows in blocks(len(tops), _ROWS):
            energies = across[tops[rows] + below[:, None]].sum(axis=0).T
            energies[np.arange(_PLACES)[:, None] >= counts[tops[rows]]] = np.inf
            patches = spectra.take(tops[rows, None] + below, axis=1)
            patches = patches.reshape(len(spectra), 1, energies.shape[1], -1)
            for panel, weights in self.panels:
                distances = self.backward @ (patches @ weights).reshape(len(self.forward), -1)
                distances = distances.reshape(*energies.shape, -1)
                distances += energies[..., None]
                yield rows, panel, distances
