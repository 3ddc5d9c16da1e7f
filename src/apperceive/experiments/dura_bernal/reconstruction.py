"""Section 5.2.3: how well C2 alone can redraw a square in C1."""

from dataclasses import replace

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.models import (
    ALTERNATIVE,
    c1_map,
    kanizsa_square,
    learn,
    network,
    sampled,
    square_centre,
    trials,
)
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Curves
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array
from apperceive.vision import BayesianHMAX, Matching

_SAMPLINGS = {f"N = {n}, K = {k}": (n, k) for n, k in ((1, 1), (2, 3), (4, 6))}
_ERROR = "Mean absolute error of π in C1"


def redraw(model: BayesianHMAX, shapes: Shapes, centre: tuple[float, float]) -> Array:
    """Return the error of C1's prediction from a clamped C2 and no image, for each sampling."""
    model, errors = learn(model, shapes), []
    square = model.feedforward(kanizsa_square(centre).real)
    clamp = {"C2": square["C2"].belief}
    for kept in _SAMPLINGS.values():
        (drawn,) = model.propagate(
            None, 1, schedule="up-down", clamp=clamp, sampling=sampled(*kept)
        )
        errors.append(abs(c1_map(drawn, "prediction") - c1_map(square)).mean())
    return np.array(errors)


@experiment("dura", "5.23 5.24", "Redrawing a square from C2")
def from_c2_alone(setup: Setup) -> Steps[Outcome]:
    """Vary the density of the feedback weights, the sampling, and the feedforward weights."""
    counts = setup.size((1, 8, 23), (1, 2, 4, 8, 16, 23))
    shapes = setup.shapes.some(setup.size(10, 60))
    tables = [
        replace(
            ALTERNATIVE,
            s2=Matching((4,)),
            c2=replace(ALTERNATIVE.c2, sparsity=up, feedback_sparsity=down),
        )
        for up in (1, 2)
        for down in counts
    ]
    results = yield [
        setup.task(
            "Redrawing",
            redraw,
            model=network(setup, trial, each),
            shapes=shapes,
            centre=square_centre(setup, trial),
        )
        for trial in trials(setup)
        for each in tables
    ]
    errors = np.reshape(results, (-1, 2, len(counts), len(_SAMPLINGS))).swapaxes(2, 3)
    most = errors[:, :, -1]  # (trials, feedforward weights, feedback weights)
    claims = [
        Claim(statement, f"{_ERROR}: {measure}", Estimate.mean(less.mean(axis=1)), high=0)
        for statement, measure, less in (
            (
                "Denser feedback redraws better",
                "23 weights minus 1",
                most[..., -1] - most[..., 0],
            ),
            (
                "So does keeping more parents and states",
                "N = 4, K = 6 minus N = K = 1",
                (most - errors[:, :, 0])[..., -1],
            ),
            ("So do denser feedforward weights", "2 minus 1", most[:, 1] - most[:, 0]),
        )
    ]
    method = (
        "With no image, C2 is clamped to its response to a square, and one pass carries that down "
        "to C1, where it is compared with C1's own response to the square. S2 has size 4, and "
        f"intervals are over {len(errors)} networks, each with the square in its own place."
    )
    panels = {
        title: {name: errors[:, up, k].mean(axis=0) for k, name in enumerate(_SAMPLINGS)}
        for up, title in enumerate(("One feedforward weight", "Two feedforward weights"))
    }
    x_label = "Non-zero feedback weights"
    caption = "An S2 node hears the K likeliest states of N parents in C2. Lower is better."
    chart = Curves("Figures 5.23 and 5.24", caption, x_label, counts, _ERROR, panels)
    return Outcome(method, shapes.description, claims, [chart])
