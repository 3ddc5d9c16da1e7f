"""The loops over a layer's links. `children[p, s]` is the child in slot s of parent p.

A child with evidence e sends its parent the message Σ_x e(x) P(x | u) + offset. The offset is what
its other parents predict. An empty array of offsets stands for zeros, as in a tree.
"""

import math
from typing import Any

import numpy as np

from apperceive.support.checks import Array
from apperceive.support.jit import kernel, routine

PARENTS = 24  # Parents that share a pass over a table.

_ONE = np.float32(1)


@kernel
def raise_floor(values: Array, least: float, out: Array) -> None:
    """Scale each row to sum to one, lift entries to `least`, and take that from the others."""
    floor, width = np.float32(least), values.shape[1]
    for n in range(len(values)):
        total, kept, lifted = np.float32(0), np.float32(0), np.float32(0)
        for x in range(width):
            total += values[n, x]
        limit = floor * total
        for x in range(width):
            low = np.float32(values[n, x] < limit)  # A factor vectorises, and a branch does not.
            kept += (_ONE - low) * values[n, x]
            lifted += low * floor
        scale = (_ONE - lifted) / kept
        for x in range(width):
            out[n, x] = floor if values[n, x] < limit else values[n, x] * scale


@routine
def _terms(evidence: Array, children: Array, offsets: Array, p: int, s: int) -> tuple[Any, ...]:
    """Write a message over four child states as a P(0|u) + b P(1|u) + c P(2|u) + d; flat is 1."""
    if s >= children.shape[1]:
        return np.float32(0), np.float32(0), np.float32(0), _ONE
    n = children[p, s]
    offset = offsets[p, s] if len(offsets) else np.float32(0)
    scale, last = _ONE / (np.float32(0.25) + offset), evidence[n, 3]
    a, b, c = evidence[n, 0] - last, evidence[n, 1] - last, evidence[n, 2] - last
    return a * scale, b * scale, c * scale, (last + offset) * scale


@routine
def _size(terms: tuple[Any, ...]) -> float:
    return abs(terms[0]) + abs(terms[1]) + abs(terms[2])


@kernel
def match_four(
    evidence: Array,
    children: Array,
    offsets: Array,
    table: Array,
    product: Array,
    bits: Array,
    powers: Array,
    out: Array,
) -> None:
    """Write the logarithm of the product of messages from children of four states.

    `table` is (slots / 4, 12, states): P(0|u), P(1|u) and P(2|u) for four slots at a time. The
    running `product`, which `bits` views as integers, hands its exponents to `powers`.
    """
    for first in range(0, len(children), PARENTS):
        count = min(PARENTS, len(children) - first)
        product[:] = 1
        powers[:] = 0
        for block in range(len(table)):
            t = table[block]
            for i in range(count):
                a = _terms(evidence, children, offsets, first + i, 4 * block)
                b = _terms(evidence, children, offsets, first + i, 4 * block + 1)
                c = _terms(evidence, children, offsets, first + i, 4 * block + 2)
                d = _terms(evidence, children, offsets, first + i, 4 * block + 3)
                if _size(a) + _size(b) + _size(c) + _size(d) == 0:
                    continue
                for u in range(t.shape[1]):
                    product[i, u] *= (
                        (a[3] + a[0] * t[0, u] + a[1] * t[1, u] + a[2] * t[2, u])
                        * (b[3] + b[0] * t[3, u] + b[1] * t[4, u] + b[2] * t[5, u])
                        * (c[3] + c[0] * t[6, u] + c[1] * t[7, u] + c[2] * t[8, u])
                        * (d[3] + d[0] * t[9, u] + d[1] * t[10, u] + d[2] * t[11, u])
                    )
            if block % 4 == 3 or block == len(table) - 1:
                _take_exponents(bits, powers)
        for i in range(count):
            for u in range(out.shape[1]):
                out[first + i, u] = _logarithm(product[i, u], powers[i, u])


@routine
def _take_exponents(bits: Array, powers: Array) -> None:
    for i in range(len(bits)):
        for u in range(bits.shape[1]):
            powers[i, u] += ((bits[i, u] >> 23) & 0xFF) - 127
            bits[i, u] = (bits[i, u] & 0x7FFFFF) | 0x3F800000


@routine
def _logarithm(mantissa: np.float32, power: int) -> np.float32:
    """Return log(mantissa · 2^power) for a mantissa from 1 to 2, by a series that vectorises."""
    z = (mantissa - np.float32(2**0.5)) / (mantissa + np.float32(2**0.5))
    w = z * z
    series = np.float32(2 / 3) + w * (np.float32(2 / 5) + w * np.float32(2 / 7))
    return z * (np.float32(2) + w * series) + (np.float32(power) + np.float32(0.5)) * np.float32(
        math.log(2)
    )


@kernel
def watch(evidence: Array, children: Array, offsets: Array, slots: Array, out: Array) -> None:
    """Write the log product of messages for state j of group g, which watches `slots[g, j]`."""
    flat = 1 / evidence.shape[1]
    for p in range(len(children)):
        for g in range(len(slots)):
            for j in range(slots.shape[1]):
                total, product = 0.0, 1.0
                for t in range(slots.shape[2]):
                    s = np.uint32(slots[g, j, t])
                    value = evidence[np.uint32(children[p, s]), g]
                    if len(offsets):
                        product *= (np.float64(value) + offsets[p, s]) / (flat + offsets[p, s])
                    else:
                        product *= value * np.float32(evidence.shape[1])
                    if not 1e-200 < product < 1e200:
                        total, product = total + math.log(product + 1e-300), 1.0
                out[p, g, j] = total + math.log(product)


@kernel
def strongest(evidence: Array, children: Array, offsets: Array, out: Array) -> None:
    """Write each group's largest message over all of a parent's children; flat is 1."""
    flat = np.float32(1 / evidence.shape[1])
    out[:] = 0
    for p in range(len(children)):
        for s in range(children.shape[1]):
            offset = offsets[p, s] if len(offsets) else np.float32(0)
            scale, row = _ONE / (flat + offset), evidence[children[p, s]]
            for g in range(len(row)):
                value = (row[g] + offset) * scale
                out[p, g] = value if value > out[p, g] else out[p, g]


@kernel
def cover(belief: Array, slots: Array, out: Array) -> None:
    """Write each parent's prediction for each slot: a state names its group in `slots[g, j]`."""
    flat = np.float32(1 / len(slots))
    for p in range(len(belief)):
        out[p] = 0
        for g in range(len(slots)):
            for j in range(slots.shape[1]):
                for t in range(slots.shape[2]):
                    out[p, np.uint32(slots[g, j, t]), g] += belief[p, g, j]
        for s in range(out.shape[1]):
            rest = _ONE
            for g in range(len(slots)):
                rest -= out[p, s, g]
            for g in range(len(slots)):
                out[p, s, g] += max(rest, np.float32(0)) * flat


@kernel
def mix(predictions: Array, children: Array, weights: Array, out: Array) -> None:
    """Add the weighted predictions of parents to their children's rows of `out`."""
    for p in range(len(children)):
        for s in range(children.shape[1]):
            n, weight = np.uint32(children[p, s]), weights[p, s]
            for x in range(out.shape[1]):
                out[n, x] += weight * predictions[p, s, x]


@kernel
def agree(predictions: Array, children: Array, evidence: Array, out: Array) -> None:
    """Write Σ_x e(x) m(x) for each link's prediction m and its child's evidence e."""
    for p in range(len(children)):
        for s in range(children.shape[1]):
            n, total = np.uint32(children[p, s]), np.float32(0)
            for x in range(evidence.shape[1]):
                total += evidence[n, x] * predictions[p, s, x]
            out[p, s] = total


@kernel
def admit(
    children: Array, starts: Array, order: Array, most: int, counts: Array, heard: Array
) -> None:
    """Go through the parents in `order`, and mark each link until its child has `most`."""
    for p in order:
        for link in range(starts[p], starts[p + 1]):
            heard[link] = counts[children[link]] < most
            counts[children[link]] += heard[link]
