"""Greedy elimination of a graph's vertices, which leaves the cliques of a junction tree.

A vertex's fill is the weight of the edges that its elimination would add. It is kept up to date
edge by edge, so a hub with thousands of neighbours costs no more than they do.
"""

import math
from typing import NamedTuple

import numpy as np

from apperceive.bayesnet._arrays import item
from apperceive.support.checks import Array, Floats, Indices
from apperceive.support.jit import kernel, routine

NO_ROOM = -1.0

# Rows of Graph.vertex, then of Graph.measure, then the places in Graph.tally.
_HEAD, _DEGREE, _RANK, _MARK, _TOUCHED = range(5)
_WEIGHT, _OWN_BITS, _NOISE, _FILL, _AROUND, _BITS, _SCORE = range(7)
_N_ARCS, _N_TOUCHED, _WORK = range(3)


class Graph(NamedTuple):
    """The work space of `eliminate`."""

    vertex: Indices
    measure: Floats
    arcs: Indices  # linked lists of neighbours: the vertex, and the next arc
    keys: Indices  # a hash set of the edges
    winners: Indices  # a tournament for the lowest score
    tally: Indices


def empty_graph(n_vertices: int, max_edges: int) -> Graph:
    """Allocate the work space."""
    return Graph(
        np.empty((5, n_vertices), np.int64),
        np.empty((7, n_vertices)),
        np.empty((2 * max_edges, 2), np.int64),
        np.empty(2 << max_edges.bit_length(), np.int64),
        np.empty(2 * n_vertices, np.int64),
        np.empty(3, np.int64),
    )


@routine
def _place(graph: Graph, a: int, b: int) -> int:
    """Return where the edge is in the hash set, or else the empty place where it would go."""
    key, mask = (min(a, b) << 32) + max(a, b), len(graph.keys) - 1
    place = key * 0x2545F4914F6CDD1D >> 36 & mask
    while graph.keys[place] != key and graph.keys[place] >= 0:
        place = (place + 1) & mask
    return place


@routine
def _touch(graph: Graph, v: int) -> None:
    if not graph.vertex[_MARK, v]:
        graph.vertex[_MARK, v] = 1
        graph.vertex[_TOUCHED, graph.tally[_N_TOUCHED]] = v
        graph.tally[_N_TOUCHED] += 1


@routine
def _join(graph: Graph, a: int, b: int) -> bool:
    """Add an edge, unless it is there. Return False if there is no room for it."""
    vertex, measure, arcs = graph.vertex, graph.measure, graph.arcs
    weights, bits, place = measure[_WEIGHT], measure[_OWN_BITS], _place(graph, a, b)
    graph.tally[_WORK] += 1
    if graph.keys[place] >= 0:
        return True
    if graph.tally[_N_ARCS] == len(arcs):
        return False
    if vertex[_DEGREE, a] > vertex[_DEGREE, b]:
        a, b = b, a
    graph.tally[_WORK] += vertex[_DEGREE, a]
    shared, arc = 0.0, vertex[_HEAD, a]
    while arc >= 0:
        c, after = arcs[arc, 0], arcs[arc, 1]
        while after >= 0 and vertex[_RANK, arcs[after, 0]] >= 0:  # Unlink what is eliminated.
            after = arcs[after, 1]
        arcs[arc, 1] = after
        arc = after
        if vertex[_RANK, c] < 0 and graph.keys[_place(graph, b, c)] >= 0:
            shared += weights[c]
            measure[_FILL, c] -= weights[a] * weights[b]
            _touch(graph, c)
    graph.keys[place] = (min(a, b) << 32) + max(a, b)
    for _ in range(2):
        measure[_FILL, a] += weights[b] * (measure[_AROUND, a] - shared)
        measure[_AROUND, a] += weights[b]
        measure[_BITS, a] += bits[b]
        arc = graph.tally[_N_ARCS]
        arcs[arc, 0], arcs[arc, 1] = b, vertex[_HEAD, a]
        vertex[_HEAD, a] = arc
        vertex[_DEGREE, a] += 1
        graph.tally[_N_ARCS] += 1
        a, b = b, a
    return True


@routine
def _join_all(graph: Graph, members: Indices) -> bool:
    for i in range(len(members)):
        for j in range(i):
            if not _join(graph, members[i], members[j]):
                return False
    return True


@routine
def _rescore(graph: Graph, size_share: float) -> None:
    """Score the touched vertices anew, and replay their matches."""
    vertex, measure, winners = graph.vertex, graph.measure, graph.winners
    for i in range(graph.tally[_N_TOUCHED]):
        v = vertex[_TOUCHED, i]
        vertex[_MARK, v] = 0
        if vertex[_RANK, v] >= 0:
            measure[_SCORE, v] = np.inf
        elif measure[_FILL, v] < 0.5:
            measure[_SCORE, v] = -1.0
        else:
            fill = (1 - size_share) * math.log2(measure[_FILL, v])
            measure[_SCORE, v] = fill + size_share * measure[_BITS, v] + measure[_NOISE, v]
        match = (len(winners) // 2 + v) // 2
        while match:
            left, right, before = winners[2 * match], winners[2 * match + 1], winners[match]
            winners[match] = left if measure[_SCORE, left] <= measure[_SCORE, right] else right
            if winners[match] == before and before != v:
                break
            match //= 2
    graph.tally[_N_TOUCHED] = 0


@routine
def _reset(graph: Graph, free: Array, sizes: Indices, weighted: bool, noise: Floats) -> None:
    n = len(free)
    graph.keys[:] = -1
    graph.tally[:] = 0
    for v in range(n):
        graph.vertex[_HEAD, v], graph.vertex[_RANK, v] = -1, -1 if free[v] else n
        graph.vertex[_DEGREE, v] = graph.vertex[_MARK, v] = 0
        graph.measure[_FILL, v] = graph.measure[_AROUND, v] = 0.0
        graph.measure[_BITS, v] = graph.measure[_OWN_BITS, v] = math.log2(sizes[v])
        graph.measure[_WEIGHT, v], graph.measure[_SCORE, v] = sizes[v] if weighted else 1, np.inf
        graph.measure[_NOISE, v] = noise[v] if len(noise) else 0.0
        graph.winners[n + v] = v
        _touch(graph, v)
    for match in range(n - 1, 0, -1):
        graph.winners[match] = graph.winners[2 * match]


@routine
def _remove(graph: Graph, clique: Indices) -> None:
    """Take out the first vertex of `clique`, whose other vertices are all its neighbours."""
    v, measure = clique[0], graph.measure
    weights, bits = measure[_WEIGHT], measure[_OWN_BITS]
    for a in clique[1:]:
        outside = measure[_AROUND, a] - weights[v] - (measure[_AROUND, v] - weights[a])
        measure[_FILL, a] -= weights[v] * outside
        measure[_AROUND, a] -= weights[v]
        measure[_BITS, a] -= bits[v]
        graph.vertex[_DEGREE, a] -= 1
        _touch(graph, a)
    _touch(graph, v)


@routine
def _sort_by_rank(clique: Indices, rank: Indices) -> None:
    for i in range(2, len(clique)):
        while rank[clique[i]] < rank[clique[i - 1]]:
            clique[i], clique[i - 1] = clique[i - 1], clique[i]
            i -= 1


@kernel
def eliminate(
    graph: Graph,
    scope: Indices,
    scope_start: Indices,
    active: Array,
    free: Array,
    sizes: Indices,
    weighted: bool,
    size_share: float,
    noise: Floats,
    max_entries: float,
    members: Indices,
    member_start: Indices,
) -> tuple[float, int]:
    """Eliminate the free variables of the active factors, and write one clique for each.

    The lowest score goes first: a mix of a vertex's fill, `weighted` by states or not, with the
    size of its clique, plus any `noise`. A clique lists its variables in that order.

    Returns the entries in all cliques (infinity once they pass `max_entries`, or NO_ROOM if `graph`
    is too small), and the number of edges that were looked up.
    """
    _reset(graph, free, sizes, weighted, noise)
    rank, n_factors, total = graph.vertex[_RANK], len(active), 0.0
    member_start[0] = 0
    # A factor's scope and an eliminated vertex's neighbours both become fully connected.
    for step in range(-n_factors, len(member_start) - 1):
        first = end = member_start[max(step, 0)]
        if step < 0:
            factor = step + n_factors
            for v in scope[item(scope_start, factor)]:
                if active[factor] and free[v]:
                    members[end] = v
                    end += 1
        else:
            _rescore(graph, size_share)
            members[first] = v = graph.winners[1]
            total += 2.0 ** graph.measure[_BITS, v]
            if total > max_entries:
                return np.inf, graph.tally[_WORK]
            first = end = first + 1
            arc = graph.vertex[_HEAD, v]
            while arc >= 0:
                if rank[graph.arcs[arc, 0]] < 0:
                    members[end] = graph.arcs[arc, 0]
                    end += 1
                arc = graph.arcs[arc, 1]
        needed = step < 0 or graph.measure[_FILL, members[first - 1]] > 0.5
        if needed and not _join_all(graph, members[first:end]):
            return NO_ROOM, 0
        if step >= 0:
            rank[members[first - 1]], member_start[step + 1] = step, end
            _remove(graph, members[first - 1 : end])
    for step in range(len(member_start) - 1):
        _sort_by_rank(members[item(member_start, step)], rank)
    return total, graph.tally[_WORK]
