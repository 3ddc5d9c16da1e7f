"""Section 5.1.1: each layer's response to a training image."""

from typing import Any

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.models import SIZES, c1_map, learning, network
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Chart, Curves, Maps
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array
from apperceive.vision import HMAX, BayesianHMAX


def respond(model: BayesianHMAX, shapes: Shapes) -> dict[str, Any]:
    """Measure the responses to the training images, and keep the maps of the first."""
    images, labels = shapes.lesson()
    classic, trials = HMAX(n_jobs=1).fit(images[:2]), []
    for image, label in zip(images[::-1], labels[::-1], strict=True):
        response, activity = model.feedforward(image), classic.layers(image)
        ours, theirs = c1_map(response), activity.c1[0]
        edges = theirs.max(axis=2) > 0.25 * theirs.max()
        lead = [
            (each.max(axis=2)[edges] / each.sum(axis=2)[edges]).mean() for each in (ours, theirs)
        ]
        tops = np.array(list(response["S3"].likelihood.values())).reshape(len(SIZES), 4, -1)
        trials.append(
            {
                "blank": response["S1"].likelihood[0][0, 0].max(),
                "likeness": np.corrcoef(ours[edges].ravel(), theirs[edges].ravel())[0, 1],
                "lead": lead[0] - lead[1],
                "wins": 100 * np.mean(model.labels_[tops.argmax(axis=2) // 4] == label),
            }
        )
    s2 = response["S2"].likelihood
    return {key: np.array([trial[key] for trial in trials]) for key in trials[0]} | {
        "gabor": [activity.s1[band] for band in (0, 7)],
        "s1": response["S1"].likelihood[0],
        "c1": [ours, theirs],
        "s2": {n: s2[n, 1].max(axis=2) for n in SIZES},
        "c2": {n: response["C2"].likelihood[n, 0][1, 1] for n in SIZES},
        "s3": tops.mean(axis=1),
    }


def _responded(setup: Setup) -> Steps[tuple[dict[str, Any], str]]:
    (model,) = yield [learning(setup, network(setup))]
    shapes = setup.shapes.some(setup.size(12, 60))
    (found,) = yield [setup.task("Responses", respond, model=model, shapes=shapes)]
    return found, (
        "The alternative architecture, as the thesis has it, learns one image of each shape. "
        f"Claims are measured on {len(shapes.labels)} of those images, and the pictures are of "
        "the first; the thesis shows a letter A."
    )


def _planes(values: Array) -> dict[str, Array]:
    return {f"{45 * k}°": values[..., k] for k in range(values.shape[2])}


@experiment("dura", "5.1 5.2 5.3 5.4", "The responses of S1 and C1")
def lower_layers(setup: Setup) -> Steps[Outcome]:
    """Compare the network's first layers with those of HMAX."""
    found, method = yield from _responded(setup)
    blank, likeness, lead = (Estimate.mean(found[key]) for key in ("blank", "likeness", "lead"))
    claims = [
        Claim("A blank leaves S1 flat", "The largest λ in a corner", blank, 0.25, tolerance=0.01),
        Claim("C1 resembles that of HMAX", "Their correlation near edges", likeness, low=0.5),
        Claim(
            "It is nearer to winner-take-all",
            "The strongest orientation's share near edges: network minus HMAX",
            lead,
            low=0,
        ),
    ]
    gabor = dict(zip(("7 px", "21 px"), map(_planes, found["gabor"]), strict=True))
    c1 = dict(zip(("Network", "HMAX"), map(_planes, found["c1"]), strict=True))
    charts: list[Chart] = [
        Maps(
            "Figure 5.1",
            "The responses of two of the 16 sizes of edge filter.",
            "Response",
            gabor,
        ),
        Maps(
            "Figure 5.2",
            "λ of S1 in its finest band. Grey is 0.25: no orientation is favoured.",
            "λ",
            {"S1": _planes(found["s1"])},
        ),
        Maps(
            "Figures 5.3 and 5.4",
            "C1 in its finest band, which pools S1 over small windows.",
            "λ, or response",
            c1,
        ),
    ]
    return Outcome(method, setup.shapes.description, claims, charts)


@experiment("dura", "5.5 5.6 5.7", "The responses of S2, C2 and S3")
def upper_layers(setup: Setup) -> Steps[Outcome]:
    """Show the upper layers, and test what wins at the top."""
    found, method = yield from _responded(setup)
    claims = [
        Claim(
            "In most cases the winner in S3 is a prototype of the input",
            "Top nodes at which it is (%)",
            Estimate.mean(found["wins"]).within(0, 100),
            low=50,
        ),
    ]
    names = [f"Size {n}" for n in SIZES]
    s2, c2, s3 = (
        dict(zip(names, each, strict=True))
        for each in (found["s2"].values(), found["c2"].values(), found["s3"])
    )
    charts: list[Chart] = [
        Maps(
            "Figure 5.5",
            "The best prototype's λ at each place of S2's second band: dark where it is clear.",
            "λ",
            {"S2": s2},
        ),
        Curves(
            "Figure 5.6",
            "The middle node of C2. Its states are 10 arrangements of each of 250 prototypes.",
            "State",
            np.arange(len(c2[names[0]])),
            "λ",
            {"": c2},
        ),
        Curves(
            "Figure 5.7",
            "The mean over the four nodes of S3. The input's own prototypes are states 0 to 3.",
            "State",
            np.arange(found["s3"].shape[1]),
            "λ",
            {"": s3},
        ),
    ]
    return Outcome(method, setup.shapes.description, claims, charts)
