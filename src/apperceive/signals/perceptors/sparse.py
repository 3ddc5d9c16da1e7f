"""The convolutional sparse coding network, CSCN, and CSCN-PA with attention (Amiri, 6.2)."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from apperceive.signals.perceptors.base import Perceptor
from apperceive.signals.perceptors.checkpoint import Checkpoint
from apperceive.signals.perceptors.course import Course
from apperceive.signals.perceptors.greedy import learn_layer
from apperceive.signals.perceptors.hierarchy import Hierarchy, last_outputs
from apperceive.signals.perceptors.layers import CognitLayer, Conditioner, Layer
from apperceive.sparse.activity import ActivityCurve
from apperceive.support.checks import Floats, Seed

_WINDOWS_A_BATCH = 64  # What the classifier learns from, for each batch of a layer's.
_REGULARISATION = 0.03  # scikit-learn's C


class SparsePerceptor(Perceptor):
    """Convolutional layers of cognits, learnt one by one without labels, under a linear classifier.

    Parameters
    ----------
    attention : {"filter", "none"}
        CSCN-PA, whose filters' noise is identified by EM, or CSCN.
    memory : "auto", float or None
        Of a filter over the decision, in pulses. None is the thesis, and infinity a plain average.
    widths : sequence of int
        The atoms of each layer.
    kernel_size : int
        The steps that each layer reads of the one below.
    gain_invariant : bool
        Whether a bin's level is ignored. The phase of complex samples always is.
    augment : bool
        Whether the classifier also learns from windows with background or noise added, and detuned.
    n_batches : int
        Each layer learns from this many batches, and the classifier from 64 windows for each.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    layers_ : list
        Each has its `atoms`, `alpha` and `memories`.
    frame_length_, memory_
    alpha_paths_ : ndarray of shape (n_layers, n_cycles)
        Each layer's alpha after every ten batches (Figure 6.11).
    activity_curves_ : list of ActivityCurve
        The share of each layer's atoms that are active, against alpha (Figures 6.9 and 6.10).
    """

    kind = "sparse-perceptor"
    fitted = ("alpha_paths_", "activity_")

    def __init__(
        self,
        attention: str = "filter",
        memory: float | str | None = "auto",
        *,
        widths: Sequence[int] = (12, 24, 36),
        kernel_size: int = 22,
        gain_invariant: bool = True,
        augment: bool = True,
        n_batches: int = 100,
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
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def activity_curves_(self) -> list[ActivityCurve]:
        """Each layer's last activity curve."""
        return [ActivityCurve(**self.activity_[str(k)]) for k in range(len(self.layers_))]

    def _learn(self, course: Course, progress: Checkpoint) -> Hierarchy:
        layers: list[Layer] = []
        names = [f"layer{depth}" for depth in range(len(course.widths))]
        for depth, name in enumerate(names):
            if name not in progress.state:
                layer, path, curve = learn_layer(course, layers)
                learnt = {"layer": asdict(layer), "path": path, "curve": asdict(curve)}
                progress.save(**{name: learnt})
            layers.append(self._layer(depth, progress.state[name]["layer"]))
        self.alpha_paths_ = np.array([progress.state[name]["path"] for name in names])
        self.activity_ = {str(k): progress.state[name]["curve"] for k, name in enumerate(names)}
        return Hierarchy(layers, *self._classifier(course, layers))

    def _classifier(self, course: Course, layers: Sequence[Layer]) -> tuple[Floats, float]:
        from sklearn.linear_model import LogisticRegression  # Scoring need not wait for these.
        from sklearn.preprocessing import StandardScaler

        count, rng = _WINDOWS_A_BATCH * course.n_batches, np.random.default_rng(course.seed)
        lesson = course.lesson(course.windows(course.training), count, rng)
        features = last_outputs(layers, lesson, course.n_jobs)
        scaler = StandardScaler().fit(features)
        model = LogisticRegression(C=_REGULARISATION, max_iter=1000)
        model.fit(scaler.transform(features), np.resize([1, 0], count))
        weights = model.coef_[0] / scaler.scale_
        return weights, float(model.intercept_[0] - weights @ scaler.mean_)

    @staticmethod
    def _layer(depth: int, state: dict[str, Any]) -> Layer:
        fields: dict[str, Any] = state | {"conditioner": Conditioner(**state["conditioner"])}
        return CognitLayer(**fields)
