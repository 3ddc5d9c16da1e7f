"""A long series of matrices, most of which are the same."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from apperceive.support.checks import Array, Indices

_READ_ONLY = "These matrices are read-only. Take a copy with np.array()."


class SharedMatrices(NDArrayOperatorsMixin):
    """A read-only array of shape (..., n_steps, n, n) that stores each distinct matrix once.

    Indexing returns a NumPy array, and builds only what was asked for. NumPy's functions, operators
    and array methods work too, on the whole array, which `np.asarray` builds.

    Attributes
    ----------
    distinct : (n_distinct, n, n)
    index : (..., n_steps)
        The whole array is `distinct[index]`.
    """

    def __init__(self, distinct: Array, index: Indices) -> None:
        self.distinct, self.index = distinct, index
        self.shape = (*index.shape, *distinct.shape[1:])
        self.ndim, self.dtype = len(self.shape), distinct.dtype
        self.size = index.size * distinct.shape[1] * distinct.shape[2]

    @property
    def nbytes(self) -> int:
        """The memory in use."""
        return self.distinct.nbytes + self.index.nbytes

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Iterator[Array]:
        return (self.distinct.take(place, axis=0) for place in self.index)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer | slice):
            return self.distinct.take(self.index[key], axis=0)
        rows, columns = np.indices(self.shape[-2:], sparse=True)
        axes = (self.index[..., None, None], rows, columns)
        return self.distinct[tuple(np.broadcast_to(axis, self.shape)[key] for axis in axes)]

    def __setitem__(self, key: Any, value: Any) -> None:
        raise ValueError(_READ_ONLY)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("These matrices are shared, so an array of them is always a copy.")
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, SharedMatrices) for out in options.get("out", ())):
            raise ValueError(_READ_ONLY)
        whole = (item[:] if isinstance(item, SharedMatrices) else item for item in inputs)
        return getattr(ufunc, method)(*whole, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"SharedMatrices has no attribute {name!r}")
        whole = self[:]
        whole.flags.writeable = False
        return getattr(whole, name)

    def __repr__(self) -> str:
        return f"SharedMatrices(shape={self.shape}, {len(self.distinct)} distinct)"
