"""The look that all plots share. They hold no text of the user's, which belongs in the page."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from apperceive.support.checks import Array

GREY, BLUE, ORANGE, GAP = "#a3abb5", "#1558a8", "#e07b1a", "#fbeec8"


def panels(height: float, n_rows: int = 1, n_columns: int = 1) -> tuple[Figure, list[Axes]]:
    """Return a figure as wide as the page, and its panels, which share both axes."""
    figure = Figure((10, height), layout="constrained")
    grid = figure.subplots(n_rows, n_columns, sharex=True, sharey=True, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat)


def time_axis(sample_rate: float | None) -> tuple[float, str]:
    """Return the length of a sample on the time axis, and that axis's label."""
    return (1 / sample_rate, "Time (s)") if sample_rate else (1.0, "Time (samples)")


def parts(x: Array) -> dict[str, Array]:
    """Return the real arrays that x is drawn as, by name."""
    if np.iscomplexobj(x):
        return {"Real part": x.real, "Imaginary part": x.imag}
    return {"Amplitude": x}
