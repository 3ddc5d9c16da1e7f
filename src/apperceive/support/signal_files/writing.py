"""Writing signals and sparse codes, and checking beforehand that they can be written."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from apperceive.support.atomic import AnyPath, atomic_write
from apperceive.support.outputs import check_output

from .channels import default_names, fill_columns, join_parts, real_columns, with_markers
from .mat_files import check_mat_size, write_mat
from .numpy_files import write_npy, write_npz
from .reading import SIGNAL_SUFFIXES, TEXT_SUFFIXES
from .records import Array, ArrayStyle, Column, SignalFile, SignalFileError, TextStyle, WavStyle
from .text_writer import restyle, write_text
from .variables import signal_variables
from .wav_files import as_sound, check_wav, write_wav

_ARRAY_SUFFIXES = (".npy", ".npz", ".mat", *TEXT_SUFFIXES)


def check_signal_output(path: AnyPath, like: SignalFile) -> None:
    """Raise the ValueError that `write_signal` would, before the work of making the samples."""
    check_output(path, SIGNAL_SUFFIXES, like.path)
    suffix = Path(path).suffix.lower()
    with _naming(path):
        if like.sample_rate is not None and not 0 < like.sample_rate < math.inf:
            raise SignalFileError(f"--rate must be positive and finite; got {like.sample_rate}.")
        if suffix == ".wav":
            n_parts = 2 if np.iscomplexobj(like.samples) else 1
            check_wav(like.sample_rate, n_parts * math.prod(like.samples.shape[1:]))
        elif suffix == ".mat":
            check_mat_size(like.samples.nbytes)


def write_signal(path: AnyPath, samples: ArrayLike, like: SignalFile) -> None:
    """Write samples in the format of the suffix, keeping all that it can hold of the input.

    Parameters
    ----------
    path : path-like
        A .npy, .npz, .mat, .wav, .csv, .tsv or .txt file other than the input.
    samples : array-like
        In the shape and the units of `like.samples`.
    like : SignalFile
        The input, whose sample rate, names, other columns and conventions are kept.

    Warns
    -----
    UserWarning
        If samples had to be clipped to the range of an integer WAV file.
    """
    check_signal_output(path, like)
    suffix, array = Path(path).suffix.lower(), np.asarray(samples)
    with _naming(path):
        kinds = "iufc" if np.iscomplexobj(like.samples) else "iuf"
        if array.shape != like.samples.shape or array.dtype.kind not in kinds:
            raise SignalFileError(
                f"expected samples like the input's, {like.samples.dtype} of shape "
                f"{like.samples.shape}; got {array.dtype} of shape {array.shape}."
            )
        matrix = join_parts([array.reshape(len(array), -1)])
        with atomic_write(path) as file:
            if suffix == ".wav":
                _write_sound(file, matrix, like)
            elif suffix in TEXT_SUFFIXES:
                _write_table(file, matrix, like, suffix)
            else:
                style = like.layout.style
                if not isinstance(style, ArrayStyle):
                    matrix, like = with_markers(matrix, like)
                variables = signal_variables(matrix, like)
                if suffix == ".npy" and isinstance(style, ArrayStyle) and len(style.names) == 2:
                    variables = {"": join_parts([variables[name] for name in style.names])}
                _write_variables(file, variables, suffix, compress=False)


def check_array_output(path: AnyPath, *inputs: AnyPath) -> None:
    """Raise a ValueError if `write_array` cannot write `path`, or if it is one of `inputs`."""
    check_output(path, _ARRAY_SUFFIXES, *inputs)


def write_array(path: AnyPath, array: ArrayLike, name: str, **extras: ArrayLike | None) -> None:
    """Write a code, or another array of numbers. A sparse one is compressed.

    Parameters
    ----------
    path : path-like
        A .npy, .npz, .mat, .csv, .tsv or .txt file.
    array : array-like of shape (n_frames, n_atoms) or (n_channels, n_frames, n_atoms)
        Real or complex. Text has one row for each frame of each channel.
    name : str
        The variable's name in a .npz or .mat file.
    **extras : array-like or None
        Further variables for a .npz or .mat file. Those that are None are left out.
    """
    check_array_output(path)
    suffix, code = Path(path).suffix.lower(), np.asarray(array)
    with _naming(path), atomic_write(path) as file:
        if code.ndim not in (2, 3) or code.dtype.kind not in "iufc" or not code.size:
            raise SignalFileError(
                "expected numbers of shape (n_frames, n_atoms) or (n_channels, n_frames, n_atoms); "
                f"got {code.dtype} of shape {code.shape}."
            )
        if suffix in TEXT_SUFFIXES:
            n_atoms = code.shape[-1]
            columns = real_columns(code.reshape(-1, n_atoms), [f"atom_{k}" for k in range(n_atoms)])
            if code.ndim == 3:
                channel, frame = np.indices(code.shape[:2]).reshape(2, -1)
                columns = [Column("channel", channel), Column("frame", frame), *columns]
            write_text(file, columns, restyle(_plain_style(columns), suffix, None))
        else:
            given = {key: value for key, value in extras.items() if value is not None}
            is_sparse = bool(np.count_nonzero(code) < code.size / 2)
            _write_variables(file, {name: code, **given}, suffix, compress=is_sparse)


@contextmanager
def _naming(path: AnyPath) -> Iterator[None]:
    """Turn a fault into a ValueError that names the file."""
    try:
        yield
    except SignalFileError as error:
        raise ValueError(f"Cannot write {path}: {error}") from None


def _write_variables(
    file: IO[bytes], variables: Mapping[str, Any], suffix: str, *, compress: bool
) -> None:
    if suffix == ".npy":
        write_npy(file, next(iter(variables.values())))
    else:
        (write_npz if suffix == ".npz" else write_mat)(file, variables, compress=compress)


def _write_sound(file: IO[bytes], samples: Array, like: SignalFile) -> None:
    style = like.layout.style
    if isinstance(style, WavStyle):
        columns = fill_columns(like.layout.columns, samples)
    else:
        columns = real_columns(samples, default_names(samples.shape[1]))
    sound = np.stack([c.values for c in columns], axis=1)
    if not isinstance(style, WavStyle):
        sound, style = as_sound(sound, like.samples)
    write_wav(file, sound, like.sample_rate, style)


def _write_table(file: IO[bytes], samples: Array, like: SignalFile, suffix: str) -> None:
    style, time = like.layout.style, like.layout.time
    if isinstance(style, TextStyle):
        columns = fill_columns(like.layout.columns, samples)
    else:
        samples, like = with_markers(samples, like)
        columns = real_columns(samples, like.channel_names or default_names(samples.shape[1]))
        if time and not time.name:
            time = replace(time, name="time" if like.sample_rate else "index")
        elif not time and like.sample_rate:
            time = Column("time (s)", np.arange(len(samples)) / like.sample_rate)
        columns = [time, *columns] if time else columns
        style = _plain_style(columns)
    old_suffix = like.path.suffix.lower() if like.path else None
    write_text(file, columns, restyle(style, suffix, old_suffix))


def _plain_style(columns: Sequence[Column]) -> TextStyle:
    return TextStyle(heading=(tuple(column.name for column in columns),))
