"""Arithmetic on the tables of a junction tree."""

import math
from typing import NamedTuple

import numpy as np

from apperceive.bayesnet._arrays import extremes, item
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import routine

FLOOR = 1e-290  # No product may fall below this, short of being zero.
_u = np.uint64  # Unsigned indices spare the test for negative ones.


class Tree(NamedTuple):
    """The cliques, in their order of elimination, and the factors that each one takes in."""

    sizes: Indices
    members: Indices
    member_start: Indices
    table_start: Indices
    clique_of: Indices  # for each variable
    first_factor: Indices  # for each clique, and last for the factors with no free variable
    next_factor: Indices
    scope: Indices
    scope_start: Indices
    values: Floats
    value_start: Indices


class Work(NamedTuple):
    """The work space of a query."""

    tables: Floats
    message: Floats
    floors: Floats  # a lower bound on each table's positive entries; zero until it is written
    strides: Indices  # zero between uses
    inner: Indices
    outer: Indices


@routine
def rescale(values: Floats) -> tuple[float, float]:
    """Divide by the largest value. Return the least positive one that is left, and the divisor."""
    least, largest = extremes(values)
    if largest == 0:
        return 1.0, 0.0
    for i in range(len(values)):
        values[i] /= largest
    return least / largest, largest


@routine
def _align(tree: Tree, work: Work, c: int, scope: Indices) -> tuple[int, int]:
    """Map entry (i, j) of clique c's table to `outer[i] + inner[j]` of a table over `scope`."""
    stride = 1
    for v in scope[::-1]:
        work.strides[v] = stride
        stride *= tree.sizes[v]
    size = tree.table_start[c + 1] - tree.table_start[c]
    n_outer = n_inner = 1
    work.outer[0] = work.inner[0] = 0
    for v in tree.members[item(tree.member_start, c)][::-1]:
        is_inner = n_inner * n_inner < 4 * size
        offsets, n = (work.inner, n_inner) if is_inner else (work.outer, n_outer)
        for state in range(1, tree.sizes[v]):
            step = state * work.strides[v]
            for i in range(n):
                offsets[_u(state * n + i)] = offsets[_u(i)] + step
        n_inner *= tree.sizes[v] if is_inner else 1
        n_outer *= 1 if is_inner else tree.sizes[v]
    for v in scope:
        work.strides[v] = 0
    return n_outer, n_inner


@routine
def multiply(
    tree: Tree, work: Work, c: int, scope: Indices, values: Floats, fresh: bool, logs: bool
) -> None:
    """Multiply clique c's table by `values`, or copy them into it if it is `fresh`."""
    n_outer, n_inner = _align(tree, work, c, scope)
    table, inner = work.tables[item(tree.table_start, c)], work.inner
    for i in range(n_outer):
        row, source = table[i * n_inner :], values[work.outer[i] :]
        if fresh:
            for j in range(n_inner):
                row[j] = source[_u(inner[j])]
        elif logs:
            for j in range(n_inner):
                row[j] += source[_u(inner[j])]
        else:
            for j in range(n_inner):
                row[j] *= source[_u(inner[j])]


@routine
def sum_out(table: Floats, message: Floats) -> None:
    """Sum the table's rows into `message`, and divide them by it."""
    n = len(message)
    message[:] = 0.0
    for start in range(0, len(table), n):
        row = table[start:]
        for j in range(n):
            message[j] += row[j]
    for start in range(0, len(table), n):
        row = table[start:]
        for j in range(n):
            row[j] /= max(message[j], FLOOR)


@routine
def sum_out_logs(table: Floats, message: Floats) -> float:
    """Do the same with logarithms. Leave probabilities in the table; return the message's scale."""
    n, top = len(message), -np.inf
    for j in range(n):
        message[j] = -np.inf
        for i in range(j, len(table), n):
            message[j] = np.logaddexp(message[j], table[i])
        for i in range(j, len(table), n):
            table[i] = math.exp(table[i] - message[j]) if table[i] > -np.inf else 0.0
        top = max(top, message[j])
    for j in range(n):
        message[j] -= top
    return top


@routine
def marginalise(tree: Tree, work: Work, c: int, scope: Indices, out: Floats) -> None:
    """Sum clique c's table down to one over `scope`."""
    n_outer, n_inner = _align(tree, work, c, scope)
    table, inner = work.tables[item(tree.table_start, c)], work.inner
    out[:] = 0.0
    for i in range(n_outer):
        row, sums = table[i * n_inner :], out[work.outer[i] :]
        for j in range(n_inner):
            sums[_u(inner[j])] += row[j]
