"""Recordings in NumPy, MATLAB and text files, on top of the readers of signal files."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import IO

import numpy as np

from apperceive.radar.recording import Recording
from apperceive.support.checks import Array
from apperceive.support.signal_files.cells import to_number
from apperceive.support.signal_files.channels import assemble, join_parts
from apperceive.support.signal_files.names import iq_pairs, rate_key, time_unit, words
from apperceive.support.signal_files.reading import LIST_VARIABLES
from apperceive.support.signal_files.records import Layout, SignalFile, SignalFileError, TextStyle
from apperceive.support.signal_files.text_reader import read_text
from apperceive.support.signal_files.variables import Variable, layout_of_variables

_RANGES = dict.fromkeys(["range", "ranges", "rangem", "rangesm", "rangeaxis"], 1.0)  # metres
_RANGES |= dict.fromkeys(["rangekm", "rangeskm"], 1e3)
_CARRIERS = {"carrier", "carrierfrequency", "fc", "rffrequency", "centerfrequency", "centerfreq"}
_CARRIERS |= {"carrierfreq", "centrefrequency"}
_SETTING = re.compile(
    r"\W*([a-z_ ()\[\]]+?)[\s:=,;|]+(\d[\d.,e+-]*?)\s*([kmg]?hz|[muµμ]?s)?[\s,;|]*", re.IGNORECASE
)
_HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_POLAR = {"amplitude", "amp", "magnitude", "mag", "abs", "power", "phase", "angle", "db"}


def read_arrays(
    file: IO[bytes], suffix: str, variable: str | None, columns: str | None, iq: bool | None
) -> Recording:
    """Read a .npy, .npz or .mat file, with the variables that give its PRF, carrier and ranges."""
    variables = LIST_VARIABLES[suffix](file)
    numeric = {name: found for name, found in variables.items() if found.is_numeric}
    range_name = next((n for n in numeric if rate_key(n) in _RANGES and n != variable), None)
    ranges = None
    if range_name is not None:
        ranges = numeric[range_name].read().ravel() * _RANGES[rate_key(range_name)]
    others = {n: _joined(found) for n, found in variables.items() if n != range_name}
    # Vectors such as each pulse's azimuth do not compete with a larger array.
    largest = max((found.size for found in others.values() if found.is_numeric), default=0)
    main = [name for name, found in others.items() if found.is_numeric and found.size == largest]
    wanted = variable or (main[0] if len(main) == 1 else None)
    wanted = wanted or (",".join(main) if len(main) == 2 and iq_pairs(main) else None)
    signal = _complex_signal(layout_of_variables(others, wanted, iq), columns, iq)
    samples = signal.samples.reshape(len(signal.samples), -1)
    if columns:
        ranges = None  # They are those of all the columns.
    if ranges is not None and len(ranges) != samples.shape[1]:
        if len(ranges) != len(samples):
            raise SignalFileError(
                f"its {len(ranges)} ranges fit neither axis of its samples, {samples.shape}."
            )
        samples = samples.T
    scalars = {
        name: float(value.item())
        for name, value in signal.layout.variables.items()
        if value.size == 1 and value.dtype.kind in "iuf"
    }
    return Recording(samples, *_prf_and_carrier(scalars, signal.sample_rate), ranges)


def read_columns(
    file: IO[bytes], columns: str | None, iq: bool | None, decimal: str | None
) -> Recording:
    """Read a text table of I and Q columns, or of complex numbers."""
    signal = _complex_signal(read_text(file, decimal), columns, iq)
    style, scalars = signal.layout.style, {}
    assert isinstance(style, TextStyle)
    for row in style.heading:
        if setting := _SETTING.fullmatch(style.delimiter.join(row)):
            name, number, unit = setting.groups("")
            value = to_number(number, style.decimal if "," in number else ".")
            scalars[f"{name} {unit}"] = (value or 0).real
    return Recording(signal.samples, *_prf_and_carrier(scalars, signal.sample_rate))


def _joined(variable: Variable) -> Variable:
    """Make an array of three axes, whose last or first holds I and Q, into a complex matrix."""
    shape = variable.shape
    if len(shape) != 3 or 2 not in (shape[0], shape[-1]) or 1 in shape:
        return variable
    axis = 2 if shape[-1] == 2 else 0

    def load() -> Array:
        array = variable.read()
        return array if np.iscomplexobj(array) else join_parts(list(np.moveaxis(array, axis, 0)))

    return replace(variable, shape=shape[:axis] + shape[axis + 1 :], load=load)


def _complex_signal(layout: Layout, chosen: str | None, iq: bool | None) -> SignalFile:
    """Return the complex channels, and leave out real columns beside them."""
    wanted = [name.strip() for name in chosen.split(",")] if chosen else None
    signal = assemble(layout, wanted, iq)
    columns = [column for column in signal.layout.columns if column.channel is not None]
    if channels := sorted({c.channel or 0 for c in columns if c.part != "real"}):
        if not wanted:
            _check_whole([c.name for c in signal.layout.columns if c.channel not in channels])
        samples = signal.samples.reshape(len(signal.samples), -1)
        is_all = samples.shape[1] <= len(channels)
        return replace(signal, samples=samples if is_all else samples[:, channels])
    names = {word for column in columns for word in words(column.name)}
    if len(columns) == 2 and _POLAR.isdisjoint(names):
        return assemble(layout, wanted, True)
    remedy = "If they are pairs, I then Q, say so with --iq. " if len(columns) % 2 == 0 else ""
    remedy += "Choose I and Q with --columns." if len(columns) > 2 else ""
    raise SignalFileError(
        "expected complex samples, two columns of I and Q, or columns named I and Q; it has "
        f"{len(columns)} of real numbers. {remedy or 'Amplitudes alone hold no Doppler.'}"
    )


def _check_whole(left_out: list[str]) -> None:
    """Refuse to leave out a lone column such as "Q3", which would renumber the later bins."""
    for name in left_out:
        if len(words(name)) > 1 and {"i", "q"} & set(words(name)):
            raise SignalFileError(
                f"its column {name!r} is half of an I/Q pair. Complete the pair, or choose the "
                "others with --columns."
            )


def _prf_and_carrier(
    scalars: Mapping[str, float], sample_rate: float | None
) -> tuple[float | None, float | None]:
    """Find both in Hz among numbers whose names may end in a unit, such as "PRI_us" or "fc (GHz)".

    A stated PRF comes before the sample rate, which may be that within a pulse.
    """
    prf, carrier = sample_rate, None
    for name, value in scalars.items():
        if not 0 < value < np.inf:
            continue
        *stem, unit = words(name.rpartition(".")[2].lower()) or [""]
        factor = _HERTZ.get(unit) or time_unit(unit)
        key = "".join(stem if factor else [*stem, unit])
        if key in ("prf", "pri"):
            prf = (value * (factor or 1)) ** (1 if key == "prf" else -1)
        elif key in _CARRIERS:  # No radar's is under 1 MHz, so a small number is in MHz or GHz.
            carrier = value * (factor or (1e9 if value < 300 else 1e6 if value < 1e6 else 1))
    return prf, carrier
