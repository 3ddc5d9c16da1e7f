"""Scalar arithmetic that kernels share."""

from apperceive.support.jit import routine


@routine
def squared(z: complex) -> float:
    """Return |z|², without the root and the guard against overflow that `abs` pays for."""
    return z.real * z.real + z.imag * z.imag
