"""Perception of real and complex signals: the cognit, denoising, and hierarchical perceptors."""

import importlib
from typing import TYPE_CHECKING

from apperceive.signals.coder import CognitStream
from apperceive.signals.cognit import Cognit
from apperceive.signals.denoiser import Denoiser, denoise, denoise_channels
from apperceive.signals.framing import Framer

if TYPE_CHECKING:
    from apperceive.signals.perceptors import (
        ConvPerceptor,
        Perceptor,
        PerceptorStream,
        SparsePerceptor,
    )

__all__ = [
    "Cognit",
    "CognitStream",
    "ConvPerceptor",
    "Denoiser",
    "Framer",
    "Perceptor",
    "PerceptorStream",
    "SparsePerceptor",
    "denoise",
    "denoise_channels",
]


def __getattr__(name: str) -> object:
    # Denoising need not wait for the perceptors' modules.
    if name in __all__:
        return getattr(importlib.import_module("apperceive.signals.perceptors"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
