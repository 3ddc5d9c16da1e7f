"""Placing a directed graph in rows, with causes above their effects and few crossings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import TypeAlias

import numpy as np
from scipy.optimize import isotonic_regression

# A box is a name. A parent's links to lower rows pass each row between through one (name, row).
Item: TypeAlias = str | tuple[str, int]

_BOX_WIDTH, _LANE_WIDTH = 1.0, 0.07


@dataclass(frozen=True)
class Placement:
    """The rows from the top, each item's centre in box widths, and the links between rows."""

    rows: list[list[Item]]
    x: dict[Item, float]
    links: list[tuple[Item, Item]]


def place(parents: Mapping[str, Sequence[str]], per_row: int) -> Placement:
    """Lay out a graph with at most `per_row` boxes in a row."""
    level = _levels(parents, per_row)
    rows: list[list[Item]] = [[] for _ in range(max(level.values()) + 1)]
    links: dict[tuple[Item, Item], None] = {}
    for name in parents:
        rows[level[name]].append(name)
        for parent in parents[name]:
            lanes = [(parent, row) for row in range(level[parent] + 1, level[name])]
            path: list[Item] = [parent, *lanes, name]
            links.update(dict.fromkeys(pairwise(path)))
    neighbours: dict[Item, list[Item]] = {name: [] for name in parents}
    for upper, lower in links:
        if isinstance(lower, tuple):
            rows[lower[1]].append(lower)
        neighbours.setdefault(upper, []).append(lower)
        neighbours.setdefault(lower, []).append(upper)
    rows = [row for row in rows if row]
    return Placement(rows, _untangle(rows, neighbours, per_row), list(links))


def _levels(parents: Mapping[str, Sequence[str]], per_row: int) -> dict[str, int]:
    """Put each box as high as its parents allow, then drop it to just above its children."""
    order = list(TopologicalSorter(parents).static_order())
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = 1 + max((depth[parent] for parent in parents[name]), default=-1)
    for name in reversed(order):
        children = [depth[child] for child in order if name in parents[child]]
        if len(children) > len(parents[name]):
            depth[name] = min(children) - 1
    level: dict[str, int] = {}
    counts = [0] * (2 * len(order))
    for name in sorted(order, key=depth.__getitem__):
        row = max([depth[name], *(level[parent] + 1 for parent in parents[name])])
        while counts[row] == per_row:
            row += 1
        level[name] = row
        counts[row] += 1
    return level


def _untangle(
    rows: list[list[Item]], neighbours: Mapping[Item, list[Item]], per_row: int
) -> dict[Item, float]:
    """Sweep down and up, moving each row as near to its neighbours as its boxes' widths allow."""
    row_of = {item: index for index, row in enumerate(rows) for item in row}
    span = max(per_row, *(_widths(row).sum() for row in rows))
    x = {item: span * (i + 0.5) / len(row) for row in rows for i, item in enumerate(row)}
    for side in [-1, 1] * 4 + [0] * 12:
        for index, row in list(enumerate(rows))[:: -side or 1]:
            wish = {}
            for item in row:
                pulls = [x[n] for n in neighbours[item] if side in (0, row_of[n] - index)]
                wish[item] = fmean(pulls or [x[item]])
            row.sort(key=wish.__getitem__)
            widths = _widths(row)
            packed = widths.cumsum() - widths / 2
            slack = isotonic_regression([wish[item] for item in row] - packed).x
            x.update(zip(row, packed + slack.clip(0, span - widths.sum()), strict=True))
    return x


def _widths(row: list[Item]) -> np.ndarray:
    return np.array([_BOX_WIDTH if isinstance(item, str) else _LANE_WIDTH for item in row])
