"""Rows of probabilities: their order, their labels and their sums."""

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
        labelled = table.items() if isinstance(table, Mapping) else table.iterrows()
        rows = {row_of(k if isinstance(k, tuple) else (k,), parents): row for k, row in labelled}
        if len(rows) < n_rows:
            given = condition(parents, next(row for row in range(n_rows) if row not in rows))
            raise DefinitionError(f"{name!r} has no probabilities{given}.", name)
        table = [in_order(rows[row], states, name) for row in range(n_rows)]
    array = as_weights(table, f"The table of {name!r}", name)
    if array.shape not in (shape, (n_rows, len(states))):
        axes = f"an axis for each parent, then one for the states of {name!r}"
        raise DefinitionError(
            f"The table of {name!r} must have shape {shape} ({axes}); got {array.shape}.", name
        )
    return array.reshape(n_rows, -1)


def in_order(values: Any, keys: Collection[str], name: str) -> Any:
    """Put labelled values in the order of `keys`; anything else is in order already."""
    if not hasattr(values, "items"):
        return values
    values = {str(key): value for key, value in values.items()}
    if values.keys() != set(keys):
        raise DefinitionError(
            f"The table of {name!r} needs an entry for each of {listed(keys)}; "
            f"got {listed(values)}.",
            name,
        )
    return [values[key] for key in keys]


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
    unit = next((10.0**-n for n in (2, 3, 4) if np.allclose(row.round(n), row, 0, 1e-12)), 0)
    return error < min(0.499 * unit * np.count_nonzero(row), 0.0201)
