"""Convolution of many features along streams, by overlap-save with the DFT as a matrix.

For the thesis's top layer that is under half of the direct sum's products, and no window is copied.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from apperceive.support.checks import Array

_LEAST_WINDOWS = 128  # Fewer are quicker by the direct sum.


def windows(inputs: Array, length: int, hop: int = 1) -> Array:
    """View (n_streams, n_steps, n_features) as (n_streams, n_windows, length·n_features)."""
    inputs = np.ascontiguousarray(inputs)
    n_streams, n_steps, n_features = inputs.shape
    shape = (n_streams, (n_steps - length) // hop + 1, length * n_features)
    strides = [inputs.itemsize * size for size in (n_steps * n_features, hop * n_features, 1)]
    return np.ndarray(shape, inputs.dtype, inputs, strides=strides)


def product(patches: Array, weights: Array) -> Array:
    """Multiply (n_streams, n_windows, size) windows by a matrix, in one call of BLAS."""
    rows = np.ascontiguousarray(patches, weights.dtype).reshape(-1, len(weights))
    return (rows @ weights).reshape(*patches.shape[:2], -1)


class Convolution:
    """Real (kernel·n_features, width) weights on each window, oldest step first, plus a bias."""

    def __init__(self, kernel: int, weights: Array, bias: ArrayLike) -> None:
        self.kernel, self.weights, self.bias = kernel, weights, np.asarray(bias, weights.dtype)
        self.length = 2 * kernel + 3  # Of a block. An odd one has no Nyquist frequency.
        self.hop = self.length - kernel + 1

    def __call__(self, inputs: Array) -> Array:
        """Return (n_streams, n_windows, width), with NaN for a window that holds a step of NaN."""
        n_streams, n_steps, n_features = inputs.shape
        n_windows = n_steps - self.kernel + 1
        if n_windows < self.hop or n_streams * n_windows < _LEAST_WINDOWS:
            return product(windows(inputs, self.kernel), self.weights) + self.bias

        padded = np.empty((n_streams, n_steps + -n_windows % self.hop, n_features), self.bias.dtype)
        padded[:, :n_steps], padded[:, n_steps:] = inputs, 0
        silent = np.isnan(padded[:, :, :1])
        if not silent.any():
            return self._by_blocks(padded)[:, :n_windows]
        outputs = self._by_blocks(np.where(silent, 0, padded))
        outputs[windows(silent, self.kernel).any(axis=2)] = np.nan
        return outputs[:, :n_windows]

    def _by_blocks(self, inputs: Array) -> Array:
        forward, responses, inverse = self._transforms
        blocks = windows(inputs, self.length, self.hop)
        spectra = forward @ blocks.reshape(*blocks.shape[:2], self.length, -1)
        spectra = spectra.reshape(-1, *responses.shape[:2])
        mixed = np.empty((len(spectra), len(responses), responses.shape[2]), inputs.dtype)
        np.matmul(spectra.swapaxes(0, 1), responses, out=mixed.swapaxes(0, 1))
        mixed = mixed.reshape(len(spectra), len(forward), -1)
        mixed[:, 0] += self.length * self.bias
        return (inverse @ mixed).reshape(len(inputs), -1, len(self.bias))

    @cached_property
    def _transforms(self) -> list[Array]:
        """The DFT, each frequency's response and the inverse, on real and imaginary parts."""
        dft = np.fft.rfft(np.eye(self.length), axis=0)
        forward = np.stack([dft.real, dft.imag], axis=1).reshape(-1, self.length)
        taps = self.weights.reshape(self.kernel, -1, len(self.bias)).astype(float)
        gains = np.fft.rfft(taps, self.length, axis=0).conj()
        responses = np.block([[gains.real, gains.imag], [-gains.imag, gains.real]])
        inverse = forward.T[: self.hop] * np.r_[1, 1, np.full(len(forward) - 2, 2)] / self.length
        return [np.ascontiguousarray(m, self.bias.dtype) for m in (forward, responses, inverse)]
