"""Revising the scores of a whole recording, so that they rise and fall nearer to their target.

An average of the past rises late and falls later. So the Viterbi algorithm marks when a line is
present, if each frame of it must repay a price in evidence, and each start and end a toll. A first
pass finds the lines. In a second the price grows with a line's strength, so that noise cannot draw
out a strong one. Within a line, the average is taken from whichever side is the higher. Elsewhere
the line's evidence is forgotten.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from apperceive.radar.significance import Significance
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import kernel

_PRICE = 1.25  # The score whose average evidence a frame must give.
_TOLL = 0.75  # In memories of the evidence that lifts noise to the top of the table.
_STRENGTH_SHARE = 0.05  # Of a line's mean evidence, which the second pass adds to the price.
# The memories for which a strong line may be hidden: in its course, and at the recording's ends.
_LONGEST_FADE, _LONGEST_EDGE = 2.0, 0.75
_ALONG_TIME = ((0, 0, 0), (1, 1, 1), (0, 0, 0))


class Hindsight(NamedTuple):
    """Where one filter finds a line, and its scores if there is one and if there is none."""

    has_line: Array
    with_line: Floats
    without_line: Floats


def look_back(evidence: Floats, significance: Significance, blur: int = 0) -> Hindsight:
    """Judge all of a filter's (n_bins, n) evidence.

    `blur` is the number of entries by which the frames' length makes a line overrun at each end.
    """
    has_line = _lines(evidence - significance.median, significance)
    forward = significance.averages(evidence)
    backward = significance.averages(evidence[:, ::-1])[:, ::-1]
    return Hindsight(
        ndimage.minimum_filter1d(has_line, 2 * blur + 1, mode="nearest"),
        significance.scores(np.maximum(forward, backward)),
        significance.afresh()(np.where(has_line, significance.median, evidence)),
    )


def first_sightings(has_line: Array, is_clear: Array) -> Array:
    """Return each entry's own index, or before its line was first clear, the index of that."""
    indices = np.tile(np.arange(has_line.shape[1]), (len(has_line), 1))
    for box in ndimage.find_objects(ndimage.label(has_line, _ALONG_TIME)[0]):
        indices[box] = np.maximum(indices[box], box[1].start + np.argmax(is_clear[box]))
    return indices


def likeliest_presence(gains: Floats, toll: float, edge_toll: float) -> Array:
    """Mark the entries of each row whose `gains`, less a `toll` for each change, sum to most.

    To be marked at the row's first or last entry costs `edge_toll`.
    """
    leads = np.empty(gains.shape)
    _leads(np.ascontiguousarray(gains), toll, edge_toll, leads)
    return leads > 0


def _lines(excess: Floats, significance: Significance) -> Array:
    memory = max(significance.memory, 1.0)
    price = significance.level(_PRICE) - significance.median
    toll = _TOLL * memory * (significance.quantiles[-1] - significance.median)
    is_sure = likeliest_presence(excess - price, toll, toll / 2)
    lines = ndimage.label(is_sure, _ALONG_TIME)[0]
    sums, lengths = (np.bincount(lines.ravel(), weights) for weights in (excess.ravel(), None))
    prices = price + _STRENGTH_SHARE * is_sure * (sums / np.maximum(lengths, memory))[lines]
    gains, toll = np.maximum(excess, 0) / prices - 1, _LONGEST_FADE * memory / 2
    return is_sure & likeliest_presence(gains, toll, toll - _LONGEST_EDGE * memory)


@kernel
def _leads(gains: Floats, toll: float, edge_toll: float, leads: Floats) -> None:
    """Find by how much the best path that has a line at each entry beats the best that has none."""
    for index in range(len(gains)):
        past = future = -edge_toll
        for t in range(gains.shape[1]):
            leads[index, t] = past + gains[index, t]
            past = min(max(leads[index, t], -toll), toll)
        for t in range(gains.shape[1] - 1, -1, -1):
            leads[index, t] += future
            future = min(max(future + gains[index, t], -toll), toll)
