"""The Rauch-Tung-Striebel smoother (Amiri, Algorithm 5), in the filter's white coordinates.

With x = mean + ξ @ W, the filter left ξ = ε @ E + ξ′ @ T + ν @ D between each step and the next.
Given all the data, ξ′ has a mean and a root Z′; so ξ has the root of Z′ T stacked on D. T is a
block of an orthogonal matrix, so errors never grow, and no covariance is inverted.
"""

from typing import NamedTuple

import numpy as np

from apperceive.statespace._cholesky import factor, noted, wants_shortcut
from apperceive.statespace._flat import map_flat_row, place_flat_rows, take_flat_rows
from apperceive.statespace._forward import Tables
from apperceive.statespace._lanes import add_run, clear_run, copy_run, entry, padded, section
from apperceive.statespace._products import (
    LEFT_LOWER,
    LEFT_UPPER,
    RIGHT_UPPER,
    UPPER_HALF,
    add_row_product,
    gram,
    multiply,
)
from apperceive.statespace._root import (
    ANY_FLAT,
    CALM,
    CAREFUL,
    ENTRIES,
    N_COUNTS,
    PATIENCE,
    Root,
    adopt,
    make_root,
    watch,
)
from apperceive.statespace._triangle import (
    FLAT,
    PROPER,
    SKIPPED,
    WHOLE,
    Triangle,
    fold,
    make_triangle,
    zeros,
)
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import kernel, routine


class Smoother(NamedTuple):
    """The root Z, and work space."""

    work: Triangle
    root: Root
    scratch: Floats  # (4, n, n); the first is Z W, the root of the latest smoothed state
    row: Floats  # (1, n)
    counts: Indices


def make_smoother(n: int) -> Smoother:
    """Return clean work space for n states."""
    side = padded(n)
    work = make_triangle(np.where(np.arange(side) < n, PROPER, SKIPPED), np.ones(side), side)
    counts = np.zeros(N_COUNTS, np.int64)
    return Smoother(work, make_root(n), zeros(4, side, side), np.zeros((1, side)), counts)


class Smoothed(NamedTuple):
    """What each distinct step leaves behind."""

    covariances: Floats  # (n_entries, n, n)
    lagged: Floats  # (n_entries, n, n): the covariance of the next state with this one
    flags: Array  # (n_entries, 1, n): unknown states


@routine
def _start_root(b: Smoother, flat: Array, n: int) -> None:
    b.counts[ANY_FLAT] = b.counts[CAREFUL] = 0
    for i in range(n):
        clear_run(b.root.matrix, i, 0, len(b.root.matrix))
        b.root.matrix[i, i], b.root.flat[i] = 1.0, flat[i]
        b.counts[ANY_FLAT] |= flat[i]


@section
def _fold_carefully(work: Triangle, D: Floats, flat: Array, n_flat: int, n: int) -> None:
    rows, side = work.rows, len(D)
    for i in range(n):
        copy_run(rows, i, 0, D, i, 0, side)
        if flat[i]:
            for j in range(side):
                work.flat[n_flat, j], work.bounds[n_flat, j] = D[i, j], abs(D[i, j])
            clear_run(rows, i, 0, side)
            n_flat += 1
    last = place_flat_rows(work, n_flat, side + n, side, side) if n_flat else side + n
    fold(rows, work.column, work.roles, work.floors, WHOLE, last)


@section
def _retreat_root(
    b: Smoother, T: Floats, D: Floats, flat: Array, W: Floats, upper: bool, lag: Floats
) -> None:
    work, root, rows, n, side = b.work, b.root, b.work.rows, len(lag), len(W)
    multiply(rows[side:], root.matrix, T, n, side, LEFT_UPPER)
    n_flat = take_flat_rows(work, root.matrix, root.flat, T, n)
    multiply(b.scratch[1], rows[side:], W, n, side, RIGHT_UPPER * upper)
    multiply(b.scratch[2], b.scratch[0].T, b.scratch[1], n, side, LEFT_LOWER * upper)
    for i in range(n):
        row = lag[i]
        for j in range(n):
            row[j] = entry(b.scratch[2], i, j)
        if work.roles[i] == FLAT:
            clear_run(rows, i, 0, side)
            work.roles[i] = PROPER
    done = wants_shortcut(b.counts, upper)
    if done:
        multiply(b.scratch[1], D.T, D, n, side, LEFT_LOWER + RIGHT_UPPER + UPPER_HALF)
        done = noted(b.counts, factor(rows, b.scratch[1], work.roles, work.column, n, side))
    if not done:
        _fold_carefully(work, D, flat, n_flat, n)
    b.counts[ANY_FLAT] = adopt(root, work, 0, n)


@section
def _record(b: Smoother, W: Floats, upper: bool, covariance: Floats, unknown: Array) -> None:
    n, side, state_root = len(covariance), len(W), b.scratch[0]
    multiply(state_root, b.root.matrix, W, n, side, LEFT_UPPER + RIGHT_UPPER * upper)
    for j in range(n):
        unknown[j] = False
    for i in range(n if b.counts[ANY_FLAT] else 0):
        if b.root.flat[i]:
            clear_run(state_root, i, 0, side)
            map_flat_row(b.work, i, b.root.matrix[i], W)
            for j in range(n):
                unknown[j] |= b.work.flat[i, j] != 0
    gram(covariance, state_root, b.scratch[3], upper)
    for j in range(n):  # Run back through a long first gap, a diffuse state can overflow.
        unknown[j] |= not covariance[j, j] < np.inf


@kernel
def backward(
    b: Smoother,
    filtered: Tables,
    tables: Smoothed,
    members: Indices,
    steps: Indices,
    state: Floats,
    means: Floats,
    index: Indices,
    start: int,
) -> int:
    """Smooth `means[0]` in place, from step `start` down; return the step that is to come next.

    That is -1 unless the tables are full. They fill from their end, from which `index` counts.
    `steps` gives each step's entry in `filtered`, and `state` holds each sequence's mean of ξ.
    """
    counts, row, n, side, end = b.counts, b.row, means.shape[3], len(b.root.matrix), len(steps) - 1
    for t in range(start, -1, -1):
        here, after = steps[t], steps[min(t + 1, end)]
        W, T, flat = filtered.W[here], filtered.T[after], filtered.flags
        if t == end or here != after:
            counts[CALM] = -1
        if counts[CALM] < PATIENCE:
            place, upper = len(tables.flags) - 1 - counts[ENTRIES], True
            if place < 0:
                return t
            for i in range(n):
                upper &= not (flat[here, 0, i] or flat[after, 0, i])
            if t == end:
                _start_root(b, flat[here, 0], n)
                tables.lagged[place].fill(0.0)
            else:
                D = filtered.D[after]
                _retreat_root(b, T, D, flat[after, 1], W, upper, tables.lagged[place])
            watch(b.root, n, counts)
            _record(b, W, upper, tables.covariances[place], tables.flags[place, 0])
            counts[ENTRIES] += 1
        for s in members:
            index[s, t] = -counts[ENTRIES]
            if t == end:
                clear_run(state, s, 0, side)
                continue
            clear_run(row, 0, 0, side)
            add_row_product(row, state, s, T, n, side)
            shift, mean = means[1, s, t + 1], means[0, s, t]
            for i in range(n):
                state[s, i] = entry(row, 0, i) + shift[i]
            for i in range(n if counts[ANY_FLAT] else 0):
                if b.work.roles[i] == FLAT:
                    add_run(state, s, -state[s, i], b.root.matrix, i, 0, side)
            clear_run(row, 0, 0, side)
            add_row_product(row, state, s, W, n, side)
            for i in range(n):
                mean[i] += entry(row, 0, i)
    return -1
