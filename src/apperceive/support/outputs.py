"""Checking where results are to go, before the work of making them."""

import os
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

from apperceive.support.atomic import AnyPath, WriteError, check_writable
from apperceive.support.model_file import read_model

PAGE_SUFFIXES = (".html", ".htm")


def check_output(path: AnyPath | None, suffixes: Sequence[str], *others: AnyPath | None) -> None:
    """Refuse a path that cannot be written, lacks one of `suffixes`, or is one of `others`."""
    check_outputs([path], suffixes, others)


def check_outputs(
    paths: Iterable[AnyPath | None], suffixes: Sequence[str], others: Iterable[AnyPath | None]
) -> None:
    """Do as `check_output` for many paths, in time linear in their number and that of `others`."""
    taken = set(map(_identity, filter(None, others)))
    for path in (each for each in paths if each is not None):
        check_writable(path)
        if _identity(path) in taken:
            fault = "the input" if Path(path).exists() else "named twice"
            raise WriteError(path, f"it is {fault}. Choose another name for the output")
        if Path(path).suffix.lower() not in suffixes:
            raise WriteError(path, f"expected a name that ends in one of {', '.join(suffixes)}")


def check_model_output(path: Path, *others: AnyPath | None) -> None:
    """Refuse also to replace what is not a model, since recordings are .npz files too."""
    check_output(path, (".npz",), *others)
    if path.exists() and path.stat().st_size:
        try:
            read_model(path)
        except ValueError:
            raise WriteError(
                path, "it is not a model, and would be lost. Name another file"
            ) from None


def make_folder(path: AnyPath) -> None:
    """Make a folder for results, with its parents, unless it is there."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"Cannot make the folder {path}: {error.strerror}.") from None


def _identity(path: AnyPath) -> Hashable:
    """Return what all names of one file share, whether they are links or differ in case."""
    try:
        status = Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
