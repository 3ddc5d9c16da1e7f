"""The two readings of the thesis's model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    """What the thesis leaves open, and where the default departs from it."""

    contrast: float  # Added to each Gabor response, so that a blank is flat and not noise.
    c1_sparsity: int | None = None  # The children that a C1 state watches.
    c1_children: float | None = None  # A C1 state's product counts as this many messages.
    s2_children: float | None = None  # Likewise for a prototype's.
    c1_feedback: float | None = None  # The share of its window that a C1 state predicts.
    peak: bool = False  # Whether a C2 or C3 group's total is its strongest message.
    sharpness: float | None = None  # The top layer's log odds for a perfect correlation.
    undiluted: bool = False  # Whether products are raised to undo the weights of weighted sums.


VARIANTS = {
    "default": Variant(0.3, 16, 4, 128, 0.4, peak=True, sharpness=12, undiluted=True),
    "thesis": Variant(0.001),
}
