"""Which nodes each node's window holds.

A sheet's nodes are numbered band by band and row by row. A band too small for its windows has none.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from apperceive.vision.hmax.architecture import Pooling

Grid: TypeAlias = tuple[int, int]
Children: TypeAlias = NDArray[np.int32]  # (parents, slots)


def starts_of(grids: Sequence[Grid]) -> list[int]:
    """Return the number of each band's first node, and then the count of all."""
    return np.cumsum([0, *map(math.prod, grids)]).tolist()


def _windows(first: int, width: int, rows: Children, columns: Children) -> Children:
    """Combine the rows of each row of windows with the columns of each column of them."""
    nodes = first + width * rows[:, None, :, None] + columns[None, :, None, :]
    return nodes.reshape(len(rows) * len(columns), rows.shape[1] * columns.shape[1]).astype(
        np.int32
    )


def matching_windows(grids: Sequence[Grid], size: int) -> tuple[list[Grid], Children]:
    """Return the grids of a simple layer, and its children: every square of `size` in each band."""
    above, children = [], []
    for first, grid in zip(starts_of(grids), grids, strict=False):
        counts = [side - size + 1 if min(grid) >= size else 0 for side in grid]
        rows, columns = (np.arange(count)[:, None] + np.arange(size) for count in counts)
        above.append((len(rows), len(columns)))
        children.append(_windows(first, grid[1], rows, columns))
    return above, np.concatenate(children)


def pooling_windows(grids: Sequence[Grid], pooling: Pooling) -> list[tuple[Grid, Children]]:
    """Return the grid and the children of each band of a complex layer.

    Windows are laid out on the first of the bands pooled, and scaled to the others.
    """
    starts, run, bands = starts_of(grids), len(grids) // len(pooling.sizes), []
    for band, (size, step) in enumerate(zip(pooling.sizes, pooling.steps, strict=True)):
        pooled = [k for k in range(band * run, (band + 1) * run) if min(grids[k])]
        grid, parts = (0, 0), []
        for k in pooled:
            rows, columns = (
                _spans(size, step, lead, side)
                for lead, side in zip(grids[pooled[0]], grids[k], strict=True)
            )
            grid = len(rows), len(columns)
            parts.append(_windows(starts[k], grids[k][1], rows, columns))
        bands.append((grid, np.hstack(parts) if parts else np.empty((0, 0), np.int32)))
    return bands


def _spans(size: float, step: float, lead: int, side: int) -> Children:
    """Return the nodes of each window along one axis of `side`, (windows, nodes)."""
    extent = min(size, lead) if isinstance(size, int) else size * lead
    stride = step if isinstance(step, int) else step * lead
    offsets = stride * np.arange(int((lead - extent) / stride + 1e-9) + 1)
    length = math.ceil(extent * side / lead - 1e-9)
    firsts = np.rint(offsets * (side - length) / max(lead - extent, 1e-9)).astype(np.int32)
    return np.add(firsts[:, None], np.arange(length), dtype=np.int32)
