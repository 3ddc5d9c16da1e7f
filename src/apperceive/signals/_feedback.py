"""The kernel of adaptive attention: a code sets the prices of the next one.

Each frame is coded twice. The first look z′ gives every atom the same low price, so that a wrong
choice between two similar atoms cannot keep itself alive. The code z then pays

    alpha_j = alpha · √G_jj · (1 − p + p / (1 + g·e_j/s_j²)) / (1 + g·|z′_j|²/s_j²),

where s_j² = σ²/G_jj is the variance with which the filter knows atom j, e_j is the running energy
of its earlier codes, p is the persistence and g is the feedback gain. The bracket favours atoms
that have been present. The divisor lifts the shrinkage from those that are, so a new atom is at
full size in its first frame. Codes never enter the filter itself.
"""

import numpy as np

from apperceive.sparse.solver import Gram, Work, reweight, solve
from apperceive.support.checks import Array, Floats
from apperceive.support.jit import kernel

_MEMORY = 0.85  # Share of the running energy that each frame keeps.
_FIRST_LOOK = 0.55  # Its price, as a share of alpha.


@kernel
def code_with_feedback(
    gram: Gram,
    work: Work,
    weights: Floats,
    diagonals: Floats,
    alpha: float,
    sensitivity: float,
    persistence: float,
    warm: bool,
    energy: Floats,
    prices: Floats,
    z: Array,
    codes: Array,
) -> bool:
    """Overwrite each row of correlations in `codes` with its code; `sensitivity` is g/σ².

    `energy` and the last code `z` carry over from call to call; with `warm`, each frame starts from
    that code. `diagonals` holds G_jj, in one row if the weights do not change.
    """
    solved = True
    for t in range(len(codes)):
        reweight(gram, weights[t])
        c, diagonal = codes[t], diagonals[min(t, len(diagonals) - 1)]
        for j in range(len(z)):
            prices[j] = _FIRST_LOOK * alpha * np.sqrt(diagonal[j])
            z[j] *= warm
        solved &= solve(gram, c, prices, z, work)
        for j in range(len(z)):
            precision = sensitivity * diagonal[j]
            past = 1 - persistence + persistence / (1 + precision * energy[j])
            prices[j] *= past / (_FIRST_LOOK * (1 + precision * (z[j] * z[j].conjugate()).real))
        solved &= solve(gram, c, prices, z, work)
        for j in range(len(z)):
            c[j] = z[j]
            level = _MEMORY * energy[j] + (1 - _MEMORY) * (z[j] * z[j].conjugate()).real
            # Left to decay, the energy of an idle atom would end as a slow, subnormal number.
            energy[j] = level if sensitivity * diagonal[j] * level > 1e-20 else 0.0
    return solved
