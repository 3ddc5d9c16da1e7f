"""Object perception with feedback."""

from apperceive.vision import stimuli
from apperceive.vision.cortex.model import Cortex
from apperceive.vision.cortex.percept import PerceivedObject, Percept, Pose
from apperceive.vision.cortex.stream import CortexStream
from apperceive.vision.images import read_image
from apperceive.vision.stimuli import contour_index

__all__ = [
    "Cortex",
    "CortexStream",
    "PerceivedObject",
    "Percept",
    "Pose",
    "contour_index",
    "read_image",
    "stimuli",
]
