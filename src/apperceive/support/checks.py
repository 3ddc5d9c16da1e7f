"""Checks at the public boundary, with messages that say what came and what was expected."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]  # real or complex
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

_SMALLEST = 1e-100


def as_numbers(values: object, name: str, *, shapes: dict[int, str], gaps: bool = False) -> Array:
    """Return `values` as a non-empty real or complex floating array, without copying if it is one.

    `shapes` maps each allowed number of axes to its description. With `gaps`, NaN and masked
    entries are allowed, and both come back as NaN.
    """
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.complex128)  # None becomes NaN in both parts.
            array = np.real_if_close(np.where(np.isnan(array), np.nan, array), tol=1e-300)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a dense, rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biufc":
        raise ValueError(f"{name} must hold real or complex numbers; got dtype {array.dtype}.")
    if array.ndim not in shapes:
        expected = " or ".join(shapes.values())
        raise ValueError(f"{name} must have shape {expected}; got {array.shape}.")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}.")

    single = array.dtype.char in "efF"
    array = array.astype(float_type(array.dtype.kind == "c", single=single), copy=False)
    if isinstance(values, np.ma.MaskedArray):
        array = np.where(values.mask, np.nan, array)
    flat = array.ravel(order="K")  # One quick pass clears nearly every array.
    if not _SMALLEST**2 < abs(complex(np.vdot(flat, flat))) < 1 / _SMALLEST**2:
        _check_values(array, name, gaps=gaps)
    return array


def _check_values(array: Array, name: str, *, gaps: bool) -> None:
    bad = np.isinf(array) if gaps else ~np.isfinite(array)
    if bad.any():
        where = f" at {np.argwhere(bad)[0].tolist()}" if array.ndim else ""
        advice = " Mark a missing value with NaN." if gaps else ""
        raise ValueError(f"{name} must be finite; got {array[bad][0]}{where}.{advice}")
    largest = float(np.fmax.reduce(abs(array), axis=None))
    if array.ndim and (0 < largest < _SMALLEST or largest > 1 / _SMALLEST):
        raise ValueError(
            f"The largest entry of {name} must be between {_SMALLEST:g} and {1 / _SMALLEST:g}, so "
            f"that its powers fit double precision; got {largest:.3g}. Change its units."
        )


def as_generator(random_state: Seed) -> np.random.Generator:
    """Return the generator that `random_state` stands for."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be a whole number, a Generator or None; got {random_state!r}."
        ) from None


def rms(array: Array, name: str) -> float:
    """Return the root mean square of the entries that are not missing; refuse if all are."""
    values = array.ravel(order="K").astype(working_type(array), copy=False)
    energy = np.vdot(values, values).real
    if np.isnan(energy):
        values = values[~np.isnan(values)]
        energy = np.vdot(values, values).real
    if len(values) == 0:
        raise ValueError(f"{name} holds no data: every entry is missing (NaN).")
    return float(np.sqrt(energy / len(values)))


def float_type(is_complex: bool, *, single: bool = False) -> np.dtype[Any]:
    """Return one of the four floating types that results come in."""
    return np.dtype("dfDF"[2 * is_complex + single])


def working_type(*arrays: Array) -> np.dtype[Any]:
    """Return the type to compute in: double precision, and complex if any of `arrays` is."""
    return float_type(any(array.dtype.kind == "c" for array in arrays))


def output_type(data: Array, *others: Array) -> np.dtype[Any]:
    """Return the type of a result: the precision of `data`, and complex if anything is."""
    return float_type(working_type(data, *others).kind == "c", single=data.dtype.char in "fF")


def refuse_complex(array: Array, name: str, dtype: DTypeLike, advice: str) -> None:
    """Refuse complex input to a stream of a real `dtype`, which would drop its imaginary part."""
    if array.dtype.kind == "c" and np.dtype(dtype).kind != "c":
        raise ValueError(f"This stream is real but {name} is complex. {advice}")


def for_kernel(array: ArrayLike, dtype: DTypeLike) -> Array:
    """Return `array` in the one layout that kernels are compiled for, copying only if need be."""
    result = np.ascontiguousarray(array, dtype)
    return result if result.flags.writeable and result.flags.aligned else result.copy()


def check_count(value: object, name: str, *, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def check_positive(value: object, name: str, *, or_zero: bool = False) -> float:
    """Return `value` if it is a finite number above zero, or equal to it with `or_zero`."""
    if isinstance(value, Real) and (0 < float(value) < np.inf or (or_zero and value == 0)):
        return float(value)
    kind = "non-negative" if or_zero else "positive"
    raise ValueError(f"{name} must be a {kind}, finite number; got {value!r}.")


def check_choice(value: object, name: str, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def is_auto(value: object) -> bool:
    """Return whether a parameter, which may be an array, is left to the data."""
    return isinstance(value, str) and value == "auto"
