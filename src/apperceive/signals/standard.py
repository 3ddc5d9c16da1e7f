"""Bringing recorded channels to the form that is coded: no trend, unit noise, no wild values."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import make_interp_spline

from apperceive.signals.noise_changes import changing_level
from apperceive.signals.noise_floor import QUIETEST, Floor, noise_floor
from apperceive.support.checks import Array, Floats, rms, working_type

_WILD = 20  # times the deviation that 99% of the samples stay within
_FILLING_NOISE = 0.02  # The least assumed when gaps are filled, as a share of a channel's spread.

# Cleans one channel at a noise level; None leaves the level as the user set it.
Denoise = Callable[[Array, float | None], Array]


@dataclass(frozen=True)
class Conditions:
    """What was met on one channel. Levels are standard deviations of the noise."""

    noise_level: float  # the root mean square over time
    quietest: float
    loudest: float
    n_wild: int  # samples that dwarf the rest, and pass through unchanged


@dataclass(frozen=True, eq=False)
class Standard:
    """Channels in units of their noise, and what was taken from them."""

    source: Array  # (n_samples,) or (n_samples, n_channels), as recorded
    signals: Array  # (n_channels, n_samples), with NaN at gaps and at wild samples
    trends: Array  # (n_channels, n_samples)
    levels: Floats  # (n_channels,) standard deviations of the noise
    wild: Array  # (n_channels, n_samples) bool
    loudness: Floats | None  # (n_channels, n_samples) noise in those units; None if it is steady

    def conditions(self) -> list[Conditions]:
        """Return the facts about each channel."""
        loudness = np.ones((len(self.levels), 1)) if self.loudness is None else self.loudness
        return [
            Conditions(level, level * float(row.min()), level * float(row.max()), int(wild.sum()))
            for level, row, wild in zip(self.levels.tolist(), loudness, self.wild, strict=True)
        ]

    def evened(self, signals: Array) -> Array:
        """Return signals of these channels with their noise made steady, at 1."""
        return signals if self.loudness is None else signals / self.loudness

    def restore(self, signals: Array) -> Array:
        """Return signals in the units of the recording, with its trends put back."""
        return signals * self.levels[:, None] + self.trends


def channels_of(x: Array) -> Array:
    """Return a (n_samples,) or (n_samples, n_channels) signal as (n_channels, n_samples)."""
    return x.reshape(len(x), -1).T


def standardise(source: Array, given_level: float | None, denoise: Denoise) -> Standard:
    """Return the standard form of a signal."""
    channels, loudness = _plainest(channels_of(source)), None
    signals, trends = np.empty_like(channels), np.empty_like(channels)
    levels, wild = np.empty(len(channels)), np.empty(channels.shape, bool)
    for i, x in enumerate(channels):
        rest, trends[i], wild[i] = _split(x)
        floor = _floor(rest, given_level)
        if (filled := _fill_hard_gaps(rest, floor.level, denoise)) is not None:
            rest, floor = filled, _floor(filled, given_level)
        if given_level or (changing := changing_level(rest, floor.level)) is None:
            floor.warn_of_plateau()
            levels[i] = floor.level
        else:
            loudness = np.ones(channels.shape) if loudness is None else loudness
            levels[i] = rms(changing, "x")
            loudness[i] = changing / levels[i]
        signals[i] = rest / (levels[i] or 1)
    return Standard(source, signals, trends, levels, wild, loudness)


def _plainest(x: Array) -> Array:
    """Return x in double precision, and as real if it is complex only in type."""
    x = x if np.nan_to_num(x.imag).any() else x.real
    return x.astype(working_type(x), order="C", copy=False)


def _split(x: Array) -> tuple[Array, Array, Array]:
    """Return what is left of x, its straight trend, and the few samples that dwarf the rest."""
    centre = np.nanmedian(x.real) + (1j * np.nanmedian(x.imag) if np.iscomplexobj(x) else 0)
    rest = x - centre
    usual = np.nanquantile(abs(rest), 0.99, method="lower")
    wild = (abs(rest) > _WILD * usual) & (usual > 0)
    rest[wild] = np.nan

    seen = np.flatnonzero(~np.isnan(rest))
    time = np.clip(np.arange(len(x)), seen[0], seen[-1]) - seen.mean()
    slope = time[seen] @ rest[seen] / (time[seen] @ time[seen] or 1)
    if len(seen) < 64 or abs(slope) ** 2 * time[seen].var() < rest[seen].var() / 2:
        slope = 0  # Anything has some slope. Only one that rules the signal is taken out.
    line = rest[seen].mean() + slope * time
    return rest - line, centre + line, wild


def _floor(rest: Array, given_level: float | None) -> Floor:
    floor = Floor(given_level**2) if given_level else noise_floor(rest)
    return replace(floor, power=max(floor.power, (QUIETEST * rms(rest, "x")) ** 2))


def _fill_hard_gaps(x: Array, level: float, denoise: Denoise) -> Array | None:
    """Return x with its gaps filled, or None if coding it at its noise level will fill them."""
    seen = np.flatnonzero(~np.isnan(x))
    if len(seen) == len(x):
        return None
    stride = np.gcd.reduce(np.diff(seen))
    if stride > 1 and len(seen) >= 8:
        # A channel with a lower rate. No frame could tell its frequencies from their aliases.
        places = np.arange(seen[0], seen[-1] + 1, stride)
        curve = make_interp_spline(places, denoise(x[places], None))
        return curve(np.clip(np.arange(len(x)), places[0] - 1, places[-1] + 1))
    # Only a sparse code fills a gap, and that of a very clean signal would use every atom.
    assumed = _FILLING_NOISE * rms(x, "x")
    return np.where(np.isnan(x), denoise(x, assumed), x) if 1.1 * level < assumed else None
