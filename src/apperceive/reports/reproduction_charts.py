"""The three kinds of chart on the page of reproductions. Each holds its numbers until drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import cycle
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from apperceive.reports.reproduction_claims import Estimate
from apperceive.reports.style import BLUE, GREY, ORANGE
from apperceive.support.checks import Array

_COLOURS = (BLUE, ORANGE, "#2e8b57", "#8e44ad", "#b03a3a", GREY, "#1d2530", "#17a2b8")
_FEW = 20  # A curve of at most this many points shows them.

Curve = Sequence[Estimate] | Array


@dataclass(frozen=True)
class Curves:
    """Named curves over one x axis, in named panels. Estimates get their interval as a band."""

    title: str
    caption: str
    x_label: str
    x: ArrayLike
    y_label: str
    panels: Mapping[str, Mapping[str, Curve]]
    log: str = ""  # The axes that are logarithmic: "x", "y" or "xy".
    share_y: bool = True
    y_ticks: Sequence[float] = ()

    def draw(self) -> Figure:
        """Return the figure."""
        figure, x = Figure((10, 3.4), layout="constrained"), np.asarray(self.x)
        row = figure.subplots(1, len(self.panels), sharey=self.share_y, squeeze=False)[0]
        names = dict.fromkeys(name for panel in self.panels.values() for name in panel)
        colours, lines = dict(zip(names, cycle(_COLOURS))), {}
        for axes, (title, curves) in zip(row, self.panels.items(), strict=True):
            for name, curve in curves.items():
                y, *band = _columns(curve).values()
                style = {"marker": "o" * (len(x) <= _FEW), "markersize": 4, "linewidth": 1.5}
                (lines[name],) = axes.plot(x, y, color=colours[name], **style)
                if band:
                    axes.fill_between(x, *band, color=colours[name], alpha=0.12, linewidth=0)
            axes.set(xlabel=self.x_label, **{f"{axis}scale": "log" for axis in self.log})
            axes.set_title(title, size=11)
            axes.spines[["top", "right"]].set_visible(False)
            if len(x) <= 8:
                axes.set_xticks(x, [f"{value:g}" for value in x])
                axes.set_xticks([], minor=True)
            elif x.dtype.kind == "i":
                axes.locator_params("x", integer=True)
        row[0].set_ylabel(self.y_label)
        if self.y_ticks:
            row[0].set_yticks(self.y_ticks)
        if len(lines) > 1:
            figure.legend(lines.values(), lines, loc="outside right upper", frameon=False)
        return figure

    def facts(self) -> dict[str, Any]:
        """Return the numbers, for JSON."""
        panels = {
            title: {name: _columns(curve) for name, curve in curves.items()}
            for title, curves in self.panels.items()
        }
        axes = {"x_label": self.x_label, "x": np.asarray(self.x), "y_label": self.y_label}
        return {"title": self.title, **axes, "curves": panels}


@dataclass(frozen=True)
class Bars:
    """Named series of bars over the same categories, with their intervals."""

    title: str
    caption: str
    y_label: str
    series: Mapping[str, Mapping[str, Estimate]]

    def draw(self) -> Figure:
        """Return the figure."""
        figure = Figure((10, 3.2), layout="constrained")
        axes, width = figure.subplots(), 0.8 / max(len(self.series), 2)
        names = list(dict.fromkeys(name for bars in self.series.values() for name in bars))
        present = np.array([[name in bars for name in names] for bars in self.series.values()])
        places = np.arange(len(names)) + width * (
            present.cumsum(axis=0) - (present.sum(axis=0) + 1) / 2
        )
        for colour, (label, bars), row in zip(cycle(_COLOURS), self.series.items(), places):
            y, low, high = _columns(list(bars.values())).values()
            x = row[[*map(names.index, bars)]]
            spans = np.where(low < high, abs(np.array([low, high]) - y), np.nan)
            axes.bar(x, y, width, color=colour, label=label)
            axes.errorbar(x, y, spans, fmt="none", ecolor="#1d2530", elinewidth=1, capsize=2)
        axes.set_xticks(range(len(names)), [fill(name, 90 // len(names)) for name in names])
        axes.set(ylabel=self.y_label, xlim=(-0.6, len(names) - 0.4))
        axes.spines[["top", "right"]].set_visible(False)
        if len(self.series) > 1:
            figure.legend(loc="outside right upper", frameon=False)
        return figure

    def facts(self) -> dict[str, Any]:
        """Return the numbers, for JSON."""
        bars = {
            label: {name: asdict(bar) for name, bar in bars.items()}
            for label, bars in self.series.items()
        }
        return {"title": self.title, "y_label": self.y_label, "bars": bars}


@dataclass(frozen=True)
class Maps:
    """Named rows of named 2-D arrays, darker where higher. The maps of a row share their scale.

    With `axes`, the labels of x and y, a map fills its panel and `extent` gives its range. Without,
    it is an image with square pixels.
    """

    title: str
    caption: str
    scale: str
    rows: Mapping[str, Mapping[str, Array]]
    axes: tuple[str, str] | None = None
    extent: tuple[float, float, float, float] | None = None
    origin: str = "lower"  # Where row 0 lies, with `axes`.
    limits: Mapping[str, float] = field(default_factory=dict)  # vmin and vmax, for all rows.

    def draw(self) -> Figure:
        """Return the figure."""
        n_columns = max(map(len, self.rows.values()))
        height = 2.7 if self.axes else min(8.6 / n_columns, 2.3) + 0.3
        size = 10, height * len(self.rows)
        figure = Figure(size, layout="constrained" if self.axes else "compressed")
        grid = figure.subplots(len(self.rows), n_columns, squeeze=False)
        for row, (label, maps) in zip(grid, self.rows.items(), strict=True):
            values = np.concatenate([each.ravel() for each in maps.values()])
            style: dict[str, Any] = {"vmin": values.min(), "vmax": values.max(), **self.limits}
            if self.axes:
                style |= {"aspect": "auto", "origin": self.origin, "extent": self.extent}
            for axes, (title, each) in zip(row, maps.items(), strict=False):
                image = axes.imshow(each, "gray_r", interpolation="nearest", **style)
                axes.set_title(title, size=10)
                if self.axes:
                    axes.set_xlabel(self.axes[0])
                else:
                    axes.set(xticks=[], yticks=[])
            for axes in row[len(maps) :]:
                axes.set_axis_off()
            row[0].set_ylabel("\n".join(filter(None, [label, self.axes and self.axes[1]])))
            figure.colorbar(image, ax=row, label=self.scale, pad=0.01, aspect=14, shrink=0.9)
        return figure

    def facts(self) -> dict[str, Any]:
        """Return what JSON says of the chart, whose arrays are left out."""
        return {"title": self.title}


Chart = Curves | Bars | Maps


def along(values: ArrayLike) -> list[Estimate]:
    """Return the curve of means of (n_cases, n_points) values."""
    return [Estimate.mean(column) for column in np.asarray(values).T]


def _columns(curve: Curve) -> dict[str, Array]:
    if isinstance(curve, np.ndarray):
        return {"value": curve}
    return {
        key: np.array([getattr(each, key) for each in curve]) for key in ("value", "low", "high")
    }
