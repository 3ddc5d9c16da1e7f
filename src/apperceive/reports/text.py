"""What all commands' summaries share: the files written, and JSON."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from apperceive.support.wording import printable


def wrote(*files: Path | str | None) -> list[str]:
    """Return a line for each file that was written."""
    return [f"Wrote {printable(file)}" for file in files if file]


def dumps(facts: object) -> str:
    """Return strict JSON, with null for what is not a finite number."""
    return json.dumps(_plain(facts), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
