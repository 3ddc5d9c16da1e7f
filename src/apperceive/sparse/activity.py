"""The activity-curve rule for alpha, of Amiri's section 6.6."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from apperceive.support.checks import Array, Floats

_BIAS = 2.0  # The thesis's b, which moves alpha to the sparse side of the turning point.


@dataclass(frozen=True, eq=False)
class ActivityCurve:
    """The share of active atoms at each of `alphas`, its fit, and where the fit turns."""

    alphas: Floats
    shares: Floats
    fitted: Floats
    turn: float

    @property
    def alpha(self) -> float:
        """The alpha to use."""
        return _BIAS * self.turn


def activity_alpha(encode: Callable[[float], Array], largest: float) -> float:
    """Return twice the alpha at which the share of active atoms turns from concave to convex."""
    return activity_curve(encode, largest).alpha


def activity_curve(encode: Callable[[float], Array], largest: float) -> ActivityCurve:
    """Measure and fit the share of active atoms.

    `encode(alpha)` codes some rows, and at `largest` all of their codes are zero. The share is
    fitted over log(alpha) by the thesis's tanh, raised by an offset so that it falls to zero.
    """
    log_alphas = np.log(10) * np.linspace(-4, 0, 17)
    shares = np.array([np.mean(encode(largest * np.exp(x)) != 0) for x in log_alphas])

    def misfit(parameters: Array) -> Array:
        height, slope, turn = parameters
        return height * (1 - np.tanh(slope * (log_alphas - turn))) / 2 - shares

    start = [shares[0], 1.0, log_alphas[np.argmin(abs(shares - shares[0] / 2))]]
    fit = least_squares(misfit, start, bounds=([0, 0, log_alphas[0]], [1, np.inf, 0]))
    turn = float(largest * np.exp(fit.x[2]))
    return ActivityCurve(largest * np.exp(log_alphas), shares, shares + fit.fun, turn)
