"""Where the targets really are: the truth file, and what is known of the Dartmouth recordings."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from apperceive.radar.reading import SUFFIXES
from apperceive.support.atomic import atomic_write
from apperceive.support.checks import Array, Floats
from apperceive.support.signal_files.cells import as_inert_text, is_missing, tidy, to_number
from apperceive.support.signal_files.dialect import is_comment, split
from apperceive.support.signal_files.limits import MAX_COLUMNS, check_limit
from apperceive.support.signal_files.names import time_unit, words
from apperceive.support.signal_files.reading import expecting, opening
from apperceive.support.signal_files.records import SignalFileError

TARGET, CLUTTER, UNSURE = 1, 0, -1
_HEADER = ("file", "bin", "start", "end", "guard_bins")
_COLUMNS = ("file", "bin", "start", "end", "guard")
_SYNONYMS = {"filename": "file", "guards": "guard", "stop": "end"}
_MAX_BYTES = 2**26


@dataclass(frozen=True)
class Sighting:
    """A target in one bin of one file.

    Attributes
    ----------
    file : str
        The recording's name. Folders, suffixes and letter case do not count.
    bin : int or None
        From 0. None says that the file holds only clutter.
    start, end : float
        In seconds.
    guard_bins : tuple of int
        The bins that it spills into, which count as neither target nor clutter.
    """

    file: str
    bin: int | None
    start: float = 0.0
    end: float = math.inf
    guard_bins: tuple[int, ...] = ()


# The target's bin and the first and last bins that it spills into, counted from 1 as published.
_DARTMOUTH = {
    "19931107_135603_starea": (9, 8, 11),
    "19931107_141630_starea": (9, 8, 11),
    "19931107_145028_starea": (8, 7, 9),
    "19931108_213827_starea": (7, 6, 8),
    "19931108_220902_starea": (7, 6, 8),
    "19931109_191449_starea": (7, 6, 8),
    "19931109_202217_starea": (7, 6, 9),
    "19931110_001635_starea": (7, 5, 8),
    "19931111_163625_starea": (8, 7, 10),
    "19931118_023604_stareC0000": (8, 7, 10),
    "19931118_035737_stareC0000": (10, 8, 12),
    "19931118_162155_stareC0000": (7, 6, 9),
    "19931118_162658_stareC0000": (7, 6, 9),
    "19931118_174259_stareC0000": (7, 6, 9),
}
DARTMOUTH = tuple(
    Sighting(name, at - 1, guard_bins=tuple(k - 1 for k in range(first, last + 1) if k != at))
    for name, (at, first, last) in _DARTMOUTH.items()
)


def sightings_in(truth: Iterable[Sighting], name: str) -> list[Sighting]:
    """Return the rows of the truth that speak of the recording `name`."""
    key = _bare(name)
    return [row for row in truth if _bare(row.file) == key]


def label_frames(rows: Sequence[Sighting], times: Floats, n_bins: int, settling: float) -> Array:
    """Return TARGET, CLUTTER or UNSURE for each of (n_frames, n_bins).

    Guard bins are unsure. So is a target's bin for `settling` seconds after it has gone, while a
    detector's memory of it fades, and for a sixth of that before it comes.
    """
    labels = np.full((len(times), n_bins), CLUTTER, np.int8)
    seen = [(row, [row.bin, *row.guard_bins]) for row in rows if row.bin is not None]
    for row, bins in seen:
        if not 0 <= min(bins) <= max(bins) < n_bins:
            raise ValueError(
                f"The truth of {row.file} names bin {max(bins)}, and the recording has bins 0 to "
                f"{n_bins - 1}. Bins count from 0."
            )
        near = (times >= row.start - settling / 6) & (times < row.end + settling)
        labels[np.ix_(np.flatnonzero(near), np.array(bins))] = UNSURE
    for row, _ in seen:
        labels[(times >= row.start) & (times < row.end), row.bin] = TARGET
    return labels


def write_truth(path: str | os.PathLike[str], truth: Iterable[Sighting]) -> None:
    """Write a CSV file of the columns file, bin, start, end and guard_bins."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_HEADER)
    for row in truth:
        end, guards = row.end if row.end < math.inf else "", " ".join(map(str, row.guard_bins))
        writer.writerow([as_inert_text(row.file), row.bin, row.start, end, guards])
    with atomic_write(path) as file:
        file.write(text.getvalue().encode(errors="surrogateescape"))


def read_truth(path: str | os.PathLike[str]) -> tuple[Sighting, ...]:
    """Read a truth file.

    Only the columns file and bin are needed. An empty start or end is the recording's own, and an
    empty bin marks a file of clutter. Guard bins are listed as "5 7 8" or "5-8".
    """
    path = Path(path)
    with opening(path), expecting("UTF-8 CSV"):
        check_limit(path.stat().st_size, _MAX_BYTES, "bytes")
        lines = path.read_text("utf-8-sig").splitlines()
        first, delimiter, header = _find_header(lines)
        rows = []
        for number, line in enumerate(lines[first + 1 :], first + 2):
            cells = [cell.strip() for cell in split(line, delimiter)]
            if any(cells) and not (is_comment(line) and len(cells) < len(header)):
                try:
                    rows.append(_sighting(header, cells))
                except SignalFileError as error:
                    raise SignalFileError(f"on line {number}, {error}") from None
        if not rows:
            raise SignalFileError("it has no rows below its header.")
    return tuple(rows)


def _bare(name: str) -> str:
    bare = PureWindowsPath(tidy(name))
    while bare.suffix in SUFFIXES:
        bare = PureWindowsPath(bare.stem)
    return bare.name


def _column(title: str) -> str:
    named = [_SYNONYMS.get(word, word) for word in words(title)]
    return next((column for column in reversed(_COLUMNS) if column in named), "")


def _find_header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:100]):
        for delimiter in ",;\t|":
            header = split(line, delimiter)
            if {"file", "bin"} <= set(map(_column, header)):
                return number, delimiter, header
    raise SignalFileError(f"expected a header that names the columns {','.join(_HEADER)}.")


def _sighting(header: Sequence[str], cells: list[str]) -> Sighting:
    if len(cells) < 2 or any(cells[len(header) :]):
        raise SignalFileError(
            f"there are {len(cells)} cells under {len(header)} column names. Keep a row on one "
            "line, and put spaces, not commas, between guard bins."
        )
    pairs = list(zip(header, cells + [""] * len(header), strict=False))[::-1]
    given = {_column(title): (cell, time_unit(title) or 1.0) for title, cell in pairs}
    (file, _), (place, _), start, end, (guards, _) = (given.get(c, ("", 1.0)) for c in _COLUMNS)
    span = (_seconds(*start, 0.0), _seconds(*end, math.inf))
    bins = [] if is_missing(place) else _bins(place)
    if not file or len(bins) > 1 or not span[0] < span[1]:
        raise SignalFileError(f"expected a file, one bin, and a start before the end; got {cells}.")
    spilt = [] if is_missing(guards) else [k for k in _bins(guards) if k not in bins]
    return Sighting(file.removeprefix("'"), bins[0] if bins else None, *span, tuple(spilt))


def _seconds(cell: str, unit: float, default: float) -> float:
    if is_missing(cell):
        return default
    readings = {to_number(cell, mark) for mark in ("." if "," not in cell else ".,")} - {None}
    if len(readings) != 1 or isinstance(value := readings.pop(), complex):
        raise SignalFileError(f"expected a plain number of seconds, such as 12.5; got {cell!r}.")
    return unit * value  # type: ignore[operator]


def _bins(cell: str) -> list[int]:
    bins: list[int] = []
    text = re.sub(r"\s*[-–]\s*", "-", tidy(cell).strip("[]()"))
    for item in re.split(r"[\s,;|]+", text) if text else ():
        found = re.fullmatch(r"\+?(\d{1,9})(?:\.0*)?(?:-(\d{1,9}))?", item)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (1, 0)
        if not first <= last <= MAX_COLUMNS:
            raise SignalFileError(f"expected bins from 0, such as 6, 5 7 or 5-8; got {cell!r}.")
        bins += range(first, last + 1)
    return bins
