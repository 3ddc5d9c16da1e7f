"""The cognit: sparse coding of a stream of frames, steered by what the earlier frames showed."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from apperceive.signals.calibration import Request, calibrate
from apperceive.signals.coder import ATTENTIONS, Channel, Coder, CognitStream
from apperceive.signals.identification import FORMS
from apperceive.signals.offset import centred, find_offset
from apperceive.signals.training import train
from apperceive.sparse.solver import as_dictionary
from apperceive.statespace.covariance import as_covariance
from apperceive.statespace.parameters import as_transition
from apperceive.support.checks import (
    Array,
    Seed,
    as_generator,
    as_numbers,
    check_choice,
    check_count,
    check_positive,
    is_auto,
    output_type,
    rms,
    working_type,
)
from apperceive.support.estimator import Model
from apperceive.support.threads import serial_blas

_FRAMES = {2: "(n_frames, n_features)", 3: "(n_sequences, n_frames, n_features)"}


class Cognit(TransformerMixin, Model):
    """Sparse codes of successive frames, real or complex, with attention (Amiri 2014, chapter 4).

    Frames are y[t] = mean + z[t] @ dictionary + ω with noise covariance R, and codes drift as
    z[t+1] = z[t] + γ with covariance Q. An information filter gathers (J, ψ) from the frames so
    far, and the code minimises σ²·(½ z·J·zᴴ − Re ψ·zᴴ) + Σ alpha_j |z_j|, where σ² is the mean
    variance of R. NaN marks a missing entry. A leading axis holds independent sequences.

    Parameters
    ----------
    dictionary : (n_atoms, n_features), optional
        Stays fixed if given. Otherwise `fit` learns one, with attention on after a warm-up.
    n_atoms : int, optional
        Of a learnt dictionary; `n_features` by default.
    attention : {"adaptive", "filter", "none"}
        "none" codes each frame alone. "filter" is the thesis's Algorithms 3 and 4. "adaptive" also
        lowers the price of the atoms that the recent codes used.
    alpha : float, "auto" or "activity"
        The price of an atom, in the data's units; under "adaptive", of an idle atom of unit norm.
        "auto" minimises an estimate of the frames' error. "activity" is the rule of section 6.6.
    process_noise, measurement_noise : "auto", "diagonal", "full", float, 1-D or 2-D array
        Q and R as variances or covariances. "auto" is a scalar by maximum likelihood; "diagonal"
        and "full" are identified by EM (section 5.3). An infinite Q turns the filter off.
    transition : "auto" or (n_atoms, n_atoms), optional
        F, if codes move as z[t+1] = F z[t] + γ. "auto" is identified by EM.
    feedback_gain, persistence : float or "auto"
        Under "adaptive": how fast an atom's price falls with its energy, and the share of the
        price, from 0 to 1, that earlier frames can lift.
    centre : bool or "auto"
        Whether to fit the mean. "auto" does if the dictionary is learnt and the frames have a
        clear offset. A given dictionary is taken to describe the whole frame.
    n_batches : int
        Of learning, of which the last quarter has attention.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads; all cores by default. Sequences run side by side.

    Attributes
    ----------
    dictionary_ : (n_atoms, n_features)
    mean_ : (n_features,)
        Taken from each frame before it is coded; zeros if none was fitted.
    alpha_, process_noise_, measurement_noise_, transition_, feedback_gain_, persistence_
        The settings in use.
    """

    kind = "cognit"
    fitted = (
        "dictionary_",
        "mean_",
        "attention_",
        "alpha_",
        "process_noise_",
        "measurement_noise_",
        "transition_",
        "feedback_gain_",
        "persistence_",
        "complex_",
        "n_features_in_",
    )

    def __init__(
        self,
        dictionary: ArrayLike | None = None,
        n_atoms: int | None = None,
        attention: str = "adaptive",
        alpha: float | str = "auto",
        process_noise: ArrayLike | str = "auto",
        measurement_noise: ArrayLike | str = "auto",
        *,
        transition: ArrayLike | str | None = None,
        feedback_gain: float | str = "auto",
        persistence: float | str = "auto",
        centre: bool | str = "auto",
        n_batches: int = 400,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.n_atoms = n_atoms
        self.attention = attention
        self.alpha = alpha
        self.process_noise = process_noise
        self.measurement_noise = measurement_noise
        self.transition = transition
        self.feedback_gain = feedback_gain
        self.persistence = persistence
        self.centre = centre
        self.n_batches = n_batches
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, Y: ArrayLike, y: object = None) -> Self:
        """Learn the dictionary, unless one was given, and every setting that is "auto"."""
        frames = as_numbers(Y, "Y", shapes=_FRAMES, gaps=True)
        rms(frames, "Y")
        sequences, n_features = frames.reshape(-1, *frames.shape[-2:]), frames.shape[-1]
        mean = self._mean(sequences)
        sequences = centred(sequences, mean)
        with serial_blas():
            if self.dictionary is None:
                n_atoms = check_count(
                    n_features if self.n_atoms is None else self.n_atoms, "n_atoms"
                )
                request = self._request(n_atoms, n_features)
                n_batches = check_count(self.n_batches, "n_batches")
                rng = as_generator(self.random_state)
                coder = train(request.plain(), sequences, n_atoms, n_batches, rng, self.n_jobs)
                atoms = coder.channel.atoms
                if request.per_atom:
                    coder = calibrate(request, sequences, atoms, self.n_jobs)
            else:
                atoms = as_dictionary(self.dictionary, n_features).copy()
                if self.n_atoms not in (None, len(atoms)):
                    raise ValueError(
                        f"n_atoms is {self.n_atoms}, but the dictionary has {len(atoms)} atoms."
                    )
                request = self._request(len(atoms), n_features)
                working = atoms.astype(working_type(frames, atoms))
                coder = calibrate(request, sequences, working, self.n_jobs)
        return self._adopt(coder, self.attention, atoms, mean)

    def transform(self, Y: ArrayLike) -> Array:
        """Return the (n_frames, n_atoms) codes; each sequence starts with no knowledge."""
        check_is_fitted(self)
        frames = as_numbers(Y, "Y", shapes=_FRAMES, gaps=True)
        if frames.shape[-1] != self.n_features_in_:
            raise ValueError(
                f"Y has {frames.shape[-1]} features, but Cognit is expecting "
                f"{self.n_features_in_} features as input."
            )
        with serial_blas():
            coder = self.coder(complex_frames=np.iscomplexobj(frames))
            sequences = centred(frames, self.mean_).reshape(-1, *frames.shape[-2:])
            codes = coder.encode(sequences, self.n_jobs)
        return codes.reshape(*frames.shape[:-1], -1)

    def inverse_transform(self, Z: ArrayLike) -> Array:
        """Return the clean frames, `Z @ dictionary_ + mean_`."""
        check_is_fitted(self)
        shapes = {1: "(n_atoms,)", 2: "(n_frames, n_atoms)", 3: "(n_sequences, n_frames, n_atoms)"}
        codes, atoms = as_numbers(Z, "Z", shapes=shapes), self.dictionary_
        if codes.shape[-1] != len(atoms):
            raise ValueError(f"Z must have {len(atoms)} atoms on its last axis; got {codes.shape}.")
        return centred((codes @ atoms).astype(output_type(codes, atoms), copy=False), -self.mean_)

    def stream(self) -> CognitStream:
        """Return a new stream, whose `push(chunk)` codes frames as they arrive."""
        return CognitStream(self.coder(), self.mean_)

    @classmethod
    def from_coder(cls, coder: Coder, attention: str) -> Self:
        """Return the fitted cognit that has a coder's settings, all of them as parameters."""
        channel = coder.channel
        cognit = cls(
            channel.atoms,
            attention=attention,
            alpha=coder.alpha,
            process_noise=channel.process_noise,
            measurement_noise=channel.measurement_noise,
            transition=channel.transition,
            feedback_gain=coder.feedback_gain,
            persistence=coder.persistence,
        )
        return cognit._adopt(coder, attention, channel.atoms, np.zeros(channel.atoms.shape[1]))

    def coder(self, *, complex_frames: bool = False) -> Coder:
        """Return the fitted settings in the form that does the coding."""
        check_is_fitted(self)
        atoms = self.dictionary_.astype(complex if complex_frames or self.complex_ else float)
        channel = Channel(atoms, self.process_noise_, self.measurement_noise_, self.transition_)
        adaptive = self.attention_ == "adaptive"
        return Coder(channel, self.alpha_, adaptive, self.feedback_gain_, self.persistence_)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        # A file with no transition holds a random walk, and one with no mean has none.
        absent = {"transition_": None, "mean_": np.zeros(state["fitted"]["n_features_in_"])}
        return super()._from_state(state | {"fitted": absent | state["fitted"]})

    def _mean(self, sequences: Array) -> Array:
        automatic = is_auto(self.centre)
        if not automatic and not isinstance(self.centre, bool | np.bool_):
            raise ValueError(f"centre must be True, False or 'auto'; got {self.centre!r}.")
        wanted = self.dictionary is None if automatic else self.centre
        if not wanted:
            return np.zeros(sequences.shape[2])
        return find_offset(sequences, always=not automatic)

    def _adopt(self, coder: Coder, attention: str, atoms: Array, mean: Array) -> Self:
        self.dictionary_ = atoms
        self.mean_ = mean
        self.attention_ = attention
        self.alpha_ = float(coder.alpha)
        self.process_noise_ = coder.channel.process_noise
        self.measurement_noise_ = coder.channel.measurement_noise
        self.transition_ = coder.channel.transition
        self.feedback_gain_ = coder.feedback_gain
        self.persistence_ = coder.persistence
        self.complex_ = np.iscomplexobj(coder.channel.right)
        self.n_features_in_ = atoms.shape[1]
        return self

    def _request(self, n_atoms: int, n_features: int) -> Request:
        def number(name: str) -> float | None:
            value = getattr(self, name)
            return None if is_auto(value) else check_positive(value, name, or_zero=True)

        def covariance(name: str, size: int, *, definite: bool) -> ArrayLike | None:
            value = getattr(self, name)
            if isinstance(value, str):
                return None if check_choice(value, name, ("auto", *FORMS)) == "auto" else value
            if not definite and np.isscalar(value) and value == np.inf:
                return np.inf
            checked = as_covariance(value, name, size, definite=definite)
            return checked if checked.ndim else float(checked)

        if (persistence := number("persistence")) is not None and persistence > 1:
            raise ValueError(f"persistence must be from 0 to 1; got {persistence}.")
        named = isinstance(self.alpha, str)
        by_rule = named and check_choice(self.alpha, "alpha", ("auto", "activity")) == "activity"
        return Request(
            check_choice(self.attention, "attention", ATTENTIONS),
            "activity" if by_rule else number("alpha"),
            covariance("process_noise", n_atoms, definite=False),
            covariance("measurement_noise", n_features, definite=True),
            number("feedback_gain"),
            persistence,
            self._transition(n_atoms),
        )

    def _transition(self, n_atoms: int) -> Array | str | None:
        if self.transition is None:
            return None
        if isinstance(self.transition, str):
            check_choice(self.transition, "transition", ["auto"])
            return "full"
        if self.dictionary is None:
            raise ValueError('A given transition needs its dictionary. Give both, or use "auto".')
        matrix = as_transition(self.transition)
        if len(matrix) != n_atoms:
            raise ValueError(
                f"transition must have shape ({n_atoms}, {n_atoms}); got {matrix.shape}."
            )
        return matrix
