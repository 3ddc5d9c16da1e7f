"""S. Durá-Bernal, A cortical model of object perception based on Bayesian networks (2011)."""

from apperceive.experiments.dura_bernal import (
    categorisation,
    completion,
    layers,
    reconstruction,
    sampling,
    top_layer,
)

EXPERIMENTS = (
    sampling.fewer_children,
    sampling.fewer_parents,
    layers.lower_layers,
    layers.upper_layers,
    categorisation.c1_states,
    categorisation.c2_states,
    categorisation.sparse_weights,
    categorisation.prototype_sizes,
    categorisation.rival_models,
    completion.from_c1,
    completion.from_s2,
    reconstruction.from_c2_alone,
    completion.from_ideal_prediction,
    completion.update_schedules,
    completion.from_the_top,
    top_layer.rank_of_the_square,
    top_layer.priming,
)
