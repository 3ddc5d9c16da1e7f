"""A. Amiri, Impact of Attention on Perception in Cognitive Dynamic Systems (2014)."""

from apperceive.experiments.amiri import identification, radar_codes, simulation

EXPERIMENTS = (
    simulation.code_error,
    simulation.code_stability,
    simulation.dictionary_learning,
    radar_codes.radar_atoms,
    radar_codes.radar_smoothness,
    radar_codes.radar_classification,
    identification.convergence,
    identification.filtering,
)
