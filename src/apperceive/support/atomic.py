"""Writing a file so that it is either whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

AnyPath: TypeAlias = str | os.PathLike[str]

_unfinished: set[Path] = set()


class WriteError(OSError, ValueError):
    """A file cannot be written, for a fault of its name or of the system, such as a full disk."""

    def __init__(self, path: AnyPath, cause: str, errno: int | None = None) -> None:
        super().__init__(errno, cause, os.fspath(path))

    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}."

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return WriteError, (self.filename, self.strerror, self.errno)


@contextmanager
def _naming(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(path, error.strerror or str(error), error.errno) from error


def check_writable(path: AnyPath) -> None:
    """Refuse a path at which no file can be put."""
    with _naming(path):
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise OSError(f"the folder {Path(path).parent} does not exist")
        if not os.access(target.parent, os.W_OK):
            raise OSError(f"the folder {Path(path).parent} is read-only")
        if target.exists() and not target.is_file():
            raise OSError("it exists and is not a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError("it is read-only")


@contextmanager
def atomic_write(path: AnyPath) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once the block has ended without error."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{uuid.uuid4().hex}.partial")
    _unfinished.add(temporary)
    try:
        with _naming(path):
            with temporary.open("x+b") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


def discard_unfinished() -> None:
    """Remove the temporary files of all threads, for a process that is about to end at once."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            temporary.unlink()
