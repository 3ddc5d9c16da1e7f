"""A network as flat arrays, which is how the kernels take it."""

from collections.abc import Iterable, Mapping
from itertools import pairwise, starmap

import numpy as np

from apperceive.bayesnet.errors import unknown_variable
from apperceive.bayesnet.variables import Node
from apperceive.support.checks import Indices


class Layout:
    """The variables numbered in order. Item `i` of a ragged array is `[start[i]:start[i + 1]]`.

    A variable's family is its parents and then itself. Each place in `family` is a slot.
    """

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        if not nodes:
            raise ValueError("The network is empty. Add a variable first.")
        self.nodes = list(nodes.values())
        self.index = index = {name: number for number, name in enumerate(nodes)}
        self.sizes = np.array([len(node.states) for node in self.nodes], np.int64)
        self.state_start = starts(self.sizes)
        self.states_of = list(starmap(slice, pairwise(self.state_start.tolist())))
        self.n_states = self.states_of[-1].stop
        self.kinds = np.array([node.kind for node in self.nodes], np.int64)
        self.family = np.array(
            [index[name] for node in self.nodes for name in (*node.parents, node.name)], np.int64
        )
        self.family_start = starts([len(node.parents) + 1 for node in self.nodes])
        self.values = np.concatenate([node.rows for node in self.nodes], axis=None)
        self.value_start = starts([node.rows.size for node in self.nodes])

    def number(self, name: str) -> int:
        """Return the number of the variable called `name`."""
        try:
            return self.index[name]
        except (KeyError, TypeError):
            raise unknown_variable(name, self.index) from None

    def parents(self, variable: int) -> Indices:
        """Return the numbers of a variable's parents."""
        return self.family[self.family_start[variable] : self.family_start[variable + 1] - 1]

    def ancestry(self, variables: Iterable[int]) -> list[int]:
        """Return `variables` and all their ancestors."""
        found = list(seen := set(variables))
        for variable in found:
            new = {self.index[name] for name in self.nodes[variable].parents} - seen
            seen |= new
            found += new
        return found


def starts(lengths: list[int] | Indices) -> Indices:
    """Return where each item of a ragged array starts, and where the last one ends."""
    result = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=result[1:], dtype=np.int64)
    return result
