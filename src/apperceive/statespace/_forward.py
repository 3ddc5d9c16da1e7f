"""The filter, in square-root form (Amiri, Algorithms 1 and 2).

The state is x = mean + ξ @ W, with ξ white. One step makes this root triangular:

                   y        x′     ξ                    y   x′  ξ
    ξ         [ W Fᵀ Hᵀ   W Fᵀ     I ]      ε       [   S   K   E ]
    process   [  √Q Hᵀ     √Q      0 ]  ->  ξ′      [   0   W′  T ]
    sensors   [   √R        0      0 ]      ν       [   0   0   D ]

ε is the whitened innovation. The ξ columns are there only for the smoother, which gets
ξ = ε @ E + ξ′ @ T + ν @ D from them. The root depends on where the gaps are but not on the data,
so sequences with the same gaps share it, and it is left alone once it has settled.
"""

from typing import NamedTuple

import numpy as np

from apperceive.statespace._cholesky import factor, factor_thin, noted, wants_shortcut
from apperceive.statespace._flat import place_flat_rows, take_flat_rows
from apperceive.statespace._lanes import add_run, clear_run, copy_run, entry, section
from apperceive.statespace._products import LEFT_UPPER, add_row_product, gram, multiply
from apperceive.statespace._root import (
    ANY_FLAT,
    CALM,
    DIFFUSE_STEPS,
    ENTRIES,
    FAULT,
    PATIENCE,
    SPENT_FLAT,
    STEPS,
    Root,
    adopt,
    watch,
)
from apperceive.statespace._triangle import FLAT, PROPER, SKIPPED, WHOLE, Triangle, fold
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import kernel, routine

# Places in `Filter.levels`, and the faults.
CONSTANT, WEIGHT, LOG_NORMALISER, EXACT, RANK_OF_Q = range(5)
IMPOSSIBLE, NOT_FINITE, TOO_LARGE = 1, 2, 3

_ROUNDING = 1e-12  # With noiseless sensors, a deviation under this share of its terms is zero.
_CONTRADICTION = 1e-6
_LARGEST = 1e100


class Filter(NamedTuple):
    """A model ready for the kernel, and the state of its root."""

    maps: Floats  # (2, n, width): the first row of blocks over W, at the first step and later
    noises: Floats  # (2, width, width): the other rows, as a triangle
    bases: Floats  # (2, width, width): the covariances of those rows
    work: Triangle
    root: Root
    scratch: Floats  # (2, n, n)
    row: Floats  # (2, width): a sequence's means, and the reciprocals of the pivots
    counts: Indices
    levels: Floats


class Tables(NamedTuple):
    """What each distinct step leaves behind. A table that is not wanted has room for no entry."""

    covariances: Floats  # (n_entries, n, n), and not padded
    W: Floats
    T: Floats
    D: Floats
    flags: Array  # (n_entries, 2, n): unknown states; or else the flat rows of W and of D


@kernel
def set_floors(work: Triangle, root: Root, mapping: Floats, noise: Floats, stop: int) -> None:
    """Find how much variance rounding alone could leave in each column."""
    for j in range(stop):
        work.floors[j] = 0.0
        for i in range(j + 1):
            work.floors[j] += abs(noise[i, j])
    for k in range(len(root.matrix)):
        size = 0.0
        for i in range(k + 1):
            size += 0.0 if root.flat[i] else abs(root.matrix[i, k])
        for j in range(stop):
            work.floors[j] += size * abs(mapping[k, j])
    for j in range(stop):
        work.floors[j] = (_ROUNDING * work.floors[j]) ** 2


@section
def _fold_carefully(f: Filter, stage: int, n: int, offset: int) -> None:
    work, root, mapping, noise = f.work, f.root, f.maps[stage], f.noises[stage]
    width, both = len(work.roles), offset + len(root.matrix)
    last = width + n
    for j in range(width):
        copy_run(work.rows, j, j & -4, noise, j, j & -4, width - (j & -4))
    if f.levels[EXACT]:
        set_floors(work, root, mapping, noise, both)
    if f.counts[ANY_FLAT]:
        n_flat, r = take_flat_rows(work, root.matrix, root.flat, mapping, n), 0
        for i in range(n if width > both else 0):
            if root.flat[i]:
                work.flat[r, both + i] = work.bounds[r, both + i] = 1.0
                r += 1
        last = place_flat_rows(work, n_flat, last, offset, both)
    fold(work.rows, work.column, work.roles, work.floors, WHOLE, last)


@section
def _take_shortcut(f: Filter, stage: int, n: int, both: int, rank: int) -> bool:
    rows, column, roles = f.work.rows, f.work.column, f.work.roles
    width = len(roles)
    stop = both if rank < n else width
    done = factor(rows, f.bases[stage], roles, column, n, stop)
    if done and stop < width:
        done = factor_thin(rows, column, n, both, width, rank)
        if done:
            fold(rows, column, roles, f.work.floors, both, width + rank)
    return noted(f.counts, done)


@section
def _advance_root(f: Filter, n: int, m: int) -> None:
    work, root, counts, stage = f.work, f.root, f.counts, min(f.counts[STEPS], 1)
    rows, roles, width, offset = work.rows, work.roles, len(work.roles), (m + 3) & -4
    both = offset + len(root.matrix)
    for j in range(width):
        if roles[j] == FLAT:
            clear_run(rows, j, 0, j & -4)
            roles[j] = PROPER
    multiply(rows[width:], root.matrix, f.maps[stage], n, both, LEFT_UPPER)
    for i in range(n if width > both else 0):
        clear_run(rows, width + i, both, width)
        rows[width + i, both + i] = 1.0
    rank = stage * int(f.levels[RANK_OF_Q])  # of D: given x′, only the process noise hides ξ
    # For few states, reflections are the faster way if there are many sensors or D is singular.
    is_slower = m >= 24 * n or (width > both and rank < n < 14)
    never_forgets = width > both and rank == 0  # so the shortcut's rounding would build up
    allowed = not (counts[ANY_FLAT] or f.levels[EXACT] or is_slower or never_forgets)
    done = wants_shortcut(counts, allowed)
    if done:
        done = _take_shortcut(f, stage, n, both, rank)
    if not done:
        _fold_carefully(f, stage, n, offset)
    counts[ANY_FLAT] = adopt(root, work, offset, n)

    constant, counts[SPENT_FLAT] = 0.0, 0
    for j in range(m):
        counts[SPENT_FLAT] += roles[j] == FLAT
        if rows[j, j] != 0:
            constant -= np.log(rows[j, j]) + f.levels[LOG_NORMALISER]
            f.row[1, j] = 1 / rows[j, j]
    for i in range(n):
        constant += 0.0 * entry(root.matrix, i, i)  # NaN after an overflow
    f.levels[CONSTANT] = constant


@section
def _record(f: Filter, tables: Tables, n: int, m: int) -> None:
    root, rows, place = f.root, f.work.rows, f.counts[ENTRIES]
    side, offset, flags = len(root.matrix), (m + 3) & -4, tables.flags[place]
    f.counts[ENTRIES] += 1
    if len(tables.covariances):
        proper = f.scratch[0] if f.counts[ANY_FLAT] else root.matrix
        for j in range(n):
            flags[0, j] = False
        for i in range(n if f.counts[ANY_FLAT] else 0):
            for j in range(n):
                proper[i, j] = 0.0 if root.flat[i] else root.matrix[i, j]
                flags[0, j] |= root.flat[i] and root.matrix[i, j] != 0
        gram(tables.covariances[place], proper, f.scratch[1], True)
        return
    both = offset + side
    for i in range(side):
        copy_run(tables.W[place], i, 0, root.matrix, i, 0, side)
        flags[0, i] = root.flat[i]
    for i in range(side if len(tables.T) else 0):
        copy_run(tables.T[place], i, 0, rows, offset + i, both, side)
        copy_run(tables.D[place], i, 0, rows, both + i, both, side)
        flags[1, i] = f.work.roles[both + i] == FLAT


@routine
def _absorb(f: Filter, y: Floats, state: Floats, s: int, n: int) -> float:
    """Turn the predicted means in `f.row` into filtered ones; return the innovation's energy."""
    rows, roles, row = f.work.rows, f.work.roles, f.row
    width, m, energy = len(roles), len(y), 0.0
    for j in range(((m + 3) & -4) + n if f.counts[ANY_FLAT] + f.counts[SPENT_FLAT] else 0):
        if roles[j] == FLAT:  # The mean of a flat state is held at zero.
            add_run(row, 0, ((y[j] if j < m else 0.0) - row[0, j]) / rows[j, j], rows, j, 0, width)
    for j in range(m):
        if roles[j] != PROPER:
            continue
        surprise = y[j] - entry(row, 0, j)
        if entry(rows, j, j) != 0:
            surprise *= entry(row, 1, j)
            energy += surprise * surprise
            add_run(row, 0, surprise, rows, j, (j + 1) & -4, width)
            continue
        size = abs(y[j]) + np.sqrt(f.work.floors[j]) / _ROUNDING
        for i in range(n):
            size += abs(state[s, i] * f.maps[min(f.counts[STEPS], 1), i, j])
            size += abs(row[0, ((m + 3) & -4) + i] * f.maps[0, i, j])
        if abs(surprise) > _CONTRADICTION * size:
            f.counts[FAULT] = IMPOSSIBLE
    return energy


@kernel
def forward(
    f: Filter,
    tables: Tables,
    members: Indices,
    samples: Floats,
    drifts: Floats,
    state: Floats,
    means: Floats,
    index: Indices,
    log_likelihoods: Floats,
    start: int,
    stop: int,
    first_kept: int,
) -> int:
    """Filter the sequences `members`, which share their gaps; return the step that was reached.

    That is short of `stop` after a fault, or if the tables are full. `drifts[s, t]` is added to the
    state on its way into step t. `means[1]`, if there is one, receives ε @ E. Steps before
    `first_kept` leave nothing in the tables.
    """
    counts, roles, row = f.counts, f.work.roles, f.row
    n, m, width, side = means.shape[3], samples.shape[2], len(roles), len(f.root.matrix)
    offset = (m + 3) & -4
    for t in range(start, stop):
        for j in range(m):
            value = samples[members[0], t, j]
            missing = np.isnan(value)
            if abs(value) > _LARGEST:
                counts[FAULT] = TOO_LARGE
                return t
            if missing != (roles[j] == SKIPPED):
                clear_run(f.work.rows, j, 0, j & -4)
                roles[j], counts[CALM] = SKIPPED if missing else PROPER, -1
        moves = counts[CALM] < PATIENCE
        is_kept = t == first_kept or (moves and t > first_kept)
        if is_kept and counts[ENTRIES] == len(tables.flags):
            return t
        if moves:
            _advance_root(f, n, m)
            watch(f.root, n, counts)
        if is_kept:
            _record(f, tables, n, m)
        for s in members:
            clear_run(row, 0, 0, width)
            add_row_product(row, state, s, f.maps[min(counts[STEPS], 1)], n, offset + side)
            if len(drifts):
                add_row_product(row, drifts[s], t, f.maps[0], n, offset + side)
            energy = _absorb(f, samples[s, t], state, s, n)
            total = log_likelihoods[s] + f.levels[CONSTANT] - f.levels[WEIGHT] * energy
            log_likelihoods[s] = 0.0 if counts[SPENT_FLAT] else total
            copy_run(state, s, 0, row, 0, offset, side)
            for part in range(len(means)):
                mean = means[part, s, t]
                for i in range(n):
                    mean[i] = entry(row, 0, offset + part * side + i)
                    total += 0.0 * mean[i]
            index[s, t] = counts[ENTRIES] - 1
            if not np.isfinite(total):
                counts[FAULT] = NOT_FINITE
        if counts[FAULT]:
            return t
        counts[STEPS] += 1
        if counts[SPENT_FLAT]:
            counts[DIFFUSE_STEPS] = counts[STEPS]
    return stop
