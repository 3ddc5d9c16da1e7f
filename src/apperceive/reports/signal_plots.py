"""Plots of one channel before and after denoising, cheap to draw at any length."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from apperceive.reports.style import BLUE, GAP, GREY, ORANGE, panels, parts, time_axis
from apperceive.support.checks import Array, Floats, Indices, working_type

_POINTS = 2000  # Along a line: about the pixels across a plot.
_COLUMNS, _WINDOWS_A_COLUMN = 400, 8  # Of a spectrogram.
_DYNAMIC_RANGE = 55  # dB


def plot_whole(noisy: Array, clean: Array, sample_rate: float | None, close_up: slice) -> Figure:
    """Draw the real part of all of the signal, before above after, and mark the close-up."""
    step, label = time_axis(sample_rate)
    figure, (before, after) = panels(3.4, n_rows=2)
    for axes, x, name, colour in ((before, noisy, "Before", GREY), (after, clean, "After", BLUE)):
        places, values = outline(x.real)
        axes.plot(places * step, values, color=colour, linewidth=0.7)
        axes.axvspan(close_up.start * step, close_up.stop * step, fill=False, ls=":", zorder=3)
        axes.set_title(name, loc="left", fontsize=11)
        axes.set(ylabel=next(iter(parts(x))), xlim=(0, len(x) * step))
    after.set_xlabel(label)
    return figure


def plot_close_up(
    noisy: Array, clean: Array, truth: Array | None, sample_rate: float | None, span: slice
) -> Figure:
    """Draw every sample of a short span, with the gaps shaded."""
    step, label = time_axis(sample_rate)
    times = np.arange(span.start, span.stop) * step
    lines = [(noisy, "Before", GREY, 0.8), (clean, "After", BLUE, 1.5)]
    if truth is not None:
        lines.insert(1, (truth, "Truth", ORANGE, 2.2))
    names = list(parts(noisy))
    figure, rows = panels(1.5 + 1.3 * len(names), n_rows=len(names))
    for axes, part in zip(rows, names, strict=True):
        for x, name, colour, width in lines:
            axes.plot(times, parts(x[span])[part], color=colour, linewidth=width, label=name)
        _shade_gaps(axes, times, np.isnan(noisy[span]))
        axes.set(ylabel=part, xlim=times[[0, -1]])
    rows[-1].set_xlabel(label)
    rows[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderpad=0)
    return figure


def plot_spectrograms(noisy: Array, clean: Array, sample_rate: float | None) -> Figure:
    """Draw the two spectrograms side by side, on one scale of decibels below the peak."""
    step, label = time_axis(sample_rate)
    powers = [spectrogram(x) for x in (noisy, clean)]
    peak = np.nanmax(powers) or 1.0
    lowest = -0.5 if np.iscomplexobj(noisy) else 0.0
    figure, columns = panels(3.3, n_columns=2)
    for axes, power, name in zip(columns, powers, ("Before", "After"), strict=True):
        image = axes.imshow(
            10 * np.log10(np.maximum(power / peak, 1e-30)),
            cmap="magma",
            vmin=-_DYNAMIC_RANGE,
            vmax=0,
            origin="lower",
            aspect="auto",
            extent=(0, len(noisy) * step, lowest / step, 0.5 / step),
        )
        axes.set_title(name, loc="left", fontsize=11)
        axes.set_xlabel(label)
        axes.locator_params("x", nbins=5)
    columns[0].set_ylabel("Frequency (Hz)" if sample_rate else "Frequency (cycles a sample)")
    figure.colorbar(image, ax=columns, label="Power (dB from the peak)", pad=0.02)
    return figure


def outline(x: Floats) -> tuple[Indices, Floats]:
    """Return the places and values of a short line that looks like x: each stretch's extremes."""
    if len(x) <= 4 * _POINTS:
        return np.arange(len(x)), x
    starts = np.arange(_POINTS) * len(x) // _POINTS
    extremes = np.stack([np.fmin.reduceat(x, starts), np.fmax.reduceat(x, starts)], axis=1)
    return starts.repeat(2), extremes.ravel()


def spectrogram(x: Array) -> Floats:
    """Return (n_frequencies, n_columns) power, lowest frequency first; two-sided if x is complex.

    A column averages a few Hann windows from its share of the signal, less the signal's mean.
    Missing samples count as that mean, and a column that has no other is NaN.
    """
    length = int(np.clip(2 ** round(np.log2(2 * np.sqrt(len(x)))), 4, 512))
    n_windows = int(np.clip(4 * len(x) // (length * _COLUMNS), 1, _WINDOWS_A_COLUMN))
    centres = np.linspace(0, len(x), _COLUMNS * n_windows).astype(int)
    starts = np.clip(centres - length // 2, 0, len(x) - length).reshape(_COLUMNS, n_windows)
    windows = x[starts[..., None] + np.arange(length)].astype(working_type(x)) - np.nanmean(x)
    tapered = np.nan_to_num(windows) * np.hanning(length)
    if np.iscomplexobj(x):
        spectra = np.fft.fftshift(np.fft.fft(tapered, 2 * length), axes=-1)
    else:
        spectra = np.fft.rfft(tapered, 2 * length)
    power = np.mean(abs(spectra) ** 2, axis=1)
    power[np.isnan(windows).all(axis=(1, 2))] = np.nan
    return power.T


def _shade_gaps(axes: Axes, times: Array, missing: Array) -> None:
    if missing.any():
        height = axes.get_xaxis_transform()
        axes.fill_between(times, missing, step="mid", color=GAP, transform=height, label="Gap")
