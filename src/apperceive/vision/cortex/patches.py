"""The connected patches of ink in an image, each of which may be one whole figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from apperceive.vision.cortex.outlines import Outline, trace
from apperceive.vision.figure import background
from apperceive.vision.images import Grey

_CRUMB = 6  # Pixels across the smallest patch that counts as clutter,
_NEAR = 70  # and how far beyond a figure's own box it is counted.


@dataclass(frozen=True, eq=False)
class Figure:
    """A connected patch of ink."""

    ink: Grey
    centre: complex
    size: int
    crumbs: int  # The patches near it that are too small to be objects: a sign of clutter.

    @cached_property
    def outline(self) -> list[Outline]:
        """Its outermost boundary, at each level of detail."""
        return trace(self.ink)


def figures(image: Grey, least: float) -> Iterator[Figure]:
    """Yield the connected patches of ink that are at least `least` pixels across."""
    ink = abs(image - np.float32(background(image)))
    ink /= max(ndimage.uniform_filter(ink, 2).max(), 1e-6)
    patches, _ = ndimage.label(ink > 0.35, np.ones((3, 3)))
    boxes = ndimage.find_objects(patches)
    sizes = np.array([max(y.stop - y.start, x.stop - x.start) for y, x in boxes])
    centres = np.array([complex(x.start + x.stop - 1, y.start + y.stop - 1) / 2 for y, x in boxes])
    crumbs = centres[(sizes >= _CRUMB) & (sizes < least)]
    for number in np.flatnonzero(sizes >= least):
        box, centre, size = boxes[number], centres[number], sizes[number]
        own = (patches[box] == number + 1) | (patches[box] == 0)
        near = np.count_nonzero(abs(abs(crumbs - centre) - size / 2 - _NEAR / 2) < _NEAR / 2)
        yield Figure(np.minimum(ink[box], 1) * own, centre, size, int(near))
