"""The kernel of adaptive attention: a code sets the prices of the next one.

Each frame is coded twice. The first look z′ gives every atom the same low price, so that a wrong
choice between two similar atoms cannot keep itself alive. The code z then pays

    alpha_j = alpha · √G_jj · (1 − p + p / (1 + g·e_j/s_j²)) / (1 + g·|z′_j|²/s_j²) / u_j,

where s_j² = σ²/G_jj is the variance with which the filter knows atom j, e_j is the running energy
of its earlier codes, p is the persistence and g is the feedback gain. The bracket favours atoms
that have been present (with the filter on, it counts e_j six times). The first divisor lifts the
shrinkage from those that are, so a new atom is at full size in its first frame. The surprise u_j
exceeds 1 when the codes have kept leaving the same residual along atom j, as they do while a near
twin stands in for it. Codes never enter the filter itself.
"""

from typing import NamedTuple

import numpy as np

from apperceive.sparse.solver import Gram, Work, reweight, solve
from apperceive.support.arithmetic import squared
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import kernel, routine

_KEEP = 0.87  # Share of each running mean that a frame keeps.
_FIRST_LOOK = (0.6, 0.45)  # Its price as a share of alpha, without and with the filter.
_ROUGH = 0.3  # Its error without the filter, as a share of that price.
_TRUST = 6.0  # How much more the past counts when the filter is on, and codes are steady.
_EXPECTED = 2.5  # A residual's squared mean is no surprise up to this many times its variance.
_SURPRISE = 10.0  # How fast a price falls beyond that, per unit of feedback gain.


class Feedback(NamedTuple):
    """The settings, in the order of the formula."""

    alpha: float
    persistence: float
    gain: float
    noise_var: float
    filtering: bool  # whether codes change little from frame to frame


class Recall(NamedTuple):
    """What a stream remembers of each atom. Residuals are in standard deviations of the noise."""

    energy: Floats
    residual_mean: Array
    residual_power: Floats
    first_look: Array
    code: Array


def make_recall(n_atoms: int, dtype: np.dtype) -> Recall:
    """Return the memory of a stream that has seen nothing."""
    return Recall(*(np.zeros(n_atoms, kind) for kind in (float, dtype, float, dtype, dtype)))


@routine
def _set_prices(feedback: Feedback, recall: Recall, diagonal: Floats, prices: Floats) -> None:
    p, doubt = feedback.persistence, _SURPRISE * feedback.gain * feedback.filtering
    trust = _TRUST if feedback.filtering else 1.0
    for j in range(len(prices)):
        sensitivity = feedback.gain * diagonal[j] / feedback.noise_var
        past = 1 - p + p / (1 + trust * sensitivity * recall.energy[j])
        present = 1 + sensitivity * squared(recall.first_look[j])
        steady = squared(recall.residual_mean[j])
        excess = steady / (recall.residual_power[j] - steady + 0.01) - _EXPECTED
        surprise = 1 + doubt * p * max(excess, 0.0)
        prices[j] = feedback.alpha * np.sqrt(diagonal[j]) * past / (present * surprise)


@routine
def _remember(feedback: Feedback, recall: Recall, diagonal: Floats, residuals: Array) -> None:
    for j in range(len(diagonal)):
        spread = np.sqrt(feedback.noise_var * diagonal[j])
        residual = residuals[j] * (1 / spread if spread > 0 else 0.0)
        # The floors keep what decays from ending as a subnormal number, which is slow.
        recall.energy[j] += (1 - _KEEP) * (squared(recall.code[j]) + 1e-250 - recall.energy[j])
        recall.residual_mean[j] += (1 - _KEEP) * (residual + 1e-100 - recall.residual_mean[j])
        recall.residual_power[j] += (1 - _KEEP) * (
            squared(residual) + 1e-200 - recall.residual_power[j]
        )


@kernel
def code_with_feedback(
    gram: Gram,
    work: Work,
    weights: Floats,
    diagonals: Floats,
    feedback: Feedback,
    recall: Recall,
    prices: Floats,
    codes: Array,
) -> bool:
    """Overwrite each row of correlations in `codes` with its code; return whether all were solved.

    `diagonals` holds G_jj, in one row if the weights do not change.
    """
    look, z, solved = recall.first_look, recall.code, True
    # From a cold start, most of the work would go on digits of the first look that do not matter.
    rough = 0.0 if feedback.filtering else _ROUGH
    for t in range(len(codes)):
        reweight(gram, weights[t])
        c, diagonal = codes[t], diagonals[min(t, len(diagonals) - 1)]
        cheapest = np.inf
        for j in range(len(z)):
            prices[j] = _FIRST_LOOK[int(feedback.filtering)] * feedback.alpha * np.sqrt(diagonal[j])
            cheapest = min(cheapest, prices[j])
            look[j] *= feedback.filtering
        if feedback.gain > 0:
            solved &= solve(gram, c, prices, look, work, rough * cheapest)
        if not feedback.filtering:
            for j in range(len(z)):
                z[j] = look[j]
        _set_prices(feedback, recall, diagonal, prices)
        solved &= solve(gram, c, prices, z, work, 0.0)
        _remember(feedback, recall, diagonal, work.residuals)
        for j in range(len(z)):
            c[j] = z[j]
    return solved
