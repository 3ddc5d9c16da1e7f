"""The layers of both hierarchies. Each measures a window, and activates the filtered measure.

Arrays are (n_streams, n_steps, n_features), and the samples are one feature. NaN marks a step
whose window was silent.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from apperceive.sparse.solver import Solver, adjoint
from apperceive.statespace import RandomWalk
from apperceive.support.checks import Array, Floats

_FLOOR = 1e-3  # Of a window's power, added to each energy before its logarithm.
_PEDESTAL = 0.3  # In alphas, added to each code's size before its logarithm.


def windows(inputs: Array, kernel: int) -> Array:
    """Return a view of (n_streams, n_steps, kernel·n_features) windows, oldest step first."""
    inputs = np.ascontiguousarray(inputs)
    n_streams, n_steps, n_features = inputs.shape
    shape = (n_streams, n_steps - kernel + 1, kernel * n_features)
    strides = [inputs.itemsize * size for size in (n_steps * n_features, n_features, 1)]
    return np.ndarray(shape, inputs.dtype, inputs, strides=strides)


def _product(patches: Array, weights: Array) -> Array:
    rows = np.ascontiguousarray(patches, weights.dtype).reshape(-1, len(weights))
    return (rows @ weights).reshape(*patches.shape[:2], -1)


def log_amplitudes(responses: Any, bias: Any, power: Any) -> Any:
    """Return the first layer of a CN from its filters' responses, as NumPy or JAX arrays."""
    xp = responses.__array_namespace__()
    real = responses.real + bias * xp.sqrt(power)
    return xp.log(real**2 + responses.imag**2 + _FLOOR * power) / 2


@dataclass(frozen=True, eq=False)
class Layer(ABC):
    """A window of `kernel` steps, and the memory of each feature's filter, or None for none."""

    kernel: int
    memories: Floats | None

    @abstractmethod
    def measure(self, patches: Array) -> Array:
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

    def measure(self, patches: Array) -> Array:
        """Return the log amplitudes."""
        patches = np.ascontiguousarray(patches, complex)
        if self.level is None:
            power = np.vecdot(patches.view(float), patches.view(float))[..., None] / self.kernel
            power[power == 0] = np.nan
        else:
            patches, power = patches / self.level, np.ones(1)
        responses = _product(patches, self.weights.astype(complex))
        return log_amplitudes(responses, self.bias, power).astype(np.float32)

    def activate(self, means: Array, information: Array) -> Array:
        """Return the means as they are."""
        return means


@dataclass(frozen=True, eq=False)
class PerceptronLayer(Layer):
    """Rectified perceptrons (equation 6.1)."""

    weights: Array  # (kernel·n_features, width)
    bias: Array  # (width,)

    def measure(self, patches: Array) -> Array:
        """Return the pre-activations."""
        return _product(patches, self.weights) + self.bias

    def activate(self, means: Array, information: Array) -> Array:
        """Rectify."""
        return np.maximum(means, 0)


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
        rows = _product(patches, self.whitener)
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

    def measure(self, patches: Array) -> Array:
        """Return each mode's observation."""
        if self.conditioner.whitener is not None:
            return _product(self.conditioner(patches), self.rotation)
        weights, bias = self._affine
        return _product(patches, weights) + bias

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
        codes = np.where(silent, 0, modes) @ self._right
        Solver(self.basis, self._right).solve_rows(
            codes, np.full((1, len(self.basis)), alpha), weights
        )
        return np.where(silent, np.nan, codes).reshape(n_steps, n_streams, -1).swapaxes(0, 1)

    @cached_property
    def _right(self) -> Array:
        return adjoint(self.basis, self.basis.dtype)

    @cached_property
    def _affine(self) -> tuple[Floats, Floats]:
        weights = self.rotation / np.reshape(self.conditioner.scale, (-1, 1))
        return weights, -np.asarray(self.conditioner.mean) @ weights
