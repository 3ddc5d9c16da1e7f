"""What is drawn of the layers of an HMAX or a Bayesian HMAX, and the drawing of it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from apperceive.reports.style import BLUE, GREY, ORANGE
from apperceive.support.checks import Array
from apperceive.vision import HMAX, BayesianHMAX, Response
from apperceive.vision.images import Grey

_FIELDS = {"Evidence, λ": "likelihood", "Feedback, π": "prediction", "Belief": "belief"}
_PANEL = 2.4  # Inches


@dataclass(frozen=True, eq=False)
class View:
    """The finest band of a model's layers at one time."""

    image: Grey
    maps: Mapping[str, Mapping[str, Array]]  # By row and layer: (rows, columns, orientations)
    c2: Array  # One value a prototype.
    scores: Mapping[Hashable, float]

    @classmethod
    def of_activity(cls, model: HMAX, image: Grey, scores: Mapping[Hashable, float]) -> Self:
        """Keep the responses of HMAX, each layer's scaled to its strongest."""
        activity, size = model.layers(image), min(model.prototypes_)
        best = _middles(model.prototypes_[size])[activity.s2[size, 0].argmax(axis=2)]
        maps = {"S1": activity.s1[0], "C1": activity.c1[0], "S2": best}
        scaled = {name: values / max(values.max(), 1e-3) for name, values in maps.items()}
        return cls(image, {"Response": scaled}, activity.c2, scores)

    @classmethod
    def of_response(cls, model: BayesianHMAX, image: Grey, response: Response) -> Self:
        """Keep λ, π and belief, as each node's departure from a flat distribution."""
        size, c1, c2 = min(response["S2"].belief)[0], response["C1"], response["C2"]  # type: ignore[index]
        prototypes = model.weights_[f"S2_{size}"]
        middles = _middles(prototypes.reshape(len(prototypes), size, size, -1))
        maps = {}
        for row, field in _FIELDS.items():
            bands = list(getattr(response["S1"], field).values())
            layers = {
                "S1": np.mean(bands[: max(len(bands) // len(c1.belief), 1)], axis=0),
                "C1": c1.grouped(getattr(c1, field)[0]),
                "S2": getattr(response["S2"], field)[size, 0] @ middles,
            }
            maps[row] = {name: (v - v.min(axis=2, keepdims=True)) for name, v in layers.items()}
        features = c2.grouped(c2.belief[size, 0]).mean(axis=(0, 1))
        return cls(image, maps, features, response.probabilities)


def _middles(prototypes: Array) -> Array:
    """Return the orientations at the middle of each of (count, size, size, orientations)."""
    middle = slice((prototypes.shape[1] - 1) // 2, prototypes.shape[1] // 2 + 1)
    return prototypes[:, middle, middle].mean(axis=(1, 2))


def plot_view(view: View, measure: str) -> Figure:
    """Draw the input, C2 and the classes' `measure`, above the maps of S1, C1 and S2."""
    height, width = view.image.shape
    tall = _PANEL * float(np.clip(height / width, 0.6, 1.2))
    inches = (len(view.maps) + 1) * (tall + 0.35) + 0.45
    figure = Figure((10, inches))
    margins = {"left": 0.12, "right": 0.9, "top": 1 - 0.3 / inches, "bottom": 0.5 / inches}
    spacing = {"hspace": 0.42 / tall, "wspace": 0.22}
    (given, c2, classes), *rows = figure.subplots(
        len(view.maps) + 1, 3, gridspec_kw=margins | spacing
    )
    _draw(given, np.dstack([view.image] * 3), "Input")
    _draw_bars(c2, view.c2, "C2, by prototype")
    _draw_bars(classes, np.array(list(view.scores.values())), f"{measure}, by class")
    classes.set_ylim(min(0, *view.scores.values()), 1)
    for panels, (row, maps) in zip(rows, view.maps.items(), strict=True):
        panels[0].set_ylabel(row, size=11)
        for axes, (name, values) in zip(panels, maps.items(), strict=True):
            colours = colormaps["tab10"](np.arange(values.shape[2]) % 10)[:, :3]
            shares = values**2 / np.maximum(np.sum(values**2, axis=2, keepdims=True), 1e-12)
            _draw(axes, 1 - values.max(axis=2, keepdims=True) * (shares @ (1 - colours)), name)
    key = [Patch(color=c, label=f"{180 * k / len(colours):.0f}°") for k, c in enumerate(colours)]
    figure.legend(handles=key, loc="lower center", ncols=min(len(key), 10), frameon=False)
    return figure


def _draw(axes: Axes, pixels: Array, title: str) -> None:
    axes.imshow(pixels.clip(0, 1))
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, size=11)
    axes.spines[:].set_color(GREY)


def _draw_bars(axes: Axes, values: Array, title: str) -> None:
    edges, best = np.arange(len(values) + 1) - 0.5, values.argmax()
    axes.stairs(values, edges, fill=True, color=BLUE)
    axes.bar(best, values[best], 1, color=ORANGE)
    axes.set(xticks=[])
    axes.set_title(title, size=11)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
