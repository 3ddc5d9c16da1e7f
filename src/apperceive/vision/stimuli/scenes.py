"""Placing figures in a frame, and spoiling the view of them.

Every stimulus is black (0) on white (1). Places are (x, y) in pixels from the centre of the top
left pixel, and angles are in degrees, anticlockwise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from apperceive.support.checks import Seed, as_generator, as_numbers, check_count, check_positive
from apperceive.vision.figure import crop, fit_within
from apperceive.vision.images import Grey, ImageLike, as_centre, frame_shape, read_image
from apperceive.vision.stimuli.glyphs import SHAPES, drawn

Frame = int | tuple[int, int]
Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Occluded:
    """A stimulus with part of its figure erased. It can be passed wherever an image can."""

    image: Grey
    mask: np.ndarray  # (height, width): True inside the occluder

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Grey:
        return np.array(self.image, dtype, copy=copy)


def as_stimulus(image: ArrayLike) -> Grey:
    """Return a black-on-white image as it is, checked."""
    array = as_numbers(image, "image", shapes={2: "(height, width)"})
    if array.dtype.kind == "c" or array.min() < 0 or array.max() > 1:
        raise ValueError("image must run from 0 (black) to 1 (white). Use `place` to convert it.")
    return array.astype(np.float32)


def _paint(
    figure: Grey, size: float, frame: Frame, centre: Point | None, angle: float, mirror: bool
) -> Grey:
    """Draw cropped ink in a pose, on a grid twice as fine, and average that down."""
    height, width = frame_shape(frame)
    x, y = as_centre(centre, (height, width))
    figure = np.pad(fit_within(figure, 2 * check_positive(size, "size")), 1)
    zoom = (max(figure.shape) - 2) / (2 * size)
    cos, sin = zoom * np.cos(np.radians(angle)), zoom * np.sin(np.radians(angle))
    matrix = np.array([[cos, sin], [-sin, cos]]) * [[1], [-1 if mirror else 1]]
    reach = abs(matrix).T @ figure.shape / (4 * zoom**2) + 1  # Only these pixels can be inked.
    low, high = (np.clip((y, x) + side * reach, 0, (height, width)).astype(int) for side in (-1, 1))
    offset = (np.array(figure.shape) - 1) / 2 - matrix @ (2 * ((y, x) - low) + 0.5)
    image = np.ones((height, width), np.float32)
    if (high > low).all():
        fine = ndimage.affine_transform(figure, matrix, offset, tuple(2 * (high - low)), order=1)
        ink = (fine[::2, ::2] + fine[::2, 1::2] + fine[1::2, ::2] + fine[1::2, 1::2]) / 4
        image[low[0] : high[0], low[1] : high[1]] -= abs(ink).clip(0, 1)
    return image


def place(
    image: ImageLike,
    size: float = 90,
    *,
    frame: Frame = 160,
    centre: Point | None = None,
    angle: float = 0,
    mirror: bool = False,
) -> Grey:
    """Cut the figure out of any image with a plain background, and draw it black on white.

    `size` is the longer side of its upright box. Mirroring, left to right, comes before turning.
    """
    return _paint(crop(read_image(image)), size, frame, centre, angle, mirror)


def shape(
    name: str,
    size: float = 90,
    *,
    frame: Frame = 160,
    centre: Point | None = None,
    angle: float = 0,
    mirror: bool = False,
) -> Grey:
    """Draw one of `SHAPES`, posed as in `place`."""
    return _paint(drawn(name), size, frame, centre, angle, mirror)


def shapes(size: float = 90, *, frame: Frame = 160) -> tuple[list[Grey], list[str]]:
    """Return an image of each built-in shape and their names, ready for `fit`."""
    return [shape(name, size, frame=frame) for name in SHAPES], list(SHAPES)


def translate(image: ArrayLike, dx: float, dy: float) -> Grey:
    """Move everything `dx` pixels to the right and `dy` down."""
    return 1 - ndimage.shift(1 - as_stimulus(image), (dy, dx), order=1, mode="grid-constant")


def scale(image: ArrayLike, factor: float) -> Grey:
    """Enlarge everything about the centre of the frame, which keeps its size."""
    ink = 1 - as_stimulus(image)
    size = max(ink.shape) * check_positive(factor, "factor")
    return _paint(ink, size, (ink.shape[0], ink.shape[1]), None, 0, False)


def overlay(*images: ArrayLike) -> Grey:
    """Return the union of the figures in images of one shape."""
    layers = [as_stimulus(image) for image in images]
    if len(sizes := {layer.shape for layer in layers}) != 1:
        raise ValueError(f"overlay needs images of one shape; got {sorted(sizes)}.")
    return np.minimum.reduce(layers)


def line_drawing(image: ArrayLike, width: float = 2) -> Grey:
    """Replace silhouettes by lines of `width` pixels along their boundaries."""
    inside = ndimage.zoom(as_stimulus(image), 4, order=1, mode="nearest", grid_mode=True) < 0.5
    depth = ndimage.distance_transform_edt(inside) + ndimage.distance_transform_edt(~inside)
    lines = (depth <= 2 * check_positive(width, "width") + 0.25) & inside.any()
    return 1 - lines.reshape(len(lines) // 4, 4, -1, 4).mean(axis=(1, 3), dtype=np.float32)


def occlude(image: ArrayLike, fraction: float = 0.3, *, random_state: Seed = None) -> Occluded:
    """Erase `fraction` of the ink with a white rectangle.

    The rectangle is centred on a random inked pixel, has sides in a ratio of up to 2, and grows
    until it holds that much ink.
    """
    ink, rng = 1 - as_stimulus(image), as_generator(random_state)
    if not 0 <= fraction <= 1 or not ink.any():
        raise ValueError(f"occlude needs a figure, and a fraction from 0 to 1; got {fraction!r}.")
    pixel = rng.choice(ink.size, p=(ink / ink.sum(dtype=float)).ravel())
    x, y = np.unravel_index(pixel, ink.shape)[::-1] + rng.uniform(-0.5, 0.5, 2)
    stretch = 2 ** rng.uniform(-1, 1)
    rows, columns = np.indices(ink.shape)
    reach = np.maximum(abs(rows - y) * stretch, abs(columns - x))
    limit = np.quantile(reach[ink > 0], fraction, weights=ink[ink > 0], method="inverted_cdf")
    mask = (reach <= limit) & (fraction > 0)
    return Occluded(np.where(mask, np.float32(1), 1 - ink), mask)


def clutter(
    image: ArrayLike | None = None,
    count: int = 40,
    *,
    sizes: tuple[float, float] = (10, 20),
    random_state: Seed = None,
) -> Grey:
    """Scatter small built-in shapes, at any angle, over `image` or over a blank of 160 px."""
    scene = np.ones((160, 160), np.float32) if image is None else as_stimulus(image)
    rng, side = as_generator(random_state), int(1.5 * max(sizes)) + 2
    scene = np.pad(scene, side)
    for _ in range(check_count(count, "count", least=0)):
        name, size, angle = SHAPES[rng.integers(60)], rng.uniform(*sizes), rng.uniform(0, 360)
        y, x = rng.integers(np.array(scene.shape) - 2 * side) + side // 2
        patch = scene[y : y + side, x : x + side]
        np.minimum(patch, shape(name, size, frame=side, angle=angle), out=patch)
    return scene[side:-side, side:-side].copy()


def blur(image: ArrayLike, sigma: float = 2) -> Grey:
    """Blur with a Gaussian of `sigma` pixels."""
    sigma = check_positive(sigma, "sigma", or_zero=True)
    return ndimage.gaussian_filter(as_stimulus(image), sigma).clip(0, 1)


def add_noise(image: ArrayLike, sigma: float = 0.5, *, random_state: Seed = None) -> Grey:
    """Add white Gaussian noise. The result is not clipped, so do this last."""
    scene, sigma = as_stimulus(image), check_positive(sigma, "sigma", or_zero=True)
    return scene + as_generator(random_state).normal(0, sigma, scene.shape).astype(np.float32)
