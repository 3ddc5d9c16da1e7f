"""Propagation on a junction tree.

Clique c eliminates its first variable; the others are its separator, and the clique of the second
is its parent. So a table is a matrix, with a row for each state of the first variable.
The inward pass leaves P(variable | separator, evidence) there, and the outward pass multiplies that
by the separator's posterior.
"""

import numpy as np

from apperceive.bayesnet._arrays import extremes, item
from apperceive.bayesnet._cliques import (
    FLOOR,
    Tree,
    Work,
    marginalise,
    multiply,
    rescale,
    sum_out,
    sum_out_logs,
)
from apperceive.bayesnet.evidence import SOFT
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import kernel, routine


@kernel
def arrange(tree: Tree, active: Array) -> tuple[int, int, int]:
    """Place the tables and hand each factor to a clique.

    Returns the entries in all tables, those in the largest, and the most states of a variable.
    """
    n_cliques, largest, most_states = len(tree.member_start) - 1, 1, 1
    tree.clique_of[:] = n_cliques
    tree.first_factor[:] = -1
    tree.table_start[0] = 0
    for c in range(n_cliques):
        size = 1
        for v in tree.members[item(tree.member_start, c)]:
            size, most_states = size * tree.sizes[v], max(most_states, tree.sizes[v])
        tree.table_start[c + 1] = tree.table_start[c] + size
        tree.clique_of[tree.members[item(tree.member_start, c)][0]] = c
        largest = max(largest, size)
    for factor in range(len(active)):
        if active[factor]:
            c = n_cliques
            for v in tree.scope[item(tree.scope_start, factor)]:
                c = min(c, tree.clique_of[v])
            tree.next_factor[factor], tree.first_factor[c] = tree.first_factor[c], factor
    return tree.table_start[n_cliques], largest, most_states


@routine
def _take_in(
    tree: Tree, work: Work, c: int, scope: Indices, values: Floats, least: float, logs: bool
) -> float:
    """Multiply clique c's table by `values`, whose least positive entry is `least`.

    Returns the logarithm of any scale taken out of the table, or NaN if it could underflow.
    """
    fresh, table = work.floors[c] == 0, work.tables[item(tree.table_start, c)]
    floor, largest = 1.0 if fresh else work.floors[c], 1.0
    if not logs and floor * least < FLOOR:
        if not fresh:
            floor, largest = rescale(table)
        if largest > 0 and floor * least < FLOOR:
            return np.nan
    work.floors[c] = 1.0 if logs else floor * least
    multiply(tree, work, c, scope, values, fresh, logs)
    return 0.0 if largest == 1 else np.log(largest)


@routine
def _take_factors(
    tree: Tree, work: Work, c: int, values: Floats, states: Indices, logs: bool
) -> float:
    """Take in a clique's factors at the observed states, and return as `_take_in` does."""
    log_scale, factor = 0.0, tree.first_factor[c]
    while factor >= 0 and log_scale > -np.inf:
        scope, offset = tree.scope[item(tree.scope_start, factor)], 0
        for v in scope:
            offset = offset * tree.sizes[v] + max(states[v], 0)
        own = values[item(tree.value_start, factor)]
        if c < len(work.floors):
            log_scale += _take_in(tree, work, c, scope, own[offset:], extremes(own)[0], logs)
        else:
            log_scale += own[offset] if logs else np.log(own[offset])
        factor = tree.next_factor[factor]
    return log_scale


@kernel
def collect(
    tree: Tree,
    work: Work,
    values: Floats,
    states: Indices,
    likelihoods: Floats,
    state_start: Indices,
    logs: bool,
) -> float:
    """Pass messages inwards, and return the logarithm of the probability of the evidence.

    `values` are the factors' tables. With `logs` they and the likelihoods are logarithms;
    without, the result is NaN as soon as a product could underflow.
    """
    log_total = 0.0
    work.floors[:] = 0.0
    for c in range(len(work.floors) + 1):
        if log_total > -np.inf:
            log_total += _take_factors(tree, work, c, values, states, logs)
        if c == len(work.floors) or not log_total > -np.inf:
            break
        clique = tree.members[item(tree.member_start, c)]
        table, size = work.tables[item(tree.table_start, c)], tree.sizes[clique[0]]
        if states[clique[0]] == SOFT:
            own = likelihoods[state_start[clique[0]] :][:size]
            log_total += _take_in(tree, work, c, clique[:1], own, extremes(own)[0], logs)
        message, least = work.message[: len(table) // size], 1.0
        if logs:
            log_total += sum_out_logs(table, message)
        else:
            sum_out(table, message)
            least, largest = rescale(message)
            log_total += np.log(largest)
        if not log_total > -np.inf:
            break
        if len(clique) > 1:
            parent = tree.clique_of[clique[1]]
            log_total += _take_in(tree, work, parent, clique[1:], message, least, logs)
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
        clique = tree.members[item(tree.member_start, c)]
        table, v = work.tables[item(tree.table_start, c)], clique[0]
        n = len(table) // tree.sizes[v]
        message = work.message[:n]
        if len(clique) > 1:
            marginalise(tree, work, tree.clique_of[clique[1]], clique[1:], message)
        else:
            message[0] = 1.0
        for state in range(tree.sizes[v]):
            row, total = table[state * n :], 0.0
            for j in range(n):
                row[j] *= message[j]
                total += row[j]
            if v + 1 < len(state_start):
                beliefs[state_start[v] + state] = min(total, 1.0)
