"""The hierarchical perceptors of Amiri's chapter 6, run as streams."""

from apperceive.signals.perceptors.base import Perceptor
from apperceive.signals.perceptors.conv import ConvPerceptor
from apperceive.signals.perceptors.sparse import SparsePerceptor
from apperceive.signals.perceptors.stream import PerceptorStream

__all__ = ["ConvPerceptor", "Perceptor", "PerceptorStream", "SparsePerceptor"]
