"""What a model's methods return.

A state that the data do not fix has a mean of NaN, a variance of infinity, and NaN for its
covariances with the others. With several sequences, every array has a leading axis for them,
and holds NaN past the end of a shorter one.
"""

from dataclasses import dataclass

import numpy as np

from apperceive.statespace.shared import SharedMatrices
from apperceive.support.checks import Array, Floats, Indices


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A Gaussian for each step."""

    means: Array  # (n_steps, n)
    covariances: SharedMatrices  # (n_steps, n, n)

    @property
    def variances(self) -> Floats:
        """The (n_steps, n) diagonals of the covariances."""
        distinct, index = self.covariances.distinct, self.covariances.index
        return distinct.diagonal(axis1=1, axis2=2).real[index]

    @property
    def known(self) -> Array:
        """Whether the data fix each entry of `means`."""
        return ~np.isnan(self.means)


@dataclass(frozen=True, eq=False)
class Posterior(Gaussians):
    """The state at each step, given the samples up to it."""

    log_likelihood: float  # of all sequences together, after their diffuse phases
    sequence_log_likelihoods: Floats  # (n_sequences,), or () for one
    diffuse_steps: Indices  # (n_sequences,), or (): how many first steps the likelihood leaves out


@dataclass(frozen=True, eq=False)
class SmoothedPosterior(Posterior):
    """The state at each step, given all the samples."""

    lag_one_covariances: SharedMatrices  # (n_steps - 1, n, n): of x[t+1] with x[t]


@dataclass(frozen=True, eq=False)
class InformationPosterior:
    """The filtered state as J = P⁻¹ and ψ = J·mean, which are finite from a diffuse start too."""

    matrices: SharedMatrices  # (n_steps, n_states, n_states)
    vectors: Array  # (n_steps, n_states)
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class Forecast:
    """The steps after the last sample."""

    states: Gaussians
    observations: Gaussians  # with their measurement noise


@dataclass(frozen=True, eq=False)
class Sample:
    """A draw from a model."""

    states: Array  # (n_steps, n_states)
    observations: Array  # (n_steps, n_sensors)


@dataclass(frozen=True, eq=False, slots=True)
class Estimate:
    """The state after a stream's latest sample."""

    mean: Array  # (n_states,)
    covariance: Array  # (n_states, n_states), read-only
    log_likelihood: float  # of all samples so far, after the diffuse phase
