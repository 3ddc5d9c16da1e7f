"""Bayesian filters for linear Gaussian models, real and circular complex."""

from apperceive.statespace.identify import NoiseFactors, fit_noise
from apperceive.statespace.random_walk import Information, RandomWalk, RandomWalkFilter

__all__ = ["Information", "NoiseFactors", "RandomWalk", "RandomWalkFilter", "fit_noise"]
