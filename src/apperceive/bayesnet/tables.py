"""The three kinds of conditional probability table, each stored as one matrix of rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from apperceive.bayesnet.errors import DefinitionError, listed, unknown_variable
from apperceive.bayesnet.rows import (
    Parents,
    States,
    as_weights,
    condition,
    full_table,
    in_order,
    normalise,
    row_of,
)
from apperceive.support.checks import Floats

# What a row stands for. FULL: a combination of the parents' states, the last parent changing
# fastest. WEIGHTED_SUM: one state of one parent, times that parent's weight. NOISY_OR: the leak,
# then one state of one parent acting alone; its kind adds the index of the state "present".
FULL, WEIGHTED_SUM, NOISY_OR = 0, 1, 2

_PRESENT = {"1", "active", "on", "positive", "present", "t", "true", "y", "yes"}
_ABSENT = {"-1", "0", "absent", "f", "false", "inactive", "n", "negative", "no", "none", "off"}


@dataclass(frozen=True, eq=False)
class NoisyOr:
    """Independent causes: P(absent | parents) = (1 − leak) Π (1 − strength), over those present.

    The variable and its parents have two states each.

    Parameters
    ----------
    strengths : (n_parents,), or a mapping from each parent's name
        The chance that each parent, when present, brings the effect about.
    leak : float
        The chance of the effect when no parent is present.
    present : mapping from a variable's name to a state, optional
        The state that counts as present, where names such as yes, true, on or 1 do not show it.
    """

    strengths: ArrayLike | Mapping[str, float]
    leak: float = 0.0
    present: Mapping[str, str] | None = None


@dataclass(frozen=True, eq=False)
class WeightedSum:
    """Das's mixture of one table for each parent: P(x | u₁, ..., uₙ) = Σ wᵢ P(x | uᵢ).

    Parameters
    ----------
    tables : one (n_parent_states, n_states) array a parent, in order or by the parent's name
    weights : (n_parents,), or a mapping from each parent's name, optional
        Relative: they are divided by their sum. Equal by default.
    """

    tables: Sequence[ArrayLike] | Floats | Mapping[str, ArrayLike]
    weights: ArrayLike | Mapping[str, float] | None = None


Table: TypeAlias = ArrayLike | Mapping[Any, ArrayLike] | NoisyOr | WeightedSum
Checked: TypeAlias = tuple[Table, int, Floats]  # a read-only copy, its kind and its rows


def checked_table(table: Table, name: str, states: States, parents: Parents) -> Checked:
    """Check a variable's table. Nothing that is returned shares memory with it."""
    if not isinstance(table, (NoisyOr, WeightedSum)):
        full = full_table(table, name, states, parents)
        rows = full.reshape(-1, len(states))
        normalise(rows, name, lambda row: condition(parents, row))
        return _read_only(full), FULL, _read_only(rows)
    if not parents:
        raise DefinitionError(f"A {type(table).__name__} needs parents; {name!r} has none.", name)
    if isinstance(table, NoisyOr):
        return _noisy_or(table, name, states, parents)
    return _weighted_sum(table, name, states, parents)


def expand(kind: int, rows: Floats, sizes: Sequence[int]) -> Floats:
    """Return the rows of the full table, for parents with `sizes` states."""
    if kind == FULL:
        return rows
    first = int(kind >= NOISY_OR)
    full = rows[:1] * first
    for block in np.split(rows[first:], np.cumsum(sizes)[:-1]):
        if kind == WEIGHTED_SUM:
            full = full[:, None] + block
        else:
            present = np.arange(2) == kind - NOISY_OR
            full = full[:, None, ~present] * block + full[:, None] * present
        full = full.reshape(-1, rows.shape[1])
    return full


def present_state(states: States) -> int | None:
    """Return which of two states means "present", if their names show it."""
    votes = [(state.casefold() in _PRESENT) - (state.casefold() in _ABSENT) for state in states]
    if len(states) != 2 or votes[0] == votes[1]:
        return None
    # A word speaks for itself. A letter or a digit needs its opposite: think of m and f, 1 and 2.
    known = states[0 if votes[0] else 1]
    return votes.index(max(votes)) if all(votes) or (len(known) > 1 and known.isalpha()) else None


def _read_only(array: Floats) -> Floats:
    array.setflags(write=False)
    return array


def _one_each(values: Any, what: str, name: str, parents: Parents) -> Floats:
    array = as_weights(in_order(values, parents, name), f"The {what} of {name!r}", name)
    if array.shape != (len(parents),):
        raise DefinitionError(
            f"{name!r} has {len(parents)} parents, so its {what} must have shape "
            f"({len(parents)},); got {array.shape}.",
            name,
        )
    return _read_only(array)


def _weighted_sum(table: WeightedSum, name: str, states: States, parents: Parents) -> Checked:
    stated = np.ones(len(parents)) if table.weights is None else table.weights
    weights = _one_each(stated, "weights", name, parents)
    if not weights.any():
        raise DefinitionError(f"The weights of {name!r} are all zero.", name)
    tables = in_order(table.tables, parents, name)
    if not isinstance(tables, Collection) or len(tables) != len(parents):
        raise DefinitionError(f"{name!r} needs a table for each of {len(parents)} parents.", name)
    blocks = [
        _read_only(full_table(block, name, states, {parent: parents[parent]}))
        for block, parent in zip(tables, parents, strict=True)
    ]

    def given(row: int) -> str:
        return [condition({p: own}, i) for p, own in parents.items() for i in range(len(own))][row]

    shares = weights / weights.max()
    shares = np.repeat(shares / shares.sum(), [len(block) for block in blocks])
    rows = np.concatenate(blocks)
    normalise(rows, name, given)
    return WeightedSum(tuple(blocks), weights), WEIGHTED_SUM, _read_only(rows * shares[:, None])


def _noisy_or(table: NoisyOr, name: str, states: States, parents: Parents) -> Checked:
    strengths = _one_each(table.strengths, "strengths", name, parents)
    leak = as_weights(table.leak, f"The leak of {name!r}", name)
    if leak.ndim or max(leak.max(), strengths.max()) > 1:
        raise DefinitionError(f"The strengths and leak of {name!r} must be from 0 to 1.", name)
    if not isinstance(table.present, Mapping | None):
        raise DefinitionError(
            f"`present` must map variables to states, as in {{{name!r}: {states[-1]!r}}}; "
            f"got {table.present!r}.",
            name,
        )
    family, named = {**parents, name: states}, dict(table.present or {})
    if stray := [other for other in named if other not in family]:
        raise unknown_variable(stray[0], family)
    *causes, effect = (_present(other, family[other], named.get(other)) for other in family)
    chances = np.zeros(1 + 2 * len(parents))
    chances[0] = leak
    chances[1 + 2 * np.arange(len(parents)) + causes] = strengths
    rows = np.where(np.arange(2) == effect, chances[:, None], 1 - chances[:, None])
    return NoisyOr(strengths, float(leak), named or None), NOISY_OR + effect, _read_only(rows)


def _present(name: str, states: States, named: str | None) -> int:
    if len(states) != 2:
        raise ValueError(
            f"A NoisyOr joins variables of two states; {name!r} has {len(states)}. "
            "Use a WeightedSum or a full table."
        )
    if named is not None:
        return row_of([named], {name: states})
    if (index := present_state(states)) is None:
        raise ValueError(
            f"A NoisyOr cannot tell which state of {name!r} means present: {listed(states)}. "
            f"Say which, as in present={{{name!r}: {states[1]!r}}}."
        )
    return index
