"""Section 5.2: a Kanizsa square's contours, with a square clamped in a higher layer."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.clamping import INPUTS, LAYERS, Case, Contours, Results, run
from apperceive.experiments.dura_bernal.models import SIZES, trials
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Curves, Maps
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array

_FAINT, _ALIKE = 0.05, 0.25  # Shares of a real contour's strength.
_DEFAULT = "Our default network"
_HORIZONTAL = "Belief in a horizontal edge: the top and bottom sides are dark, the others light."


def _outcome(setup: Setup, lead: str, claims: list[Claim], *charts: Curves | Maps) -> Outcome:
    method = (
        f"{lead} The network is the alternative architecture as the thesis has it, with beliefs "
        "that accumulate (equation 4.12), and unless stated, exact messages and S2 of size 4. A "
        "contour's strength is the belief in the gaps minus that in the square's middle, over the "
        "same for a real square, in the weaker orientation. The gain is what the clamp adds to it. "
        f"Intervals are over {len(trials(setup))} networks, each with the figure in its own place. "
        "Where our default network is shown, it is not judged."
    )
    return Outcome(method, setup.shapes.description, claims, charts)


def _appears(statement: str, found: Contours, layer: str, step: int) -> Claim:
    gain = Estimate.mean(found.gain[layer][:, step - 1])
    return Claim(statement, f"Gain in {layer} at step {step}", gain, low=_FAINT)


def _develops(found: Contours, arrivals: Mapping[str, int]) -> list[Claim]:
    """Claim that the contour reaches each layer at the thesis's step, and then grows."""
    claims = []
    for layer, step in arrivals.items():
        gain, gaps = found.gain[layer], found.gaps[layer]
        first = 1 + (gain <= _FAINT).cumprod(axis=1).sum(axis=1)
        claims += [
            _appears(f"The contour appears in {layer}", found, layer, 4),
            Claim(
                f"It arrives there at step {step}",
                f"The first step with a gain over {_FAINT}",
                Estimate.mean(first),
                step,
                tolerance=0.5,
            ),
            Claim(
                "It then grows",
                f"{layer}'s belief in the gaps: step 6 minus step {step}",
                Estimate.mean(gaps[:, 5] - gaps[:, step - 1]),
                low=0,
            ),
        ]
    return claims


def _with_default(case: Case, name: str) -> dict[str, Case]:
    return {name: case, _DEFAULT: replace(case, variant="default")}


def _maps(title: str, found: Results, step: int = 0, layers: tuple[str, ...] = LAYERS) -> Maps:
    """Chart each case at one step, counted from 1, or at its last."""
    rows = {
        layer: {name: each.maps[layer][step - 1] for name, each in found.items()}
        for layer in layers
    }
    when = f"step {step}" if step else "their last step"
    return Maps(title, f"{_HORIZONTAL} All are at {when}.", "Belief", rows)


def _by_step(found: Contours, n_steps: int) -> dict[str, dict[str, Array]]:
    return {
        layer: {f"Step {t}": each for t, each in enumerate(maps[:n_steps], 1)}
        for layer, maps in found.maps.items()
    }


def _profiles(title: str, maps: Mapping[str, Mapping[str, Array]]) -> Curves:
    """Chart maps, by layer and name, along the top side, which lies between rows 34 and 35."""
    panels = {
        layer: {name: each[33:37].mean(axis=0) for name, each in named.items()}
        for layer, named in maps.items()
    }
    caption = "Belief in a horizontal edge along the top side, whose gap runs from 62 to 97 px."
    return Curves(title, caption, "Place (px)", np.arange(160), "Belief", panels)


@experiment("dura", "5.18", "Feedback from C1")
def from_c1(setup: Setup) -> Steps[Outcome]:
    """Clamp C1 to a square."""
    found = yield from run(setup, _with_default(Case("C1", 2), "The thesis's network"))
    claims = [_appears("The contour appears in S1", found["The thesis's network"], "S1", 2)]
    chart = _maps("Figure 5.18", found)
    return _outcome(setup, "C1 is clamped to its response to a square.", claims, chart)


@experiment("dura", "5.19 5.20 5.21 5.22", "Feedback from S2")
def from_s2(setup: Setup) -> Steps[Outcome]:
    """Clamp S2 to a square, for each size of prototype and for harder inputs."""
    cases = _with_default(Case("S2", 6), "Size 4")
    cases |= {f"Size {n}": Case("S2", size=n) for n in SIZES[1:]}
    found = yield from run(setup, cases | {name: Case("S2", image=name) for name in INPUTS})
    main, sizes = found["Size 4"], {f"Size {n}": found[f"Size {n}"] for n in SIZES}
    claims = [
        *_develops(main, {"C1": 1, "S1": 2}),
        *(_appears(f"It appears at size {n}", found[f"Size {n}"], "C1", 4) for n in SIZES[1:]),
        *(_appears(f"And if the figure is {n.lower()}", found[n], "C1", 4) for n in INPUTS),
    ]
    return _outcome(
        setup,
        "S2 is clamped to its response to a square.",
        claims,
        Maps("Figure 5.19", _HORIZONTAL, "Belief", _by_step(main, 4)),
        _profiles("Figure 5.20", _by_step(main, 6)),
        _maps("Figure 5.21", sizes, 4, ("C1",)),
        _maps("Figure 5.22", {name: found[name] for name in [*INPUTS, _DEFAULT]}, 4),
    )


@experiment("dura", "5.25 5.26 5.27 5.28", "Feedback from an ideal prediction of S2")
def from_ideal_prediction(setup: Setup) -> Steps[Outcome]:
    """Clamp π of S2 to a square, for several inputs and for none."""
    case = Case("π of S2", 8)
    inputs = {name: replace(case, image=name) for name in [*INPUTS, "Blank"]}
    found = yield from run(setup, _with_default(case, "Kanizsa") | inputs)
    main = found["Kanizsa"]
    apart = [abs(found[name].strength["C1"] - main.strength["C1"])[:, -1] for name in inputs]
    claims = [
        *_develops(main, {"C1": 2, "S1": 3}),
        _appears("It appears with no input, as imagery", found["Blank"], "C1", 8),
        Claim(
            "The input makes only a minor difference",
            "Strength in C1 at step 8: the furthest of the other inputs from the Kanizsa square",
            Estimate.mean(np.max(apart, axis=0)).within(0),
            high=_ALIKE,
        ),
    ]
    last = _maps("Figure 5.27", found, 8)
    return _outcome(
        setup,
        "The prediction that S2 receives is clamped to S2's response to a square.",
        claims,
        Maps("Figure 5.25", _HORIZONTAL, "Belief", _by_step(main, 4)),
        _profiles("Figure 5.26", _by_step(main, 6)),
        last,
        _profiles("Figure 5.28", last.rows),
    )


@experiment("dura", "5.29", "The order of updates")
def update_schedules(setup: Setup) -> Steps[Outcome]:
    """Compare the two cheaper schedules with the complete one."""
    steps = {"complete": 8, "upward": 4, "up-down": 4}
    found = yield from run(setup, {s: Case("π of S2", n, schedule=s) for s, n in steps.items()})
    final = {name: each.strength["C1"][:, -1] for name, each in found.items()}
    claims = [
        Claim(
            f"The {name} schedule gives a result like the complete one's",
            f"Strength in C1: {name} minus complete",
            Estimate.mean(final[name] - final["complete"]),
            low=-_ALIKE,
            high=_ALIKE,
        )
        for name in ("upward", "up-down")
    ]
    lead = (
        "As for Figure 5.25, with four round trips of the messages between neighbouring layers: "
        "eight steps of the complete schedule, or four of the others."
    )
    return _outcome(setup, lead, claims, _maps("Figure 5.29", found))


@experiment("dura", "5.30 5.31", "Feedback from C2 and from S3")
def from_the_top(setup: Setup) -> Steps[Outcome]:
    """Clamp C2 to its response to a square, or S3 to the square itself."""
    cases = {
        "C2": Case("C2", is_sampled=True),
        "S3": Case("S3", 2, schedule="up-down", is_sampled=True),
    }
    defaults = {f"{name}, our default": replace(c, variant="default") for name, c in cases.items()}
    foils = {f"{name}, a disc": replace(case, shape="disc") for name, case in cases.items()}
    found = yield from run(setup, cases | foils | defaults)
    claims = [
        _appears(f"From {source}, the contour appears in {layer}", found[source], layer, c.n_steps)
        for source, c in cases.items()
        for layer in LAYERS[::-1]
    ] + [
        Claim(
            f"From {source}, it is the square that draws it",
            "Strength in C1: with a square clamped minus with a disc",
            Estimate.mean((found[source].strength["C1"] - found[foil].strength["C1"])[:, -1]),
            low=_FAINT,
        )
        for source, foil in zip(cases, foils, strict=True)
    ]
    lead = (
        "C2 is clamped to its response to a square for four upward steps, or S3 to the square's "
        "own states for two steps up and down. C2 and S2 send the thesis's sampled messages."
    )
    return _outcome(setup, lead, claims, _maps("Figures 5.30 and 5.31", found))
