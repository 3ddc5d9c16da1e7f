"""MATLAB files: versions 4 to 7 through SciPy, and 7.3, which is HDF5, through h5py.

The field `x` of a struct `data` is the variable "data.x".
"""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import IO, Any

import numpy as np

from .channels import join_parts
from .limits import MAX_UNPACKED_BYTES, check_limit
from .records import Array, SignalFileError
from .variables import Variable

MAX_VARIABLE_BYTES = 2**31 - 2**10  # What MATLAB loads from a version 5 file, less a header.
_NUMERIC = {"double", "single", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))}
_COMPRESSED = 15


def list_mat(file: IO[bytes]) -> dict[str, Variable]:
    """Describe the variables of a MAT file."""
    from scipy.io import matlab

    major, _ = matlab.matfile_version(file)
    if major == 2:
        import h5py

        return dict(_hdf5_variables(h5py.File(file), ""))
    if major == 1:
        check_limit(max(_unpacked_sizes(file), default=0), MAX_UNPACKED_BYTES, "bytes unpacked")

    def load(name: str) -> Array:
        return matlab.loadmat(file, variable_names=[name])[name]

    variables: dict[str, Variable] = {}
    for name, shape, kind in matlab.whosmat(file):
        if kind == "struct" and shape == (1, 1):
            variables.update(_fields(name, load(name)))
        elif not name.startswith("__"):
            variables[name] = Variable(shape, kind in _NUMERIC, partial(load, name))
    return variables


def write_mat(file: IO[bytes], variables: Mapping[str, Any], *, compress: bool) -> None:
    """Write a version 5 file, which every MATLAB, Octave and SciPy opens."""
    from scipy.io import savemat

    tree: dict[str, Any] = {}
    for name, value in variables.items():
        check_mat_size(np.asarray(value).nbytes)
        # MATLAB's names start with a letter, and SciPy leaves out those that start with "_".
        *structs, field = [part if part[:1].isalpha() else f"x{part}" for part in name.split(".")]
        branch = tree
        for parent in structs:
            branch = branch.setdefault(parent, {})
        branch[field] = value
    savemat(file, tree, long_field_names=True, do_compression=compress, oned_as="column")


def check_mat_size(n_bytes: int) -> None:
    """Refuse a variable that is too large for `write_mat`."""
    if n_bytes > MAX_VARIABLE_BYTES:
        raise SignalFileError("a MAT variable holds at most 2 GiB. Write a .npz file instead.")


def _unpacked_sizes(file: IO[bytes]) -> Iterator[int]:
    """Yield the bytes that each variable declares, which SciPy does not tell for a struct."""
    end = file.seek(0, io.SEEK_END)
    file.seek(126)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    while (start := file.tell()) < end:
        kind, size = tag.unpack(file.read(tag.size))
        if start + tag.size + size > end:
            raise EOFError("it ends inside a variable")
        if kind == _COMPRESSED:
            yield tag.unpack(zlib.decompressobj().decompress(file.read(4096), tag.size))[1]
        file.seek(start + tag.size + size)


def _fields(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    else:
        yield name, Variable(value.shape, value.dtype.kind in "iufc", lambda: value)


def _hdf5_variables(group: Any, prefix: str) -> Iterator[tuple[str, Variable]]:
    import h5py

    for name in group:
        # MATLAB writes no links and no external data, which would lead into other files.
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        item = group[name]
        kind = np.asarray(item.attrs.get("MATLAB_class", "")).astype(str).item()
        if isinstance(item, h5py.Group):
            if kind == "struct":
                yield from _hdf5_variables(item, f"{prefix}{name}.")
        elif kind in _NUMERIC and not (
            item.attrs.get("MATLAB_empty") or item.external or item.is_virtual
        ):
            load = partial(_load_dataset, item)
            yield prefix + name, Variable(item.shape[::-1], True, load, item.dtype.itemsize)


def _load_dataset(dataset: Any) -> Array:
    array = np.asarray(dataset[()]).T  # MATLAB stores columns first.
    return join_parts([array["real"], array["imag"]]) if array.dtype.names else array
