"""Exact sparse coding and dictionary learning, real and complex.

A dictionary is (n_atoms, n_features), and x ≈ z @ dictionary with no conjugate.
"""

from apperceive.sparse.diagnostics import conformity, mutual_coherence, recovery_bound
from apperceive.sparse.dictionary import learn_dictionary
from apperceive.sparse.encode import sparse_encode

__all__ = ["conformity", "learn_dictionary", "mutual_coherence", "recovery_bound", "sparse_encode"]
