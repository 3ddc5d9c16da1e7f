"""The weights of a child's parents in its weighted sum (the thesis's section 4.5.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apperceive.vision.hmax._kernels import admit
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.network import Sheet


class Weights(NamedTuple):
    """The weights of one link in its children's sums, each (parents, slots)."""

    heard: Values  # Zero where a child does not listen to the parent.
    own: Values  # As if it did.


def equal_weights(n_children: int, parents: Sequence[Sheet]) -> list[Weights]:
    """Share a child's weight equally among pathways, and then among its parents in each."""
    counts = [
        sum(np.bincount(link.children.ravel(), minlength=n_children) for link in parent.links)
        for parent in parents
    ]
    pathways = np.count_nonzero(np.array(counts), axis=0)
    weights = [
        np.float32(1) / (pathways * count).astype(np.float32).take(link.children)
        for parent, count in zip(parents, counts, strict=True)
        for link in parent.links
    ]
    return [Weights(weight, weight) for weight in weights]


def sampled_weights(
    n_children: int, parents: Sequence[Sheet], beliefs: Sequence[Values], n_max: int
) -> list[Weights]:
    """Share a child's weight equally among its `n_max` parents of highest variance."""
    links = [link.children for parent in parents for link in parent.links]
    children = np.concatenate([each.ravel() for each in links])
    starts = np.cumsum(np.concatenate([[0], *(np.full(*each.shape) for each in links)]))
    order = np.argsort(-np.concatenate([each.var(axis=1) for each in beliefs]), kind="stable")
    counts, heard = np.zeros(n_children, np.float32), np.empty(len(children), np.float32)
    admit(children, starts, order, n_max, counts, heard)
    own = 1 / counts.take(children)
    pieces = np.split(np.stack([own * heard, own]), np.cumsum([each.size for each in links]), 1)
    return [
        Weights(*(half.reshape(each.shape) for half in piece))
        for piece, each in zip(pieces, links, strict=False)
    ]
