"""Section 5.2.3: how well C2 alone can redraw a square in C1."""

from dataclasses import replace

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.models import (
    ALTERNATIVE,
    c1_map,
    kanizsa_squares,
    learn,
    network,
    sampled,
)
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Curves, along
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array
from apperceive.vision import BayesianHMAX, Matching

_SAMPLINGS = {"1 parent, 1 state": (1, 1), "2 and 3": (2, 3), "4 and 6": (4, 6)}
_ERROR = "Mean absolute error of π in C1"


def redraw(model: BayesianHMAX, shapes: Shapes, count: int, seed: int) -> Array:
    """Return the (squares, samplings) errors of C1's prediction from a clamped C2 and no image."""
    model, errors = learn(model, shapes), []
    for figure in kanizsa_squares(count, seed):
        square = model.feedforward(figure.real)
        for n_max, k_max in _SAMPLINGS.values():
            (drawn,) = model.propagate(
                None,
                1,
                schedule="up-down",
                clamp={"C2": square["C2"].belief},
                sampling=sampled(n_max, k_max),
            )
            errors.append(abs(c1_map(drawn, "prediction") - c1_map(square)).mean())
    return np.reshape(errors, (count, -1))


@experiment("dura", "5.23 5.24", "Redrawing a square from C2")
def from_c2_alone(setup: Setup) -> Steps[Outcome]:
    """Vary the density of the feedback weights, the sampling, and the feedforward weights."""
    counts, n_squares = setup.size(((1, 8, 23), 3), ((1, 2, 4, 8, 16, 23), 12))
    shapes = setup.shapes.some(setup.size(10, 60))
    shared = {"shapes": shapes, "count": n_squares}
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
        setup.task("Redrawing", redraw, model=network(setup, each), seed=setup.seed, **shared)
        for each in tables
    ]
    errors = np.reshape(results, (2, len(counts), n_squares, -1)).transpose(2, 0, 3, 1)
    most = errors[:, :, -1]  # (squares, feedforward weights, feedback weights)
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
                "4 and 6 minus 1 and 1",
                (most - errors[:, :, 0])[..., -1],
            ),
            ("So do denser feedforward weights", "2 minus 1", most[:, 1] - most[:, 0]),
        )
    ]
    method = (
        "With no image, C2 is clamped to its response to a square, and one pass carries that down "
        "to C1, where it is compared with C1's own response to the square. S2 has size 4, and "
        f"intervals are over {n_squares} places of the square."
    )
    panels = {
        title: {name: along(errors[:, up, k]) for k, name in enumerate(_SAMPLINGS)}
        for up, title in enumerate(("One feedforward weight", "Two feedforward weights"))
    }
    x_label = "Non-zero feedback weights"
    chart = Curves("Figures 5.23 and 5.24", "Lower is better.", x_label, counts, _ERROR, panels)
    return Outcome(method, shapes.description, claims, [chart])
