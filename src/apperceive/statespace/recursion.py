"""Running the filter and the smoother over a batch of sequences.

A circular complex model runs as the real one of twice its size, so the kernels are compiled once.
"""

from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from apperceive.statespace._backward import Smoothed, Smoother, backward
from apperceive.statespace._forward import IMPOSSIBLE, Filter, Tables, forward
from apperceive.statespace._lanes import padded
from apperceive.statespace._root import (
    ANY_FLAT,
    CALM,
    CAREFUL,
    DIFFUSE_STEPS,
    ENTRIES,
    FAULT,
    N_COUNTS,
    STEPS,
    make_root,
)
from apperceive.statespace._triangle import PROPER, SKIPPED, fold, make_triangle, zeros
from apperceive.statespace.covariance import square_root
from apperceive.statespace.parameters import Parameters, real_matrix, real_vectors
from apperceive.statespace.sequences import Sequences
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import aligned_empty

Keep = Literal["covariances", "roots", "links"]
AnyTables = TypeVar("AnyTables", Tables, Smoothed)

_STRIDE = 2**16  # Steps between chances to see Ctrl-C.


@dataclass(frozen=True, eq=False)
class Run:
    """A pass over a batch. Means are complex if the batch is; tables are in real form."""

    means: Array  # (n_sequences, n_steps, n_states), finite even where a state is unknown
    index: Indices  # (n_sequences, n_steps): each step's entry in the tables
    tables: Tables | Smoothed
    log_likelihoods: Floats  # (n_sequences,)
    diffuse_steps: Indices  # (n_sequences,)


class Recursion:
    """A model made ready for the filter's kernel, with its work space."""

    def __init__(self, parameters: Parameters, is_complex: bool, keep: Keep) -> None:
        p, self.keep = parameters, keep
        F, H = (real_matrix(matrix, is_complex) for matrix in (p.transition, p.observation))
        root_Q, root_R, root_P = (
            real_matrix(square_root(covariance), is_complex)
            for covariance in (p.process_noise, p.measurement_noise, p.initial_cov)
        )
        self.m, self.n = m, n = H.shape
        offset, side = padded(m), padded(n)
        both, states = offset + side, slice(offset, offset + n)
        width = both + side * (keep == "links")
        roles, units = np.full(width, SKIPPED), np.ones(width)
        roles[:m] = roles[states] = roles[both : both + n] = PROPER
        units[:m], units[states] = _natural_units(F, H, root_Q, root_R, p.diffuse.any())

        maps, noises = zeros(2, side, width), zeros(2, width, width)
        maps[0, :n, :m], maps[0, :n, states] = H.T, np.eye(n)
        maps[1, :n] = F.T @ maps[0, :n]
        sensors = np.zeros((len(root_R), both))
        sensors[:, :m] = root_R
        exact = len(root_R) < m
        noises[0, :both, :both] = _triangular(sensors, exact)
        noises[1, :both, :both] = _triangular(
            np.vstack([sensors, root_Q @ maps[0, :n, :both]]), exact
        )

        self._prior, self._flat = np.zeros((side, side)), np.zeros(side, bool)
        self._flat[:n] = np.repeat(p.diffuse, 1 + is_complex)
        self._prior[: len(root_P), :n] = root_P
        self._prior = _triangular(self._prior, exact=False)
        self._prior[self._flat, self._flat] = units[offset:both][self._flat]
        self._mean = real_vectors(p.initial_mean, is_complex)
        levels = [0.0, 1.0, np.log(np.pi) / 2] if is_complex else [0.0, 0.5, np.log(2 * np.pi) / 2]
        self.filter = Filter(
            maps,
            noises,
            np.matmul(noises.swapaxes(1, 2), noises, out=zeros(2, width, width)),
            make_triangle(roles, units, side),
            make_root(n),
            zeros(2, side, side),
            zeros(2, width),
            np.zeros(N_COUNTS, np.int64),
            np.array([*levels, exact]),
        )

    def restart(self) -> None:
        """Put the root back to the prior's. The tables keep their entries."""
        counts, root = self.filter.counts, self.filter.root
        root.matrix[:], root.flat[:] = self._prior, self._flat
        counts[STEPS] = counts[CAREFUL] = counts[DIFFUSE_STEPS] = 0
        counts[CALM] = -1
        counts[ANY_FLAT] = self._flat.any()

    def initial_state(self, n_sequences: int) -> Floats:
        """Return the prior's mean for each sequence, padded."""
        state = zeros(n_sequences, padded(self.n))
        state[:, : self.n] = self._mean
        return state

    def make_tables(self, n_entries: int) -> Tables:
        """Return empty tables."""
        n, side, rooted = self.n, padded(self.n), self.keep != "covariances"
        n_factors = 3 if self.keep == "links" else 1
        return Tables(
            np.empty((0 if rooted else n_entries, n, n)),
            aligned_empty((n_entries if rooted else 0, n_factors, side, side), float),
            np.zeros((n_entries, 2, side), bool),
        )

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


def _natural_units(
    F: Floats, H: Floats, root_Q: Floats, root_R: Floats, needed: bool
) -> tuple[Floats, Floats]:
    """Return each sensor's noise, and the size at which each state shows through it."""
    if not needed:
        return np.ones(len(H)), np.ones(len(F))
    noise = np.linalg.norm(np.vstack([root_R, root_Q @ H.T]), axis=0)
    noise = np.where(noise > 0, noise, abs(H).max(axis=1))
    noise[noise == 0] = 1.0
    reach = (abs(H) / noise[:, None]).max(axis=0)
    for _ in range(np.count_nonzero(reach == 0)):
        reach = np.where(reach > 0, reach, (reach[:, None] * abs(F)).max(axis=0))
    return noise, 1 / np.where(reach > 0, reach, 1.0)


def _triangular(root: Floats, exact: bool) -> Floats:
    """Return the upper triangular root of the same covariance."""
    n_rows, width = root.shape
    work = make_triangle(np.full(width, PROPER), np.ones(width), n_rows)
    work.rows[width : width + n_rows, :width] = root
    work.floors[:] = exact * (1e-14 * abs(root).sum(axis=0)) ** 2
    fold(work.rows, work.column, work.roles, work.floors, width + n_rows)
    return work.rows[:width, :width]


def _enlarged(tables: AnyTables, limit: int) -> AnyTables:
    def enlarge(table: Array) -> Array:
        larger = aligned_empty((min(8 * len(table), limit), *table.shape[1:]), table.dtype)
        larger[: len(table)] = table
        return larger

    return tables._make(map(enlarge, tables))


def _trimmed(tables: AnyTables, n_entries: int) -> AnyTables:
    return tables._make(table[:n_entries] for table in tables)


def _filter(parameters: Parameters, data: Sequences, keep: Keep) -> tuple[Run, Floats]:
    recursion = Recursion(parameters, data.is_complex, keep)
    f, tables = recursion.filter, recursion.make_tables(data.likely_entries)
    samples, drifts = data.real_form(parameters)
    shape = samples.shape[:2]
    state, totals = recursion.initial_state(shape[0]), np.zeros(shape[0])
    means = np.zeros((1 + (keep == "links"), *shape, recursion.n))
    index, diffuse_steps = np.zeros(shape, np.int64), np.zeros(shape[0], np.int64)
    for members, length in data.groups:
        recursion.restart()
        step = 0
        while step < length:
            stop = min(step + _STRIDE, length)
            step = forward(
                f, tables, members, samples, drifts, state, means, index, totals, step, stop
            )
            if step < stop:
                recursion.check()
                tables = _enlarged(tables, data.most_entries)
        diffuse_steps[members] = f.counts[DIFFUSE_STEPS]
    tables = _trimmed(tables, f.counts[ENTRIES])
    filtered = means[0].view(complex if data.is_complex else float)
    return Run(filtered, index, tables, totals, diffuse_steps), means


def run_filter(parameters: Parameters, data: Sequences, keep: Keep = "covariances") -> Run:
    """Return the filter's means, with its covariances or their roots."""
    return _filter(parameters, data, keep)[0]


def run_smoother(parameters: Parameters, data: Sequences) -> Run:
    """Return the smoother's means, covariances and lag-one covariances."""
    run, means = _filter(parameters, data, "links")
    assert isinstance(run.tables, Tables)
    n, side = means.shape[3], padded(means.shape[3])
    work = make_triangle(np.where(np.arange(side) < n, PROPER, SKIPPED), np.ones(side), side)
    b = Smoother(
        work, make_root(n), zeros(4, side, side), zeros(1, side), np.zeros(N_COUNTS, np.int64)
    )
    room = min(3 * len(run.tables.flags), data.most_entries)
    tables = Smoothed(np.empty((room, n, n)), np.empty((room, n, n)), np.zeros((room, 1, n), bool))
    state, index = zeros(len(run.index), side), np.zeros_like(run.index)
    for members, length in data.groups:
        steps, step = run.index[members[0], :length], length - 1
        while (
            step := backward(b, run.tables, tables, members, steps, state, means, index, step)
        ) >= 0:
            tables = _enlarged(tables, data.most_entries)
    tables = _trimmed(tables, b.counts[ENTRIES])
    return Run(run.means, index, tables, run.log_likelihoods, run.diffuse_steps)
