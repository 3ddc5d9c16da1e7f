"""The outer boundary of a figure, described for elastic matching.

Each point of a closed outline is described by where the rest lies, relative to its tangent (after
the height functions of Wang, Bai, You, Liu and Latecki, 2012).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import contourpy
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from apperceive.support.checks import Floats
from apperceive.vision.cortex.edges import Points, Values
from apperceive.vision.figure import fit_within
from apperceive.vision.images import Grey

# Each level of detail: points, blur (px), and the level of ink that is traced.
_DETAILS = ((48, 0.4, 0.4), (48, 4.0, 0.15), (96, 0.4, 0.4))
_SIZE, _PAD = 90, 8
_SECTORS = 16
_NEARNESS = 1 / np.minimum(np.arange(1, _SECTORS + 1), _SECTORS - np.arange(_SECTORS))


class Outline(NamedTuple):
    """A closed curve at one level of detail. A library stacks those of all its examples."""

    at: Points  # (n,): evenly spaced, in a box that is centred on 0 and 1 across
    centred: Points  # The same, with mean 0 and mean square 1.
    features: Values  # (2 · _SECTORS, n)
    intricacy: Floats  # (): how much, and how fast, the features vary along the curve


def trace(ink: Grey) -> list[Outline]:
    """Return the outermost boundary of a cropped figure, at each level of detail."""
    small = fit_within(ink, _SIZE)
    centre = complex(small.shape[1] - 1, small.shape[0] - 1) / 2 + _PAD * (1 + 1j)
    small = np.pad(small / small.max(), _PAD)
    loops = {detail[1:]: _outermost(small, *detail[1:]) for detail in _DETAILS[:2]}
    return [_describe((_resample(loops[d[1:]], d[0]) - centre) / _SIZE) for d in _DETAILS]


def stack(examples: Sequence[list[Outline]], *, mirror: bool) -> list[Outline]:
    """Join the outlines of all examples, followed by their mirror images if asked."""
    mirrors = [[_describe(-each.at[::-1].conj()) for each in one] for one in examples if mirror]
    details = zip(*examples, *mirrors, strict=True)
    return [Outline(*map(np.array, zip(*detail, strict=True))) for detail in details]


def encloses(polygon: Points, at: Points) -> NDArray[np.bool_]:
    """Return which of the places `at` lie inside a closed polygon."""
    start, stop = polygon - at[:, None], np.roll(polygon, -1) - at[:, None]
    crossing = ((start.imag > 0) != (stop.imag > 0)) & (
        ((start.conj() * stop).imag > 0) == (stop.imag > 0)
    )
    return crossing.sum(axis=1) % 2 == 1


def _outermost(ink: Grey, blur: float, level: float) -> NDArray[np.complex128]:
    smooth = ndimage.gaussian_filter(ink, blur, mode="constant")
    smooth[[0, -1]] = smooth[:, [0, -1]] = 0
    lines = contourpy.contour_generator(z=smooth, line_type="Separate").lines(
        min(level, 0.5 * smooth.max())
    )
    loops = [np.asarray(line) @ [1, 1j] for line in lines]
    areas = np.array([np.vdot(loop[:-1], loop[1:]).imag for loop in loops])
    largest = int(np.argmax(abs(areas)))
    return loops[largest][:: 1 if areas[largest] > 0 else -1]


def _resample(loop: NDArray[np.complex128], n: int) -> Points:
    travelled = np.concatenate([[0], np.cumsum(abs(np.diff(loop)))])
    return np.interp(np.arange(n) * travelled[-1] / n, travelled, loop).astype(np.complex64)


def _describe(at: Points) -> Outline:
    n, centred = len(at), at - at.mean()
    centred /= np.sqrt(np.mean(abs(centred) ** 2))
    tangent = np.roll(centred, -1) - np.roll(centred, 1)
    sums = np.cumsum(np.concatenate([[0], centred, centred]))
    means = (sums[n // _SECTORS :] - sums[: -(n // _SECTORS)]) / (n // _SECTORS)
    rest = means[np.arange(0, n, n // _SECTORS)[:, None] + np.arange(n)] - centred
    rest *= tangent.conj() / (abs(tangent) + 1e-9)
    weights = _NEARNESS[:, None] / _NEARNESS.sum() / 1.4
    parts = [
        weight * weights * part / (abs(part).max(axis=1, keepdims=True) + 1e-9)
        for weight, part in ((1, rest.imag), (0.4, rest.real))
    ]
    features = np.concatenate(parts).astype(np.float32)
    variety, roughness = (
        math.log(abs(change).sum() / n + 0.02)
        for change in (features - features.mean(axis=1, keepdims=True), np.diff(features))
    )
    return Outline(at, centred, features, np.array(variety + 0.7 * roughness))
