"""Pearl's messages, equations 3.27 to 3.31 of Durá-Bernal (2011).

Messages are stored as logarithms, so no product of them underflows. A node's sums are taken over
plain numbers when their range allows it, and otherwise, with `logs`, over logarithms too.
"""

import math
from typing import NamedTuple

import numpy as np

from apperceive.bayesnet._arrays import item
from apperceive.bayesnet._links import Links
from apperceive.bayesnet._table_sums import Scratch, explain, predict
from apperceive.bayesnet.evidence import FREE, SOFT
from apperceive.bayesnet.tables import FULL, NOISY_OR
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel, routine

PI, LAMBDA = 0, 1

_LOG_FLOOR = -650.0  # the least logarithm of a product of plain numbers
_LEAST_LOG = -1e100  # Loops can square a message over and over; that must not make it zero.


class State(NamedTuple):
    """What changes as messages pass."""

    messages: Floats  # π and λ, over the states of each slot
    beliefs: Floats
    log_evidence: Floats
    work: Scratch


@kernel
def flatten(links: Links, state: State, observed: Indices, likelihoods: Floats) -> None:
    """Enter the evidence, and make all messages and beliefs flat."""
    for slot in range(len(links.family)):
        start, stop = links.slot_start[slot], links.slot_start[slot + 1]
        flat = -math.log(stop - start)
        for u in range(start, stop):
            state.messages[PI, u] = state.messages[LAMBDA, u] = flat
    for v in range(len(observed)):
        start, stop = links.state_start[v], links.state_start[v + 1]
        for x in range(start, stop):
            state.beliefs[x] = 1 / (stop - start)
            if observed[v] == SOFT:
                state.log_evidence[x] = np.log(likelihoods[x])
            else:
                is_possible = observed[v] == FREE or observed[v] == x - start
                state.log_evidence[x] = 0.0 if is_possible else -np.inf


@routine
def _normalise(log_values: Floats) -> bool:
    """Make the values sum to one. Return False if they are all zero."""
    top, total = -np.inf, 0.0
    for value in log_values:
        top = max(top, value)
    for value in log_values:
        total += math.exp(value - top) if -40 < value - top < 0 else value == top
    for i in range(len(log_values)):
        if log_values[i] > -np.inf:
            log_values[i] = max(log_values[i] - top, _LEAST_LOG)
    total = math.log(total) if top > -np.inf else 0.0
    for i in range(len(log_values)):
        log_values[i] -= total
    return top > -np.inf


@routine
def _least(log_values: Floats) -> float:
    least = 0.0
    for value in log_values:
        if value > -np.inf:
            least = min(least, value)
    return least


@routine
def _send(fresh: Floats, message: Floats, damping: float) -> float:
    """Move `message` to `fresh`, and return by how much; infinity if it is all zero."""
    if damping > 0:
        for u in range(len(message)):
            if min(fresh[u], message[u]) > -np.inf:
                fresh[u] += damping * (message[u] - fresh[u])
    change = 0.0 if _normalise(fresh[: len(message)]) else np.inf
    for u in range(len(message)):
        if abs(fresh[u] - message[u]) > change:  # No probability moves more than its logarithm.
            change = max(change, abs(math.exp(fresh[u]) - math.exp(message[u])))
        message[u] = fresh[u]
    return change


@routine
def _combine(links: Links, state: State, heard: Floats, v: int, likelihood: Floats) -> None:
    """Multiply the evidence by the children's messages; leave the partial products in `sums`."""
    n = len(likelihood)
    for x in range(n):
        likelihood[x] = state.log_evidence[links.state_start[v] + x]
    for j in range(links.slots_start[v + 1] - links.slots_start[v]):
        message = heard[LAMBDA, links.slot_start[links.slots[links.slots_start[v] + j]] :]
        for x in range(n):
            state.work.sums[j * n + x] = likelihood[x]
            likelihood[x] += message[x]
    _normalise(likelihood)


@routine
def _tell_children(
    links: Links, state: State, heard: Floats, v: int, own: int, damping: float, as_belief: bool
) -> float:
    """Send each child the product of everything but its own message, with no division."""
    n, change = links.state_start[v + 1] - links.state_start[v], 0.0
    rest = state.work.outputs[:n]
    for x in range(n):
        rest[x] = state.messages[PI, own + x]
        rest[x] += state.messages[LAMBDA, own + x] if as_belief else 0.0
    for j in range(links.slots_start[v + 1] - links.slots_start[v] - 1, -1, -1):
        start = links.slot_start[links.slots[links.slots_start[v] + j]]
        fresh = state.work.sums[j * n :]
        for x in range(n):
            fresh[x] = rest[x] + (0.0 if as_belief else fresh[x])
            rest[x] += 0.0 if as_belief else heard[LAMBDA, start + x]
        change = max(change, _send(fresh, state.messages[PI, start : start + n], damping))
    return change


@routine
def _needs_logs(links: Links, heard: Floats, v: int, edges: Indices, likelihood: Floats) -> bool:
    """Tell whether a product in the node's sums could underflow, even with π(x) in it twice."""
    least = 0.0
    for i in range(len(edges) - 1):
        lowest = _least(heard[PI, edges[i] : edges[i + 1]])
        least = least + lowest if links.kinds[v] == FULL else min(least, lowest)
    least = 2 * (least + links.log_floors[v]) + _least(likelihood)
    return links.kinds[v] >= NOISY_OR or least < _LOG_FLOOR


@routine
def _believe(prediction: Floats, likelihood: Floats, log_belief: Floats, belief: Floats) -> float:
    """Renew a belief, and return by how much it moved; infinity if it is all zero."""
    for x in range(len(belief)):
        log_belief[x] = prediction[x] + likelihood[x]
    change = 0.0 if _normalise(log_belief) else np.inf
    for x in range(len(belief)):
        fresh = math.exp(log_belief[x])
        change, belief[x] = max(change, abs(fresh - belief[x])), fresh
    return change


@routine
def _load(log_values: Floats, out: Floats, logs: bool) -> bool:
    """Copy logarithms to the form that the sums take, and tell whether they are all equal."""
    first, is_flat = log_values[0], True
    for i in range(len(out)):
        is_flat &= log_values[i] == first
        out[i] = log_values[i] if logs else math.exp(log_values[i])
    return is_flat


@routine
def _as_logs(values: Floats, logs: bool) -> None:
    for i in range(0 if logs else len(values)):
        values[i] = np.log(values[i])


@kernel
def update(
    links: Links,
    state: State,
    heard: Floats,
    order: Indices,
    damping: float,
    pi_as_belief: bool,
    lambda_from_belief: bool,
) -> float:
    """Let each node in `order` read the messages in `heard`, and send its own.

    Returns the most that a message or a belief moved, or infinity if the evidence is impossible.
    """
    change, work = 0.0, state.work
    for v in order:
        edges = links.slot_start[item(links.family_start, v)]
        rows, kind = links.values[item(links.value_start, v)], links.kinds[v]
        belief = state.beliefs[item(links.state_start, v)]
        first, own, n = edges[0], edges[-1], len(belief)
        prediction = state.messages[PI, own : own + n]
        likelihood = state.messages[LAMBDA, own : own + n]
        support, outputs = work.inputs[own - first :][:n], work.outputs[: own - first]

        _combine(links, state, heard, v, likelihood)
        logs = _needs_logs(links, heard, v, edges, likelihood)
        _load(heard[PI, first:], work.inputs[: own - first], logs)
        start = predict(work, kind, rows, edges, prediction, logs)
        _as_logs(prediction, logs)
        change = max(change, _believe(prediction, likelihood, support, belief))
        if change == np.inf:
            break
        change = max(change, _tell_children(links, state, heard, v, own, damping, pi_as_belief))

        # A flat likelihood says nothing about any parent.
        if _load(support if lambda_from_belief else likelihood, support, logs) or own == first:
            outputs[:] = 0.0
        else:
            explain(work, kind, rows, edges, start, support, logs)
            _as_logs(outputs, logs)
        for i in range(len(edges) - 1):
            message = state.messages[LAMBDA, edges[i] : edges[i + 1]]
            change = max(change, _send(outputs[edges[i] - first :], message, damping))
    return change
