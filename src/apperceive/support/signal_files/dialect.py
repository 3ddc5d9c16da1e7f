"""The delimiter and the decimal mark of a text table.

General CSV sniffers split "1,5;2,5" at its commas and have no answer for a single column. A
signal is mostly numbers, so here the reading that finds the most of them wins.
"""

import csv
import re
from collections.abc import Sequence

from .cells import is_missing, is_number, resembles_number, to_number
from .records import SignalFileError

_DELIMITERS = (",", ";", "\t", "|", " ")
_PROBE_LINES = 300
_PROBE_CHARACTERS = 2000


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line."""
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def is_comment(line: str) -> bool:
    """Tell whether a line is a comment. A spreadsheet's "#N/A" and "#DIV/0!" are cells."""
    return re.match(r"\s*(%|//|```|#(?!N/A|[A-Z/0]{3,}[!?]|[,;\t]))", line) is not None


def probe(lines: Sequence[str]) -> list[str]:
    """Return lines from all over the table that are likely to hold data."""
    spread = lines[:: len(lines) // _PROBE_LINES + 1]
    return [line for line in spread if re.search(r"\d", line) and not is_comment(line)]


def find_dialect(lines: Sequence[str], decimal: str | None) -> tuple[str, str]:
    """Return the delimiter and the decimal mark."""
    sample = [line[:_PROBE_CHARACTERS] for line in probe(lines)]

    def numbers(delimiter: str) -> list[str]:
        return [cell for line in sample for cell in split(line, delimiter) if is_number(cell)]

    delimiter = max(_DELIMITERS, key=lambda mark: sum(len(c.strip()) for c in numbers(mark)))
    if delimiter != "," and not any(len(split(line, delimiter)) > 1 for line in sample[-3:]):
        delimiter = ";" if _commas_are_decimal(lines, sample, decimal) else ","
    return delimiter, decimal or _find_decimal(numbers(delimiter), delimiter)


def _commas_are_decimal(lines: Sequence[str], sample: list[str], decimal: str | None) -> bool:
    """Tell whether lines such as "12,5" hold one number or two."""
    if decimal:
        return decimal == ","
    data = [line for line in sample if all(map(is_number, split(line, ",")))]
    if not data:  # Such as "1,5+2,5i", whose pieces are no numbers.
        return any("," in line and to_number(line, ",") is not None for line in sample)
    if any(to_number(line, ",") is None for line in data):
        return False
    if not any("," in line and "." not in line for line in data):
        return False
    start = next(k for k, line in enumerate(lines) if is_number(line) and not is_missing(line))
    above = [line for line in lines[:start] if line.strip() and not is_missing(line)]
    n_names = len(split(above[-1], ",")) if above else 0
    # Nobody writes a pair of whole numbers as "3,05" or "-0,5", or leaves one out.
    no_pairs = any(re.search(r",0\d|-0,|e|^[^,]*$", line, re.IGNORECASE) for line in data)
    is_counted = len({line.partition(",")[0] for line in data}) == len(data)
    if n_names == 2 and not no_pairs:
        return False
    if no_pairs or (n_names == 1 and not is_counted):
        return True
    raise SignalFileError(
        f"line {start + 1}, {lines[start].strip()!r}, may be one number or two. "
        "Give --decimal , for one, or --decimal . for two."
    )


def _find_decimal(cells: list[str], delimiter: str) -> str:
    marked = [cell for cell in cells if resembles_number(cell) and re.search("[.,]", cell)]
    readable = {mark: sum(to_number(c, mark) is not None for c in marked) for mark in ".,"}
    if readable["."] != readable[","]:
        return max(readable, key=readable.__getitem__)
    usual = "," if delimiter == ";" and marked else "."
    if all(usual in cell for cell in marked):
        return usual
    raise SignalFileError(
        f"the mark in {marked[0].strip()!r} may set off decimals or thousands. "
        "Give the decimal mark with --decimal . or --decimal ,"
    )
