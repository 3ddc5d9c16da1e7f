"""The signal among the named arrays of a NumPy or MATLAB file, and its way back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import names as naming
from .channels import default_names, fill_columns, join_parts
from .limits import MAX_COLUMNS, check_limit, check_size, is_channels_first
from .records import Array, ArrayStyle, Column, Layout, SignalFile, SignalFileError
from .times import find_axes, is_named_axis

_CHANNEL_NAMES = "channel_names"


@dataclass(frozen=True)
class Variable:
    """An array of which only the header has been read."""

    shape: tuple[int, ...]
    is_numeric: bool
    load: Callable[[], Array]
    itemsize: int = 1

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def read(self) -> Array:
        """Load the array if it is within the limits."""
        check_size(self.shape, self.itemsize)
        return self.load()


def layout_of_variables(
    variables: Mapping[str, Variable], wanted: str | None, iq: bool | None
) -> Layout:
    """Pick the signal, its time and its sample rate from a file's variables."""
    numeric = {name: variable for name, variable in variables.items() if variable.is_numeric}
    arrays = {name: variable for name, variable in numeric.items() if variable.size > 1}
    times = _time_vectors(arrays) if len(arrays) > 1 else {}
    candidates = [name for name in arrays if name not in times]
    names = _choose(wanted, candidates, arrays, iq)
    if len(sides := [n for n in arrays[names[0]].shape if n > 1]) == 2:
        check_limit(min(sides), MAX_COLUMNS, "channels")
    parts = [arrays[name].read() for name in names]
    stored = join_parts(parts) if len(parts) == 2 else parts[0]

    matrix = stored.squeeze()
    if matrix.ndim > (1 if stored.dtype.names else 2):
        raise SignalFileError(
            f"expected a vector or a matrix of samples by channels; got shape {stored.shape}."
        )
    matrix = matrix.reshape(len(matrix), -1)
    times = {n: t for n, t in times.items() if n not in names and t.size in matrix.shape}
    lengths = {time.size for time in times.values()}
    transposed = len(matrix) not in lengths if times else is_channels_first(*matrix.shape)
    matrix = matrix.T if transposed else matrix
    check_limit(matrix.shape[1], MAX_COLUMNS, "channels")

    kept = {name: variable.read() for name, variable in numeric.items() if variable.size == 1}
    rate = _stated_rate(kept)
    times = {name: time for name, time in times.items() if time.size == len(matrix)}
    kept |= times
    if fields := stored.dtype.names:
        columns = [Column(name, matrix[name][:, 0]) for name in fields]
    else:
        labels = [names[0] if matrix.shape[1] == 1 and not _is_anonymous(names[0]) else ""]
        labels *= matrix.shape[1]
        if _CHANNEL_NAMES in variables and _CHANNEL_NAMES not in numeric:
            given = variables[_CHANNEL_NAMES].read()
            if given.dtype.kind == "U" and given.size == len(labels):
                kept[_CHANNEL_NAMES] = given
                labels = [label.strip() for label in given.ravel().tolist()]
        columns = [Column(*pair) for pair in zip(labels, matrix.T, strict=True)]
    axes = find_axes([Column(name.rpartition(".")[2], t.ravel()) for name, t in times.items()])
    style = ArrayStyle(names, stored.shape, transposed, has_fields=bool(fields))
    return Layout(tuple(columns), style, next(iter(axes), None), rate, kept)


def signal_variables(samples: Array, like: SignalFile) -> dict[str, Any]:
    """Return the variables that store `samples`, (n_samples, n_channels); the signal is first."""
    layout, style = like.layout, like.layout.style
    if isinstance(style, ArrayStyle):
        columns = fill_columns(layout.columns, samples)
        values = [column.values for column in columns]
        if style.has_fields:
            stored: Array = np.rec.fromarrays(values, [(c.name, c.values.dtype) for c in columns])
        else:
            stored = np.stack(values, axis=0 if style.transposed else 1)
        stored = stored.reshape(style.shape)
        parts = [stored.real, stored.imag] if len(style.names) == 2 else [stored]
        variables: dict[str, Any] = dict(zip(style.names, parts, strict=True))
        variables |= layout.variables
    else:
        variables = {"signal": samples.reshape(like.samples.shape)}
        if list(like.channel_names) not in ([], default_names(samples.shape[1])):
            variables[_CHANNEL_NAMES] = np.array(like.channel_names)
        if layout.time and layout.time.is_numeric:
            name = "_".join(naming.words(layout.time.name))
            usable = name.isascii() and name.isidentifier() and naming.suggests_time(name)
            variables[name if usable else "t" if like.sample_rate else "index"] = layout.time.values
    if like.sample_rate and (like.sample_rate != layout.stated_rate or not layout.variables):
        name = _rate_variable(layout.variables) or "fs"
        variables[name] = _rate_or_period(name, like.sample_rate)
    return variables


def _is_anonymous(name: str) -> bool:
    return name in ("signal", "arr_0") or naming.is_axis_name(name)


def _time_vectors(arrays: Mapping[str, Variable]) -> dict[str, Array]:
    """Load the vectors whose name and values are those of a time or an index."""
    found = {}
    for name, variable in arrays.items():
        field = name.rpartition(".")[2]
        hinted = naming.suggests_time(field) or naming.suggests_index(field)
        if hinted and variable.size in variable.shape:
            values = variable.read()
            if is_named_axis(Column(field, values.ravel())):
                found[name] = values
    return found


def _choose(
    wanted: str | None, candidates: Sequence[str], arrays: Mapping[str, Variable], iq: bool | None
) -> tuple[str, ...]:
    """Return the name of the signal, or those of its real and imaginary parts."""
    if not arrays:
        raise SignalFileError("it holds no array of numbers with more than one sample.")
    names = [name.strip() for name in wanted.split(",")] if wanted else list(candidates)
    known = all(name in arrays for name in names)
    if known and len(names) == 1:
        return (names[0],)
    if known and len(names) == 2 and arrays[names[0]].shape == arrays[names[1]].shape:
        pairs = naming.iq_pairs(names) or ({0: 1} if iq and wanted else {})
        if pairs and iq is not False:
            return tuple(names[position] for position in pairs.popitem())
    listing = ", ".join(f"{name} {variable.shape}" for name, variable in list(arrays.items())[:20])
    cause = f"it has no array of numbers named {wanted!r}" if wanted else "the signal is unclear"
    raise SignalFileError(f"{cause}. Choose with --variable among {listing}.")


def _rate_variable(variables: Mapping[str, Array]) -> str | None:
    names = {
        naming.rate_key(name): name
        for name, value in variables.items()
        if value.size == 1 and value.dtype.kind in "iuf" and 0 < value.item() < np.inf
    }
    return next((names[k] for k in naming.RATE_NAMES + naming.PERIOD_NAMES if k in names), None)


def _rate_or_period(name: str, value: float) -> float:
    """Convert between a rate and what the variable `name` holds, in either direction."""
    return 1 / value if naming.rate_key(name) in naming.PERIOD_NAMES else float(value)


def _stated_rate(variables: Mapping[str, Array]) -> float | None:
    name = _rate_variable(variables)
    return None if name is None else _rate_or_period(name, variables[name].item())
