"""Fit the weights of Cortex's terms, and write them to `vision/cortex/weights.json`.

Each scene is explained with its true objects claimed in turn. The weights maximise the probability,
among each turn's hypotheses and "no object", of a right answer. It takes about ten minutes.
"""

import json
import math
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize

from apperceive.vision import read_image
from apperceive.vision.cortex.hypothesis import Kind
from apperceive.vision.cortex.priors import Prior
from apperceive.vision.cortex.scene import Scene
from benchmarks import cortex_lessons as lessons
from benchmarks import shape_trials as trials

# A term whose sense is known keeps its sign, so that the odds stay sane on unlike images.
RAISING = (
    "root tight ratio, root explained, share seen, corners, detail, corner share, covered, "
    "share of the scene, outline score, outline lead, directions"
)
LOWERING = (
    "outside, inside another, cut of another, hidden corners, mixed polarity, residual, angle, "
    "left around, shear, shift, crumbs, little seen, missing"
)
N_UNITS = 8
SHRINKAGE, UNIT_SHRINKAGE = 0.2, 2.0  # The second was chosen on a held-out quarter of the scenes.
WEIGHTS = Path(__file__).parents[1] / "src/apperceive/vision/cortex/weights.json"

# Shapes of one collection that are like none of the other.
ODD_ICONS = (
    "anchor bicycle bolt camera chair couch dragon flask gear hand house knight moon phone "
    "plane plug rocket sailboat scissors shirt star umbrella wrench"
)
ODD_SILHOUETTES = (
    "Misk brick camel carriage children deer elephant fork fountain hat horseshoe lizzard "
    "octopus ray sea_snake spring stef teddy watch"
)


class Turn(NamedTuple):
    kinds: list[int]
    terms: list[dict[str, float]]
    right: list[bool]
    weight: float


@cache
def learnt(exemplar, without):
    """A library, its model, and shapes it has not learnt. Exemplar 0 is the built-in shapes."""
    icons, silhouettes = trials.built_in(), trials.mpeg7(exemplar or trials.TUNING[0])
    own, other, odd = (
        (silhouettes, icons, ODD_ICONS) if exemplar else (icons, silhouettes, ODD_SILHOUETTES)
    )
    library = {name: figure for name, figure in own.items() if name != without}
    return library, trials.learn(library), {name: other[name] for name in odd.split()}


def draw(seed):
    rng, shares = np.random.default_rng([2011, seed]), np.array([*lessons.SHARES.values()])
    kind = str(rng.choice([*lessons.SHARES], p=shares / shares.sum()))
    exemplar, other = rng.choice(trials.TUNING, 2, replace=False)
    member = kind.startswith("member")
    library, cortex, strangers = learnt(
        exemplar if member or rng.random() < 0.75 else 0,
        "disc" if kind == "kanizsa" and rng.random() < 0.15 else None,
    )
    tilt = 180 if rng.random() < (0.7 if member else 0.08) else 30
    cortex.set_params(max_tilt=tilt, mirror=tilt == 180)
    return kind, cortex, lessons.lesson(kind, library, trials.mpeg7(other), strangers, rng, tilt)


def turns(kind, cortex, trial):
    library = cortex._library()
    scene = Scene(read_image(trial.image), library, Prior(np.zeros(len(cortex.classes_))))

    def fits(hypothesis, truth):
        (a, t), slack = hypothesis.pose, 0.3 if truth.same else 0.6
        apart = max(
            abs(t - complex(*truth.centre)) / truth.size, abs(math.log(abs(a) / truth.size))
        )
        return cortex.classes_[library.label[hypothesis.template]] == truth.label and apart < slack

    left = list(trial.truths)
    while pool := list(scene.hypotheses(np.inf)):
        right = [any(fits(each, truth) for truth in left) for each in pool]
        # Misnaming an object that the search missed, or that was never learnt, is a lesser fault.
        weight = 0.4 if kind == "stranger" else 1.0
        if left and not any(right):
            weight = 0.5 if left[0].same else 0.3
        elif kind == "barred" and not left:
            weight = 3.0  # Bars are rare among the scenes, and easily pass for a pencil.
        yield Turn([int(each.kind) for each in pool], [each.terms for each in pool], right, weight)
        if not any(right):
            return
        apt = Kind.COPY if left[0].same else Kind.WHOLE
        candidates = [each for each, is_right in zip(pool, right, strict=True) if is_right]
        best = max(candidates, key=lambda each: (each.kind == apt, each.beliefs.log_ratio))
        left = [truth for truth in left if not fits(best, truth)]
        scene.claim(best)


def collect(seed):
    return list(turns(*draw(seed)))


def loss(scores, right, starts, weights):
    """Return the weighted negative log probability of a right answer, and its gradient."""
    group = np.repeat(np.arange(len(starts)), np.diff([*starts, len(scores)]))
    every = np.logaddexp(np.logaddexp.reduceat(scores, starts), 0)
    chosen = np.logaddexp.reduceat(np.where(right, scores, -np.inf), starts)
    chosen[np.isinf(chosen)] = 0
    gradient = np.exp(scores - every[group]) - np.exp(
        np.where(right, scores - chosen[group], -np.inf)
    )
    return weights @ (every - chosen), weights[group] * gradient


class Block:
    """The standardised terms of all hypotheses of one kind, and its share of the parameters."""

    def __init__(self, rows):
        self.names = [*rows[0]]
        values = np.array([[*terms.values()] for terms in rows])
        self.mean, self.spread = values.mean(axis=0), values.std(axis=0)
        self.mean[0], self.spread[0] = 0, 0.2  # The constant.
        self.values = ((values - self.mean) / self.spread).astype(np.float32)

        # The parameters are a row for each term, w and then each u_k, and a last row for v.
        self.start = np.random.default_rng(0).normal(0, 0.2, (len(self.names) + 1, 1 + N_UNITS))
        self.start[:, 0], self.start[0, 0] = 0, -1.5
        self.penalty = np.full(self.start.shape, UNIT_SHRINKAGE)
        self.penalty[:, 0], self.penalty[0, 0] = SHRINKAGE, 0
        self.bounds = np.full((*self.start.shape, 2), [-np.inf, np.inf])
        for side, names in enumerate((RAISING, LOWERING)):
            self.bounds[np.flatnonzero(np.isin(self.names, names.split(", "))), 0, side] = 0

    def forward(self, parameters):
        parameters = parameters.astype(np.float32)
        sums = self.values @ parameters[:-1]
        self.units, self.outputs = np.tanh(sums[:, 1:] / 2), parameters[-1, 1:]
        return sums[:, 0] + 2 * self.units @ self.outputs

    def backward(self, slopes):
        slopes = slopes.astype(np.float32)[:, None]
        inner = np.hstack([slopes, slopes * self.outputs * (1 - self.units**2)])
        return np.vstack([self.values.T @ inner, [0, *(2 * slopes.T @ self.units)[0]]])

    def export(self, parameters):
        """Fold the standardisation into the weights."""
        inputs = parameters[:-1] / self.spread[:, None] * [1, *[0.5] * N_UNITS]
        inputs[0] -= self.mean @ inputs
        terms = dict(zip(self.names, inputs.round(4).tolist(), strict=True))
        return {"terms": terms, "outputs": (2 * parameters[-1, 1:]).round(4).tolist()}


def fit(data):
    """Return the weights of each kind of hypothesis."""
    rows = [terms for turn in data for terms in turn.terms]
    kinds, right = (
        np.concatenate([getattr(turn, field) for turn in data]) for field in ("kinds", "right")
    )
    starts = np.cumsum([0, *(len(turn.kinds) for turn in data[:-1])])
    weights = np.array([turn.weight for turn in data])
    members = [np.flatnonzero(kinds == kind) for kind in Kind]
    blocks = [Block([rows[i] for i in each]) for each in members]
    start, penalty, bounds = (
        np.concatenate([getattr(block, field) for block in blocks])
        for field in ("start", "penalty", "bounds")
    )
    cuts = np.cumsum([len(block.start) for block in blocks])[:-1]

    def objective(flat):
        parameters, scores = flat.reshape(start.shape), np.empty(len(rows))
        for each, block, own in zip(members, blocks, np.split(parameters, cuts), strict=True):
            scores[each] = block.forward(own)
        value, slopes = loss(scores, right, starts, weights)
        gradient = np.vstack([b.backward(slopes[m]) for m, b in zip(members, blocks, strict=True)])
        return value + np.sum(penalty * parameters**2), (
            gradient + 2 * penalty * parameters
        ).ravel()

    options = {"maxiter": 600, "maxcor": 20}
    best = minimize(
        objective, start.ravel(), jac=True, bounds=bounds.reshape(-1, 2), options=options
    )
    fitted = np.split(best.x.reshape(start.shape), cuts)
    return [block.export(own) for block, own in zip(blocks, fitted, strict=True)]


def write(weights):
    """Write each list of numbers on one line."""
    text = json.dumps(weights, indent=1)
    WEIGHTS.write_text(re.sub(r"\s+(?=-?\d)|(?<=\d)\s+(?=\])", "", text) + "\n", "utf-8")


if __name__ == "__main__":
    scenes = Parallel(n_jobs=-1)(delayed(collect)(seed) for seed in range(8000))
    write(fit([turn for scene in scenes for turn in scene]))
