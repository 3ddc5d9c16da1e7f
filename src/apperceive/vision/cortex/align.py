"""Refining poses by robust point-to-line Gauss-Newton steps.

A pose is the complex pair (a, t) that takes a template's point u to a·u + t.
"""

import math

import numpy as np
from numpy.typing import NDArray

from apperceive.support.arithmetic import squared
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel, routine
from apperceive.vision.cortex.edges import Edges, Points, dot, is_covered, pixel_of
from apperceive.vision.cortex.scan import Field
from apperceive.vision.cortex.templates import Templates, view_range

Poses = NDArray[np.complex128]  # (n, 2): a and t

_COST, _COVERED_COST = 0.22, 0.03  # Of a pixel of contour, where a perfect match is worth 1.


@routine
def _add_match(
    system: Floats, u: complex, miss: complex, normal: complex, agreement: float, reach: float
) -> float:
    """Add one token's pull to the normal equations, and return how well it fits, from 0 to 1."""
    residual = dot(miss, normal)
    fit = 1 / (1 + (residual / reach) ** 2 + 4 * (1 - agreement * agreement)) ** 2
    n = np.complex128(normal)
    row = (dot(u, n), dot(1j * u, n), n.real, n.imag, residual)
    for i in range(4):
        for j in range(i, 5):
            system[i, j] += fit * row[i] * row[j]
    return fit


@routine
def _step(system: Floats, pose: Poses) -> None:
    """Solve the damped equations, whose upper triangle is filled; move the pose; clear them."""
    for i in range(4):
        system[i, i] += 0.02 if i < 2 else 0.1
    for i in range(4):
        for k in range(i + 1, 4):
            for j in range(k, 5):
                system[k, j] -= system[i, k] / system[i, i] * system[i, j]
    for i in range(3, -1, -1):
        for j in range(i + 1, 4):
            system[i, 4] -= system[i, j] * system[j, 4]
        system[i, 4] /= system[i, i]
    pose[0] += complex(system[0, 4], system[1, 4])
    pose[1] += complex(system[2, 4], system[3, 4])
    for i in range(4):
        for j in range(5):
            system[i, j] = 0.0


@kernel
def align_on_field(
    edges: Edges, field: Field, probes: Points, bins: NDArray[np.int8], poses: Poses, system: Floats
) -> None:
    """Move poses from the search's grid to within a pixel or two, with their probes alone."""
    _, height, width = field.element.shape
    for number in range(len(poses)):
        pose = poses[number]
        for reach in (1.0, 0.6, 0.35):
            a, t = pose[0], pose[1]
            turn = a * (1 / math.sqrt(squared(a)))
            for probe in range(probes.shape[2]):
                u = probes[number, 0, probe]
                cell = (a * u + t - field.corner) * (1 / field.cell) + (0.5 + 0.5j)
                if not (0 <= cell.imag < height and 0 <= cell.real < width):
                    continue
                element = field.element[bins[number, probe], int(cell.imag), int(cell.real)]
                if element >= 0:
                    normal, miss = edges.normal[element], edges.at[element] - a * u - t
                    agreement = dot(normal, turn * probes[number, 1, probe])
                    _add_match(system, u, miss, normal, agreement, reach * field.cell)
            _step(system, pose)


@kernel
def align_on_pixels(
    edges: Edges,
    templates: Templates,
    chosen: Indices,
    poses: Poses,
    most: int,
    reaches: Floats,
    system: Floats,
    fits: Floats,
) -> None:
    """Refine poses with at most `most` tokens each, and estimate the length that each explains."""
    tokens = templates.tokens
    for number in range(len(poses)):
        pose = poses[number]
        for reach in reaches:
            a, t = pose[0], pose[1]
            size = math.sqrt(squared(a))
            start, stop = view_range(templates.starts, chosen[number], size)
            stride, fit = 1 + (stop - start - 1) // most, 0.0
            for token in range(start, stop, stride):
                u = tokens.at[token]
                y, x = pixel_of(edges.grid, a * u + t)
                element = edges.nearest[y, x] if y >= 0 else -1
                match = 0.0
                if element >= 0 and edges.length[element] > 0:
                    normal, miss = edges.normal[element], edges.at[element] - a * u - t
                    agreement = dot(normal, a * tokens.normal[token]) / size
                    if squared(miss) < (1 + 1.5 * reach) ** 2:
                        match = _add_match(system, u, miss, normal, agreement, reach)
                cost = _COVERED_COST if is_covered(edges, a * u + t) else _COST
                fit += tokens.length[token] * (match * (1 + 0.5 * tokens.turn[token]) - cost)
            fits[number] = fit * stride * size
            _step(system, pose)
