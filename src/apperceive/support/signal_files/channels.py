"""From a file's columns to the channels of a signal, and back."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .markers import is_marker
from .names import iq_pairs, printable, words
from .records import Array, Column, Layout, Part, SignalFile, SignalFileError, WavStyle
from .times import could_be_uneven_time, find_axes, rate_from_time


def assemble(layout: Layout, wanted: Sequence[str | int] | None, iq: bool | None) -> SignalFile:
    """Choose the channels among the columns of `layout`, and note where each came from."""
    columns = list(layout.columns)
    if not columns or not len(columns[0].values):
        raise SignalFileError("it holds no samples.")
    has_axis = layout.time is None and not isinstance(layout.style, WavStyle)
    axes = find_axes(columns) if has_axis else []
    if wanted:
        chosen = list(dict.fromkeys(_look_up(key, columns) for key in wanted))
    else:
        chosen = [c for c in columns if c not in axes and _holds_numbers(c)]
        if has_axis and not axes and len(chosen) > 1 and could_be_uneven_time(chosen[0]):
            raise SignalFileError(
                "its first column rises in uneven steps, so it may be a time or a channel. "
                f"Name the channels with --columns, among {_listing(columns)}."
            )
        markers = [] if isinstance(layout.style, WavStyle) else [c for c in chosen if is_marker(c)]
        if markers and any(_varies(c) for c in chosen if c not in markers):
            chosen = [c for c in chosen if c not in markers]
            columns = [replace(c, marks=True) if c in markers else c for c in columns]
    if not chosen:
        raise SignalFileError(
            f"it has no column of numbers other than a time or index; it has {_listing(columns)}. "
            "If one of these is the signal, name it with --columns."
        )
    for column in chosen:
        _check_usable(column, _label(column, columns))

    groups = _pair_up(chosen, iq)
    signals = [join_parts([column.values for column in group]) for group in groups]
    samples = np.stack(signals, axis=1) if len(signals) > 1 else signals[0]
    names = default_names(len(groups))
    for channel, group in enumerate(groups):
        if group[0].name:
            names[channel] = printable("+j".join(column.name for column in group))
        for column in group:
            whole = np.iscomplexobj(column.values)
            part: Part = "imag" if column is not group[0] else "whole" if whole else "real"
            columns[columns.index(column)] = replace(
                column, values=np.empty(0), spelling=None, channel=channel, part=part
            )

    time = layout.time or next((axis for axis in axes if axis not in chosen), None)
    timed_rate = rate_from_time(time, must_be_even=not wanted) if time else None
    layout = replace(layout, columns=tuple(columns), time=time)
    return SignalFile(samples, layout.stated_rate or timed_rate, tuple(names), layout)


def fill_columns(columns: Sequence[Column], samples: Array) -> list[Column]:
    """Return the columns with `samples`, (n_samples, n_channels), in the signal's places."""
    take: dict[Part, Callable[[Array], Array]] = {
        "whole": np.asarray,
        "real": np.real,
        "imag": np.imag,
    }
    return [
        column
        if column.channel is None
        else replace(column, values=take[column.part](samples[:, column.channel]))
        for column in columns
    ]


def with_markers(samples: Array, like: SignalFile) -> tuple[Array, SignalFile]:
    """Return the samples and their signal with its markers as channels, for another format."""
    if not any(column.marks for column in like.layout.columns):
        return samples, like
    kept = [
        c for c in like.layout.columns if c.marks or (c.channel is not None and c.part != "imag")
    ]
    values = [c.values if c.channel is None else samples[:, c.channel] for c in kept]
    names = [
        printable(c.name) if c.channel is None else like.channel_names[c.channel] for c in kept
    ]
    if not all(names):
        names = default_names(len(kept))
    joined = np.stack(values, axis=1).astype(samples.dtype)
    return joined, replace(like, samples=joined, channel_names=tuple(names))


def real_columns(samples: Array, names: Sequence[str]) -> list[Column]:
    """Return a column for each channel of `samples`, or two if they are complex."""
    if not np.iscomplexobj(samples):
        return [Column(name, values) for name, values in zip(names, samples.T, strict=True)]
    return [
        Column(f"{name}_{suffix}", part)
        for name, values in zip(names, samples.T, strict=True)
        for suffix, part in (("re", values.real), ("im", values.imag))
    ]


def default_names(n_channels: int) -> list[str]:
    """Return names for channels that have none."""
    return [f"channel_{k}" for k in range(n_channels)] if n_channels > 1 else ["signal"]


def join_parts(parts: Sequence[Array]) -> Array:
    """Return a floating-point copy of one array, or of a real and an imaginary part as one."""
    single = all(part.dtype.char in "efF" for part in parts)
    if len(parts) == 1 and not np.iscomplexobj(parts[0]):
        return parts[0].astype(np.float32 if single else np.float64)
    joined = parts[0].astype(np.complex64 if single else np.complex128)
    if len(parts) == 2:
        joined.imag = parts[1]
    joined[np.isnan(joined)] = complex(np.nan, np.nan)
    return joined


def _holds_numbers(column: Column) -> bool:
    return column.is_numeric and (column.fault is not None or not np.isnan(column.values).all())


def _varies(column: Column) -> bool:
    return bool((column.values != column.values[0]).any())


def _check_usable(column: Column, label: str) -> None:
    if column.fault or not _holds_numbers(column):
        raise SignalFileError(column.fault or f"column {label} holds no numbers. Check --columns.")
    if (infinite := np.flatnonzero(np.isinf(column.values))).size:
        raise SignalFileError(
            f"sample {infinite[0]} of column {label} is infinite (the first is 0). "
            "Mark a missing sample with NaN."
        )


def _pair_up(chosen: list[Column], iq: bool | None) -> list[list[Column]]:
    """Group the columns by channel: one column, or a real and an imaginary part."""
    real = [column for column in chosen if not np.iscomplexobj(column.values)]
    pairs = {} if iq is False else iq_pairs([column.name for column in real])
    if iq:
        rest = sorted(set(range(len(real))) - {*pairs, *pairs.values()})
        if len(rest) % 2:
            raise SignalFileError(
                f"--iq needs columns in pairs, I then Q, and it has {len(real)}. "
                "Name the pairs with --columns, or leave out --iq."
            )
        pairs |= dict(zip(rest[::2], rest[1::2], strict=True))
    partner = {real[i]: real[q] for i, q in pairs.items()}
    imaginary = set(partner.values())
    return [[c, partner[c]] if c in partner else [c] for c in chosen if c not in imaginary]


def _look_up(key: str | int, columns: list[Column]) -> Column:
    text = str(key).strip()
    found = (
        [c for c in columns if c.name and c.name == key]
        or [c for k, c in enumerate(columns) if str(k) == text]
        or [c for c in columns if words(text) and words(c.name) == words(text)]
        or [c for c in columns if c.name.casefold().startswith(f"{text.casefold()} (")]
    )
    if len(found) != 1:
        raise SignalFileError(
            f"it has {len(found) or 'no'} columns named {text!r}. "
            f"Give --columns names or numbers among {_listing(columns)}."
        )
    return found[0]


def _label(column: Column, columns: list[Column]) -> str:
    return (
        f"{columns.index(column)} ({column.name!r})" if column.name else f"{columns.index(column)}"
    )


def _listing(columns: list[Column]) -> str:
    return ", ".join(_label(c, columns) for c in columns[:20]) + " and more" * (len(columns) > 20)
