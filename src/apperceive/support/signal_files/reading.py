"""Reading a signal from a file of any known format."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from .channels import assemble
from .mat_files import list_mat
from .numpy_files import list_npy, list_npz
from .records import Layout, SignalFile, SignalFileError
from .text_reader import read_text
from .variables import layout_of_variables
from .wav_files import read_wav

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SIGNAL_SUFFIXES = (".npy", ".npz", ".mat", ".wav", *TEXT_SUFFIXES)
LIST_VARIABLES = {".npy": list_npy, ".npz": list_npz, ".mat": list_mat}


def read_signal(
    path: str | os.PathLike[str],
    *,
    variable: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    iq: bool | None = None,
    decimal: str | None = None,
) -> SignalFile:
    """Read a sampled signal from a .npy, .npz, .mat, .wav, .csv, .tsv or .txt file.

    Parameters
    ----------
    path : path-like
        The file. Its suffix, in any letter case, gives the format.
    variable : str, optional
        The array to take from a .npz or .mat file that holds several; "data.x" is a field of a
        struct. Two names with a comma between them are I and Q, if named so or if `iq` is true.
    columns : str or sequence of str or int, optional
        The columns that hold the signal, by name or counted from 0; a string lists them with
        commas. By default, every column of numbers that is not a time or an index.
    iq : bool, optional
        True joins each two successive columns into a complex channel, and False joins none.
        By default, columns are joined if they are named I and Q, re and im, or real and imag.
    decimal : {".", ","}, optional
        The decimal mark of a text file. By default, it is found from the numbers.

    Returns
    -------
    SignalFile
        The samples, time first, with their rate, their names and the file's layout.

    Raises
    ------
    ValueError
        If the file is missing, damaged, too large or ambiguous.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ','; got {decimal!r}.")
    with opening(path):
        suffix = check_suffix(path, SIGNAL_SUFFIXES)
        if variable and suffix not in (".npz", ".mat"):
            raise SignalFileError("only .npz and .mat files have a --variable. Try --columns.")
        with path.open("rb") as file, expecting(suffix):
            layout = _read_layout(file, suffix, variable, iq, decimal)
        if isinstance(columns, str):
            is_name = any(column.name == columns for column in layout.columns)
            columns = [columns] if is_name else [name.strip() for name in columns.split(",")]
        return replace(assemble(layout, columns, iq), path=path.resolve())


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Check that there is a file to read, and turn a fault into a ValueError that names it."""
    try:
        if not path.is_file():
            raise SignalFileError("it is not a file." if path.exists() else "it does not exist.")
        if not path.stat().st_size:
            raise SignalFileError("it is empty.")
        yield
    except SignalFileError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error.__cause__
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror or error}.") from error


def check_suffix(path: Path, suffixes: Sequence[str]) -> str:
    """Return the suffix in lower case, if it is one of `suffixes`."""
    if path.suffix.lower() not in suffixes:
        raise SignalFileError(f"expected a name that ends in one of {', '.join(suffixes)}.")
    return path.suffix.lower()


def _read_layout(
    file: IO[bytes], suffix: str, variable: str | None, iq: bool | None, decimal: str | None
) -> Layout:
    if suffix in LIST_VARIABLES:
        return layout_of_variables(LIST_VARIABLES[suffix](file), variable, iq)
    return read_wav(file) if suffix == ".wav" else read_text(file, decimal)


@contextmanager
def expecting(suffix: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file of this format into one kind of fault."""
    try:
        yield
    except (SignalFileError, ImportError):
        raise
    except MemoryError as error:
        raise SignalFileError("it does not fit in memory. Split it into smaller files.") from error
    except Exception as error:  # The libraries meet damage with exceptions of every type.
        detail = " ".join(str(getattr(error, "error_string", error)).split())[:150].rstrip(".")
        raise SignalFileError(
            f"it is damaged, cut short or not a {suffix} file ({detail})."
        ) from error
