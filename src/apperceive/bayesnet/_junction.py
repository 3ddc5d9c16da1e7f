"""Propagation on a junction tree.

Clique c eliminates its first variable; the others are its separator, and the clique of the second
is its parent. So a table is a matrix, with a row for each state of the first variable.
The inward pass leaves P(variable | separator, evidence) there, and the outward pass multiplies that
by the separator's posterior.
"""

import math
from typing import NamedTuple

import numpy as np

from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel, routine

_FLOOR = 1e-290  # No product may fall below this, short of being zero.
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


@kernel
def arrange(tree: Tree, active: np.ndarray) -> int:
    """Place the tables and hand each factor to a clique. Return the size of the largest table."""
    n_cliques, largest = len(tree.member_start) - 1, 1
    tree.clique_of[:] = n_cliques
    tree.first_factor[:] = -1
    tree.table_start[0] = 0
    for c in range(n_cliques):
        size = 1
        for v in tree.members[_item(tree.member_start, c)]:
            size *= tree.sizes[v]
        tree.table_start[c + 1] = tree.table_start[c] + size
        tree.clique_of[tree.members[_item(tree.member_start, c)][0]] = c
        largest = max(largest, size)
    for factor in range(len(active)):
        if active[factor]:
            c = n_cliques
            for v in tree.scope[_item(tree.scope_start, factor)]:
                c = min(c, tree.clique_of[v])
            tree.next_factor[factor], tree.first_factor[c] = tree.first_factor[c], factor
    return largest


@routine
def _item(start: Indices, i: int) -> slice:
    return slice(start[i], start[i + 1])


@routine
def _extremes(values: Floats) -> tuple[float, float]:
    """Return the least positive value and the largest. Their bits compare in vectors."""
    least, largest = _u(0x7FE0000000000000), _u(0)
    for i in range(len(values)):
        bits = np.float64(values[i]).view(np.uint64) & _u(0x7FFFFFFFFFFFFFFF)
        least, largest = min(least, bits - _u(1)), max(largest, bits)
    return _u(least + _u(1)).view(np.float64), _u(largest).view(np.float64)


@routine
def _scale(values: Floats, factor: float) -> None:
    for i in range(len(values)):
        values[i] *= factor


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
    for v in tree.members[_item(tree.member_start, c)][::-1]:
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
def _multiply(
    tree: Tree, work: Work, c: int, scope: Indices, values: Floats, fresh: bool, logs: bool
) -> None:
    """Multiply clique c's table by `values`, or copy them into it if it is `fresh`."""
    n_outer, n_inner = _align(tree, work, c, scope)
    table, inner = work.tables[_item(tree.table_start, c)], work.inner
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
def _sum_out(table: Floats, message: Floats) -> None:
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
            row[j] /= max(message[j], _FLOOR)


@routine
def _sum_out_logs(table: Floats, message: Floats) -> float:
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
def _observed_offset(tree: Tree, scope: Indices, states: Indices) -> int:
    offset = 0
    for v in scope:
        offset = offset * tree.sizes[v] + max(states[v], 0)
    return offset


@kernel
def collect(
    tree: Tree,
    work: Work,
    values: Floats,
    states: Indices,
    likelihoods: Floats,
    likelihood_start: Indices,
    logs: bool,
) -> float:
    """Pass messages inwards, and return the logarithm of the probability of the evidence.

    `values` are the factors' tables. With `logs` they and the likelihoods are logarithms;
    without, the result is NaN as soon as a product could underflow.
    """
    n_cliques, log_total = len(work.floors), 0.0
    work.floors[:] = 0.0
    for c in range(n_cliques + 1):
        factor = tree.first_factor[c]
        clique = tree.members[tree.member_start[c] : tree.member_start[min(c + 1, n_cliques)]]
        soft = c < n_cliques and likelihood_start[clique[0]] >= 0
        sent = c == n_cliques
        # The clique takes in its factors and its evidence; then its parent takes in its message.
        while factor >= 0 or not sent:
            target, least = c, 1.0
            if factor >= 0:
                scope = tree.scope[_item(tree.scope_start, factor)]
                source = values[_item(tree.value_start, factor)]
                least = _extremes(source)[0]
                source = source[_observed_offset(tree, scope, states) :]
                factor = tree.next_factor[factor]
                if c == n_cliques:
                    log_total += source[0] if logs else np.log(source[0])
                    continue
            elif soft:
                scope, soft = clique[:1], False
                source = likelihoods[likelihood_start[clique[0]] :][: tree.sizes[clique[0]]]
                least = _extremes(source)[0]
            else:
                scope, sent, table = clique[1:], True, work.tables[_item(tree.table_start, c)]
                source = work.message[: len(table) // tree.sizes[clique[0]]]
                if logs:
                    log_total += _sum_out_logs(table, source)
                else:
                    _sum_out(table, source)
                    least, largest = _extremes(source)
                    log_total += np.log(largest)
                    least /= largest
                    _scale(source, 1 / largest)
                if log_total == -np.inf:
                    return log_total
                if len(scope) == 0:
                    continue
                target = tree.clique_of[scope[0]]

            fresh = work.floors[target] == 0
            floor = 1.0 if fresh or logs else work.floors[target]
            if not logs and not fresh and floor * least < _FLOOR:
                floor, largest = _extremes(work.tables[_item(tree.table_start, target)])
                if largest == 0:
                    return -np.inf
                _scale(work.tables[_item(tree.table_start, target)], 1 / largest)
                floor /= largest
                log_total += np.log(largest)
            if not logs and floor * least < _FLOOR:
                return np.nan
            work.floors[target] = 1.0 if logs else floor * least
            _multiply(tree, work, target, scope, source, fresh, logs)
    return log_total


@kernel
def distribute(
    tree: Tree, work: Work, states: Indices, state_start: Indices, beliefs: Floats
) -> None:
    """Pass messages outwards, and write the belief of each variable that `state_start` places."""
    for v in range(len(state_start) - 1):
        if states[v] >= 0:
            beliefs[state_start[v] + states[v]] = 1.0
    for c in range(len(work.floors) - 1, -1, -1):
        clique, table = (
            tree.members[_item(tree.member_start, c)],
            work.tables[_item(tree.table_start, c)],
        )
        v = clique[0]
        n = len(table) // tree.sizes[v]
        message = work.message[:n]
        message[:] = 0.0 if len(clique) > 1 else 1.0
        if len(clique) > 1:
            parent = tree.clique_of[clique[1]]
            n_outer, n_inner = _align(tree, work, parent, clique[1:])
            for i in range(n_outer):
                row, sums = (
                    work.tables[_item(tree.table_start, parent)][i * n_inner :],
                    message[work.outer[i] :],
                )
                for j in range(n_inner):
                    sums[_u(work.inner[j])] += row[j]
        for state in range(tree.sizes[v]):
            row, total = table[state * n :], 0.0
            for j in range(n):
                row[j] *= message[j]
                total += row[j]
            if v + 1 < len(state_start):
                beliefs[state_start[v] + state] = min(total, 1.0)
