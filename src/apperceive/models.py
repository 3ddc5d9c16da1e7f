"""Opening model files of every kind."""

import importlib
import os
from typing import Any

from apperceive.support.model_file import read_model

# Imported only when a file asks for them.
_KINDS = {
    "cognit": ("apperceive.signals", "Cognit"),
    "denoiser": ("apperceive.signals", "Denoiser"),
    "conv-perceptor": ("apperceive.signals", "ConvPerceptor"),
    "sparse-perceptor": ("apperceive.signals", "SparsePerceptor"),
    "radar-detector": ("apperceive.radar", "TrainedDetector"),
    "cortex": ("apperceive.vision", "Cortex"),
    "hmax": ("apperceive.vision", "HMAX"),
    "bayesian-hmax": ("apperceive.vision", "BayesianHMAX"),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model that `model.save(path)` wrote. Nothing in the file is run."""
    kind, state = read_model(path)
    if kind == "training-checkpoint":
        raise ValueError(f"{path} is the checkpoint of unfinished training. Train again to go on.")
    if kind not in _KINDS:
        raise ValueError(f"{path} holds a model of the unknown kind {kind!r}. Upgrade apperceive.")
    module, name = _KINDS[kind]
    try:
        return getattr(importlib.import_module(module), name)._from_state(state)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is damaged: its {kind} is incomplete ({error}). If a newer apperceive wrote "
            "it, upgrade."
        ) from None
