"""Sections 5.2.6 and 5.3: what the top layer makes of a Kanizsa square, and of a prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.models import (
    ALTERNATIVE,
    kanizsa_square,
    learning,
    network,
    square_centre,
    trials,
)
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Bars, Chart, Maps
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array
from apperceive.vision import BayesianHMAX, Pooling, stimuli

_LOWEST_BAND = replace(ALTERNATIVE, filter_sizes=(7, 9), c1=Pooling((8,), (3,)))
# Whether only the lowest band is used, the schedule, and the steps that take evidence to the top.
_CONDITIONS = {
    "No feedback": (False, None, 0),
    "Upward": (False, "upward", 1),
    "Lowest band, upward": (True, "upward", 1),
    "Lowest band, complete": (True, "complete", 5),
}
_RANKS = {  # Those that section 6.1.2.6 states, for the mean over the S2 sizes.
    "With feedback, a real square still ranks first": ("Real square", "Upward", 1),
    "With the most feedback, it is in the top 4": ("Real square", "Lowest band, complete", 4),
    "Without feedback, a Kanizsa square ranks first": ("Kanizsa square", "No feedback", 1),
    "With feedback, it is in the top 3": ("Kanizsa square", "Upward", 3),
}
_ANIMALS = "bug cat cow crow dog dove dragon fish frog hippo horse kiwi spider".split()  # noqa: SIM905


def rank_square(
    model: BayesianHMAX, schedule: str | None, n_steps: int, centre: tuple[float, float]
) -> Array:
    """Return the rank of the square's best top state, for a real and a Kanizsa square."""

    def rank(image: Array) -> int:
        if schedule:
            response = model.propagate(image, n_steps, schedule=schedule)[-1]
        else:
            response = model.feedforward(image)
        belief = np.mean(list(response["S3"].belief.values()), axis=0)
        is_square = model.labels_.repeat(4) == "square"
        return 1 + int(np.sum(belief[..., ~is_square] >= belief[..., is_square].max()))

    figure = kanizsa_square(centre)
    return np.array([rank(figure.real), rank(figure.image)])


@experiment("dura", "5.32", "Naming the square, with feedback")
def rank_of_the_square(setup: Setup) -> Steps[Outcome]:
    """Rank the square for a real one and for a Kanizsa figure, with nothing clamped."""
    numbers = trials(setup)
    models = yield [
        learning(setup, network(setup, trial, tables))
        for trial in numbers
        for tables in (ALTERNATIVE, _LOWEST_BAND)
    ]
    results = yield [
        setup.task(
            "Ranking",
            rank_square,
            model=models[2 * trial + is_low],
            schedule=schedule,
            n_steps=n_steps,
            centre=square_centre(setup, trial),
        )
        for is_low, schedule, n_steps in _CONDITIONS.values()
        for trial in numbers
    ]
    table = np.reshape(results, (len(_CONDITIONS), len(numbers), 2)).transpose(2, 0, 1)
    ranks = {
        image: {n: Estimate.mean(each).within(1) for n, each in zip(_CONDITIONS, rows, strict=True)}
        for image, rows in zip(("Real square", "Kanizsa square"), table, strict=True)
    }
    measure = "the square's rank in the mean over the S2 sizes"
    claims = [
        Claim(statement, f"{name}: {measure}", ranks[image][name], thesis, high=thesis + 0.5)
        for statement, (image, name, thesis) in _RANKS.items()
    ]
    method = (
        "Evidence goes up once, from flat messages and with nothing clamped. As in the thesis, the "
        f"states of all four top nodes compete. Intervals are over {len(numbers)} networks, each "
        "with the figure in its own place."
    )
    caption = (
        "Where the square ranks among the top layer's states, without feedback and under two "
        "schedules with it. The last two use only the finest filters. 1 is best."
    )
    chart = Bars("Figure 5.32", caption, "Rank of the square", ranks)
    return Outcome(method, setup.shapes.description, claims, [chart])


def prime(model: BayesianHMAX, count: int, rng: np.random.Generator) -> dict[str, Array]:
    """Return the probabilities of all classes, (scenes, flat or biased prior, classes)."""
    centres = rng.uniform(70, 90, (count, 2, 2)).tolist()
    scenes = [
        stimuli.overlay(stimuli.shape("lamp", centre=lamp), stimuli.shape("dog", size, centre=dog))
        for (lamp, dog), size in zip(centres, rng.uniform(70, 95, count), strict=True)
    ]
    priors: tuple[Any, ...] = None, dict.fromkeys(_ANIMALS, 2)
    found = [[[*model.feedforward(s, p).probabilities.values()] for p in priors] for s in scenes]
    return {"probabilities": np.array(found), "scenes": np.array(scenes[:4])}


@experiment("dura", "5.33", "Priming the top layer")
def priming(setup: Setup) -> Steps[Outcome]:
    """Double the prior of the animals, where a lamp hides part of a dog."""
    shapes, count = Shapes(), setup.size(60, 300)
    (model,) = yield [learning(setup, network(setup), shapes)]
    (found,) = yield [setup.task("Priming", prime, model=model, count=count)]
    flat, biased = model.classes_[found["probabilities"].argmax(axis=2)].T
    claims = [
        Claim(
            "Doubling the animals' prior can turn the lamp into the dog",
            "Scenes in which it does (%)",
            Estimate.percent((flat == "lamp") & (biased == "dog")),
            low=0,
        )
    ]
    winners = {
        title: {label: Estimate.percent(named == label) for label in ("lamp", "dog")}
        | {"another": Estimate.percent(~np.isin(named, ["lamp", "dog"]))}
        for title, named in (("Flat prior", flat), ("Animals doubled", biased))
    }
    scenes = {"": {f"Scene {k}": 1 - scene for k, scene in enumerate(found["scenes"], 1)}}
    charts: list[Chart] = [
        Maps("Inputs", "The first few scenes.", "Ink", scenes),
        Bars("Figure 5.33", "What the top layer names, with each prior.", "Scenes (%)", winners),
    ]
    method = (
        "The thesis shows one scene. In ours, a lamp and a dog overlap in random places, "
        f"{count} times. This needs those two shapes, so it always uses the built-in ones."
    )
    return Outcome(method, shapes.description, claims, charts)
