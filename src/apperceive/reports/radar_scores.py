"""Radar evaluations as tables, JSON and pages."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from apperceive.radar import Evaluation, Performance, Sensitivity
from apperceive.radar.metrics import Rate
from apperceive.reports.page import Picture, Section, write_page
from apperceive.reports.radar_summary import Facts
from apperceive.reports.table import Table
from apperceive.support.wording import printable

_THRESHOLDS = {
    "time": "set on the clutter of each file's first 69% and tested on the rest",
    "recording": "set on the clutter of the other files",
    "none": "set by the detector itself, without labels",
}
_ROC_POINTS = np.geomspace(1e-4, 1, 17)


class Results(ABC):
    """Tables, each under a title and a sentence."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """Return the tables."""

    @abstractmethod
    def pictures(self) -> list[Picture]:
        """Return the plots."""

    @abstractmethod
    def facts(self) -> list[Facts]:
        """Return the figures, for JSON."""

    def to_text(self) -> str:
        """Return the tables for a terminal."""
        return "\n\n".join(
            f"{printable(part.title)}: {part.text}\n\n{printable(part.table.to_text())}"
            for part in self.sections()
            if part.table
        )

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write the tables and the plots as a page."""
        lead = "Brackets hold 95% intervals from resampling blocks of time."
        plots = [Section("Curves", pictures=pictures)] if (pictures := self.pictures()) else []
        write_page(path, "Radar evaluation", lead, [*self.sections(), *plots])


@dataclass(frozen=True)
class Evaluations(Results):
    """Several methods against the truth."""

    results: Sequence[Evaluation]

    def sections(self) -> list[Section]:
        """Return a table of the files for each method."""
        header = ("File", "Detected (%)", "False alarms (%)", "Five-bin error (%)")
        return [
            Section(
                result.method,
                f"Thresholds for {100 * result.pfa:g}% false alarms, {_THRESHOLDS[result.split]}.",
                Table(
                    (*header, "First detection (s)", "ROC area"),
                    [_row(each) for each in result.recordings]
                    + [_row(result.pooled)] * (len(result.recordings) > 1),
                ),
            )
            for result in self.results
        ]

    def pictures(self) -> list[Picture]:
        """Return the ROC curves, if there are both targets and clutter."""
        from apperceive.reports.radar_plots import plot_roc

        curves = {each.method: each.pooled.roc for each in self.results if each.pooled.roc}
        caption = "All test frames, as every file's threshold moves by the same amount."
        return [Picture("ROC", caption, plot_roc(curves, self.results[0].pfa))] if curves else []

    def facts(self) -> list[Facts]:
        """Return an object for each method."""
        return [
            {
                "method": result.method,
                "pfa": result.pfa,
                "split": result.split,
                "files": [_figures(each) for each in result.recordings],
                "pooled": _figures(result.pooled),
            }
            for result in self.results
        ]


@dataclass(frozen=True)
class Injections(Results):
    """For each file, its name and several methods' sensitivity."""

    results: Sequence[tuple[str, Sequence[Sensitivity]]]

    def sections(self) -> list[Section]:
        """Return a table of the methods for each file."""
        return [
            Section(
                name,
                "The signal-to-clutter ratio in dB for 90% detection of a bobbing, fading target.",
                Table(
                    ["Method", *(f"At {hz:.0f} Hz" for hz in each[0].dopplers), "False alarms (%)"],
                    [
                        [one.method, *map(_number, one.needed()), _percent(one.false_alarm_rate)]
                        for one in each
                    ],
                ),
            )
            for name, each in self.results
        ]

    def pictures(self) -> list[Picture]:
        """Return each file's curves."""
        from apperceive.reports.radar_plots import plot_sensitivity

        caption = "Inside the clutter's band, on the left, and far from it."
        return [Picture(name, caption, plot_sensitivity(each)) for name, each in self.results]

    def facts(self) -> list[Facts]:
        """Return an object for each file and method."""
        return [
            {"file": name, **asdict(one), "needed_db": one.needed()}
            for name, each in self.results
            for one in each
        ]


def _figures(performance: Performance) -> Facts:
    facts, curve = asdict(replace(performance, roc=None)), performance.roc
    if curve:
        rates = [curve.at(chance) for chance in _ROC_POINTS]
        facts["roc"] = {"area": curve.area, "pfa": _ROC_POINTS, "detection_rate": rates}
    return {"file": facts.pop("name"), **facts}


def _row(each: Performance) -> list[str]:
    rates = (each.detection_rate, each.false_alarm_rate, each.five_bin_error)
    area = f"{each.roc.area:.3f}" if each.roc else "-"
    return [each.name, *map(_percent, rates), _number(each.first_detection), area]


def _number(value: float) -> str:
    return "-" if math.isnan(value) else "never" if math.isinf(value) else f"{value:z.1f}"


def _percent(rate: Rate) -> str:
    value, low, high = (_number(100 * share) for share in (rate.value, rate.low, rate.high))
    return value if math.isnan(rate.low) else f"{value} [{low}, {high}]"
