"""A radar recording, and the checks on one that a caller passes in."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from apperceive.support.checks import Array, Floats, as_numbers, check_positive
from apperceive.support.signal_files.channels import join_parts

LIGHT_SPEED = 299_792_458.0  # m/s
_SHAPES = {1: "(n_pulses,)", 2: "(n_pulses, n_bins)", 3: "(n_pulses, n_bins, 2)"}


@dataclass(frozen=True, eq=False)
class Recording:
    """Complex samples of a staring radar, and what is known about them.

    Attributes
    ----------
    samples : ndarray of shape (n_pulses, n_bins)
        I + jQ as recorded. NaN marks a missing pulse.
    prf : float or None
        Pulses a second.
    carrier : float or None
        In Hz.
    ranges : ndarray of shape (n_bins,) or None
        In metres.
    polarization : str or None
        Such as "hv", for horizontal transmit and vertical receive.
    name : str
        The file's name, by which its truth is found.
    """

    samples: Array
    prf: float | None = None
    carrier: float | None = None
    ranges: Floats | None = None
    polarization: str | None = None
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", as_samples(self.samples))
        if self.prf is not None:
            check_positive(self.prf, "prf")
        check_carrier(self.carrier)
        if self.ranges is not None:
            ranges = as_numbers(self.ranges, "ranges", shapes={1: "(n_bins,)"}).real.astype(float)
            if len(ranges) != self.n_bins:
                raise ValueError(f"Expected {self.n_bins} ranges, one a bin; got {len(ranges)}.")
            object.__setattr__(self, "ranges", ranges)

    @property
    def n_pulses(self) -> int:
        """The number of pulses."""
        return self.samples.shape[0]

    @property
    def n_bins(self) -> int:
        """The number of range bins."""
        return self.samples.shape[1]

    @property
    def rate(self) -> float:
        """The PRF, for work that cannot do without it."""
        if self.prf is None:
            raise ValueError(
                f"{self.name or 'The recording'} does not state its pulse repetition frequency. "
                "Give it in Hz with --prf (in Python, prf=)."
            )
        return float(self.prf)

    def select(
        self, pulses: slice = slice(None), bins: ArrayLike | slice | None = None
    ) -> "Recording":
        """Return a span of pulses, of some bins or all."""
        if pulses.step not in (None, 1):
            raise ValueError(f"pulses must be a slice without a step; got {pulses}.")
        columns = np.arange(self.n_bins)[slice(None) if bins is None else bins]  # type: ignore[index]
        ranges = None if self.ranges is None else self.ranges[np.atleast_1d(columns)]
        return replace(self, samples=self.samples[pulses][:, columns], ranges=ranges)


def as_samples(iq: object) -> Array:
    """Return complex (n_pulses, n_bins) samples, from those or from I and Q on a last axis."""
    array = as_numbers(iq, "iq", shapes=_SHAPES, gaps=True)
    if array.dtype.kind != "c" and array.ndim > 1 and array.shape[-1] == 2:
        array = join_parts([array[..., 0], array[..., 1]])
    if array.dtype.kind != "c" or array.ndim == 3:
        raise ValueError(
            "iq must be complex, of shape (n_pulses, n_bins) or (n_pulses,), or real with I and Q "
            f"on a last axis of length 2; got {array.dtype} of shape {array.shape}."
        )
    return array.reshape(len(array), -1)


def as_recording(
    iq: Recording | ArrayLike, prf: float | None = None, carrier: float | None = None
) -> Recording:
    """Return a recording, with `prf` and `carrier` in place of its own where they are given."""
    if not isinstance(iq, Recording):
        return Recording(iq, prf, carrier)  # type: ignore[arg-type]
    if prf is None and carrier is None:
        return iq
    return replace(
        iq, prf=iq.prf if prf is None else prf, carrier=iq.carrier if carrier is None else carrier
    )


def as_reference(
    reference: Recording | ArrayLike | None, prf: float, carrier: float | None
) -> Recording | None:
    """Return clutter that is to be compared with a recording of this PRF and carrier."""
    if reference is None:
        return None
    clutter = as_recording(reference)
    if clutter.prf is not None and not np.isclose(clutter.prf, prf):
        raise ValueError(
            f"The reference must share the recording's PRF of {prf:g} Hz; got {clutter.prf:g} Hz."
        )
    return replace(clutter, prf=prf, carrier=carrier, name=clutter.name or "The reference")


def check_carrier(carrier: float | None) -> None:
    """Refuse a carrier that is not a radar's frequency in Hz."""
    if carrier is not None and not 1e6 <= check_positive(carrier, "carrier") <= 1e13:
        raise ValueError(f"The carrier must be in Hz, such as 9.39e9 for 9.39 GHz; got {carrier}.")


def check_length(name: str, n_pulses: int, least: int, prf: float) -> None:
    """Refuse a recording of fewer than `least` pulses."""
    if n_pulses < least:
        raise ValueError(
            f"{name or 'The recording'} is too short to learn the clutter from: it has "
            f"{n_pulses:,} pulses ({n_pulses / prf:.3g} s), and at least {least:,} "
            f"({least / prf:.3g} s) are needed. Check the PRF, and that pulses run down the rows."
        )
