"""Plots of a radar recording and its detections, cheap to draw at any size."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import fft

from apperceive.radar import Detections, Recording, Sensitivity, correct
from apperceive.radar.framing import frame_length, frames_of, hann
from apperceive.radar.metrics import Roc
from apperceive.reports.style import BLUE, GREY, ORANGE, panels
from apperceive.support.checks import Array, Floats

_COLUMNS, _TRACKS = 1200, 100
_TRACK_COLOUR = "#ff3b1d"


def plot_range_time(recording: Recording, found: Detections) -> Figure:
    """Draw each bin's power above its scores, with the tracks on the scores."""
    figure, (above, below) = panels(5.2, n_rows=2)
    extent = (0, recording.n_pulses / recording.rate, -0.5, recording.n_bins - 0.5)
    power = abs(correct(recording)).astype(float) ** 2
    _show(above, _decibels(_shrink(power, _COLUMNS // 2)), extent, "Power (dB)")
    top = max(
        found.threshold + 4 * abs(found.threshold - np.median(found.scores)), found.threshold + 1
    )
    limits = (min(float(np.median(found.scores)), found.threshold), top)
    _show(below, _shrink(found.scores, _COLUMNS), extent, "Score", limits, "Blues")
    for track in found.tracks[:_TRACKS]:
        below.plot(track.times, track.bins, ".", color=_TRACK_COLOUR, markersize=2)
    for axes in (above, below):
        axes.set_ylabel("Range bin")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    below.set_xlabel("Time (s)")
    return figure


def plot_spectrogram(recording: Recording, found: Detections) -> Figure:
    """Draw the spectrogram along the longest track twice: bare, and with its Doppler drawn on."""
    prf, length = recording.rate, frame_length(recording.rate, recording.carrier)
    length = min(length, recording.n_pulses // 2)
    hop = max(length // 4, recording.n_pulses // _COLUMNS)
    times = (np.arange(0, recording.n_pulses - length + 1, hop) + length / 2) / prf
    bins, which = np.unique(_path(found, times), return_inverse=True)
    frames = frames_of(correct(recording.select(bins=bins)).T, length, hop)
    spectra = fft.fft(frames[which, np.arange(len(times))] * hann(length).astype(float), 2 * length)
    levels = _decibels(_shrink(fft.fftshift(abs(spectra) ** 2, axes=1).T, _COLUMNS).T)
    figure, rows = panels(5.2, n_rows=2)
    for axes in rows:
        limits = tuple(np.quantile(levels, [0.3, 0.9995]))
        _show(axes, levels, (times[0], times[-1], -prf / 2, prf / 2), "Power (dB)", limits)
        axes.set_ylabel("Doppler (Hz)")
    hertz = np.linspace(-prf / 2, prf / 2, levels.shape[1])
    profile = levels.mean(axis=0)
    shown = hertz[profile >= min(np.quantile(profile, 0.2) + 2, profile.max())]
    for track in found.tracks[:1]:
        rows[1].plot(track.times, track.doppler, ".", color=_TRACK_COLOUR, markersize=2)
        shown = np.r_[shown, np.quantile(track.doppler, [0.02, 0.98])]
    margin = 30 * prf / length
    rows[1].set_ylim(max(shown.min() - margin, -prf / 2), min(shown.max() + margin, prf / 2))
    rows[1].set(xlabel="Time (s)", xlim=(times[0], times[-1]))
    return figure


def plot_scores(found: Detections) -> Figure:
    """Draw the scores along the longest track, those of the other bins, and the threshold."""
    figure, (axes,) = panels(2.8)
    path = _path(found, found.times)
    on_path = path[:, None] == np.arange(found.scores.shape[1])
    if found.scores.shape[1] > 1:
        others = found.scores[~on_path].reshape(len(path), -1)
        axes.plot(found.times, others.max(axis=1), color=GREY, lw=0.8, label="Highest other bin")
        axes.plot(
            found.times, np.median(others, axis=1), color="0.25", lw=0.8, label="Their median"
        )
    label = "The track's bin" if np.ptp(path) else f"Bin {path[0]}"
    axes.plot(found.times, found.scores[on_path], color=BLUE, lw=1.3, label=label)
    axes.axhline(found.threshold, color=ORANGE, linestyle="--", label="Threshold")
    if found.scores.min() >= 0 and found.scores.max() > 5 * found.threshold > 0:
        axes.set_yscale("symlog", linthresh=10)
        axes.set_yticks([0, 5, 10, 20, 50, 100])
        axes.set_ylim(0, 1.1 * found.scores.max())
        axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Time (s)", ylabel="Score", xlim=(0, found.times[-1]))
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    return figure


def plot_roc(curves: Mapping[str, Roc], pfa: float) -> Figure:
    """Draw each method's detection rate against its false-alarm rate."""
    figure, (axes,) = panels(4)
    for index, (method, curve) in enumerate(curves.items()):
        chances = np.geomspace(
            max(curve.false_alarm_rates[curve.false_alarm_rates > 0][0], 1e-6), 1, 200
        )
        rates = [curve.at(chance) for chance in chances]
        axes.semilogx(chances, rates, label=method, lw=1.5 if index else 4)  # Curves may coincide.
    axes.axvline(pfa, color=GREY, linestyle="--")
    axes.set(xlabel="False-alarm rate", ylabel="Detection rate", ylim=(0, 1.02))
    figure.legend(loc="outside upper right", ncols=5, frameon=False)
    return figure


def plot_sensitivity(results: Sequence[Sensitivity]) -> Figure:
    """Draw the detection rate against the signal-to-clutter ratio, a panel for each Doppler."""
    figure, columns = panels(3.4, n_columns=len(results[0].dopplers))
    for index, axes in enumerate(columns):
        for result in results:
            label = None if index else result.method
            axes.plot(result.scrs_db, result.rates[:, index], label=label)
            axes.fill_between(
                result.scrs_db, result.low[:, index], result.high[:, index], alpha=0.15
            )
        axes.set_title(f"Doppler {results[0].dopplers[index]:.0f} Hz", loc="left", fontsize=11)
        axes.set_xlabel("Signal-to-clutter ratio (dB)")
    columns[0].set_ylabel("Detection rate")
    figure.legend(loc="outside upper right", ncols=5, frameon=False)
    return figure


def highest_bin(found: Detections) -> int:
    """Return the bin of the highest score."""
    return int(found.scores.max(axis=0).argmax())


def _path(found: Detections, times: Floats) -> Array:
    """Return the bin of the longest track at each time, or without one the highest bin."""
    if not found.tracks:
        return np.full(len(times), highest_bin(found))
    return np.rint(np.interp(times, found.tracks[0].times, found.tracks[0].bins)).astype(int)


def _shrink(values: Floats, most: int) -> Floats:
    """Average the rows in groups, so that at most `most` are left."""
    edges = np.unique(np.linspace(0, len(values), most + 1).astype(int))
    return np.add.reduceat(values, edges[:-1]) / np.diff(edges)[:, None]


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(np.maximum(power, 1e-7 * power.mean() or 1))


def _show(
    axes: Axes,
    values: Floats,
    extent: tuple[float, float, float, float],
    label: str,
    limits: Sequence[float] | None = None,
    colours: str = "viridis",
) -> None:
    low, high = limits or np.quantile(values, [0.02, 0.999])
    sharp = "nearest" if values.shape[1] < 100 else "antialiased"
    image = axes.imshow(
        values.T, colours, aspect="auto", origin="lower", extent=extent, interpolation=sharp
    )
    image.set_clim(low, high)
    axes.figure.colorbar(image, ax=axes, label=label, pad=0.01)
