"""Training a CN: rounds of gradient steps, with EM between them and early stopping."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from apperceive.signals.perceptors import network
from apperceive.signals.perceptors.checkpoint import Checkpoint
from apperceive.signals.perceptors.course import Course
from apperceive.signals.perceptors.drawing import whitener
from apperceive.signals.perceptors.hierarchy import Hierarchy
from apperceive.signals.perceptors.layers import EnergyLayer, Layer, PerceptronLayer
from apperceive.support.checks import Array, Floats, rms
from apperceive.support.progress import stage

_BATCH, _ROUND = 64, 100  # windows, and batches
_PATIENCE = 5  # Rounds in a row whose validation loss is clearly above the least.
_CLEARLY = 1.04  # Held-out windows are few, so a smaller rise is no sign of overfitting.
_PERFECT = 1e-3
_EM_ROUNDS = (0, 2, 6, 12)
_N_HELD = 1024  # windows


def train(
    course: Course, learning_rate: float, progress: Checkpoint
) -> tuple[Hierarchy, Floats, Floats]:
    """Return the best hierarchy, each batch's squared error and each round's validation loss."""
    trainer, n_batches = _Trainer(course, learning_rate), course.n_batches
    state, memories = trainer.first_state(), [np.zeros(width) for width in course.widths]
    best = (state.parameters, memories)
    state, memories, best = _restored((state, memories, best), progress.state.get("leaves"))
    errors, losses = (list(progress.state.get(name, ())) for name in ("errors", "losses"))

    n_rounds = math.ceil(n_batches / _ROUND)
    with stage("Training the network", n_rounds - len(losses)) as advance:
        for index in range(len(losses), n_rounds):
            if losses and _is_done(losses):
                break
            if trainer.attends and index in _EM_ROUNDS:
                memories = trainer.identify(state.parameters)
            count = min(_ROUND, n_batches - index * _ROUND)
            state, round_errors = trainer.learn(state, memories, count, index)
            errors += round_errors
            losses.append(trainer.validate(state.averaged, memories))
            if not np.isfinite(losses[-1]):
                raise ValueError(
                    f"Training diverged at a learning_rate of {learning_rate:g}. Lower it."
                )
            if losses[-1] <= _CLEARLY * min(losses):
                best = (state.averaged, memories)
            progress.save(leaves=_leaves((state, memories, best)), errors=errors, losses=losses)
            advance()
    return trainer.hierarchy(*best), np.array(errors), np.array(losses)


def _is_done(losses: Sequence[float]) -> bool:
    return losses[-1] < _PERFECT or min(losses[-_PATIENCE:]) > _CLEARLY * min(losses)


def _leaves(tree: Any) -> dict[str, Array]:
    return {str(k): np.asarray(leaf) for k, leaf in enumerate(jax.tree.leaves(tree))}


def _restored(template: Any, stored: dict[str, Any] | None) -> Any:
    if stored is None:
        return template
    leaves, structure = jax.tree.flatten(template)
    return jax.tree.unflatten(
        structure, [np.asarray(stored[str(k)], x.dtype) for k, x in enumerate(leaves)]
    )


class _Trainer:
    """What stays fixed while a network learns. Every draw follows from the seed and the round."""

    def __init__(self, course: Course, learning_rate: float) -> None:
        self.course = course
        self.design = network.Design(
            course.widths,
            course.kernel,
            course.gain_invariant,
            course.intake.is_complex,
            course.n_batches,
            learning_rate,
        )
        length = min(course.windows(part).length for part in (course.training, course.validation))
        self.windows = course.windows(course.training, length)
        self.attends = course.attends and length > course.frame + 1
        rng = np.random.default_rng(course.seed)
        self.level = None
        if not course.gain_invariant:
            self.level = rms(self.windows.draw(4096, rng), "X") or 1.0
        self.patches = self.windows.pairs(4096, rng)[:, : course.kernel]
        self.whitener = whitener(self.patches).astype(np.complex64)
        self.held = course.lesson(course.windows(course.validation, length), _N_HELD, rng)
        self.runs = course.runs(course.training, rng) if self.attends else None

    def first_state(self) -> network.State:
        """Return tapered tones spread over the samples' band, under random layers."""
        course, rng = self.course, np.random.default_rng([self.course.seed, 0])
        taper, width = np.hanning(course.kernel + 2)[1:-1], course.widths[0]
        hertz = np.linspace(-0.5 * course.intake.is_complex, 0.5, 256, endpoint=False)
        tones = taper[:, None] * np.exp(-2j * np.pi * np.outer(np.arange(course.kernel), hertz))
        power = abs(self.patches @ tones) ** 2
        shares = (
            np.sqrt(np.mean(power / (power.sum(axis=1, keepdims=True) + 1e-300), axis=0)) + 1e-9
        )
        picks = np.searchsorted(np.cumsum(shares), shares.sum() * (np.arange(width) + 0.5) / width)
        filters = np.linalg.solve(self.whitener, tones[:, picks])
        filters /= np.linalg.norm(filters, axis=0)
        upper = [
            rng.normal(size=shape) / np.sqrt(shape[0] * shape[1])
            for shape in self.design.shapes[1:]
        ]
        upper[-1] *= 0.3
        return network.first_state([np.stack([filters.real, filters.imag]), *upper], self.design)

    def learn(
        self, state: network.State, memories: list[Floats], count: int, index: int
    ) -> tuple[network.State, list[float]]:
        """Run round `index`, of `count` batches; return their squared errors too."""
        rng, errors = np.random.default_rng([self.course.seed, 1, index]), []
        drawn = self.course.lesson(self.windows, count * _BATCH, rng)
        drawn /= self.level or abs(drawn).max(axis=1, keepdims=True)
        filters = network.attention_matrices(
            memories if self.attends else [], self.windows.length, self.course.kernel
        )
        fixed = jax.device_put((self.whitener, filters))
        for batch in drawn.astype(np.complex64).reshape(count, _BATCH, -1):
            state, error = network.step(state, *fixed, batch, self.design)
            errors.append(error)
        return state, [float(error) for error in errors]

    def validate(self, parameters: Array, memories: list[Floats]) -> float:
        """Return the log loss on the held-out windows."""
        evidence = self.hierarchy(parameters, memories).evidence(self.held, self.course.n_jobs)
        return float(np.logaddexp(0, np.resize([-1, 1], _N_HELD) * evidence[:, -1]).mean())

    def identify(self, parameters: Array) -> list[Floats]:
        """Return each layer's memories, by EM from the lowest layer up."""
        assert self.runs is not None
        below: list[Layer] = []
        for layer in self.hierarchy(parameters, None).layers:
            below.append(self.course.attending(below, layer, self.runs))
        return [np.asarray(layer.memories) for layer in below]

    def hierarchy(self, parameters: Array, memories: list[Floats] | None) -> Hierarchy:
        """Return the network as NumPy runs it."""
        first, *upper, (classifier, intercept) = network.unpack(
            np.array(parameters), self.whitener, self.design
        )
        kernel = self.course.kernel
        kept = memories if memories and self.attends else [None] * (1 + len(upper))
        layers: list[Layer] = [EnergyLayer(kernel, kept[0], *first, self.level)]
        for own, (weights, bias) in zip(kept[1:], upper, strict=True):
            layers.append(PerceptronLayer(kernel, own, weights.reshape(-1, len(bias)), bias))
        return Hierarchy(layers, classifier.ravel(), float(intercept[0]))
