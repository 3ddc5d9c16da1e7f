"""Sampled signals in NumPy, MATLAB, WAV and text files, read as people save them.

Every format is first read into columns. `channels` decides which of them are time, which are
signal and which pair up as I and Q; the writers put a result back in the same places.
"""

from .reading import read_signal
from .records import SignalFile
from .writing import check_array_output, check_signal_output, write_array, write_signal

__all__ = [
    "SignalFile",
    "check_array_output",
    "check_signal_output",
    "read_signal",
    "write_array",
    "write_signal",
]
