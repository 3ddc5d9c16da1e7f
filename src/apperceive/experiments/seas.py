"""The radar data of the experiments: simulated seas, or the recordings in a user's folder."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from apperceive import radar
from apperceive.radar.evaluation import TRAINING_SHARE
from apperceive.radar.reading import is_recording
from apperceive.radar.simulation import truth_beside
from apperceive.radar.truth import sightings_in
from apperceive.support.checks import Array
from apperceive.support.tasks_store import stamps

LEAST_PULSES = 20_000

# The target's power over the clutter's, in dB. The first two are as in Dartmouth files 30 and 40.
_SIMULATED = {"moderate": -3, "choppy": 11, "swell": 4, "low": 4}
_NUMBERS = (17, 18, 19, 25, 26, 30, 31, 40, 54, 280, 283, 310, 311, 320)
_BY_NUMBER = dict(zip(_NUMBERS, radar.DARTMOUTH, strict=True))
_ONE_BIN = re.compile(r"(f(\d+)_[hv]{2})_bin(\d+)\.npy", re.IGNORECASE)


@dataclass(frozen=True)
class Stare:
    """One recording, in which a target stays in one bin."""

    name: str
    target: int
    clutter: tuple[int, ...]
    files: tuple[Path, ...] = ()  # None for a simulated sea; several if each holds one bin.
    seed: int = 0

    def read(self) -> radar.Recording:
        """Return the samples, without DC or imbalance."""
        return _read(self, tuple(stamps(self.files)))

    def part(self, testing: bool) -> Array:
        """Return the first 69% of the pulses or the rest, as in Amiri's section 6.4.1."""
        samples = self.read().samples
        return np.split(samples, [round(TRAINING_SHARE * len(samples))])[testing]


@dataclass(frozen=True)
class Seas:
    """Recordings of one PRF, how to describe them, and the files that were of no use."""

    stares: tuple[Stare, ...]
    description: str
    prf: float = 1000.0
    skipped: tuple[str, ...] = ()

    @classmethod
    def simulated(cls, seed: int = 0) -> Self:
        """Return four kinds of sea, each with a float in the fifth of 14 bins."""
        stares = tuple(Stare(name, 4, (0, 1, *range(7, 14)), seed=seed) for name in _SIMULATED)
        return cls(stares, f"{len(stares)} simulated seas of 131 s, each with a bobbing float")

    @classmethod
    def in_folder(cls, folder: str | os.PathLike[str]) -> Self:
        """Return the recordings whose truth is built in or beside them, and note the others."""
        root, groups = Path(folder).absolute(), defaultdict(list)
        if not root.is_dir():
            raise ValueError(f"Expected a folder of IPIX recordings; {folder} is not a folder.")
        for file in sorted(root.iterdir()):
            if is_recording(file) and not file.name.lower().endswith("truth.csv"):
                one_bin = _ONE_BIN.fullmatch(file.name)
                groups[one_bin[1] if one_bin else file.name].append(file)
        stares, skipped, prf = [], [], 0.0
        for name, files in groups.items():
            try:
                stare = _located(name, files)
                if stare.read().rate != (prf := prf or stare.read().rate):
                    raise ValueError(f"its PRF is not the {prf:g} Hz of the others.")
                stares.append(stare)
            except ValueError as error:
                skipped.append(f"{name}: {error}")
        if not stares:
            raise ValueError(
                f"{folder} holds no recording with a known target. Expected Dartmouth files such "
                "as 19931107_135603_starea.cdf, or recordings with a .truth.csv beside each. "
                + " ".join(skipped[:3])
            )
        names = ", ".join(stare.name for stare in stares)
        return cls(tuple(stares), f"your recordings in {root.name} ({names})", prf, tuple(skipped))

    @property
    def files(self) -> list[Path]:
        """Every file that is read."""
        return [file for stare in self.stares for file in stare.files]

    @property
    def unlike_thesis(self) -> str:
        """Why numbers from these data cannot be set against the thesis's; empty if they can."""
        if not self.files:
            return "simulated seas, not the Dartmouth recordings"
        found = {row for stare in self.stares for row in sightings_in(radar.DARTMOUTH, stare.name)}
        if len(found) == len(self.stares) == len(radar.DARTMOUTH):
            return ""
        return "not the 14 whole Dartmouth recordings"

    def only(self, index: int) -> Self:
        """Return one of the recordings."""
        stare = self.stares[index]
        name = (
            f"your recording {stare.name}" if stare.files else f'the simulated sea "{stare.name}"'
        )
        return replace(self, stares=(stare,), description=name, skipped=())

    def excerpts(
        self, count: int, length: int, rng: np.random.Generator, *, testing: bool = False
    ) -> tuple[Array, Array, Array]:
        """Draw runs of pulses, from a target's bin and from clutter in turn.

        Returns the (count, length) samples in units of their sea's clutter, whether each holds the
        target, and a number for each recording's stretch of 4,000 pulses, to resample by.
        """
        samples, blocks = np.empty((count, length), complex), np.empty(count, int)
        is_target, seas = np.arange(count) % 2 == 0, np.arange(count) // 2 % len(self.stares)
        for number, stare in enumerate(self.stares):
            part, rows = stare.part(testing), np.flatnonzero(seas == number)
            starts = rng.integers(0, len(part) - length, len(rows))
            bins = np.where(is_target[rows], stare.target, rng.choice(stare.clutter, len(rows)))
            samples[rows] = part[starts[:, None] + np.arange(length), bins[:, None]]
            samples[rows] /= part[:, stare.clutter].std()
            blocks[rows] = starts // 4000 * len(self.stares) + number
        return samples, is_target, blocks


def _located(name: str, files: Sequence[Path]) -> Stare:
    """Return a recording with its target's bin and those of clutter alone."""
    parsed = [found for file in files if (found := _ONE_BIN.fullmatch(file.name))]
    if parsed:
        rows = [row for number, row in _BY_NUMBER.items() if number == int(parsed[0][2])]
    else:
        beside = truth_beside(files[0])
        rows = sightings_in(radar.read_truth(beside) if beside.is_file() else radar.DARTMOUTH, name)
    if not rows:
        raise ValueError("its truth is not known.")
    stare = Stare(name, 0, (), tuple(files))
    recording, row = stare.read(), rows[0]
    bins = [int(found[3]) - 1 for found in parsed] or list(range(recording.n_bins))
    clutter = tuple(k for k, at in enumerate(bins) if at not in (row.bin, *row.guard_bins))
    lasts = row.start <= 0 and row.end * recording.rate >= recording.n_pulses - 1
    if len(rows) > 1 or row.bin not in bins or not lasts or not clutter:
        raise ValueError("it needs one target that stays in one bin, and a bin of clutter.")
    if recording.n_pulses < LEAST_PULSES:
        raise ValueError(f"it has {recording.n_pulses:,} pulses; {LEAST_PULSES:,} are needed.")
    return replace(stare, target=bins.index(row.bin), clutter=clutter)


@lru_cache(maxsize=16)
def _read(stare: Stare, _stamps: object) -> radar.Recording:
    if not stare.files:
        target = radar.Target(stare.target, _SIMULATED[stare.name])
        rng = np.random.default_rng([stare.seed, list(_SIMULATED).index(stare.name)])
        whole = radar.simulate(stare.name, target, duration=131.072, n_bins=14, random_state=rng)
        recording = whole.recording
    elif _ONE_BIN.fullmatch(stare.files[0].name):
        columns = [radar.read_recording(file).samples for file in stare.files]
        recording = radar.Recording(np.hstack(columns), prf=1000)
    else:
        recording = radar.read_recording(stare.files[0])
    return replace(recording, samples=radar.correct(recording), name=stare.name)
