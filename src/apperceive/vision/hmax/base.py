"""What the two estimators share."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from apperceive.support.estimator import Model
from apperceive.support.progress import stage
from apperceive.support.threads import parallel_map
from apperceive.vision.figure import background, fit_within
from apperceive.vision.hmax.architecture import Architecture
from apperceive.vision.images import Grey, ImageLike, as_batch, as_labels, read_image

Item = TypeVar("Item")
Result = TypeVar("Result")


def padded(image: Grey, shape: Sequence[int]) -> Grey:
    """Centre an image on its background, if it is smaller than `shape`."""
    lacks = [max(side - has, 0) for side, has in zip(shape, image.shape, strict=True)]
    if not any(lacks):
        return image
    margins = [(lack // 2, lack - lack // 2) for lack in lacks]
    return np.pad(image, margins, constant_values=background(image))


def framed(image: Grey, shape: tuple[int, int]) -> Grey:
    """Scale an image to fit `shape`, and fill the rest with its background."""
    if image.shape == shape:
        return image
    zoom = min(side / has for side, has in zip(shape, image.shape, strict=True))
    return padded(fit_within(image, zoom * max(image.shape))[: shape[0], : shape[1]], shape)


def each(
    label: str, function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Apply a function on several threads, and report the progress under `label`."""
    with stage(label, len(items)) as advance:

        def work(item: Item) -> Result:
            result = function(item)
            advance()
            return result

        return parallel_map(work, items, n_jobs)


class Hierarchy(ClassifierMixin, Model):
    """An estimator of images with an `architecture`."""

    fitted: ClassVar[tuple[str, ...]] = ()
    architecture: str | Architecture
    n_jobs: int | None

    def _map(
        self, label: str, function: Callable[[Grey], Result], images: Iterable[ImageLike]
    ) -> list[Result]:
        """Read each image, and apply a function to it."""

        def work(item: tuple[int, ImageLike]) -> Result:
            number, image = item
            name = str(image) if isinstance(image, str | os.PathLike) else f"images[{number}]"
            return function(read_image(image, name))

        return each(label, work, list(enumerate(as_batch(images))), self.n_jobs)

    def _keep_labels(self, labels: ArrayLike) -> None:
        self.labels_: NDArray[Any] = as_labels(labels, np.size(labels))
        self.classes_: NDArray[Any] = np.unique(self.labels_)

    def _parameters(self) -> dict[str, Any]:
        """Return the parameters as a model file holds them."""
        parameters = super()._state()["parameters"]
        if isinstance(self.architecture, Architecture):
            parameters["architecture"] = {"tables": self.architecture.to_json()}
        return parameters

    @classmethod
    def _unfitted(cls, state: dict[str, Any]) -> Self:
        """Return a model with the parameters and the labels of a file."""
        model = cls(**state["parameters"])
        if isinstance(model.architecture, dict):
            model.architecture = Architecture.from_json(model.architecture["tables"])
        if isinstance(frame := state["parameters"]["frame"], np.ndarray):
            model.set_params(frame=tuple(frame.tolist()))
        model._keep_labels(state["fitted"]["labels"])
        return model
