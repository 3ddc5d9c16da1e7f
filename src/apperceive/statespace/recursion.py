"""Running the filter and the smoother over a batch of sequences."""

import math
from dataclasses import dataclass, replace
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from apperceive.statespace._backward import Smoothed, backward, make_smoother
from apperceive.statespace._forward import Tables, forward
from apperceive.statespace._root import DIFFUSE_STEPS, ENTRIES
from apperceive.statespace.parameters import Parameters
from apperceive.statespace.preparation import Keep, Prepared
from apperceive.statespace.sequences import Sequences
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import aligned_empty

AnyTables = TypeVar("AnyTables", Tables, Smoothed)

_STRIDE = 2**16  # Steps between chances to see Ctrl-C.
_SPARE = 2  # Entries that the smoother must stay behind the filter's, to write over them.
_VAST = 1e13  # A filtered variance this many times the smoothed one costs the mean over six digits.
_WIDER = 1e11  # A prior variance this many times the smoothed one counts for nothing.


@dataclass(frozen=True, eq=False)
class Run(Generic[AnyTables]):
    """A pass over a batch. Means are complex if the batch is; tables are in real form."""

    means: Array  # (n_sequences, n_steps, n_states), finite even where a state is unknown
    index: Indices  # (n_sequences, n_steps): each step's entry in the tables
    tables: AnyTables
    log_likelihoods: Floats  # (n_sequences,)
    diffuse_steps: Indices  # (n_sequences,)

    @property
    def log_likelihood(self) -> float:
        """That of all sequences."""
        return math.fsum(self.log_likelihoods.tolist())


@dataclass(frozen=True, eq=False)
class _Filtered:
    """The filter's pass, with what only the smoother needs of it."""

    run: Run[Tables]
    means: Floats  # as `forward` leaves them
    room: Tables  # the run's tables, with their unused entries


def _enlarged(tables: AnyTables, data: Sequences, *, at_end: bool) -> AnyTables:
    def enlarge(table: Array) -> Array:
        size = min(8 * len(table), data.most_entries + _SPARE)
        larger = aligned_empty((size, *table.shape[1:]), table.dtype)
        larger[(size - len(table)) * at_end :][: len(table)] = table
        return larger

    return type(tables)(*map(enlarge, tables))


# Preparing a model takes longer than filtering a short series. A run takes its model out of
# here and puts it back at the end, so that two threads never share one.
_idle: WeakKeyDictionary[Parameters, dict[tuple[bool, Keep], Prepared]] = WeakKeyDictionary()


def _filter(
    parameters: Parameters, data: Sequences, keep: Keep, n_kept: int | None = None
) -> _Filtered:
    idle, key = _idle.setdefault(parameters, {}), (data.is_complex, keep)
    prepared = idle.pop(key, None) or Prepared(parameters, *key)
    n_entries = data.likely_entries if n_kept is None else min(n_kept, data.likely_entries)
    f, tables = prepared.filter, prepared.make_tables(n_entries + _SPARE)
    samples, drifts = data.real_form(parameters)
    shape = samples.shape[:2]
    state, totals = prepared.initial_state(shape[0]), np.zeros(shape[0])
    means = np.zeros((1 + (keep == "links"), *shape, prepared.n))
    index, diffuse_steps = np.zeros(shape, np.int64), np.zeros(shape[0], np.int64)
    for members, length in data.groups:
        prepared.restart()
        batch = members, samples, drifts, state, means, index, totals
        step, first_kept = 0, 0 if n_kept is None else length - n_kept
        while step < length:
            stop = min(step + _STRIDE, length)
            if (step := forward(f, tables, *batch, step, stop, first_kept)) < stop:
                prepared.check()
                tables = _enlarged(tables, data, at_end=False)
        diffuse_steps[members] = f.counts[DIFFUSE_STEPS]
    used = Tables(*[table[: f.counts.item(ENTRIES)] for table in tables])
    f.counts[ENTRIES], idle[key] = 0, prepared
    filtered = means[0].view(complex if data.is_complex else float)
    return _Filtered(Run(filtered, index, used, totals, diffuse_steps), means, tables)


def run_filter(
    parameters: Parameters, data: Sequences, keep: Keep = "covariances", n_kept: int | None = None
) -> Run[Tables]:
    """Return the filter's means, with its covariances or their roots.

    With `n_kept`, the tables hold only that many last steps of each sequence.
    """
    return _filter(parameters, data, keep, n_kept).run


def run_smoother(parameters: Parameters, data: Sequences) -> Run[Smoothed]:
    """Return the smoother's means, covariances and lag-one covariances."""
    return _smooth(_filter(parameters, data, "links"), data)


def run_precise_smoother(parameters: Parameters, data: Sequences) -> Run[Smoothed]:
    """Do as `run_smoother`, and win back the digits that a diffuse start may have cost.

    States that are hard to tell apart have vast filtered means at first, which the smoother must
    cancel. A second pass avoids them with a proper prior: it is centred on the first pass's
    answer, and so much wider than that answer's spread that it adds no information.
    """
    p, filtered = parameters, _filter(parameters, data, "links")
    ends, n = filtered.run.diffuse_steps - 1, filtered.means.shape[3]
    if max(ends.tolist()) < 0:
        return _smooth(filtered, data)
    at_end = np.arange(len(ends)), np.maximum(ends, 0)
    before = (filtered.room.W[filtered.run.index[at_end], :n, :n] ** 2).sum(axis=1)
    run = _smooth(filtered, data)
    variances = run.tables.covariances.diagonal(axis1=1, axis2=2)
    starts = variances[run.index[:, 0], :: 1 + data.is_complex][:, p.diffuse]
    is_vast = (before / _VAST > variances[run.index[at_end]]).any()
    if not is_vast or not starts.all() or run.tables.flags.any():
        return run
    prior, centres = p.initial_cov.copy(), np.zeros_like(run.means)
    prior[p.diffuse, p.diffuse] = _WIDER * starts.max(axis=0)
    centres[:, 0] = run.means[:, 0] * p.diffuse
    proper = replace(p, initial_cov=prior, diffuse=np.zeros_like(p.diffuse))
    totals = run.log_likelihoods
    del run, filtered, variances  # The second pass needs their memory.
    again = run_smoother(proper, replace(data, noise=centres))
    return replace(again, log_likelihoods=totals, diffuse_steps=ends + 1)


def _smoothed_tables(filtered: _Filtered, data: Sequences) -> Smoothed:
    """Return room for the smoother: where few covariances repeat, that of the filter's W and T.

    The filter's entry for a step lies no further from the start than the step's own number, and
    the smoother's no further from the end. So with room for every step, they never meet.
    """
    room, n_used, n = filtered.room, len(filtered.run.tables.flags), filtered.means.shape[3]
    size = len(room.flags)
    if size == data.most_entries + _SPARE and 2 * n_used * n * n > room.W.size:
        covariances, lagged = (table.ravel()[-size * n * n :] for table in (room.W, room.T))
    else:
        size = min(3 * n_used, data.most_entries)
        covariances, lagged = np.empty(size * n * n), np.empty(size * n * n)
    flags = np.zeros((size, 1, n), bool)
    return Smoothed(covariances.reshape(-1, n, n), lagged.reshape(-1, n, n), flags)


def _smooth(filtered: _Filtered, data: Sequences) -> Run[Smoothed]:
    run, means, tables = filtered.run, filtered.means, _smoothed_tables(filtered, data)
    b, index = make_smoother(means.shape[3]), np.full(run.index.shape, -1, np.int64)
    state = np.zeros((len(index), len(b.root.matrix)))
    for members, length in reversed(data.groups):
        batch, step = (members, run.index[members[0], :length], state, means, index), length - 1
        while (step := backward(b, run.tables, tables, *batch, step)) >= 0:
            tables = _enlarged(tables, data, at_end=True)
    n_used = b.counts.item(ENTRIES)
    index += n_used
    used = Smoothed(*[table[-n_used:] for table in tables])
    return Run(run.means, index, used, run.log_likelihoods, run.diffuse_steps)
