"""Running the filter and the smoother over a batch of sequences."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from apperceive.statespace._backward import Smoothed, Smoother, backward
from apperceive.statespace._forward import Tables, forward
from apperceive.statespace._lanes import padded
from apperceive.statespace._root import DIFFUSE_STEPS, ENTRIES, N_COUNTS, make_root
from apperceive.statespace._triangle import PROPER, SKIPPED, make_triangle, zeros
from apperceive.statespace.parameters import Parameters
from apperceive.statespace.preparation import Keep, Recursion
from apperceive.statespace.sequences import Sequences
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import aligned_empty

AnyTables = TypeVar("AnyTables", Tables, Smoothed)

_STRIDE = 2**16  # Steps between chances to see Ctrl-C.
_VAST = 1e13  # A filtered variance this many times the smoothed one costs the mean over six digits.
_WIDER = 1e11  # A prior variance this many times the smoothed one counts for nothing.


@dataclass(frozen=True, eq=False)
class Run:
    """A pass over a batch. Means are complex if the batch is; tables are in real form."""

    means: Array  # (n_sequences, n_steps, n_states), finite even where a state is unknown
    index: Indices  # (n_sequences, n_steps): each step's entry in the tables
    tables: Tables | Smoothed
    log_likelihoods: Floats  # (n_sequences,)
    diffuse_steps: Indices  # (n_sequences,)

    @property
    def log_likelihood(self) -> float:
        """That of all sequences."""
        return math.fsum(self.log_likelihoods.tolist())


def _enlarged(tables: AnyTables, limit: int) -> AnyTables:
    def enlarge(table: Array) -> Array:
        larger = aligned_empty((min(8 * len(table), limit), *table.shape[1:]), table.dtype)
        larger[: len(table)] = table
        return larger

    return type(tables)(*map(enlarge, tables))


def _trimmed(tables: AnyTables, n_entries: int) -> AnyTables:
    return type(tables)(*[table[:n_entries] for table in tables])


# Preparing a model takes longer than filtering a short series. A run takes its recursion out of
# here and puts it back at the end, so that two threads never share one.
_idle: WeakKeyDictionary[Parameters, dict[tuple[bool, Keep], Recursion]] = WeakKeyDictionary()
_idle_smoother: dict[int, Smoother] = {}  # The latest, by its number of states.


def _filter(parameters: Parameters, data: Sequences, keep: Keep) -> tuple[Run, Floats]:
    idle, key = _idle.setdefault(parameters, {}), (data.is_complex, keep)
    recursion = idle.pop(key, None) or Recursion(parameters, *key)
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
    tables = _trimmed(tables, f.counts.item(ENTRIES))
    f.counts[ENTRIES], idle[key] = 0, recursion
    filtered = means[0].view(complex if data.is_complex else float)
    return Run(filtered, index, tables, totals, diffuse_steps), means


def run_filter(parameters: Parameters, data: Sequences, keep: Keep = "covariances") -> Run:
    """Return the filter's means, with its covariances or their roots."""
    return _filter(parameters, data, keep)[0]


def _take_smoother(n: int) -> Smoother:
    """Return clean work space."""
    if b := _idle_smoother.pop(n, None):
        for array in (b.work.rows, b.root.matrix, b.scratch, b.counts):
            array.fill(0)
        b.work.roles[:n] = PROPER
        return b
    side = padded(n)
    work = make_triangle(np.where(np.arange(side) < n, PROPER, SKIPPED), np.ones(side), side)
    return Smoother(
        work, make_root(n), zeros(4, side, side), np.zeros((1, side)), np.zeros(N_COUNTS, np.int64)
    )


def run_smoother(parameters: Parameters, data: Sequences) -> Run:
    """Return the smoother's means, covariances and lag-one covariances."""
    return _smooth(*_filter(parameters, data, "links"), data)


def run_precise_smoother(parameters: Parameters, data: Sequences) -> Run:
    """Do as `run_smoother`, and win back the digits that a diffuse start may have cost.

    States that are hard to tell apart have vast filtered means at first, which the smoother must
    cancel. A second pass avoids them with a proper prior: it is centred on the first pass's
    answer, and so much wider than that answer's spread that it adds no information.
    """
    p, (filtered, means) = parameters, _filter(parameters, data, "links")
    run, ends = _smooth(filtered, means, data), filtered.diffuse_steps - 1
    if max(ends.tolist()) < 0 or run.tables.flags.any():
        return run
    assert isinstance(filtered.tables, Tables)
    at_end, n = (np.arange(len(ends)), np.maximum(ends, 0)), means.shape[3]
    before = (filtered.tables.factors[filtered.index[at_end], 0, :n, :n] ** 2).sum(axis=1)
    variances = run.tables.covariances.diagonal(axis1=1, axis2=2)
    starts = variances[run.index[:, 0], :: 1 + data.is_complex][:, p.diffuse]
    if not (before > _VAST * variances[run.index[at_end]]).any() or not starts.all():
        return run
    prior, centres = p.initial_cov.copy(), np.zeros_like(run.means)
    prior[p.diffuse, p.diffuse] = _WIDER * starts.max(axis=0)
    centres[:, 0] = run.means[:, 0] * p.diffuse
    proper = replace(p, initial_cov=prior, diffuse=np.zeros_like(p.diffuse))
    again = run_smoother(proper, replace(data, noise=centres))
    return replace(again, log_likelihoods=run.log_likelihoods, diffuse_steps=run.diffuse_steps)


def _smooth(run: Run, means: Floats, data: Sequences) -> Run:
    assert isinstance(run.tables, Tables)
    n, side = means.shape[3], padded(means.shape[3])
    b = _take_smoother(n)
    room = min(3 * len(run.tables.flags), data.most_entries)
    tables = Smoothed(np.empty((room, n, n)), np.empty((room, n, n)), np.zeros((room, 1, n), bool))
    state, index = np.zeros((len(run.index), side)), np.zeros(run.index.shape, np.int64)
    for members, length in data.groups:
        steps, step = run.index[members[0], :length], length - 1
        while (
            step := backward(b, run.tables, tables, members, steps, state, means, index, step)
        ) >= 0:
            tables = _enlarged(tables, data.most_entries)
    tables = _trimmed(tables, b.counts.item(ENTRIES))
    _idle_smoother.clear()
    _idle_smoother[n] = b
    return Run(run.means, index, tables, run.log_likelihoods, run.diffuse_steps)
