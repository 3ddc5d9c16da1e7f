"""The sums of equations 3.29 and 3.30 of Durá-Bernal (2011), for each kind of table.

They read the parents' π messages, end to end, from `inputs`; `edges` are their bounds. With `logs`
every number but the table's is a logarithm, as it always is for a Noisy-OR.
"""

from typing import NamedTuple

import numpy as np

from apperceive.bayesnet.tables import FULL, NOISY_OR
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import routine


class Scratch(NamedTuple):
    """The work space of one node."""

    inputs: Floats
    outputs: Floats
    weights: Floats  # what `predict` leaves for `explain`
    sums: Floats


@routine
def _times(a: float, b: float, logs: bool) -> float:
    return a + b if logs else a * b


@routine
def _plus(a: float, b: float, logs: bool) -> float:
    return np.logaddexp(a, b) if logs else a + b


@routine
def _number(value: float, logs: bool) -> float:
    return np.log(value) if logs else value


@routine
def _joint(pi: Floats, edges: Indices, weights: Floats, logs: bool) -> int:
    """Write the joint of the first 0, 1, ... parents, end to end; return where the last starts."""
    weights[0], start, n = _number(1.0, logs), 0, 1
    for i in range(len(edges) - 1):
        message = pi[edges[i] - edges[0] : edges[i + 1] - edges[0]]
        for row in range(n):
            for u in range(len(message)):
                product = _times(weights[start + row], message[u], logs)
                weights[start + n + row * len(message) + u] = product
        start, n = start + n, n * len(message)
    return start


@routine
def _mix(rows: Floats, weights: Floats, out: Floats, logs: bool) -> None:
    """Sum the rows of a table, each with its weight."""
    zero = -np.inf if logs else 0.0
    out[:] = zero
    for i in range(len(rows) // len(out)):
        row, weight = rows[i * len(out) :], weights[i]
        if weight > zero:
            for x in range(len(out)):
                out[x] = _plus(out[x], _times(weight, _number(row[x], logs), logs), logs)


@routine
def _match(rows: Floats, likelihood: Floats, out: Floats, logs: bool) -> None:
    """Write how well each row of a table explains the likelihood."""
    for i in range(len(rows) // len(likelihood)):
        row, total = rows[i * len(likelihood) :], -np.inf if logs else 0.0
        for x in range(len(likelihood)):
            total = _plus(total, _times(likelihood[x], _number(row[x], logs), logs), logs)
        out[i] = total


@routine
def _explain_full(work: Scratch, edges: Indices, start: int, n: int, logs: bool) -> None:
    """Sum the parents out of the `n` matches one by one, from the last."""
    zero, matches = -np.inf if logs else 0.0, work.sums
    for i in range(len(edges) - 2, -1, -1):
        first, size = edges[i] - edges[0], edges[i + 1] - edges[i]
        pi, out = work.inputs[first:], work.outputs[first : first + size]
        n //= size
        start -= n
        out[:] = zero
        for row in range(n):
            total, weight = zero, work.weights[start + row]
            for u in range(size):
                match = matches[row * size + u]
                out[u] = _plus(out[u], _times(weight, match, logs), logs)
                total = _plus(total, _times(pi[u], match, logs), logs)
            matches[row] = total


@routine
def _explain_weighted_sum(work: Scratch, edges: Indices, logs: bool) -> None:
    """Add to each parent's own match the mean matches of those before it and after it."""
    n_parents = len(edges) - 1
    for backwards in range(2):
        others = -np.inf if logs else 0.0
        for step in range(n_parents):
            i, before = n_parents - 1 - step if backwards else step, others
            for u in range(edges[i] - edges[0], edges[i + 1] - edges[0]):
                own = work.outputs[u] if backwards else work.sums[u]
                work.outputs[u] = _plus(own, before, logs)
                others = _plus(others, _times(work.inputs[u], work.sums[u], logs), logs)


@routine
def _predict_noisy_or(work: Scratch, rows: Floats, on: int, out: Floats) -> None:
    """Let the causes act in turn, and note in `weights` the effect's state before each."""
    present, absent = np.log(rows[on]), np.log(rows[1 - on])
    for i in range(len(rows) // 4):
        work.weights[2 * i], work.weights[2 * i + 1] = absent, present
        before, absent = absent, -np.inf
        for u in range(2 * i, 2 * i + 2):
            reached = before + work.inputs[u]
            present = np.logaddexp(present, reached + np.log(rows[2 * u + 2 + on]))
            absent = np.logaddexp(absent, reached + np.log(rows[2 * u + 3 - on]))
    out[on], out[1 - on] = present, absent


@routine
def _explain_noisy_or(work: Scratch, rows: Floats, on: int, likelihood: Floats) -> None:
    """Go back through the causes, with the likelihood of the effect being absent so far."""
    if_present, if_absent = likelihood[on], likelihood[1 - on]
    for i in range(len(rows) // 4 - 1, -1, -1):
        after, if_absent = if_absent, -np.inf
        absent, present = work.weights[2 * i], work.weights[2 * i + 1]
        for u in range(2 * i, 2 * i + 2):
            acts, fails = np.log(rows[2 * u + 2 + on]), np.log(rows[2 * u + 3 - on])
            match = np.logaddexp(acts + if_present, fails + after)
            work.outputs[u] = np.logaddexp(present + if_present, absent + match)
            if_absent = np.logaddexp(if_absent, work.inputs[u] + match)


@routine
def predict(work: Scratch, kind: int, rows: Floats, edges: Indices, out: Floats, logs: bool) -> int:
    """Write π(x) to `out`, and return the `start` that `explain` needs."""
    start = _joint(work.inputs, edges, work.weights, logs) if kind == FULL else 0
    if kind >= NOISY_OR:
        _predict_noisy_or(work, rows, kind - NOISY_OR, out)
    else:
        _mix(rows, work.weights[start:] if kind == FULL else work.inputs, out, logs)
    return start


@routine
def explain(
    work: Scratch, kind: int, rows: Floats, edges: Indices, start: int, support: Floats, logs: bool
) -> None:
    """Write the λ messages for the likelihood `support` to `outputs`, end to end."""
    if kind >= NOISY_OR:
        _explain_noisy_or(work, rows, kind - NOISY_OR, support)
        return
    _match(rows, support, work.sums, logs)
    if kind == FULL:
        _explain_full(work, edges, start, len(rows) // len(support), logs)
    else:
        _explain_weighted_sum(work, edges, logs)
