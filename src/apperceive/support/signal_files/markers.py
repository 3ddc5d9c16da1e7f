"""Columns that mark events, which lie beside a signal and are no part of it."""

import numpy as np

from .names import words
from .records import Array, Column

_FEWEST_ROWS = 16  # A shorter channel can look like a marker by chance.
_NAMES = {"marker", "mark", "event", "trigger", "trig", "ttl", "flag", "label", "stim"}


def is_marker(column: Column) -> bool:
    """Tell whether a column is one whole number among zeros or blanks, or is named as a marker."""
    values = column.values
    if column.fault or len(values) < _FEWEST_ROWS or _has_fractions(values[:_FEWEST_ROWS]):
        return False
    seen = values[~np.isnan(values)]
    if seen.imag.any() or _has_fractions(seen):
        return False
    name = [word for word in words(column.name) if not word.isdigit()]
    if name and name[-1].removesuffix("s") in _NAMES:
        return True
    events = seen[seen != 0]
    return 0 < len(events) < len(values) and bool((events == events[0]).all())


def _has_fractions(values: Array) -> bool:
    return bool((np.floor(values.real) < values.real).any() or np.isinf(values).any())
