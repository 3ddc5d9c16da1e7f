"""The networks and the stimuli that several experiments share.

A network's results swing with the patches that it happens to learn from. So an experiment is
repeated in trials, each with networks of its own seed, and its intervals are over the trials.
"""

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


def trials(setup: Setup, full: int = 12) -> range:
    """Return the numbers of the trials, of which a full run has `full`."""
    return range(setup.size(3, full))


def sampled(n_max: int = 4, k_max: int = 6) -> dict[str, Sampling]:
    """Return the sampling of feedback from C2, as the captions of Figures 5.23 and 5.30 give it."""
    return {"C2": Sampling(n_max=n_max, k_max=k_max), "S2": Sampling(n_max=4, k_max=4)}


def network(
    setup: Setup, trial: int = 0, architecture: Architecture = ALTERNATIVE, variant: str = "thesis"
) -> BayesianHMAX:
    """Return an unfitted network, by default the one behind the thesis's results on feedback."""
    return BayesianHMAX(architecture, variant=variant, random_state=setup.seed_of(trial), n_jobs=1)


def learn(model: Any, shapes: Shapes) -> Any:
    """Return a copy of a model that has learnt each shape from one image."""
    return clone(model).fit(*shapes.lesson())


def learning(setup: Setup, model: BayesianHMAX, shapes: Shapes | None = None) -> Task:
    """Return the task of learning, by default all the shapes."""
    return setup.task("Learning HMAX", learn, model=model, shapes=shapes or setup.shapes)


def square_centre(setup: Setup, trial: int) -> tuple[float, float]:
    """Return where a trial's square lies: in the middle for the first, and then up to 6 px off."""
    x, y = 79.5 + np.random.default_rng(setup.seed_of(trial)).integers(-6, 7, 2) * (trial > 0)
    return float(x), float(y)


def kanizsa_square(centre: tuple[float, float], **options: Any) -> stimuli.Kanizsa:
    """Return a figure of the learnt square's size."""
    return stimuli.kanizsa(size=90, centre=centre, **options)


def c1_map(response: Response, kind: str = "belief") -> Array:
    """Return the "belief" or "prediction" of C1's finest band, (rows, columns, orientations)."""
    return response["C1"].grouped(getattr(response["C1"], kind)[0])
