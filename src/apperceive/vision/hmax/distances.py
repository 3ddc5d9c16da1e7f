"""Squared distances from every patch of C1 to the S2 prototypes (the thesis's equation 4.6).

‖x − p‖² = ‖x‖² − 2 x · p + ‖p‖². For x · p the maps are cut into upright strips, and their rows
are Fourier transformed. That leaves one matrix product for each frequency, and takes a third of
the multiplications for the largest prototypes.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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

        # Complex numbers are pairs of real ones throughout.
        waves = np.fft.rfft(np.eye(self.width), axis=0)
        self.forward = np.stack([waves.real, waves.imag], axis=1).reshape(-1, self.width)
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

    def _strips(self, band: Values) -> tuple[Values, Values]:
        """Return a band as (strips, rows, width, features), and ‖x‖² of each patch in them."""
        (rows, columns), margin = self.grid(band), self.margin
        across = -(-columns // _PLACES) * _PLACES
        padded = np.zeros((rows + self.size - 1, across + self.size - 1, band.shape[2]), np.float32)
        padded[margin : margin + band.shape[0], margin : margin + band.shape[1]] = band
        energies = np.einsum("rcf,rcf->cr", padded, padded)
        for _ in range(2):
            energies = sliding_window_view(energies, self.size, axis=0).sum(axis=2).T
        energies[columns:] = np.inf
        strips = [padded[:, first : first + self.width] for first in range(0, across, _PLACES)]
        return np.array(strips), energies.reshape(-1, _PLACES, rows).swapaxes(0, 1)

    def _blocks(self, bands: Sequence[Values]) -> Iterator[tuple[slice, slice, Values]]:
        """Yield rows of the strips, prototypes, and their distances less ‖p‖² at each place."""
        cut = [self._strips(band) for band in bands]
        strips = [strip for each, _ in cut for strip in each]
        energies = np.hstack([each.reshape(_PLACES, -1) for _, each in cut])
        whole = np.concatenate([np.arange(len(each))[::-1] >= self.size - 1 for each in strips])
        spectra = self.forward.astype(np.float32) @ np.concatenate(strips)
        spectra = spectra.reshape(len(whole), len(self.forward) // 2, -1).swapaxes(0, 1)
        windows = sliding_window_view(
            spectra.reshape(len(spectra), -1), self.size * spectra.shape[2], axis=1
        )[:, :: spectra.shape[2]]
        tops = np.flatnonzero(whole)
        for rows in blocks(len(tops), _ROWS):
            patches = np.ascontiguousarray(windows[:, None, tops[rows]])
            for panel, weights in self.panels:
                distances = self.backward @ (patches @ weights).reshape(len(self.forward), -1)
                distances = distances.reshape(_PLACES, patches.shape[2], -1)
                distances += energies[:, rows, None]
                yield rows, panel, distances
