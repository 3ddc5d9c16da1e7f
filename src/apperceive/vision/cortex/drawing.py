"""Putting beliefs about contours on the image's own grid."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from apperceive.support.jit import kernel
from apperceive.vision.cortex.edges import Points, Values

N_ORIENTATIONS = 8


class Strokes(NamedTuple):
    """Short straight pieces of contour in the image's pixels, each with a belief."""

    at: Points
    normal: Points
    length: Values
    belief: Values


def draw(groups: Iterable[Strokes], shape: tuple[int, int]) -> Values:
    """Return the (height, width, N_ORIENTATIONS) map of the highest belief in each pixel.

    Lines are one pixel wide. The nearest orientation takes a stroke's whole belief, and the next
    nearest more of it the nearer it is.
    """
    maps = np.zeros((*shape, N_ORIENTATIONS), np.float32)
    for at, normal, length, belief in groups:
        _draw(Strokes(at, normal, length.astype(np.float32), belief.astype(np.float32)), maps)
    return maps


@kernel
def _draw(strokes: Strokes, maps: Values) -> None:
    for i in range(len(strokes.at)):
        along, belief = 1j * strokes.normal[i], strokes.belief[i]
        orientation = -math.atan2(along.imag, along.real) * N_ORIENTATIONS / math.pi
        nearest = math.floor(orientation + 0.5)
        off = orientation - nearest
        first, second = (
            nearest % N_ORIENTATIONS,
            (nearest + (1 if off > 0 else -1)) % N_ORIENTATIONS,
        )
        per_pixel = max(abs(along.real), abs(along.imag))
        count = max(math.ceil(strokes.length[i] * per_pixel - 0.01), 1)
        for step in range(count):
            place = strokes.at[i] + along / per_pixel * (step - (count - 1) / 2) + (0.5 + 0.5j)
            if 0 <= place.imag < maps.shape[0] and 0 <= place.real < maps.shape[1]:
                pixel = maps[int(place.imag), int(place.real)]
                pixel[first] = max(pixel[first], belief)
                pixel[second] = max(pixel[second], belief * 2 * abs(off))
