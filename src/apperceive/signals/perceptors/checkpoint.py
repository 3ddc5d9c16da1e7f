"""The file from which interrupted training goes on."""

import os
import warnings
from pathlib import Path
from typing import Any

import joblib

from apperceive.support.model_file import read_model, write_model

KIND = "training-checkpoint"


class Checkpoint:
    """The state of one run, which `identity` tells from others. With no path nothing is kept."""

    def __init__(self, path: str | os.PathLike[str] | None, identity: object) -> None:
        self.path = None if path is None else Path(path)
        self.state: dict[str, Any] = {}
        if self.path is None:
            return
        self.run = joblib.hash(identity)
        if self.path.exists():
            kind, stored = read_model(self.path)
            if kind != KIND:
                raise ValueError(f"{path} holds a {kind}, not a checkpoint. Name another file.")
            if stored.get("run") == self.run:
                self.state = stored["state"]
            else:
                message = f"{path} is from other data or settings, so training starts afresh."
                warnings.warn(message, stacklevel=3)

    def save(self, **state: Any) -> None:
        """Add to the state, and write it."""
        self.state |= state
        if self.path is not None:
            write_model(self.path, KIND, {"run": self.run, "state": self.state})
