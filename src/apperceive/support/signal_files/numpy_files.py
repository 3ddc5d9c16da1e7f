"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from .records import Array
from .variables import Variable


def list_npy(file: IO[bytes]) -> dict[str, Variable]:
    """Describe the one array of a .npy file."""
    return {"signal": _describe(lambda: file)}


def list_npz(file: IO[bytes]) -> dict[str, Variable]:
    """Describe the arrays of a .npz file."""
    archive = zipfile.ZipFile(file)
    return {
        name.removesuffix(".npy"): _describe(partial(archive.open, name))
        for name in archive.namelist()
        if name.endswith(".npy")
    }


def write_npy(file: IO[bytes], array: Array) -> None:
    """Write one array."""
    np.save(file, array, allow_pickle=False)


def write_npz(file: IO[bytes], variables: Mapping[str, Any], *, compress: bool) -> None:
    """Write named arrays. Unlike `numpy.savez`, this takes any name, "file" included."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, value in variables.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                write_npy(member, np.asarray(value))


def _describe(open_member: Callable[[], IO[bytes]]) -> Variable:
    def load() -> Array:
        if dtype.hasobject:
            return np.empty(0)
        stream = open_member()
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)

    stream = open_member()
    old = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    is_numeric = dtype.kind in "iufc" or (dtype.names is not None and not dtype.hasobject)
    return Variable(shape, is_numeric, load, dtype.itemsize)
