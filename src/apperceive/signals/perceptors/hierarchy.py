"""Running layers along streams. Position p of one frame is position p + 1 of the frame before."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from apperceive.signals.perceptors.attention import Attention
from apperceive.signals.perceptors.layers import Layer
from apperceive.support.checks import Array, Floats
from apperceive.support.progress import stage
from apperceive.support.threads import blocks, parallel_map

Result = TypeVar("Result")

_ROWS = 4096  # Windows that a layer holds at a time, which keeps them in the cache.
_GROUP_SAMPLES, _LEAST_GROUP, _MOST_GROUP = 2**13, 4, 32  # Of the streams that go together.


def frame_length(layers: Sequence[Layer]) -> int:
    """Return the pulses that one output of the top layer sees."""
    return sum(layer.kernel - 1 for layer in layers) + 1


class Ascent:
    """The state of some layers over a group of streams."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self.pending: dict[int, Array] = {}  # Each layer's last inputs.
        self.filters: dict[int, Attention] = {}

    def push(self, samples: Array) -> tuple[Array, Array] | None:
        """Take (n_streams, n_pulses) samples; return the top filter's output, if it has begun."""
        inputs = samples[:, :, None]
        for depth, layer in enumerate(self.layers):
            if depth in self.pending:
                inputs = np.concatenate([self.pending[depth], inputs], axis=1)
            self.pending[depth] = inputs[:, max(inputs.shape[1] - layer.kernel + 1, 0) :].copy()
            if inputs.shape[1] < layer.kernel:
                return None
            means = layer.measure(inputs)
            if layer.memories is None:
                information = np.broadcast_to(1.0, means.shape)
            else:
                if depth not in self.filters:
                    self.filters[depth] = Attention(layer.memories, len(means), means.dtype)
                means = np.ascontiguousarray(means)
                information = self.filters[depth](means)
            if depth < len(self.layers) - 1:
                inputs = layer.activate(means, information)
        return means, information

    def run(self, samples: Array, finish: Callable[[Array, Array], Result]) -> list[Result]:
        """Push any number of pulses, a block at a time, and `finish` each block's output."""
        spans = blocks(samples.shape[1], max(_ROWS // len(samples), 1))
        tops = (self.push(samples[:, span]) for span in spans)
        return [finish(*top) for top in tops if top is not None]


def stream_groups(n_streams: int, n_pulses: int) -> list[slice]:
    """Return the streams that go together, whatever the number of threads."""
    size = min(max(_GROUP_SAMPLES // n_pulses, _LEAST_GROUP), _MOST_GROUP)
    return blocks(n_streams, math.ceil(n_streams / math.ceil(n_streams / size)))


def over_groups(work: Callable[[Array], Array], samples: Array, n_jobs: int | None) -> Array:
    """Apply `work` to each group of (n_streams, n_pulses) samples, and join the results."""
    groups = stream_groups(*samples.shape)
    with stage("Perceiving", len(groups)) as advance:

        def do(group: slice) -> Array:
            result = work(samples[group])
            advance()
            return result

        return np.concatenate(parallel_map(do, groups, n_jobs))


def outputs(
    layers: Sequence[Layer],
    samples: Array,
    n_jobs: int | None,
    finish: Callable[[Array, Array], Array] | None = None,
) -> Array:
    """Return the top layer's output for every frame, or what `finish` makes of its filter's."""
    return over_groups(
        lambda group: np.hstack(Ascent(layers).run(group, finish or layers[-1].activate)),
        samples,
        n_jobs,
    )


def last_outputs(layers: Sequence[Layer], samples: Array, n_jobs: int | None) -> Array:
    """Return the top layer's (n_streams, n_features) output for the last frame alone."""

    def last(group: Array) -> Array:
        means, information = Ascent(layers).run(group, lambda *top: top)[-1]
        return layers[-1].activate(means[:, -1:], information[:, -1:])[:, 0]

    return over_groups(last, samples, n_jobs)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Layers under a linear classifier, whose output is a frame's evidence for a target."""

    layers: Sequence[Layer]
    weights: Floats
    bias: float

    def weigh(self, means: Array, information: Array) -> Floats:
        """Return the evidence, given the top filter's output."""
        return self.layers[-1].activate(means, information) @ self.weights + self.bias

    def evidence(self, samples: Array, n_jobs: int | None) -> Floats:
        """Return the (n_streams, n_frames) evidence, which is NaN where a frame met silence."""
        return outputs(self.layers, samples, n_jobs, self.weigh)
