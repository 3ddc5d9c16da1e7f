"""What a `signal` command did, as text for people and as JSON for programs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from apperceive.reports.table import Table
from apperceive.reports.text import dumps, wrote
from apperceive.signals import Denoiser
from apperceive.signals.standard import Conditions
from apperceive.support.checks import Array
from apperceive.support.signal_files import SignalFile
from apperceive.support.wording import counted, printable

_LISTED_CHANNELS = 16


@dataclass(frozen=True, eq=False)
class Run:
    """A signal and, for each of its channels, the denoiser and what it met."""

    signal: SignalFile
    denoisers: Sequence[Denoiser]
    conditions: Sequence[Conditions]
    clean: Array | None  # None if the command had no need of it.

    @classmethod
    def separate(cls, signal: SignalFile, denoisers: Sequence[Denoiser], clean: Array) -> Self:
        """Describe channels that were each given a denoiser of their own."""
        return cls(signal, denoisers, [d.conditions_[0] for d in denoisers], clean)

    @classmethod
    def shared(
        cls,
        signal: SignalFile,
        denoiser: Denoiser,
        conditions: Sequence[Conditions],
        clean: Array | None = None,
    ) -> Self:
        """Describe channels under one denoiser, which may have learnt from another signal."""
        return cls(signal, [denoiser] * len(conditions), conditions, clean)

    def channels(self) -> list[dict[str, Any]]:
        """Return the facts about each channel."""
        samples = self.signal.samples
        n_missing = np.isnan(samples).reshape(len(samples), -1).sum(axis=0).tolist()
        return [
            {
                "name": name,
                "noise_level": met.noise_level,
                "noise_range": [met.quietest, met.loudest],
                "attention": denoiser.attention,
                "frame_length": denoiser.framer_.frame_length,
                "hop": denoiser.framer_.hop,
                "n_frames": len(denoiser.framer_.starts(len(samples))),
                "n_atoms": len(denoiser.cognit_.dictionary_),
                "n_missing": missing,
                "n_wild": met.n_wild,
            }
            for name, denoiser, met, missing in zip(
                self.signal.channel_names, self.denoisers, self.conditions, n_missing, strict=True
            )
        ]

    def headline(self) -> str:
        """Return the size, kind and rate of the signal in words."""
        samples, rate, n = self.signal.samples, self.signal.sample_rate, len(self.denoisers)
        kind = "complex" if np.iscomplexobj(samples) else "real"
        timing = f"at {rate:,.10g} Hz" if rate else "at an unknown rate"
        return f"{len(samples):,} {kind} samples {timing}, in {counted(n, 'channel')}"

    def table(self) -> Table:
        """Return a row for each of the first channels."""
        counts = {"frame_length": "Frame length", "hop": "Hop", "n_frames": "Frames"}
        counts["n_atoms"] = "Atoms"
        counts["n_missing"] = "Missing samples" if self.clean is None else "Samples filled"
        if any(met.n_wild for met in self.conditions):
            counts["n_wild"] = "Wild samples" + " kept" * (self.clean is not None)
        rows = [
            (facts["name"], _span(*facts["noise_range"]), *(f"{facts[key]:,}" for key in counts))
            for facts in self.channels()[:_LISTED_CHANNELS]
        ]
        if (more := len(self.denoisers) - len(rows)) > 0:
            rows.append((f"and {more} more", "", *[""] * len(counts)))
        return Table(("Channel", "Noise level", *counts.values()), rows)

    def to_text(self, files: Mapping[str, Path | None]) -> str:
        """Return a few lines, given the "input", "output" and "report" files."""
        lines = [f"{printable(files['input'])}: {self.headline()}", self.table().to_text()]
        return "\n".join([*lines, *wrote(files["output"], files["report"])])

    def to_json(self, files: Mapping[str, Path | None]) -> str:
        """Return one strict JSON object, with every channel."""
        facts = {
            **files,
            "n_samples": len(self.signal.samples),
            "sample_rate": self.signal.sample_rate,
            "complex": np.iscomplexobj(self.signal.samples),
            "channels": self.channels(),
        }
        return dumps(facts)


def _span(lowest: float, highest: float) -> str:
    return f"{lowest:.3g}" if lowest == highest else f"{lowest:.3g} to {highest:.3g}"
