"""Built-in shapes, Kanizsa figures, and ways to move, hide and crowd them."""

from apperceive.vision.stimuli.glyphs import SHAPES
from apperceive.vision.stimuli.illusions import Kanizsa, contour_index, kanizsa
from apperceive.vision.stimuli.scenes import (
    Occluded,
    add_noise,
    blur,
    clutter,
    line_drawing,
    occlude,
    overlay,
    place,
    scale,
    shape,
    shapes,
    translate,
)

__all__ = [
    "SHAPES",
    "Kanizsa",
    "Occluded",
    "add_noise",
    "blur",
    "clutter",
    "contour_index",
    "kanizsa",
    "line_drawing",
    "occlude",
    "overlay",
    "place",
    "scale",
    "shape",
    "shapes",
    "translate",
]
