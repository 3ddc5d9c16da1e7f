"""The statements of a BIF file, each with the place where it starts."""

import re
from dataclasses import dataclass, field

_QUOTED = r'"[^"\n]*"'
_TEXT = rf'((?:[^"{{}}();]++|{_QUOTED})*+)'
_STATES = rf'((?:[^"{{}};]++|{_QUOTED})*+)'


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text.replace(" ", r"\s*+"), re.IGNORECASE)


_IGNORED = re.compile(
    rf"{_QUOTED}|//[^\n]*|/\*.*?(?:\*/|\Z)"
    rf'|(?:^|(?<=[{{;]))[ \t]*+property\b(?!\s*[,)|}}])(?:[^";{{}}]++|"[^"]*")*+;',
    re.DOTALL | re.MULTILINE,
)
_GAP = re.compile(r"[\s;]*")
_NETWORK = _pattern(rf"network\b{_TEXT}\{{ \}}")
_VARIABLE = _pattern(rf"variable\b{_TEXT}\{{")
_TYPE = _pattern(rf"type discrete \[ ([0-9]{{1,9}}) \] \{{{_STATES}\}}")
_PROBABILITY = _pattern(rf"probability \({_TEXT}\) \{{")
# States with brackets of their own end at the line's last one.
_KEY = rf'((?:[^"{{}}();]++|{_QUOTED})*+(?=\))|(?:[^"{{}};\n]|{_QUOTED})*)'
_ROW = _pattern(rf"(?:\({_KEY}\)|(table|default)\b)([^;{{}}()]*+)(?:;|(?=\}}))")
_CLOSE = _pattern(r"\}")
_WORD = re.compile(rf'{_QUOTED}|[,|]|[^\s,|"]+')


class BifError(ValueError):
    """A fault at a place in the text."""

    def __init__(self, message: str, place: int) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True)
class Declaration:
    """A `variable` block."""

    place: int
    name: str
    states: list[str]


@dataclass(frozen=True)
class Row:
    """Numbers after the parents' states in brackets, or after a keyword."""

    place: int
    key: str | None
    keyword: str | None
    numbers: str


@dataclass(frozen=True)
class Block:
    """A `probability` block."""

    place: int
    family: str  # the variable, then its parents
    rows: list[Row]


@dataclass
class Statements:
    """All that a file says."""

    name: str = "unnamed"
    declarations: list[Declaration] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


def without_comments(text: str) -> str:
    """Remove comments and properties, keeping every line in its place."""
    if not any(mark in text for mark in ("//", "/*", "property")):
        return text
    return _IGNORED.sub(lambda m: m[0] if m[0][0] == '"' else " " + "\n" * m[0].count("\n"), text)


def readings(text: str) -> tuple[list[str], list[str]]:
    """Split a list of names in both ways that files use: at commas and bars, or at spaces too."""
    groups: list[list[str]] = [[]]
    for word in _WORD.findall(text):
        if word in ",|":
            groups.append([])
        else:
            groups[-1].append(word.strip('"'))
    return [" ".join(group) for group in groups if group], [w for group in groups for w in group]


def names(text: str, count: int) -> list[str]:
    """Split a list of names in the way that gives `count` of them, if one does."""
    joined, spaced = readings(text)
    return joined if len(joined) == count else spaced


class Parser:
    """Reads the statements of a text that has no comments."""

    def __init__(self, text: str) -> None:
        self.text, self.place = text, 0
        self._move_to(0)

    def statements(self) -> Statements:
        """Read to the end."""
        found = Statements()
        while self.place < len(self.text):
            if match := self._take(_VARIABLE):
                found.declarations.append(self._declaration(match))
            elif match := self._take(_PROBABILITY):
                found.blocks.append(self._block(match))
            else:
                expected = (
                    "`variable NAME {`, `probability ( NAME | PARENTS ) {` or `network NAME {}`"
                )
                found.name = " ".join(names(self._expect(_NETWORK, expected)[1], 1)) or found.name
        return found

    def _declaration(self, heading: re.Match[str]) -> Declaration:
        name = names(heading[1], 1)
        if len(name) != 1 or not name[0]:
            raise BifError("Expected one name after `variable`.", heading.start())
        match = self._expect(_TYPE, "`type discrete [ N ] { STATE, STATE, ... };`")
        states = names(match[2], int(match[1]))
        if len(states) != int(match[1]):
            message = f"{name[0]!r} is said to have {match[1]} states, but lists {len(states)}."
            raise BifError(message, match.start())
        self._expect(_CLOSE, f"`}}` to close the variable {name[0]!r}")
        return Declaration(heading.start(), name[0], states)

    def _block(self, heading: re.Match[str]) -> Block:
        family, rows = heading[1], []
        if not names(family, 1):
            raise BifError("Expected a variable's name after `probability (`.", heading.start())
        while match := self._take(_ROW):
            rows.append(Row(match.start(), match[1], match[2] and match[2].lower(), match[3]))
        self._expect(_CLOSE, "`(STATES) NUMBERS;`, `table NUMBERS;`, `default NUMBERS;` or `}`")
        return Block(heading.start(), family, rows)

    def _move_to(self, place: int) -> None:
        gap = _GAP.match(self.text, place)
        self.place = gap.end() if gap else place

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.place):
            self._move_to(match.end())
        return match

    def _expect(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        if match := self._take(pattern):
            return match
        line = self.text[self.place : self.place + 60].partition("\n")[0].strip()
        found = repr(line) if line else "the end of the file"
        raise BifError(
            f"Expected {expected}; got {found}.", min(self.place, len(self.text.rstrip()))
        )
