"""Choosing prototypes among the patches of a complex layer (the thesis's section 4.3.3)."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from apperceive.vision.hmax.gabor import Values

METHODS = ("random", "minimum-distance")

_CANDIDATES = 12  # The patches drawn for each prototype that the minimum distance picks.
_MOST_VALUES = 2**25  # Of all candidates together.
_LOWERING = 0.9


def choose_prototypes(
    maps: Sequence[Values], size: int, count: int, method: str, rng: np.random.Generator
) -> Values:
    """Return (count, size, size, features) patches of maps that are (rows, columns, features)."""
    maps = [each for each in maps if min(each.shape[:2]) >= size]
    if method == "random":
        return _draw(maps, size, count, rng)
    affordable = _MOST_VALUES // (size**2 * maps[0].shape[2])
    candidates = _draw(maps, size, max(count, min(_CANDIDATES * count, affordable)), rng)
    return candidates[far_apart(candidates.reshape(len(candidates), -1), count)]


def _draw(maps: Sequence[Values], size: int, count: int, rng: np.random.Generator) -> Values:
    """Draw patches at random, among those whose middle is not blank if there are any."""
    places = []
    for each in maps:
        rows, columns = (side - size + 1 for side in each.shape[:2])
        middles = each[size // 2 :, size // 2 :][:rows, :columns]
        places.append(np.ptp(middles, axis=2).ravel() > 1e-3 * each.max() + 1e-5)
    starts = np.cumsum([0, *map(len, places)])
    usable = np.concatenate(places)
    pool = np.flatnonzero(usable | ~usable.any())
    drawn = rng.choice(pool, count, replace=count > len(pool))
    owners = np.searchsorted(starts, drawn, "right") - 1
    patches = np.empty((count, size, size, maps[0].shape[2]), np.float32)
    for owner in np.unique(owners):
        windows = sliding_window_view(maps[owner], patches.shape[1:])[:, :, 0]
        rows, columns = np.divmod(drawn[owners == owner] - starts[owner], windows.shape[1])
        patches[owners == owner] = windows[rows, columns]
    return patches


def far_apart(candidates: Values, count: int) -> list[int]:
    """Take each candidate in turn that is at least D from all taken, lowering D after each pass."""
    candidates = candidates - candidates.mean(axis=0)
    energies = np.einsum("ij,ij->i", candidates, candidates)
    nearest, least, place = np.full(len(candidates), np.inf), 4 * float(energies.max()), 0
    taken: list[int] = []
    while len(taken) < count:
        if not len(far := np.flatnonzero(nearest[place:] >= least)):
            least, place = min(_LOWERING**2 * least, nearest.max()), 0
            continue
        taken.append(place := place + int(far[0]))
        distances = energies + energies[place] - 2 * (candidates @ candidates[place])
        np.minimum(nearest, distances.clip(0), out=nearest)
        nearest[place] = -1
    return taken
