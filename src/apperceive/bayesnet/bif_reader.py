"""Reading a network from a file in the Bayesian Interchange Format."""

import codecs
import gzip
import math
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from apperceive.bayesnet.bif_syntax import (
    BifError,
    Block,
    Declaration,
    Statements,
    counted_names,
    names,
    parse,
    row_keys,
    spelt,
    without_comments,
)
from apperceive.bayesnet.errors import DefinitionError, unknown_variable
from apperceive.bayesnet.network import Network
from apperceive.bayesnet.rows import Parents, States, as_weights, condition, row_of
from apperceive.bayesnet.variables import Variable, checked_states
from apperceive.support.checks import Floats

MAX_BYTES = 200_000_000  # unpacked
MAX_ENTRIES = 50_000_000  # in all tables; a `default` row can stand for any number
MAX_PARENTS = 60

_PIECE = 2**16  # One read of the whole limit would reserve that much memory for any file.
_DECIMAL_COMMA = re.compile(r"\b0,\d+\b(?!\.)")


def read_network(path: str | os.PathLike[str]) -> Network:
    """Read a BIF file, which may be gzipped (`.gz`). An error names the line at fault."""
    text = without_comments(_text(Path(path)))
    try:
        is_clean = text.isascii() and "\0" not in text  # Comments may be in any encoding.
        if not is_clean and (stray := re.search("[\0\udc80-\udcff]", text)):
            raise BifError("This is not UTF-8 text. Save the file as UTF-8.", stray.start())
        return _network(parse(text))
    except BifError as error:
        line = text.count("\n", 0, error.place) + 1
        raise ValueError(f"{path}, line {line}: {error}") from None


def _text(path: Path) -> str:
    data = bytearray()
    try:
        size = path.stat().st_size
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb", 0) as file:
            while size <= MAX_BYTES and (piece := file.read(_PIECE)):
                data += piece
                size = len(data)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path}: {reason}.") from None
    if size > MAX_BYTES:
        raise ValueError(f"{path} passes the limit of {MAX_BYTES:,} bytes of text.")
    text = data.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _network(statements: Statements) -> Network:
    states = _states(statements.declarations)
    tables = _Tables(states)
    for block in statements.blocks:
        tables.read(block)
    for place, name, _ in statements.declarations:
        if name not in tables.variables:
            raise BifError(f"{name!r} has no `probability` block.", place)
    try:
        return Network([tables.variables[name] for name in states], statements.name)
    except DefinitionError as error:
        raise BifError(str(error), tables.place(error.variable, error.row)) from None


def _states(declarations: list[Declaration]) -> dict[str, States]:
    if not declarations:
        raise BifError("Expected a BIF network; the file defines no variable.", 0)
    states: dict[str, States] = {}
    for place, name, own in declarations:
        try:
            states[name] = checked_states(name, own, states)
        except ValueError as error:
            raise BifError(str(error), place) from None
    return states


class _Tables:
    """The variables whose `probability` blocks have been read."""

    def __init__(self, states: Mapping[str, States]) -> None:
        self.states, self.room = states, MAX_ENTRIES
        self.variables: dict[str, Variable] = {}
        self._sources: dict[str, tuple[Block, Sequence[int]]] = {}
        self._keys: dict[tuple[States, ...], dict[str, int]] = {}

    def read(self, block: Block) -> None:
        """Add a block's variable."""
        try:
            name, parents = self._family(block.family)
        except ValueError as error:
            raise BifError(str(error), block.place) from None
        states = self.states[name]
        rows, sources = _table(block, name, len(states), parents, self._usual_keys(block, parents))
        self.variables[name] = Variable(name, states, rows, tuple(parents))
        self._sources[name] = block, sources

    def place(self, name: str, row: int | None) -> int:
        """Return where a variable's table, or one row of it, was given."""
        block, sources = self._sources[name]
        return block.place if row is None else block.rows[sources[row]].start()

    def _family(self, text: str) -> tuple[str, Parents]:
        states, family = self.states, names(text, at_spaces=True)
        if not family:
            raise ValueError("Expected a variable's name after `probability (`.")
        if text.count(",") + text.count("|") + 1 != len(family):  # A space is in a name, or not.
            family = min(names(text), family, key=lambda own: sum(n not in states for n in own))
        for name in family:
            if name not in states:
                raise unknown_variable(name, states)
        name, parents = family[0], {parent: states[parent] for parent in family[1:]}
        if name in self.variables:
            raise ValueError(f"{name!r} has a second `probability` block.")
        if len(parents) < len(family) - 1:
            raise ValueError(f"{name!r} lists a parent twice.")
        self.room -= math.prod(map(len, parents.values()), start=len(states[name]))
        if len(parents) > MAX_PARENTS or self.room < 0:
            raise ValueError(
                f"The table of {name!r} is too large: the limits are {MAX_PARENTS} parents, and "
                f"{MAX_ENTRIES:,} probabilities in a file."
            )
        return name, parents

    def _usual_keys(self, block: Block, parents: Parents) -> dict[str, int]:
        """Return the row that each key stands for, so that a key seldom needs to be split."""
        states = tuple(parents.values())
        if states not in self._keys:
            keys = row_keys([map(spelt, own) for own in states])
            is_whole = len(block.rows) == math.prod(map(len, states))
            self._keys[states] = dict(zip(keys, count())) if is_whole else {}
        return self._keys[states]


def _table(
    block: Block, name: str, n_states: int, parents: Parents, keys: dict[str, int]
) -> tuple[Floats, list[int]]:
    """Return the rows of a block's table, and which of the block's rows gave each."""
    sources, default, whole = [-1] * math.prod(map(len, parents.values())), -1, None
    numbers: list[float] = []
    for source, row in enumerate(block.rows):
        key, keyword, text = row.groups()
        expected, start = n_states, len(numbers)
        try:
            if key is not None:
                if (index := keys.get(key)) is None:
                    index = keys[key] = row_of(counted_names(key, len(parents)), parents)
                if sources[index] >= 0:
                    given = condition(parents, index)
                    raise ValueError(f"The probabilities of {name!r}{given} appear twice.")
                sources[index] = source
            elif keyword.lower() == "table":
                if max(sources) >= 0:
                    raise ValueError(f"The probabilities of {name!r} appear twice.")
                sources, expected = [source] * len(sources), len(sources) * n_states
                whole = slice(start, start + expected)
            elif default < 0:
                default = source
            else:
                raise ValueError(f"{name!r} has a second `default` row.")
        except ValueError as error:
            raise BifError(str(error), row.start()) from None
        words = text.replace(",", " ").split()
        try:
            numbers += map(float, words)
        except ValueError:
            bad = words[len(numbers) - start][:40]
            message = f"Expected a probability, such as 0.25; got {bad!r}."
            raise BifError(message, row.start()) from None
        if len(words) != expected:
            hint = " The decimal mark must be a point." * bool(_DECIMAL_COMMA.search(text))
            message = f"Expected {expected} probabilities; got {len(words)}.{hint}"
            raise BifError(message, row.start())
        if source == default:  # If no row needs it, the network never sees it.
            try:
                as_weights(numbers[start:], f"The default probabilities of {name!r}", name)
            except ValueError as error:
                raise BifError(str(error), row.start()) from None
    if whole:  # In a `table`, the variable's own state changes slowest.
        return np.array(numbers[whole]).reshape(n_states, -1).T, sources
    if -1 in sources:
        if default < 0:
            given = condition(parents, sources.index(-1))
            raise BifError(f"{name!r} has no probabilities{given}.", block.place)
        sources = [default if source < 0 else source for source in sources]
    return np.fromiter(numbers, float).reshape(-1, n_states).take(sources, axis=0), sources
