"""What is expected before an image is seen: classes, places, and objects from the last frame."""

import difflib
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from apperceive.support.checks import Floats, as_numbers
from apperceive.vision.cortex.edges import Points, pixels_of

ClassPrior = Mapping[Hashable, float] | ArrayLike | None
PlacePrior = ArrayLike | None

_FOCUS = 0.1  # The default spread of attention, as a share of the image's longer side.


class Expectation(NamedTuple):
    """An object that the last frame predicts. Its pose is in the image's pixels."""

    template: int
    a: complex
    t: complex
    spread: float  # The deviation of its place, in pixels.
    odds: float  # That it is in view.


@dataclass(frozen=True, eq=False)
class Prior:
    """Log priors, each relative to a flat one."""

    classes: Floats
    places: Floats | None = None  # (height, width)
    expected: Sequence[Expectation] = ()

    def at(self, centres: Points | complex) -> Floats:
        """Return the log prior of each centre, which outside the frame is that of its border."""
        if self.places is None:
            return np.zeros(np.shape(centres))
        return self.places[pixels_of(np.asarray(centres, np.complex64), self.places.shape)]

    def steering(self) -> Callable[[Points], Floats] | None:
        """Return the prior over places as the search takes it: relative to its highest."""
        if self.places is None:
            return None
        highest = self.places.max()
        return lambda centres: self.at(centres) - highest


def make_prior(
    prior: ClassPrior, where: PlacePrior, classes: Sequence[Hashable], shape: tuple[int, ...]
) -> Prior:
    """Check a user's priors over classes and over the places of an image of `shape`."""
    return Prior(_class_prior(prior, classes), _place_prior(where, shape))


def _class_prior(prior: ClassPrior, classes: Sequence[Hashable]) -> Floats:
    """Return the log prior of each class, from one weight a class or from a mapping.

    A mapping's values are probabilities, and the other classes share what they leave of 1. If any
    is above 1 they are weights, and each other class has weight 1.
    """
    if prior is None:
        return np.zeros(len(classes))
    if isinstance(prior, Mapping):
        if unknown := [label for label in prior if label not in classes]:
            nearest = difflib.get_close_matches(str(unknown[0]), map(str, classes), 1, 0)[0]
            raise ValueError(f"{unknown[0]!r} is not a learnt class; the nearest is {nearest!r}.")
        given = as_numbers([0, *prior.values()], "prior", shapes={1: "one number a class"}).real
        rest = 1 if given.max() > 1 else max(1 - given.sum(), 0) / max(len(classes) - len(prior), 1)
        prior = [prior.get(label, rest) for label in classes]
    weights = as_numbers(prior, "prior", shapes={1: "(n_classes,)"})
    if len(weights) != len(classes):
        raise ValueError(
            f"prior must hold one weight for each of {len(classes)} classes; got {len(weights)}."
        )
    return _log_relative(weights, "prior")


def _place_prior(where: PlacePrior, shape: tuple[int, ...]) -> Floats | None:
    """Return the log prior of each pixel, from a map of weights, (x, y) or (x, y, spread)."""
    if where is None:
        return None
    values = as_numbers(
        where, "where", shapes={1: "(x, y) or (x, y, spread)", 2: "(height, width)"}
    )
    if values.shape == shape:
        return _log_relative(values, "where")
    if values.shape not in ((2,), (3,)) or values.dtype.kind == "c":
        raise ValueError(
            f"where must be (x, y), (x, y, spread) or a map of shape {shape}; "
            f"got shape {values.shape}."
        )
    x, y, spread = (*values, _FOCUS * max(shape))[:3]
    if not (-1 < x < shape[1] and -1 < y < shape[0] and spread > 0):
        raise ValueError(
            f"where must lie in the image, {shape[1]} wide and {shape[0]} high, with a positive "
            f"spread; got {values.tolist()}."
        )
    rows, columns = (
        (np.arange(side) - at) / max(spread, 0.5) for side, at in zip(shape, (y, x), strict=True)
    )
    bump = np.outer(np.exp(-0.5 * rows**2), np.exp(-0.5 * columns**2))
    return _log_relative(bump + 0.01 * bump.mean(), "where")  # A cue can be wrong.


def _log_relative(weights: Floats, name: str) -> Floats:
    if weights.dtype.kind == "c" or weights.min() < 0 or weights.max() == 0:
        raise ValueError(f"{name} must hold weights that are not negative, and not all zero.")
    with np.errstate(divide="ignore"):
        return np.log(weights / weights.mean(dtype=float), dtype=float)


def log_foreseen(expectation: Expectation, a: complex, t: complex, choices: int) -> float:
    """Return the log of an expectation's prior density at a pose, over that of a new object.

    A new object has so many `choices` of a class and a pixel.
    """
    spread, change = expectation.spread, 0.04 + 0.3 * expectation.spread / abs(expectation.a)
    moved, turned = abs(t - expectation.t) / spread, abs(np.log(a / expectation.a)) / change
    narrower = choices * _POSE_RANGE / (2 * math.pi * spread * change) ** 2
    return math.log(expectation.odds * narrower) - 0.5 * (moved**2 + turned**2)


_POSE_RANGE = math.log(4) * math.radians(60)  # Of the sizes and tilts of a new object.
