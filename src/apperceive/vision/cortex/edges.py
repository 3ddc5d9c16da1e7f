"""The lowest layer: short edge elements with sub-pixel places.

Places and directions are complex numbers x + iy, with y downwards and pixel centres at integers.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from apperceive.support.arithmetic import squared
from apperceive.support.checks import Indices
from apperceive.support.jit import kernel, routine
from apperceive.vision.images import Grey

# Kernels take both in single precision.
Points: TypeAlias = NDArray[np.complexfloating]
Values: TypeAlias = NDArray[np.floating]
Grid: TypeAlias = NDArray[np.int32]

MARGIN = 3  # Pixels around each grid, so that a window on a pixel of the frame stays inside.
COVERED = -2  # Marks a pixel with no element near it, inside an object that has been found.

# The weakest edge, as a share of the image's strongest: on plain paper, and at most in texture or
# shading, whose steps of grey are no contours.
_FAINTEST, _IN_TEXTURE = 0.015, 0.08
_ABOVE_TEXTURE = 4.0  # Between those, it is so many median deviations of the grey levels.
_ABOVE_NOISE = 3.0  # It is also so many deviations of the noise's response,
_MASKED = 0.3  # this share of any edge within 3 px,
_RINGING = 10  # and _IN_TEXTURE of any within so many.
_SHADING = 0.95  # A gradient that stays above this share of its peak for 3 px is no edge.

_TAPS = np.arange(-3, 4)
_SMOOTH = np.exp(-0.5 * _TAPS**2) / np.exp(-0.5 * _TAPS**2).sum()
_SLOPE = _TAPS * _SMOOTH / (_TAPS * _SMOOTH)[4:].sum()  # A unit step gives 1.


class Edges(NamedTuple):
    """The edge elements of one image at one resolution, at most one a pixel, in raster order."""

    at: Points
    normal: Points  # Unit vectors towards the lighter side.
    length: Values  # Pixels of contour. An element that has been explained away is set to 0.
    grid: Grid  # The element in each pixel, or -1.
    nearest: Grid  # The nearest element within MARGIN of each pixel, or -1, or COVERED.
    signed: bool  # False for the middles of strokes, which have no lighter side.


def find_edges(image: Grey, noise: float = 0.0) -> Edges:
    """Return the ridges of the gradient of a Gaussian of 1 px. `noise` is a pixel's deviation."""
    dx, dy = (
        ndimage.correlate1d(
            ndimage.correlate1d(image, _SMOOTH, 1 - axis, mode="nearest"),
            _SLOPE,
            axis,
            mode="nearest",
        )
        for axis in (1, 0)
    )
    strength = np.pad(np.sqrt(dx * dx + dy * dy), MARGIN, mode="edge")
    strongest, greys = float(strength.max()), image[::3, ::3].ravel()
    texture = _ABOVE_TEXTURE * float(_middle(abs(greys - _middle(greys))))
    floor = min(max(texture, _FAINTEST * strongest), _IN_TEXTURE * strongest)
    floor = max(floor, _ABOVE_NOISE * noise / 2, 1e-4)
    at, normal = np.empty((2, np.count_nonzero(strength > floor)), np.complex64)
    count = _trace_ridges(dx, dy, strength, floor, _IN_TEXTURE * strongest, at, normal)
    return indexed(at[:count], normal[:count], image.shape, signed=True)


def _middle(values: Values) -> np.floating:
    """Return the upper median, which is one of the values."""
    return np.partition(values, len(values) // 2)[len(values) // 2]


def frame_of(edges: Edges) -> tuple[int, int]:
    """Return the height and width of the image that `edges` came from."""
    return edges.grid.shape[0] - 2 * MARGIN, edges.grid.shape[1] - 2 * MARGIN


def free_within(edges: Edges, at: Points, margin: float) -> Indices:
    """Return the unexplained elements in the box around the places `at`, widened by `margin`."""
    ids = np.empty(len(edges.at), np.int64)
    return ids[: _list_free(edges, at.astype(np.complex64, copy=False), float(margin), ids)].copy()


def pixels_of(at: Points, shape: tuple[int, ...]) -> tuple[Indices, Indices]:
    """Return the rows and columns of the pixels nearest to some places."""
    rows, columns = (
        np.minimum(np.maximum(part + 0.5, 0), side - 1).astype(int)
        for part, side in zip((at.imag, at.real), shape, strict=True)
    )
    return rows, columns


def explained_share(edges: Edges, at: Points) -> float:
    """Return the share of places whose nearest element has been explained away."""
    nearest = edges.nearest[pixels_of(at + MARGIN * (1 + 1j), edges.nearest.shape)]
    return np.count_nonzero(edges.length[nearest[nearest >= 0]] == 0) / len(at)


def indexed(at: Points, normal: Points, shape: tuple[int, ...], *, signed: bool) -> Edges:
    """Lay out elements, given in raster order, on the grid of an image of `shape`."""
    grid, nearest = np.full((2, shape[0] + 2 * MARGIN, shape[1] + 2 * MARGIN), -1, np.int32)
    length = 1 / np.maximum(abs(normal.real), abs(normal.imag))
    edges = Edges(at.copy(), normal.copy(), length, grid, nearest, signed)
    _fill_grids(edges)
    return edges


@routine
def dot(a: complex, b: complex) -> float:
    """Return the inner product of two vectors of the plane."""
    return a.real * b.real + a.imag * b.imag


@routine
def pixel_of(grid: Grid, z: complex) -> tuple[int, int]:
    """Return the row and column of `z` in a grid, or (-1, -1) outside the frame."""
    y, x = z.imag + (MARGIN + 0.5), z.real + (MARGIN + 0.5)
    if MARGIN <= y < grid.shape[0] - MARGIN and MARGIN <= x < grid.shape[1] - MARGIN:
        return int(y), int(x)
    return -1, -1


@routine
def is_covered(edges: Edges, z: complex) -> bool:
    """Return whether an object found already would hide a contour at `z`."""
    y, x = pixel_of(edges.grid, z)
    element = edges.nearest[y, x] if y >= 0 else -1
    return element == COVERED or (element >= 0 and edges.length[element] == 0)


@kernel
def _trace_ridges(
    dx: Grey, dy: Grey, strength: Grey, floor: float, faint: float, at: Points, normal: Points
) -> int:
    count = 0
    for row in range(dx.shape[0]):
        for column in range(dx.shape[1]):
            y, x = row + MARGIN, column + MARGIN
            peak = strength[y, x]
            if peak <= floor:
                continue
            across = int(abs(dx[row, column]) >= abs(dy[row, column]))
            before, after = (
                strength[y - 1 + across, x - across],
                strength[y + 1 - across, x + across],
            )
            if before >= peak or after > peak:
                continue
            v, u = 1 - across, across
            behind = min(before, strength[y - 2 * v, x - 2 * u], strength[y - 3 * v, x - 3 * u])
            ahead = min(after, strength[y + 2 * v, x + 2 * u], strength[y + 3 * v, x + 3 * u])
            if max(behind, ahead) > _SHADING * peak:
                continue
            if peak < _MASKED * _strongest(strength, y, x, MARGIN) or (
                peak < faint and peak < _IN_TEXTURE * _strongest(strength, y, x, _RINGING)
            ):
                continue
            fall, drop = math.log(peak / (before + 1e-9)), math.log(peak / (after + 1e-9))
            shift = min(max(0.49 * (fall - drop) / (fall + drop + 1e-9), -0.49), 0.49)
            at[count] = complex(column + shift * across, row + shift * (1 - across))
            normal[count] = complex(dx[row, column] / peak, dy[row, column] / peak)
            count += 1
    return count


@routine
def _strongest(strength: Grey, y: int, x: int, reach: int) -> float:
    strongest = strength[y, x]
    for v in range(max(y - reach, 0), min(y + reach + 1, len(strength))):
        for value in strength[v, max(x - reach, 0) : x + reach + 1]:
            strongest = max(strongest, value)
    return strongest


@kernel
def _fill_grids(edges: Edges) -> None:
    for element in range(len(edges.at)):
        y, x = pixel_of(edges.grid, edges.at[element])
        if y < 0:
            continue
        edges.grid[y, x] = element
        for v in range(y - MARGIN, y + MARGIN + 1):
            for u in range(x - MARGIN, x + MARGIN + 1):
                pixel, other = complex(u - MARGIN, v - MARGIN), edges.nearest[v, u]
                if other < 0 or squared(edges.at[element] - pixel) < squared(
                    edges.at[other] - pixel
                ):
                    edges.nearest[v, u] = element


@kernel
def _list_free(edges: Edges, at: Points, margin: float, ids: Indices) -> int:
    left = top = np.inf
    right = bottom = -np.inf
    for z in at:
        left, right = min(left, z.real - margin), max(right, z.real + margin)
        top, bottom = min(top, z.imag - margin), max(bottom, z.imag + margin)
    first, past = 0, len(ids)
    while first < past:  # Raster order is order in y, to within a pixel.
        middle = (first + past) // 2
        first, past = (middle + 1, past) if edges.at[middle].imag < top - 1 else (first, middle)
    count = 0
    for element in range(first, len(ids)):
        z = edges.at[element]
        if z.imag > bottom + 1:
            break
        ids[count] = element
        count += (
            (left <= z.real)
            & (z.real <= right)
            & (top <= z.imag)
            & (z.imag <= bottom)
            & (edges.length[element] > 0)
        )
    return count
