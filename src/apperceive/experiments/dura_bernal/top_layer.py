"""Sections 5.2.6 and 5.3: what the top layer makes of a Kanizsa square, and of a prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.models import (
    ALTERNATIVE,
    kanizsa_squares,
    learning,
    network,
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
    ("Real square", "Upward"): 1,
    ("Real square", "Lowest band, complete"): 4,
    ("Kanizsa square", "No feedback"): 1,
    ("Kanizsa square", "Upward"): 3,
}
_ANIMALS = "bug cat cow crow dog dove dragon fish frog hippo horse kiwi spider".split()  # noqa: SIM905


def rank_square(
    model: BayesianHMAX, schedule: str | None, n_steps: int, count: int, seed: int
) -> Array:
    """Return the rank of the square's best top state, (real or Kanizsa, figures)."""

    def rank(image: Array) -> int:
        if schedule:
            response = model.propagate(image, n_steps, schedule=schedule)[-1]
        else:
            response = model.feedforward(image)
        belief = np.mean(list(response["S3"].belief.values()), axis=0)
        is_square = model.labels_.repeat(4) == "square"
        return 1 + int(np.sum(belief[..., ~is_square] >= belief[..., is_square].max()))

    return np.transpose([[rank(f.real), rank(f.image)] for f in kanizsa_squares(count, seed)])


@experiment("dura", "5.32", "Naming the square, with feedback")
def rank_of_the_square(setup: Setup) -> Steps[Outcome]:
    """Rank the square for a real one and for a Kanizsa figure, with nothing clamped."""
    models = yield [learning(setup), learning(setup, network(setup, _LOWEST_BAND))]
    shared = {"count": setup.size(6, 24), "seed": setup.seed}
    results = yield [
        setup.task("Ranking", rank_square, model=models[low], schedule=how, n_steps=n, **shared)
        for low, how, n in _CONDITIONS.values()
    ]
    ranks = {
        image: {
            name: Estimate.mean(each[k]).within(1)
            for name, each in zip(_CONDITIONS, results, strict=True)
        }
        for k, image in enumerate(("Real square", "Kanizsa square"))
    }
    measure = "The square's rank in the mean over the S2 sizes"
    claims = [
        Claim(f"{image}, {name.lower()}", measure, ranks[image][name], thesis, high=thesis + 0.5)
        for (image, name), thesis in _RANKS.items()
    ]
    method = (
        "Evidence goes up once, from flat messages. As in the thesis, the states of all four top "
        f"nodes compete. Intervals are over {shared['count']} places of the figure."
    )
    chart = Bars("Figure 5.32", "1 is best.", "Rank of the square", ranks)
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
    (model,) = yield [learning(setup, shapes=shapes)]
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
        Bars("Figure 5.33", "What the top layer names.", "Scenes (%)", winners),
    ]
    method = (
        f"The thesis shows one scene. In ours, a lamp and a dog overlap in random places, "
        f"{count} times. This needs those two shapes, so it always uses the built-in ones."
    )
    return Outcome(method, shapes.description, claims, charts)
