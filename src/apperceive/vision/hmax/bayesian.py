"""The Bayesian network's estimator."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from apperceive.support.checks import Array, Floats, Seed, as_generator, check_choice, check_count
from apperceive.support.threads import serial_blas
from apperceive.vision.cortex.priors import ClassPrior
from apperceive.vision.hmax.architecture import Architecture
from apperceive.vision.hmax.assembly import assemble
from apperceive.vision.hmax.base import Hierarchy, framed
from apperceive.vision.hmax.learning import Learner
from apperceive.vision.hmax.network import Network
from apperceive.vision.hmax.propagation import SCHEDULES, Rules, Run
from apperceive.vision.hmax.readout import Clamp, Readout, Samplings
from apperceive.vision.hmax.response import Response
from apperceive.vision.hmax.variants import VARIANTS
from apperceive.vision.images import Grey, ImageLike, as_batch, as_labels, frame_shape, read_image

MOST_PIXELS = 400**2
MOST_BYTES = 2**32  # Of the steps that `propagate` returns.


class BayesianHMAX(Hierarchy):
    """HMAX as a Bayesian network, with feedback by loopy belief propagation (Durá-Bernal, 2011).

    Parameters
    ----------
    architecture
        "three-level", "alternative", "four-level", or an `Architecture`.
    variant
        "thesis" keeps to the text. "default" departs from it where that helps recognition.
    frame
        The network's side in pixels, or its (height, width). Other images are scaled to fit.
    floor
        V_min times the number of states: the least that a node tells others of a state. 0 is none.
    random_state
        Seeds the patches that are drawn, and k-means.
    n_jobs
        Threads for learning and for `predict`; None is all cores.

    Attributes
    ----------
    classes_, labels_
        The labels, sorted, and the label of each training image.
    layers_
        The names of the layers, from the bottom up.
    weights_
        By name: prototypes such as "S2_4", (states, slots, child groups), and the slots that each
        state of a band watches and predicts, such as "C1_0_up" and "C1_0_down".
    """

    kind: ClassVar[str] = "bayesian-hmax"

    def __init__(
        self,
        architecture: str | Architecture = "three-level",
        *,
        variant: str = "default",
        frame: int | tuple[int, int] = 160,
        floor: float = 0.1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.architecture = architecture
        self.variant = variant
        self.frame = frame
        self.floor = floor
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, images: Iterable[ImageLike], labels: ArrayLike) -> Self:
        """Learn the layers from the bottom up, and a top state for each image."""
        network, batch, rng = self._empty(), as_batch(images), as_generator(self.random_state)
        names = as_labels(labels, len(batch))
        greys = self._map("Reading", lambda image: framed(image, network.frame), batch)
        with serial_blas():
            weights = Learner(network, rng, self.n_jobs).learn(greys)
        self._keep_labels(names)
        return self._adopt(network, weights)

    def predict(self, images: Iterable[ImageLike]) -> NDArray[Any]:
        """Return the likeliest class of each image after a feedforward pass."""
        best = self.predict_proba(images).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, images: Iterable[ImageLike]) -> Floats:
        """Return each class's probability after a feedforward pass, (n_images, n_classes)."""
        check_is_fitted(self)

        def weigh(image: Grey) -> list[float]:
            return list(self.feedforward(image).probabilities.values())

        return np.array(self._map("Perceiving", weigh, images))

    def feedforward(
        self,
        image: ImageLike,
        prior: ClassPrior = None,
        *,
        sizes: int | Sequence[int] | None = None,
        sampling: Samplings = None,
    ) -> Response:
        """Pass evidence up as if each node had one parent (section 4.4).

        Parameters
        ----------
        prior
            Over the classes, in any form that `Cortex.perceive` takes.
        sizes
            The S2 sizes whose pathways take part; None is all.
        sampling
            The thesis's approximations: one `Sampling`, or a mapping with one for each of some
            layers, which holds between that layer and the one below. By default there are none.
        """
        check_is_fitted(self)
        readout, network = self._readout, self._readout.network
        states, grey = readout.state_prior(prior), framed(read_image(image), network.frame)
        with serial_blas():
            likelihoods = network.upward(grey, network.select(sizes), readout.sampling(sampling))
            return readout.feedforward(likelihoods, states)

    def propagate(
        self,
        image: ImageLike | None,
        n_steps: int = 4,
        *,
        schedule: str = "upward",
        accumulate: bool = False,
        prior: ClassPrior = None,
        clamp: Clamp = None,
        clamp_pi: Clamp = None,
        sizes: int | Sequence[int] | None = None,
        sampling: Samplings = None,
    ) -> list[Response]:
        """Run loopy belief propagation from flat messages, and return the state after each step.

        Parameters
        ----------
        image
            None is a blank.
        schedule
            A step updates the layers "upward", "up-down", or all at once ("complete").
        accumulate
            Compute λ messages from beliefs (equation 4.12), so that feedback builds up.
        prior, sizes, sampling
            As in `feedforward`.
        clamp, clamp_pi
            Beliefs, and π, to hold fixed: for each layer, some or all of its maps, as in
            `{"S2": model.feedforward(square)["S2"].belief}`. The top layer also takes a label.
        """
        check_is_fitted(self)
        readout, network = self._readout, self._readout.network
        sheets = network.select(sizes)
        most = max(MOST_BYTES // (3 * 4 * sum(math.prod(sheet.shape) for sheet in sheets)), 1)
        if check_count(n_steps, "n_steps") > most:
            raise ValueError(
                f"n_steps must be at most {most} here, as all are kept in {MOST_BYTES >> 30} GiB; "
                f"got {n_steps}. With fewer S2 sizes or a smaller frame, more steps fit."
            )
        rules = Rules(
            check_choice(schedule, "schedule", SCHEDULES),
            bool(accumulate),
            readout.sampling(sampling),
            sheets,
            dict.fromkeys(network.tops(), readout.state_prior(prior)),
            readout.clamps(clamp, "clamp"),
            readout.clamps(clamp_pi, "clamp_pi"),
        )
        grey = np.ones(network.frame, np.float32) if image is None else read_image(image)
        with serial_blas():
            run, steps = Run(network, rules, network.sense(framed(grey, network.frame))), []
            for _ in range(n_steps):
                run.step()
                steps.append(readout.response(run.likelihood, run.prediction, run.belief))
        return steps

    def _empty(self) -> Network:
        variant = VARIANTS[check_choice(self.variant, "variant", VARIANTS)]
        frame = frame_shape(self.frame)
        if frame[0] * frame[1] > MOST_PIXELS:
            raise ValueError(f"frame must have at most {MOST_PIXELS:,} pixels; got {frame}.")
        if not isinstance(self.floor, Real) or not 0 <= self.floor < 1:
            raise ValueError(f"floor must be from 0 to below 1; got {self.floor!r}.")
        return Network(Architecture.named(self.architecture), variant, frame, float(self.floor))

    def _adopt(self, network: Network, weights: Mapping[str, Array]) -> Self:
        examples = np.searchsorted(self.classes_, self.labels_)
        self._readout: Readout = Readout(
            assemble(network, weights), self.classes_.tolist(), examples
        )
        self._fitted_with: dict[str, Any] = self._parameters()
        self.layers_ = list(dict.fromkeys(sheet.layer for sheet in network.sheets))
        self.weights_ = dict(weights)
        return self

    def _state(self) -> dict[str, Any]:
        fitted = {"labels": self.labels_, "weights": self.weights_}
        return {"parameters": self._fitted_with, "fitted": fitted}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls._unfitted(state)
        return model._adopt(model._empty(), state["fitted"]["weights"])
