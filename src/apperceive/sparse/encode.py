"""Sparse codes of independent rows."""

import math
import threading

import numpy as np
from numpy.typing import ArrayLike

from apperceive.sparse.solver import Solver, WholeGram, adjoint, as_dictionary
from apperceive.support.checks import (
    Array,
    as_numbers,
    check_choice,
    check_positive,
    for_kernel,
    output_type,
    working_type,
)
from apperceive.support.extras import import_jax_module
from apperceive.support.threads import blocks, parallel_map, serial_blas

SOLVERS = ("active-set", "fista")

_REMEMBERED = 2**18  # Entries of the largest dictionary that a thread keeps between calls.
_last = threading.local()


def sparse_encode(
    X: ArrayLike,
    dictionary: ArrayLike,
    alpha: ArrayLike,
    *,
    init: ArrayLike | None = None,
    solver: str = "active-set",
    tol: float | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Return the code z of each row x that minimises ½‖x − z @ dictionary‖² + Σ alpha_j |z_j|.

    The default solver is exact: every row meets the optimality conditions to rounding.

    Parameters
    ----------
    X : (n_samples, n_features) or (n_features,), real or complex
        NaN marks a missing entry, which is left out of the norm; `Z @ dictionary` fills it in.
    dictionary : (n_atoms, n_features), real or complex
        Atoms need not have unit norm, differ from each other or be non-zero.
    alpha : float, (n_atoms,) or (n_samples, n_atoms)
        The non-negative price of each atom, in the units of X.
    init : same shape as the result, optional
        Codes to start from. A start changes the time taken, not the optimum.
    solver : {"active-set", "fista"}
        FISTA needs the extra `jax` and a positive alpha. It runs on JAX's default device, in the
        precision of X.
    tol : float, optional
        For FISTA, the duality gap at which a row stops, as a share of its objective. By default
        1e-6, or 1e-4 in single precision.
    n_jobs : int, optional
        Threads of the active set; all cores by default. The result does not depend on it.

    Returns
    -------
    Z : (n_samples, n_atoms) or (n_atoms,)
        In the precision of X, and complex if X or the dictionary is.
    """
    X = as_numbers(X, "X", shapes={2: "(n_samples, n_features)", 1: "(n_features,)"}, gaps=True)
    atoms = as_dictionary(dictionary, X.shape[-1])
    shape = (*X.shape[:-1], len(atoms))
    if init is not None:
        init = as_numbers(init, "init", shapes={len(shape): str(shape)})
        if init.shape != shape or working_type(X, atoms, init) != working_type(X, atoms):
            raise ValueError(
                f"init must have the shape {shape} of the codes, and be real if they are; "
                f"got {init.dtype} of shape {init.shape}."
            )
        init = np.atleast_2d(init)
    X, prices = np.atleast_2d(X), _as_prices(alpha, shape)
    if check_choice(solver, "solver", SOLVERS) == "fista":
        return _encode_fista(X, atoms, prices, init, tol).reshape(shape)
    if len(X) == 1 and init is None and atoms.size <= _REMEMBERED and not np.isnan(X).any():
        return _encode_one(X, atoms, prices).reshape(shape)
    return encode_rows(X, atoms, prices, init, n_jobs).reshape(shape)


def _as_prices(alpha: ArrayLike, shape: tuple[int, ...]) -> Array:
    if isinstance(alpha, float) and 0 <= alpha < np.inf:
        return np.asarray(alpha)
    prices = as_numbers(alpha, "alpha", shapes={0: "()", 1: "(n_atoms,)", 2: str(shape)})
    if prices.shape not in ((), shape[-1:], shape):
        raise ValueError(
            f"alpha must be a number, or have shape {shape[-1:]} or {shape}; got {prices.shape}."
        )
    if prices.dtype.kind == "c" or prices.min() < 0:
        raise ValueError(f"alpha must be real and non-negative; got {prices.min()}.")
    return prices


def _encode_fista(
    X: Array, atoms: Array, prices: Array, init: Array | None, tol: float | None
) -> Array:
    usual = 1e-4 if X.dtype.char in "fF" else 1e-6
    tol = usual if tol is None else check_positive(tol, "tol")
    if prices.min() == 0:
        raise ValueError(
            "FISTA needs every alpha to be positive, or its duality gap never closes; got 0. Use "
            "the default solver."
        )
    fista = import_jax_module("apperceive.sparse.fista", "FISTA")
    return fista.encode_fista(X, atoms, prices, init, tol)


def _encode_one(x: Array, atoms: Array, prices: Array) -> Array:
    """Code one row. A loop over rows finds the last call's solver, if the atoms are the same."""
    dtype, solver = working_type(x, atoms), getattr(_last, "solver", None)
    if (
        solver is None
        or solver.gram.left.dtype != dtype
        or not np.array_equal(solver.gram.left, atoms)
    ):
        solver = _last.solver = Solver(atoms.astype(dtype), adjoint(atoms, dtype))
    z = x @ solver.gram.right
    solver.solve_rows(z, np.full(z.shape, prices))
    return z.astype(output_type(x, atoms), copy=False)


def encode_rows(
    X: Array,
    atoms: Array,
    alpha: ArrayLike,
    init: Array | None = None,
    n_jobs: int | None = None,
    slack: float = 0.0,
) -> Array:
    """Do the work of `sparse_encode` on arrays that are already checked.

    A positive `slack` is an error in the optimality conditions at which to stop early.
    """
    dtype, n_atoms = working_type(X, atoms), len(atoms)
    left, right = for_kernel(atoms, dtype), adjoint(atoms, dtype)
    prices = np.asarray(alpha) if np.ndim(alpha) == 2 else np.full((1, n_atoms), alpha)
    codes = np.empty((len(X), n_atoms), output_type(X, atoms))

    def encode_block(block: slice, gram: WholeGram | None) -> None:
        x, observed = X[block], None
        if np.isnan(x).any():
            observed = ~np.isnan(x)
            x = np.where(observed, x, 0)
        z = np.matmul(x, right, out=codes[block] if codes.dtype == dtype else None)
        Solver(left, right, gram, weighted=observed is not None).solve_rows(
            z,
            prices[block] if len(prices) > 1 else prices,
            observed,
            None if init is None else init[block],
            slack,
        )
        if codes.dtype != dtype:
            codes[block] = z

    # Blocks take a few milliseconds, and do not depend on the number of threads.
    least = max(64, 2**16 // (n_atoms * (4 if dtype.kind == "c" else 1)))
    size = max(least, math.ceil(len(X) / (32 * math.ceil(len(X) / (128 * least)))))
    with serial_blas():
        gram = None
        if 32 * len(X) > n_atoms:  # Otherwise most of its rows would never be read.
            gram = WholeGram(left, right, n_jobs=n_jobs)
        parallel_map(lambda block: encode_block(block, gram), blocks(len(X), size), n_jobs)
    return codes
