"""Rows of probabilities: their order, their labels and their sums."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from apperceive.bayesnet.errors import DefinitionError, listed, unknown_state
from apperceive.support.checks import Floats

States: TypeAlias = tuple[str, ...]
Parents: TypeAlias = Mapping[str, States]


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


def full_rows(table: Any, name: str, states: States, parents: Parents) -> Floats:
    """Return a table's rows, with the last parent changing fastest. Labels decide over order."""
    shape = (*map(len, parents.values()), len(states))
    n_rows = math.prod(shape[:-1])
    if not parents:
        table = in_order(table, states, name)
    elif isinstance(table, Mapping) or hasattr(table, "iterrows"):
        table = [in_order(row, states, name) for row in _labelled_rows(table, name, parents)]
    array = as_weights(table, f"The table of {name!r}", name)
    if array.shape not in (shape, (n_rows, len(states))):
        axes = f"an axis for each parent, then one for the states of {name!r}"
        raise DefinitionError(
            f"The table of {name!r} must have shape {shape} ({axes}); got {array.shape}.", name
        )
    return array.reshape(n_rows, -1)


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


def normalised(rows: Floats, name: str, given: Callable[[int], str]) -> Floats:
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
    # The tolerance lets in decimals that were kept in single precision.
    unit = next((10.0**-n for n in (2, 3, 4) if np.allclose(row.round(n), row, 1e-7, 1e-12)), 0)
    return error < min(0.499 * unit * np.count_nonzero(row), 0.0201)
