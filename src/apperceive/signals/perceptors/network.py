"""A CN as JAX differentiates it: from parameters to weights, and from windows to a loss."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from apperceive.signals.perceptors.layers import log_amplitudes

Parameters = list[dict[str, Any]]  # Weights and a bias for each layer, and then the classifier.
_DECAY = 0.5
_AVERAGING = 0.02  # The share of each step that the averaged parameters take.


class Design(NamedTuple):
    """What the compiled code depends on, besides shapes."""

    gain_invariant: bool
    is_complex: bool
    n_batches: int
    learning_rate: float


class State(NamedTuple):
    """What one batch hands to the next."""

    parameters: Parameters
    averaged: Parameters
    optimiser: Any


def optimiser(design: Design) -> optax.GradientTransformation:
    """Return AdamW, with a step that rises briefly and then falls to zero."""
    warm_up = min(30, design.n_batches // 4)
    schedule = optax.warmup_cosine_decay_schedule(
        0, design.learning_rate, warm_up, design.n_batches
    )
    return optax.adamw(schedule, weight_decay=_DECAY)


@partial(jax.jit, static_argnames="design")
def constrain(parameters: Parameters, whitener: Any, design: Design) -> Parameters:
    """Return the weights that the parameters stand for.

    The first filters are learnt in whitened coordinates, and have unit norm. For invariance to
    gain, the weights that read their log amplitudes sum to zero.
    """
    first, second, *rest = parameters
    filters = whitener @ jax.lax.complex(*first["weights"])
    first = {
        "weights": filters / jnp.linalg.norm(filters, axis=0),
        "bias": first["bias"] * (not design.is_complex),
    }
    if design.gain_invariant:
        second = second | {"weights": second["weights"] - second["weights"].mean(axis=(0, 1))}
    return [first, second, *rest]


def _convolve(inputs: Any, weights: Any) -> Any:
    layout = ("NWC", "WIO", "NWC")
    return jax.lax.conv_general_dilated(inputs, weights, (1,), "VALID", dimension_numbers=layout)


def logits(weights: Parameters, filters: list[Any], samples: Any, design: Design) -> Any:
    """Return the evidence after the last pulse of (n_windows, n_pulses) samples.

    `filters` holds each layer's attention as (n_steps, n_steps, width) responses, or None.
    """
    *layers, classifier = weights
    kernel = len(layers[0]["weights"])
    n_steps = samples.shape[1] - kernel + 1
    patches = samples[:, jnp.arange(n_steps)[:, None] + jnp.arange(kernel)]
    power = jnp.mean(patches.real**2 + patches.imag**2, axis=-1, keepdims=True) + 1e-20
    power = power if design.gain_invariant else jnp.ones(1, power.dtype)
    values = log_amplitudes(patches @ layers[0]["weights"], layers[0]["bias"], power)
    for depth, (layer, responses) in enumerate(zip(layers, filters, strict=True)):
        is_top = depth == len(layers) - 1
        if depth and is_top and responses is not None:
            # Only the last step is read, so the filter folds into one long kernel.
            taps = jnp.stack(
                [jnp.pad(responses[:, -1], ((k, kernel - 1 - k), (0, 0))) for k in range(kernel)]
            )
            folded = jnp.einsum("kio,kto->tio", layer["weights"], taps)
            values, responses = jnp.einsum("bti,tio->bo", values, folded)[:, None], None
        elif depth:
            values = _convolve(values, layer["weights"])
        if responses is not None:
            values = jnp.einsum("bsf,stf->btf", values, responses)
        if depth:
            values = jax.nn.relu(values + layer["bias"])
    return values[:, -1] @ classifier["weights"][0, :, 0] + classifier["bias"][0]


@partial(jax.jit, static_argnames="design")
def losses(
    parameters: Parameters, whitener: Any, filters: list[Any], samples: Any, design: Design
) -> tuple[Any, Any]:
    """Return the log loss and the squared error, on windows with a target and without in turn."""
    evidence = logits(constrain(parameters, whitener, design), filters, samples, design)
    labels = 1 - jnp.arange(len(samples)) % 2
    loss = optax.sigmoid_binary_cross_entropy(evidence, labels).mean()
    return loss, jnp.mean((jax.nn.sigmoid(evidence) - labels) ** 2)


@partial(jax.jit, static_argnames="design")
def step(
    state: State, whitener: Any, filters: list[Any], samples: Any, design: Design
) -> tuple[State, Any]:
    """Learn from one batch, and return its squared error."""
    gradient, error = jax.grad(losses, has_aux=True)(
        state.parameters, whitener, filters, samples, design
    )
    updates, moments = optimiser(design).update(gradient, state.optimiser, state.parameters)
    parameters = optax.apply_updates(state.parameters, updates)
    share = max(_AVERAGING, min(10 / design.n_batches, 1))
    averaged: Any = optax.incremental_update(parameters, state.averaged, share)
    return State(parameters, averaged, moments), error
