"""An image's edges at each resolution at which objects are sought."""

from dataclasses import dataclass

import numpy as np

from apperceive.support.checks import Floats
from apperceive.vision.cortex.edges import Edges, Points, find_edges
from apperceive.vision.cortex.strokes import BOLDEST, find_stroke, middles
from apperceive.vision.images import Grey, resize

SMALLEST = 33  # The least size of an object, in pixels of the image.
SIZES = 38 * 2 ** (np.arange(-6, 9) / 4)  # Those searched, in pixels of a level.

_QUIET = 0.33  # The most noise, relative to the contrast, that a level may keep.


@dataclass(frozen=True, eq=False)
class Level:
    """The edges at one resolution, and the sizes of object that they answer for."""

    edges: Edges
    image: Grey
    zoom: float  # Pixels of the image in one pixel of this level.
    sizes: Floats
    noise: float  # The deviation of the noise that is left, relative to the image's range.
    stroke: float = 0.0  # The width of the strokes whose middles these are, in this level's pixels.

    def to_image(self, at: Points | complex) -> Points:
        """Convert places from this level's pixels to the image's."""
        return np.asarray((at + (0.5 + 0.5j)) * self.zoom - (0.5 + 0.5j), np.complex64)

    def from_image(self, at: Points | complex) -> Points:
        """Convert places from the image's pixels to this level's."""
        return np.asarray((at + (0.5 + 0.5j)) / self.zoom - (0.5 + 0.5j), np.complex64)


def build_pyramid(image: Grey) -> list[Level]:
    """Return levels an octave apart, finest first. In noise, the finest is coarser than `image`."""
    noise = noise_level(image)
    zoom, smallest = _first_zoom(image, noise), float(SMALLEST)
    levels: list[Level] = []
    while True:
        reduced = _reduce(image, zoom)
        sizes = SIZES[SIZES * zoom < 1.09 * max(image.shape)]
        if levels and not (sizes * zoom > smallest).any():
            return levels
        edges, was_drawing = find_edges(reduced, noise / zoom), not levels or levels[-1].stroke
        levels.append(Level(edges, reduced, zoom, sizes[sizes * zoom > smallest], noise / zoom))
        if stroke := find_stroke(edges):
            least = smallest / zoom
            if not was_drawing and stroke.is_ink(edges, reduced):  # Too bold for the finer levels.
                least = max(stroke.width / BOLDEST, SMALLEST)
            lines, sizes = middles(edges, stroke), sizes[sizes > least]
            levels.append(Level(lines, reduced, zoom, sizes, noise / zoom, stroke.width))
        if min(image.shape) < 8 * zoom:
            return levels
        zoom, smallest = 2 * zoom, 1.01 * SIZES[-1] * zoom


def noise_level(image: Grey) -> float:
    """Return the deviation of white noise, from the lower quartile of the diagonal detail."""
    if min(image.shape) < 2:
        return 0.0
    step = 2 * (1 + max(image.shape) // 400)
    above, below = image[:-1:step], image[1::step]
    detail = abs(above[:, :-1:step] - above[:, 1::step] - below[:, :-1:step] + below[:, 1::step])
    return float(np.partition(detail, detail.size // 4, axis=None)[detail.size // 4]) / 0.637


def _first_zoom(image: Grey, noise: float) -> float:
    if noise < 0.02 or min(image.shape) < 16:
        return 1.0
    contrast = max(float(np.ptp(_reduce(image, 4))) - noise, 1e-3)
    return float(np.clip(noise / contrast / _QUIET, 1, 6))


def _reduce(image: Grey, zoom: float) -> Grey:
    if zoom == 1:
        return image
    height, width = (int(side / zoom) for side in image.shape)
    box = (0, 0, min(width * zoom, image.shape[1]), min(height * zoom, image.shape[0]))
    return resize(image, (height, width), box)
