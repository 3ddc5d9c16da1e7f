"""What the two perceptors share: their checks, the decision on top, scoring and saving."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from apperceive.signals.perceptors.attention import N_FRAMES
from apperceive.signals.perceptors.checkpoint import Checkpoint
from apperceive.signals.perceptors.decision import Decision, fit_decision
from apperceive.signals.perceptors.examples import Examples, Windows, as_labels, as_streams
from apperceive.signals.perceptors.hierarchy import (
    Hierarchy,
    frame_length,
    last_outputs,
    over_groups,
)
from apperceive.signals.perceptors.intake import Centring, Intake
from apperceive.signals.perceptors.layers import Layer
from apperceive.signals.perceptors.stream import GroupScorer, PerceptorStream, Scorer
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
_LONGEST_RUN, _RUN_SAMPLES = 2048, 2**15  # What a filter's noise is identified on.
_MOST_WEIGHTS = 10**7
# The longest memories, as shares of the time that a label lasts. The filters' delays add up, and
# EM takes a target that comes and goes for noise.
_LAYER_SHARE, _DECISION_SHARE = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Course:
    """A perceptor's checked settings, and what it is to learn from."""

    widths: tuple[int, ...]
    kernel: int
    attends: bool
    gain_invariant: bool
    augment: bool
    intake: Intake
    whole: Examples
    training: Examples
    validation: Examples
    longest_memory: float  # Of a layer's filters.
    seed: int
    n_jobs: int | None

    @property
    def frame(self) -> int:
        """The pulses that one decision sees without attention."""
        return len(self.widths) * (self.kernel - 1) + 1

    def windows(self, examples: Examples, length: int | None = None) -> Windows:
        """Return a source of windows: by default of one frame, or with attention of fifty."""
        length = length or self.frame + (N_FRAMES - 1) * self.attends
        silence = self.kernel if self.gain_invariant else None
        return Windows(examples, self.intake, length, self.frame, silence)

    def lesson(self, windows: Windows, count: int, rng: np.random.Generator) -> Array:
        """Return windows with a target and without, in turn."""
        mix = self.augment and self.gain_invariant
        return windows.lesson(count, rng, vary=self.augment, mix=mix)

    def runs(self, examples: Examples, rng: np.random.Generator) -> Array:
        """Return the long windows, drawn without labels, that filters are identified on."""
        windows = self.windows(examples, max(_LONGEST_RUN, 8 * self.frame))
        return windows.draw(max(_RUN_SAMPLES // windows.length, 8), rng)


class Perceptor(Model, ABC):
    """Says which bins of a real or complex stream hold a target, having learnt from examples."""

    attention: str
    memory: float | str | None
    widths: Sequence[int]
    kernel_size: int
    gain_invariant: bool
    augment: bool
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
        n_threads(self.n_jobs)
        self._check()
        frame = len(widths) * (self.kernel_size - 1) + 1
        whole = _labelled(X, y, frame, "X")
        intake = Intake.fit(whole.samples, whole.labels == 0, np.shape(X)[2])
        whole = whole.centred(intake)
        if validation is None:
            training, held = whole.split(frame + N_FRAMES - 1)
            if not all([*training.counts(frame), *held.counts(frame)]):
                raise ValueError(
                    "Too few examples have a target, or lack one, to hold some of each out. Give "
                    "more examples or longer ones, or pass validation=(X, y)."
                )
        else:
            training, held = whole, _labelled(*validation, frame, "The validation X")
            intake.check(held.samples, "the validation X")
            held = held.centred(intake)

        settings = self._state_parameters() | {"memory": None, "n_jobs": None}
        progress = Checkpoint(checkpoint, (self.kind, settings, vars(whole), vars(held)))
        if "seed" not in progress.state:
            progress.save(seed=int(as_generator(self.random_state).integers(2**63)))
        course = Course(
            widths,
            int(self.kernel_size),
            attends,
            bool(self.gain_invariant),
            bool(self.augment),
            intake,
            whole,
            training,
            held,
            _LAYER_SHARE * whole.dwell(),
            progress.state["seed"],
            self.n_jobs,
        )
        hierarchy = self._learn(course, progress)
        self._decide(intake, hierarchy, held, memory, whole)
        return self

    def calibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit only the memory and the log odds again, on examples that training has not seen.

        This follows a change of `memory`, or adapts the log odds to another background.
        """
        scorer = self._scorer()
        examples = _labelled(X, y, self.frame_length_, "X")
        scorer.intake.check(examples.samples, "X")
        examples = examples.centred(scorer.intake)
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

    @abstractmethod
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

    def _state_parameters(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False)
        if not isinstance(parameters["random_state"], int | np.integer):
            parameters["random_state"] = None
        return parameters

    def _state(self) -> dict[str, Any]:
        scorer = self._scorer()
        layers = {str(depth): asdict(layer) for depth, layer in enumerate(self.layers_)}
        classifier = {"weights": scorer.hierarchy.weights, "bias": scorer.hierarchy.bias}
        parts = {"intake": asdict(scorer.intake), "decision": asdict(scorer.decision)}
        return super()._state() | parts | {"layers": layers, "classifier": classifier}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = super()._from_state(state)
        model.widths = tuple(np.asarray(model.widths).tolist())
        layers = [cls._layer(k, state["layers"][str(k)]) for k in range(len(state["layers"]))]
        hierarchy = Hierarchy(layers, **state["classifier"])
        model.scorer_ = Scorer(Intake(**state["intake"]), hierarchy, Decision(**state["decision"]))
        return model


def _labelled(X: ArrayLike, y: ArrayLike, frame: int, name: str) -> Examples:
    samples, shape = as_streams(X, frame, name)
    examples = Examples(samples, as_labels(y, shape))
    if not all(counts := examples.counts(frame)):
        missing = "a target" if counts[0] else "no target"
        raise ValueError(
            f"{name} must have bins with a target and bins without; none has {missing}."
        )
    return examples
