"""What a `vision` command did, as text for people and as JSON for programs."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from apperceive.reports.percept_glimpse import Glimpse
from apperceive.reports.table import Table
from apperceive.reports.text import dumps, wrote
from apperceive.support.wording import counted
from apperceive.vision import Cortex, PerceivedObject, Percept
from apperceive.vision.folders import as_label

CREDIT = "All but the disc, square and triangle are icons of Font Awesome Free (SIL OFL 1.1)."
NO_OBJECT = "no object"
MOST_PICTURED = 120

_LISTED_CLASSES = 20
_COLUMNS = ("Object", "Probability", "x", "y", "Size", "Angle", "Behind")


def pictured(count: int, most: int = MOST_PICTURED) -> list[int]:
    """Return which of `count` images to draw: all, or `most` of them evenly spread."""
    return np.rint(np.linspace(0, count - 1, min(count, most))).astype(int).tolist()


@dataclass(frozen=True, eq=False)
class Sighting:
    """What is kept of one image's percept."""

    objects: Sequence[PerceivedObject]
    probabilities: Mapping[Hashable, float]
    no_object: float
    shape: tuple[int, int]
    file: Path | None
    frame: int | None
    output: Path | None
    glimpse: Glimpse | None

    @classmethod
    def of(
        cls,
        percept: Percept,
        file: Path | None = None,
        frame: int | None = None,
        output: Path | None = None,
        glimpse: Glimpse | None = None,
    ) -> Self:
        """Keep a percept without its maps."""
        beliefs = percept.objects, percept.probabilities, percept.no_object, percept.shape
        return cls(*beliefs, file, frame, output, glimpse)

    def name(self, *, full: bool = True) -> str:
        """Return the file's path or its bare name, and the frame if it has several."""
        path = self.file if full or self.file is None else self.file.name
        return as_label(path) + ("" if self.frame is None else f" [{self.frame}]")

    def verdict(self) -> str:
        """Return the objects' labels in a few words."""
        counts = Counter(str(each.label) for each in self.objects)
        return ", ".join(f"{k} × {n}" if n > 1 else k for k, n in counts.items()) or NO_OBJECT

    def table(self) -> Table:
        """Return a row for each object, or one that says how likely it is that there is none."""
        rows = [
            (
                f"{number}. {each.label}" + " (mirrored)" * each.pose.mirrored,
                f"{each.probability:.3f}",
                *(f"{value:z.0f}" for value in (each.pose.x, each.pose.y, each.pose.size)),
                f"{each.pose.angle:z.0f}",
                ", ".join(str(place + 1) for place in each.behind),
            )
            for number, each in enumerate(self.objects, 1)
        ]
        return Table(_COLUMNS, rows or [(NO_OBJECT, f"{self.no_object:.3f}", *[""] * 5)])

    def facts(self) -> dict[str, Any]:
        """Return what JSON says about the image."""
        return {
            "file": self.file and str(self.file),
            "frame": self.frame,
            "label": self.objects[0].label if self.objects else None,
            "width": self.shape[1],
            "height": self.shape[0],
            "objects": [
                {
                    "label": each.label,
                    "probability": each.probability,
                    "pose": asdict(each.pose),
                    "box": dict(zip(("left", "top", "right", "bottom"), each.box, strict=True)),
                    "evidence": each.evidence,
                    "behind": each.behind,
                }
                for each in self.objects
            ],
            "no_object": self.no_object,
            "probabilities": self.probabilities,
            "output": self.output and str(self.output),
        }


def joined(named: Iterable[tuple[str, Sighting]]) -> Table:
    """Return one table of the objects in several named images."""
    rows = [
        ("" if index else name, *row)
        for name, sighting in named
        for index, row in enumerate(sighting.table().rows)
    ]
    return Table(("Image", *_COLUMNS), rows)


def to_text(sightings: Sequence[Sighting], report: Path | None) -> str:
    """Return a table of the objects in all images, and the names of the files written."""
    table = joined([(each.name(), each) for each in sightings])
    width = max(len(row[1]) for row in (table.header, *table.rows))
    header, *rows = ((a, b.ljust(width), *rest) for a, b, *rest in (table.header, *table.rows))
    outputs = [str(each.output) for each in sightings if each.output]
    if len(outputs) > 2:
        outputs = [f"{len(outputs)} percepts, {outputs[0]} to {outputs[-1]}"]
    lines = [line.rstrip() for line in Table(header, rows).to_text().splitlines()]
    return "\n".join([*lines, *wrote(*outputs, report)])


@dataclass(frozen=True, eq=False)
class Lesson:
    """A model, and the images from which it has just learnt."""

    folder: Path
    model: Path
    cortex: Cortex
    labels: Sequence[Hashable]  # Of the new images.
    skipped: Mapping[Path, str]

    def to_text(self) -> str:
        """Return what was learnt, class by class."""
        new, known = Counter(self.labels), Counter(self.cortex.labels_.tolist())
        rows = [(str(label), f"{n:,}") for label, n in list(new.items())[:_LISTED_CLASSES]]
        if len(new) > len(rows):
            rows.append((f"and {len(new) - len(rows):,} more", ""))
        lines = [
            f"{as_label(self.folder)}: learnt {_amount(new)}",
            Table(("Class", "Images"), rows).to_text().rstrip(),
            *([f"The model now holds {_amount(known)}"] if known != new else []),
        ]
        return "\n".join([*lines, *wrote(self.model)])

    def to_json(self) -> str:
        """Return one strict JSON object, with every class that the model knows."""
        new, known = Counter(self.labels), Counter(self.cortex.labels_.tolist())
        facts = {
            "input": str(self.folder),
            "output": str(self.model),
            "n_images": len(self.labels),
            "max_tilt": self.cortex.max_tilt,
            "mirror": self.cortex.mirror,
            "classes": [
                {"label": label, "n_images": known[label], "n_new": new[label]}
                for label in self.cortex.classes_.tolist()
            ],
            "skipped": [{"file": str(path), "reason": why} for path, why in self.skipped.items()],
        }
        return dumps(facts)


def _amount(counts: Counter[Any]) -> str:
    return f"{counted(counts.total(), 'image')} of {counted(len(counts), 'class')}"
