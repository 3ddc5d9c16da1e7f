"""From a hypothesis's terms to its log odds.

With terms x, the log odds are x·w + Σ_k v_k · tanh(x·u_k). The first part has the signs that the
terms' senses call for. The second is bounded, and lets them interact: a lone corner says less among
long straight edges. Each kind of hypothesis has its own weights in `weights.json`, which
`python -m benchmarks.cortex_weights` writes.
"""

import json
from importlib import resources
from typing import NamedTuple

import numpy as np

from apperceive.support.checks import Floats


class _Weights(NamedTuple):
    names: list[str]
    inputs: Floats  # (n_terms, 1 + n_units): w, then each u_k
    outputs: Floats  # (n_units,): v


_KINDS = [
    _Weights([*kind["terms"]], np.array([*kind["terms"].values()]), np.array(kind["outputs"]))
    for kind in json.loads(resources.files(__package__).joinpath("weights.json").read_text("utf-8"))
]


def log_odds(kind: int, terms: dict[str, float]) -> float:
    """Return the log odds of a hypothesis of some kind against no object."""
    names, inputs, outputs = _KINDS[kind]
    sums = np.array([terms[name] for name in names]) @ inputs
    return float(sums[0] + np.tanh(sums[1:]) @ outputs)
