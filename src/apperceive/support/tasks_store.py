"""The results of finished tasks, kept on disk so that an interrupted run resumes."""

import hashlib
import os
import pickle
import sys
import time
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs

from apperceive.support.atomic import atomic_write

LIFETIME = 30 * 24 * 3600  # seconds

_LIBRARIES = {"jax", "matplotlib", "numba", "numpy", "pillow", "scikit-learn", "scipy"}


class Store:
    """A folder of results. They are pickles, so it is private, and never beside what is shared.

    Parameters
    ----------
    folder : path-like, optional
        By default, `tasks` in the folder named by APPERCEIVE_CACHE, or else in the user's cache.
    reuse : bool
        False runs every task again, and still keeps the new results.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, *, reuse: bool = True) -> None:
        usual = os.environ.get("APPERCEIVE_CACHE") or platformdirs.user_cache_dir("apperceive")
        self.folder, self.reuse = Path(folder or Path(usual, "tasks")), reuse
        self._used: set[Path] = set()
        self._writable = True
        with suppress(OSError):
            for file in self.folder.glob("*.task"):
                if file.stat().st_mtime < time.time() - LIFETIME:
                    file.unlink()

    def find(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the results that are kept, and whose outputs are still as they were written."""
        found = {}
        for key in keys if self.reuse else ():
            with suppress(Exception), self._path(key).open("rb") as file:  # Absent or damaged.
                if hasattr(os, "getuid") and os.fstat(file.fileno()).st_uid != os.getuid():
                    continue
                outputs, written, result = pickle.load(file)
                if stamps(outputs) == written:
                    found[key] = result
                    self._used.add(self._path(key))
        return found

    def keep(self, key: str, result: Any, outputs: Sequence[Path] = ()) -> None:
        """Save a result. If that cannot be done, the work goes on after one warning."""
        if not self._writable:
            return
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(self._path(key)) as file:
                pickle.dump((outputs, stamps(outputs), result), file, pickle.HIGHEST_PROTOCOL)
            self._used.add(self._path(key))
        except OSError as error:
            self._writable = False
            warnings.warn(
                f"Cannot keep finished tasks in {self.folder} ({error.strerror}), so this run "
                "cannot be resumed. Set APPERCEIVE_CACHE to another folder.",
                stacklevel=2,
            )

    def forget(self) -> None:
        """Remove the results that were found or kept through this object."""
        while self._used:
            self._used.pop().unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self.folder / f"{_environment()[:16]}-{key[:40]}.task"


def stamps(paths: Iterable[Path]) -> list[tuple[object, ...]]:
    """Return what changes whenever a file does, even if its modification time is put back."""
    found: list[tuple[object, ...]] = []
    for path in paths:
        try:
            stat = path.stat()
            marks = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
            found.append((str(path.absolute()), *marks))
        except OSError:
            found.append((str(path.absolute()),))
    return found


@cache
def code_version() -> str:
    """Return a digest of every source and data file of the package."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.*")):
        if name.endswith((".py", ".json", ".npz")):
            digest.update(name.encode() + (root / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


@cache
def _environment() -> str:
    """Return a digest of the package, of Python, and of the libraries that shape results."""
    found = [
        each.version for name in sorted(_LIBRARIES) for each in metadata.distributions(name=name)
    ]
    return hashlib.sha256(ascii([code_version(), sys.version, found]).encode()).hexdigest()
