"""The netCDF files of McMaster University's IPIX radar, from Dartmouth 1993 and Grimsby 1998."""

from pathlib import Path
from typing import Any

import numpy as np

from apperceive.radar.recording import Recording
from apperceive.support.checks import Array
from apperceive.support.signal_files.limits import MAX_UNPACKED_BYTES, check_limit
from apperceive.support.signal_files.records import SignalFileError

POLARIZATIONS = ("hh", "hv", "vh", "vv")  # Transmit, then receive.
_CHANNELS = ("adc_like_I", "adc_like_Q", "adc_cross_I", "adc_cross_Q")
_CAMPAIGN_CHANNELS = {"dartmouth": (0, 1, 2, 3), "grimsby": (2, 3, 0, 1)}
_UNSET = 1e30  # netCDF fills a value that was never written with about 1e37.


def read_ipix(path: Path, polarization: str | None) -> Recording:
    """Read one polarisation; by default HH, or VV if only V was transmitted."""
    from scipy.io import netcdf_file

    check_limit(path.stat().st_size, MAX_UNPACKED_BYTES, "bytes")
    with path.open("rb") as stream, netcdf_file(stream, mmap=False) as file:
        if "adc_data" not in file.variables:
            raise SignalFileError("it is netCDF, but lacks the variable adc_data of an IPIX file.")
        by_transmit = _by_transmit(file)
        held = [pair for pair in POLARIZATIONS if pair[0] in by_transmit]
        pair = polarization or 2 * next(iter(by_transmit))
        if pair not in held:
            raise SignalFileError(
                f"it holds no {pair.upper()}. Choose with --polarization among {', '.join(held)}."
            )
        counts, channels = by_transmit[pair[0]], _channels(file)
        i, q = channels[:2] if pair[0] == pair[1] else channels[2:]
        if not 0 <= min(i, q) <= max(i, q) < counts.shape[-1]:
            raise SignalFileError(
                f"{pair.upper()} needs the channels {i} and {q}, and it has {counts.shape[-1]}. "
                "Choose another --polarization."
            )
        samples = counts[..., i].astype(np.complex64)
        samples.imag = counts[..., q]
        ranges = _values(file, "range")
        ranges = ranges if ranges is not None and ranges.size == samples.shape[1] else None
        prf, gigahertz = (_positive(_values(file, name)) for name in ("PRF", "RF_frequency"))
    return Recording(samples, prf, gigahertz and round(gigahertz * 1e9, 0), ranges, pair)


def _by_transmit(file: Any) -> dict[str, Array]:
    """Return the (n_pulses, n_bins, n_channels) counts for each transmitted polarisation."""
    counts = file.variables["adc_data"].data
    if counts.dtype.itemsize == 1:
        counts = counts.view(np.uint8)  # The counts are unsigned, which netCDF-3 cannot say.
    if counts.ndim == 4 and counts.shape[1] == 2:
        return {"h": counts[:, 0], "v": counts[:, 1]}
    transmit = _attribute(file, "TX_polarization")
    single = counts[:, 0] if counts.ndim == 4 and counts.shape[1] == 1 else counts
    if single.ndim != 3 or transmit[:1] not in ("h", "v"):
        raise SignalFileError(
            "expected adc_data of shape (nsweep, 2, nrange, nadc), or (nsweep, nrange, nadc) with "
            f"TX_polarization H or V; got {counts.shape} with {transmit.upper()!r}."
        )
    return {transmit[0]: single}


def _channels(file: Any) -> tuple[int, ...]:
    """Return the ADC channels of like I and Q, and of cross I and Q."""
    stated = [file.variables[name].data for name in _CHANNELS if name in file.variables]
    if len(stated) == len(_CHANNELS):
        return tuple(int(value.item()) for value in stated)
    campaign = _attribute(file, "Campaign")
    for name, channels in _CAMPAIGN_CHANNELS.items():
        if name in campaign:
            return channels
    raise SignalFileError(
        f"it lacks the variables {', '.join(_CHANNELS)}, and its Campaign, {campaign!r}, is "
        "neither Dartmouth nor Grimsby, so its like and cross channels cannot be told apart."
    )


def _attribute(file: Any, name: str) -> str:
    value = getattr(file, name, b"")
    return value.decode("latin-1").strip("\0 ").lower() if isinstance(value, bytes) else ""


def _values(file: Any, name: str) -> Array | None:
    if name not in file.variables:
        return None
    # Through text, a single-precision 9.39 stays 9.39.
    values = file.variables[name].data.ravel().astype(str).astype(float)
    return values if values.size and (abs(values) < _UNSET).all() else None


def _positive(values: Array | None) -> float | None:
    return float(values[0]) if values is not None and values[0] > 0 else None
