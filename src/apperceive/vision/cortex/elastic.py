"""Elastic matching of whole outlines, which proposes other members of a class.

Two outlines are aligned by dynamic programming, at three levels of detail.
"""

import math
from typing import NamedTuple

import numpy as np

from apperceive.support.arithmetic import squared
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel, routine
from apperceive.vision.cortex.edges import Points, Values
from apperceive.vision.cortex.outlines import Outline

_GAP, _WORST, _PER_DISTANCE = 0.15, 0.55, 0.12
_N_STARTS = 2

# The ranking, in nats: weights of the log costs, and of intricacy, which raises all of an entry's.
_ROUGH_WEIGHTS, _WEIGHTS, _PER_INTRICACY = np.array([-15.5, -4.1]), np.array([14.5, -3.4, -30]), 4.6
_HOPELESS, _MARGIN, _MOST_MATCHES = 0.33, 5.0, 4
_SLACK = math.radians(20)  # Members of a class differ in tilt, even when upright.


class Match(NamedTuple):
    """One outline of a library, aligned with a figure's."""

    entry: int
    partners: Indices  # For each of the entry's finest points, the figure's.
    score: float  # In nats, from all levels of detail and the entry's intricacy.
    lead: float  # The log of its share of the shortlist's likelihood.


def match(library: list[Outline], figure: list[Outline], tilt: float, bias: Floats) -> list[Match]:
    """Return the entries that fit a figure best, within a tilt (radians) and given log priors."""
    entries = np.flatnonzero(np.isfinite(bias))
    rough = np.array([_align(library[k], entries, figure[k], tilt)[0] for k in range(2)])
    head_start = _PER_INTRICACY * library[2].intricacy[entries]
    guess = bias[entries] + head_start + _ROUGH_WEIGHTS @ np.log(rough + 0.03)
    chosen = np.argsort(-guess, kind="stable")[: 12 + len(entries) // 20]
    chosen = chosen[rough[:, chosen].max(axis=0) < 2 * _HOPELESS]
    fine, partners = _align(library[2], entries[chosen], figure[2], tilt)
    if not (kept := fine < _HOPELESS).any():
        return []
    chosen, partners = chosen[kept], partners[kept]
    costs = np.log(np.column_stack([*rough[:, chosen], fine[kept]]) + 0.03)
    scores = head_start[chosen] + costs @ _WEIGHTS
    leads, ranks = scores - np.logaddexp.reduce(scores), scores + bias[entries[chosen]]
    return [
        Match(entries[chosen[i]], partners[i], scores[i], leads[i])
        for i in np.argsort(-ranks, kind="stable")[:_MOST_MATCHES]
        if ranks[i] > ranks.max() - _MARGIN
    ]


def _align(
    library: Outline, entries: Indices, figure: Outline, tilt: float
) -> tuple[Floats, Indices]:
    n = len(figure.at)
    band = n // 9 + 1
    spectra = np.fft.fft(library.centred[entries]).conj() * np.fft.fft(figure.centred)
    angles = np.angle(np.fft.ifft(spectra))  # The best turn for each shift of the starting point.
    wrapped = np.arange(-band, 2 * n + band) % n
    costs, partners = np.empty(len(entries)), np.empty((len(entries), n), np.int64)
    _match_all(
        library,
        entries,
        figure._replace(centred=figure.centred[wrapped]),
        np.exp(1j * angles).astype(np.complex64),
        np.where(abs(angles) <= tilt + _SLACK, np.float32(0), np.float32(np.inf)),
        np.empty((n, len(wrapped)), np.float32),
        np.empty((n + 1, 2 * band + 3), np.float32),
        np.empty((n + 1, 2 * band + 3), np.float32),
        costs,
        partners,
    )
    return costs, partners


@kernel
def _match_all(
    library: Outline,
    entries: Indices,
    figure: Outline,
    turns: Points,
    starts: Values,
    unlike: Values,
    local: Values,
    table: Values,
    costs: Floats,
    partners: Indices,
) -> None:
    n, band = len(figure.at), (table.shape[1] - 3) // 2
    for number in range(len(entries)):
        _compare(library.features[entries[number]], figure.features, band, unlike)
        start_costs = starts[number]
        for i in range(0, n, 2):
            row = unlike[i, band + i - 2 :]
            for s in range(n):
                start_costs[s] += min(
                    min(row[s], row[s + 4]) + np.float32(0.02), row[s + 2], row[s + 1], row[s + 3]
                )
        costs[number] = np.inf
        for _ in range(_N_STARTS):
            shift = 0
            for s in range(n):
                shift = s if start_costs[s] < start_costs[shift] else shift
            if start_costs[shift] == np.inf:
                break
            for s in range(shift - 4, shift + 5):
                start_costs[s % n] = np.inf
            at = library.centred[entries[number]]
            end = _warp_time(
                at, figure.centred[shift:], turns[number, shift], unlike, shift, local, table
            )
            if table[n, end] / n < costs[number]:
                costs[number] = table[n, end] / n
                _trace_back(local, table, end, shift - band - 1, partners[number])


@routine
def _compare(first: Values, second: Values, band: int, unlike: Values) -> None:
    """Fill in the L1 distance of each pair of points; column `band` + j wraps around at n."""
    n = first.shape[1]
    for i in range(n):
        row = unlike[i, band:]
        for j in range(n):
            row[j] = 0.0
        for k in range(0, len(first), 4):
            a, b, c, d = second[k], second[k + 1], second[k + 2], second[k + 3]
            p, q, r, s = first[k, i], first[k + 1, i], first[k + 2, i], first[k + 3, i]
            for j in range(n):
                row[j] += abs(a[j] - p) + abs(b[j] - q) + abs(c[j] - r) + abs(d[j] - s)
        later = row[n:]
        for j in range(n + band):
            later[j] = row[j]
        for j in range(band):
            unlike[i, j] = unlike[i, n + j]


@routine
def _warp_time(
    at: Points,
    other: Points,
    turn: complex,
    unlike: Values,
    shift: int,
    local: Values,
    table: Values,
) -> int:
    """Fill in the least cost of each partial alignment within the band; return the best end."""
    n, width = len(at), table.shape[1] - 2
    for k in range(width + 2):
        table[0, k] = 0.0
    for i in range(n):
        before, now, cost, point = table[i], table[i + 1], local[i + 1], at[i] * turn
        row, near = unlike[i, shift + i :], other[i:]
        for k in range(width):
            apart = np.float32(_PER_DISTANCE) * math.sqrt(squared(point - near[k]))
            cost[k + 1] = min(row[k] + apart, np.float32(_WORST))
        now[0] = now[width + 1] = last = np.float32(1e9)
        for k in range(1, width + 1):
            skip = np.float32(_GAP) + np.float32(0.5) * cost[k]
            now[k] = last = min(min(before[k] + cost[k], before[k + 1] + skip), last + skip)
    end = 1
    for k in range(1, width + 1):
        end = k if table[n, k] < table[n, end] else end
    return end


@routine
def _trace_back(local: Values, table: Values, end: int, offset: int, partners: Indices) -> None:
    """Read off the figure's point for each point of the entry, along the best alignment."""
    n, i, k = len(partners), len(partners), end
    while i > 0:
        partners[i - 1] = (i - 1 + k + offset) % n
        skip = _GAP + 0.5 * local[i, k]
        paired, own, other = (
            table[i - 1, k] + local[i, k],
            table[i - 1, k + 1] + skip,
            table[i, k - 1] + skip,
        )
        if other < min(paired, own):
            k -= 1
        else:
            i, k = i - 1, k + int(own < paired and i > 1)
