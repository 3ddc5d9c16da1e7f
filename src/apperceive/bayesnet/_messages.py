"""Pearl's messages, equations 3.27 to 3.31 of Durá-Bernal (2011).

Messages are stored as logarithms, so no product of them underflows. A node's sums are taken over
plain numbers when their range allows it, and otherwise, with `logs`, over logarithms too.
"""

import math
from typing import NamedTuple

import numpy as np

from apperceive.bayesnet.tables import FULL, NOISY_OR
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel, routine

PI, LAMBDA = 0, 1

_LOG_FLOOR = -650.0  # the least logarithm of a product of plain numbers
_LEAST_LOG = -1e100  # Loops can square a message over and over; that must not make it zero.


class Links(NamedTuple):
    """The network. A parent's slot holds the messages of its link, a node's own its π(x), λ(x)."""

    kinds: Indices
    family_start: Indices
    slot_start: Indices
    slots: Indices  # for each variable, its slots in its own and its children's families
    slots_start: Indices
    state_start: Indices
    values: Floats
    value_start: Indices
    log_floors: Floats  # of each table's least positive entry


class State(NamedTuple):
    """What changes as messages pass."""

    messages: Floats  # π and λ, over the states of each slot
    beliefs: Floats
    log_evidence: Floats
    inputs: Floats  # work space from here on
    outputs: Floats
    weights: Floats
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
    total = math.log(total)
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
def _explain_full(state: State, edges: Indices, start: int, n: int, logs: bool) -> None:
    """Sum the parents out of the `n` matches one by one, from the last."""
    zero, matches = -np.inf if logs else 0.0, state.sums
    for i in range(len(edges) - 2, -1, -1):
        first, size = edges[i] - edges[0], edges[i + 1] - edges[i]
        pi, out = state.inputs[first:], state.outputs[first : first + size]
        n //= size
        start -= n
        out[:] = zero
        for row in range(n):
            total, weight = zero, state.weights[start + row]
            for u in range(size):
                match = matches[row * size + u]
                out[u] = _plus(out[u], _times(weight, match, logs), logs)
                total = _plus(total, _times(pi[u], match, logs), logs)
            matches[row] = total


@routine
def _explain_weighted_sum(state: State, edges: Indices, logs: bool) -> None:
    """Add to each parent's own match the mean matches of those before it and after it."""
    n_parents = len(edges) - 1
    for backwards in range(2):
        others = -np.inf if logs else 0.0
        for step in range(n_parents):
            i, before = n_parents - 1 - step if backwards else step, others
            for u in range(edges[i] - edges[0], edges[i + 1] - edges[0]):
                own = state.outputs[u] if backwards else state.sums[u]
                state.outputs[u] = _plus(own, before, logs)
                others = _plus(others, _times(state.inputs[u], state.sums[u], logs), logs)


@routine
def _predict_noisy_or(state: State, rows: Floats, on: int, out: Floats) -> None:
    """Let the causes act in turn, and note in `weights` the effect's state before each."""
    present, absent = np.log(rows[on]), np.log(rows[1 - on])
    for i in range(len(rows) // 4):
        state.weights[2 * i], state.weights[2 * i + 1] = absent, present
        before, absent = absent, -np.inf
        for u in range(2 * i, 2 * i + 2):
            reached = before + state.inputs[u]
            present = np.logaddexp(present, reached + np.log(rows[2 * u + 2 + on]))
            absent = np.logaddexp(absent, reached + np.log(rows[2 * u + 3 - on]))
    out[on], out[1 - on] = present, absent


@routine
def _explain_noisy_or(state: State, rows: Floats, on: int, likelihood: Floats) -> None:
    """Go back through the causes, with the likelihood of the effect being absent so far."""
    if_present, if_absent = likelihood[on], likelihood[1 - on]
    for i in range(len(rows) // 4 - 1, -1, -1):
        after, if_absent = if_absent, -np.inf
        absent, present = state.weights[2 * i], state.weights[2 * i + 1]
        for u in range(2 * i, 2 * i + 2):
            acts, fails = np.log(rows[2 * u + 2 + on]), np.log(rows[2 * u + 3 - on])
            match = np.logaddexp(acts + if_present, fails + after)
            state.outputs[u] = np.logaddexp(present + if_present, absent + match)
            if_absent = np.logaddexp(if_absent, state.inputs[u] + match)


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
            state.sums[j * n + x] = likelihood[x]
            likelihood[x] += message[x]


@routine
def _tell_children(
    links: Links, state: State, heard: Floats, v: int, own: int, damping: float, as_belief: bool
) -> float:
    """Send each child the product of everything but its own message, with no division."""
    n, change = links.state_start[v + 1] - links.state_start[v], 0.0
    rest = state.outputs[:n]
    for x in range(n):
        rest[x] = state.messages[PI, own + x]
        rest[x] += state.messages[LAMBDA, own + x] if as_belief else 0.0
    for j in range(links.slots_start[v + 1] - links.slots_start[v] - 1, -1, -1):
        start, fresh = links.slot_start[links.slots[links.slots_start[v] + j]], state.sums[j * n :]
        for x in range(n):
            fresh[x] = rest[x] + (0.0 if as_belief else fresh[x])
            rest[x] += 0.0 if as_belief else heard[LAMBDA, start + x]
        change = max(change, _send(fresh, state.messages[PI, start : start + n], damping))
    return change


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
    change = 0.0
    for v in order:
        edges = links.slot_start[links.family_start[v] : links.family_start[v + 1]]
        first, own, kind = edges[0], edges[-1], links.kinds[v]
        rows = links.values[links.value_start[v] : links.value_start[v + 1]]
        beliefs = state.beliefs[links.state_start[v] : links.state_start[v + 1]]
        n = len(beliefs)
        prediction = state.messages[PI, own : own + n]
        likelihood = state.messages[LAMBDA, own : own + n]
        _combine(links, state, heard, v, likelihood)
        if not _normalise(likelihood):
            return np.inf

        least = 0.0
        for i in range(len(edges) - 1):
            lowest = _least(heard[PI, edges[i] : edges[i + 1]])
            least = least + lowest if kind == FULL else min(least, lowest)
        least = (least + links.log_floors[v]) * (1 + lambda_from_belief) + _least(likelihood)
        logs = kind >= NOISY_OR or least < _LOG_FLOOR
        for u in range(own - first):
            state.inputs[u] = heard[PI, first + u] if logs else math.exp(heard[PI, first + u])

        start = _joint(state.inputs, edges, state.weights, logs) if kind == FULL else 0
        if kind >= NOISY_OR:
            _predict_noisy_or(state, rows, kind - NOISY_OR, prediction)
        else:
            _mix(rows, state.weights[start:] if kind == FULL else state.inputs, prediction, logs)
        support = state.inputs[own - first : own - first + n]
        for x in range(n):
            prediction[x] = prediction[x] if logs else np.log(prediction[x])
            support[x] = prediction[x] + likelihood[x]
        if not _normalise(support):
            return np.inf
        is_flat = not lambda_from_belief
        for x in range(n):
            belief = math.exp(support[x])
            change, beliefs[x] = max(change, abs(belief - beliefs[x])), belief
            support[x] = support[x] if lambda_from_belief else likelihood[x]
            support[x] = support[x] if logs else math.exp(support[x])
            is_flat &= likelihood[x] == likelihood[0]
        change = max(change, _tell_children(links, state, heard, v, own, damping, pi_as_belief))

        if is_flat or own == first:  # A flat likelihood says nothing about any parent.
            state.outputs[: own - first] = 0.0 if logs else 1.0
        elif kind >= NOISY_OR:
            _explain_noisy_or(state, rows, kind - NOISY_OR, support)
        else:
            _match(rows, support, state.sums, logs)
            if kind == FULL:
                _explain_full(state, edges, start, len(rows) // n, logs)
            else:
                _explain_weighted_sum(state, edges, logs)
        for u in range(0 if logs else own - first):
            state.outputs[u] = np.log(state.outputs[u])
        for i in range(len(edges) - 1):
            message = state.messages[LAMBDA, edges[i] : edges[i + 1]]
            change = max(change, _send(state.outputs[edges[i] - first :], message, damping))
        if change == np.inf:
            break
    return change
