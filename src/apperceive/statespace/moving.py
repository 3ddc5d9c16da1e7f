"""The filter of `random_walk` for a state that moves as z[t+1] = F z[t] + γ."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from apperceive.statespace.covariance import mean_variance
from apperceive.statespace.inference import information_matrices
from apperceive.statespace.parameters import check_parameters
from apperceive.statespace.random_walk import Information
from apperceive.statespace.stream import Stepper
from apperceive.support.checks import Array
from apperceive.support.threads import blocks

_BLOCK = 64  # Frames whose roots are inverted in one call.


class MovingFilter:
    """The filter's state for one sequence of y[t] = z[t] @ W + ω, from a diffuse start."""

    def __init__(
        self, transition: Array, W: Array, process_noise: ArrayLike, measurement_noise: ArrayLike
    ) -> None:
        parameters = check_parameters(transition, W.T, process_noise, measurement_noise)
        self._noise_var = mean_variance(measurement_noise)
        self._stepper = Stepper(parameters, parameters.is_complex, "roots")
        self._identity = np.eye(len(W), dtype=self._stepper.mean.dtype)

    def update(self, frames: Array) -> Iterator[Information]:
        """Take in (n_frames, n_features) frames, yielding their posteriors a run at a time."""
        stepper = self._stepper
        for block in blocks(len(frames), _BLOCK):
            means = np.empty((block.stop - block.start, len(self._identity)), self._identity.dtype)
            starts, roots, flat = [], [], []
            for t, frame in enumerate(frames[block]):
                stepper.sample[:] = frame
                if stepper.step() or t == 0:
                    starts.append(t)
                    roots.append(stepper.tables.W[0].copy())
                    flat.append(stepper.tables.flags[0, 0].copy())
                means[t] = stepper.mean
            J = information_matrices(np.array(roots), np.array(flat), means)
            for gram, (start, stop) in zip(
                self._noise_var * J.conj(), pairwise([*starts, len(means)]), strict=True
            ):
                vectors = means[start:stop] @ gram
                yield Information(gram, np.ones(vectors.shape), vectors, self._identity)
