"""Drawing cases from a network, parents first."""

from collections.abc import Mapping

import numpy as np

from apperceive.bayesnet.tables import FULL, NOISY_OR, WEIGHTED_SUM
from apperceive.bayesnet.variables import Node, parents_first
from apperceive.support.checks import Floats, Indices


def sample_states(
    nodes: Mapping[str, Node], n_samples: int, rng: np.random.Generator
) -> dict[str, Indices]:
    """Return the index of each variable's state in each case."""
    drawn: dict[str, Indices] = {}
    for name in parents_first(nodes):
        node = nodes[name]
        states = np.array([drawn[parent] for parent in node.parents], np.int64)
        sizes = np.array([len(nodes[parent].states) for parent in node.parents], np.int64)
        drawn[name] = _draw(_chances(node, states, sizes, n_samples), rng)
    return drawn


def _chances(node: Node, states: Indices, sizes: Indices, n_samples: int) -> Floats:
    """Return the node's distribution in each case, given its parents' states."""
    if node.kind == FULL:
        rows = np.ravel_multi_index(tuple(states), sizes) if node.parents else [0] * n_samples
        return node.rows[rows]
    own_rows = states + (sizes.cumsum() - sizes)[:, None]
    if node.kind == WEIGHTED_SUM:
        return np.asarray(sum(node.rows[rows] for rows in own_rows))
    absent = 1 - (node.kind - NOISY_OR)
    chance = (node.rows[0, absent] * node.rows[1 + own_rows, absent].prod(axis=0))[:, None]
    return np.where(np.arange(2) == absent, chance, 1 - chance)


def _draw(chances: Floats, rng: np.random.Generator) -> Indices:
    limits = chances.cumsum(axis=1)
    return (limits[:, :-1] <= rng.random((len(limits), 1)) * limits[:, -1:]).sum(axis=1)
