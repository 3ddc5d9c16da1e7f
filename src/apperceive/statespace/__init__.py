"""Bayesian filters for linear Gaussian models, real and circular complex."""

from apperceive.statespace.model import Fit, LinearGaussian
from apperceive.statespace.random_walk import Information, RandomWalk, RandomWalkFilter
from apperceive.statespace.random_walk_noise import NoiseFactors, fit_noise
from apperceive.statespace.results import (
    Estimate,
    Forecast,
    Gaussians,
    InformationPosterior,
    Posterior,
    Sample,
    SmoothedPosterior,
)
from apperceive.statespace.shared import SharedMatrices
from apperceive.statespace.stream import KalmanStream

__all__ = [
    "Estimate",
    "Fit",
    "Forecast",
    "Gaussians",
    "Information",
    "InformationPosterior",
    "KalmanStream",
    "LinearGaussian",
    "NoiseFactors",
    "Posterior",
    "RandomWalk",
    "RandomWalkFilter",
    "Sample",
    "SharedMatrices",
    "SmoothedPosterior",
    "fit_noise",
]
