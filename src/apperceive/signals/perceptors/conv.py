"""The convolutional network, CN, and CN-PA with attention (Amiri, section 6.3)."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from apperceive.signals.perceptors.base import Perceptor
from apperceive.signals.perceptors.checkpoint import Checkpoint
from apperceive.signals.perceptors.course import Course
from apperceive.signals.perceptors.hierarchy import Hierarchy
from apperceive.signals.perceptors.layers import EnergyLayer, Layer, PerceptronLayer
from apperceive.support.checks import Seed, check_positive
from apperceive.support.extras import import_jax_module


class ConvPerceptor(Perceptor):
    """A convolutional network with a Kalman filter on each layer's pre-activations.

    Training needs the extra `jax`, and runs on JAX's default device. Scoring needs neither.

    Parameters
    ----------
    attention : {"filter", "none"}
        CN-PA, whose filters' noise is identified by EM, or CN.
    memory : "auto", float or None
        Of a filter over the decision, in pulses. None is the thesis, and infinity a plain average.
    widths : sequence of int
        The features of each layer.
    kernel_size : int
        The steps that each layer reads of the one below.
    gain_invariant : bool
        Whether a bin's level is ignored. The phase of complex samples always is.
    augment : bool
        Whether to learn also from windows with background or noise added, and slightly detuned.
    n_batches : int
        The most batches of 64 windows to learn from.
    learning_rate : float
        The peak step of AdamW.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads for scoring; all cores by default. JAX keeps its own.

    Attributes
    ----------
    layers_, frame_length_, memory_
    loss_curve_ : ndarray
        The mean squared error of the probabilities, for each batch (Figure 6.5).
    validation_curve_ : ndarray
        The log loss on held-out windows, after every hundred batches.
    """

    kind = "conv-perceptor"
    fitted = ("loss_curve_", "validation_curve_")

    def __init__(
        self,
        attention: str = "filter",
        memory: float | str | None = "auto",
        *,
        widths: Sequence[int] = (12, 24, 36),
        kernel_size: int = 22,
        gain_invariant: bool = True,
        augment: bool = True,
        n_batches: int = 2500,
        learning_rate: float = 3e-3,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.attention = attention
        self.memory = memory
        self.widths = widths
        self.kernel_size = kernel_size
        self.gain_invariant = gain_invariant
        self.augment = augment
        self.n_batches = n_batches
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _check(self) -> None:
        check_positive(self.learning_rate, "learning_rate")
        _descent()  # A missing extra is reported before a checkpoint is written.

    def _learn(self, course: Course, progress: Checkpoint) -> Hierarchy:
        hierarchy, self.loss_curve_, self.validation_curve_ = _descent().train(
            course, float(self.learning_rate), progress
        )
        return hierarchy

    @staticmethod
    def _layer(depth: int, state: dict[str, Any]) -> Layer:
        return PerceptronLayer(**state) if depth else EnergyLayer(**state)


def _descent() -> ModuleType:
    return import_jax_module("apperceive.signals.perceptors.descent", "Training a CN")
