"""Reading a network from a file in the Bayesian Interchange Format."""

import gzip
import math
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from apperceive.bayesnet.bif_syntax import (
    BifError,
    Block,
    Parser,
    Row,
    Statements,
    names,
    readings,
    without_comments,
)
from apperceive.bayesnet.errors import DefinitionError, unknown_variable
from apperceive.bayesnet.network import Network
from apperceive.bayesnet.rows import Parents, States, condition, row_of
from apperceive.bayesnet.variables import Variable, checked_states
from apperceive.support.checks import Floats, Indices

MAX_CHARACTERS = 200_000_000
_PIECE = 2**20  # One read of the whole limit would reserve that much memory for any file.
MAX_ENTRIES = 50_000_000  # in all tables; a `default` row can stand for any number
MAX_PARENTS = 60

_NUMBER = re.compile(r"\+?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?|-0\.?0*")


def read_network(path: str | os.PathLike[str]) -> Network:
    """Read a BIF file, which may be gzipped (`.gz`). An error names the line at fault."""
    text = without_comments(_text(Path(path)))
    try:
        if stray := re.search("[\0\udc80-\udcff]", text):  # Comments may be in any encoding.
            raise BifError("This is not UTF-8 text. Save the file as UTF-8.", stray.start())
        return _network(Parser(text).statements())
    except BifError as error:
        line = text.count("\n", 0, error.place) + 1
        raise ValueError(f"{path}, line {line}: {error}") from None


def _text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    too_long = ValueError(f"{path} passes the limit of {MAX_CHARACTERS:,} characters.")
    try:
        if path.stat().st_size > MAX_CHARACTERS:
            raise too_long
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            pieces = list(
                islice(iter(partial(file.read, _PIECE), ""), MAX_CHARACTERS // _PIECE + 1)
            )
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path}: {reason}.") from None
    if sum(map(len, pieces)) > MAX_CHARACTERS:
        raise too_long
    return "".join(pieces)


def _network(statements: Statements) -> Network:
    states: dict[str, States] = {}
    for declaration in statements.declarations:
        with _at(declaration.place):
            if declaration.name in states:
                raise ValueError(f"{declaration.name!r} is defined twice.")
            states[declaration.name] = checked_states(declaration.name, declaration.states)
    if not states:
        raise BifError("Expected a BIF network; the file defines no variable.", 0)

    variables: dict[str, Variable] = {}
    places: dict[str, tuple[int, Indices]] = {}
    room = MAX_ENTRIES
    for block in statements.blocks:
        family = min(readings(block.family), key=lambda own: sum(n not in states for n in own))
        name, *parents = family
        with _at(block.place):
            _check_family(family, states, room)
            if name in variables:
                raise ValueError(f"{name!r} has a second `probability` block.")
        rows, row_places = _table(block, name, len(states[name]), {p: states[p] for p in parents})
        variables[name] = Variable(name, states[name], rows, parents)
        places[name], room = (block.place, row_places), room - rows.size
    for declaration in statements.declarations:
        if declaration.name not in variables:
            raise BifError(f"{declaration.name!r} has no `probability` block.", declaration.place)

    try:
        return Network([variables[name] for name in states], statements.name)
    except DefinitionError as error:
        place, row_places = places[error.variable]
        raise BifError(str(error), place if error.row is None else row_places[error.row]) from None


def _check_family(family: list[str], states: Parents, room: int) -> None:
    for name in family:
        if name not in states:
            raise unknown_variable(name, states)
    if len(set(family[1:])) < len(family) - 1:
        raise ValueError(f"{family[0]!r} lists a parent twice.")
    if len(family) > MAX_PARENTS + 1 or math.prod(len(states[name]) for name in family) > room:
        raise ValueError(
            f"The table of {family[0]!r} is too large: the limits are {MAX_PARENTS} parents, and "
            f"{MAX_ENTRIES:,} probabilities in a file."
        )


def _table(block: Block, name: str, n_states: int, parents: Parents) -> tuple[Floats, Indices]:
    """Return the rows of a block's table, and the place where each was given."""
    n_rows = math.prod(map(len, parents.values()))
    rows, places = np.empty((n_rows, n_states)), np.full(n_rows, -1)
    default = None
    for row in block.rows:
        try:
            if row.keyword == "default":
                if default:
                    raise ValueError(f"{name!r} has a second `default` row.")
                default = _numbers(row, n_states), row.place
            elif row.key is None:  # In a `table`, the variable's own state changes slowest.
                if places.max() >= 0:
                    raise ValueError(f"The probabilities of {name!r} appear twice.")
                rows[:] = np.reshape(_numbers(row, rows.size), (n_states, n_rows)).T
                places[:] = row.place
            else:
                index = row_of(names(row.key, len(parents)), parents)
                if places[index] >= 0:
                    given = condition(parents, index)
                    raise ValueError(f"The probabilities of {name!r}{given} appear twice.")
                rows[index], places[index] = _numbers(row, n_states), row.place
        except ValueError as error:
            raise BifError(str(error), row.place) from None
    if (missing := places < 0).any():
        if default is None:
            given = condition(parents, int(missing.argmax()))
            raise BifError(f"{name!r} has no probabilities{given}.", block.place)
        rows[missing], places[missing] = default
    return rows, places


def _numbers(row: Row, count: int) -> list[float]:
    words = row.numbers.replace(",", " ").split()
    if not all(map(_NUMBER.fullmatch, words)):
        bad = next(word for word in words if not _NUMBER.fullmatch(word))
        raise ValueError(f"Expected a probability, such as 0.25; got {bad[:40]!r}.")
    if len(words) != count:
        hint = " The decimal mark must be a point." * bool(
            re.search(r"\b0,\d+\b(?!\.)", row.numbers)
        )
        raise ValueError(f"Expected {count} probabilities; got {len(words)}.{hint}")
    return list(map(float, words))


@contextmanager
def _at(place: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BifError(str(error), place) from None
