"""Perception of real and complex signals: the cognit, and denoising built on it."""

from apperceive.signals.coder import CognitStream
from apperceive.signals.cognit import Cognit
from apperceive.signals.denoiser import Denoiser, denoise, denoise_channels
from apperceive.signals.framing import Framer

__all__ = ["Cognit", "CognitStream", "Denoiser", "Framer", "denoise", "denoise_channels"]
