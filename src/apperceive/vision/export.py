"""Writing what a model saw as named arrays, for NumPy or MATLAB."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from apperceive.support.atomic import AnyPath, atomic_write
from apperceive.support.outputs import check_output
from apperceive.support.signal_files.mat_files import write_mat
from apperceive.support.signal_files.numpy_files import write_npz

PERCEPT_SUFFIXES = (".npz", ".mat")


def save_arrays(path: AnyPath, values: Mapping[str, ArrayLike]) -> None:
    """Write a .npz or a .mat file. In the second, labels are a cell array, and so not padded."""
    check_output(path, PERCEPT_SUFFIXES)
    arrays = {name: np.asarray(value) for name, value in values.items()}
    with atomic_write(path) as file:
        if Path(path).suffix.lower() == ".mat":
            cells = {name: a.astype(object) for name, a in arrays.items() if a.dtype.kind == "U"}
            write_mat(file, arrays | cells, compress=True)
        else:
            write_npz(file, arrays, compress=True)
