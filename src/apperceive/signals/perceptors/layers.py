"""The layers of both hierarchies. Each measures a window, and activates the filtered measure.

Arrays are (n_streams, n_steps, n_features), and the samples are one feature. NaN marks a step
whose window was silent.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from apperceive.signals.perceptors.convolution import Convolution, product, windows
from apperceive.sparse.solver import Solver, adjoint
from apperceive.statespace import RandomWalk
from apperceive.support.checks import Array, Floats, for_kernel
from apperceive.support.jit import kernel

_FLOOR = 1e-3  # Of a window's power, added to each energy before its logarithm.
_PEDESTAL = 0.3  # In alphas, added to each code's size before its logarithm.
_SLACK = 1e-6  # In alphas, by which a code may miss its optimality conditions.


def log_amplitudes(real: Any, imag: Any) -> Any:
    """Return the first layer of a CN from its filters' responses, as NumPy or JAX arrays."""
    return real.__array_namespace__().log(real**2 + imag**2 + _FLOOR) / 2


@kernel
def _scale_windows(parts: Floats, level: float, rows: Array, levels: Floats) -> None:
    """Divide each window by `level`, or if that is 0 by its own. Silent ones become NaN."""
    size = rows.shape[2]
    for stream in range(len(rows)):
        for t in range(rows.shape[1]):
            window, row, energy = parts[stream, 2 * t : 2 * t + size], rows[stream, t], 0.0
            for k in range(size):
                energy += window[k] * window[k]
            own = levels[stream, t] = level or np.sqrt(2 * energy / size) or np.nan
            for k in range(size):
                row[k] = window[k] * (1 / own)


@dataclass(frozen=True, eq=False)
class Layer(ABC):
    """A window of `kernel` steps, and the memory of each feature's filter, or None for none."""

    kernel: int
    memories: Floats | None

    @abstractmethod
    def measure(self, inputs: Array) -> Array:
        """Return what the filter observes of each window."""

    @abstractmethod
    def activate(self, means: Array, information: Array) -> Array:
        """Return the layer's output, given the filter's means and its information, 1/gain."""


@dataclass(frozen=True, eq=False)
class EnergyLayer(Layer):
    """A CN's first layer: the log amplitude of complex filters, which ignores the phase.

    With no fixed `level` it uses each window's own, so a gain adds one constant to every feature.
    """

    weights: Array  # (kernel, width), complex
    bias: Array  # (width,), zero for complex samples
    level: float | None

    def measure(self, inputs: Array) -> Array:
        """Return the log amplitudes. Scaled windows need only single precision."""
        shape = (len(inputs), inputs.shape[1] - self.kernel + 1)
        rows, levels = np.empty((*shape, 2 * self.kernel), np.float32), np.empty(shape)
        parts = for_kernel(inputs[:, :, 0], complex).view(float)
        _scale_windows(parts, float(self.level or 0), rows, levels)
        real, imag = (product(rows, weights) for weights in self._parts)
        values = log_amplitudes(real + self.bias if self.bias.any() else real, imag)
        if self.level is None:
            values += np.log(levels).astype(np.float32)[:, :, None]
        return values

    def activate(self, means: Array, information: Array) -> Array:
        """Return the means as they are."""
        return means

    @cached_property
    def _parts(self) -> Array:
        """The matrices from a window's interleaved parts to each response's two parts."""
        weights = np.stack([self.weights, 1j * self.weights], axis=1).reshape(2 * self.kernel, -1)
        return np.array([weights.real, weights.imag], np.float32)


@dataclass(frozen=True, eq=False)
class PerceptronLayer(Layer):
    """Rectified perceptrons (equation 6.1)."""

    weights: Array  # (kernel·n_features, width)
    bias: Array  # (width,)

    def measure(self, inputs: Array) -> Array:
        """Return the pre-activations."""
        return self._convolution(inputs)

    def activate(self, means: Array, information: Array) -> Array:
        """Rectify."""
        return means.clip(0, np.inf)  # Several times as fast as np.maximum with a scalar.

    @cached_property
    def _convolution(self) -> Convolution:
        return Convolution(self.kernel, self.weights, self.bias)


@dataclass(frozen=True, eq=False)
class Conditioner:
    """What a sparse layer does to its windows before it codes them.

    The first layer partly whitens them, and scales them to unit norm if `normalise`. The others
    standardise each feature.
    """

    whitener: Array | None = None  # (kernel, kernel)
    normalise: bool = False
    mean: Floats | float = 0.0  # (kernel·n_features,)
    scale: Floats | float = 1.0

    def __call__(self, patches: Array) -> Array:
        """Return the rows to code."""
        if self.whitener is None:
            return (patches - self.mean) / self.scale
        rows = product(patches, self.whitener)
        if self.normalise:
            norms = np.sqrt(np.vecdot(rows.view(float), rows.view(float)))[..., None]
            rows *= 1 / np.where(norms > 0, norms, np.nan)
        return rows


@dataclass(frozen=True, eq=False)
class CognitLayer(Layer):
    """Sparse codes of the windows (section 6.2). The filter runs on the dictionary's modes.

    `alpha` is multiplied by the filter's mean information, so that codes are about as sparse when
    it starts as when it has settled.
    """

    conditioner: Conditioner
    atoms: Array  # (width, kernel·n_features)
    alpha: float
    basis: Array  # (width, n_modes), with atoms = basis @ rotationᴴ
    rotation: Array  # (kernel·n_features, n_modes)
    is_top: bool

    @staticmethod
    def modes(atoms: Array) -> tuple[Array, Array]:
        """Return the basis and the rotation of some atoms."""
        model = RandomWalk(atoms, 1.0, 1.0)
        assert model.rotation is not None
        return model.basis, model.rotation

    def measure(self, inputs: Array) -> Array:
        """Return each mode's observation."""
        if self.conditioner.whitener is None:
            return self._convolution(inputs)
        return product(self.conditioner(windows(inputs, self.kernel)), self.rotation)

    def activate(self, means: Array, information: Array) -> Array:
        """Return the codes in alphas. The top layer gives their sizes, and the first their logs."""
        codes = self.encode(means, information, self.alpha) / self.alpha
        is_first = self.conditioner.whitener is not None
        if is_first or self.is_top:
            is_complex = codes.dtype.kind == "c"
            codes = abs(codes) if is_complex else np.maximum(np.dstack([codes, -codes]), 0)
        return np.log(codes + _PEDESTAL) if is_first else codes

    def encode(self, means: Array, information: Array, alpha: float) -> Array:
        """Return the codes of filtered modes."""
        # Time goes first, so that the streams of one step share a Gram matrix.
        n_streams, n_steps, n_modes = means.shape
        modes = means.swapaxes(0, 1).reshape(-1, n_modes)
        silent, weights = np.isnan(modes[:, :1]), None
        if self.memories is not None:
            weights = information.swapaxes(0, 1).reshape(-1, n_modes)
            weights = weights / weights.mean(axis=1, keepdims=True)
            modes = modes * weights
        # Each code starts from its stream's last one, which the solver has written by then.
        history = np.zeros((n_streams + len(modes), len(self.basis)), self._right.dtype)
        codes = np.matmul(np.where(silent, 0, modes), self._right, out=history[n_streams:])
        solver, prices = Solver(self.basis, self._right), np.full((1, len(self.basis)), alpha)
        solver.solve_rows(codes, prices, weights, history[:-n_streams], _SLACK * alpha)
        return np.where(silent, np.nan, codes).reshape(n_steps, n_streams, -1).swapaxes(0, 1)

    @cached_property
    def _right(self) -> Array:
        return adjoint(self.basis, self.basis.dtype)

    @cached_property
    def _convolution(self) -> Convolution:
        weights = self.rotation / np.reshape(self.conditioner.scale, (-1, 1))
        return Convolution(self.kernel, weights, -np.asarray(self.conditioner.mean) @ weights)
