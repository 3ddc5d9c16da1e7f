"""The words and statements of a BIF file. A statement keeps the place where it starts."""

import itertools
import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

_QUOTED = r'"[^"\n]*"'
_TEXT = rf'([^"{{}}();]*+(?:{_QUOTED}[^"{{}}();]*+)*+)'
_STATES = rf'([^"{{}};]*+(?:{_QUOTED}[^"{{}};]*+)*+)'
# States with brackets of their own end at the line's last one.
_KEY = rf'([^"{{}}();]*+|{_TEXT[1:-1]}(?=\))|(?:[^"{{}};\n]|{_QUOTED})*)'


def _pattern(text: str) -> re.Pattern[str]:
    """Let a space stand for any white space, and take in the gap after the statement."""
    return re.compile(text.replace(" ", r"\s*+") + r"[\s;]*+")


_IGNORED = re.compile(
    rf"{_QUOTED}|//[^\n]*|/\*.*?(?:\*/|\Z)"
    rf'|(?:^|(?<=[{{;]))[ \t]*+(?i:property)\b(?!\s*[,)|}}])(?:[^";{{}}]++|"[^"]*")*+;',
    re.DOTALL | re.MULTILINE,
)
_HEADING = _pattern(
    rf"(?:(?i:variable)\b{_TEXT}\{{|(?i:probability) \({_TEXT}\) \{{|(?i:network)\b{_TEXT}\{{ \}})"
)
_TYPE = _pattern(rf"(?i:type discrete) \[ ([0-9]{{1,9}}) \] \{{{_STATES}\}}")
_ROW = _pattern(rf"(?:\({_KEY}\)|((?i:table|default))\b)([^;{{}}()]*+)(?:;|(?=\}}))")
_CLOSE = _pattern(r"\}")
_WORD = re.compile(rf'{_QUOTED}|[,|]|[^\s,|"]+')
_PLAIN = re.compile(r"(?:[\w.+<>=%-]++|/(?!/))++")


class BifError(ValueError):
    """A fault at a place in the text."""

    def __init__(self, message: str, place: int) -> None:
        super().__init__(message)
        self.place = place


class Declaration(NamedTuple):
    """A `variable` block."""

    place: int
    name: str
    states: list[str]


class Block(NamedTuple):
    """A `probability` block."""

    place: int
    family: str  # the variable, then its parents
    rows: list[re.Match[str]]  # each has the parents' states or else a keyword, and its numbers


@dataclass
class Statements:
    """All that a file says."""

    name: str = "unnamed"
    declarations: list[Declaration] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


def spelt(name: str) -> str:
    """Return a name as a file has it, in quotes if it needs them."""
    is_plain = (name.isidentifier() or _PLAIN.fullmatch(name)) and name.lower() != "property"
    return name if is_plain else f'"{name}"'


def row_keys(spellings: Iterable[Iterable[str]]) -> Iterator[str]:
    """Yield what stands in brackets before each row, given each parent's states as `spelt`."""
    return map(", ".join, itertools.product(*spellings))


def names(text: str, *, at_spaces: bool = False) -> list[str]:
    """Split a list of names at commas and bars. Some files need it split `at_spaces` too."""
    if '"' not in text:
        text = text.replace("|", ",")
        if at_spaces:
            return text.replace(",", " ").split()
        return [" ".join(words) for words in map(str.split, text.split(",")) if words]
    groups: list[list[str]] = [[]]
    for word in _WORD.findall(text):
        if word in ",|" or at_spaces:
            groups.append([])
        if word not in ",|":
            groups[-1].append(word.strip('"'))
    return [" ".join(words) for words in groups if words]


def counted_names(text: str, count: int) -> list[str]:
    """Split a list of names in the way that gives `count` of them, if one does."""
    found = names(text, at_spaces=True)
    return found if len(found) == count or len(joined := names(text)) != count else joined


def without_comments(text: str) -> str:
    """Remove comments and properties, keeping every line in its place."""
    has_comments = "/" in text and ("//" in text or "/*" in text)
    if not has_comments and "property" not in text.lower():
        return text
    return _IGNORED.sub(lambda m: m[0] if m[0][0] == '"' else " " + "\n" * m[0].count("\n"), text)


def parse(text: str) -> Statements:
    """Return the statements of a text that has no comments."""
    found, place = Statements(), len(text) - len(text.lstrip(string.whitespace + ";"))
    while place < len(text):
        heading = _HEADING.match(text, place) or _refuse(
            text,
            place,
            "`variable NAME {`, `probability ( NAME | PARENTS ) {` or `network NAME {}`",
        )
        if heading[1] is not None:
            place = _declaration(heading, found.declarations)
        elif heading[2] is not None:
            place = _block(heading, found.blocks)
        else:
            found.name, place = " ".join(counted_names(heading[3], 1)) or found.name, heading.end()
    return found


def _declaration(heading: re.Match[str], declarations: list[Declaration]) -> int:
    """Add the declaration under a heading, and return where it ends."""
    text, (start, place), name = heading.string, heading.span(), counted_names(heading[1], 1)
    if len(name) != 1 or not name[0]:
        raise BifError("Expected one name after `variable`.", start)
    match = _TYPE.match(text, place) or _refuse(
        text, place, "`type discrete [ N ] { STATE, STATE, ... };`"
    )
    count = int(match[1])
    states = counted_names(match[2], count)
    if len(states) != count:
        message = f"{name[0]!r} is said to have {count} states, but lists {len(states)}."
        raise BifError(message, place)
    declarations.append(Declaration(start, name[0], states))
    return _close(text, match.end(), f"`}}` to close the variable {name[0]!r}")


def _block(heading: re.Match[str], blocks: list[Block]) -> int:
    """Add the block under a heading, and return where it ends."""
    text, (start, place), rows = heading.string, heading.span(), []
    while row := _ROW.match(text, place):
        rows.append(row)
        place = row.end()
    blocks.append(Block(start, heading[2], rows))
    return _close(text, place, "`(STATES) NUMBERS;`, `table NUMBERS;`, `default NUMBERS;` or `}`")


def _close(text: str, place: int, expected: str) -> int:
    return (_CLOSE.match(text, place) or _refuse(text, place, expected)).end()


def _refuse(text: str, place: int, expected: str) -> NoReturn:
    line = text[place : place + 60].partition("\n")[0].strip()
    found = repr(line) if line else "the end of the file"
    raise BifError(f"Expected {expected}; got {found}.", min(place, len(text.rstrip())))
