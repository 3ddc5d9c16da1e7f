"""Finding and following small targets in sea clutter, from raw I/Q and without labels."""

from apperceive.radar.baselines import (
    AdaptiveMatchedFilter,
    CellAveraging,
    DopplerParticles,
    DopplerPeak,
)
from apperceive.radar.bayes import BayesDetector
from apperceive.radar.correction import Imbalance, correct, measure_imbalance
from apperceive.radar.detection import METHODS, Detections, DetectionStream, detect
from apperceive.radar.detector import Detector, Scores
from apperceive.radar.evaluation import Evaluation, Performance, evaluate
from apperceive.radar.injection import Sensitivity, measure_sensitivity
from apperceive.radar.reading import read_recording
from apperceive.radar.recording import Recording
from apperceive.radar.seas import SEAS, Sea
from apperceive.radar.simulation import Scene, simulate
from apperceive.radar.targets import Target
from apperceive.radar.tracks import Track
from apperceive.radar.trained import TrainedDetector
from apperceive.radar.trained_learning import train_detector
from apperceive.radar.truth import DARTMOUTH, Sighting, read_truth, write_truth

__all__ = [
    "DARTMOUTH",
    "METHODS",
    "SEAS",
    "AdaptiveMatchedFilter",
    "BayesDetector",
    "CellAveraging",
    "DetectionStream",
    "Detections",
    "Detector",
    "DopplerParticles",
    "DopplerPeak",
    "Evaluation",
    "Imbalance",
    "Performance",
    "Recording",
    "Scene",
    "Scores",
    "Sea",
    "Sensitivity",
    "Sighting",
    "Target",
    "Track",
    "TrainedDetector",
    "correct",
    "detect",
    "evaluate",
    "measure_imbalance",
    "measure_sensitivity",
    "read_recording",
    "read_truth",
    "simulate",
    "train_detector",
    "write_truth",
]
