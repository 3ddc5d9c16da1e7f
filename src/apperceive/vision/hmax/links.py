"""The two kinds of table between layers. Each is shared by all places, so a layer is one array.

Evidence and predictions are over a child's groups: the tables treat a group's states alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from apperceive.support.jit import aligned_empty
from apperceive.vision.hmax._kernels import PARENTS, cover, match_four, strongest, watch
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.wiring import Children

TREE = np.empty((0, 0), np.float32)  # The offsets of messages from children with no other parent.
TINY = np.float32(1e-30)


@dataclass(frozen=True, eq=False)
class Selective:
    """The links of a simple layer, whose states are prototypes."""

    children: Children
    table: Values  # (slots, child groups, states): P(child's group | parent's state)
    feedback: Values  # The same, for predictions.
    gain: float = 1.0  # The power to which the product of messages is raised.
    bounded: bool = False  # Whether a floor keeps a product of 16 messages within single precision.

    @cached_property
    def _blocks(self) -> Values:
        slots, _, states = self.table.shape
        blocks = aligned_empty((-(-slots // 4) * 4, 3, -(-states // 32) * 32), np.float32)
        blocks[:] = 0.25
        blocks[:slots, :, :states] = self.table[:, :3]
        return blocks.reshape(-1, 12, blocks.shape[2])

    def _messages(self, evidence: Values, offsets: Values, slot: int) -> Values:
        messages = evidence[self.children[:, slot]] @ self.table[slot]
        offset = offsets[:, slot, None] if len(offsets) else 0
        return (messages + offset) / (np.float32(1 / evidence.shape[1]) + offset)

    def log_likelihood(self, evidence: Values, offsets: Values) -> Values:
        """Return the logarithm of the product of each parent's messages, (parents, states)."""
        out = np.zeros((len(self.children), self.table.shape[2]), np.float32)
        if evidence.shape[1] == 4 and self.bounded:
            product, powers = aligned_empty((2, PARENTS, self._blocks.shape[2]), np.float32)
            work = product, product.view(np.int32), powers.view(np.int32)
            match_four(evidence, self.children, offsets, self._blocks, *work, out)
            return out
        for slot in range(len(self.table)):
            out += np.log(np.maximum(self._messages(evidence, offsets, slot), TINY))
        return out

    def variances(self, evidence: Values, offsets: Values) -> Values:
        """Return what ranks messages by their variance once they sum to one, (parents, slots)."""
        messages = (self._messages(evidence, offsets, slot) for slot in range(len(self.table)))
        return np.column_stack([each.var(axis=1) / each.mean(axis=1) ** 2 for each in messages])

    def predictions(self, belief: Values) -> Values:
        """Return Σ_u P(x | u) Bel(u) for each link, (parents, slots, child groups)."""
        flat = belief @ self.feedback.reshape(-1, self.feedback.shape[2]).T
        return flat.reshape(len(belief), *self.feedback.shape[:2])


@dataclass(frozen=True, eq=False)
class Invariant:
    """The links of one band of a complex layer, whose states are arrangements of a feature.

    Given state j of group g, the children in `slots[g, j]` are in state g and the others are flat.
    With `peak`, a group's total is its strongest message, which its arrangements then share.
    """

    children: Children
    slots: Children  # (groups, states a group, sparsity)
    feedback: Children  # The same, for predictions.
    peak: bool = False
    gain: ClassVar[float] = 1.0

    def log_likelihood(self, evidence: Values, offsets: Values) -> Values:
        """Return the logarithm of the product of each parent's messages, (parents, states)."""
        out = np.empty((len(self.children), *self.slots.shape[:2]), np.float32)
        watch(evidence, self.children, offsets, self.slots, out)
        if self.peak:
            peaks = np.empty(out.shape[:2], np.float32)
            strongest(evidence, self.children, offsets, peaks)
            out = (out - out.max(axis=2, keepdims=True)) / self.slots.shape[2]
            shares = np.log(np.exp(out).sum(axis=2))
            out += (np.log(peaks + TINY) - shares)[..., None]
        return out.reshape(len(out), -1)

    def variances(self, evidence: Values, offsets: Values) -> Values:
        """Return what ranks messages by their variance once they sum to one, (parents, slots)."""
        shares = np.zeros((self.children.shape[1], len(self.slots)), np.float32)
        np.add.at(shares, (self.slots, np.arange(len(self.slots))[:, None, None]), 1)
        shares /= self.slots.shape[0] * self.slots.shape[1]
        flat = np.float32(1 / evidence.shape[1])
        excess = evidence[self.children] - flat
        excess /= flat + (offsets[..., None] if len(offsets) else 0)
        mean, square = (np.einsum("psg,sg->ps", each, shares) for each in (excess, excess**2))
        return (square - mean**2) / (1 + mean) ** 2

    def predictions(self, belief: Values) -> Values:
        """Return Σ_u P(x | u) Bel(u) for each link, (parents, slots, child groups)."""
        out = np.empty((*self.children.shape, len(self.slots)), np.float32)
        cover(belief.reshape(len(belief), *self.slots.shape[:2]), self.feedback, out)
        return out
