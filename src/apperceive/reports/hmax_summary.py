"""What the `vision` commands did with an HMAX or a Bayesian HMAX, as text and as JSON."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apperceive.reports.percept_summary import NO_OBJECT
from apperceive.reports.table import Table
from apperceive.reports.text import dumps, wrote
from apperceive.support.wording import counted
from apperceive.vision import HMAX, BayesianHMAX
from apperceive.vision.folders import Listing, as_label

if TYPE_CHECKING:
    from apperceive.reports.hmax_views import View

Scores = Mapping[Hashable, float]

NAMES = {HMAX.kind: "HMAX", BayesianHMAX.kind: "Bayesian HMAX"}
MEASURES = {HMAX.kind: "Correlation", BayesianHMAX.kind: "Probability"}

_KEYS = {HMAX.kind: "correlations", BayesianHMAX.kind: "probabilities"}


def ranked(scores: Scores) -> list[tuple[Hashable, float]]:
    """Return the classes with their scores, from the best down."""
    return sorted(scores.items(), key=lambda item: -item[1])


@dataclass(frozen=True, eq=False)
class Verdict:
    """What is kept of one image."""

    file: Path
    shape: tuple[int, ...]
    blank: bool
    scores: Scores  # After the feedforward pass.
    steps: Sequence[Scores] = ()  # After each step of propagation.
    views: "Sequence[View]" = ()
    output: Path | None = None

    @property
    def label(self) -> Hashable:
        """The best class, or None for an image of one colour."""
        return None if self.blank else ranked(self.scores)[0][0]

    def facts(self, kind: str) -> dict[str, Any]:
        """Return what JSON says about the image."""
        return {
            "file": self.file,
            "label": self.label,
            "width": self.shape[1],
            "height": self.shape[0],
            _KEYS[kind]: self.scores,
            "steps": [{"label": ranked(each)[0][0], "probabilities": each} for each in self.steps],
            "output": self.output,
        }

    def cells(self) -> list[str]:
        """Return the best two classes with their scores, and the best after the last step."""
        best = [] if self.blank else ranked(self.scores)[:2]
        cells = [text for label, score in best for text in (str(label), f"{score:.3f}")]
        last = [str(ranked(scores)[0][0]) for scores in self.steps[-1:]]
        return [*(cells or [NO_OBJECT]), "", "", ""][:4] + last


def table(verdicts: Sequence[Verdict], kind: str) -> Table:
    """Return a row for each image."""
    header = ["Image", "Class", MEASURES[kind], "Next", MEASURES[kind]]
    if verdicts[0].steps:
        header.append(f"After step {len(verdicts[0].steps)}")
    return Table(header, [(as_label(each.file), *each.cells()) for each in verdicts])


def to_text(verdicts: Sequence[Verdict], kind: str, report: Path | None) -> str:
    """Return the table of all images, and the names of the files written."""
    lines = [line.rstrip() for line in table(verdicts, kind).to_text().splitlines()]
    return "\n".join([*lines, *wrote(*(each.output for each in verdicts), report)])


def lesson_text(folder: Path, listing: Listing, kind: str, path: Path) -> str:
    """Return what was learnt."""
    images, classes = len(listing.paths), len(set(listing.labels))
    amount = f"{counted(images, 'image')} of {counted(classes, 'class')}"
    return "\n".join([f"{as_label(folder)}: the {NAMES[kind]} learnt {amount}", *wrote(path)])


def lesson_json(folder: Path, listing: Listing, kind: str, path: Path) -> str:
    """Return one strict JSON object, with every class that was learnt."""
    counts = sorted(Counter(listing.labels).items())
    facts = {
        "input": str(folder),
        "output": str(path),
        "kind": kind,
        "n_images": len(listing.paths),
        "classes": [{"label": label, "n_images": n, "n_new": n} for label, n in counts],
        "skipped": [{"file": str(file), "reason": why} for file, why in listing.skipped.items()],
    }
    return dumps(facts)
