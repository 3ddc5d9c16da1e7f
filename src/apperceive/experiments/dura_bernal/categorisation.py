"""Section 5.1.2: naming occluded, moved and scaled copies of the training images."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.experiments.dura_bernal.models import ALTERNATIVE, SIZES, learn, network, trials
from apperceive.experiments.shapes import Shapes
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Bars, Curves
from apperceive.reports.reproduction_claims import Claim, Estimate
from apperceive.support.checks import Array
from apperceive.vision import HMAX, Architecture, stimuli
from apperceive.vision.images import Grey

SETS = ("Normal", "Occluded", "Translated", "Scale ±10%", "Scale ±20%")

_RIGHT, _ALL = "Named rightly (%)", -1
_FULL = 5  # Trials of a full run. Each sweep learns and tests many networks.
_THREE_LEVEL = Architecture.named("three-level")
_BEST_SPARSITY = dict(zip(SIZES, (1, 4, 8, 8), strict=True))  # Section 5.1.2.3.


def copies(shapes: Shapes, label: str, rng: np.random.Generator) -> list[Grey]:
    """Return a shape's image in each of the five test sets."""
    image = shapes.draw(label)
    rows, columns = np.nonzero(image < 0.9)
    shift = [rng.choice([3 - inked.min(), 156 - inked.max()]) for inked in (columns, rows)]
    changed = [stimuli.occlude(image, random_state=rng).image, stimuli.translate(image, *shift)]
    sizes = 90 * (1 + rng.choice([-1, 1], 2) * np.array([0.1, 0.2]))
    return [image, *changed, *(shapes.draw(label, size) for size in sizes)]


def categorise(model: Any, shapes: Shapes, seed: int) -> Array:
    """Return what is named rightly: (each S2 size and then all together, sets, shapes)."""
    model, rng = learn(model, shapes), np.random.default_rng(seed)

    def names(image: Grey) -> list[Any]:
        if isinstance(model, HMAX):
            return list(model.predict([image]))
        response = model.feedforward(image)
        tops = list(response.layers.values())[-1].belief.values()
        means = [top.mean(axis=(0, 1)).reshape(len(model.labels_), -1).sum(axis=1) for top in tops]
        return [*model.labels_[np.argmax(means, axis=1)], response.label]

    right = [
        np.array([names(image) for image in copies(shapes, label, rng)]) == label
        for label in shapes.labels
    ]
    return np.transpose(right).astype(int)


def _tested(setup: Setup, makers: Sequence[Callable[[int], Any]]) -> Steps[list[Array]]:
    """Return what `categorise` gives for the models of each maker, with trials as the last axis."""
    results = yield [
        setup.task(
            "Categorising",
            categorise,
            model=make(trial),
            shapes=_shapes(setup, trial),
            seed=setup.seed_of(trial),
        )
        for make in makers
        for trial in trials(setup, _FULL)
    ]
    count = len(trials(setup, _FULL))
    return [np.stack(results[k * count :][:count], axis=-1) for k in range(len(makers))]


def _shapes(setup: Setup, trial: int) -> Shapes:
    return setup.shapes.some(setup.size(10, 60), trial)


def _networks(setup: Setup, tables: Sequence[Architecture]) -> list[Callable[[int], Any]]:
    return [partial(network, setup, architecture=each) for each in tables]


def _outcome(setup: Setup, claims: list[Claim], chart: Bars | Curves) -> Outcome:
    method = (
        f"The network, as the thesis has it, learns one image of each of "
        f"{len(_shapes(setup, 0).labels)} shapes (the thesis has 60 of its own). It is tested on "
        "those, and on copies with 30% of the ink erased, moved to a corner, or scaled. Intervals "
        f"are over {len(trials(setup, _FULL))} trials, each with a new network and new copies."
    )
    return Outcome(method, setup.shapes.description, claims, [chart])


def _lead(statement: str, measure: str, first: Array, second: Array, **rule: float) -> Claim:
    """Claim that one set of outcomes, with the trials on its last axis, is ahead of another."""
    gain = 100 * (first - second).reshape(-1, first.shape[-1]).mean(axis=0)
    bounds: dict[str, Any] = rule or {"low": 0}
    return Claim(statement, f"{_RIGHT}: {measure}", Estimate.mean(gain), **bounds)


def _curves(results: Sequence[Array]) -> dict[str, Array]:
    return dict(zip(SETS, 100 * np.mean(results, axis=(2, 3)).T, strict=True))


def _states(setup: Setup, layer: str, best: int, counts: Sequence[int]) -> Steps[Outcome]:
    poolings: list[Any] = [replace(getattr(_THREE_LEVEL, layer), states=n) for n in counts]
    tables = [replace(_THREE_LEVEL, **{layer: each}) for each in poolings]
    results = yield from _tested(setup, _networks(setup, tables))
    right = {count: each[_ALL] for count, each in zip(counts, results, strict=True)}
    claims = [
        _lead(f"About {best} states beat {word}", f"{best} minus {n}", right[best], right[n])
        for word, n in (("fewer", counts[0]), ("more", counts[-1]))
    ]
    chart = Curves(
        f"Figure 5.{9 + int(layer[1])}",
        "The three-level architecture on each test set. A state is one arrangement of a feature "
        "in a node's window.",
        f"States in a group of {layer.upper()}",
        counts,
        _RIGHT,
        {"": _curves(list(right.values()))},
    )
    return _outcome(setup, claims, chart)


@experiment("dura", "5.10", "The states of a C1 group")
def c1_states(setup: Setup) -> Steps[Outcome]:
    """Test the thesis's optimum of about 10."""
    return _states(setup, "c1", 10, setup.size((2, 10, 25), (2, 5, 10, 15, 20, 25)))


@experiment("dura", "5.11", "The states of a C2 group")
def c2_states(setup: Setup) -> Steps[Outcome]:
    """Test the thesis's optimum of about 15."""
    return _states(setup, "c2", 15, setup.size((2, 15, 30), (2, 5, 10, 15, 20, 30)))


@experiment("dura", "5.12 5.13 5.14 5.15", "Sparse weights from S2 to C2")
def sparse_weights(setup: Setup) -> Steps[Outcome]:
    """Test the thesis's best number of non-zero weights for each S2 size."""
    counts = setup.size((1, 4, 8, 128), (1, 2, 4, 8, 16, 32, 128))
    tables = [replace(ALTERNATIVE, c2=replace(ALTERNATIVE.c2, sparsity=n)) for n in counts]
    results = yield from _tested(setup, _networks(setup, tables))
    by_size = dict(zip(SIZES, np.swapaxes(results, 0, 1), strict=False))
    claims = [
        _lead(
            f"At size {size}, its best of {best} beats dense weights",
            f"{best} minus {counts[-1]}",
            by_size[size][counts.index(best)],
            by_size[size][-1],
        )
        for size, best in _BEST_SPARSITY.items()
    ]
    larger = [by_size[size][[counts.index(_BEST_SPARSITY[size]), 0]] for size in SIZES[1:]]
    best, one = np.swapaxes(larger, 0, 1)
    claims.append(_lead("Larger sizes need more than one", "their best minus 1", best, one))
    panels = {f"S2 size {size}": _curves(list(each)) for size, each in by_size.items()}
    caption = (
        "The alternative architecture, with each S2 size alone. A weight is a place in S2 that a "
        "state of C2 watches."
    )
    chart = Curves("Figures 5.12 to 5.15", caption, "Non-zero weights", counts, _RIGHT, panels, "x")
    return _outcome(setup, claims, chart)


def _bars(right: Array) -> dict[str, Estimate]:
    trial = np.indices(right.shape[1:])[-1]
    return {name: Estimate.percent(each, trial) for name, each in zip(SETS, right, strict=True)}


@experiment("dura", "5.16", "The size of S2's prototypes")
def prototype_sizes(setup: Setup) -> Steps[Outcome]:
    """Compare the four pathways of the alternative architecture, and their mean."""
    (right,) = yield from _tested(setup, _networks(setup, [ALTERNATIVE]))
    small, large, best = right[0], right[3], int(right[:_ALL].mean(axis=(1, 2, 3)).argmax())
    claims = [
        _lead("The smallest suits occlusion", "size 4 minus 16", small[1], large[1]),
        _lead("Larger ones suit changes of scale", "size 16 minus 4", large[3:], small[3:]),
        _lead("Their mean does best", f"all minus size {SIZES[best]}", right[_ALL], right[best]),
    ]
    series = dict(zip([*(f"Size {n}" for n in SIZES), "All"], map(_bars, right), strict=True))
    caption = "The alternative architecture on each test set, with one S2 size or the mean of all."
    chart = Bars("Figure 5.16", caption, _RIGHT, series)
    return _outcome(setup, claims, chart)


@experiment("dura", "5.17", "The architectures, and HMAX")
def rival_models(setup: Setup) -> Steps[Outcome]:
    """Compare the three networks with the feedforward model."""
    tables = _THREE_LEVEL, ALTERNATIVE, Architecture.named("four-level")
    models = dict(
        zip(("Three-level", "Alternative", "Four-level"), _networks(setup, tables), strict=True)
    )
    models["HMAX"] = lambda trial: HMAX(random_state=setup.seed_of(trial), n_jobs=1)
    models["Our default network"] = lambda trial: network(setup, trial, _THREE_LEVEL, "default")
    results = yield from _tested(setup, list(models.values()))
    right = [each[_ALL] for each in results]
    plain, alternative, deep, hmax, _ = right
    claims = [
        _lead("HMAX beats the three-level network", "HMAX minus that", hmax, plain),
        _lead("But their results are similar", "HMAX minus that", hmax, plain, low=-15, high=15),
        _lead(
            "The alternative architecture helps with translation",
            "alternative minus three-level",
            alternative[2],
            plain[2],
        ),
        _lead("Four levels do poorly", "three minus four, on normal images", plain[0], deep[0]),
    ]
    caption = "Each model on each test set. The thesis's HTM came from a closed toolkit."
    chart = Bars("Figure 5.17", caption, _RIGHT, dict(zip(models, map(_bars, right), strict=True)))
    return _outcome(setup, claims, chart)
