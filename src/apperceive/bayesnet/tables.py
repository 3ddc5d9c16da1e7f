"""The three kinds of conditional probability table, each stored as one matrix of rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from apperceive.bayesnet.errors import DefinitionError, listed, unknown_state, unknown_variable
from apperceive.support.checks import Floats

# What a row stands for. FULL: a combination of the parents' states, the last parent changing
# fastest. WEIGHTED_SUM: one state of one parent, times that parent's weight. NOISY_OR: the leak,
# then one state of one parent acting alone; the kind is NOISY_OR + the index of the state "present".
FULL, WEIGHTED_SUM, NOISY_OR = 0, 1, 2

_PRESENT = {"1", "active", "on", "positive", "present", "t", "true", "y", "yes"}
_ABSENT = {"0", "absent", "f", "false", "inactive", "n", "negative", "no", "none", "off"}

States: TypeAlias = tuple[str, ...]
Parents: TypeAlias = Mapping[str, States]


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


def as_rows(table: Table, name: str, states: States, parents: Parents) -> tuple[int, Floats]:
    """Check a variable's table, and return its kind and its rows."""
    if isinstance(table, NoisyOr | WeightedSum) and not parents:
        raise DefinitionError(f"A {type(table).__name__} needs parents; {name!r} has none.", name)
    if isinstance(table, NoisyOr):
        return _noisy_or(table, name, states, parents)
    if isinstance(table, WeightedSum):
        return WEIGHTED_SUM, _weighted_sum(table, name, states, parents)
    return FULL, _full(table, name, states, parents)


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
    return votes.index(max(votes)) if len(states) == 2 and votes[0] != votes[1] else None


def as_weights(values: object, what: str, name: str) -> Floats:
    """Return a copy of `values` as finite numbers that are not negative."""
    try:
        array = np.asarray(values).astype(float, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise DefinitionError(f"{what} must be a rectangular array of numbers.", name) from None
    if array.size and not 0 <= array.min() <= array.max() < np.inf:
        bad = array[~(np.isfinite(array) & (array >= 0))][0]
        raise DefinitionError(f"{what} must be finite and not negative; got {bad}.", name)
    return array


def condition(parents: Parents, row: int) -> str:
    """Return the parents' states in one row of a full table, as words."""
    words = []
    for parent, states in reversed(list(parents.items())):
        row, state = divmod(row, len(states))
        words.append(f"{parent}={states[state]}")
    return f" given {listed(reversed(words))}" if words else ""


def row_of(key: Sequence[object], parents: Parents) -> int:
    """Return the row of a full table for one state of each parent."""
    if len(key) != len(parents):
        raise ValueError(
            f"Expected a state of each parent ({listed(parents) or 'there are none'}); "
            f"got ({listed(map(str, key))})."
        )
    row = 0
    for state, (parent, states) in zip(map(str, key), parents.items(), strict=True):
        if state not in states:
            raise unknown_state(state, parent, states)
        row = row * len(states) + states.index(state)
    return row


def _full(table: Any, name: str, states: States, parents: Parents) -> Floats:
    shape = (*map(len, parents.values()), len(states))
    n_rows = math.prod(shape[:-1])
    if isinstance(table, Mapping):
        table = _in_order(table, name, parents, n_rows) if parents else _by(table, states, name)
    array = as_weights(table, f"The table of {name!r}", name)
    if array.shape not in (shape, (n_rows, len(states))):
        axes = f"an axis for each parent, then one for the states of {name!r}"
        raise DefinitionError(
            f"The table of {name!r} must have shape {shape} ({axes}); got {array.shape}.", name
        )
    return _normalised(array.reshape(n_rows, -1), name, lambda row: condition(parents, row))


def _in_order(table: Mapping[Any, Any], name: str, parents: Parents, n_rows: int) -> list[Any]:
    rows = {row_of(k if isinstance(k, tuple) else (k,), parents): row for k, row in table.items()}
    if len(rows) < n_rows:
        missing = next(row for row in range(n_rows) if row not in rows)
        raise DefinitionError(f"{name!r} has no probabilities{condition(parents, missing)}.", name)
    return [rows[row] for row in range(n_rows)]


def _by(values: Any, keys: Sequence[str] | Parents, name: str) -> Any:
    """Put a mapping's values in the order of `keys`; anything else is in order already."""
    if not isinstance(values, Mapping):
        return values
    values = {str(key): value for key, value in values.items()}
    if values.keys() != set(keys):
        raise DefinitionError(
            f"The table of {name!r} needs an entry for each of {listed(keys)}; "
            f"got {listed(values)}.",
            name,
        )
    return [values[key] for key in keys]


def _normalised(rows: Floats, name: str, given: Callable[[int], str]) -> Floats:
    """Rescale the rows whose sums rounding has moved from one, and refuse any other."""
    sums = rows.clip(max=1e300).sum(axis=1)
    errors = abs(sums - 1)
    if errors.max() < 1e-14:
        return rows
    for row in np.flatnonzero(errors > 1.001e-3).tolist():
        if not _is_rounding(rows[row], errors[row]):
            raise DefinitionError(
                f"The probabilities of {name!r}{given(row)} must sum to 1; got "
                f"{listed(f'{value:g}' for value in rows[row])}, which sum to {sums[row]:.6g}.",
                name,
                row,
            )
    return rows / sums[:, None]


def _is_rounding(row: Floats, error: float) -> bool:
    """Tell whether rounding to the row's two to four decimals can have caused `error`."""
    unit = next((10.0**-n for n in (2, 3, 4) if np.allclose(row.round(n), row, 0, 1e-12)), 0)
    return error < min(0.499 * unit * np.count_nonzero(row), 0.0201)


def _one_each(values: Any, what: str, name: str, parents: Parents) -> Floats:
    array = as_weights(_by(values, parents, name), f"The {what} of {name!r}", name)
    if array.shape != (len(parents),):
        raise DefinitionError(
            f"{name!r} has {len(parents)} parents, so its {what} must have shape "
            f"({len(parents)},); got {array.shape}.",
            name,
        )
    return array


def _weighted_sum(table: WeightedSum, name: str, states: States, parents: Parents) -> Floats:
    given = np.ones(len(parents)) if table.weights is None else table.weights
    weights = _one_each(given, "weights", name, parents)
    if not weights.any():
        raise DefinitionError(f"The weights of {name!r} are all zero.", name)
    weights /= weights.max()
    tables = _by(table.tables, parents, name)
    if not np.iterable(tables) or len(tables) != len(parents):
        raise DefinitionError(f"{name!r} needs a table for each of {len(parents)} parents.", name)
    blocks = [
        _full(block, name, states, {parent: parents[parent]}) * weight
        for block, parent, weight in zip(tables, parents, weights / weights.sum(), strict=True)
    ]
    return np.concatenate(blocks)


def _noisy_or(table: NoisyOr, name: str, states: States, parents: Parents) -> tuple[int, Floats]:
    strengths = _one_each(table.strengths, "strengths", name, parents)
    leak = as_weights(table.leak, f"The leak of {name!r}", name)
    if leak.ndim or max(leak.max(), strengths.max()) > 1:
        raise DefinitionError(f"The strengths and leak of {name!r} must be from 0 to 1.", name)
    family, named = {**parents, name: states}, table.present or {}
    if stray := [other for other in named if other not in family]:
        raise unknown_variable(stray[0], family)
    *causes, effect = (_present(other, family[other], named.get(other)) for other in family)
    chances = np.zeros(1 + 2 * len(parents))
    chances[0] = leak
    chances[1 + 2 * np.arange(len(parents)) + causes] = strengths
    return NOISY_OR + effect, np.where(
        np.arange(2) == effect, chances[:, None], 1 - chances[:, None]
    )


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
