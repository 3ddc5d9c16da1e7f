"""Plots of atoms and of sparse codes."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from apperceive.reports.style import BLUE, ORANGE, panels, parts, time_axis
from apperceive.support.checks import Array, Floats


def plot_atoms(atoms: Array, sample_rate: float | None) -> Figure:
    """Draw (n_atoms, frame_length) atoms six to a row, numbered from 1, each at full height."""
    step, label = time_axis(sample_rate)
    times = np.arange(atoms.shape[1]) * step
    n_columns = min(len(atoms), 6)
    n_rows = -(-len(atoms) // n_columns)
    figure, grid = panels(0.8 + 0.95 * n_rows, n_rows, n_columns)
    for rank, (axes, atom) in enumerate(zip(grid, atoms, strict=False), start=1):
        scaled = parts(atom / (abs(atom).max() or 1))
        for (name, part), colour in zip(scaled.items(), (BLUE, ORANGE), strict=False):
            axes.plot(times, part, color=colour, linewidth=1, label=name)
        axes.set_title(str(rank), loc="left", fontsize=9, y=1, pad=2)
        axes.tick_params(labelsize=8)
    for axes in grid[len(atoms) :]:
        axes.set_axis_off()
    grid[0].set(yticks=[-1, 1], ylim=(-1.1, 1.1))
    grid[0].xaxis.set_major_locator(MaxNLocator(3))
    figure.supxlabel(label, fontsize=10)
    figure.supylabel("Amplitude", fontsize=10)
    if np.iscomplexobj(atoms):
        figure.legend(handles=grid[0].lines, loc="outside upper left", ncols=2, frameon=False)
    return figure


def plot_code(codes: Array, span: slice, sample_rate: float | None) -> Figure:
    """Draw the magnitudes of (n_frames, n_atoms) codes whose frames' centres cover `span`."""
    step, label = time_axis(sample_rate)
    figure, (axes,) = panels(3.0)
    image = _draw_code(axes, codes, abs(codes).max(), span.start * step, span.stop * step)
    axes.set(xlabel=label, ylabel="Atom, most used first")
    figure.colorbar(image, label="Magnitude", pad=0.02)
    return figure


def plot_rival_codes(codes: Mapping[str, Array]) -> Figure:
    """Draw named (n_frames, n_atoms) codes side by side, on the scale of the first."""
    limit = abs(next(iter(codes.values()))).max()
    figure, columns = panels(3.4, n_columns=len(codes))
    for axes, (name, code) in zip(columns, codes.items(), strict=True):
        image = _draw_code(axes, code, limit, 0, len(code))
        axes.set_title(name, loc="left", fontsize=11, parse_math=False)
        axes.set_xlabel("Frame")
    columns[0].set_ylabel("Atom")
    figure.colorbar(image, ax=columns, label="Magnitude", pad=0.02)
    return figure


def plot_errors(errors: Mapping[str, Floats]) -> Figure:
    """Draw named (n_frames,) code errors against the frame."""
    figure, (axes,) = panels(2.8)
    for name, error in errors.items():
        axes.plot(error, label=name)
    axes.set(xlabel="Frame", ylabel="Squared error of the code", ylim=(0, None))
    axes.margins(x=0)
    figure.legend(loc="outside right center", title="Attention", frameon=False)
    return figure


def _draw_code(axes: Axes, codes: Array, limit: float, start: float, stop: float) -> AxesImage:
    """Draw a row for each atom, numbered from 1. The square-root scale shows weak entries."""
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    return axes.imshow(
        abs(codes).T,
        cmap="Blues",
        norm=PowerNorm(0.5, 0, limit or 1),
        aspect="auto",
        interpolation="nearest",
        extent=(start, stop, codes.shape[1] + 0.5, 0.5),
    )
