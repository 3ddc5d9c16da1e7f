"""What the real and the complex solver share: work space, triangular solves and pricing."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import aligned_empty, routine

# A pivot below this share of its diagonal entry is rounding: the atom depends on the others.
SINGULAR = 1e-14
# No code passes whose optimality conditions are off by this share of the largest correlation.
LOOSEST = 1e-6


class Work(NamedTuple):
    """Work space of one thread. `size` counts real unknowns, two for each complex atom."""

    correlations: Array  # (n_atoms,) c
    residuals: Array  # (n_atoms,) c − z·G
    excess: Floats  # (n_atoms,) how far each atom breaks its optimality condition
    candidates: Indices  # (n_atoms,)
    active: Indices  # (capacity,)
    signs: Array  # (capacity,) z/|z| of each active atom
    moves: Array  # (capacity,)
    factor: Floats  # (size, size) lower Cholesky factor, its diagonal inverted
    step: Floats  # (size,)
    correction: Floats  # (size,)
    factored: Indices  # (1,) how many active atoms the last solution left in `factor`


def make_work(n_atoms: int, rank: int, dtype: np.dtype) -> Work:
    """Allocate for the largest support that a solver can pass through."""
    parts = 2 if dtype.kind == "c" else 1
    capacity = min(n_atoms, parts * rank + 8)
    size = parts * capacity
    return Work(
        aligned_empty((n_atoms,), dtype),
        aligned_empty((n_atoms,), dtype),
        aligned_empty((n_atoms,), np.float64),
        np.empty(n_atoms, np.int64),
        np.empty(capacity, np.int64),
        np.empty(capacity, dtype),
        np.empty(capacity, dtype),
        np.empty((size, size + 3)),  # Padded: a stride of 2ⁿ would crowd a few cache sets.
        np.empty(size),
        np.empty(size),
        np.zeros(1, np.int64),
    )


@routine
def solve_lower(factor: Floats, n: int, x: Floats) -> None:
    """Overwrite x[:n] with L⁻¹x."""
    for i in range(n):
        row, total = factor[i], x[i]
        for p in range(i):
            total -= row[p] * x[p]
        x[i] = total * row[i]


@routine
def solve_upper(factor: Floats, n: int, x: Floats) -> None:
    """Overwrite x[:n] with L⁻ᵀx."""
    for i in range(n - 1, -1, -1):
        row = factor[i]
        value = x[i] * row[i]
        x[i] = value
        for p in range(i):
            x[p] -= value * row[p]


@routine
def largest(values: Floats) -> float:
    """Return the largest of `values`, or zero if that is larger."""
    # Positive doubles are ordered like their bits, and a maximum of integers vectorises.
    bits, top = values.view(np.int64), 0
    for i in range(len(bits)):
        top = max(top, bits[i])
    return float(np.int64(top).view(np.float64))


@routine
def shortlist(excess: Floats, floor: float, candidates: Indices) -> int:
    """List the atoms whose excess reaches `floor`, worst first, and return their number."""
    n = 0
    for start in range(0, len(excess), 64):
        part, mask = excess[start : start + 64], 0  # One bit an atom, so that this vectorises.
        for j in range(len(part)):
            mask |= int(part[j] >= floor) << j
        while mask:
            candidates[n] = start + trailing_zeros(mask)  # type: ignore[call-arg]
            mask &= mask - 1
            n += 1
    for a in range(1, n):
        j, b = candidates[a], a
        while b > 0 and excess[candidates[b - 1]] < excess[j]:
            candidates[b] = candidates[b - 1]
            b -= 1
        candidates[b] = j
    return n


@routine
def tolerance(scale: float, terms: float, stalled: bool) -> float:
    """Return how closely the optimality conditions must hold.

    That is 1e-12 of `scale`, the largest correlation, unless rounding in z·G, whose `terms` add up
    to this size, is larger. A row that stalls on a numerically singular G settles for 1e-8.
    """
    return min((1e-8 if stalled else 1e-12) * max(scale, 1e-3 * terms), LOOSEST * scale)
