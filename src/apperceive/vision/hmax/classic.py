"""The feedforward model's estimator."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from apperceive.support.checks import Floats, Seed, as_generator, check_choice, check_positive
from apperceive.support.threads import serial_blas
from apperceive.vision.hmax.architecture import Architecture
from apperceive.vision.hmax.base import Hierarchy, each, framed, padded
from apperceive.vision.hmax.distances import Distances
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.layers import c1_maps, s1_maps
from apperceive.vision.hmax.prototypes import METHODS, choose_prototypes
from apperceive.vision.images import Grey, ImageLike, as_batch, as_labels, frame_shape, read_image

MOST_PIXELS_KEPT = 2**20  # `layers` takes about 0.8 kB a pixel.


@dataclass(frozen=True, eq=False)
class Activity:
    """The responses of HMAX's layers to one image. Maps are (rows, columns, features)."""

    s1: dict[int, Values]  # By band, counted from 0: one for each filter size.
    c1: dict[int, Values]  # By band.
    s2: dict[tuple[int, int], Values]  # By prototype size and band.
    c2: Values  # (features,): the prototypes of each size in turn.


class HMAX(TransformerMixin, Hierarchy, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The feedforward model of Serre and others (2007): S1, C1, S2 and C2.

    Parameters
    ----------
    architecture
        A name or an `Architecture`, whose filters, `c1` and `s2` are used. C2 pools everything.
    prototypes
        "random" patches of the training images, or those at a "minimum-distance" from each other.
    beta
        The sharpness of S2: it is exp(−beta · squared distance / size²).
    frame
        Scale every image to fit this side or (height, width). None takes images as they are.
    random_state
        Seeds the patches that are drawn.
    n_jobs
        Threads, an image on each; None is all cores.

    Attributes
    ----------
    prototypes_
        For each size, (prototypes, size, size, orientations).
    features_, labels_
        The C2 features and the label of each training image.
    classes_
        The labels, sorted.
    """

    kind: ClassVar[str] = "hmax"

    def __init__(
        self,
        architecture: str | Architecture = "three-level",
        *,
        prototypes: str = "random",
        beta: float = 50.0,
        frame: int | tuple[int, int] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.architecture = architecture
        self.prototypes = prototypes
        self.beta = beta
        self.frame = frame
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, images: Iterable[ImageLike], labels: ArrayLike | None = None) -> Self:
        """Take prototypes from the images. With no labels, each image's is its place from 0."""
        method = check_choice(self.prototypes, "prototypes", METHODS)
        batch, rng = as_batch(images), as_generator(self.random_state)
        names = as_labels(np.arange(len(batch)) if labels is None else labels, len(batch))
        self._settle()
        c1 = self._map("Learning C1", self._c1, batch)
        s2, maps = self._tables.s2, [band for bands in c1 for band in bands]
        with serial_blas():
            self._adopt(
                {n: choose_prototypes(maps, n, s2.prototypes, method, rng) for n in s2.sizes}
            )
        self.features_ = np.array(each("Learning C2", self._c2, c1, self.n_jobs))
        self._keep_labels(names)
        return self

    def fit_transform(self, images: Iterable[ImageLike], labels: ArrayLike | None = None) -> Values:
        """Fit, and return the training images' C2 features."""
        return self.fit(images, labels).features_.copy()

    def transform(self, images: Iterable[ImageLike]) -> Values:
        """Return the C2 features, from 0 to 1, (n_images, n_features)."""
        check_is_fitted(self)
        return np.array(self._map("Perceiving", lambda image: self._c2(self._c1(image)), images))

    def correlate(self, features: Values) -> Floats:
        """Return the correlation of C2 features with each class's best training image."""
        check_is_fitted(self)
        given, learnt = (_standardised(each) for each in (features, self.features_))
        correlations = given @ learnt.T
        best = [correlations[:, self.labels_ == label].max(axis=1) for label in self.classes_]
        return np.column_stack(best)

    def predict(self, images: Iterable[ImageLike]) -> NDArray[Any]:
        """Return the label of the training image whose C2 features correlate best."""
        best = self.correlate(self.transform(images)).argmax(axis=1)
        return self.classes_[best]

    def layers(self, image: ImageLike) -> Activity:
        """Return the response of every layer."""
        check_is_fitted(self)
        if (grey := self._prepared(read_image(image))).size > MOST_PIXELS_KEPT:
            raise ValueError(
                f"layers takes up to {MOST_PIXELS_KEPT:,} pixels; got {grey.shape}. Scale the "
                "image down, or use transform."
            )
        with serial_blas():
            s1 = list(s1_maps(grey, self._tables))
            c1 = c1_maps(iter(s1), self._tables)
            s2 = {
                (size, band): self._tuning(distances.everywhere(values), size)
                for size, distances in self._distances.items()
                for band, values in enumerate(c1)
                if any(distances.grid(values))
            }
            maps = {band: np.moveaxis(values, 0, 2) for band, values in enumerate(s1)}
            return Activity(maps, dict(enumerate(c1)), s2, self._c2(c1))

    def _settle(self) -> None:
        """Check the parameters, and hold them until the next fit."""
        self._tables = Architecture.named(self.architecture)
        self._beta = check_positive(self.beta, "beta")
        self._frame = None if self.frame is None else frame_shape(self.frame)
        self._fitted_with = self._parameters()

    def _adopt(self, prototypes: dict[int, Values]) -> None:
        self.prototypes_ = prototypes
        self._distances = {size: Distances(values) for size, values in prototypes.items()}

    def _prepared(self, image: Grey) -> Grey:
        """Frame an image, and pad one that is too small for every window and prototype."""
        c1, largest = self._tables.c1, max(self._tables.s2.sizes)
        side = int(max(*c1.sizes, c1.sizes[0] + (largest - 1) * c1.steps[0]))
        return padded(framed(image, self._frame) if self._frame else image, (side, side))

    def _c1(self, image: Grey) -> list[Values]:
        return c1_maps(s1_maps(self._prepared(image), self._tables), self._tables)

    def _c2(self, c1: list[Values]) -> Values:
        return np.concatenate(
            [self._tuning(distances.least(c1), size) for size, distances in self._distances.items()]
        )

    def _tuning(self, distances: Values, size: int) -> Values:
        return np.exp(-self._beta / size**2 * distances)

    def _state(self) -> dict[str, Any]:
        prototypes = {str(size): values for size, values in self.prototypes_.items()}
        fitted = {"labels": self.labels_, "features": self.features_, "prototypes": prototypes}
        return {"parameters": self._fitted_with, "fitted": fitted}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model, fitted = cls._unfitted(state), state["fitted"]
        model._settle()
        model._adopt({size: fitted["prototypes"][str(size)] for size in model._tables.s2.sizes})
        model.features_ = fitted["features"]
        return model


def _standardised(features: Values) -> Floats:
    centred = features - features.mean(axis=1, keepdims=True, dtype=float)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
