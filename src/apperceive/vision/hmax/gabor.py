"""Serre's Gabor filters (the thesis's equation 4.1), and an image's responses to them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from apperceive.support.checks import Floats
from apperceive.support.threads import blocks
from apperceive.vision.images import Grey

Values: TypeAlias = NDArray[np.float32]

_TILE = 320  # Larger images are filtered in tiles of this side.


def gabor_filters(size: int, orientations: int = 4) -> Floats:
    """Return even filters of zero mean and unit norm, (orientations, size, size).

    Filter k answers to contours at k · 180° / orientations, anticlockwise from the horizontal.
    """
    wavelength = 2 * size / (4 - 0.025 * (size - 7))
    y, x = np.indices((size, size)) - size // 2
    angles = np.pi * np.arange(orientations)[:, None, None] / orientations
    across = x * np.sin(angles) + y * np.cos(angles)
    along = x * np.cos(angles) - y * np.sin(angles)
    taps = np.exp(-(across**2 + (0.3 * along) ** 2) / (2 * (0.8 * wavelength) ** 2))
    taps *= np.cos(2 * np.pi * across / wavelength) * (np.hypot(x, y) <= size / 2)
    taps -= taps.mean(axis=(1, 2), keepdims=True)
    return taps / np.linalg.norm(taps, axis=(1, 2), keepdims=True)


@lru_cache(maxsize=64)
def _spectra(size: int, orientations: int, shape: tuple[int, ...]) -> NDArray[np.complex64]:
    """Return the spectra of the filters in pairs, as the real and imaginary part of one."""
    taps = gabor_filters(size, orientations)[
        np.arange(orientations + orientations % 2) % orientations
    ]
    return fft.fft2((taps[::2] + 1j * taps[1::2]).astype(np.complex64), shape)


def responses(image: Grey, sizes: Sequence[int], orientations: int) -> Iterator[Values]:
    """Yield |filter · patch| for each size, (orientations, height, width).

    Past its border the image is mirrored, so that the border is no edge.
    """
    centred = image - image.mean()  # The filters ignore the mean, which would cost precision.
    if max(image.shape) <= _TILE:
        yield from _filter(np.pad(centred, max(sizes) // 2, "symmetric"), sizes, orientations)
        return
    for size in sizes:
        padded = np.pad(centred, size // 2, "symmetric")
        result = np.empty((orientations, *image.shape), np.float32)
        for rows, columns in product(*(blocks(side, _TILE) for side in image.shape)):
            tile = padded[rows.start :, columns.start :][: _TILE + size - 1, : _TILE + size - 1]
            result[:, rows, columns] = next(_filter(tile, [size], orientations))
        yield result


def _filter(padded: Grey, sizes: Sequence[int], orientations: int) -> Iterator[Values]:
    """Filter an image that has a margin for the largest size."""
    height, width = (side - max(sizes) + 1 for side in padded.shape)
    reach = 0
    for size in sizes:
        if size // 2 > reach:  # One transform serves the sizes that fit its margin.
            shape = tuple(fft.next_fast_len(n + size - 1, real=True) for n in (height, width))
            reach = min(shape[0] - height, shape[1] - width, max(sizes) - 1) // 2
            cut = max(sizes) // 2 - reach
            spectrum = fft.fft2(padded[cut:, cut:], shape)
        start = reach + size // 2
        pairs = fft.ifft(spectrum * _spectra(size, orientations, shape), axis=1, overwrite_x=True)
        pairs = fft.ifft(pairs[:, start : start + height], axis=2, overwrite_x=True)
        pairs = pairs[:, :, start : start + width]
        result = np.empty((2 * len(pairs), height, width), np.float32)
        np.abs(pairs.real, out=result[::2])
        np.abs(pairs.imag, out=result[1::2])
        yield result[:orientations]
