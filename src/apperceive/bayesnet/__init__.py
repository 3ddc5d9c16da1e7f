"""Discrete Bayesian networks: exact inference, and Pearl's belief propagation.

In a table, the last axis runs over the variable's own states, and sums to one.
"""

from apperceive.bayesnet.beliefs import Beliefs, Propagation
from apperceive.bayesnet.bif_reader import read_network
from apperceive.bayesnet.errors import ImpossibleEvidenceError, TreeTooLargeError
from apperceive.bayesnet.network import Network
from apperceive.bayesnet.tables import NoisyOr, WeightedSum
from apperceive.bayesnet.variables import Variable

__all__ = [
    "Beliefs",
    "ImpossibleEvidenceError",
    "Network",
    "NoisyOr",
    "Propagation",
    "TreeTooLargeError",
    "Variable",
    "WeightedSum",
    "read_network",
]
