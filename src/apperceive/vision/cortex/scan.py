"""The dense part of the search: every template at every place of a coarse grid.

The grid's cell is a fixed share of the size that is sought. Each cell holds, for each orientation,
how well its best edge element matches, from 0 to 7, so that a template's 32 probes add up in bytes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from apperceive.support.arithmetic import squared
from apperceive.support.checks import Indices
from apperceive.support.jit import kernel, routine
from apperceive.vision.cortex.edges import Edges, Grid, Points, is_covered
from apperceive.vision.cortex.templates import N_PROBES

Bytes = NDArray[np.uint8]

N_BINS = 12

_STEPS = 16  # Of the misfit, in one unit of squared standard deviations.
_REWARD = np.rint(7 * np.exp(-0.5 * np.arange(256) / _STEPS)).astype(np.uint8)
_ID_BITS = 20  # A match is packed as its misfit, and below that its element's place in the tile.
_NO_MATCH = 255 << _ID_BITS
_HIDDEN = 1  # The reward of a probe that falls behind an object found already.
_CHANCE = 0.65  # Of a score's expected value among the edges nearby, this much is taken off.


class Probes(NamedTuple):
    """Templates at a set of angles, on a grid with `cells` cells across an object."""

    cells: int
    turns: Points  # (n_angles,)
    steps: NDArray[np.int8]  # (n_templates · n_angles, 3, N_PROBES): bin, row and column


class Field(NamedTuple):
    """The edges around one tile, on the grid for one size."""

    reward: Bytes  # (N_BINS + 1, rows, columns), flattened; the last plane is padding
    element: Grid  # (N_BINS, rows, columns): the best-matching element, or -1
    chance: Bytes  # The score that each centre must beat, in the planes' layout.
    corner: complex  # The place of cell (0, 0).
    cell: float
    margin: int  # Cells between the grid's corner and the first centre.


def lay_out(probes: Points, angles: NDArray[np.float64], cells: int) -> Probes:
    """Turn each template's probes by each angle (radians, clockwise) and round them to cells."""
    turns = np.exp(1j * angles).astype(np.complex64)
    at, normal = (probes[:, part, None] * turns[:, None] for part in range(2))
    bins = np.rint(np.angle(normal) * (N_BINS / np.pi)) % N_BINS
    steps = np.stack([bins, np.rint(cells * at.imag), np.rint(cells * at.real)], axis=2)
    return Probes(cells, turns, steps.reshape(-1, 3, N_PROBES).astype(np.int8))


def make_field(
    edges: Edges,
    bins: NDArray[np.float32],
    ids: Indices,
    box: tuple[complex, complex],
    size: float,
    cells: int,
) -> Field:
    """Grid the elements `ids` for objects of `size` whose centres lie in `box`."""
    cell, margin = size / cells, math.ceil(0.78 * cells)
    span = (box[1] - box[0]) / cell
    n_rows, n_columns = int(span.imag) + 2, int(span.real) + 2
    shape = (N_BINS, n_rows + 2 * margin, n_columns + 2 * margin)
    corner = box[0] - margin * cell * (1 + 1j)
    reward, element = np.zeros((N_BINS + 1, *shape[1:]), np.uint8), np.empty(shape, np.int32)
    element.fill(_NO_MATCH)
    _splat(edges.at, bins, ids, corner, cell, max(0.25, 3.5 / cells), element)
    _unpack(edges, ids, corner, cell, element, reward)
    mean = reward[:N_BINS].sum(axis=0, dtype=np.uint8) * np.float32(_CHANCE * N_PROBES / N_BINS)
    mean = ndimage.uniform_filter(mean, cells + 1, mode="constant")
    chance = np.full(-(-n_rows * shape[2] // 128) * 128, 255, np.uint8)
    centres = chance[: n_rows * shape[2]].reshape(n_rows, -1)[:, :n_columns]
    centres[:] = mean[margin:-margin, margin:-margin]
    return Field(reward.ravel(), element, chance, corner, cell, margin)


def best_scores(field: Field, probes: Probes, rows: Indices) -> Indices:
    """Return the highest score above chance, over all centres, of each of `rows`."""
    scores = np.empty(len(rows), np.int64)
    _scan(field, probes.steps, rows, np.empty_like(field.chance), scores, np.empty(0, np.complex64))
    return scores


def best_centres(field: Field, probes: Probes, rows: Indices) -> Points:
    """Return the centre at which each of `rows` scores highest; for a repeat, the next best."""
    centres = np.empty(len(rows), np.complex64)
    _scan(field, probes.steps, rows, np.empty_like(field.chance), np.empty_like(rows), centres)
    return centres


def centres_of(field: Field) -> Points:
    """Return the place that each entry of `field.chance` stands for."""
    rows, columns = np.divmod(np.arange(len(field.chance)), field.element.shape[2])
    return field.corner + field.cell * (columns + 1j * rows + field.margin * (1 + 1j))


@kernel
def _splat(
    at: Points,
    bins: NDArray[np.float32],
    ids: Indices,
    corner: complex,
    cell: float,
    spread: float,
    matches: Grid,
) -> None:
    """Keep in each cell and bin the least packed match, which takes no branch."""
    per_bin, per_cell = _STEPS * (math.pi / N_BINS / spread) ** 2, _STEPS / 0.8**2
    for number in range(len(ids)):
        place, orientation = (at[ids[number]] - corner) * (1 / cell), bins[number]
        y, x = int(place.imag + 0.5), int(place.real + 0.5)
        if not (1 <= y < matches.shape[1] - 1 and 1 <= x < matches.shape[2] - 1):
            continue
        for near in range(int(orientation) - 1, int(orientation) + 3):
            plane, turned = matches[near % N_BINS], per_bin * (near - orientation) ** 2
            for v in range(3):
                for u in range(3):
                    misfit = turned + per_cell * squared(place - complex(x + u - 1, y + v - 1))
                    cell_at = np.uint64(y + v - 1), np.uint64(x + u - 1)
                    plane[cell_at] = min(plane[cell_at], int(misfit) << _ID_BITS | number)


@kernel
def _unpack(
    edges: Edges, ids: Indices, corner: complex, cell: float, matches: Grid, reward: Bytes
) -> None:
    """Turn each packed match into its element, and give it its reward."""
    for v in range(matches.shape[1]):
        for u in range(matches.shape[2]):
            least = _HIDDEN * is_covered(edges, corner + cell * complex(u, v))
            for plane in range(N_BINS):
                match = np.uint32(matches[plane, v, u])
                reward[plane, v, u] = max(_REWARD[match >> _ID_BITS], least)
                element = ids[match & (1 << _ID_BITS) - 1]
                matches[plane, v, u] = element if match < _NO_MATCH else -1


@routine
def _offset(field: Field, steps: NDArray[np.int8], probe: int) -> int:
    _, height, width = field.element.shape
    row = steps[0, probe] * height + steps[1, probe] + field.margin
    return row * width + steps[2, probe] + field.margin


@routine
def _score(field: Field, steps: NDArray[np.int8], total: Bytes) -> int:
    """Fill `total` with one template's score above chance at every centre; return the highest."""
    for centre in range(len(total)):
        total[centre] = 0
    for probe in range(0, N_PROBES, 4):
        a = field.reward[_offset(field, steps, probe) :]
        b = field.reward[_offset(field, steps, probe + 1) :]
        c = field.reward[_offset(field, steps, probe + 2) :]
        d = field.reward[_offset(field, steps, probe + 3) :]
        for centre in range(len(total)):
            total[centre] += a[centre] + b[centre] + c[centre] + d[centre]
    chance = field.chance
    for centre in range(len(total)):
        total[centre] = max(total[centre], chance[centre]) - chance[centre]
    return _highest(total)


@routine
def _highest(total: Bytes) -> int:
    best = np.uint8(0)
    for centre in range(len(total)):
        best = max(best, total[centre])
    return int(best)


@kernel
def _scan(
    field: Field,
    steps: NDArray[np.int8],
    rows: Indices,
    total: Bytes,
    scores: Indices,
    centres: Points,
) -> None:
    """Find the best score of each of `rows` and, if `centres` is not empty, where it is."""
    width = field.element.shape[2]
    for number in range(len(rows)):
        if number and rows[number] == rows[number - 1]:
            best = _highest(total)
        else:
            best = _score(field, steps[rows[number]], total)
        scores[number] = best
        if len(centres):
            entry = 0
            while total[entry] != best:
                entry += 1
            cell = complex(entry % width + field.margin, entry // width + field.margin)
            centres[number] = field.corner + field.cell * cell
            total[entry] = 0
