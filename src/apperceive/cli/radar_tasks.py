"""What `radar detect` and `radar evaluate` do with each file, as tasks."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apperceive import radar
from apperceive.cli import radar_train
from apperceive.cli.batch import Batch
from apperceive.cli.radar_files import Reader, clutter_of
from apperceive.radar.detection import as_detector
from apperceive.radar.evaluation import Trial, run_trial
from apperceive.reports import radar_summary
from apperceive.support.tasks import Task

_BYTES_AT_ONCE = 2**29  # Of files that are open together. Larger ones share the cores by bins.
_reading = threading.Lock()  # A reader sets filters for warnings, which all threads share.


@dataclass(frozen=True)
class Method:
    """A detector by its name and memory, or by its model file."""

    source: str | Path
    memory: float

    def build(self, n_jobs: int | None = None) -> radar.Detector:
        """Return the detector."""
        if isinstance(self.source, Path):
            return radar_train.open_detector(self.source, n_jobs)
        return as_detector(self.source, self.memory, n_jobs)


def over_files(
    batch: Batch,
    function: Callable[..., Any],
    paths: Sequence[Path],
    methods: Sequence[Method],
    **arguments: Any,
) -> list[Any]:
    """Call one of the functions below on each file, and return the good files' results."""
    models = [each.source for each in methods if isinstance(each.source, Path)]
    placed = [
        Method(batch.folder / each.source, each.memory) if each.source in models else each
        for each in methods
    ]
    tasks, largest = [], 1
    for path in paths:
        parts = [path, *(path.parent / f"{path.stem}.sigmf-{part}" for part in ("meta", "data"))]
        largest = max(largest, sum(part.stat().st_size for part in parts if part.is_file()))
        given = arguments | {"path": path, "folder": batch.folder, "methods": placed}
        tasks.append(Task(str(path), function, given, reads=[*parts, *models]))
    batch.n_at_once = min(batch.n_cores, max(_BYTES_AT_ONCE // largest, 1))
    return batch.each(tasks, "Reading and scoring")


def _open(read: Reader, path: Path) -> radar.Recording:
    with _reading:
        return read(path)


def detect(
    path: Path,
    folder: Path,
    methods: Sequence[Method],
    read: Reader,
    pfa: float,
    clutter: radar.Recording | None,
    drawn: bool,
    n_jobs: int,
) -> tuple[radar_summary.Facts, Any]:
    """Return what was found in a file, and its section of the report if that is wanted."""
    recording, detector = _open(read, folder / path), methods[0].build(n_jobs)
    found = radar.detect(recording, pfa=pfa, method=detector, reference=clutter)
    facts = radar_summary.findings(path, recording, found, detector.name, pfa)
    if not drawn:
        return facts, None
    from apperceive.reports.radar import detection_section

    return facts, detection_section(recording, found, facts)


def score(
    path: Path,
    folder: Path,
    methods: Sequence[Method],
    read: Reader,
    truth: Sequence[radar.Sighting],
    pfa: float,
    split: str,
    seed: int,
    n_jobs: int,
) -> list[Trial]:
    """Return each method's trial on a file."""
    recording = _open(read, folder / path)
    return [run_trial(recording, truth, each.build(n_jobs), pfa, split, seed) for each in methods]


def inject(
    path: Path,
    folder: Path,
    methods: Sequence[Method],
    read: Reader,
    truth: Sequence[radar.Sighting],
    pfa: float,
    seed: int,
    n_jobs: int,
) -> tuple[str, Sequence[radar.Sensitivity]]:
    """Return a file's name, and each method's sensitivity to the same targets in its clutter."""
    clutter = clutter_of(_open(read, folder / path), truth)
    return clutter.name, [
        radar.measure_sensitivity(clutter, None, pfa, method=each.build(n_jobs), random_state=seed)
        for each in methods
    ]
