"""Section 5.2: a Kanizsa square's contours, with a square clamped in a higher layer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.models import (
    ALTERNATIVE,
    SIZES,
    c1_map,
    kanizsa_squares,
    learning,
    network,
    sampled,
)
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Curves, Maps
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array
from apperceive.vision import BayesianHMAX, Response, stimuli

_LAYERS, _FAINT = ("S1", "C1"), 0.05
_INPUTS: dict[str, dict[str, Any]] = {"Occluded": {"occluded": True}, "Blurred": {"blur": 2}}

Results = dict[str, dict[str, Array]]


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


def _on_pixels(response: Response) -> tuple[Array, Array]:
    """Return the beliefs of S1 and of C1's finest band, each on the image's grid."""
    c1, side, step = c1_map(response), ALTERNATIVE.c1.sizes[0], ALTERNATIVE.c1.steps[0]
    nearest = np.rint((np.arange(160) - (side - 1) / 2) / step).astype(int).clip(0, len(c1) - 1)
    return response.edges, c1[np.ix_(nearest, nearest)]


def _ridge(belief: Array, figure: stimuli.Kanizsa) -> float:
    """Return the belief along the gaps minus that in the square's middle.

    Feedback can flood the whole square with one orientation, which must not pass for a contour.
    """
    x, y = np.ceil(figure.corners.mean(axis=0)).astype(int)
    ridges = [
        plane[row + side - 3 : row + side + 3, column - 11 : column + 11].mean()
        - plane[row - 11 : row + 11, column - 11 : column + 11].mean()
        for plane, row, column in ((belief[..., 0], y, x), (belief[..., 2].T, x, y))
        for side in (-45, 45)
    ]
    return float(np.mean(ridges))


def feed_back(model: BayesianHMAX, case: Case, count: int, seed: int) -> dict[str, Array]:
    """Return contour indices, (figures, steps, S1 and C1), and the centred figure's maps."""
    indices = []
    for figure in kanizsa_squares(count, seed, **_INPUTS.get(case.image, {}))[::-1]:
        square = model.feedforward(figure.real)
        options: dict[str, Any] = {"sampling": sampled()} if case.is_sampled else {}
        if case.clamped == "π of S2":
            options["clamp_pi"] = {"S2": square["S2"].belief}
        elif case.clamped:
            shown = (
                square if case.shape == "square" else model.feedforward(stimuli.shape(case.shape))
            )
            held = case.shape if case.clamped == "S3" else shown[case.clamped].belief
            options["clamp"] = {case.clamped: held}
        steps = model.propagate(
            None if case.image == "Blank" else figure,
            case.n_steps,
            schedule=case.schedule,
            accumulate=True,
            sizes=case.size,
            **options,
        )
        beliefs, real = np.array(list(map(_on_pixels, steps))), _on_pixels(square)
        indices.append(
            [[_ridge(now[k], figure) / _ridge(real[k], figure) for k in (0, 1)] for now in beliefs]
        )
    return {"index": np.array(indices), "maps": beliefs[..., 0]}


def _run(setup: Setup, cases: Mapping[str, Case]) -> Steps[Results]:
    """Run each case, and the same with no clamp. "gain" is what the clamp adds to the index."""
    variants = ("thesis", "default")
    learnt = yield [learning(setup, network(setup, variant=each)) for each in variants]
    models = dict(zip(variants, learnt, strict=True))
    controls = [replace(case, clamped=None, shape="square") for case in cases.values()]
    shared = {"count": setup.size(3, 12), "seed": setup.seed}
    results = yield [
        setup.task("Feeding back", feed_back, model=models[case.variant], case=case, **shared)
        for case in [*cases.values(), *controls]
    ]
    return {
        name: found | {"gain": found["index"] - np.maximum(control["index"], 0)}
        for name, found, control in zip(cases, results, results[len(cases) :], strict=False)
    }


def _outcome(setup: Setup, lead: str, claims: list[Claim], *charts: Curves | Maps) -> Outcome:
    method = (
        f"{lead} The network is the alternative architecture as the thesis has it, with beliefs "
        "that accumulate (equation 4.12), and unless stated, exact messages and S2 of size 4. The "
        "contour index is the belief in the gaps minus that in the square's middle, over the same "
        "for a real square; the gain is what the clamp adds to it, counted from 0 at least. "
        f"Intervals are over {setup.size(3, 12)} places of the figure. "
        "Where our default network is shown, it is not judged."
    )
    return Outcome(method, setup.shapes.description, claims, charts)


def _appears(statement: str, found: dict[str, Array], layer: str = "S1") -> Claim:
    gain = Estimate.mean(found["gain"][:, -1, _LAYERS.index(layer)])
    return Claim(statement, f"Gain in {layer}'s contour index at the last step", gain, low=_FAINT)


def _grows(found: dict[str, Array], since: int) -> Claim:
    rise = Estimate.mean(found["gain"][:, -1, 1] - found["gain"][:, since - 1, 1])
    return Claim(
        "It strengthens over time", f"C1's gain: last step minus step {since}", rise, low=0
    )


def _with_default(case: Case, name: str = "The thesis's network") -> dict[str, Case]:
    return {name: case, "Our default network": replace(case, variant="default")}


_HORIZONTAL = "Belief in a horizontal edge: the top and bottom sides are dark, the others light."


def _last_maps(title: str, found: Results, layers: tuple[str, ...] = _LAYERS) -> Maps:
    rows = {
        layer: {name: each["maps"][-1, _LAYERS.index(layer)] for name, each in found.items()}
        for layer in layers
    }
    return Maps(title, f"{_HORIZONTAL} All are at the last step.", "Belief", rows)


def _film(title: str, found: dict[str, Array]) -> Maps:
    rows = {
        layer: {f"Step {t}": each for t, each in enumerate(found["maps"][:, k], 1)}
        for k, layer in enumerate(_LAYERS)
    }
    return Maps(title, _HORIZONTAL, "Belief", rows)


def _profiles(title: str, maps: Mapping[str, Array]) -> Curves:
    """Chart the belief along the top side, which lies between rows 34 and 35."""
    panels = {
        layer: {name: each[k, 33:37].mean(axis=0) for name, each in maps.items()}
        for k, layer in enumerate(_LAYERS)
    }
    caption = "Belief in a horizontal edge along the top side, whose gap runs from 62 to 97 px."
    return Curves(title, caption, "Place (px)", np.arange(160), "Belief", panels)


def _in_time(title: str, found: dict[str, Array]) -> Curves:
    return _profiles(title, {f"Step {t}": each for t, each in enumerate(found["maps"], 1)})


@experiment("dura", "5.18", "Feedback from C1")
def from_c1(setup: Setup) -> Steps[Outcome]:
    """Clamp C1 to a square."""
    found = yield from _run(setup, _with_default(Case("C1", 2)))
    claims = [_appears("The contour appears in S1", found["The thesis's network"])]
    chart = _last_maps("Figure 5.18", found)
    return _outcome(setup, "C1 is clamped to its response to a square.", claims, chart)


@experiment("dura", "5.19 5.20 5.21 5.22", "Feedback from S2")
def from_s2(setup: Setup) -> Steps[Outcome]:
    """Clamp S2 to a square, for each size of prototype and for harder inputs."""
    cases = _with_default(Case("S2"), "Size 4")
    cases |= {f"Size {n}": Case("S2", size=n) for n in SIZES[1:]}
    found = yield from _run(setup, cases | {name: Case("S2", image=name) for name in _INPUTS})
    main, sizes = found["Size 4"], {f"Size {n}": found[f"Size {n}"] for n in SIZES}
    claims = [
        _appears("The contour appears in C1", main, "C1"),
        _appears("It reaches S1", main),
        _grows(main, 2),
        *(_appears(f"It appears at size {n}", found[f"Size {n}"], "C1") for n in SIZES[1:]),
        *(_appears(f"And if the figure is {n.lower()}", found[n], "C1") for n in _INPUTS),
    ]
    others = {name: found[name] for name in [*_INPUTS, "Our default network"]}
    return _outcome(
        setup,
        "S2 is clamped to its response to a square.",
        claims,
        _film("Figure 5.19", main),
        _in_time("Figure 5.20", main),
        _last_maps("Figure 5.21", sizes, ("C1",)),
        _last_maps("Figure 5.22", others),
    )


@experiment("dura", "5.25 5.26 5.27 5.28", "Feedback from an ideal prediction of S2")
def from_ideal_prediction(setup: Setup) -> Steps[Outcome]:
    """Clamp π of S2 to a square, for several inputs and for none."""
    case = Case("π of S2", 6)
    inputs = {name: replace(case, image=name) for name in [*_INPUTS, "Blank"]}
    found = yield from _run(setup, _with_default(case, "Kanizsa") | inputs)
    main = found["Kanizsa"]
    apart = np.max([abs(found[n]["index"] - main["index"])[:, -1, 1] for n in inputs], axis=0)
    claims = [
        _appears("The contour appears in C1", main, "C1"),
        _appears("It reaches S1", main),
        _grows(main, 2),
        _appears("It appears with no input, as imagery", found["Blank"], "C1"),
        Claim(
            "The input makes only a minor difference",
            "C1's contour index: the furthest of the other inputs from the Kanizsa square",
            Estimate.mean(apart),
            high=0.25,
        ),
    ]
    return _outcome(
        setup,
        "The prediction that S2 receives is clamped to S2's response to a square.",
        claims,
        _film("Figure 5.25", main),
        _in_time("Figure 5.26", main),
        _last_maps("Figure 5.27", found),
        _profiles("Figure 5.28", {name: each["maps"][-1] for name, each in found.items()}),
    )


@experiment("dura", "5.29", "The order of updates")
def update_schedules(setup: Setup) -> Steps[Outcome]:
    """Compare the two cheaper schedules with the complete one."""
    steps = {"complete": 8, "upward": 6, "up-down": 3}
    found = yield from _run(setup, {s: Case("π of S2", n, schedule=s) for s, n in steps.items()})
    final = {name: each["index"][:, -1, 1] for name, each in found.items()}
    claims = [
        Claim(
            f"The {name} schedule gives a result like the complete one's",
            f"C1's contour index: {name} minus complete",
            Estimate.mean(final[name] - final["complete"]),
            low=-0.25,
            high=0.25,
        )
        for name in ("upward", "up-down")
    ]
    lead = "As for Figure 5.25, with " + ", ".join(f"{n} steps {s}" for s, n in steps.items()) + "."
    return _outcome(setup, lead, claims, _last_maps("Figure 5.29", found))


@experiment("dura", "5.30 5.31", "Feedback from C2 and from S3")
def from_the_top(setup: Setup) -> Steps[Outcome]:
    """Clamp C2 to its response to a square, or S3 to the square itself."""
    cases = {
        "C2": Case("C2", is_sampled=True),
        "S3": Case("S3", 3, schedule="up-down", is_sampled=True),
    }
    defaults = {f"{name}, our default": replace(c, variant="default") for name, c in cases.items()}
    foils = {f"{name}, a disc": replace(case, shape="disc") for name, case in cases.items()}
    found = yield from _run(setup, cases | foils | defaults)
    claims = [
        _appears(f"From {source}, the contour appears in {layer}", found[source], layer)
        for source in cases
        for layer in _LAYERS[::-1]
    ] + [
        Claim(
            f"From {source}, it is the square that draws it",
            "C1's contour index: with a square clamped minus with a disc",
            Estimate.mean((found[source]["index"] - found[foil]["index"])[:, -1, 1]),
            low=_FAINT,
        )
        for source, foil in zip(cases, foils, strict=True)
    ]
    lead = (
        "C2 is clamped to its response to a square, or S3 to the square's own states. Messages "
        "from C2 and S2 are sampled as in the thesis."
    )
    return _outcome(setup, lead, claims, _last_maps("Figures 5.30 and 5.31", found))
