"""The estimator."""

import math
import os
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from apperceive.support.checks import Floats, as_numbers, check_count, check_positive
from apperceive.support.estimator import Model
from apperceive.support.progress import stage
from apperceive.support.threads import parallel_map, serial_blas
from apperceive.vision.cortex.feedback import believed, compose, unseen
from apperceive.vision.cortex.library import Example, Library, keep_figure, learn_example
from apperceive.vision.cortex.percept import Percept
from apperceive.vision.cortex.priors import ClassPrior, PlacePrior, make_prior
from apperceive.vision.cortex.scene import Scene
from apperceive.vision.cortex.stream import CortexStream
from apperceive.vision.images import (
    ImageLike,
    as_batch,
    as_centre,
    as_labels,
    frame_shape,
    read_image,
)


class Cortex(ClassifierMixin, Model):
    """One-shot shape recognition whose feedback completes missing contours.

    Parameters
    ----------
    max_tilt
        The largest tilt of an object from its learnt example, in degrees. 180 allows any angle.
    mirror
        Whether an object may be the mirror image of its example.
    n_jobs
        Threads for learning and for `predict`; None is all cores.

    `max_tilt` and `mirror` can be changed after fitting, with `set_params`.

    Attributes
    ----------
    classes_
        The labels, sorted.
    labels_
        The label of each example, in the order learnt.
    """

    kind: ClassVar[str] = "cortex"

    def __init__(
        self, *, max_tilt: float = 30.0, mirror: bool = False, n_jobs: int | None = None
    ) -> None:
        self.max_tilt = max_tilt
        self.mirror = mirror
        self.n_jobs = n_jobs

    def fit(self, images: Iterable[ImageLike], labels: ArrayLike) -> Self:
        """Learn one or more images of each class, each a figure on a plain background."""
        return self._learn(images, labels, keep=False)

    def partial_fit(self, images: Iterable[ImageLike], labels: ArrayLike) -> Self:
        """Learn further images, of old or new classes. The result is that of one `fit` on all."""
        return self._learn(images, labels, keep=hasattr(self, "classes_"))

    def perceive(
        self, image: ImageLike, prior: ClassPrior = None, where: PlacePrior = None
    ) -> Percept:
        """Find the objects in an image, and complete their contours.

        Parameters
        ----------
        image
            A path, a Pillow image, or an array of any range, grey or in colour.
        prior
            One weight for each of `classes_`, or a mapping from labels. Its values are
            probabilities, and the other classes share what they leave of 1. If any is above 1
            they are weights, and each other class has weight 1.
        where
            A prior on an object's centre: (x, y) or (x, y, spread) in pixels, or a map of
            weights with the image's height and width.
        """
        library, grey, classes = self._library(), read_image(image), self.classes_.tolist()
        with serial_blas():
            scene = Scene(grey, library, make_prior(prior, where, classes, grey.shape))
            beliefs = [believed(scene, reading) for reading in scene.explain()]
            return compose(library, classes, beliefs, frame_shape(grey.shape), scene.levels)

    def predict(self, images: Iterable[ImageLike]) -> NDArray[Any]:
        """Return the likeliest class of each image, even where "no object" is likelier."""
        best = self.predict_proba(images).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, images: Iterable[ImageLike]) -> Floats:
        """Return each class's probability given that there is an object, (n_images, n_classes)."""
        self._library()
        batch = as_batch(images)
        with stage("Perceiving", len(batch)) as advance:

            def weigh(image: ImageLike) -> list[float]:
                probabilities = list(self.perceive(image).probabilities.values())
                advance()
                return probabilities

            weights = np.array(parallel_map(weigh, batch, self.n_jobs)) + 1e-300
        return weights / weights.sum(axis=1, keepdims=True)

    def imagine(
        self,
        label: Hashable,
        *,
        frame: int | tuple[int, int] = 160,
        size: float | None = None,
        centre: tuple[float, float] | None = None,
        angle: float = 0.0,
        example: int = 0,
    ) -> Percept:
        """Return the percept of a class with no image: all of its contour is inferred.

        It is the class's first `example`, upright, centred and 0.6 of the frame across, unless
        another pose is given. An average over poses would be a smear.
        """
        library, classes = self._library(), self.classes_.tolist()
        certain = make_prior({label: 1}, None, classes, ()).classes > -np.inf
        examples = np.flatnonzero(self.labels_ == label)
        if check_count(example, "example", least=0) >= len(examples):
            raise ValueError(f"example must be below {len(examples)} for {label!r}; got {example}.")
        height, width = frame_shape(frame)
        size = 0.6 * min(height, width) if size is None else check_positive(size, "size")
        if size > 100 * max(height, width):
            raise ValueError(f"size must be at most 100 times the frame; got {size:g}.")
        t = complex(*as_centre(centre, (height, width)))
        angle = float(as_numbers(angle, "angle", shapes={0: "()"}))
        template = int(np.argmax(library.templates.example == examples[example]))
        found = unseen(
            library, template, size * np.exp(-1j * math.radians(angle)), t, certain.astype(float)
        )
        return compose(library, classes, [found], (height, width))

    def stream(self) -> CortexStream:
        """Return a stream whose `push(frame)` follows objects from one frame to the next."""
        return CortexStream(self._library(), self.classes_.tolist())

    def _learn(self, images: Iterable[ImageLike], labels: ArrayLike, *, keep: bool) -> Self:
        self._poses()
        batch = as_batch(images)
        names = as_labels(labels, len(batch))
        if keep:
            names = as_labels(
                [*self.labels_.tolist(), *names.tolist()], len(self.labels_) + len(batch)
            )
        with stage("Learning", len(batch)) as advance:

            def learn(number: int) -> tuple[NDArray[np.int8], Example]:
                image = batch[number]
                name = str(image) if isinstance(image, str | os.PathLike) else f"images[{number}]"
                figure = keep_figure(read_image(image, name), name)
                example = learn_example(figure, name)
                advance()
                return figure, example

            figures, examples = zip(
                *parallel_map(learn, range(len(batch)), self.n_jobs), strict=True
            )
        if keep:
            figures, examples = (*self._figures, *figures), (*self._examples, *examples)
        return self._adopt(figures, examples, names)

    def _adopt(
        self, figures: Sequence[NDArray[np.int8]], examples: Sequence[Example], labels: NDArray[Any]
    ) -> Self:
        self._figures: Sequence[NDArray[np.int8]] = figures
        self._examples: Sequence[Example] = examples
        self.labels_: NDArray[Any] = labels
        self.classes_: NDArray[Any] = np.unique(labels)
        self._libraries: dict[tuple[float, bool], Library] = {}
        self._library()
        return self

    def _poses(self) -> tuple[float, bool]:
        if not isinstance(self.max_tilt, Real) or not 0 <= self.max_tilt <= 180:
            raise ValueError(f"max_tilt must be from 0 to 180 degrees; got {self.max_tilt!r}.")
        if not isinstance(self.mirror, bool | np.bool_):
            raise ValueError(f"mirror must be True or False; got {self.mirror!r}.")
        return math.radians(self.max_tilt), bool(self.mirror)

    def _library(self) -> Library:
        check_is_fitted(self)
        if (poses := self._poses()) not in self._libraries:
            labels = np.searchsorted(self.classes_, self.labels_)
            self._libraries[poses] = Library.of(self._examples, labels, *poses)
        return self._libraries[poses]

    def _state(self) -> dict[str, Any]:
        """Store the figures themselves, so that a file does not depend on how they are learnt."""
        fitted = {
            "labels": self.labels_,
            "shapes": np.array([figure.shape for figure in self._figures]),
            "pixels": np.concatenate([figure.ravel() for figure in self._figures]),
        }
        return {"parameters": self.get_params(), "fitted": fitted}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model, fitted = cls(**state["parameters"]), state["fitted"]
        pieces = np.split(fitted["pixels"], np.cumsum(fitted["shapes"].prod(axis=1))[:-1])
        figures = [
            piece.reshape(shape) for piece, shape in zip(pieces, fitted["shapes"], strict=True)
        ]
        examples = parallel_map(
            lambda each: learn_example(each, "A stored figure"), figures, model.n_jobs
        )
        return model._adopt(figures, examples, fitted["labels"])
