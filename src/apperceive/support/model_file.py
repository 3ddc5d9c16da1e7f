"""The model file: one .npz of plain arrays, with a JSON header that says where each belongs."""

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from apperceive.support.atomic import atomic_write

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2**32

_PRODUCT = "apperceive"
_DAMAGE = (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


class _TooLargeError(ValueError):
    pass


def _check_size(n_bytes: int, failure: str) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise _TooLargeError(
            f"{failure}: it unpacks to {n_bytes:,} bytes, and the limit for a model is "
            f"{MAX_UNPACKED_BYTES:,}."
        )


def write_model(path: str | os.PathLike[str], kind: str, state: dict[str, Any]) -> None:
    """Save `state`: nested dictionaries of None, numbers, strings and arrays."""
    arrays: dict[str, Any] = {}

    def pack(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: pack(item, f"{name}.{key}") for key, item in value.items()}
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, None | str | int) or (
            isinstance(value, float) and math.isfinite(value)
        ):
            return value
        arrays[name] = np.asarray(value)
        return {"$array": name}

    header = {"product": _PRODUCT, "format_version": FORMAT_VERSION, "kind": kind}
    text = json.dumps(header | {"state": pack(state, "state")})
    _check_size(sum(array.nbytes for array in arrays.values()), f"Cannot write {path}")
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, header=np.array(text), **arrays)


def read_model(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """Return the kind and the state that `write_model` saved."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            members = zipfile.ZipFile(file).infolist()
            _check_size(sum(member.file_size for member in members), f"Cannot read {path}")

            def unpack(entry: dict[str, Any]) -> Any:
                if "$array" not in entry:
                    return entry
                array = archive[entry["$array"]]
                return array if array.ndim else array.item()

            header = json.loads(text := archive["header"].item())
            if header["product"] != _PRODUCT:
                raise ValueError("foreign")
            if (version := header["format_version"]) <= FORMAT_VERSION:
                return str(header["kind"]), dict(json.loads(text, object_hook=unpack)["state"])
    except _TooLargeError:
        raise
    except MemoryError:
        raise ValueError(f"{path} is damaged, or does not fit in memory.") from None
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror or error}.") from None
    except _DAMAGE:
        raise ValueError(
            f"{path} is not an apperceive model file, or is damaged. "
            "Write one with model.save() or a `learn` command."
        ) from None
    raise ValueError(
        f"{path} has model format {version}, and this apperceive reads up to {FORMAT_VERSION}. "
        "Upgrade apperceive."
    )
