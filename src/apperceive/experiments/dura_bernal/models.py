"""The networks and the stimuli that several experiments share."""

from typing import Any

import numpy as np
from sklearn.base import clone

from apperceive.experiments.design import Setup
from apperceive.experiments.shapes import Shapes
from apperceive.support.checks import Array
from apperceive.support.tasks import Task
from apperceive.vision import Architecture, BayesianHMAX, Response, Sampling, stimuli

ALTERNATIVE = Architecture.named("alternative")
SIZES = ALTERNATIVE.s2.sizes


def sampled(n_max: int = 4, k_max: int = 6) -> dict[str, Sampling]:
    """Return the sampling of feedback from C2, as the captions of Figures 5.23 and 5.30 give it."""
    return {"C2": Sampling(n_max=n_max, k_max=k_max), "S2": Sampling(n_max=4, k_max=4)}


def network(
    setup: Setup, architecture: Architecture = ALTERNATIVE, variant: str = "thesis"
) -> BayesianHMAX:
    """Return an unfitted network, by default the one behind the thesis's results on feedback."""
    return BayesianHMAX(architecture, variant=variant, random_state=setup.seed, n_jobs=1)


def learn(model: Any, shapes: Shapes) -> Any:
    """Return a copy of a model that has learnt each shape from one image."""
    return clone(model).fit(*shapes.lesson())


def learning(setup: Setup, model: Any = None, shapes: Shapes | None = None) -> Task:
    """Return the task of learning, by default the usual network on all the shapes."""
    model = network(setup) if model is None else model
    return setup.task("Learning HMAX", learn, model=model, shapes=shapes or setup.shapes)


def kanizsa_squares(count: int, seed: int, **options: Any) -> list[stimuli.Kanizsa]:
    """Return figures of the learnt square's size: one centred, and the rest up to 6 px off."""
    shifts = (
        np.random.default_rng(seed).integers(-6, 7, (count, 2)) * (np.arange(count) > 0)[:, None]
    )
    return [stimuli.kanizsa(size=90, centre=(x, y), **options) for x, y in 79.5 + shifts]


def c1_map(response: Response, kind: str = "belief", band: int = 0) -> Array:
    """Return C1's "belief", "likelihood" or "prediction" as (rows, columns, orientations)."""
    return response["C1"].grouped(getattr(response["C1"], kind)[band])
