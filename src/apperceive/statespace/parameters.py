"""The matrices of a model, checked, and their real form."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from apperceive.statespace.covariance import as_covariance, as_matrix
from apperceive.support.checks import Array, Floats, as_numbers, for_kernel, working_type


@dataclass(frozen=True, eq=False)
class Parameters:
    """A model with every matrix in full. A diffuse state has zeros in the prior."""

    transition: Array
    observation: Array
    process_noise: Array
    measurement_noise: Array
    initial_mean: Array
    initial_cov: Array
    diffuse: Array  # (n_states,) booleans
    control: Array  # (n_states, n_controls); there may be no columns
    feedthrough: Array  # (n_sensors, n_controls)

    @cached_property
    def is_complex(self) -> bool:
        """Whether any matrix is."""
        return working_type(*(getattr(self, field.name) for field in fields(self))).kind == "c"


def check_parameters(
    transition: ArrayLike,
    observation: ArrayLike,
    process_noise: ArrayLike,
    measurement_noise: ArrayLike,
    initial_mean: ArrayLike | None = None,
    initial_cov: ArrayLike | None = None,
    control: ArrayLike | None = None,
    feedthrough: ArrayLike | None = None,
) -> Parameters:
    """Return copies of a user's matrices in double precision, or refuse one by its name."""
    F = as_transition(transition)
    n = len(F)
    H = _numbers(observation, "observation", "(n_sensors, n_states)")
    H = H.reshape(-1, 1) if n == 1 and H.ndim < 2 else np.atleast_2d(H)
    if H.shape[1] != n:
        raise ValueError(
            f"observation must have shape (n_sensors, {n}), since transition has {n} states; "
            f"got {np.shape(observation)}."
        )
    m = len(H)
    Q = as_matrix(as_covariance(process_noise, "process_noise", n, definite=False), n)
    R = as_matrix(as_covariance(measurement_noise, "measurement_noise", m, definite=False), m)
    B, D = _input_matrix(control, "control", n), _input_matrix(feedthrough, "feedthrough", m)
    if B.size and D.size and B.shape[1] != D.shape[1]:
        raise ValueError(
            "control and feedthrough must have the same number of columns, one for each input; "
            f"got {B.shape} and {D.shape}."
        )
    B, D = B if B.size else np.zeros((n, D.shape[1])), D if D.size else np.zeros((m, B.shape[1]))
    return Parameters(F, H, Q, R, *_prior(initial_mean, initial_cov, n), B, D)


def as_transition(transition: ArrayLike) -> Array:
    """Return a square matrix."""
    F = np.atleast_2d(_numbers(transition, "transition", "(n_states, n_states)"))
    if F.shape[0] != F.shape[1]:
        raise ValueError(f"transition must be a square matrix; got shape {np.shape(transition)}.")
    return F


def _numbers(values: ArrayLike, name: str, shape: str) -> Array:
    array = as_numbers(values, name, shapes={2: shape, 1: "(n,)", 0: "()"})
    return array.astype(working_type(array))


def _input_matrix(values: ArrayLike | None, name: str, size: int) -> Array:
    if values is None:
        return np.zeros((size, 0))
    matrix = _numbers(values, name, f"({size}, n_controls)")
    matrix = matrix if matrix.ndim == 2 else matrix.reshape((1, -1) if size == 1 else (-1, 1))
    if len(matrix) != size:
        raise ValueError(f"{name} must have shape ({size}, n_controls); got {np.shape(values)}.")
    return matrix


def _prior(mean: ArrayLike | None, cov: ArrayLike | None, n: int) -> tuple[Array, Array, Array]:
    if cov is None and mean is not None:
        raise ValueError(
            "initial_mean means nothing without initial_cov. Give both, or leave both out for a "
            "diffuse start."
        )
    center = _numbers(0.0 if mean is None else mean, "initial_mean", f"({n}, 1)")
    if center.shape not in ((), (n,), (n, 1)):
        raise ValueError(f"initial_mean must have shape ({n},); got {center.shape}.")
    try:
        given = np.asarray(np.inf if cov is None else cov)
    except ValueError as error:
        raise ValueError(f"initial_cov must be a rectangular array of numbers: {error}") from None
    diffuse = np.zeros(n, bool)
    if given.dtype.kind in "fc" and given.shape == (n,) * given.ndim and given.ndim <= 2:
        given = as_matrix(given, n)
        diffuse = given.diagonal() == np.inf
        given = np.where(np.diag(diffuse), 0, given)
        if given[diffuse].any():
            raise ValueError(
                "initial_cov must have zeros in the row and column of an infinite variance."
            )
    covariance = as_matrix(as_covariance(given, "initial_cov", n, definite=False), n)
    return np.where(diffuse, 0, center.ravel()), covariance, diffuse


def real_matrix(matrix: Array, is_complex: bool) -> Floats:
    """Return the real matrix that acts alike on vectors of alternating real and imaginary parts."""
    if not is_complex:
        return matrix
    real = np.empty((2 * matrix.shape[0], 2 * matrix.shape[1]))
    real[::2, ::2] = real[1::2, 1::2] = matrix.real
    real[1::2, ::2], real[::2, 1::2] = matrix.imag, -matrix.imag
    return real


def complex_matrices(real: Floats, is_complex: bool) -> Array:
    """Undo `real_matrix` on a stack. The two copies are averaged, which keeps definiteness."""
    if not is_complex:
        return real
    matrices = np.empty((*real.shape[:-2], real.shape[-2] // 2, real.shape[-1] // 2), complex)
    np.add(real[..., ::2, ::2], real[..., 1::2, 1::2], out=matrices.real)
    np.subtract(real[..., 1::2, ::2], real[..., ::2, 1::2], out=matrices.imag)
    matrices.view(float)[...] *= 0.5
    return matrices


def real_vectors(vectors: Array, is_complex: bool) -> Floats:
    """Return vectors with their real and imaginary parts alternating along the last axis."""
    return for_kernel(vectors, complex if is_complex else float).view(float)
