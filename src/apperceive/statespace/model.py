"""The linear Gaussian state-space model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from apperceive.statespace import inference
from apperceive.statespace.em import run_em
from apperceive.statespace.maximisation import make_plan
from apperceive.statespace.parameters import Parameters, check_parameters
from apperceive.statespace.recursion import run_filter
from apperceive.statespace.results import (
    Forecast,
    InformationPosterior,
    Posterior,
    Sample,
    SmoothedPosterior,
)
from apperceive.statespace.sequences import Sequences, as_controls, as_sequences
from apperceive.statespace.stream import KalmanStream
from apperceive.support.checks import (
    Array,
    Floats,
    Seed,
    as_generator,
    check_count,
    check_positive,
    float_type,
)


@dataclass(frozen=True, eq=False)
class Fit:
    """What EM found."""

    model: "LinearGaussian"
    log_likelihoods: Floats  # of the start and after each iteration; the last is `model`'s
    converged: bool
    reason: str  # why it stopped


@dataclass(frozen=True, eq=False, init=False)
class LinearGaussian:
    """A state that moves linearly and is seen linearly, in Gaussian noise, real or complex.

        x[t+1] = F x[t] + B u[t] + w[t],   w ~ N(0, Q)
        y[t]   = H x[t] + D u[t] + v[t],   v ~ N(0, R)

    If any matrix or the data are complex, all noise is circular, with covariance E[w wᴴ].

    In every method, `Y` is (n_steps, n_sensors), a stack of such sequences, or a list of them of
    any lengths. NaN marks a missing entry. `controls` holds u, with a row for each step. A model
    never changes; `dataclasses.replace` makes a changed one.

    Parameters
    ----------
    transition, observation : (n_states, n_states), (n_sensors, n_states)
        F and H.
    process_noise, measurement_noise : float, 1-D or 2-D array
        Q and R as a variance, a diagonal or a full matrix. Either may be singular.
    initial_mean, initial_cov : optional
        The prior on the first observed state. Left out, it is diffuse; an infinite variance makes
        one state so.
    control, feedthrough : (n_states, n_controls), (n_sensors, n_controls), optional
        B and D.
    """

    transition: Array
    observation: Array
    process_noise: Array
    measurement_noise: Array
    initial_mean: Array | None
    initial_cov: Array | None
    control: Array | None
    feedthrough: Array | None

    def __init__(
        self,
        transition: ArrayLike,
        observation: ArrayLike,
        process_noise: ArrayLike,
        measurement_noise: ArrayLike,
        initial_mean: ArrayLike | None = None,
        initial_cov: ArrayLike | None = None,
        *,
        control: ArrayLike | None = None,
        feedthrough: ArrayLike | None = None,
    ) -> None:
        noises, prior = (process_noise, measurement_noise), (initial_mean, initial_cov)
        self._adopt(
            check_parameters(transition, observation, *noises, *prior, control, feedthrough)
        )

    def _adopt(self, parameters: Parameters) -> "LinearGaussian":
        shown: dict[str, Any] = {
            field.name: getattr(parameters, field.name) for field in fields(self)
        }
        diffuse = parameters.diffuse
        shown["initial_cov"] = np.where(np.diag(diffuse), np.inf, parameters.initial_cov)
        for array in shown.values():
            array.flags.writeable = False
        if diffuse.all():
            shown |= {"initial_mean": None, "initial_cov": None}
        if not parameters.control.size:
            shown |= {"control": None, "feedthrough": None}
        vars(self).update(shown, parameters=parameters)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._adopt(state["parameters"])  # A copied array is writeable, and the model is not.

    @property
    def _parameters(self) -> Parameters:
        return vars(self)["parameters"]

    def filter(self, Y: ArrayLike, controls: ArrayLike | None = None) -> Posterior:
        """Return each state given the samples up to it (Algorithm 1)."""
        data = as_sequences(self._parameters, Y, controls)
        return inference.filter_sequences(self._parameters, data)

    def information_filter(
        self, Y: ArrayLike, controls: ArrayLike | None = None
    ) -> InformationPosterior:
        """Return what `filter` knows as information matrices and vectors (Algorithm 2)."""
        data = as_sequences(self._parameters, Y, controls)
        return inference.inform_sequences(self._parameters, data)

    def smooth(self, Y: ArrayLike, controls: ArrayLike | None = None) -> SmoothedPosterior:
        """Return each state given all the samples, with lag-one covariances (Algorithm 5)."""
        data = as_sequences(self._parameters, Y, controls)
        return inference.smooth_sequences(self._parameters, data)

    def log_likelihood(self, Y: ArrayLike, controls: ArrayLike | None = None) -> float:
        """Return the log density of the samples; after a diffuse phase, of those that follow it."""
        data = as_sequences(self._parameters, Y, controls)
        return run_filter(self._parameters, data, n_kept=0).log_likelihood

    def forecast(self, Y: ArrayLike, n_steps: int, controls: ArrayLike | None = None) -> Forecast:
        """Predict the `n_steps` after `Y`. `controls` covers `Y` and those steps."""
        n_steps = check_count(n_steps, "n_steps")
        data = as_sequences(self._parameters, Y, controls, ahead=n_steps)
        return inference.forecast_sequences(self._parameters, data, n_steps)

    def sample(
        self,
        n_steps: int,
        n_sequences: int | None = None,
        controls: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> Sample:
        """Draw states and their observations. A diffuse state starts at zero."""
        p, batched = self._parameters, n_sequences is not None
        count = check_count(n_sequences, "n_sequences") if batched else 1
        lengths = np.full(count, check_count(n_steps, "n_steps"))
        inputs = as_controls(p, controls, lengths)
        dtype = float_type(p.is_complex or np.iscomplexobj(inputs))
        nothing = np.full((count, n_steps, len(p.observation)), np.nan, dtype)
        data = Sequences(nothing, inputs, lengths, batched)
        return inference.sample_sequences(p, data, as_generator(random_state))

    def stream(self, *, complex_samples: bool = False) -> KalmanStream:
        """Return a filter whose `push(sample)` takes one sample at a time."""
        return KalmanStream(self._parameters, complex_samples or self._parameters.is_complex)

    def em(
        self,
        Y: ArrayLike,
        n_iter: int = 100,
        *,
        controls: ArrayLike | None = None,
        learn: str | Collection[str] | None = None,
        structure: str | Mapping[str, str] = "full",
        tol: float = 1e-8,
    ) -> Fit:
        """Raise the likelihood by expectation-maximisation, starting from this model (appendix B).

        Parameters
        ----------
        n_iter : int
            The most iterations.
        learn : names of this class's parameters, optional
            The others are held. By default all are learnt, except that a diffuse start stays so,
            and so does a control or feedthrough matrix of zeros.
        structure : {"full", "diagonal", "scalar"}, or a mapping from covariances' names to these
            The form of the learnt covariances.
        tol : float
            EM has converged when an iteration gains less log-likelihood than this for each
            observed entry.
        """
        data = as_sequences(self._parameters, Y, controls)
        plan = make_plan(self._parameters, data, learn, structure)
        n_iter, tol = check_count(n_iter, "n_iter"), check_positive(tol, "tol", or_zero=True)
        parameters, *outcome = run_em(self._parameters, data, plan, n_iter, tol)
        return Fit(object.__new__(type(self))._adopt(parameters), *outcome)  # type: ignore[arg-type]
