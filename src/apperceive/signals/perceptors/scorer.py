"""A fitted perceptor, from samples to log odds, and how it is stored."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from apperceive.signals.perceptors.decision import Decision, Verdict
from apperceive.signals.perceptors.hierarchy import Ascent, Hierarchy
from apperceive.signals.perceptors.intake import Centring, Intake
from apperceive.signals.perceptors.layers import Layer
from apperceive.support.checks import Array, Floats


@dataclass(frozen=True, eq=False)
class Scorer:
    """What samples go through, in order."""

    intake: Intake
    hierarchy: Hierarchy
    decision: Decision

    def state(self) -> dict[str, Any]:
        """Return the parts as a model file holds them."""
        return {
            "intake": asdict(self.intake),
            "layers": {str(k): asdict(layer) for k, layer in enumerate(self.hierarchy.layers)},
            "classifier": {"weights": self.hierarchy.weights, "bias": self.hierarchy.bias},
            "decision": asdict(self.decision),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], layer: Callable[[int, Any], Layer]) -> "Scorer":
        """Rebuild from `state`. `layer` makes a layer from its depth and its fields."""
        layers = [layer(k, state["layers"][str(k)]) for k in range(len(state["layers"]))]
        hierarchy = Hierarchy(layers, **state["classifier"])
        return cls(Intake(**state["intake"]), hierarchy, Decision(**state["decision"]))


class GroupScorer:
    """The state of a scorer over a group of streams."""

    def __init__(self, scorer: Scorer, n_streams: int) -> None:
        self.scorer, self.ascent = scorer, Ascent(scorer.hierarchy.layers)
        self.verdict = Verdict(scorer.decision, n_streams)
        self.centring = Centring(scorer.intake, n_streams)

    def __call__(self, samples: Array) -> Floats:
        """Return the log odds after each of the next (n_streams, n_pulses) samples."""
        scores = np.full(samples.shape, self.scorer.decision.prior)
        inputs = self.scorer.intake(self.centring(samples))
        if parts := self.ascent.run(inputs, self.scorer.hierarchy.weigh):
            evidence = np.hstack(parts)
            scores[:, -evidence.shape[1] :] = self.verdict(evidence)
        return scores
