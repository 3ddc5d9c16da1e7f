"""Choosing settings without the clean signal, by unbiased estimates of the squared error."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from apperceive.support.checks import Array, Floats

Setting = TypeVar("Setting")
Move = Callable[[Any], Any]  # Returns the next setting in one direction, or None at the end.

_NUDGE = 0.05  # Size of the probe, in standard deviations of the noise.
_ADDED_NOISE = 0.5  # Likewise.
_N_GROUPS = 32


def stein_risk(
    estimate: Callable[[Array], Array], noisy: Array, probe: Array, noise_var: float
) -> Floats:
    """Return the mean squared error of `estimate(noisy)` over `noise_var`, for parts of the data.

    The error is the misfit, less the noise, plus twice the noise that the estimate follows. That
    last term is measured by adding a little of `probe`, which is correlated like the noise and has
    unit variance (Ramani, Blu and Unser, 2008). The first axis of `noisy` holds independent cases.
    """
    step = _NUDGE * np.sqrt(noise_var)
    plain, nudged = np.split(estimate(np.concatenate([noisy, noisy + step * probe])), 2)
    risk = (
        abs(plain - noisy) ** 2 / noise_var - 1 + 2 * ((nudged - plain) * probe.conj()).real / step
    )
    return group_means(risk)


def split_noise(noisy: Array, noise: Array) -> tuple[Array, Array]:
    """Return a noisier copy of the data, scaled to the same noise level, and a witness.

    `noise` is a fresh Gaussian draw like the data's own. Adding some to one copy and subtracting
    more from the other makes their noise independent. So whatever learns from the first and cleans
    it has a squared distance from the witness that is its error plus a constant. Unlike Stein's
    estimate for fixed atoms, that counts the cost of atoms which have learnt the noise.
    """
    unit = np.hypot(1, _ADDED_NOISE)
    return (noisy + _ADDED_NOISE * noise) / unit, (noisy - noise / _ADDED_NOISE) / unit


def group_means(values: Floats) -> Floats:
    """Return the means of a few long runs of the values that are not NaN, to judge their spread."""
    seen = values[~np.isnan(values)]
    if len(seen) == 0:
        return np.zeros(1)
    return np.array([run.mean() for run in np.array_split(seen, min(_N_GROUPS, len(seen)))])


def is_better(new: Floats, old: Floats, margin: float) -> bool:
    """Return whether risks fell by more than `margin` standard errors."""
    change = new - old
    return bool(change.mean() < -margin * change.std() / np.sqrt(max(len(change) - 1, 1)) - 1e-6)


def descend(
    start: Setting,
    moves: Iterable[Move],
    risk: Callable[[Setting], Floats],
    margin: float,
    start_risk: Floats | None = None,
) -> tuple[Setting, Floats]:
    """Follow each move in turn for as long as the risk falls; return the end and its risk."""
    best, lowest = start, risk(start) if start_risk is None else start_risk
    tried = [start]
    for move in moves:
        while (trial := move(best)) is not None and trial not in tried:
            tried.append(trial)
            if not is_better(found := risk(trial), lowest, margin):
                break
            best, lowest = trial, found
    return best, lowest


def scale(field: str, factor: float, limit: float) -> Move:
    """Return the move that multiplies a dataclass's field by `factor`, until it passes `limit`."""

    def move(setting: Any) -> Any:
        value = float(f"{getattr(setting, field) * factor:.12g}")  # There and back is no move.
        within = value <= limit if factor > 1 else value >= limit
        return replace(setting, **{field: value}) if within else None

    return move


def switch(field: str, value: object) -> Move:
    """Return the move that sets a dataclass's field to `value`."""
    return lambda old: None if getattr(old, field) == value else replace(old, **{field: value})
