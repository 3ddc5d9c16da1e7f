"""The estimator that both perceptors are: its checks, and its methods for users."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from apperceive.signals.perceptors.checkpoint import Checkpoint
from apperceive.signals.perceptors.course import Course
from apperceive.signals.perceptors.decision import fit_decision
from apperceive.signals.perceptors.examples import Examples, as_examples, as_labels, as_streams
from apperceive.signals.perceptors.hierarchy import (
    Hierarchy,
    frame_length,
    last_outputs,
    over_groups,
)
from apperceive.signals.perceptors.intake import Centring, Intake
from apperceive.signals.perceptors.layers import Layer
from apperceive.signals.perceptors.scorer import GroupScorer, Scorer
from apperceive.signals.perceptors.stream import PerceptorStream
from apperceive.support.checks import (
    Array,
    Floats,
    Indices,
    Seed,
    as_generator,
    check_choice,
    check_count,
    is_auto,
)
from apperceive.support.estimator import Model
from apperceive.support.threads import n_threads

ATTENTIONS = ("filter", "none")
_MOST_JUDGED = 400_000  # Held-out samples that the decision is fitted on.
_MOST_WEIGHTS = 10**7
_DECISION_SHARE = 0.1  # The longest learnt memory, as a share of the time that a label lasts.


class Perceptor(Model, ABC):
    """Says which bins of a real or complex stream hold a target, having learnt from examples."""

    attention: str
    memory: float | str | None
    widths: Sequence[int]
    kernel_size: int
    gain_invariant: bool
    augment: bool
    n_batches: int
    random_state: Seed
    n_jobs: int | None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn from labelled examples.

        Parameters
        ----------
        X : (n_examples, n_pulses, n_bins), real or complex
            NaN marks a missing sample.
        y : (n_examples,), (n_examples, n_bins) or (n_examples, n_pulses, n_bins)
            The target's bin, or -1 for none; or a mask, with NaN where the answer is unknown.
        validation : (X, y), optional
            For early stopping, the memory and the log odds. By default, the last fifth of each
            class is held out for them.
        checkpoint : path, optional
            A file for the progress, from which the same call goes on. It is left in place.
        """
        widths, memory = self._checked_widths(), self._checked_memory()
        attends = check_choice(self.attention, "attention", ATTENTIONS) == "filter"
        n_batches = check_count(self.n_batches, "n_batches")
        n_threads(self.n_jobs)
        self._check()
        frame = len(widths) * (self.kernel_size - 1) + 1
        whole = as_examples(X, y, frame)
        intake = Intake.fit(whole.samples, whole.labels == 0, np.shape(X)[2])
        whole = whole.centred(intake)
        if validation is None:
            training, held = whole.split(frame)
        else:
            held = as_examples(*validation, frame, "The validation X")
            training, held = whole, held.centred(intake, "the validation X")

        settings = self.get_params() | {"memory": None, "n_jobs": None}
        if not isinstance(self.random_state, Integral):
            settings["random_state"] = None
        progress = Checkpoint(checkpoint, (self.kind, settings, vars(whole), vars(held)))
        if "seed" not in progress.state:
            progress.save(seed=int(as_generator(self.random_state).integers(2**63)))
        course = Course(
            widths=widths,
            kernel=int(self.kernel_size),
            attends=attends,
            gain_invariant=bool(self.gain_invariant),
            augment=bool(self.augment),
            n_batches=n_batches,
            intake=intake,
            whole=whole,
            training=training,
            validation=held,
            seed=progress.state["seed"],
            n_jobs=self.n_jobs,
        )
        self._decide(intake, self._learn(course, progress), held, memory, whole)
        return self

    def calibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit only the memory and the log odds again, on examples that training has not seen.

        This follows a change of `memory`, or adapts the log odds to another background.
        """
        scorer = self._scorer()
        examples = as_examples(X, y, self.frame_length_).centred(scorer.intake)
        self._decide(scorer.intake, scorer.hierarchy, examples, self._checked_memory(), examples)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the (n_examples, n_bins) log odds of a target, after each example's last pulse."""
        return self._scores(X, slice(-1, None))[:, 0]

    def running_scores(self, X: ArrayLike) -> Floats:
        """Return the (n_examples, n_pulses, n_bins) log odds after every pulse."""
        return self._scores(X, slice(None))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each bin's own chance of holding a target. Rows need not sum to 1."""
        return expit(self.decision_function(X))

    def predict(self, X: ArrayLike) -> Indices:
        """Return each example's likeliest bin."""
        return self.decision_function(X).argmax(axis=1)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return the share of the examples with a target whose likeliest bin holds one."""
        bins, shape = self.predict(X), np.shape(X)
        targets = as_labels(y, shape)[:, -1].reshape(len(bins), -1) == 1
        if not targets.any():
            raise ValueError("y holds no target, so there is no bin to get right.")
        return float(targets[np.arange(len(bins)), bins][targets.any(axis=1)].mean())

    def transform(self, X: ArrayLike) -> Array:
        """Return the (n_examples, n_bins, n_features) top layer after each example's last pulse."""
        scorer, samples, (n_examples, _, n_bins) = self._streams(X)
        inputs = scorer.intake(Centring(scorer.intake, len(samples))(samples))
        features = last_outputs(scorer.hierarchy.layers, inputs, self.n_jobs)
        return np.nan_to_num(features).reshape(n_examples, n_bins, -1)

    def stream(self) -> PerceptorStream:
        """Return a stream whose `push` scores pulses as they arrive."""
        return PerceptorStream(self._scorer(), self.n_jobs)

    @property
    def layers_(self) -> Sequence[Layer]:
        """The fitted layers, lowest first. Each has its filters' `memories`, in pulses."""
        return self._scorer().hierarchy.layers

    @property
    def frame_length_(self) -> int:
        """The pulses that the layers see at once."""
        return frame_length(self.layers_)

    @property
    def memory_(self) -> float:
        """The memory of the filter over the decision, in pulses; 0 if there is none."""
        return self._scorer().decision.memory

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scorer_")

    def _check(self) -> None:
        """Refuse the subclass's own settings, if they are wrong."""

    @abstractmethod
    def _learn(self, course: Course, progress: Checkpoint) -> Hierarchy:
        """Learn the layers and their classifier, and set the attributes named in `fitted`."""

    @staticmethod
    @abstractmethod
    def _layer(depth: int, state: dict[str, Any]) -> Layer:
        """Return a layer from its stored fields."""

    def _scorer(self) -> Scorer:
        check_is_fitted(self)
        return self.scorer_

    def _streams(self, X: ArrayLike) -> tuple[Scorer, Array, tuple[int, int, int]]:
        scorer = self._scorer()
        samples, shape = as_streams(X, self.frame_length_)
        scorer.intake.check(samples, "X")
        return scorer, samples, shape

    def _scores(self, X: ArrayLike, pulses: slice) -> Floats:
        scorer, samples, (n_examples, _, n_bins) = self._streams(X)
        scores = over_groups(
            lambda group: GroupScorer(scorer, len(group))(group)[:, pulses].copy(),
            samples,
            self.n_jobs,
        )
        return scores.reshape(n_examples, n_bins, -1).swapaxes(1, 2)

    def _decide(
        self,
        intake: Intake,
        hierarchy: Hierarchy,
        held: Examples,
        memory: float | None,
        whole: Examples,
    ) -> None:
        frame, held = frame_length(hierarchy.layers), held.thinned(_MOST_JUDGED)
        evidence = hierarchy.evidence(intake(held.samples), self.n_jobs)
        n_without, n_with = whole.counts(frame)
        share = n_with / (n_with + n_without)
        longest = _DECISION_SHARE * whole.dwell()
        decision = fit_decision(evidence, held.labels[:, frame - 1 :], memory, share, longest)
        self.scorer_ = Scorer(intake, hierarchy, decision)

    def _checked_widths(self) -> tuple[int, ...]:
        if np.ndim(self.widths) != 1 or not len(self.widths):
            raise ValueError(
                f"widths must list each layer's features, as (12, 24, 36); got {self.widths!r}."
            )
        widths = tuple(check_count(width, "Each of widths") for width in self.widths)
        kernel = check_count(self.kernel_size, "kernel_size", least=2)
        n_weights = kernel * sum(a * b for a, b in zip((kernel, *widths), widths, strict=False))
        if n_weights > _MOST_WEIGHTS:
            raise ValueError(
                f"A perceptor may have at most {_MOST_WEIGHTS:,} weights; these widths and this "
                f"kernel_size take {n_weights:,}."
            )
        return widths

    def _checked_memory(self) -> float | None:
        """Return the pulses, or None if they are to be learnt."""
        if is_auto(self.memory):
            return None
        if self.memory is None or (isinstance(self.memory, Real) and float(self.memory) >= 0):
            return float(self.memory or 0)
        raise ValueError(f"memory must be 'auto', None or a number of pulses; got {self.memory!r}.")

    def _state(self) -> dict[str, Any]:
        return super()._state() | self._scorer().state()

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = super()._from_state(state)
        model.widths = tuple(np.asarray(model.widths).tolist())
        model.scorer_ = Scorer.from_state(state, cls._layer)
        return model
