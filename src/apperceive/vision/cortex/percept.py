"""What `Cortex` reports about an image."""

import os
from collections.abc import Hashable
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from apperceive.support.checks import Floats
from apperceive.vision.cortex.drawing import Strokes, draw
from apperceive.vision.cortex.edges import Values
from apperceive.vision.export import save_arrays


@dataclass(frozen=True)
class Pose:
    """Where a learnt example lies in the image. It is mirrored first, and then turned."""

    x: float  # The centre of its upright box, in pixels from the centre of the top left pixel.
    y: float
    size: float  # The longer side of that box.
    angle: float  # Degrees anticlockwise.
    mirrored: bool


@dataclass(frozen=True, eq=False)
class PerceivedObject:
    """One object in an image."""

    label: Hashable
    probability: float  # That an object of this class is there.
    pose: Pose
    box: tuple[float, float, float, float]  # Left, top, right and bottom, hidden parts included.
    evidence: float  # The pixels of seen contour that it explains.
    behind: tuple[int, ...]  # The objects that hide part of it, as places in `Percept.objects`.
    example: int = field(repr=False)  # The training image that it resembles, counted from 0.
    probabilities: dict[Hashable, float] = field(repr=False)  # Of each class, for this object.
    contour: Floats = field(repr=False)  # (n_tokens, 2): x and y
    visible: Floats = field(repr=False)  # (n_tokens,): the probability that each is in view
    parts: Floats = field(repr=False)  # (n_parts, 3): x, y and the share that is in view
    outline: Floats = field(repr=False)  # (n_points, 2): its outer boundary, as a polygon


class Marks(NamedTuple):
    """The strokes from which a percept's maps are drawn."""

    seen: list[Strokes]
    inferred: list[Strokes]
    owned: list[Strokes]
    tokens: list[Strokes]


@dataclass(frozen=True, eq=False)
class Percept:
    """The objects in an image, and the beliefs about its contours.

    Maps lie on the image's own grid and run from 0 to 1. Orientation k of 8 is k · 22.5°
    anticlockwise from the horizontal. Each map is drawn when it is first read.
    """

    objects: tuple[PerceivedObject, ...]  # Ranked by the evidence that each explains.
    probabilities: dict[Hashable, float] = field(repr=False)  # Of each class, for the first object.
    no_object: float  # What `probabilities` leaves of 1.
    shape: tuple[int, int] = field(repr=False)
    _marks: Marks = field(repr=False)

    @property
    def label(self) -> Hashable | None:
        """The first object's label, or None if there is no object."""
        return self.objects[0].label if self.objects else None

    @cached_property
    def seen(self) -> Values:
        """The edges in the image itself, (height, width, 8)."""
        return draw(self._marks.seen, self.shape)

    @cached_property
    def inferred(self) -> Values:
        """The contours that feedback supplies where none is seen, (height, width, 8)."""
        return draw(self._marks.inferred, self.shape)

    @cached_property
    def edges(self) -> Values:
        """The seen and the inferred edges together, (height, width, 8)."""
        return draw(self._marks.seen + self._marks.inferred, self.shape)

    @cached_property
    def contours(self) -> Values:
        """The highest of `edges` over all orientations, (height, width)."""
        return np.maximum.reduce(list(np.moveaxis(self.edges, -1, 0)))

    @cached_property
    def layers(self) -> dict[str, Values]:
        """The belief of each layer, from the bottom up.

        "edges": that a seen edge belongs to an object, (height, width, 8). "tokens": that an
        object's contour passes here, seen or not, (height, width, 8). "parts": that the part here
        is in view, (height, width). "objects": that an object covers this pixel, (height, width).
        """
        parts, objects = (Image.new("F", self.shape[::-1]) for _ in range(2))
        for found in sorted(self.objects, key=lambda each: each.probability):
            ImageDraw.Draw(objects).polygon(
                np.rint(found.outline).ravel().tolist(), found.probability
            )
            for x, y, share in found.parts:
                ImageDraw.Draw(parts).circle(
                    (x, y), found.pose.size / 10, share * found.probability
                )
        return {
            "edges": draw(self._marks.owned, self.shape),
            "tokens": draw(self._marks.tokens, self.shape),
            "parts": np.array(parts),
            "objects": np.array(objects),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the percept as named arrays, to a .npz or a .mat file."""
        objects = self.objects
        arrays: dict[str, Any] = {
            "classes": np.array([str(label) for label in self.probabilities], str),
            "probabilities": np.array(list(self.probabilities.values())),
            "no_object": self.no_object,
            "object_labels": np.array([str(each.label) for each in objects], str),
            "object_probabilities": np.array([each.probability for each in objects]),
            "object_evidence": np.array([each.evidence for each in objects]),
            "object_poses": np.array([astuple(each.pose) for each in objects]).reshape(-1, 5),
            "object_boxes": np.array([each.box for each in objects]).reshape(-1, 4),
            **{name: getattr(self, name) for name in ("seen", "inferred", "edges", "contours")},
            **{f"layer_{name}": belief for name, belief in self.layers.items()},
        }
        save_arrays(path, arrays)
