"""Line drawings, in which each contour has a second one at a steady distance."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from apperceive.support.checks import Indices
from apperceive.support.jit import kernel
from apperceive.vision.cortex.edges import (
    Edges,
    Values,
    dot,
    frame_of,
    free_within,
    indexed,
    pixel_of,
    pixels_of,
)
from apperceive.vision.figure import background
from apperceive.vision.images import Grey

BOLDEST = 0.25  # The share of a figure's size past which a band around it is no stroke.

_WIDEST = 8  # Pixels across a stroke that is read by its middle.
_STEADY, _STEADY_IF_BOLD = 0.55, 0.3  # The share of a contour that must have the stroke's width.
_PARALLEL = 0.99  # The least cosine between its sides. A notch and its disc do not reach it.
_MITRE = 2.3  # How far a stroke's outer corner can lie from its inner one, in widths.


class Stroke(NamedTuple):
    """The opposite elements that some elements face, on the side where most face one."""

    elements: Indices
    partners: Indices
    across: Values
    side: int  # -1 is the dark side, and 1 the light.
    width: float
    steady: float  # The share of all the elements that were tried which have about that width.

    def is_ink(self, edges: Edges, image: Grey) -> bool:
        """Return whether it has the background on both sides, and so is no gap or rim."""
        shares = np.array([[-2.5 / self.width], [0.5], [1 + 2.5 / self.width]])
        steps = edges.normal[self.elements] * self.side * self.across
        greys = image[pixels_of(edges.at[self.elements] + shares * steps, image.shape)]
        before, within, beyond = abs(np.median(greys, axis=1) - background(image))
        return bool(max(before, beyond) < 0.25 * within)


def find_stroke(edges: Edges, *, force: bool = False) -> Stroke | None:
    """Return the stroke of a line drawing or, unless forced, None for other images."""
    stroke = _pair(edges, np.arange(len(edges.at)), _WIDEST)
    if stroke is None or not (force or stroke.steady >= _STEADY):
        return None
    return stroke if _one_side(edges, stroke).sum() >= 8 else None


def middles(edges: Edges, stroke: Stroke) -> Edges:
    """Return the elements along the middle of a drawing's stroke."""
    chosen, shape = _one_side(edges, stroke), frame_of(edges)
    normal = edges.normal[stroke.elements[chosen]] * stroke.side
    at = edges.at[stroke.elements[chosen]] + normal * stroke.across[chosen] / 2
    _, first = np.unique(np.rint(at.imag) * shape[1] + np.rint(at.real), return_index=True)
    return indexed(at[first], normal[first], shape, signed=False)


def far_side(edges: Edges, image: Grey, elements: Indices, size: float) -> Indices:
    """Return the unexplained other side of a bold outline, given one side of it, or nothing."""
    stroke = _pair(edges, elements, int(BOLDEST * size)) if edges.signed else None
    if stroke is None or stroke.steady < _STEADY_IF_BOLD or not stroke.is_ink(edges, image):
        return elements[:0]
    agreement = (edges.normal[stroke.elements] * edges.normal[stroke.partners].conj()).real
    if np.median(agreement) > -_PARALLEL:
        return elements[:0]
    at, reach = edges.at[:, None].view(np.float32), _MITRE * stroke.width
    free = free_within(edges, edges.at[elements], reach)
    distance, nearest = KDTree(at[elements]).query(at[free])
    own = elements[nearest]
    ahead = ((edges.at[free] - edges.at[own]) * edges.normal[own].conj()).real * stroke.side > -1
    facing = (edges.normal[free] * edges.normal[own].conj()).real < 0.6
    return free[(distance < reach) & ahead & facing]


def _one_side(edges: Edges, stroke: Stroke) -> np.ndarray:
    return (edges.normal[stroke.elements] * (1 + 0.4j)).real > -0.05


def _pair(edges: Edges, elements: Indices, widest: int) -> Stroke | None:
    partners, widths = np.full((2, len(elements)), -1), np.zeros((2, len(elements)), np.float32)
    _find_partners(edges, elements, widest, partners, widths)
    light = int(np.count_nonzero(widths[1]) > np.count_nonzero(widths[0]))
    if not (across := widths[light]).any():
        return None
    width = float(np.median(across[across > 0]))
    steady = float(np.mean(abs(across - width) < 0.3 + 0.1 * width))
    kept = (across > 0) & (across < 1.4 * width + 1)
    return Stroke(elements[kept], partners[light, kept], across[kept], 2 * light - 1, width, steady)


@kernel
def _find_partners(
    edges: Edges, elements: Indices, widest: int, partners: Indices, across: Values
) -> None:
    """Look from each element to the first opposite one, and keep that if it is unexplained."""
    for light in range(2):
        for number, element in enumerate(elements):
            start, heading = edges.at[element], edges.normal[element] * (2 * light - 1)
            for step in range(2, widest):
                y, x = pixel_of(edges.grid, start + step * heading)
                other = edges.nearest[y, x] if y >= 0 else -1
                if other >= 0 and dot(edges.normal[other], edges.normal[element]) < -0.8:
                    if edges.length[other] > 0:
                        partners[light, number] = other
                        across[light, number] = max(dot(edges.at[other] - start, heading), 0.0)
                    break
