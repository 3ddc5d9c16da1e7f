"""Object perception with feedback."""

from apperceive.vision import stimuli
from apperceive.vision.cortex.model import Cortex
from apperceive.vision.cortex.percept import PerceivedObject, Percept, Pose
from apperceive.vision.cortex.stream import CortexStream
from apperceive.vision.hmax.architecture import Architecture, Matching, Pooling
from apperceive.vision.hmax.bayesian import BayesianHMAX
from apperceive.vision.hmax.classic import HMAX, Activity
from apperceive.vision.hmax.gabor import gabor_filters
from apperceive.vision.hmax.network import Sampling
from apperceive.vision.hmax.response import Layer, Response
from apperceive.vision.images import read_image
from apperceive.vision.stimuli import contour_index

__all__ = [
    "HMAX",
    "Activity",
    "Architecture",
    "BayesianHMAX",
    "Cortex",
    "CortexStream",
    "Layer",
    "Matching",
    "PerceivedObject",
    "Percept",
    "Pooling",
    "Pose",
    "Response",
    "Sampling",
    "contour_index",
    "gabor_filters",
    "read_image",
    "stimuli",
]
