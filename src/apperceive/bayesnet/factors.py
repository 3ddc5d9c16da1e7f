"""The joint distribution as a product of small tables.

A Noisy-OR or a weighted sum becomes a chain of hidden two-state variables, one for each parent,
so that its cost in a junction tree is linear in its parents.
"""

from dataclasses import dataclass

import numpy as np

from apperceive.bayesnet.evidence import FREE
from apperceive.bayesnet.layout import Layout, starts
from apperceive.bayesnet.tables import FULL, NOISY_OR, WEIGHTED_SUM
from apperceive.support.checks import Floats, Indices


@dataclass(frozen=True, eq=False)
class _Chain:
    fixed: Indices  # the state of each hidden variable, or FREE
    sweep: Floats
    scope: Indices
    scope_lengths: Indices
    values: Floats
    value_lengths: Indices


class Factors:
    """Each factor has a scope of variables and a table, in which the last one changes fastest.

    The first factors are the variables' own tables, of which only the full ones are `active`.
    `owner` is the variable whose table a factor stands for. With several chains, `sweep` places all
    variables in an order that advances along every chain at once, parent by parent.
    """

    def __init__(self, layout: Layout) -> None:
        self.sizes, self.owner = layout.sizes, np.arange(len(layout.sizes))
        self.scope, self.scope_start = layout.family, layout.family_start
        self.values, self.value_start = layout.values, layout.value_start
        self.active = layout.kinds == FULL
        self.hidden = self.owner[:0]  # the states of the chains' variables
        self.sweep: Floats | None = None
        self.absences: list[tuple[int, int, slice]] = []
        self.constants = [v for v, node in enumerate(layout.nodes) if len(node.states) == 1]
        if gates := [v for v, node in enumerate(layout.nodes) if node.kind != FULL]:
            self._add_chains(layout, gates)

    def states(self, observed: Indices) -> Indices:
        """Extend the states of the network's variables with all those that follow from them."""
        states = np.concatenate([observed, self.hidden])
        for variable in self.constants:
            states[variable] = 0
        for gate, absent, chain in self.absences:
            if states[gate] == absent:  # No cause has acted, so the parents stay independent.
                states[chain] = absent
        return states

    def _add_chains(self, layout: Layout, gates: list[int]) -> None:
        chains, first = [], len(self.sizes)
        for gate in gates:
            kind = layout.nodes[gate].kind
            chain = (_weighted_sum if kind == WEIGHTED_SUM else _noisy_or)(layout, gate, first)
            if kind >= NOISY_OR:
                own = slice(first, first + len(chain.fixed))
                self.absences.append((gate, 1 - (kind - NOISY_OR), own))
            chains.append(chain)
            first += len(chain.fixed)

        def joined(own: np.ndarray, field: str) -> np.ndarray:
            return np.concatenate([own, *(getattr(chain, field) for chain in chains)])

        owners = np.repeat(gates, [len(chain.scope_lengths) for chain in chains])
        self.owner = np.concatenate([self.owner, owners])
        self.active = np.concatenate([self.active, np.ones(len(owners), bool)])
        self.sizes = np.concatenate([self.sizes, np.full(first - len(self.sizes), 2)])
        if len(gates) > 1:
            self.sweep = joined(np.arange(len(layout.sizes)), "sweep")
        self.hidden = joined(self.hidden, "fixed")
        self.scope, self.values = joined(self.scope, "scope"), joined(self.values, "values")
        self.scope_start = starts(joined(np.diff(self.scope_start), "scope_lengths"))
        self.value_start = starts(joined(np.diff(self.value_start), "value_lengths"))


def _in_network_order(layout: Layout, gate: int, rows: Floats) -> tuple[Indices, Floats]:
    """Sort a gate's parents and their `rows`. Chains that cross one another need a huge tree."""
    parents = layout.parents(gate)
    return np.sort(parents), rows[parents.repeat(layout.sizes[parents]).argsort(kind="stable")]


def _weighted_sum(layout: Layout, gate: int, first: int) -> _Chain:
    """Let hidden variable i say whether one of the first i parents is the one that was picked."""
    parents, rows = _in_network_order(layout, gate, layout.nodes[gate].rows)
    hidden = first + np.arange(len(parents) + 1)
    fixed = np.full(len(hidden), FREE)
    fixed[[0, -1]] = 0, 1
    values = np.zeros((*rows.shape, 2, 2))
    values[..., 0, 0] = values[..., 1, 1] = 1
    values[..., 0, 1] = rows
    scope = np.column_stack([parents, np.full_like(parents, gate), hidden[:-1], hidden[1:]])
    value_lengths = 4 * rows.shape[1] * layout.sizes[parents]
    sweep = np.append(parents, gate) - 0.5
    return _Chain(
        fixed, sweep, scope.ravel(), np.full_like(parents, 4), values.ravel(), value_lengths
    )


def _noisy_or(layout: Layout, gate: int, first: int) -> _Chain:
    """Let hidden variable i be the effect of the leak and the first i parents."""
    node = layout.nodes[gate]
    parents, rows = _in_network_order(layout, gate, node.rows[1:])
    effects = np.append(first + np.arange(len(parents)), gate)
    present = node.kind - NOISY_OR
    values = np.zeros((2 * len(parents), 2, 2))
    values[:, present, present] = 1
    values[:, 1 - present] = rows
    return _Chain(
        np.full_like(parents, FREE),
        parents.astype(float) - 0.5,
        np.append(first, np.column_stack([parents, effects[:-1], effects[1:]])),
        np.append(1, np.full_like(parents, 3)),
        np.append(node.rows[0], values),
        np.append(2, np.full_like(parents, 8)),
    )
