"""The largest files that are read, and which way round a matrix is taken."""

import math

from .records import SignalFileError

MAX_VALUES = 250_000_000
MAX_COLUMNS = 10_000
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_TEXT_BYTES = 2**30


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a file that holds more than `limit` of `what`."""
    if count > limit:
        raise SignalFileError(
            f"it holds {count:,} {what}, and the limit is {limit:,}. Split it into smaller files."
        )


def check_size(shape: tuple[int, ...], itemsize: int = 1) -> None:
    """Refuse an array, from what its header declares, that is too large to load."""
    check_limit(math.prod(shape), MAX_VALUES, "values")
    check_limit(math.prod(shape) * itemsize, MAX_UNPACKED_BYTES, "bytes when unpacked")


def is_channels_first(n_rows: int, n_columns: int) -> bool:
    """Tell whether a matrix is so wide that time must run along its rows."""
    return n_columns > 4 * n_rows
