"""Whole simulated recordings, with their truth."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from apperceive.radar.recording import Recording, check_carrier
from apperceive.radar.seas import SEAS, X_BAND, Sea, sea_clutter
from apperceive.radar.targets import Target, target_echo
from apperceive.radar.truth import Sighting, write_truth
from apperceive.support.checks import Seed, as_generator, check_choice, check_count, check_positive
from apperceive.support.outputs import check_output
from apperceive.support.signal_files import write_array
from apperceive.support.signal_files.limits import MAX_VALUES

SCENE_SUFFIXES = (".npz", ".mat", ".npy")
_NEAREST, _BIN_LENGTH = 2500.0, 15.0  # metres
_FAINTEST = 1e-5  # Spill of less than this share of the clutter's power needs no guard.


@dataclass(frozen=True, eq=False)
class Scene:
    """A simulated recording, and where its targets are."""

    recording: Recording
    truth: tuple[Sighting, ...]

    def save(
        self, path: str | os.PathLike[str], truth_path: str | os.PathLike[str] | None = None
    ) -> Path:
        """Write a .npz, .mat or .npy file and its truth, whose path is returned.

        The truth of "scene.npz" goes to "scene.truth.csv" by default. A .npy holds only samples.
        """
        path, kept = Path(path), self.recording
        check_output(path, SCENE_SUFFIXES)
        truth_path = Path(truth_path or truth_beside(path))
        check_output(truth_path, (".csv",))
        write_array(
            path, kept.samples, "iq", prf=kept.prf, carrier=kept.carrier, ranges=kept.ranges
        )
        write_truth(truth_path, [replace(row, file=path.name) for row in self.truth])
        return truth_path


def truth_beside(path: Path) -> Path:
    """Return the usual place of a recording's truth."""
    return path.with_suffix(".truth.csv")


def simulate(
    sea: str | Sea = "moderate",
    targets: Target | Sequence[Target] = (),
    *,
    duration: float = 60.0,
    n_bins: int = 14,
    prf: float = 1000.0,
    carrier: float = X_BAND,
    name: str = "scene",
    random_state: Seed = 0,
) -> Scene:
    """Simulate a staring radar's recording of the sea.

    Parameters
    ----------
    sea : str or Sea
        A key of `SEAS`, "random", or a sea of your own.
    targets : Target or sequence of Target
        None by default. The clutter does not depend on them.
    duration : float
        In seconds.
    n_bins : int
        Range bins, 15 m apart.
    prf, carrier : float
        In Hz. The sea's Doppler grows with the carrier.
    name : str
        What the recording and its truth are called.
    random_state : int, Generator or None
    """
    rng, n_bins = as_generator(random_state), check_count(n_bins, "n_bins")
    n_pulses = round(check_positive(duration, "duration") * check_positive(prf, "prf"))
    check_carrier(carrier)
    if n_pulses < 2 or max(n_pulses, 50 * duration) * max(n_bins, 10) > MAX_VALUES:
        raise ValueError(
            f"A scene must have from 2 to {MAX_VALUES // max(n_bins, 10):,} pulses of {n_bins} "
            f"bins; got {n_pulses:,} in {duration:g} s. Change the duration, the PRF or the bins."
        )
    if not isinstance(sea, Sea):
        is_random = check_choice(sea, "sea", [*SEAS, "random"]) == "random"
        sea = Sea.random(rng) if is_random else SEAS[sea]
    targets = [targets] if isinstance(targets, Target) else targets
    for target in targets:
        if target.bin > n_bins - 1 or target.start >= duration:
            raise ValueError(
                f"A target must start in bins 0 to {n_bins - 1} and before {duration:g} s; got bin "
                f"{target.bin:g} at {target.start:g} s."
            )
    samples, truth = sea_clutter(sea, n_pulses, n_bins, prf, carrier, rng), []
    for target in targets:
        samples += target_echo(target, n_pulses, n_bins, prf, carrier, rng)
        truth += _sightings(target, name, n_pulses, n_bins, prf)
    ranges = _NEAREST + _BIN_LENGTH * np.arange(n_bins)
    recording = Recording(samples, prf, carrier, ranges, name=name)
    return Scene(recording, tuple(truth) or (Sighting(name, None),))


def _sightings(target: Target, name: str, n_pulses: int, n_bins: int, prf: float) -> list[Sighting]:
    """Return a row for each bin that the target passes through."""
    position = target.position(np.arange(n_pulses) / prf)
    nearest = np.nan_to_num(np.floor(position + 0.5), nan=-np.inf).clip(-1, n_bins).astype(int)
    edges = [0, *(np.flatnonzero(np.diff(nearest)) + 1).tolist(), n_pulses]
    rows = []
    for start, end in itertools.pairwise(edges):
        if 0 <= (at := int(nearest[start])) < n_bins:
            distances = position[[start, end - 1], None] - np.arange(n_bins)
            shows = target.gain(distances).max(axis=0) * 10 ** (target.scr_db / 10) > _FAINTEST
            guards = tuple(k for k in np.flatnonzero(shows).tolist() if k != at)
            rows.append(Sighting(name, at, start / prf, end / prf, guards))
    return rows
