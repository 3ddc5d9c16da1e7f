"""A variable as users state it, and as a network holds it once checked."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any

from apperceive.bayesnet.errors import DefinitionError, suggestion
from apperceive.bayesnet.rows import States
from apperceive.bayesnet.tables import Table, checked_table
from apperceive.support.checks import Floats


@dataclass(frozen=True, eq=False)
class Variable:
    """A named variable, with the arguments of `Network.add`."""

    name: str
    states: Sequence[str] | int
    table: Table
    parents: Sequence[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Node(Variable):
    """A checked variable. Its `table` is a read-only copy; a full one has an axis a parent."""

    states: States
    parents: tuple[str, ...]
    kind: int
    rows: Floats

    def __repr__(self) -> str:
        return f"Variable({self.name!r}, {self.states}, ..., parents={self.parents})"


def checked_states(name: object, states: Any, taken: Container[str]) -> States:
    """Check a new variable's name, and return the names of its states."""
    if not isinstance(name, str) or not name:
        raise ValueError(f"A variable's name must be a string that is not empty; got {name!r}.")
    if name in taken:
        raise DefinitionError(f"{name!r} is defined twice.", name)
    if not _is_list(states):
        if not isinstance(states, Integral):
            raise DefinitionError(
                f"The states of {name!r} must be a list of names, or their number; got {states!r}.",
                name,
            )
        states = range(states)
    names = _distinct(states, "state", name)
    if not names or "" in names:
        raise DefinitionError(f"{name!r} needs at least one state, and a name for each.", name)
    return names


def checked_node(variable: Variable, states: States, known: Mapping[str, States]) -> Node:
    """Check a variable's parents and table, given its states and those of the other variables."""
    name, parents = variable.name, variable.parents
    if isinstance(parents, str):
        parents = (parents,)
    elif not _is_list(parents):
        raise DefinitionError(f"The parents of {name!r} must be a list; got {parents!r}.", name)
    parents, their_states = _distinct(parents, "parent", name), {}
    for parent in parents:
        if parent == name:
            raise _cycle([name, name])
        if parent not in known:
            raise DefinitionError(
                f"{name!r} has the parent {parent!r}, which is not defined. "
                + suggestion(parent, known),
                name,
            )
        their_states[parent] = known[parent]
    table, kind, rows = checked_table(variable.table, name, states, their_states)
    return Node(name=name, states=states, table=table, parents=parents, kind=kind, rows=rows)


def parents_first(nodes: Mapping[str, Node]) -> list[str]:
    """Return the names with every parent before its children; refuse a cycle."""
    placed: set[str] = set()
    for name, node in nodes.items():
        if placed.issuperset(node.parents):
            placed.add(name)
    if len(placed) == len(nodes):
        return list(nodes)
    try:
        return list(TopologicalSorter({n.name: n.parents for n in nodes.values()}).static_order())
    except CycleError as error:
        raise _cycle(error.args[1]) from None


def _cycle(names: Sequence[str]) -> DefinitionError:
    path = " -> ".join(names)
    return DefinitionError(f"The network has a cycle: {path}. Remove one of its links.", names[0])


def _is_list(items: object) -> bool:
    """Tell whether `items` can be names in an order. The first test is by far the quickest."""
    return isinstance(items, (tuple, list)) or (
        isinstance(items, Iterable) and not isinstance(items, (str, Set))
    )


def _distinct(items: Iterable[object], what: str, name: str) -> tuple[str, ...]:
    names = tuple(map(str, items))
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise DefinitionError(f"{name!r} lists the {what} {twice!r} twice.", name)
    return names
