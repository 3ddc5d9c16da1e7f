"""A model made ready for the filter's kernel.

A circular complex model runs as the real one of twice its size, so the kernels are compiled once.
"""

import math
from typing import Literal

import numpy as np

from apperceive.statespace._forward import IMPOSSIBLE, Filter, Tables
from apperceive.statespace._lanes import padded
from apperceive.statespace._root import (
    ANY_FLAT,
    CALM,
    CAREFUL,
    DIFFUSE_STEPS,
    FAULT,
    N_COUNTS,
    STEPS,
    make_root,
)
from apperceive.statespace._triangle import PROPER, SKIPPED, WHOLE, fold, make_triangle, zeros
from apperceive.statespace.covariance import square_root
from apperceive.statespace.parameters import Parameters, real_matrix, real_vectors
from apperceive.support.checks import Floats
from apperceive.support.jit import aligned_empty

Keep = Literal["covariances", "roots", "links"]

_ROUNDING = 1e-14


class Prepared:
    """The kernel's arguments for one model, and what it is to `keep` of each step."""

    def __init__(self, parameters: Parameters, is_complex: bool, keep: Keep) -> None:
        self.filter, self.keep = _make_filter(parameters, is_complex, keep == "links"), keep
        self._mean = real_vectors(parameters.initial_mean, is_complex)
        self.n, side = len(self._mean), len(self.filter.root.matrix)
        root = real_matrix(square_root(parameters.initial_cov), is_complex)
        self._prior, self._flat = _triangular(root, side, exact=False), np.zeros(side, bool)
        self._flat[: self.n] = parameters.diffuse.repeat(1 + is_complex)
        flat = self._flat.nonzero()[0]
        self._any_flat = len(flat) > 0
        if self._any_flat:
            offset = padded(len(parameters.observation) * (1 + is_complex))
            self._prior[flat, flat] = self.filter.work.units[offset + flat]

    def restart(self) -> None:
        """Put the root back to the prior's. The tables keep their entries."""
        counts, root = self.filter.counts, self.filter.root
        root.matrix[:], root.flat[:] = self._prior, self._flat
        counts[STEPS] = counts[CAREFUL] = counts[DIFFUSE_STEPS] = 0
        counts[CALM] = -1
        counts[ANY_FLAT] = self._any_flat

    def initial_state(self, n_sequences: int) -> Floats:
        """Return the prior's mean for each sequence, padded."""
        state = np.zeros((n_sequences, padded(self.n)))
        state[:, : self.n] = self._mean
        return state

    def make_tables(self, n_entries: int) -> Tables:
        """Return empty tables."""
        n, side, nothing = self.n, padded(self.n), np.empty((0, 0, 0))
        flags = np.zeros((n_entries, 2, side), bool)
        if self.keep == "covariances":
            return Tables(np.empty((n_entries, n, n)), nothing, nothing, nothing, flags)
        shape = (n_entries, side, side)
        if self.keep == "roots":
            return Tables(nothing, aligned_empty(shape, float), nothing, nothing, flags)
        W, T = aligned_empty((2, *shape), float)  # These may outlive D, as the smoother's result.
        return Tables(nothing, W, T, aligned_empty(shape, float), flags)

    def check(self) -> None:
        """Raise what the kernel found wrong."""
        fault, step = self.filter.counts[[FAULT, STEPS]]
        if fault == IMPOSSIBLE:
            raise ValueError(
                f"The sample at step {step} is impossible under the model, which predicts a sensor "
                "exactly and gets another value. Give measurement_noise a positive variance."
            )
        if fault:
            raise ValueError(
                f"The state or its variance overflows at step {step}: the transition makes it grow "
                "without bound where no data hold it. Check transition, or use fewer steps."
            )


def _make_filter(p: Parameters, is_complex: bool, linked: bool) -> Filter:
    """Lay out the blocks of `_forward`, with the smoother's columns if `linked`."""
    F, H = (real_matrix(matrix, is_complex) for matrix in (p.transition, p.observation))
    root_Q, root_R = (
        real_matrix(square_root(C), is_complex) for C in (p.process_noise, p.measurement_noise)
    )
    m, n = H.shape
    offset, side = padded(m), padded(n)
    both, states = offset + side, slice(offset, offset + n)
    width, exact = both + side * linked, len(root_R) < m
    roles, units = np.full(width, SKIPPED, np.int8), np.ones(width)
    roles[:m] = roles[states] = roles[both : both + n] = PROPER
    if np.count_nonzero(p.diffuse):
        F = _without_stray_couplings(F)
        units[:m], units[states] = _natural_units(F, H, root_Q, root_R)

    memory = zeros(2, 2, width, width)
    maps, noises, bases = zeros(2, side, width), memory[0], memory[1]
    maps[0, :n, :m], maps[0, :n, states] = H.T, np.eye(n)
    maps[1, :n] = _product(F.T, maps[0, :n])
    sources = np.zeros((len(root_R) + len(root_Q), both))
    sources[: len(root_R), :m] = root_R
    sources[len(root_R) :] = _product(root_Q, maps[0, :n, :both])
    noises[0, :offset, :offset] = _triangular(root_R, offset, exact=exact)
    noises[1, :both, :both] = _triangular(sources, both, exact=exact)
    np.matmul(noises.swapaxes(1, 2), noises, out=bases)
    weight, normaliser = (1.0, np.pi) if is_complex else (0.5, 2 * np.pi)
    return Filter(
        maps,
        noises,
        bases,
        make_triangle(roles, units, side),
        make_root(n),
        zeros(2, side, side),
        np.zeros((2, width)),
        np.zeros(N_COUNTS, np.int64),
        np.array([0.0, weight, math.log(normaliser) / 2, exact, len(root_Q)]),
    )


def _product(left: Floats, right: Floats) -> Floats:
    """Multiply, with exact zeros where the terms cancel to within rounding."""
    product = left @ right
    return product * (abs(product) > 0.1 * _ROUNDING * (abs(left) @ abs(right)))


def _without_stray_couplings(F: Floats) -> Floats:
    """Drop a rotation by sin(π), through which a diffuse state would seem to be seen.

    Units cannot explain a coupling that is that small in both directions.
    """
    sizes = np.sqrt(abs(F.diagonal()))
    stray = (F != 0) & (abs(F) < _ROUNDING * np.outer(sizes, sizes))
    return np.where(stray & stray.T, 0.0, F)


def _natural_units(F: Floats, H: Floats, root_Q: Floats, root_R: Floats) -> tuple[Floats, Floats]:
    """Return each sensor's noise, and the size at which each state shows through it."""
    steps = abs(root_Q).sum(axis=0)
    noise = abs(root_R).sum(axis=0) + abs(H) @ (steps + abs(F) @ steps)
    noise = np.where(noise > 0, noise, abs(H).max(axis=1))
    noise[noise == 0] = 1.0
    reach = (abs(H) / noise[:, None]).max(axis=0)
    for _ in range(np.count_nonzero(reach == 0)):
        reach = np.where(reach > 0, reach, (reach[:, None] * abs(F)).max(axis=0))
    return noise, 1 / np.where(reach > 0, reach, 1.0)


def _triangular(root: Floats, width: int, *, exact: bool) -> Floats:
    """Return the upper triangular root of the same covariance, padded to `width`."""
    n_rows, size = root.shape
    rows, floors = np.zeros((2 * width + n_rows, width)), np.zeros(width)
    rows[width : width + n_rows, :size] = root
    all_proper = np.zeros(width, np.int8)
    if exact:
        floors[:size] = (_ROUNDING * abs(root).sum(axis=0)) ** 2
    fold(rows, np.zeros((1, len(rows))), all_proper, floors, WHOLE, width + n_rows)
    return rows[:width]
