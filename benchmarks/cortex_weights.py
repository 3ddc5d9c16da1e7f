"""Fit the weights of Cortex's terms, and print them for `vision/cortex/weights.py`.

Each scene is explained with its true objects claimed in turn. The weights maximise the probability,
among each turn's hypotheses and "no object", of a right answer. It takes about ten minutes.
"""

import math
from functools import cache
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
    "share of the scene, outline score, outline lead"
)
LOWERING = (
    "outside, inside another, cut of another, hidden corners, mixed polarity, residual, angle, "
    "left around, shear, shift, crumbs"
)
SHRINKAGE = 0.2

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


def fit(data):
    """Return each term's weight for each kind of hypothesis."""
    rows = [terms for turn in data for terms in turn.terms]
    names = list(max(rows, key=len))
    values = np.array([[terms.get(name, 0) for name in names] for terms in rows])
    kinds, right = (
        np.concatenate([getattr(turn, field) for turn in data]) for field in ("kinds", "right")
    )
    starts = np.cumsum([0, *(len(turn.kinds) for turn in data[:-1])])
    weights = np.array([turn.weight for turn in data])

    members = [np.flatnonzero(kinds == kind) for kind in Kind]
    mean, spread = (np.array([f(values[m], axis=0) for m in members]) for f in (np.mean, np.std))
    spread[spread == 0] = np.inf
    mean[:, 0], spread[:, 0] = 0, 0.2  # The constant.
    blocks = [(values[m] - mean[kind]) / spread[kind] for kind, m in enumerate(members)]
    penalty = SHRINKAGE * (np.arange(len(names)) > 0)

    def objective(flat):
        standard, scores = flat.reshape(len(Kind), -1), np.empty(len(rows))
        for m, block, each in zip(members, blocks, standard, strict=True):
            scores[m] = block @ each
        value, gradient = loss(scores, right, starts, weights)
        gradient = np.array([gradient[m] @ block for m, block in zip(members, blocks, strict=True)])
        return value + (penalty * standard**2).sum(), (gradient + 2 * penalty * standard).ravel()

    bounds = [
        (0 if name in RAISING.split(", ") else None, 0 if name in LOWERING.split(", ") else None)
        for name in names
    ]
    options = {"maxiter": 500, "ftol": 1e-8, "maxcor": 30}
    best = minimize(
        objective, np.zeros(mean.size), jac=True, bounds=bounds * len(Kind), options=options
    )
    fitted = best.x.reshape(mean.shape) / spread
    fitted[:, 0] -= (fitted * mean).sum(axis=1)
    return dict(zip(names, fitted.T, strict=True))


if __name__ == "__main__":
    scenes = Parallel(n_jobs=-1)(delayed(collect)(seed) for seed in range(10000))
    for name, weights in fit([turn for scene in scenes for turn in scene]).items():
        print(f'    "{name}": ({", ".join(f"{weight:z.3f}" for weight in weights)}),')
