"""The two readings of the thesis's model. Model files name them, so their numbers are fixed."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    """What the thesis leaves open, and then where the default departs from it."""

    contrast: float  # Added to each Gabor response, so that a blank is flat and not noise.
    faintest: float  # Responses below this are all alike: noise, or the rounding errors of a blank.
    c1_share: float  # The share of its window that a C1 state predicts, and watches.

    c1_sparsity: int | None = None  # The children that it watches instead.
    s2_children: float | None = None  # A prototype's product counts as this many messages.
    peak: bool = False  # Whether a C2 or C3 group's total is its strongest message.
    sharpness: float | None = None  # The top layer's log odds for a perfect correlation.
    undiluted: bool = False  # Whether products are raised to undo the weights of weighted sums.
    silence: float = 1.0  # What is kept of the flat part of π from C2 or C3.
    # By layer, the power of equation 4.12's product in λ; equation 4.11's has the rest. At full
    # power the loops would have a gain above one, and blank regions would fill with contours.
    echoes: Mapping[str, float] | None = None


VARIANTS = {
    "default": Variant(
        contrast=0.2,
        faintest=0.12,
        c1_share=0.4,
        c1_sparsity=16,
        s2_children=128,
        peak=True,
        sharpness=12,
        undiluted=True,
        silence=0.01,
        echoes={"C1": 1 / 32, "S2": 1 / 128, "C2": 0.1, "S3": 1 / 128, "C3": 0.1, "S4": 1 / 128},
    ),
    "thesis": Variant(contrast=0.001, faintest=2e-5, c1_share=0.2),
}
