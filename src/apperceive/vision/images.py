"""Turning files, Pillow images and arrays into grey images."""

import math
import os
import struct
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageSequence
from scipy import ndimage

from apperceive.support.checks import Array, as_numbers, check_count

Grey: TypeAlias = NDArray[np.float32]  # (height, width)
ImageLike: TypeAlias = ArrayLike | str | os.PathLike[str] | Image.Image

FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF")
FORMAT_NAMES = f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}"
MAX_PIXELS = 50_000_000

_SHAPES = {2: "(height, width)", 3: "(height, width, channels)"}
_LUMA = (0.299, 0.587, 0.114)
_BLOCK = 2**18  # Pixels whose colours are summed at a time, in double precision.
_DAMAGE = (OSError, SyntaxError, EOFError, LookupError, TypeError, ArithmeticError, struct.error)
_filtering = threading.Lock()  # Python has one list of warning filters for all threads.


def read_image(image: ImageLike, name: str = "image") -> Grey:
    """Return a path, a Pillow image or an array as grey levels from 0 (darkest) to 1 (lightest).

    Colours are projected on the axis along which they differ most, so that a figure as light as
    its background stays visible. What is transparent becomes white, or black around a light
    figure. An image of one colour becomes 1 throughout. A file of several frames gives its first.
    """
    if isinstance(image, str | os.PathLike):
        with _open(image) as file:
            return read_image(file, os.fspath(image))
    if isinstance(image, Image.Image):
        _check_size(image.size, name)
        with _naming(name):
            image = _pixels(image)
    return _grey(image, name)


def count_frames(path: str | os.PathLike[str]) -> int:
    """Return the number of frames or pages in an image file. A JPEG's previews do not count."""
    with _open(path) as file, _naming(os.fspath(path)):
        return 1 if file.format == "MPO" else getattr(file, "n_frames", 1)


def read_frames(path: str | os.PathLike[str]) -> Iterator[Grey]:
    """Yield each frame of an image file, as `read_image` would return it."""
    count, name = count_frames(path), os.fspath(path)
    with _open(path) as file:
        for index in range(count):
            with _naming(name):
                frame = ImageSequence.Iterator(file)[index]
            yield read_image(frame, name)


def as_batch(images: Iterable[ImageLike]) -> list[ImageLike]:
    """Return several images as a list, and refuse a single one."""
    shape: tuple[int, ...] = getattr(images, "shape", ())
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if one_array or isinstance(images, str | os.PathLike) or not isinstance(images, Iterable):
        raise ValueError("images must be a list of arrays or paths. Put a single image in a list.")
    if not (batch := list(images)):
        raise ValueError("images is empty.")
    return batch


def as_labels(labels: ArrayLike, count: int) -> NDArray[Any]:
    """Return one label for each of `count` images: all strings, or all numbers."""
    given = np.asarray(labels, object)
    if given.shape != (count,):
        raise ValueError(
            f"labels must hold one label for each of {count} images; got shape {given.shape}."
        )
    array = np.array(given.tolist())
    if array.dtype.kind not in "biufU" or (array != given).any():
        raise ValueError("labels must be all strings or all numbers, with none missing.")
    return array


def frame_shape(frame: int | Sequence[int]) -> tuple[int, int]:
    """Return (height, width) from that pair, or from the side of a square."""
    sides = list(frame) if isinstance(frame, Iterable) else [frame, frame]
    if len(sides) != 2:
        raise ValueError(f"frame must be a side or (height, width); got {frame!r}.")
    height, width = (check_count(side, "frame") for side in sides)
    if height * width > MAX_PIXELS:
        raise ValueError(f"frame must have at most {MAX_PIXELS:,} pixels; got {height} × {width}.")
    return height, width


def as_centre(centre: ArrayLike | None, shape: tuple[int, ...]) -> tuple[float, float]:
    """Return a place (x, y) in or near a frame of `shape`, by default its middle."""
    if centre is None:
        return (shape[1] - 1) / 2, (shape[0] - 1) / 2
    place = as_numbers(centre, "centre", shapes={1: "(2,)"})
    if len(place) != 2 or place.dtype.kind == "c" or abs(place).max() > 100 * max(shape):
        raise ValueError(f"centre must be (x, y), in or near the frame; got {centre!r}.")
    return float(place[0]), float(place[1])


def resize(image: Grey, shape: tuple[int, int], box: tuple[float, ...] | None = None) -> Grey:
    """Resample `image`, or its `box` (left, top, right, bottom), to (height, width)."""
    resized = Image.fromarray(image).resize(shape[::-1], Image.Resampling.HAMMING, box)  # type: ignore[arg-type]
    return np.array(resized)


def _too_large(name: str) -> ValueError:
    return ValueError(f"{name} has more than {MAX_PIXELS:,} pixels. Scale it down.")


def _check_size(shape: Sequence[int], name: str) -> None:
    if math.prod(shape[:2]) > MAX_PIXELS:
        raise _too_large(name)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into a ValueError that names the image."""
    try:
        yield
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except Image.UnidentifiedImageError:
        raise ValueError(
            f"{name} is damaged, or is no {FORMAT_NAMES} image of a kind that Pillow reads. "
            "Save it again as PNG."
        ) from None
    except (*_DAMAGE, ValueError) as error:
        reason = getattr(error, "strerror", None) or f"the image is damaged ({error})"
        raise ValueError(f"Cannot read {name}: {reason}.") from None


@contextmanager
def _open(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """Read a file's header. What Pillow warns of there is either harmless or refused later.

    Pillow gets an open file: given a path, it maps a TIFF into memory and scrambles a turned one.
    """
    with ExitStack() as stack:
        with _naming(os.fspath(path)):
            file = stack.enter_context(Path(path).open("rb"))
            with _filtering, warnings.catch_warnings():
                warnings.filterwarnings("ignore", module=r"PIL\.")
                image = stack.enter_context(Image.open(file, formats=FORMATS))
        yield image


def _pixels(image: Image.Image) -> Array:
    """Return an image's values the right way up, with any opacity as the last channel."""
    image.load()  # This already turns a TIFF, and drops its orientation.
    if image.mode[0] in "IF":
        pixels = np.asarray(image)
        tags = getattr(image, "tag_v2", None)
        if image.mode == "I" and tags and tags.get(ExifTags.Base.SampleFormat, (1,)) == (1,):
            pixels = pixels.view(np.uint32)  # Pillow takes unsigned 32-bit samples for signed.
        if "transparency" in image.info:
            pixels = np.dstack([pixels, np.where(pixels == image.info["transparency"], 0, 65535)])
    else:
        colours = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        pixels = np.asarray(image.convert(colours + "A" * image.has_transparency_data))
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except _DAMAGE:  # Viewers show such a file as it is stored.
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return pixels[::down, ::across]


def _grey(values: ArrayLike, name: str) -> Grey:
    _check_size(getattr(values, "shape", ()), name)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biu" and values.itemsize <= 2:
        values = values.astype(np.float32, order="C")
    pixels = as_numbers(values, name, shapes=_SHAPES)
    if pixels.dtype.kind == "c" or (pixels.ndim == 3 and pixels.shape[2] > 4):
        raise ValueError(
            f"{name} must be real, with up to 4 channels last; got {pixels.dtype} {pixels.shape}."
        )
    _check_size(pixels.shape, name)
    if pixels.ndim == 2:
        return _stretch(pixels)
    if pixels.shape[2] in (2, 4):
        pixels = _on_paper(pixels[..., :-1], pixels[..., -1])
    return _stretch(_project(pixels))


def _on_paper(colours: Array, alpha: Array) -> Array:
    """Lay colours over a paper against which the edge of the opaque part shows.

    Where little is transparent, as in the corners of a turned scan, that edge is no figure's, and
    the paper takes its colour instead.
    """
    if (most := alpha.max()) <= 0:
        return np.zeros_like(colours)
    if alpha.min() == most:
        return colours
    opacity = (alpha.clip(0) / most)[..., None]
    solid = opacity[..., 0] > 0.5
    rim = solid & ~ndimage.binary_erosion(solid, border_value=1)
    inside = colours[solid]
    edge = np.median(colours[rim] if rim.any() else inside, axis=0)
    white = max(inside.max(), most)
    if solid.mean() > 0.9 and abs(inside - edge).max() > 0.25 * white:
        return edge + opacity * (colours - edge)
    paper = white if edge.min() < 0.75 * white else 0
    return paper + opacity * (colours - paper)


def _project(colours: Array) -> Array:
    """Return the first principal component of the colours, which rises with their lightness."""
    if all((colours[..., k] == colours[..., 0]).all() for k in range(1, colours.shape[2])):
        return colours[..., 0]
    flat, unit = colours.reshape(-1, 3), max(float(colours.max()), -float(colours.min()))
    sums, products = np.zeros(3), np.zeros((3, 3))
    for start in range(0, len(flat), _BLOCK):
        block = (flat[start : start + _BLOCK].astype(float) - flat[0]) / unit
        sums += np.ones(len(block)) @ block
        products += block.T @ block
    axis = np.linalg.eigh(products - np.outer(sums, sums) / len(flat))[1][:, -1]
    axis *= np.copysign(0.5 / abs(axis).sum(), axis @ _LUMA)
    return ((flat / 2 - flat[0] / 2) @ axis.astype(flat.dtype)).reshape(colours.shape[:2])


def _stretch(grey: Array) -> Grey:
    low, high = grey.min() / 2, grey.max() / 2  # Halves, whose difference cannot overflow.
    if high - low <= 4 * np.finfo(grey.dtype).eps * abs(high):
        return np.ones(grey.shape, np.float32)
    return np.ascontiguousarray((grey / 2 - low) / (high - low), np.float32)
