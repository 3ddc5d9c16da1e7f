"""What the objects found so far have taken: edge elements, and the area that they cover."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from apperceive.vision.cortex.edges import COVERED, MARGIN, Points, frame_of, free_within, pixels_of
from apperceive.vision.cortex.pyramid import Level


class Claims:
    """The levels of one image, from which objects take their edges. Places are in its pixels."""

    def __init__(self, levels: list[Level]) -> None:
        self.levels = levels
        self._cover = np.zeros(levels[0].image.shape, np.int32)
        self._count = 0

    def covering(self, at: Points) -> NDArray[np.int32]:
        """Return the object that covers each place, counted from 1, or 0 for none."""
        if not self._count:
            return np.zeros(len(at), np.int32)
        return self._cover[pixels_of(self.levels[0].from_image(at), self._cover.shape)]

    def take(self, own: Level, at: Points, slack: float) -> None:
        """Explain away the elements of `own` at some places, and the same edges on other levels."""
        stroke = max(level.stroke * level.zoom for level in self.levels if level.zoom == own.zoom)
        tree = KDTree(at[:, None].view(np.float32))
        for level in self.levels:
            reach = slack * max(own.zoom, level.zoom) + max(stroke, level.stroke * level.zoom)
            ids = free_within(level.edges, level.from_image(at), reach / level.zoom)
            places = level.to_image(level.edges.at[ids])[:, None].view(np.float32)
            level.edges.length[ids[tree.query(places, distance_upper_bound=reach)[0] < np.inf]] = 0

    def cover(self, outline: Points, *, take: bool) -> None:
        """Mark an outline's inside as a new object's and, with `take`, explain away all in it."""
        self._count += 1
        box, inside = _filled(self.levels[0].from_image(outline), self._cover.shape)
        self._cover[box][inside] = self._count
        for level in self.levels:
            places = level.from_image(outline)
            if take:
                ids = free_within(level.edges, places, 0)
                inside = self.covering(level.to_image(level.edges.at[ids])) == self._count
                level.edges.length[ids[inside]] = 0
            box, inside = _filled(places, frame_of(level.edges))
            nearest = level.edges.nearest[MARGIN:, MARGIN:][box]
            nearest[inside & (nearest < 0)] = COVERED


def _filled(outline: Points, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], NDArray[np.bool_]]:
    """Return the rows and columns around a polygon, and which of those pixels it holds."""
    corners = np.column_stack(pixels_of(outline, shape))
    low, high = corners.min(axis=0), corners.max(axis=0) + 1
    mask = Image.new("1", tuple(high - low)[::-1])
    ImageDraw.Draw(mask).polygon((corners - low)[:, ::-1].ravel().tolist(), 1, 1)
    return tuple(map(slice, low, high)), np.asarray(mask)
