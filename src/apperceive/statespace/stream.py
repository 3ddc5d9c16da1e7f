"""The filter, one sample at a time."""

from typing import Any, ClassVar

import numba
import numpy as np
from numpy.typing import ArrayLike

from apperceive.statespace._forward import TOO_LARGE, forward
from apperceive.statespace._root import ANY_FLAT, ENTRIES, FAULT
from apperceive.statespace.inference import mark_unknown, unknown_states
from apperceive.statespace.parameters import Parameters, complex_matrices
from apperceive.statespace.preparation import Keep, Prepared
from apperceive.statespace.results import Estimate
from apperceive.statespace.sequences import count_controls
from apperceive.support.checks import Array, as_numbers, float_type, refuse_complex

_MISSING = complex(np.nan, np.nan)


class Stepper:
    """The filter's kernel with buffers for one step of one sequence."""

    # The compiled function itself, since typing its arguments on each call costs more than a step.
    _forward: ClassVar[Any] = None

    def __init__(self, parameters: Parameters, is_complex: bool, keep: Keep) -> None:
        self.prepared = prepared = Prepared(parameters, is_complex, keep)
        prepared.restart()
        self.tables, self.total = prepared.make_tables(1), np.zeros(1)
        dtype, (m, n) = float_type(is_complex), parameters.observation.shape
        self.sample, self.drift, self.mean = (np.zeros(size, dtype) for size in (m, n, n))
        self.state = prepared.initial_state(1)
        self._is_complex, self._controlled = is_complex, parameters.control.size > 0
        self._counts = prepared.filter.counts
        self._bind()

    def _bind(self) -> None:
        self._arguments = (
            self.prepared.filter,
            self.tables,
            np.zeros(1, np.int64),
            self.sample.view(float)[None, None],
            self.drift.view(float).reshape(1, 1, -1)[: int(self._controlled)],
            self.state,
            self.mean.view(float)[None, None, None],
            np.zeros((1, 1), np.int64),
            self.total,
            0,
            1,
            -1,
        )
        if Stepper._forward is None:
            signature = tuple(map(numba.typeof, self._arguments))
            Stepper._forward = forward.compile(signature)  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_arguments": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    def step(self) -> bool:
        """Take in `sample`; return whether the tables' one entry has changed."""
        if self._is_complex:
            self.sample[np.isnan(self.sample)] = _MISSING
        counts = self._counts
        if counts.item(FAULT):
            raise ValueError("This stream stopped at an earlier error. Start a new one.")
        counts[ENTRIES] = 0
        if not self._forward(*self._arguments):
            if counts[FAULT] == TOO_LARGE:  # Nothing was changed, so the stream can go on.
                counts[FAULT] = 0
                as_numbers(self.sample, "sample", shapes={1: ""}, gaps=True)
            self.prepared.check()
        return counts.item(ENTRIES) == 1


class KalmanStream:
    """Filters samples as they arrive, in constant memory. `LinearGaussian.stream` makes one."""

    def __init__(self, parameters: Parameters, is_complex: bool) -> None:
        self._parameters, self._is_complex = parameters, is_complex
        self._stepper = Stepper(parameters, is_complex, "covariances")
        self._controlled = parameters.control.size > 0
        self._covariance: Array = np.empty(0)
        self._unknown: Array | None = None

    def push(self, sample: ArrayLike, controls: ArrayLike | None = None) -> Estimate:
        """Return the state after one more (n_sensors,) sample, as `filter` would.

        NaN marks a missing entry. `controls` is this step's row, which moves the next state.
        """
        stepper, buffer = self._stepper, self._stepper.sample
        if (
            type(sample) is np.ndarray
            and sample.dtype is buffer.dtype
            and sample.shape == buffer.shape
        ):
            buffer[...] = sample
        else:
            buffer[...] = self._checked(sample, "sample", buffer.shape, gaps=True)
        if self._controlled or controls is not None:
            shape = (count_controls(self._parameters, controls),)
            inputs = self._checked(controls, "controls", shape, gaps=False)
            buffer -= self._parameters.feedthrough @ inputs
        if stepper.step():
            self._refresh()
        if self._controlled:
            stepper.drift[:] = self._parameters.control @ inputs
        mean = stepper.mean.copy()
        if self._unknown is not None:
            mean[self._unknown] = np.nan
        return Estimate(mean, self._covariance, stepper.total.item())

    def _checked(self, values: object, name: str, shape: tuple[int, ...], *, gaps: bool) -> Array:
        array = as_numbers(values, name, shapes={1: str(shape), 0: "()"}, gaps=gaps)
        if array.size != shape[0]:
            raise ValueError(f"{name} must have shape {shape}; got {array.shape}.")
        refuse_complex(array, name, self._stepper.mean.dtype, "Use stream(complex_samples=True).")
        return array.reshape(shape)

    def _refresh(self) -> None:
        tables, self._unknown = self._stepper.tables, None
        covariances = complex_matrices(tables.covariances, self._is_complex).copy()
        if self._stepper.prepared.filter.counts.item(ANY_FLAT):
            unknown = unknown_states(tables.flags[:, 0], covariances.shape[1], self._is_complex)
            mark_unknown(covariances, unknown)
            self._unknown = unknown[0]
        covariances.setflags(write=False)
        self._covariance = covariances[0]
