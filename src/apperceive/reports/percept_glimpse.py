"""A percept's maps, made small enough to keep for many images and to draw."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from apperceive.vision import Percept
from apperceive.vision.images import Grey, resize

_MAP_SIDE, _IMAGE_SIDE = 340, 500
_HUDDLED, _TINY = 0.3, 0.1  # Spans of all objects and of the first, as shares of the image.


@dataclass(frozen=True, eq=False)
class Glimpse:
    """An image, and a window on it with the percept's maps over all orientations, in bytes."""

    whole: tuple[slice, slice]  # Rows and columns of the image at full size.
    image: NDArray[np.uint8]
    window: tuple[slice, slice]
    backdrop: NDArray[np.uint8]
    seen: NDArray[np.uint8]
    inferred: NDArray[np.uint8]
    layers: dict[str, NDArray[np.uint8]]

    @classmethod
    def of(cls, percept: Percept, image: Grey) -> Self:
        """Reduce a percept. Its copies let go of each map, which can take gigabytes, at once."""
        window = _window(percept)
        return cls(
            (slice(0, image.shape[0]), slice(0, image.shape[1])),
            _shrunk(image),
            window,
            _shrunk(image[window]),
            _pooled(replace(percept).seen[window]),
            _pooled(replace(percept).inferred[window]),
            {name: _pooled(belief[window]) for name, belief in replace(percept).layers.items()},
        )


def _window(percept: Percept) -> tuple[slice, slice]:
    """Return a close-up of all objects, or else of the first, or else the whole image."""
    shape = np.array(percept.shape)
    start, sides = np.zeros(2, int), shape
    if percept.objects and shape.max() > _MAP_SIDE:
        boxes = np.reshape([each.box for each in percept.objects], (-1, 2))[:, ::-1]
        for corners, share in ((boxes, _HUDDLED), (boxes[:2], _TINY)):
            if (span := np.ptp(corners, axis=0).max()) < share * shape.max():
                sides = np.minimum(int(1.6 * span) + 1, shape)
                middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
                start = (middle - sides / 2).astype(int).clip(0, shape - sides)
                break
    return slice(start[0], start[0] + sides[0]), slice(start[1], start[1] + sides[1])


def _shrunk(image: Grey) -> NDArray[np.uint8]:
    return _bytes(resize(image, _within(image.shape, _IMAGE_SIDE)))


def _within(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    zoom = min(side / max(shape[:2]), 1)
    return max(round(shape[0] * zoom), 1), max(round(shape[1] * zoom), 1)


def _pooled(belief: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Shrink a map by the highest belief in each cell, so that thin lines do not fade."""
    small = np.zeros(_within(belief.shape, _MAP_SIDE), np.float32)
    places = np.unravel_index(np.flatnonzero(belief > 0), belief.shape)
    cells = tuple(places[axis] * small.shape[axis] // belief.shape[axis] for axis in range(2))
    np.maximum.at(small, cells, belief[places])
    return _bytes(small)


def _bytes(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.rint(255 * values.clip(0, 1)).astype(np.uint8)
