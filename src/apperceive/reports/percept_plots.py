"""Pictures of percepts. A label is drawn only as plain text, and only if the font can spell it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from apperceive.reports.percept_glimpse import Glimpse
from apperceive.reports.percept_summary import Sighting
from apperceive.reports.style import BLUE, GREY, ORANGE
from apperceive.vision import PerceivedObject

_Region = tuple[slice, slice]

_FADED = 0.3  # What is left of the image's contrast beneath its contours.
_BOX = "#2fa84f"  # Around a close-up: neither colour of a contour.
_NUMBERED, _SHEET_COLUMNS = 12, 6
_KEY = {"Seen, on an object": BLUE, "Inferred": ORANGE, "Other edges": "#7d8792"}
_LAYERS = {"edges": "Edges", "tokens": "Contour tokens", "parts": "Parts", "objects": "Objects"}


def plot_percept(
    glimpse: Glimpse, objects: Sequence[PerceivedObject], ranking: Sequence[tuple[str, float]]
) -> Figure:
    """Draw the input, the completed contours over it, and the likeliest classes."""
    tall = max(_height(glimpse.whole, 3.7), _height(glimpse.window, 3.7), 2)
    figure = Figure((10, tall + 0.7), layout="constrained")
    given, completed, bars = figure.subplots(1, 3, width_ratios=(1, 1, 0.6))
    _draw_input(given, glimpse, "Input")
    close = glimpse.window != glimpse.whole
    _draw_contours(completed, glimpse, "Completed contours" + ", close up" * close)
    left, right, bottom, top = _extent(glimpse.window)
    for number, each in enumerate(objects[:_NUMBERED], 1):
        inside = left <= each.pose.x <= right and top <= each.pose.y <= bottom
        _draw_number(completed if inside else given, each, number)
    _draw_ranking(bars, ranking)
    _add_key(figure)
    return figure


def plot_layers(glimpse: Glimpse) -> Figure:
    """Draw each layer's belief, from the bottom up."""
    figure = Figure((10, max(_height(glimpse.window, 2.25), 1.0) + 0.45), layout="constrained")
    panels = figure.subplots(1, len(glimpse.layers))
    for axes, (name, belief) in zip(panels, glimpse.layers.items(), strict=True):
        _frame(axes, glimpse.window, _LAYERS.get(name, name.capitalize()))
        shown = axes.imshow(belief / 255, "Blues", vmin=0, vmax=1, extent=_extent(glimpse.window))
    figure.colorbar(shown, ax=panels, label="Belief", ticks=(0, 0.5, 1), shrink=0.85, pad=0.015)
    return figure


def plot_imagery(glimpse: Glimpse) -> Figure:
    """Draw a contour that has no image beneath it."""
    figure = Figure((10, _height(glimpse.window, 4.2) + 0.2), layout="constrained")
    _draw_contours(figure.subplots(), glimpse, "")
    return figure


def plot_gallery(titles: Sequence[str], sightings: Sequence[Sighting]) -> Figure:
    """Draw a few inputs in a row, with their completed contours and the verdicts beneath."""
    figure = Figure((10, 20 / len(titles) + 1), layout="constrained")
    columns = figure.subplots(2, len(titles), squeeze=False).T
    for (given, completed), title, each in zip(columns, titles, sightings, strict=True):
        if each.glimpse:
            _draw_input(given, each.glimpse, title)
            _draw_contours(completed, each.glimpse, _plain(each.verdict(), 28))
    _add_key(figure)
    return figure


def plot_sheet(numbered: Sequence[tuple[int, Glimpse, str]]) -> Figure:
    """Draw the completed contours of many images, each under its number and its verdict."""
    n_columns = min(max(len(numbered), 4), _SHEET_COLUMNS)
    n_rows, side = math.ceil(len(numbered) / n_columns), 10 / n_columns
    tall = max(_height(glimpse.window, 0.92 * side) for _, glimpse, _ in numbered)
    height = n_rows * (tall + 0.32) + 0.4
    figure = Figure((10, height))
    for place, (number, glimpse, verdict) in enumerate(numbered):
        row, column = divmod(place, n_columns)
        bottom = 1 - (row + 1) * (tall + 0.32) / height
        axes = figure.add_axes(((column + 0.04) * side / 10, bottom, 0.092 * side, tall / height))
        _draw_contours(axes, glimpse, "")
        axes.set_title(f"{number}. {_plain(verdict, int(10 * side))}", size=9, parse_math=False)
    _add_key(figure, "lower center")
    return figure


def _height(region: _Region, width: float) -> float:
    left, right, bottom, top = _extent(region)
    return width * min((bottom - top) / (right - left), 1.2)


def _extent(region: _Region) -> tuple[float, float, float, float]:
    rows, columns = region
    return columns.start - 0.5, columns.stop - 0.5, rows.stop - 0.5, rows.start - 0.5


def _frame(axes: Axes, region: _Region, title: str) -> None:
    extent = _extent(region)
    axes.set(xticks=[], yticks=[], xlim=extent[:2], ylim=extent[2:])
    axes.set_title(title, size=11, parse_math=False)
    axes.spines[:].set_color(GREY)


def _draw_input(axes: Axes, glimpse: Glimpse, title: str) -> None:
    """Draw the image with nothing over it, but for a box around any close-up."""
    _frame(axes, glimpse.whole, title)
    axes.imshow(glimpse.image, "gray", vmin=0, vmax=255, extent=_extent(glimpse.whole))
    if glimpse.window != glimpse.whole:
        left, right, bottom, top = _extent(glimpse.window)
        axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color=_BOX))


def _draw_contours(axes: Axes, glimpse: Glimpse, title: str) -> None:
    _frame(axes, glimpse.window, title)
    extent = _extent(glimpse.window)
    axes.imshow(glimpse.backdrop, "gray", vmin=255 - 255 / _FADED, vmax=255, extent=extent)
    # Dense texture is drawn fainter, so that the picture shows through it.
    others = glimpse.seen * min(0.8, 20 / max(float(glimpse.seen.mean()), 1))
    maps = glimpse.layers["edges"], glimpse.inferred, others
    for belief, colour in reversed(list(zip(maps, _KEY.values(), strict=True))):
        axes.imshow(_tinted(belief, colour), extent=extent)


def _tinted(belief: NDArray[np.uint8 | np.floating], colour: str) -> NDArray[np.floating]:
    return np.dstack([np.broadcast_to(to_rgb(colour), (*belief.shape, 3)), belief / 255])


def _draw_number(axes: Axes, found: PerceivedObject, number: int) -> None:
    tag = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": BLUE, "alpha": 0.9}
    place = found.pose.x, found.pose.y
    axes.annotate(str(number), place, color=BLUE, size=8, ha="center", va="center", bbox=tag)


def _draw_ranking(axes: Axes, ranking: Sequence[tuple[str, float]]) -> None:
    """Draw a bar for each class and, last, one for no object. Each bar lies under its name."""
    for row, (name, probability) in enumerate(ranking):
        axes.barh(row, 1, 0.3, color="#eef1f4")
        axes.barh(row, probability, 0.3, color=GREY if row == len(ranking) - 1 else BLUE)
        text = _plain(name, 20) or f"class {row + 1}"
        axes.text(0, row - 0.2, text, size=9.5, va="bottom", parse_math=False)
        axes.text(1, row - 0.2, f"{probability:.3f}", size=9.5, va="bottom", ha="right")
    axes.set(xlim=(-0.08, 1), ylim=(max(len(ranking), 6) - 0.7, -0.8))
    axes.set_title("Ranking", size=11)
    axes.set_axis_off()


def _add_key(figure: Figure, place: Any = "outside lower center") -> None:
    lines = [Line2D([], [], color=colour, linewidth=2.5) for colour in _KEY.values()]
    figure.legend(lines, list(_KEY), loc=place, ncols=len(lines), frameon=False, fontsize=9.5)


def _plain(text: str, length: int) -> str:
    """Return a text cut to `length`, or nothing if the font lacks one of its letters."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if not all(font.get_char_index(ord(letter)) for letter in text):
        return ""
    return text if len(text) <= length else text[: length - 1] + "…"
