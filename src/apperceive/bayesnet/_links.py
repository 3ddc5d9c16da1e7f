"""The links along which messages pass, and the orders in which nodes send them."""

import math
from typing import NamedTuple

from apperceive.bayesnet._arrays import extremes, item
from apperceive.support.checks import Floats, Indices
from apperceive.support.jit import kernel, routine


class Links(NamedTuple):
    """The network. A parent's slot holds the messages of its link, a node's own its π(x), λ(x)."""

    kinds: Indices
    family: Indices
    family_start: Indices
    state_start: Indices
    values: Floats
    value_start: Indices
    slot_start: Indices  # `connect` writes the fields from here on
    slots: Indices  # for each variable, its slots in its children's families
    slots_start: Indices
    log_floors: Floats  # of each table's least positive entry


@routine
def _parent_slots(links: Links, v: int) -> range:
    return range(links.family_start[v], links.family_start[v + 1] - 1)


@routine
def _find_children(links: Links, counts: Indices) -> None:
    counts[:] = 0
    for v in range(len(counts)):
        for slot in _parent_slots(links, v):
            counts[links.family[slot]] += 1
    links.slots_start[0] = 0
    for v in range(len(counts)):
        links.slots_start[v + 1] = links.slots_start[v] + counts[v]
    for v in range(len(counts)):
        for slot in _parent_slots(links, v):
            parent = links.family[slot]
            links.slots[links.slots_start[parent + 1] - counts[parent]] = slot
            counts[parent] -= 1


@routine
def _climb(links: Links, order: Indices, heights: Indices, waiting: Indices) -> None:
    """Order the nodes by their height, which is their longest path down to a leaf."""
    n_found = 0
    for v in range(len(order)):
        waiting[v], heights[v] = links.slots_start[v + 1] - links.slots_start[v], 0
        if waiting[v] == 0:
            order[n_found], n_found = v, n_found + 1
    for i in range(len(order)):
        for slot in _parent_slots(links, order[i]):
            parent = links.family[slot]
            waiting[parent] -= 1
            if waiting[parent] == 0:
                heights[parent] = heights[order[i]] + 1
                order[n_found], n_found = parent, n_found + 1


@routine
def _peel(links: Links, order: Indices, degrees: Indices, neighbours: Indices) -> bool:
    """Take off nodes with one neighbour left at most. Return whether no loop stopped that."""
    degrees[:] = 0
    neighbours[:] = 0  # The sum of a node's neighbours names the last one.
    for v in range(len(order)):
        for slot in _parent_slots(links, v):
            parent = links.family[slot]
            degrees[v], neighbours[v] = degrees[v] + 1, neighbours[v] + parent
            degrees[parent], neighbours[parent] = degrees[parent] + 1, neighbours[parent] + v
    n_found = 0
    for v in range(len(order)):
        if degrees[v] <= 1:
            order[n_found], n_found = v, n_found + 1
    for i in range(len(order)):
        if i == n_found:
            return False
        if degrees[order[i]] == 1:
            last = neighbours[order[i]]
            degrees[last], neighbours[last] = degrees[last] - 1, neighbours[last] - order[i]
            if degrees[last] == 1:
                order[n_found], n_found = last, n_found + 1
    return True


@kernel
def connect(
    links: Links, upward: Indices, heights: Indices, inward: Indices, work: Indices
) -> tuple[bool, int, int, int]:
    """Complete `links`, and order the nodes upwards and, if there are no loops, inwards.

    Returns whether there are loops, the number of nodes below the top layer, the length of all
    slots' messages, and the most rows in a table.
    """
    links.slot_start[0] = most_rows = n_below = 0
    for slot in range(len(links.family)):
        v = links.family[slot]
        size = links.state_start[v + 1] - links.state_start[v]
        links.slot_start[slot + 1] = links.slot_start[slot] + size
    _find_children(links, work[0])
    _climb(links, upward, heights, work[0])
    for v in range(len(heights)):
        rows = links.values[item(links.value_start, v)]
        links.log_floors[v] = math.log(extremes(rows)[0])
        most_rows = max(most_rows, len(rows) // (links.state_start[v + 1] - links.state_start[v]))
        n_below += heights[v] < heights[upward[-1]]
    return not _peel(links, inward, work[0], work[1]), n_below, links.slot_start[-1], most_rows
