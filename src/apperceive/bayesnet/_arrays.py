"""What the exact and the loopy kernels both do to arrays."""

import numpy as np

from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import routine


@routine
def item(start: Indices, i: int) -> slice:
    """Return the part of a ragged array that holds item `i`."""
    return slice(start[i], start[i + 1])


@routine
def extremes(values: Floats) -> tuple[float, float]:
    """Return the least positive value and the largest. Their bits compare in vectors."""
    least, largest = np.uint64(0x7FE0000000000000), np.uint64(0)
    for i in range(len(values)):
        bits = np.float64(values[i]).view(np.uint64) & np.uint64(0x7FFFFFFFFFFFFFFF)
        least, largest = min(least, bits - np.uint64(1)), max(largest, bits)
    return np.uint64(least + np.uint64(1)).view(np.float64), np.uint64(largest).view(np.float64)
