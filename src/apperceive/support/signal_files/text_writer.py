"""Writing columns as a CSV or other text table."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import IO

from .cells import as_inert_text
from .records import Array, Column, TextStyle
from .text_reader import ENCODING

_CELLS_AT_ONCE = 200_000


def restyle(style: TextStyle, suffix: str, old_suffix: str | None) -> TextStyle:
    """Return `style` with the delimiter that a change of suffix calls for."""
    if suffix == ".tsv" != old_suffix:
        return replace(style, delimiter="\t")
    if suffix == ".csv" != old_suffix and style.delimiter in " \t":
        return replace(style, delimiter="," if style.decimal == "." else ";")
    return style


def write_text(file: IO[bytes], columns: Sequence[Column], style: TextStyle) -> None:
    """Write the heading of `style`, and the columns beneath it."""
    stream = io.TextIOWrapper(file, *ENCODING, newline="")
    try:
        stream.write(style.byte_order_mark)
        heading = ([as_inert_text(cell) for cell in row] for row in style.heading)
        rows: Iterable[Sequence[str]] = chain(heading, _rows(columns, style))
        writer = csv.writer(stream, delimiter=style.delimiter, lineterminator=style.newline)
        writer.writerows(zip(*rows, strict=True) if style.transposed else rows)
    finally:
        stream.detach()


def _rows(columns: Sequence[Column], style: TextStyle) -> Iterator[tuple[str, ...]]:
    arrays = [column.spelling() if column.spelling else column.values for column in columns]
    step = _CELLS_AT_ONCE // len(arrays) + 1
    for start in range(0, len(arrays[0]), step):
        yield from zip(*(_spell(a[start : start + step], style) for a in arrays), strict=True)


def _spell(values: Array, style: TextStyle) -> list[str]:
    """Return cells that read back as exactly `values`."""
    if values.dtype.kind == "c":
        parts = zip(_spell(values.real, style), _spell(values.imag, style), strict=True)
        return [
            "NaN" if "NaN" in (re, im) else f"{re}+{im}{style.imaginary_unit}".replace("+-", "-")
            for re, im in parts
        ]
    if values.dtype.kind not in "iuf":
        return [as_inert_text(str(value)) for value in values]
    # Python's floats print faster than NumPy's, but would give a single too many digits.
    numbers = values if values.dtype.char in "ef" else values.tolist()
    text = "\n".join(map(str, numbers)).replace("nan", "NaN")
    return text.replace(".", style.decimal).split("\n")
