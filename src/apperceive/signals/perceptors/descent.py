"""Training a CN: rounds of gradient steps, with EM between them and early stopping."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from apperceive.signals.perceptors import network
from apperceive.signals.perceptors.attention import responses
from apperceive.signals.perceptors.base import Course
from apperceive.signals.perceptors.checkpoint import Checkpoint
from apperceive.signals.perceptors.examples import Windows, whitener
from apperceive.signals.perceptors.hierarchy import Hierarchy, attend
from apperceive.signals.perceptors.layers import EnergyLayer, Layer, PerceptronLayer
from apperceive.support.checks import Array, Floats, rms
from apperceive.support.progress import stage

_BATCH, _ROUND = 64, 100  # windows, and batches
_PATIENCE = 5  # Rounds in a row whose validation loss is clearly above the least.
_CLEARLY = 1.04  # Held-out windows are few, so a smaller rise is no sign of overfitting.
_PERFECT = 1e-3
_EM_ROUNDS = (0, 2, 6, 12)
_N_HELD = 16  # batches


def train(
    course: Course, n_batches: int, learning_rate: float, progress: Checkpoint
) -> tuple[Hierarchy, Floats, Floats]:
    """Return the best hierarchy, each batch's squared error and each round's validation loss."""
    design = network.Design(
        course.gain_invariant, course.intake.is_complex, n_batches, learning_rate
    )
    trainer = _Trainer(course, design)
    parameters = trainer.first_parameters()
    memories = [np.zeros(width) for width in course.widths]
    state = network.State(parameters, parameters, network.optimiser(design).init(parameters))
    best = (parameters, memories)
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
            leaves = dict(enumerate(map(np.asarray, jax.tree.leaves((state, memories, best)))))
            progress.save(
                leaves={str(k): leaf for k, leaf in leaves.items()}, errors=errors, losses=losses
            )
            advance()
    return trainer.hierarchy(*best), np.array(errors), np.array(losses)


def _is_done(losses: Sequence[float]) -> bool:
    return losses[-1] < _PERFECT or min(losses[-_PATIENCE:]) > _CLEARLY * min(losses)


def _restored(template: Any, stored: dict[str, Any] | None) -> Any:
    if stored is None:
        return template
    leaves, structure = jax.tree.flatten(template)
    return jax.tree.unflatten(
        structure, [np.asarray(stored[str(k)], x.dtype) for k, x in enumerate(leaves)]
    )


class _Trainer:
    """What stays fixed while a network learns. Every draw follows from the seed and the round."""

    def __init__(self, course: Course, design: network.Design) -> None:
        self.course, self.design = course, design
        length = min(course.windows(part).length for part in (course.training, course.validation))
        self.windows = course.windows(course.training, length)
        self.attends = course.attends and length > course.frame + 1
        rng = np.random.default_rng(course.seed)
        self.level = None
        if not course.gain_invariant:
            self.level = rms(self.windows.draw(4096, rng), "X") or 1.0
        self.patches = self.windows.lesson(4096, rng, vary=False, mix=False)[:, : course.kernel]
        self.whitener = whitener(self.patches).astype(np.complex64)
        self.held = self._batches(course.windows(course.validation, length), _N_HELD, rng)
        self.runs = course.runs(course.training, rng) if self.attends else None

    def first_parameters(self) -> network.Parameters:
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
        weights = [np.stack([filters.real, filters.imag])]
        shapes = [(course.kernel, *pair) for pair in itertools.pairwise(course.widths)]
        for shape in [*shapes, (1, course.widths[-1], 1)]:
            weights.append(rng.normal(size=shape) / np.sqrt(shape[0] * shape[1]))
        weights[-1] *= 0.3
        return [
            {"weights": each.astype(np.float32), "bias": np.zeros(each.shape[-1], np.float32)}
            for each in weights
        ]

    def learn(
        self, state: network.State, memories: Sequence[Floats], count: int, index: int
    ) -> tuple[network.State, list[float]]:
        """Run round `index`, of `count` batches; return their squared errors too."""
        rng, errors = np.random.default_rng([self.course.seed, 1, index]), []
        fixed = jax.device_put((self.whitener, self._filters(memories)))
        for batch in self._batches(self.windows, count, rng):
            state, error = network.step(state, *fixed, batch, self.design)
            errors.append(error)
        return state, [float(error) for error in errors]

    def validate(self, parameters: network.Parameters, memories: Sequence[Floats]) -> float:
        """Return the log loss on the held-out windows."""
        fixed = jax.device_put((parameters, self.whitener, self._filters(memories)))
        return float(np.mean([network.losses(*fixed, x, self.design)[0] for x in self.held]))

    def identify(self, parameters: network.Parameters) -> list[Floats]:
        """Return each layer's memories, by EM from the lowest layer up."""
        assert self.runs is not None
        plain = self.hierarchy(parameters, [np.zeros(1)] * len(self.course.widths)).layers
        below: list[Layer] = []
        for layer in plain:
            is_top = layer is plain[-1]
            memories = attend(below, layer, self.runs, self.course.n_jobs, is_top=is_top)
            below.append(replace(layer, memories=np.minimum(memories, self.course.longest_memory)))
        return [np.asarray(layer.memories) for layer in below]

    def hierarchy(self, parameters: network.Parameters, memories: Sequence[Floats]) -> Hierarchy:
        """Return the network as NumPy runs it."""
        first, *rest, classifier = jax.device_get(
            network.constrain(parameters, self.whitener, self.design)
        )
        kernel, kept = self.course.kernel, [each if self.attends else None for each in memories]
        layers: list[Layer] = [EnergyLayer(kernel, kept[0], **first, level=self.level)]
        for each, layer in zip(kept[1:], rest, strict=True):
            weights = layer["weights"].reshape(-1, len(layer["bias"]))
            layers.append(PerceptronLayer(kernel, each, weights, layer["bias"]))
        return Hierarchy(layers, classifier["weights"].ravel(), float(classifier["bias"][0]))

    def _filters(self, memories: Sequence[Floats]) -> list[Array | None]:
        lengths = self.windows.length - (self.course.kernel - 1) * np.arange(1, len(memories) + 1)
        # Weights too small to matter would be denormal numbers, on which processors crawl.
        return [
            responses(each, length).round(9).astype(np.float32) if self.attends else None
            for each, length in zip(memories, lengths.tolist(), strict=True)
        ]

    def _batches(self, windows: Windows, count: int, rng: np.random.Generator) -> Array:
        drawn = self.course.lesson(windows, count * _BATCH, rng)
        drawn /= self.level or abs(drawn).max(axis=1, keepdims=True)
        return drawn.astype(np.complex64).reshape(count, _BATCH, -1)
