"""Kanizsa figures, and the measure of how well their gaps are completed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from apperceive.support.checks import Floats, as_numbers, check_choice, check_positive
from apperceive.vision.images import Grey, as_centre, frame_shape
from apperceive.vision.stimuli import scenes
from apperceive.vision.stimuli.scenes import Frame, Point

_OUTLINES = {
    "square": [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)],
    "triangle": [(0, -(3**-0.5)), (0.5, 12**-0.5), (-0.5, 12**-0.5)],
}


@dataclass(frozen=True, eq=False)
class Kanizsa:
    """A Kanizsa figure. It can be passed wherever an image can."""

    image: Grey
    real: Grey  # The same polygon in the same pose, filled in, with no inducers.
    corners: Floats  # (n_corners, 2): x and y
    gaps: Floats  # (n_corners, 2, 2): the two ends of each side's gap

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Grey:
        return np.array(self.image, dtype, copy=copy)


def kanizsa(
    figure: str | ArrayLike = "square",
    support: float = 0.6,
    *,
    size: float = 80,
    frame: Frame = 160,
    centre: Point | None = None,
    tilt: float = 0,
    rotation: float = 0,
    inducer: str = "disc",
    blur: float = 0,
    occluded: bool = False,
) -> Kanizsa:
    """Draw notched discs whose notches are the corners of a polygon that is not drawn.

    Parameters
    ----------
    figure
        "square", "triangle", or the (x, y) corners of a convex polygon in units of `size`.
    support
        The share of the shortest side that is drawn: the discs' diameter over that side.
    size, frame, centre, tilt
        The side in pixels, the frame, the polygon's centre, and its angle in degrees.
    rotation
        Degrees by which each inducer turns about its own centre. 180 is the usual control.
    inducer
        "disc", or "cross" for crosses that have the same inner edges.
    blur
        The standard deviation of a Gaussian blur, in pixels.
    occluded
        Whether a black disc covers the middle of the first side's gap.
    """
    check_choice(inducer, "inducer", ("disc", "cross"))
    if not 0 < support <= 1:
        raise ValueError(f"support must be above 0 and at most 1; got {support!r}.")
    if isinstance(figure, str):
        figure = _OUTLINES[check_choice(figure, "figure", _OUTLINES)]
    outline = as_numbers(figure, "figure", shapes={2: "(n_corners, 2)"}) @ [1, 1j]
    shape = frame_shape(frame)
    origin = complex(*as_centre(centre, shape))
    corners = origin + check_positive(size, "size") * outline * np.exp(-1j * np.radians(tilt))
    sides = np.roll(corners, -1) - corners
    along, radius = sides / abs(sides), support * abs(sides).min() / 2
    if (turns := (along * np.roll(along, 1).conj()).imag).max() * turns.min() <= 0:
        raise ValueError("figure must be the corners of a convex polygon, in order.")

    points = np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None]
    inward = np.sign(turns[0]) * 1j * along
    depth = np.full(shape, -np.inf)  # How far inside the ink each pixel lies.
    for corner, first, second in zip(corners, inward, np.roll(inward, 1), strict=True):
        local = (points - corner) * np.exp(1j * np.radians(rotation))
        a, b = (local * first.conj()).real, (local * second.conj()).real
        if inducer == "disc":
            inked = np.minimum(radius - abs(local), -np.minimum(a, b))
        else:
            inked = np.maximum(_bar(a, b, radius), _bar(b, a, radius))
        depth = np.maximum(depth, inked)
    if occluded:
        cover = 0.4 * (abs(sides[0]) - 2 * radius)
        depth = np.maximum(depth, cover - abs(points - corners[0] - sides[0] / 2))

    polygon = ((points[..., None] - corners) * inward.conj()).real.min(axis=-1)
    image, real = (scenes.blur((0.5 - each).clip(0, 1), blur) for each in (depth, polygon))
    gaps = np.stack([corners + radius * along, corners + sides - radius * along], axis=1)
    return Kanizsa(image, real, corners[:, None].view(float), gaps[..., None].view(float))


def _bar(across: Floats, along: Floats, reach: float) -> Floats:
    """Return the depth inside one bar of a cross, whose inner edge is at `across` = 0."""
    half = reach / 5
    return np.minimum(half - abs(across + half), reach + half - abs(along + half))


def contour_index(edges: ArrayLike, figure: Kanizsa, real_edges: ArrayLike) -> float:
    """Return the belief in a Kanizsa figure's gaps, as a share of that in a real contour.

    `edges` is a model's (height, width, n_orientations) belief for `figure.image`, and
    `real_edges` that for `figure.real`. Belief is read at each side's orientation, within 3 px of
    the middle 60% of its gap, less that orientation's median over the image. Orientation k is
    k · 180° / n_orientations anticlockwise from the horizontal.
    """
    illusory, real = _in_gaps(edges, figure), _in_gaps(real_edges, figure)
    if real <= 0:
        raise ValueError("real_edges shows no contour in the gaps. Compute it from figure.real.")
    return illusory / real


def _in_gaps(edges: ArrayLike, figure: Kanizsa) -> float:
    belief = as_numbers(edges, "edges", shapes={3: "(height, width, n_orientations)"})
    height, width, n_orientations = belief.shape
    if (height, width) != figure.image.shape:
        raise ValueError(f"edges must be on the grid {figure.image.shape}; got {belief.shape}.")
    total = 0.0
    for start, stop in figure.gaps @ [1, 1j]:
        gap = stop - start
        if abs(gap) < 1e-9:
            raise ValueError("The figure has no gap: its support is 1.")
        local = np.arange(width) + 1j * np.arange(height)[:, None] - (start + stop) / 2
        local *= abs(gap) / gap
        band = (abs(local.real) <= 0.3 * abs(gap)) & (abs(local.imag) <= 3)
        plane = belief[..., round(-np.angle(gap) * n_orientations / np.pi) % n_orientations]
        total += float((plane[band] - np.median(plane)).sum())
    return total
