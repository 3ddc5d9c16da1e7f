"""Line drawings, in which each contour has a second one at a steady distance."""

from typing import NamedTuple

import numpy as np

from apperceive.support.checks import Indices
from apperceive.support.jit import kernel
from apperceive.vision.cortex.edges import Edges, Values, dot, frame_of, indexed, pixel_of

_WIDEST = 8  # Pixels across a stroke that is read by its middle,
_BOLDEST = 0.25  # and the share of a figure's size past which a band around it is no stroke.
_PARALLEL = 0.99  # The least cosine between its sides. A notch and its disc do not reach it.


class _Pairing(NamedTuple):
    """The opposite elements that some elements face, on the side where most face one."""

    side: int  # -1 is the dark side, and 1 the light.
    partners: Indices  # -1 for none
    across: Values  # 0 for none
    width: float

    @property
    def is_steady(self) -> bool:
        return bool(np.mean(abs(self.across - self.width) < 0.3 + 0.1 * self.width) >= 0.55)

    @property
    def paired(self) -> np.ndarray:
        return (self.across > 0) & (self.across < 1.4 * self.width + 1)


def stroke_middles(edges: Edges, *, force: bool = False) -> tuple[Edges, float] | None:
    """Return the middles and the width of a line drawing's strokes, or None for other images."""
    pairing = _pair(edges, np.arange(len(edges.at)), _WIDEST)
    if pairing is None or not (force or pairing.is_steady):
        return None
    paired = pairing.paired & ((edges.normal * (1 + 0.4j)).real > -0.05)  # One of the two sides.
    if paired.sum() < 8:
        return None
    normal = edges.normal[paired] * pairing.side
    at, shape = edges.at[paired] + normal * pairing.across[paired] / 2, frame_of(edges)
    _, first = np.unique(np.rint(at.imag) * shape[1] + np.rint(at.real), return_index=True)
    return indexed(at[first], normal[first], shape, signed=False), pairing.width


def far_side(edges: Edges, elements: Indices, size: float) -> Indices:
    """Return the unexplained other side of a bold outline, given one side of it, or nothing."""
    pairing = _pair(edges, elements, int(_BOLDEST * size)) if edges.signed else None
    if pairing is None or not pairing.is_steady:
        return elements[:0]
    own, partners = elements[pairing.paired], pairing.partners[pairing.paired]
    agreement = (edges.normal[own] * edges.normal[partners].conj()).real
    return partners if np.median(agreement) < -_PARALLEL else elements[:0]


def _pair(edges: Edges, elements: Indices, widest: int) -> _Pairing | None:
    partners, across = np.full((2, len(elements)), -1), np.zeros((2, len(elements)), np.float32)
    _find_partners(edges, elements, widest, partners, across)
    light = int(np.count_nonzero(across[1]) > np.count_nonzero(across[0]))
    if not len(widths := across[light][across[light] > 0]):
        return None
    return _Pairing(2 * light - 1, partners[light], across[light], float(np.median(widths)))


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
