"""A signal, and what is remembered of the file that it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]
Part = Literal["whole", "real", "imag"]


class SignalFileError(ValueError):
    """A fault whose message gives the cause and the remedy, and lacks only the file's name."""


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a file: a part of the signal if it has a `channel`, else carried along."""

    name: str  # Empty if the file gives none.
    values: Array  # (n_samples,) numbers, or objects for text
    spelling: Callable[[], Array] | None = None  # Returns the cells as they were typed.
    fault: str | None = None  # Why a column of numbers cannot be used.
    channel: int | None = None
    part: Part = "whole"
    marks: bool = False  # Whether it marks events, and so goes along into other formats.

    @property
    def is_numeric(self) -> bool:
        """Whether the column holds numbers."""
        return self.values.dtype.kind in "iufc"


@dataclass(frozen=True)
class TextStyle:
    """How a text table is spelled."""

    delimiter: str = ","  # A space stands for any run of white space.
    decimal: str = "."
    imaginary_unit: str = "j"
    newline: str = "\n"
    byte_order_mark: str = ""
    heading: tuple[tuple[str, ...], ...] = ()  # Every row above the data, the header included.
    transposed: bool = False


@dataclass(frozen=True)
class ArrayStyle:
    """How a signal lies in a NumPy or MATLAB file."""

    names: tuple[str, ...]  # One variable, or its real and its imaginary part.
    shape: tuple[int, ...]
    transposed: bool = False
    has_fields: bool = False


@dataclass(frozen=True)
class WavStyle:
    """A WAV file's container and sample type, in libsndfile's words."""

    format: str = "WAV"
    subtype: str = "FLOAT"


@dataclass(frozen=True, eq=False)
class Layout:
    """What it takes to write a result in the shape of the input."""

    columns: tuple[Column, ...] = ()
    style: TextStyle | ArrayStyle | WavStyle | None = None
    time: Column | None = None  # The time or index, whether a column or a variable of its own.
    stated_rate: float | None = None
    variables: Mapping[str, Array] = field(default_factory=dict)  # Scalars and the like.


@dataclass(frozen=True, eq=False)
class SignalFile:
    """A sampled signal and its place in a file.

    Attributes
    ----------
    samples : ndarray of shape (n_samples,) or (n_samples, n_channels)
        Real or complex floating-point numbers, time first. NaN marks a missing sample.
    sample_rate : float or None
        In hertz, if known.
    channel_names : tuple of str
        One for each channel.
    layout : Layout
        The rest of the file, for `write_signal`.
    path : Path or None
        The file that was read, which `write_signal` will not overwrite.
    """

    samples: Array
    sample_rate: float | None = None
    channel_names: tuple[str, ...] = ()
    layout: Layout = field(default_factory=Layout, repr=False)
    path: Path | None = None
