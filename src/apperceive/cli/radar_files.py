"""The files that the `radar` commands are given."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from apperceive.radar import DARTMOUTH, Recording, Sighting, read_recording, read_truth
from apperceive.radar.evaluation import truth_of
from apperceive.radar.reading import is_recording
from apperceive.radar.simulation import truth_beside
from apperceive.radar.truth import sightings_in
from apperceive.support.model_file import read_model
from apperceive.support.outputs import check_output


@dataclass(frozen=True)
class Reader:
    """The options of `read_recording`."""

    prf: float | None
    carrier: float | None
    polarization: str | None
    variable: str | None
    iq: bool
    decimal: str | None
    member: str | None
    columns: str | None

    def __call__(self, path: Path) -> Recording:
        """Read a file with these options."""
        return read_recording(path, **asdict(self))


def find_recordings(
    paths: Sequence[Path], *others: Path | None, outputs: Sequence[Path | None] = ()
) -> list[Path]:
    """Return `paths` with each folder replaced by its recordings.

    The command's `others` inputs are left out, and so is an earlier result among its `outputs`.
    An output that would replace an input, or a file that belongs with one, is refused.
    """
    inputs, written = list(filter(None, others)), list(filter(None, outputs))
    aside = {path.resolve() for path in [*inputs, *filter(_is_result, written)]}
    found: list[Path] = []
    for path in paths:
        inside = [
            file
            for file in (sorted(path.iterdir()) if path.is_dir() else ())
            if is_recording(file)
            and not file.name.lower().endswith("truth.csv")
            and file.resolve() not in aside
        ]
        if path.is_dir() and not inside:
            raise ValueError(f"The folder {path} holds no recordings.")
        found += inside or [path]
    for path in filter(Path.is_file, found):
        inputs += [path, truth_beside(path), path.with_suffix(".sigmf-data")]
    for output in written:
        check_output(output, [output.suffix.lower()], *inputs)
    return found


def _is_result(path: Path) -> bool:
    """Tell whether a file holds tracks or a model, and so is no recording."""
    try:
        if path.suffix.lower() == ".csv":
            with path.open("rb") as file:
                return re.match(rb"\W*file\W+track\W", file.read(32)) is not None
        read_model(path)
    except (OSError, ValueError):
        return False
    return True


def gather_truth(paths: Sequence[Path], truth: Path | None) -> list[Sighting]:
    """Return each recording's rows from `truth`, else from the file beside it, else built in."""
    given = read_truth(truth) if truth else ()
    rows: list[Sighting] = []
    for path in paths:
        if not sightings_in([*given, *rows], path.name) and truth_beside(path).is_file():
            rows += sightings_in(read_truth(truth_beside(path)), path.name)
    rows += given
    return rows + [row for row in DARTMOUTH if not sightings_in(rows, row.file)]


def with_truth(paths: Sequence[Path], truth: Sequence[Sighting]) -> list[Path]:
    """Return the paths that the truth speaks of, and warn of the rest; refuse if there are none."""
    known = [path for path in paths if sightings_in(truth, path.name)]
    if not known and paths[0].is_file():
        truth_of(paths[0].name, truth)
    if known and (unknown := [path.name for path in paths if path not in known]):
        warnings.warn(f"Left out, for want of truth: {', '.join(unknown)}.", stacklevel=2)
    return known or list(paths)


def clutter_of(recording: Recording, truth: Sequence[Sighting]) -> Recording:
    """Return the first and the last of the bins that no target touches."""
    touched = {k for row in sightings_in(truth, recording.name) for k in (row.bin, *row.guard_bins)}
    clean = [k for k in range(recording.n_bins) if k not in touched]
    if not clean:
        raise ValueError(f"{recording.name} has no bin of clutter alone to add targets to.")
    return recording.select(bins=sorted({clean[0], clean[-1]}))
