"""Writing a file so that it is either whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_unfinished: set[Path] = set()


class WriteError(OSError):
    """The system's refusal to write a file, such as for a full disk."""

    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}."


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once the block has ended without error."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it exists and is not a file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"Cannot write {path}: it is read-only.")
    temporary = target.with_name(f".{uuid.uuid4().hex}.partial")
    _unfinished.add(temporary)
    try:
        with temporary.open("x+b") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


def discard_unfinished() -> None:
    """Remove the temporary files of all threads, for a process that is about to end at once."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            temporary.unlink()
