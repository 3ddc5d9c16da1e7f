"""What can go wrong with a network or a query, and the words for it."""

import difflib
from collections.abc import Collection, Iterable


class ImpossibleEvidenceError(ValueError):
    """The network gives the evidence a probability of zero."""


class TreeTooLargeError(ValueError):
    """Exact inference would pass the memory limit."""


class UnknownNameError(KeyError, ValueError):
    """No such variable or state. It is a KeyError too, as a mapping's users expect."""

    __str__ = ValueError.__str__


class DefinitionError(ValueError):
    """A fault in one variable. A reader turns the variable and the table's row into a line."""

    def __init__(self, message: str, variable: str = "", row: int | None = None) -> None:
        super().__init__(message)
        self.variable, self.row = variable, row


def listed(items: Iterable[str], most: int = 12) -> str:
    """Join the first few items with commas, and count the rest."""
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" * (len(items) > most))


def suggestion(name: object, known: Collection[str]) -> str:
    """Return a sentence that offers the nearest of the known names, or else lists them."""
    folded = {other.casefold(): other for other in known}
    if nearest := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {listed(map(repr, known))}." if known else "None is defined yet."


def unknown_variable(name: object, known: Collection[str]) -> UnknownNameError:
    """Return the error for a name that is no variable."""
    return UnknownNameError(f"There is no variable {name!r}. {suggestion(name, known)}")


def unknown_state(state: object, variable: str, known: Collection[str]) -> UnknownNameError:
    """Return the error for a name that is no state of `variable`."""
    return UnknownNameError(f"{variable!r} has no state {state!r}. {suggestion(state, known)}")
