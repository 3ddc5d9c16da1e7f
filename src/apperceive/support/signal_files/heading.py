"""What stands above the data of a text table: titles, comments, column names and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .cells import is_missing, is_number, resembles_number, to_number
from .dialect import is_comment, probe, split
from .limits import MAX_COLUMNS, check_limit
from .names import RATE_NAMES, rate_key, suggests_time, time_unit
from .records import SignalFileError

_MAX_LINES = 10_000
_UNIT = re.compile(r"[(\[].*[)\]]|[kmunµμ]?(V|A|W|Hz|g|Pa|s)|(?i:volts?|dB\w*|counts?|a\.?u\.?)|-|")
_FLAWED_NUMBER = re.compile(r"#[A-Z/0]{3,}[!?]|([a-z]+ )?[+-]?\d+[.,]\d+")
_SETTING = re.compile(
    r"\W*([A-Za-z _(\[\])]+?)[\s\":=,;|]+(\d[\d.,e+]*?)\s*([kMG]?)(?:Hz)?[\s\",;|]*"
)


@dataclass(frozen=True)
class Heading:
    """The top of a table."""

    n_lines: int
    rows: tuple[tuple[str, ...], ...]
    names: list[str]  # One for each column; empty where the file gives none.
    n_cells: int  # In a usual row of data.
    sample_rate: float | None


def read_heading(lines: Sequence[str], delimiter: str, decimal: str) -> Heading:
    """Find where the data start, and what the lines above say about them."""
    sample = [split(line, delimiter) for line in probe(lines)]
    sample = [row for row in sample if any(map(resembles_number, row))]
    if not sample:
        raise SignalFileError("it holds no rows of numbers.")
    sample = sample[-max(len(sample) // 2, 5) :]  # Settings above the header hold numbers too.
    width = Counter(map(len, sample)).most_common(1)[0][0]
    check_limit(width, MAX_COLUMNS, "columns")
    sample = [row for row in sample if len(row) == width]

    start = _first_data_line(lines, delimiter, sample)
    above = [line for line in lines[:start] if line.strip()]
    names = _column_names(above, delimiter, width)
    if not names and above and delimiter == "," and not is_comment(above[-1]):
        n_names = len(split(above[-1], delimiter))
        if 1 < n_names < width and not any("." in cell for row in sample for cell in row):
            raise SignalFileError(
                f"it has {n_names} column names and {width} cells in a row, as if commas marked "
                "both columns and decimals. Save it with semicolons between the columns."
            )
    rows = tuple(tuple(split(line, delimiter)) for line in lines[:start])
    return Heading(start, rows, names or [""] * width, width, _stated_rate(above, decimal))


def _first_data_line(lines: Sequence[str], delimiter: str, sample: list[list[str]]) -> int:
    # The first column with digits tells data from a setting such as "Sample rate,1000".
    shares = [sum(bool(re.search(r"\d", c)) for c in cells) for cells in zip(*sample, strict=True)]
    key = next(k for k, share in enumerate(shares) if 2 * share >= max(shares))
    key_is_number = any(resembles_number(row[key]) for row in sample)
    width = len(shares)
    for number, line in enumerate(lines[:_MAX_LINES]):
        row = split(line, delimiter)
        if is_comment(line) or len(row) < max(key + 1, min(width, 2)):
            continue
        if key_is_number:
            starts_well = resembles_number(row[key]) or is_missing(row[key])
        else:
            starts_well = re.search(r"\d", row[key]) is not None
        if starts_well and any(resembles_number(cell) and not is_missing(cell) for cell in row):
            following = [split(line, delimiter) for line in lines[number + 1 : number + 6]]
            if _numbers_the_columns(row, following):
                return number + 1
            while number and _is_flawed_data(lines[max(number - 2, 0) : number], delimiter, width):
                number -= 1
            return number
    raise SignalFileError(f"its first {_MAX_LINES:,} lines hold no row of numbers.")


def _is_flawed_data(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Tell whether the last of `lines` is data with gaps or a mistake, rather than a header."""
    *before, row = [[cell.strip() for cell in split(line, delimiter)] for line in lines]
    if len(row) < width or is_comment(lines[-1]) or not lines[-1].strip(f" \t{delimiter}"):
        return False
    if all(map(is_missing, row)):
        return "-" not in row and (width == 1 or any(row))  # A row of dashes stands for units.
    under_names = any(len(r) == len(row) and all(r) and not any(map(is_number, r)) for r in before)
    return under_names and any(_FLAWED_NUMBER.fullmatch(cell) for cell in row)


def _numbers_the_columns(row: list[str], following: list[list[str]]) -> bool:
    """Tell whether a row is the header "0,1" or ",0,1" that pandas gives to unnamed columns."""
    counted = row[1:] if row[0] == "" else row
    if len(row) < 2 or counted != [str(k) for k in range(len(counted))] or not all(following):
        return False
    if row[0] == "":
        return [cells[0] for cells in following[:1]] == ["0"]
    firsts = [0.0, *((to_number(cells[0], ".") or 0).real for cells in following)]
    return firsts != sorted(firsts) and all("." in cell for cells in following for cell in cells)


def _column_names(above: list[str], delimiter: str, width: int) -> list[str]:
    """Return the names in the last line above the data, or in the last two if one holds units."""
    rows = [_header_cells(line, delimiter, width) for line in above[-3:]]
    rows = [row for row in rows if any(row)]
    if not rows or len(rows[-1]) < width:
        return []
    names = rows[-1]
    is_units = all(_UNIT.fullmatch(cell) or time_unit(cell) for cell in names)
    if is_units and len(rows) > 1 and len(rows[-2]) == len(names):
        units = [unit.strip("()[]-") for unit in names]
        return [f"{n} ({u})" if u else n for n, u in zip(rows[-2], units, strict=True)]
    if (delimiter == " " or is_comment(above[-1])) and len(names) > width:
        return []  # A title of many words.
    if width > 1 and " " in names[0] and not any(names[1:]) and not suggests_time(names[0]):
        return []  # A title, which a spreadsheet pads with empty cells.
    if not names[0] and width > 1 and all(names[1:]):
        names[0] = "#"  # The index that pandas and R write has no name.
    return names


def _header_cells(line: str, delimiter: str, width: int) -> list[str]:
    if is_comment(line):
        line = line.lstrip("#%/ \t")
    if _SETTING.fullmatch(line) and rate_key(re.split(r"[\d:=]", line)[0]) in RATE_NAMES:
        return []
    cells = [cell.strip() for cell in split(line, delimiter)]
    if width == 1:
        return [(cells[0] if len(cells) == 1 else line).strip(" ,;\t")]
    if delimiter == " ":  # "Time (s)" is one name.
        for k in reversed(range(1, len(cells))):
            if len(cells) > width and cells[k].startswith(("(", "[")):
                cells[k - 1 : k + 1] = [f"{cells[k - 1]} {cells[k]}"]
    return cells


def _stated_rate(above: list[str], decimal: str) -> float | None:
    """Return the rate that a line such as "# fs = 48 kHz" gives."""
    for setting in filter(None, map(_SETTING.fullmatch, above)):
        if rate_key(setting[1]) in RATE_NAMES and is_number(setting[2]):
            rate = (to_number(setting[2], decimal) or 0).real
            if 0 < rate < float("inf"):
                return rate * 1000 ** ("", "k", "M", "G").index(setting[3])
    return None
