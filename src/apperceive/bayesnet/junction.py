"""Exact marginals: the search for a small junction tree, and the queries on it."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from apperceive.bayesnet import _elimination, _junction
from apperceive.bayesnet._cliques import Tree, Work
from apperceive.bayesnet.errors import TreeTooLargeError
from apperceive.bayesnet.evidence import Findings
from apperceive.bayesnet.factors import Factors
from apperceive.bayesnet.layout import Layout
from apperceive.support.checks import Array, Floats, Indices

MEMORY_LIMIT = 4e9  # bytes

_KEPT_TREES = 16
_HOPELESS = 1e12  # bytes; a larger tree is not measured, unless the limit allows it
_MAX_BYTES = 1e15

# The search counts its lookups of an edge, and stops once it has cost a fraction of one query.
_ENTRIES_PER_LOOKUP, _LOOKUPS_PER_TRY = 16, 2000
_FEW_LOOKUPS, _MAX_LOOKUPS = 2e6, 1e7  # without a tree so far, and with one
_OVERRULING = 1000  # more than any vertex's own score


class _Compiled(NamedTuple):
    tree: Tree
    n_entries: int
    largest: int  # entries in the largest clique
    most_states: int

    @property
    def n_bytes(self) -> int:
        return 8 * (self.n_entries + self.largest // 2)


class ExactEngine:
    """Answers queries on one network. It keeps a tree for each recent set of observed variables.

    Observed variables are left out of the tree, which cuts the loops through them.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.factors = layout, Factors(layout)
        self.trees: dict[bytes, _Compiled] = {}

    def infer(
        self, findings: Findings, wanted: list[int] | None, memory_limit: float
    ) -> tuple[Floats, float]:
        """Return the beliefs of at least the `wanted` variables, and log P(evidence)."""
        states = self.factors.states(findings.states)
        free, active = states < 0, self.factors.active
        if wanted is not None:  # What is no ancestor of the query sums to one, and drops out.
            relevant = np.zeros(len(self.layout.sizes), bool)
            observed = map(self.layout.number, findings.given)
            relevant[self.layout.ancestry([*wanted, *observed])] = True
            active = active & relevant[self.factors.owner]
            in_use = self.factors.scope[active.repeat(np.diff(self.factors.scope_start))]
            free &= np.bincount(in_use, minlength=len(free)) > 0
        beliefs, log_evidence = self._query(
            self._tree(free, active, memory_limit), states, findings.likelihoods
        )
        if log_evidence == -math.inf:
            raise findings.impossible()
        return beliefs, log_evidence + findings.log_scale if findings.given else 0.0

    def _tree(self, free: Array, active: Array, memory_limit: float) -> _Compiled:
        key = free.tobytes() + active.tobytes()
        compiled = self.trees.get(key) or _compile(self.factors, free, active, memory_limit)
        if compiled.n_bytes > memory_limit:
            raise _too_large(_in_words(compiled.n_bytes), memory_limit)
        if key not in self.trees:  # A new dict, so that other threads need no lock.
            self.trees = dict([*self.trees.items(), (key, compiled)][-_KEPT_TREES:])
        return compiled

    def _query(self, compiled: _Compiled, states: Indices, soft: Floats) -> tuple[Floats, float]:
        tree, work, start = compiled.tree, _work_space(compiled), self.layout.state_start
        log_evidence = _junction.collect(tree, work, tree.values, states, soft, start, False)
        if math.isnan(log_evidence):  # Ratios beyond the range of floating point need logarithms.
            with np.errstate(divide="ignore"):
                values, soft = np.log(tree.values), np.log(soft)
            log_evidence = _junction.collect(tree, work, values, states, soft, start, True)
        beliefs = np.zeros(len(soft))
        if log_evidence > -math.inf:
            _junction.distribute(tree, work, states, start, beliefs)
        return beliefs, log_evidence


def _work_space(compiled: _Compiled) -> Work:
    tree = compiled.tree
    root = 2 * math.isqrt(compiled.largest) + 2
    return Work(
        tables=np.empty(compiled.n_entries),
        message=np.empty(compiled.largest // 2),
        floors=np.empty(len(tree.member_start) - 1),
        strides=np.zeros(len(tree.sizes), np.int64),
        inner=np.empty(min(compiled.largest, root * compiled.most_states), np.int64),
        outer=np.empty(root, np.int64),
    )


def _compile(factors: Factors, free: Array, active: Array, memory_limit: float) -> _Compiled:
    members, member_start = _search(factors, free, active, memory_limit)
    tree = Tree(
        sizes=factors.sizes,
        members=members,
        member_start=member_start,
        table_start=np.empty(len(member_start), np.int64),
        clique_of=np.empty(len(free), np.int64),
        first_factor=np.empty(len(member_start), np.int64),
        next_factor=np.empty(len(active), np.int64),
        scope=factors.scope,
        scope_start=factors.scope_start,
        values=factors.values,
        value_start=factors.value_start,
    )
    return _Compiled(tree, *_junction.arrange(tree, active))


def _search(
    factors: Factors, free: Array, active: Array, memory_limit: float
) -> tuple[Indices, Indices]:
    """Try orders of elimination for as long as that pays, and return the best one's cliques."""
    n, graph_of = len(free), (factors.scope, factors.scope_start, active, free, factors.sizes)
    hopeless = min(max(memory_limit, _HOPELESS), _MAX_BYTES)
    best, fewest, n_free = None, hopeless / 8, free.tobytes().count(1)
    max_edges, lookups, rules = 2 * len(factors.scope), 0, _rules(n)
    # Gates that share parents form a grid, on which a sweep beats any greedy order.
    sweep = None if factors.sweep is None else (False, 0.01, _OVERRULING * factors.sweep)
    rule = sweep or next(rules)
    while lookups <= (min(fewest / _ENTRIES_PER_LOOKUP, _MAX_LOOKUPS) if best else _FEW_LOOKUPS):
        graph = _elimination.empty_graph(n, max_edges)
        cliques = np.empty(n + max_edges, np.int64), np.empty(n_free + 1, np.int64)
        n_entries, work = _elimination.eliminate(graph, *graph_of, *rule, fewest, *cliques)
        if n_entries == _elimination.NO_ROOM:
            max_edges *= 4
            continue
        if n_entries < fewest:
            best, fewest = cliques, n_entries
        if rule is not sweep:
            lookups += work + 10 * n + _LOOKUPS_PER_TRY
        rule = next(rules)
    if best is None:
        raise _too_large(f"more than {_in_words(hopeless)}", memory_limit)
    return best


def _rules(n: int) -> Iterator[tuple[bool, float, Floats]]:
    """Yield ways to score `n` vertices: three plain ones, then noisy ones without end."""
    rules = [(True, 0.01), (False, 0.01), (True, 0.3), (True, 0.9)]
    for rule in rules[:3]:
        yield *rule, np.empty(0)
    rng = np.random.default_rng(0)
    for rule in itertools.cycle(rules):
        yield *rule, rng.random(n) * rng.choice([0.1, 0.5, 1.5])


def _in_words(n_bytes: float) -> str:
    n_bytes = float(f"{n_bytes:.3g}")
    power = min(max(int(math.log10(n_bytes)) // 3, 0), 5)
    return f"{n_bytes / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def _too_large(size: str, memory_limit: float) -> TreeTooLargeError:
    return TreeTooLargeError(
        f"Exact inference needs a junction tree of {size}, and the memory limit is "
        f"{_in_words(memory_limit)}. Raise the limit, ask for fewer variables, or approximate by "
        "loopy belief propagation (`Network.propagate`, or `--method loopy`)."
    )
