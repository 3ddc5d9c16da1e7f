"""A. Amiri, Impact of Attention on Perception in Cognitive Dynamic Systems (2014)."""

from apperceive.experiments.amiri import (
    identification,
    perceptors,
    radar_codes,
    simulation,
    sparseness,
)

EXPERIMENTS = (
    simulation.code_error,
    simulation.code_stability,
    simulation.dictionary_learning,
    radar_codes.radar_atoms,
    radar_codes.radar_smoothness,
    radar_codes.radar_classification,
    identification.convergence,
    identification.filtering,
    perceptors.sparse_network,
    perceptors.trained_network,
    perceptors.classic_approach,
    perceptors.learning_rate,
    perceptors.tracking,
    perceptors.sparse_in_noise,
    perceptors.trained_in_noise,
    sparseness.activity_rule,
)
