"""Rows of probabilities: their order, their labels and their sums."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from apperceive.bayesnet.errors import DefinitionError, listed, unknown_state
from apperceive.support.checks import Floats
from apperceive.support.jit import kernel, routine

States: TypeAlias = tuple[str, ...]
Parents: TypeAlias = Mapping[str, States]


def as_weights(values: object, what: str, name: str) -> Floats:
    """Return a copy of `values` as finite numbers that are not negative."""
    array = _as_floats(values, what, name)
    _check_weights(array, what, name)
    return array


def _as_floats(values: object, what: str, name: str) -> Floats:
    try:
        return np.asarray(values).astype(float, "C", "same_kind")
    except (TypeError, ValueError):
        raise DefinitionError(f"{what} must be a rectangular array of numbers.", name) from None


def _check_weights(array: Floats, what: str, name: str, row: int | None = None) -> None:
    if array.size and not 0 <= array.min() <= array.max() < np.inf:
        bad = array[~(np.isfinite(array) & (array >= 0))][0]
        raise DefinitionError(f"{what} must be finite and not negative; got {bad}.", name, row)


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


def full_table(table: Any, name: str, states: States, parents: Parents) -> Floats:
    """Return a copy of a table, with an axis for each parent. Labels decide over order."""
    shape = (*map(len, parents.values()), len(states))
    if not parents:
        table = in_order(table, states, name)
    elif hasattr(table, "items") and (isinstance(table, Mapping) or hasattr(table, "iterrows")):
        table = [in_order(row, states, name) for row in _labelled_rows(table, name, parents)]
    array = _as_floats(table, f"The table of {name!r}", name)
    if array.shape == shape:
        return array
    if array.shape != (math.prod(shape[:-1]), len(states)):
        axes = f"an axis for each parent, then one for the states of {name!r}"
        raise DefinitionError(
            f"The table of {name!r} must have shape {shape} ({axes}); got {array.shape}.", name
        )
    return array.reshape(shape)


def _labelled_rows(table: Any, name: str, parents: Parents) -> list[Any]:
    """Return the rows of a mapping or a DataFrame in the order of a full table."""
    labelled = table.items() if isinstance(table, Mapping) else _frame_rows(table, name, parents)
    rows: dict[int, Any] = {}
    for key, row in labelled:
        index = row_of(key if isinstance(key, tuple) else (key,), parents)
        if index in rows:
            given = condition(parents, index)
            raise DefinitionError(f"The probabilities of {name!r}{given} appear twice.", name)
        rows[index] = row
    if len(rows) < math.prod(map(len, parents.values())):
        given = condition(parents, next(row for row in itertools.count() if row not in rows))
        raise DefinitionError(f"{name!r} has no probabilities{given}.", name)
    return [rows[index] for index in range(len(rows))]


def _frame_rows(frame: Any, name: str, parents: Parents) -> Any:
    """Return a DataFrame's labelled rows, with the levels of its index matched by their names."""
    levels = list(frame.index.names)
    if len(levels) > 1 and set(levels) == set(parents):
        return frame.reorder_levels(list(parents)).iterrows()
    for level, parent in zip(levels, parents, strict=False):
        if level != parent and level in (name, *parents):
            raise DefinitionError(
                f"The table of {name!r} must be indexed by its parents ({listed(parents)}); "
                f"got an index of {listed(map(str, levels))}.",
                name,
            )
    return frame.iterrows()


def in_order(values: Any, keys: Collection[str], name: str) -> Any:
    """Put labelled values in the order of `keys`; anything else is in order already."""
    if not hasattr(values, "items"):
        return values
    labels = [str(key) for key, _ in values.items()]
    if sorted(labels) != sorted(keys):
        raise DefinitionError(
            f"The table of {name!r} needs one entry for each of {listed(keys)}; "
            f"got {listed(labels)}.",
            name,
        )
    by_label = {str(key): value for key, value in values.items()}
    return [by_label[key] for key in keys]


def normalise(rows: Floats, name: str, given: Callable[[int], str]) -> None:
    """Rescale the rows whose sums rounding has moved from one, and refuse any other."""
    if (row := _rescale(rows)) < 0:
        return
    what, values = f"The probabilities of {name!r}{given(row)}", rows[row].tolist()
    _check_weights(rows[row], what, name, row)
    shown = listed(f"{value:g}" for value in values)
    message = f"{what} must sum to 1; got {shown}, which sum to {sum(values):.6g}."
    raise DefinitionError(message, name, row)


@routine
def _most_rounding(row: Floats) -> float:
    """Return how far from one rounding can have moved the sum, given the row's decimals."""
    for scale in (1e2, 1e3, 1e4):
        fits, n_rounded = True, 0
        for value in row:  # The tolerance lets in decimals that were kept in single precision.
            fits &= abs(np.rint(value * scale) / scale - value) <= 1e-7 * value + 1e-12
            n_rounded += value > 0
        if fits:
            return min(0.499 * n_rounded / scale, 0.0201)
    return 0.0


@kernel
def _rescale(rows: Floats) -> int:
    """Do the work of `normalise`; return the first row that is refused, or else -1."""
    for i in range(len(rows)):
        row, total = rows[i], 0.0
        for value in row:
            total += value if value >= 0 else np.inf
        error = abs(total - 1)
        if error > 1.001e-3 and error >= _most_rounding(row):
            return i
        for j in range(len(row) if error >= 1e-14 else 0):
            row[j] /= total
    return -1
