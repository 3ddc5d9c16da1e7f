"""Telling a figure from its plain background."""

import numpy as np
from scipy import ndimage

from apperceive.vision.images import Grey, resize

_PLAIN = 0.1  # The most by which a pixel of a plain background differs from its level.
_DUST = 0.005  # A patch of ink below this share of the largest does not widen a figure's box.


def _border(image: Grey) -> Grey:
    return np.concatenate([image[0], image[-1], image[1:-1, 0], image[1:-1, -1]])


def background(image: Grey) -> float:
    """Return the grey level of the background.

    A tightly cropped figure can hold most of the border, so the corners count as much as the rest
    of it, and whatever fills the middle counts against being the background.
    """
    height, width = image.shape
    border, corners = _border(image), image[:: max(height - 1, 1), :: max(width - 1, 1)].ravel()
    middle = image[height // 3 : height - height // 3, width // 3 : width - width // 3]
    middle = middle[:: 1 + height // 48, :: 1 + width // 48].ravel()
    levels = np.sort(border)[len(border) * np.array([1, 10, 19]) // 20]
    shares = [
        (abs(pixels - levels[:, None]) < 2 * _PLAIN).mean(axis=1)
        for pixels in (border, corners, middle)
    ]
    level = levels[np.argmax(shares[0] + shares[1] - 0.5 * shares[2])]
    return float(np.median(border[abs(border - level) < 4 * _PLAIN]))


def without_frame(image: Grey) -> Grey:
    """Paint over a thin frame of plain lines around a picture, as screenshots and plots have.

    A frame with nothing inside it is kept, since it is then the figure.
    """
    lines = []
    for depth in range(min(4 + max(image.shape) // 40, min(image.shape) // 8)):
        ring = _border(image[depth : image.shape[0] - depth, depth : image.shape[1] - depth])
        if np.ptp(ring) > _PLAIN:
            break
        lines.append(ring[0])
    steps = np.flatnonzero(abs(np.diff(lines)) > 0.02)
    if not len(steps):
        return image
    width = steps[-1] + 1
    inside = image[width:-width, width:-width]
    return np.pad(inside, width, mode="edge") if np.ptp(inside) > _PLAIN else image


def crop(image: Grey, name: str = "The image") -> Grey:
    """Return the figure's box of `image` less the background, signed so that most is positive."""
    relief = image - np.float32(background(image))
    noise = 1.5 * np.median(abs(_border(relief)))
    inked = abs(relief) > min(max(0.25 * abs(relief).max(), 5 * noise), 0.6 * abs(relief).max())
    if not inked.any():
        raise ValueError(f"{name} is blank: it has one grey level throughout.")
    patches, _ = ndimage.label(inked, np.ones((3, 3)))
    areas = np.bincount(patches[inked])
    inked = (areas > _DUST * areas.max())[patches]
    rows, columns = np.flatnonzero(inked.any(axis=1)), np.flatnonzero(inked.any(axis=0))
    relief = relief[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return relief * np.float32(np.copysign(1 / abs(relief).max(), relief.sum()))


def fit_within(figure: Grey, size: float) -> Grey:
    """Resample a cropped figure so that its longer side is `size`, to the nearest pixel."""
    height, width = np.maximum(np.rint(np.array(figure.shape) * size / max(figure.shape)), 1)
    return resize(figure, (int(height), int(width)))
