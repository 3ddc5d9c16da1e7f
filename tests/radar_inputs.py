"""Recordings and files that the radar tests share."""

import numpy as np
from scipy.io import netcdf_file

from apperceive.radar import Target, simulate

CHANNELS = ("adc_like_I", "adc_like_Q", "adc_cross_I", "adc_cross_Q")


def sea(kind="moderate", *targets, duration=30.0, n_bins=1, **settings):
    return simulate(kind, targets, duration=duration, n_bins=n_bins, **settings).recording


def float_at(place, scr_db=0.0, **settings):
    return Target(place, scr_db, spill=0.0, **settings)


def as_counts(samples, level=12):
    """Return I and Q on a last axis, as an 8-bit receiver gives them."""
    pairs = np.stack([samples.real, samples.imag], axis=-1)
    return np.clip(np.rint(level * pairs + 136), 0, 255).astype(np.uint8)


def write_ipix(path, counts, campaign="OHGR - Dartmouth", transmit="A", channels=(0, 1, 2, 3)):
    """Write (nsweep, [ntxpol,] nrange, nadc) counts in the layout of the IPIX files."""
    names = ["nsweep", "ntxpol", "nrange", "nadc"]
    names = names if counts.ndim == 4 else [names[0], *names[2:]]
    with netcdf_file(path, "w") as file:
        file.Campaign, file.TX_polarization = campaign + "\0", transmit + "\0"
        for name, length in zip(names, counts.shape, strict=True):
            file.createDimension(name, length)
        scalars = {"PRF": np.float32(1000), "RF_frequency": np.float32(9.39)}
        scalars |= dict(zip(CHANNELS, map(np.int32, channels), strict=False))
        for name, value in scalars.items():
            file.createVariable(name, value.dtype, ()).data[()] = value
        file.createVariable("range", "f", ["nrange"])[:] = 2574 + 15 * np.arange(counts.shape[-2])
        stored = counts.view(np.int8) if counts.dtype == np.uint8 else counts
        file.createVariable("adc_data", stored.dtype, names)[:] = stored
    return path
