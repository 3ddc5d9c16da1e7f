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
    slack: float  # the error in the optimality conditions at which a code is good enough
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


# Each loop below writes one array. The compiler vectorises no loop that could write to several.


@routine
def _set_prices(feedback: Feedback, recall: Recall, diagonal: Floats, prices: Floats) -> None:
    p, trust = feedback.persistence, _TRUST if feedback.filtering else 1.0
    gain = feedback.gain / feedback.noise_var
    for j in range(len(prices)):
        past = 1 + trust * gain * diagonal[j] * recall.energy[j]
        present = 1 + gain * diagonal[j] * squared(recall.first_look[j])
        prices[j] = feedback.alpha * np.sqrt(diagonal[j]) * (1 - p + p / past) / present
    for j in range(len(prices) * feedback.filtering):
        steady = squared(recall.residual_mean[j])
        excess = steady / (recall.residual_power[j] - steady + 0.01) - _EXPECTED
        prices[j] /= 1 + _SURPRISE * feedback.gain * p * max(excess, 0.0)


@routine
def _remember(feedback: Feedback, recall: Recall, diagonal: Floats, residuals: Array) -> None:
    # The floors keep what decays from ending as a subnormal number, which is slow.
    energy, mean, power = recall.energy, recall.residual_mean, recall.residual_power
    for j in range(len(energy)):
        energy[j] += (1 - _KEEP) * (squared(recall.code[j]) + 1e-250 - energy[j])
    if not feedback.filtering:
        return
    for j in range(len(mean)):
        spread = np.sqrt(feedback.noise_var * diagonal[j])
        residuals[j] *= 1 / spread if spread > 0 else 0.0
    for j in range(len(mean)):
        mean[j] += (1 - _KEEP) * (residuals[j] + 1e-100 - mean[j])
    for j in range(len(mean)):
        power[j] += (1 - _KEEP) * (squared(residuals[j]) + 1e-200 - power[j])


@kernel
def code_with_feedback(
    gram: Gram,
    works: tuple[Work, Work],
    weights: Floats,
    diagonals: Floats,
    feedback: Feedback,
    recall: Recall,
    prices: Floats,
    codes: Array,
) -> bool:
    """Overwrite each row of correlations in `codes` with its code; return whether all were solved.

    `weights` and `diagonals`, which holds G_jj, have one row if they do not change.
    """
    look, z, filtering, solved = recall.first_look, recall.code, feedback.filtering, True
    # With the filter, each solution goes on from the last frame's. Without, the code goes on from
    # the first look, whose cold start would spend most of its work on digits that do not matter.
    work, look_work = works
    share, rough = _FIRST_LOOK[int(filtering)] * feedback.alpha, 0.0
    for t in range(len(codes)):
        steady = t >= len(weights) or not (reweight(gram, weights[t]) or t == 0)
        c, diagonal = codes[t], diagonals[min(t, len(diagonals) - 1)]
        if t < len(diagonals) and not filtering:
            least = np.inf
            for j in range(len(z)):
                least = min(least, diagonal[j])
            rough = _ROUGH * share * np.sqrt(least)
        for j in range(len(z)):
            prices[j] = share * np.sqrt(diagonal[j])
        for j in range(len(z) * (not filtering)):
            look[j] = 0
        if feedback.gain > 0:
            solved &= solve(gram, c, prices, look, look_work, rough, steady)
        for j in range(len(z) * (not filtering)):
            z[j] = look[j]
        _set_prices(feedback, recall, diagonal, prices)
        solved &= solve(gram, c, prices, z, work, feedback.slack, steady or not filtering)
        _remember(feedback, recall, diagonal, work.residuals)
        for j in range(len(z)):
            c[j] = z[j]
    return solved
