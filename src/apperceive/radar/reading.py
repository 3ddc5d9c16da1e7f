"""Opening a recording of any known format, packed or not."""

import gzip
import json
import os
import tempfile
import warnings
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, TypeVar

import numpy as np

from apperceive.radar.array_files import read_arrays, read_columns
from apperceive.radar.ipix import POLARIZATIONS, read_ipix
from apperceive.radar.recording import Recording, as_recording
from apperceive.support.checks import check_choice
from apperceive.support.signal_files.limits import MAX_UNPACKED_BYTES, check_limit, check_size
from apperceive.support.signal_files.reading import (
    LIST_VARIABLES,
    TEXT_SUFFIXES,
    check_suffix,
    expecting,
    opening,
)
from apperceive.support.signal_files.records import SignalFileError

SomePath = TypeVar("SomePath", bound=PurePath)

_NETCDF, _PACKED = (".cdf", ".nc"), (".zip", ".gz")
_SIGMF = (".sigmf", ".sigmf-meta", ".sigmf-data")
_TEXT = (*TEXT_SUFFIXES, ".dat", ".asc")
_PLAIN = (*_NETCDF, *_SIGMF, *LIST_VARIABLES, *_TEXT)
SUFFIXES = (*_PLAIN, *_PACKED)
_NOTES = {"readme", "license", "licence"}


@dataclass(frozen=True)
class _Choices:
    polarization: str | None
    variable: str | None
    columns: str | None
    iq: bool | None
    decimal: str | None


def read_recording(
    path: str | os.PathLike[str],
    *,
    polarization: str | None = None,
    prf: float | None = None,
    carrier: float | None = None,
    variable: str | None = None,
    columns: str | None = None,
    iq: bool | None = None,
    decimal: str | None = None,
    member: str | None = None,
) -> Recording:
    """Read raw I/Q from IPIX netCDF, SigMF, .npy, .npz, .mat or text, also in .zip or .gz.

    Parameters
    ----------
    path : path-like
        The file. Its suffix, in any letter case, gives the format.
    polarization : {"hh", "hv", "vh", "vv"}, optional
        Of an IPIX file: transmit, then receive. HH by default, or VV if only V was transmitted.
    prf, carrier : float, optional
        In Hz, in place of the file's.
    variable : str, optional
        The array to take from a .npz or .mat file, or two with a comma between them for I and Q.
    columns : str, optional
        The columns of a table to take, by name or counted from 0, such as "I,Q" or "2,3".
    iq : bool, optional
        True joins each two real columns as I and Q. Two columns, or named ones, need no telling.
    decimal : {".", ","}, optional
        The decimal mark of a text file. By default, it is found from the numbers.
    member : str, optional
        The file to take from a .zip that holds several recordings.

    Raises
    ------
    ValueError
        If the file is missing, damaged, too large or ambiguous, or lacks that polarisation.
    """
    path = Path(path)
    if polarization is not None:
        polarization = check_choice(str(polarization).lower(), "--polarization", POLARIZATIONS)
    if decimal is not None:
        check_choice(decimal, "--decimal", (".", ","))
    choices = _Choices(polarization, variable, columns, iq or None, decimal)
    with opening(path):
        suffix = check_suffix(path, SUFFIXES)
        if member and suffix != ".zip":
            raise SignalFileError("only a .zip file has a --member.")
        if suffix in _PACKED:
            with tempfile.TemporaryDirectory() as folder:
                with expecting(suffix):
                    inner = _unpack(path, Path(folder), member)
                recording = _read(inner, choices)
        else:
            inner, recording = path, _read(path, choices)
    name = inner.name if member else path.name
    return as_recording(replace(recording, name=name), prf, carrier)


def _read(path: Path, choices: _Choices) -> Recording:
    suffix = check_suffix(path, _PLAIN)
    if choices.polarization and suffix not in _NETCDF:
        raise SignalFileError("only IPIX netCDF files have a --polarization. Leave it out.")
    if choices.variable and suffix not in (".npz", ".mat"):
        raise SignalFileError("only .npz and .mat files have a --variable.")
    if choices.columns and suffix in (*_NETCDF, *_SIGMF):
        raise SignalFileError("only tables and arrays have --columns.")
    if suffix in _NETCDF:
        with expecting("netCDF-3"):
            return read_ipix(path, choices.polarization)
    if suffix in _SIGMF:
        with expecting("SigMF"):
            return _read_sigmf(path)
    with path.open("rb") as file, expecting(suffix):
        if suffix in _TEXT:
            return read_columns(file, choices.columns, choices.iq, choices.decimal)
        return read_arrays(file, suffix, choices.variable, choices.columns, choices.iq)


def _read_sigmf(path: Path) -> Recording:
    """Take the channels as range bins, and the sample rate as the PRF."""
    import sigmf

    meta, data = (_beside(path, suffix) for suffix in (".sigmf-meta", ".sigmf-data"))
    if path == data and not meta.is_file():
        raise SignalFileError(f"its description, {meta.name}, is not beside it.")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Data source")  # The library only warns of a cut file.
        if path.suffix.lower() == ".sigmf":
            dataset = sigmf.fromarchive(path, autoscale=False)
        elif data.is_file():  # The library maps and hashes all the data before it tells their size.
            facts = json.loads(meta.read_bytes())
            sample = sigmf.sigmffile.dtype_info(facts["global"]["core:datatype"])
            check_size((data.stat().st_size // sample["sample_size"],))
            dataset = sigmf.SigMFFile(facts, data, autoscale=False)
        else:
            dataset = sigmf.fromfile(path, autoscale=False)
    check_size((dataset.sample_count, dataset.get_global_field("core:num_channels", 1)))
    samples = dataset.read_samples()
    if not np.iscomplexobj(samples):
        kind = dataset.get_global_field("core:datatype")
        raise SignalFileError(f"expected complex samples, such as cf32_le; it holds {kind}.")
    captures = dataset.get_captures()
    carrier = (captures and captures[0].get("core:frequency")) or None
    return Recording(samples, dataset.get_global_field("core:sample_rate"), carrier)


def _beside(path: SomePath, suffix: str) -> SomePath:
    """Return the path with another suffix, in the letter case of its own."""
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


def _unpack(path: Path, folder: Path, member: str | None) -> Path:
    """Write the recording of an archive into `folder`, and return its path."""
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as packed:
            return _copy(packed, folder / path.stem)  # type: ignore[arg-type]
    with zipfile.ZipFile(path) as archive:
        names = {PurePosixPath(name): name for name in archive.namelist() if name[-1] != "/"}
        held = [name for name in names if is_recording(name, _PLAIN)]
        chosen = [name for name in held if member in (None, name.name, str(name))]
        if len(chosen) != 1:
            listing = ", ".join(map(str, held[:20]))
            raise SignalFileError(
                f"it holds {len(held)} recordings. Choose one with --member among {listing}."
                if held
                else f"it holds no file whose name ends in one of {', '.join(_PLAIN)}."
            )
        for name in {chosen[0], _beside(chosen[0], ".sigmf-data")} & set(names):
            check_limit(archive.getinfo(names[name]).file_size, MAX_UNPACKED_BYTES, "bytes")
            with archive.open(names[name]) as packed:
                _copy(packed, folder / name.name)
    return folder / chosen[0].name


def is_recording(name: PurePosixPath | Path, suffixes: tuple[str, ...] = SUFFIXES) -> bool:
    """Tell from its name whether a file in a folder or an archive stands for a recording."""
    is_aside = name.name.startswith(".") or name.stem.lower() in _NOTES
    suffix = name.suffix.lower()
    return suffix in suffixes and suffix != ".sigmf-data" and not is_aside


def _copy(source: IO[bytes], target: Path) -> Path:
    with target.open("wb") as file:
        while block := source.read(2**20):
            file.write(block)
            check_limit(file.tell(), MAX_UNPACKED_BYTES, "or more bytes when unpacked")
    return target
