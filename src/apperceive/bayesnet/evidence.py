"""Hard and soft evidence, checked and laid out for the kernels."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from apperceive.bayesnet.errors import ImpossibleEvidenceError, listed, unknown_state
from apperceive.bayesnet.layout import Layout
from apperceive.bayesnet.rows import as_weights
from apperceive.bayesnet.tables import present_state
from apperceive.bayesnet.variables import Node
from apperceive.support.checks import Floats, Indices

FREE, SOFT = -1, -2

Evidence: TypeAlias = Mapping[str, str | ArrayLike | Mapping[str, float]]


class Findings(NamedTuple):
    """Checked evidence."""

    given: dict[str, str | dict[str, float]]  # a state, or a likelihood for each state
    states: Indices  # of each variable: the observed one, FREE or SOFT
    likelihoods: Floats  # over all states; those of a SOFT variable are divided by their largest
    log_scale: float  # the logarithm of what they were divided by

    def impossible(self) -> ImpossibleEvidenceError:
        """Return the error that says that these findings cannot all hold."""
        findings = (
            f"{name}={value}" if isinstance(value, str) else f"the likelihoods of {name}"
            for name, value in self.given.items()
        )
        return ImpossibleEvidenceError(
            f"The evidence is impossible: the network gives {listed(findings)} a probability of "
            "zero. Remove a finding, or make it soft."
        )


def checked_evidence(evidence: Evidence | None, layout: Layout) -> Findings:
    """Check the names and numbers in `evidence`."""
    if evidence is not None and not hasattr(evidence, "items"):
        raise ValueError(
            f"evidence must map variables to states, as in {{'rain': 'yes'}}; got {evidence!r}."
        )
    given: dict[str, str | dict[str, float]] = {}
    states, soft, log_scale = [FREE] * len(layout.nodes), np.zeros(layout.n_states), 0.0
    for name, value in () if evidence is None else evidence.items():
        variable = layout.number(name)
        node = layout.nodes[variable]
        if isinstance(value, str) or not np.iterable(value):
            states[variable] = _state(node, value)
            given[name] = node.states[states[variable]]
        else:
            likelihoods = _likelihoods(node, value)
            given[name] = dict(zip(node.states, likelihoods.tolist(), strict=True))
            states[variable] = SOFT
            soft[layout.states_of[variable]] = likelihoods / likelihoods.max()
            log_scale += math.log(likelihoods.max())
    return Findings(given, np.array(states, np.int64), soft, log_scale)


def _state(node: Node, value: object) -> int:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        # Either could also be a state called "None", which is how pandas reads that word.
        raise ValueError(
            f"The evidence on {node.name!r} is {value}. Leave out a variable that was not "
            f"observed, or give its state as a string ({listed(node.states)})."
        )
    if str(value) in node.states:
        return node.states.index(str(value))
    if isinstance(value, bool | np.bool_) and (present := present_state(node.states)) is not None:
        return present if value else 1 - present
    raise unknown_state(value, node.name, node.states)


def _likelihoods(node: Node, value: Any) -> Floats:
    if hasattr(value, "items"):
        by_state = {_state(node, state): likelihood for state, likelihood in value.items()}
        value = [by_state[state] for state in sorted(by_state)]
    likelihoods = as_weights(value, f"The likelihoods of {node.name!r}", node.name)
    if likelihoods.shape != (len(node.states),):
        raise ValueError(
            f"Soft evidence on {node.name!r} needs a likelihood for each of its "
            f"{len(node.states)} states ({listed(node.states)}); got shape {likelihoods.shape}."
        )
    if not likelihoods.any():
        raise ImpossibleEvidenceError(
            f"The evidence is impossible: every state of {node.name!r} has a likelihood of zero."
        )
    return likelihoods
