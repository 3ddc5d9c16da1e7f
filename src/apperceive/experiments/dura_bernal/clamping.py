"""Showing a Kanizsa square while a higher layer is clamped, and measuring the contour."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from apperceive.experiments.design import Setup, Steps
from apperceive.experiments.dura_bernal.models import (
    ALTERNATIVE,
    c1_map,
    kanizsa_square,
    learning,
    network,
    sampled,
    square_centre,
    trials,
)
from apperceive.support.checks import Array
from apperceive.vision import BayesianHMAX, Response, stimuli

LAYERS = ("S1", "C1")
INPUTS: dict[str, dict[str, Any]] = {"Occluded": {"occluded": True}, "Blurred": {"blur": 2}}

_SIDES, _MIDDLE = np.r_[-48:-42, 42:48], np.arange(-11, 11)  # Pixels from the square's centre.


@dataclass(frozen=True)
class Case:
    """One way to run the network."""

    clamped: str | None = None  # A layer's belief, or "π of S2".
    n_steps: int = 4
    image: str = "Kanizsa"  # or "Occluded", "Blurred" or "Blank"
    size: int = 4
    schedule: str = "upward"
    variant: str = "thesis"
    is_sampled: bool = False
    shape: str = "square"  # What the clamp holds.


@dataclass(frozen=True, eq=False)
class Contours:
    """What a case gave, by layer."""

    gaps: Mapping[str, Array]  # (trials, steps), as `measure` gives them.
    strength: Mapping[str, Array]
    gain: Mapping[str, Array]  # What the clamp adds to the strength.
    maps: Mapping[str, Array]  # (steps, height, width): the first trial's horizontal belief.


Results: TypeAlias = dict[str, Contours]


def _on_pixels(response: Response) -> tuple[Array, Array]:
    """Return the beliefs of S1 and of C1's finest band, each on the image's grid."""
    c1, side, step = c1_map(response), ALTERNATIVE.c1.sizes[0], ALTERNATIVE.c1.steps[0]
    nearest = np.rint((np.arange(160) - (side - 1) / 2) / step).astype(int).clip(0, len(c1) - 1)
    return response.edges, c1[np.ix_(nearest, nearest)]


def measure(belief: Array, real: Array, centre: tuple[float, float]) -> tuple[float, float]:
    """Return the belief in the gaps, and the contour's strength.

    That is the belief in the gaps minus that in the middle, over the same for a real square, in the
    weaker orientation. Feedback can flood the square with one orientation, against which the sides
    of the other stand out; that must not pass for a square.
    """
    x, y = np.ceil(centre).astype(int)

    def means(values: Array, places: Array) -> Array:
        horizontal = values[y + places, x - 11 : x + 11, 0]
        vertical = values[y - 11 : y + 11, x + places, 2]
        return np.array([horizontal.mean(), vertical.mean()])

    ours, theirs = (means(each, _SIDES) - means(each, _MIDDLE) for each in (belief, real))
    return float(means(belief, _SIDES).mean()), float(np.min(ours / theirs))


def feed_back(
    model: BayesianHMAX, case: Case, centre: tuple[float, float], drawn: bool
) -> tuple[Array, Array | None]:
    """Return the contour's measures, (layers, steps, 2), and its maps if they are to be drawn."""
    figure = kanizsa_square(centre, **INPUTS.get(case.image, {}))
    square = model.feedforward(figure.real, sizes=case.size)
    options: dict[str, Any] = {"sampling": sampled()} if case.is_sampled else {}
    if case.clamped == "π of S2":
        options["clamp_pi"] = {"S2": square["S2"].belief}
    elif case.clamped == "S3":
        options["clamp"] = {"S3": case.shape}
    elif case.clamped:
        shown = figure.real if case.shape == "square" else stimuli.shape(case.shape, centre=centre)
        held = model.feedforward(shown, sizes=case.size)[case.clamped].belief
        options["clamp"] = {case.clamped: held}
    steps = model.propagate(
        None if case.image == "Blank" else figure,
        case.n_steps,
        schedule=case.schedule,
        accumulate=True,
        sizes=case.size,
        **options,
    )
    beliefs = np.array(list(map(_on_pixels, steps))).swapaxes(0, 1)
    measures = [
        [measure(belief, real, centre) for belief in layer]
        for layer, real in zip(beliefs, _on_pixels(square), strict=True)
    ]
    return np.array(measures), beliefs[..., 0] if drawn else None


def run(setup: Setup, cases: Mapping[str, Case]) -> Steps[Results]:
    """Run each case, and the same with no clamp. Our default network, only drawn, has one trial."""
    numbers = {"thesis": trials(setup), "default": range(1)}
    controls = {case: replace(case, clamped=None, shape="square") for case in cases.values()}
    runs = [
        (c, n) for c in dict.fromkeys([*controls, *controls.values()]) for n in numbers[c.variant]
    ]
    wanted = list(dict.fromkeys((case.variant, n) for case, n in runs))
    learnt = yield [learning(setup, network(setup, n, variant=variant)) for variant, n in wanted]
    models = dict(zip(wanted, learnt, strict=True))
    results = yield [
        setup.task(
            "Feeding back",
            feed_back,
            model=models[case.variant, n],
            case=case,
            centre=square_centre(setup, n),
            drawn=n == 0 and case.clamped is not None,
        )
        for case, n in runs
    ]
    found: dict[tuple[Case, int], Any] = dict(zip(runs, results, strict=True))

    def contours(case: Case) -> Contours:
        (gaps, held), (_, free) = (
            np.transpose([found[each, n][0] for n in numbers[case.variant]], (3, 1, 0, 2))
            for each in (case, controls[case])
        )
        parts = gaps, held, held - np.maximum(free, 0), found[case, 0][1]
        return Contours(*(dict(zip(LAYERS, part, strict=True)) for part in parts))

    return {name: contours(case) for name, case in cases.items()}
