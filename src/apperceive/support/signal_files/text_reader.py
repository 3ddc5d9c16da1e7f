"""Reading a CSV or other text table into columns."""

import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np

from .cells import MISSING, is_missing, is_number, resembles_number, to_number
from .dialect import find_dialect, is_comment, split
from .heading import Heading, read_heading
from .limits import MAX_TEXT_BYTES, check_limit, check_size, is_channels_first
from .records import Array, Column, Layout, SignalFileError, TextStyle
from .times import find_axes

# Bytes that are not UTF-8, such as a Windows "µ" in a name, pass through to the output unchanged.
ENCODING = ("utf-8", "surrogateescape")
_GAPS = sorted({*MISSING, *(marker.upper() for marker in MISSING), "NaN", "None"})
_SUMMARY = re.compile(r"\W*(total|sum|mean|average)\b", re.IGNORECASE)
_MIN_ROW_VECTOR = 16


@dataclass(frozen=True)
class _Body:
    """The rows of data, as pandas will parse them."""

    data: bytes
    delimiter: str
    width: int

    def parse(self, **options: Any) -> Any:
        import pandas as pd

        return pd.read_csv(
            io.BytesIO(self.data),
            sep=r"\s+" if self.delimiter == " " else self.delimiter,
            header=None,
            names=range(self.width),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,
            encoding_errors=ENCODING[1],
            **options,
        )

    def cells(self, position: int) -> Array:
        return self.parse(usecols=[position], dtype=object, na_filter=False)[position].to_numpy()


def read_text(file: IO[bytes], decimal: str | None) -> Layout:
    """Read every column, as numbers where it holds them."""
    check_limit(os.fstat(file.fileno()).st_size, MAX_TEXT_BYTES, "bytes of text")
    text = file.read().decode(*ENCODING)
    if "\0" in text:
        raise SignalFileError('it is not UTF-8 text. From a spreadsheet, save it as "CSV UTF-8".')
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    del text

    delimiter, decimal = find_dialect(lines, decimal)
    turned = _transpose(lines, delimiter)
    lines = turned or lines
    heading = read_heading(lines, delimiter, decimal)
    check_size((len(lines), len(heading.names)))
    rows, empty_rows = _data_rows(lines, heading, delimiter)
    columns = _read_columns(lines, rows, heading, delimiter, decimal)
    # An empty row is a gap in every channel, unless the time shows that nothing is missing.
    if empty_rows and (len(columns) == 1 or not find_axes(columns)):
        columns = _read_columns(lines, sorted(rows + empty_rows), heading, delimiter, decimal)
    unit = "i" if re.search(r"\di\b", lines[rows[-1]]) else "j"
    style = TextStyle(delimiter, decimal, unit, newline, mark, heading.rows, bool(turned))
    return Layout(tuple(columns), style, stated_rate=heading.sample_rate)


def _transpose(lines: list[str], delimiter: str) -> list[str] | None:
    """Return the lines turned on their side if they are few and long: one channel to a line."""
    if not is_channels_first(len(lines) - 2, max(map(len, lines[:10]))):
        return None
    rows = [split(line, delimiter) for line in lines if line.strip() and not is_comment(line)]
    width = len(rows[0]) if rows else 0
    if width < _MIN_ROW_VECTOR or not is_channels_first(len(rows), width):
        return None
    if any(len(row) != width for row in rows) or not any(map(is_number, rows[0][1:])):
        return None
    return [delimiter.join(f'"{cell}"' for cell in cells) for cells in zip(*rows, strict=True)]


def _data_rows(lines: list[str], heading: Heading, delimiter: str) -> tuple[list[int], list[int]]:
    """Return the numbers of the lines with data, and of the empty rows among them."""
    rows: list[int] = []
    empty = []
    padding = f" \t{delimiter}"
    for number in range(heading.n_lines, len(lines)):
        line = lines[number].strip(padding)
        if line and (line[0] not in "#%/`" or not is_comment(line)):
            rows.append(number)
        elif not line and (
            heading.n_cells == 1 or (delimiter in lines[number] and delimiter != " ")
        ):
            empty.append(number)
    if len(rows) > 1 and _SUMMARY.match(lines[rows[-1]]) and not _SUMMARY.match(lines[rows[-2]]):
        rows.pop()
    if not rows:
        raise SignalFileError("it holds no rows of numbers.")
    empty = [number for number in empty if rows[0] < number < rows[-1]]
    double_spaced = len(empty) > 1 and bool((np.diff(rows) > 1).all())
    return rows, [] if double_spaced else empty


def _read_columns(
    lines: list[str], rows: list[int], heading: Heading, delimiter: str, decimal: str
) -> list[Column]:
    import pandas as pd

    def check_row(number: int, least: int) -> None:
        cells = split(lines[number], delimiter)
        if len(cells) < least or any(cell.strip() for cell in cells[len(heading.names) :]):
            raise SignalFileError(
                f"line {number + 1} has {len(cells)} cells where the others have "
                f"{heading.n_cells}: {lines[number][:60]!r}. Complete or remove that line."
            )

    # pandas pads a short row, which hides a cut-off file and shifts cells between spaces.
    width = len(heading.names)
    check_row(rows[0], 0)
    data = "\n".join([lines[number] for number in rows]).encode(*ENCODING)
    body = _Body(data, delimiter, max(width, len(split(lines[rows[0]], delimiter))))
    try:
        frame = body.parse(decimal=decimal, na_values=_GAPS)
    except pd.errors.ParserError:
        for number in rows:
            check_row(number, 0)
        frame = (body := _Body(data, delimiter, body.width + 1)).parse(
            decimal=decimal, na_values=_GAPS
        )
    if len(frame) == len(rows):  # No cell spans several lines.
        padded = np.flatnonzero(frame[heading.n_cells - 1].isna())
        for row in padded if delimiter == " " else padded[padded == len(lines) - 1 - rows[0]]:
            check_row(rows[row], heading.n_cells if heading.n_cells > 1 else 0)
        for row in np.flatnonzero(frame.iloc[:, width:].notna().any(axis=1))[:1]:
            check_row(rows[row], 0)

    columns = []
    for position, name in enumerate(heading.names):
        spelling = partial(body.cells, position)
        values, fault = frame[position].to_numpy(), None
        if values.dtype.kind not in "iuf":
            values, fault = _convert(spelling(), rows, decimal)
        columns.append(Column(name, values, spelling, fault))
    return columns


def _convert(cells: Array, rows: Sequence[int], decimal: str) -> tuple[Array, str | None]:
    """Read the cells that pandas could not: complex numbers, unusual spellings or text."""
    filled = cells[cells != ""]
    sample = [cell for cell in filled[:: len(filled) // 200 + 1] if not is_missing(cell)]
    if 2 * sum(map(resembles_number, sample)) < len(sample):
        return cells, None
    if decimal == "." and any(cell.endswith(("i", "j", "j)")) for cell in sample):
        with suppress(ValueError):  # Quick, for complex numbers as Python and MATLAB print them.
            return np.array([complex(cell.replace("i", "j")) for cell in cells]), None
    values = [to_number(cell, decimal) for cell in cells]
    if None not in values:
        return np.array(values), None
    row = values.index(None)
    return np.array([np.nan if value is None else value for value in values]), (
        f"{cells[row][:40]!r} on line {rows[row] + 1} is not a number with the decimal mark "
        f"{decimal!r}. Correct or empty that cell, or see --decimal and --columns."
    )
