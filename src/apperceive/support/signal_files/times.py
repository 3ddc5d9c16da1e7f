"""Finding the time among a file's columns, and the sample rate from it."""

from collections.abc import Sequence

import numpy as np

from .names import is_axis_name, suggests_index, suggests_time, time_unit
from .records import Array, Column, SignalFileError

# Fewer rows than this can rise evenly by chance.
_MIN_RAMP = 8
_TIME_OF_DAY = r"(?:^|[ T])(\d+:\d\d:\d\d(?:\.\d+)?)$"


def find_axes(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that hold a time or an index, the most telling first."""
    axes: list[Column] = []
    numeric = [column for column in columns if column.is_numeric]
    for column in columns:
        # A first column that climbs in even steps is an axis under any name: no recording does.
        first = len(numeric) > 1 and column is numeric[0]
        if (
            is_named_axis(column)
            or (first and _is_ramp(column))
            or (not column.is_numeric and _clock_seconds(column.values[:_MIN_RAMP]) is not None)
        ):
            axes.append(column)
    return sorted(
        axes,
        key=lambda axis: (
            axis.is_numeric and not suggests_time(axis.name),
            "date" in axis.name.lower(),
        ),
    )


def is_named_axis(column: Column) -> bool:
    """Tell whether a column is a time or an index by its name and, if need be, its values."""
    hinted = suggests_time(column.name) or suggests_index(column.name)
    return is_axis_name(column.name) or (hinted and _mostly_rises(column))


def could_be_uneven_time(column: Column) -> bool:
    """Tell whether a column rises throughout, as a time with skips would."""
    rises = len(column.values) >= 4 * _MIN_RAMP and _mostly_rises(column)
    return rises and bool((np.diff(column.values) > 0).all())


def rate_from_time(column: Column, *, must_be_even: bool) -> float | None:
    """Return the sample rate in hertz, or None if the column does not settle it."""
    if column.fault and must_be_even:
        raise SignalFileError(column.fault)
    times = column.values.real.astype(float) if column.is_numeric else _clock_seconds(column.values)
    if times is None or (rows := np.flatnonzero(np.isfinite(times))).size < 2 or column.fault:
        return None
    times = np.interp(np.arange(rows[0], rows[-1] + 1), rows, times[rows])
    if not np.ptp(times):
        return None
    if (skip := _first_skip(times)) is not None:
        if not must_be_even:
            return None
        raise SignalFileError(
            f"the time {column.name!r} does not rise in even steps: see sample "
            f"{rows[0] + skip + 1} (the first is 0). Add empty cells for missing samples, or name "
            "the signal with --columns to take the samples as evenly spaced."
        )
    unit = time_unit(column.name) if column.is_numeric else 1.0
    span = times[-1] - times[0]
    if unit is None and (suggests_time(column.name) or not column.name) and _in_seconds(times):
        unit = 1.0
    if unit is None:
        return None
    rate = (len(times) - 1) / (span * unit)
    # Times are rounded when saved: take the roundest rate that fits them.
    slack = rate * max(2 * _wander(times) / span, 1e-12)
    roundings = (float(f"{rate:.{digits}e}") for digits in range(17))
    return next(rounded for rounded in roundings if abs(rounded - rate) <= slack)


def _in_seconds(times: Array) -> bool:
    """Tell whether times with no unit must be seconds, from zero or from 1970.

    Whole numbers may be counts or milliseconds, and a spreadsheet's dates are days near 45,000.
    """
    return bool((times % 1).any() and (abs(times[0]) < 2e4 or 1e8 < times[0] < 1e10))


def _mostly_rises(column: Column) -> bool:
    if column.values.dtype.kind not in "iuf":
        return False
    values = column.values[np.isfinite(column.values)]
    rises = len(values) > 1 and values[-1] > values[0]
    return bool(rises and np.mean(values[1:] >= values[:-1]) > 0.9)


def _is_ramp(column: Column) -> bool:
    if len(column.values) < _MIN_RAMP or not _mostly_rises(column):
        return False
    values = column.values.astype(float)
    return (
        bool(np.isfinite(values).all())
        and _first_skip(values) is None
        and _wander(values) <= np.diff(values).max() < np.ptp(values) / 4
    )


def _wander(times: Array) -> float:
    """Return the largest distance from the straight line through the first and last time."""
    return float(np.abs(times - np.linspace(times[0], times[-1], len(times))).max())


def _first_skip(times: Array) -> int | None:
    """Return the first step that neither jitter nor rounding explains."""
    steps = np.diff(times)
    usual = np.median(steps)
    odd = np.flatnonzero((np.abs(steps - usual) > 0.55 * usual) | (steps <= 0))
    if not odd.size:
        return None
    # A clock that ticks coarsely makes odd steps all along, yet stays within a tick of the line.
    coarse = odd.size > 2 and steps.min() >= 0 and _wander(times) <= steps[steps > 0].min() * 1.01
    return None if coarse else int(odd[0])


def _clock_seconds(cells: Array) -> Array | None:
    """Return dates or times of day as seconds, or None for other text."""
    import pandas as pd

    text = pd.Series(cells.astype(str), dtype=object).str.strip().str.replace(",", ".")
    is_iso = text[:_MIN_RAMP].str.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d.*").any()
    if is_iso:
        times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    elif text[:_MIN_RAMP].str.extract(_TIME_OF_DAY)[0].notna().any():
        # Whether the day or the month comes first is unknown, and the rate needs neither.
        times = pd.to_timedelta(text.str.extract(_TIME_OF_DAY)[0], errors="coerce")
    else:
        return None
    if times.isna().all():
        return None
    seconds = np.array((times - times.min()) / pd.Timedelta(seconds=1), float)
    if not is_iso:
        known = np.isfinite(seconds)
        seconds[known] = np.unwrap(seconds[known], period=86400)
    return seconds
