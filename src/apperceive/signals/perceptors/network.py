"""A CN as JAX differentiates it: from parameters to weights, and from windows to a loss.

The parameters are one vector, so that the optimiser compiles once and not for every array.
"""

import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from apperceive.signals.perceptors.attention import responses
from apperceive.signals.perceptors.layers import log_amplitudes
from apperceive.support.checks import Array, Floats

_DECAY = 0.5
_AVERAGING = 0.02  # The share of each step that the averaged parameters take.


class Design(NamedTuple):
    """What the compiled code depends on, besides the windows' length."""

    widths: tuple[int, ...]
    kernel: int
    gain_invariant: bool
    is_complex: bool
    n_batches: int
    learning_rate: float

    @property
    def shapes(self) -> list[tuple[int, int, int]]:
        """Of each layer's weights, and then the classifier's. The first are two real parts."""
        upper = [(self.kernel, below, width) for below, width in itertools.pairwise(self.widths)]
        return [(2, self.kernel, self.widths[0]), *upper, (1, self.widths[-1], 1)]


class State(NamedTuple):
    """What one batch hands to the next."""

    parameters: Any
    averaged: Any
    optimiser: Any


def first_state(weights: list[Floats], design: Design) -> State:
    """Return the state with these weights, of the design's shapes, and no biases."""
    parts = [np.r_[each.ravel(), np.zeros(each.shape[-1])] for each in weights]
    parameters = np.concatenate(parts, dtype=np.float32)
    return State(parameters, parameters, _optimiser(design).init(parameters))


def unpack(parameters: Any, whitener: Any, design: Design) -> list[tuple[Any, Any]]:
    """Return each layer's weights and bias, and then the classifier's, as NumPy or JAX arrays.

    The first filters are learnt in whitened coordinates, and have unit norm. For invariance to
    gain, the weights that read their log amplitudes sum to zero.
    """
    layers, stop = [], 0
    for shape in design.shapes:
        start, middle = stop, stop + math.prod(shape)
        stop = middle + shape[-1]
        layers.append((parameters[start:middle].reshape(shape), parameters[middle:stop]))
    ((real, imag), bias), (second, second_bias), *rest = layers
    filters = whitener @ (real + 1j * imag)
    filters /= (filters.real**2 + filters.imag**2).sum(axis=0) ** 0.5
    if design.gain_invariant:
        second = second - second.mean(axis=(0, 1))
    return [(filters, bias * (not design.is_complex)), (second, second_bias), *rest]


def attention_matrices(memories: list[Floats], n_pulses: int, kernel: int) -> list[Array]:
    """Return each layer's filters over a window, as (n_steps, n_steps, width) responses.

    Only the last step of an upper top layer is read, so its filters come folded with its window:
    as the (kernel, n_steps_below, width) weight that each tap gives to each step below.
    """
    matrices = [
        responses(each, n_pulses - (kernel - 1) * depth) for depth, each in enumerate(memories, 1)
    ]
    if len(matrices) > 1:
        last = matrices[-1][:, -1]
        matrices[-1] = np.array(
            [np.pad(last, ((k, kernel - 1 - k), (0, 0))) for k in range(kernel)]
        )
    # Weights too small to matter would be denormal numbers, on which processors crawl.
    return [each.round(9).astype(np.float32) for each in matrices]


def logits(parameters: Any, whitener: Any, filters: list[Any], samples: Any, design: Design) -> Any:
    """Return the evidence after the last pulse of (n_windows, n_pulses) samples.

    `filters` holds the `attention_matrices`, or nothing.
    """
    (tones, offsets), *upper, (classifier, intercept) = unpack(parameters, whitener, design)
    n_steps = samples.shape[1] - design.kernel + 1
    patches = samples[:, np.arange(n_steps)[:, None] + np.arange(design.kernel)]
    power = jnp.mean(patches.real**2 + patches.imag**2, axis=-1, keepdims=True) + 1e-20
    levels = jnp.sqrt(power) if design.gain_invariant else 1.0
    echoes = patches / levels @ tones
    values = log_amplitudes(echoes.real + offsets, echoes.imag) + jnp.log(levels)

    def attend(values: Any, depth: int) -> Any:
        return jnp.einsum("bsf,stf->btf", values, filters[depth]) if filters else values

    values = attend(values, 0)
    for depth, (weights, bias) in enumerate(upper, 1):
        if filters and depth == len(upper):
            folded = jnp.einsum("kio,kto->tio", weights, filters[depth])
            values = jnp.einsum("bti,tio->bo", values, folded)[:, None]
        else:
            values = attend(_convolve(values, weights), depth)
        values = jax.nn.relu(values + bias)
    return values[:, -1] @ classifier.ravel() + intercept


@partial(jax.jit, static_argnames="design")
def step(
    state: State, whitener: Any, filters: list[Any], samples: Any, design: Design
) -> tuple[State, Any]:
    """Learn from windows with a target and without in turn, and return their squared error."""
    labels = np.resize([1, 0], len(samples))

    def losses(parameters: Any) -> tuple[Any, Any]:
        evidence = logits(parameters, whitener, filters, samples, design)
        loss = optax.sigmoid_binary_cross_entropy(evidence, labels).mean()
        return loss, jnp.mean((jax.nn.sigmoid(evidence) - labels) ** 2)

    gradient, error = jax.grad(losses, has_aux=True)(state.parameters)
    updates, moments = _optimiser(design).update(gradient, state.optimiser, state.parameters)
    parameters = optax.apply_updates(state.parameters, updates)
    share = max(_AVERAGING, min(10 / design.n_batches, 1))
    averaged = optax.incremental_update(parameters, state.averaged, share)
    return State(parameters, averaged, moments), error


def _optimiser(design: Design) -> optax.GradientTransformation:
    """Return AdamW, with a step that rises briefly and then falls to zero."""
    warm_up = min(30, design.n_batches // 4)
    schedule = optax.warmup_cosine_decay_schedule(
        0, design.learning_rate, warm_up, design.n_batches
    )
    return optax.adamw(schedule, weight_decay=_DECAY)


def _convolve(inputs: Any, weights: Any) -> Any:
    layout = ("NWC", "WIO", "NWC")
    return jax.lax.conv_general_dilated(inputs, weights, (1,), "VALID", dimension_numbers=layout)
