"""Turning files, Pillow images and arrays into grey images."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps

from apperceive.support.checks import as_numbers, check_count

Grey: TypeAlias = NDArray[np.float32]  # (height, width)
ImageLike: TypeAlias = ArrayLike | str | os.PathLike[str] | Image.Image

FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF")
MAX_PIXELS = 50_000_000

_SHAPES = {2: "(height, width)", 3: "(height, width, channels)"}


def read_image(image: ImageLike, name: str = "image") -> Grey:
    """Return a path, a Pillow image or an array as grey levels from 0 (darkest) to 1 (lightest).

    Colours are projected on the axis along which they differ most, so that a figure as light as
    its background stays visible. What is transparent becomes white, or black under a light
    figure. An image of one colour becomes 1 throughout.
    """
    if isinstance(image, str | os.PathLike):
        return _grey(_open(image), str(image))
    return _grey(_pixels(image) if isinstance(image, Image.Image) else image, name)


def as_batch(images: Iterable[ImageLike]) -> list[ImageLike]:
    """Return several images as a list, and refuse a single one."""
    single = isinstance(images, str | os.PathLike) or not isinstance(images, Iterable)
    if single or getattr(images, "ndim", 0) == 2:
        raise ValueError("images must be a list of arrays or paths. Put a single image in a list.")
    if not (batch := list(images)):
        raise ValueError("images is empty.")
    return batch


def as_labels(labels: ArrayLike, count: int) -> NDArray[Any]:
    """Return one label for each of `count` images: all strings, or all whole numbers."""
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
    height, width = frame if isinstance(frame, Sequence) else (frame, frame)
    height, width = check_count(height, "frame"), check_count(width, "frame")
    if height * width > MAX_PIXELS:
        raise ValueError(f"frame must have at most {MAX_PIXELS:,} pixels; got {height} × {width}.")
    return height, width


def _open(path: str | os.PathLike[str]) -> ArrayLike:
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=FORMATS) as file,
        ):
            if file.width * file.height <= MAX_PIXELS:
                return _pixels(file)
    except Image.DecompressionBombError:
        pass
    except Image.UnidentifiedImageError:
        raise ValueError(f"{path} is damaged, or is no {', '.join(FORMATS)} image.") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise ValueError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None
    raise ValueError(f"{path} has more than {MAX_PIXELS:,} pixels. Scale it down.")


def _pixels(image: Image.Image) -> ArrayLike:
    image = ImageOps.exif_transpose(image)
    if image.mode == "LAB":
        return np.asarray(image.getchannel("L"))
    if image.mode[0] in "IF" or (image.mode == "L" and not image.has_transparency_data):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _grey(values: ArrayLike, name: str) -> Grey:
    if getattr(values, "dtype", None) == np.uint8:
        values = np.asarray(values, np.float32)
    pixels = as_numbers(values, name, shapes=_SHAPES)
    if pixels.dtype.kind == "c" or (pixels.ndim == 3 and pixels.shape[2] > 4):
        raise ValueError(
            f"{name} must be real, with up to 4 channels last; got {pixels.dtype} {pixels.shape}."
        )
    if pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise ValueError(f"{name} has more than {MAX_PIXELS:,} pixels. Scale it down.")
    if pixels.ndim == 2:
        return _stretch(pixels)
    n_colours = 3 if pixels.shape[2] >= 3 else 1
    grey, alpha = _project(pixels[..., :n_colours]), pixels[..., n_colours:]
    if alpha.size == 0 or np.ptp(alpha) == 0:
        return _stretch(grey)
    opacity = _stretch(alpha[..., 0])
    white = max(grey.max(), alpha.max())
    paper = white if np.average(grey, weights=opacity) < 0.75 * white else 0
    return _stretch(opacity * grey + (1 - opacity) * paper)


def _project(colours: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the first principal component of the colours, in their own units."""
    if (colours == colours[..., :1]).all():
        return colours[..., 0]
    flat = colours.reshape(-1, 3)
    centred = (flat - flat[0]) / np.ptp(flat)
    mean = centred.mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred / len(flat) - np.outer(mean, mean))[1][:, -1]
    return colours @ (np.copysign(1, axis.sum()) * axis / abs(axis).sum())


def _stretch(grey: NDArray[np.floating]) -> Grey:
    low, high = grey.min(), grey.max()
    if high - low <= 4 * np.finfo(grey.dtype).eps * abs(high):
        return np.ones(grey.shape, np.float32)
    return np.ascontiguousarray((grey - low) / (high - low), np.float32)


def resize(image: Grey, shape: tuple[int, int], box: tuple[float, ...] | None = None) -> Grey:
    """Resample `image`, or its `box` (left, top, right, bottom), to (height, width)."""
    resized = Image.fromarray(image).resize(shape[::-1], Image.Resampling.HAMMING, box)  # type: ignore[arg-type]
    return np.array(resized)
