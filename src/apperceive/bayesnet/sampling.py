"""Drawing cases from a network, parents first."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from apperceive.bayesnet.tables import FULL, NOISY_OR, WEIGHTED_SUM
from apperceive.bayesnet.variables import Node, parents_first
from apperceive.support.checks import Array, Floats

if TYPE_CHECKING:
    import pandas as pd


def sample_cases(
    nodes: Mapping[str, Node], n_samples: int, rng: np.random.Generator
) -> "pd.DataFrame":
    """Return a row for each case, and a categorical column for each variable."""
    import pandas as pd

    drawn: dict[str, Array] = {}
    for name in parents_first(nodes):
        node = nodes[name]
        limits = _limits(node, [(drawn[p], len(nodes[p].states)) for p in node.parents])
        passed = limits[:-1] <= rng.random(n_samples) * limits[-1]
        drawn[name] = passed.sum(axis=0, dtype=np.min_scalar_type(-len(node.states)))
    kinds = {own: pd.CategoricalDtype(own) for own in {node.states for node in nodes.values()}}
    columns = {
        name: pd.Categorical.from_codes(drawn[name], dtype=kinds[node.states], validate=False)
        for name, node in nodes.items()
    }
    return pd.DataFrame(columns, copy=False)


def _limits(node: Node, parents: list[tuple[Array, int]]) -> Floats:
    """Return the (n_states, n_cases) running sums of the node's chances.

    `parents` holds each parent's state in each case, and its number of states.
    """
    if node.kind == FULL:
        rows = np.zeros(1, np.int64)
        for states, size in parents:
            rows = rows * size + states
        return node.rows.cumsum(axis=1).T.take(rows, axis=1)
    first = int(node.kind >= NOISY_OR)
    blocks = np.split(node.rows[first:].T, np.cumsum([size for _, size in parents[:-1]]), axis=1)
    parts = (block.take(states, axis=1) for block, (states, _) in zip(blocks, parents, strict=True))
    if node.kind == WEIGHTED_SUM:
        return np.cumsum(sum(parts), axis=0)
    absent = 1 - (node.kind - NOISY_OR)
    chance = node.rows[0, absent] * math.prod(part[absent] for part in parts)
    return np.array([1 - chance if absent else chance, np.ones_like(chance)])
