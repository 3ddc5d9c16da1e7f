"""What the radar commands say of recordings and tracks, as text, JSON and CSV."""

import csv
import io
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from apperceive.radar import Detections, Recording, correct, measure_imbalance
from apperceive.radar.spectra import mean_doppler
from apperceive.reports.table import Table
from apperceive.reports.text import dumps
from apperceive.support.atomic import atomic_write
from apperceive.support.signal_files.cells import as_inert_text
from apperceive.support.wording import counted, printable

Facts = dict[str, Any]
TRACK_SUFFIXES = (".csv", ".json")
_SHOWN_TRACKS, _SHOWN_BINS = 10, 40
_BIN_COLUMNS = {
    "bin": ("Bin", "d"),
    "range_m": ("Range (m)", ".1f"),
    "power_db": ("Power (dB)", "z.1f"),
    "doppler_hz": ("Doppler (Hz)", "z.1f"),
    "dc_i": ("DC of I", "z.4g"),
    "dc_q": ("DC of Q", "z.4g"),
    "gain_imbalance": ("Gain error", "z.1%"),
    "phase_imbalance_deg": ("Phase error (°)", "z.1f"),
}
_TRACK_COLUMNS = {
    "id": ("Track", "d"),
    "bin": ("Bin", "d"),
    "range_m": ("Range (m)", ".0f"),
    "start": ("Start (s)", ".1f"),
    "end": ("End (s)", ".1f"),
    "frames": ("Frames", "d"),
    "doppler_hz": ("Doppler (Hz)", "z.1f"),
    "velocity_m_s": ("Velocity (m/s)", "z.2f"),
    "peak_score": ("Peak score", ".1f"),
}
_POINT_COLUMNS = ("time_s", "bin", "range_m", "doppler_hz", "velocity_m_s", "score")


def describe(recording: Recording) -> Facts:
    """Return what the file states, and what each bin's samples show."""
    faults, prf = measure_imbalance(recording), recording.prf
    columns = {
        "bin": range(recording.n_bins),
        "range_m": recording.ranges,
        "power_db": [10 * math.log10(power) if power else -math.inf for power in faults.power],
        "doppler_hz": prf and [prf * mean_doppler(x) for x in correct(recording).T],
        "dc_i": faults.dc.real,
        "dc_q": faults.dc.imag,
        "gain_imbalance": faults.amplitude,
        "phase_imbalance_deg": np.degrees(faults.phase),
    }
    known = {name: values for name, values in columns.items() if values is not None}
    bins = [dict(zip(known, row, strict=True)) for row in zip(*known.values(), strict=True)]
    return {"file": recording.name} | _dimensions(recording) | {"bins": bins}


def description_text(facts: Facts) -> str:
    """Return `describe`'s facts as lines for a terminal."""
    prf, carrier, n_more = facts["prf"], facts["carrier"], facts["n_bins"] - _SHOWN_BINS
    size = f"{counted(facts['n_pulses'], 'pulse')} of {counted(facts['n_bins'], 'bin')}"
    lines = [
        f"{printable(facts['file'])}: {size}",
        f"PRF: {prf:g} Hz, so {facts['duration']:.1f} s" if prf else "PRF: not stated; give --prf",
        f"Carrier: {carrier / 1e9:g} GHz" if carrier else "Carrier: not stated; give --carrier",
        *([f"Polarization: {facts['polarization'].upper()}"] if facts["polarization"] else []),
        "",
        _table(facts["bins"][:_SHOWN_BINS], _BIN_COLUMNS).to_text(),
        *([f"and {n_more} more bins, which --json lists."] if n_more > 0 else []),
    ]
    return "\n".join(lines)


def findings(
    path: str | os.PathLike[str], recording: Recording, found: Detections, method: str, pfa: float
) -> Facts:
    """Return the result for one file, with every point of every track."""
    return {
        "file": str(path),
        **_dimensions(recording),
        "method": method,
        "pfa": pfa,
        "threshold": found.threshold,
        "n_frames": len(found.times),
        "detected_share": found.detected.mean(axis=0),
        "tracks": [track.summary() | {"points": track.columns()} for track in found.tracks],
    }


def headline(facts: Facts) -> str:
    """Return two sentences on the tracks, the bin of the longest, and what chance would give."""
    shares, tracks = facts["detected_share"], facts["tracks"]
    searched = f"{counted(facts['n_bins'], 'bin')} and {facts['duration']:.1f} s"
    if not tracks:
        return f"Nothing was detected in {searched}."
    place = tracks[0]["bin"]  # The bins that it spills into may be flagged as often, or more.
    return (
        f"{counted(len(tracks), 'track')} in {searched}. Bin {place} is flagged in "
        f"{100 * shares[place]:.3g}% of the frames; "
        f"clutter alone gives about {100 * facts['pfa']:g}%, in short tracks."
    )


def track_table(facts: Facts) -> Table | None:
    """Return a table of the longest tracks, with their median range and Doppler."""
    return _table(facts["tracks"][:_SHOWN_TRACKS], _TRACK_COLUMNS) if facts["tracks"] else None


def findings_text(results: Sequence[Facts]) -> str:
    """Return each file's headline and longest tracks."""
    paragraphs = []
    for facts in results:
        lines, table = [f"{printable(facts['file'])}: {headline(facts)}"], track_table(facts)
        lines += ["", table.to_text()] if table else []
        if (n_more := len(facts["tracks"]) - _SHOWN_TRACKS) > 0:
            lines.append(f"and {n_more} shorter, which --out and --json list.")
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs)


def write_tracks(path: Path, results: Sequence[Facts]) -> None:
    """Write the results as JSON, or their tracks as CSV with a row for each point."""
    text = io.StringIO()
    if path.suffix.lower() == ".json":
        text.write(dumps(results) + "\n")
    else:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["file", "track", *_POINT_COLUMNS])
        for facts in results:
            for track in facts["tracks"]:
                columns = [track["points"].get(name) for name in _POINT_COLUMNS]
                for k in range(track["frames"]):
                    cells = ["" if values is None else f"{values[k]:.8g}" for values in columns]
                    writer.writerow([as_inert_text(facts["file"]), track["id"], *cells])
    with atomic_write(path) as file:
        file.write(text.getvalue().encode(errors="replace"))


def _dimensions(recording: Recording) -> Facts:
    return {
        "n_pulses": recording.n_pulses,
        "n_bins": recording.n_bins,
        "prf": recording.prf,
        "duration": recording.prf and recording.n_pulses / recording.prf,
        "carrier": recording.carrier,
        "polarization": recording.polarization,
    }


def _table(rows: Sequence[Facts], columns: Mapping[str, tuple[str, str]]) -> Table:
    shown = {key: column for key, column in columns.items() if key in rows[0]}
    cells = [[format(row[key], form) for key, (_, form) in shown.items()] for row in rows]
    return Table([title for title, _ in shown.values()], cells)
