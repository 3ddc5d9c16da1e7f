"""Samples and control inputs as a batch of sequences."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from apperceive.statespace.parameters import Parameters, real_vectors
from apperceive.support.checks import Array, Floats, Indices, as_numbers, float_type, working_type

_TRANSIENT = 256  # Steps that a filter usually settles within.
_SINGLE_DECADES = 30  # Single precision spans 38 each way; the rest is room for smaller entries.


@dataclass(frozen=True, eq=False)
class Sequences:
    """A batch in double precision. Steps past a sequence's length are never computed."""

    samples: Array  # (n_sequences, n_steps, n_sensors)
    controls: Array  # (n_sequences, n_steps, n_controls)
    lengths: Indices
    batched: bool = True  # whether the user gave an axis of sequences
    single: bool = False  # whether the user's precision is single
    noise: Array | None = None  # (n_sequences, n_steps, n_states), added to each step's state

    @property
    def is_complex(self) -> bool:
        """Whether the computation is."""
        return self.samples.dtype.kind == "c"

    @cached_property
    def missing(self) -> Array:
        """Where the gaps are."""
        return np.isnan(self.samples)

    @cached_property
    def groups(self) -> list[tuple[Indices, int]]:
        """The sets of sequences that have the same gaps, each with its length."""
        if len(self.lengths) == 1:
            return [(np.zeros(1, np.int64), self.lengths.item())]
        groups = defaultdict(list)
        gaps = np.packbits(self.missing.reshape(len(self.lengths), -1), axis=1)
        for number, length in enumerate(self.lengths.tolist()):
            groups[length, gaps[number].tobytes()].append(number)
        return [(np.array(members, np.int64), length) for (length, _), members in groups.items()]

    @cached_property
    def most_entries(self) -> int:
        """How many covariances there are if none repeats."""
        return max(sum(length for _, length in self.groups), 1)

    @cached_property
    def likely_entries(self) -> int:
        """A guess at how many distinct covariances there are: a transient for each change."""
        if self.samples.shape[1] <= _TRANSIENT:
            return self.most_entries
        changes = np.count_nonzero(self.missing[:, 1:] != self.missing[:, :-1])
        return min(_TRANSIENT * (len(self.groups) + int(changes)), self.most_entries)

    @cached_property
    def ended(self) -> Array | None:
        """Which steps lie past the end of their sequence, if any do."""
        n_steps = self.samples.shape[1]
        if min(self.lengths.tolist()) == n_steps:
            return None
        return np.arange(n_steps) >= self.lengths[:, None]

    def real_form(self, parameters: Parameters) -> tuple[Floats, Floats]:
        """Return the samples less the controls' share, and the drift into each step, if any."""
        samples, drifts = self.samples, self.noise
        if self.controls.size:
            samples = samples - self.controls @ parameters.feedthrough.T
            pushes = self.controls[:, :-1] @ parameters.control.T
            drifts = np.pad(pushes, [(0, 0), (1, 0), (0, 0)]) + (0 if drifts is None else drifts)
        if self.is_complex and self.missing.any():
            samples = np.where(self.missing, complex(np.nan, np.nan), samples)
        drifts = np.empty((0, 0, 0)) if drifts is None else real_vectors(drifts, self.is_complex)
        return real_vectors(samples, self.is_complex), drifts

    def in_precision(self, values: Array) -> Array:
        """Return a result in the user's precision, unless some column is beyond its range."""
        single = self.single
        if single:
            sizes = abs(values).reshape(-1, values.shape[-1])
            largest = sizes.max(axis=0, initial=0, where=np.isfinite(sizes))
            single = bool(np.all(abs(np.log10(largest[largest > 0])) < _SINGLE_DECADES))
        return values.astype(float_type(self.is_complex, single=single), copy=False)

    def present(self, values: Array) -> Array:
        """Return a result as `in_precision` does, and without the batch's axis if it had none."""
        return self.in_precision(values if self.batched else values[0])


def as_sequences(
    parameters: Parameters, Y: ArrayLike, controls: ArrayLike | None, ahead: int = 0
) -> Sequences:
    """Check the data against the model, and add `ahead` missing samples to each sequence."""
    samples, lengths, batched = _as_batch(Y, "Y", len(parameters.observation), gaps=True)
    if ahead:
        samples = np.pad(samples, [(0, 0), (0, ahead), (0, 0)], constant_values=np.nan)
    inputs = as_controls(parameters, controls, lengths + ahead)
    is_complex = parameters.is_complex or working_type(samples, inputs).kind == "c"
    single = samples.dtype.char in "fF"
    samples = samples.astype(float_type(is_complex), copy=False)
    return Sequences(samples, inputs, lengths + ahead, batched, single)


def as_controls(parameters: Parameters, controls: ArrayLike | None, lengths: Indices) -> Array:
    """Return a row of inputs for each step. Sequences may share one series of them."""
    n_controls = count_controls(parameters, controls)
    shape = (len(lengths), max(lengths.tolist()), n_controls)
    if controls is None:
        return np.empty(shape)
    inputs, given, batched = _as_batch(controls, "controls", n_controls, gaps=False)
    if not np.array_equal(given, lengths if batched else [shape[1]]):
        raise ValueError(
            "controls must have a row for each step of each sequence, forecast steps included: "
            f"expected {_summary(lengths)}; got {_summary(given)}."
        )
    return np.broadcast_to(inputs.astype(working_type(inputs), copy=False), shape)


def count_controls(parameters: Parameters, controls: object) -> int:
    """Return the model's number of inputs, if controls came just when it has some."""
    n_controls = parameters.control.shape[1]
    if controls is None and n_controls:
        raise ValueError(f"The model has {n_controls} control input(s), so controls are needed.")
    if controls is not None and not n_controls:
        raise ValueError("controls were given, but the model has no control or feedthrough matrix.")
    return n_controls


def _summary(lengths: Indices) -> str:
    return f"{np.array2string(lengths, separator=', ', threshold=8)} rows"


def _as_batch(values: Any, name: str, width: int, *, gaps: bool) -> tuple[Array, Indices, bool]:
    """Return a padded batch, its lengths, and whether it came as a batch."""
    shapes = {2: f"(n_steps, {width})", 3: f"(n_sequences, n_steps, {width})"}
    shapes |= {1: "(n_steps,)"} if width == 1 else {}

    def checked(item: Any, label: str, allowed: dict[int, str]) -> Array:
        array = as_numbers(item, label, shapes=allowed, gaps=gaps)
        if array.ndim > 1 and array.shape[-1] != width:
            expected = " or ".join(allowed.values())
            raise ValueError(f"{label} must have shape {expected}; got {array.shape}.")
        return array[:, None] if array.ndim == 1 else array

    if not _lists_sequences(values, width):
        array = checked(values, name, shapes)
        batch = array.reshape(-1, *array.shape[-2:])
        return batch, np.full(len(batch), batch.shape[1]), array.ndim == 3
    del shapes[3]
    items = [checked(item, f"{name}[{i}]", shapes) for i, item in enumerate(values)]
    lengths = np.array([len(item) for item in items])
    dtype = np.result_type(*{item.dtype for item in items})
    batch = np.full((len(items), lengths.max(), width), np.nan if gaps else 0, dtype)
    for place, item in zip(batch, items, strict=True):
        place[: len(item)] = item
    return batch, lengths, True


def _lists_sequences(values: Any, width: int) -> bool:
    if not isinstance(values, list | tuple) or not values or not hasattr(values[0], "__len__"):
        return False
    if width == 1:  # Plain lists of one length are a table, whose columns must be the sensors.
        lengths = {len(item) for item in values if hasattr(item, "__len__")}
        if len(lengths) > 1 or (lengths != {1} and not isinstance(values[0], list | tuple)):
            return True
    return np.ndim(np.asarray(values[0], dtype=object)) == 2
