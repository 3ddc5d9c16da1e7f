"""Following white noise whose level changes in the course of a signal."""

from itertools import pairwise

import numpy as np

from apperceive.signals.noise_floor import noise_floor, spectra
from apperceive.support.checks import Array, Floats

_FRAME = 32
# A stretch lasts this share of the signal, within these many frames. A briefer burst is signal.
_BRIEFEST, _FEWEST_FRAMES, _MOST_FRAMES = 1 / 32, 8, 256
_SURE = 4.0  # Standard errors by which two stretches must differ to be measured apart.
_CHANGE = 1.25  # The least ratio of their levels that counts.
_WHITE = 0.5  # The share of the band that lies at the floor where the noise is plainly white.
_RANGE = 1e3  # The most by which the loudest level exceeds the quietest.


def changing_level(x: Array, usual: float) -> Floats | None:
    """Return the noise's standard deviation at each sample, or None if it is steady at `usual`.

    A floor can only read too high. So a stretch is believed if it is quieter than usual, and if
    it is louder only when most of its spectrum is flat.
    """
    edges = _edges(x)
    if len(edges) == 2 or usual == 0:
        return None
    floors = [noise_floor(x[start:stop]) for start, stop in pairwise(edges)]
    levels = np.array([floor.level or usual for floor in floors])
    white = np.array([floor.share_at(floor.power) > _WHITE for floor in floors])
    levels = np.where(white, levels, np.minimum(levels, usual))
    if not white.any() or levels[white].max() < _CHANGE * levels.min():
        return None
    return np.repeat(np.maximum(levels, levels.max() / _RANGE), np.diff(edges))


def _edges(x: Array) -> list[int]:
    """Return the bounds of stretches in which the middle of the spectrum holds still."""
    frames = x[: len(x) // _FRAME * _FRAME].reshape(-1, _FRAME)
    missing = np.isnan(frames)
    places = np.flatnonzero(missing.mean(axis=1) < 0.5)
    if missing.any():  # Closing up a frame's gaps leaves white noise white.
        frames, seen = frames[places], ~missing[places]
        order = np.argsort(~seen, axis=1, kind="stable")
        frames = np.take_along_axis(frames, order[:, : _FRAME // 2], axis=1)
    middles = np.median(spectra(frames), axis=1)
    places, middles = places[middles > 0], middles[middles > 0]
    least = int(np.clip(_BRIEFEST * len(middles), _FEWEST_FRAMES, _MOST_FRAMES))
    return [0, *(_FRAME * places[_changes(np.log(middles), least)]).tolist(), len(x)]


def _changes(values: Floats, least: int) -> list[int]:
    """Return where the mean of the values changes, at least `least` apart, by repeated halving."""
    if len(values) < 2 * least:
        return []
    scatter = np.sqrt(np.mean(np.diff(values) ** 2) / 2)
    sums, found, pending = np.concatenate([[0], np.cumsum(values)]), [], [(0, len(values))]
    while pending:
        start, stop = pending.pop()
        cuts = np.arange(start + least, stop - least + 1)
        if len(cuts) == 0:
            continue
        before, after = cuts - start, stop - cuts
        step = (sums[cuts] - sums[start]) / before - (sums[stop] - sums[cuts]) / after
        evidence = abs(step) * np.sqrt(before * after / (stop - start))
        if evidence.max() > _SURE * scatter:
            found.append(cut := int(cuts[evidence.argmax()]))
            pending += [(start, cut), (cut, stop)]
    return sorted(found)
