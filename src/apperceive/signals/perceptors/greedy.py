"""Learning one layer of cognits on the output of those below, without labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from apperceive.signals.perceptors.convolution import windows
from apperceive.signals.perceptors.course import Course
from apperceive.signals.perceptors.drawing import whitener
from apperceive.signals.perceptors.hierarchy import Ascent, outputs
from apperceive.signals.perceptors.layers import CognitLayer, Conditioner, Layer
from apperceive.sparse.activity import ActivityCurve, activity_curve
from apperceive.sparse.encode import encode_rows
from apperceive.sparse.learner import AtomLearner, batch_size_for, initial_atoms
from apperceive.support.checks import Array, Floats, rms
from apperceive.support.progress import stage
from apperceive.support.threads import serial_blas

_CYCLE = 10  # Batches between adaptations of alpha.
_N_PROBES = 100  # Windows that an activity curve is measured on, as in the thesis.
_ADAPTATION = 0.5  # The share of each new alpha in its moving average.
_LENGTH = 96  # Windows of this layer in each run of samples.


def learn_layer(
    course: Course, below: Sequence[Layer]
) -> tuple[CognitLayer, Floats, ActivityCurve]:
    """Return the next layer, its alpha after each cycle, and its last activity curve."""
    depth, kernel, n_batches = len(below), course.kernel, course.n_batches
    rng, width = np.random.default_rng([course.seed, depth]), course.widths[depth]
    source = course.windows(course.whole, max((depth + 1) * (kernel - 1) + _LENGTH, course.frame))
    samples = source.draw(max(4 * n_batches, 32), rng)
    inputs = outputs(below, samples, course.n_jobs) if below else samples[:, :, None]
    patches = windows(inputs, kernel)
    conditioner = _standardiser(inputs, kernel) if below else _whitening(patches, course)

    def rows(count: int) -> Array:
        places = (rng.integers(size, size=(1, count)) for size in patches.shape[:2])
        return conditioner(patches[*places])[0]

    learner = AtomLearner(initial_atoms(rows(4 * width), width, rng), n_batches)
    alphas: list[float] = []
    n_cycles = math.ceil(n_batches / _CYCLE)
    with serial_blas(), stage(f"Learning layer {depth + 1}", n_cycles) as advance:
        for cycle in range(n_cycles):
            curve = _activity(rows(_N_PROBES), learner.atoms)
            alpha = alphas[-1] if alphas else curve.alpha
            alphas.append(alpha + _ADAPTATION * (curve.alpha - alpha))
            for _ in range(min(_CYCLE, n_batches - cycle * _CYCLE)):
                batch = rows(batch_size_for(width))
                learner.update(
                    batch, encode_rows(batch, learner.atoms, alphas[-1], n_jobs=course.n_jobs)
                )
            advance()

    is_top, modes = depth == len(course.widths) - 1, CognitLayer.modes(learner.atoms)
    layer = CognitLayer(kernel, None, conditioner, learner.atoms, alphas[-1], *modes, is_top)
    if course.attends and source.length > course.frame + 1:
        layer = course.attending(below, layer, course.runs(course.whole, rng))
        curve = _attending_activity([*below, layer], source.draw(_N_PROBES, rng))
        layer, alphas[-1] = replace(layer, alpha=curve.alpha), curve.alpha
    return layer, np.array(alphas), curve


def _attending_activity(layers: Sequence[Any], samples: Array) -> ActivityCurve:
    """Return the top layer's curve for filtered modes, which are smaller than single windows'."""
    means, information = (
        part[:, -1:] for part in Ascent(layers).run(samples, lambda *top: top)[-1]
    )
    largest = float(abs(means @ layers[-1].basis.conj().T).max()) or 1.0
    return activity_curve(partial(layers[-1].encode, means, information), 2 * largest)


def _activity(probes: Array, atoms: Array) -> ActivityCurve:
    largest = float(abs(probes @ atoms.conj().T).max()) or 1.0
    return activity_curve(partial(encode_rows, probes, atoms, n_jobs=1), largest)


def _whitening(patches: Array, course: Course) -> Conditioner:
    matrix = whitener(patches[:, ::4].reshape(-1, course.kernel))
    level = 1.0 if course.gain_invariant else rms(patches[:, ::4] @ matrix, "X") or 1.0
    return Conditioner(matrix / level, course.gain_invariant)


def _standardiser(inputs: Array, kernel: int) -> Conditioner:
    mean, scale = inputs.mean(axis=(0, 1)), inputs.std(axis=(0, 1))
    scale = np.maximum(scale, 0.1 * scale.max()) if scale.max() > 1e-9 else np.ones_like(scale)
    return Conditioner(mean=np.tile(mean, kernel), scale=np.tile(scale, kernel))
