"""Learning a complex layer: the commonest arrangements of each feature (sections 4.3.2, 4.3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans

from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.wiring import Children

_THRESHOLD = 0.9  # T_min, as a share of a feature's strongest response in an image.
_PATCHES = 1500  # About the most patches that are clustered for a group.
_WINDOWS = 2**19  # About the most values that are looked at in an image's band.


@dataclass(frozen=True, eq=False)
class Patches:
    """Some windows of one image in one band."""

    groups: NDArray[np.intp]  # The feature of each patch.
    strong: NDArray[np.uint8]  # (patches, slots), packed: where the feature passes T_min.


def strong_patches(
    evidence: Values, bands: Sequence[Children], n_images: int, rng: np.random.Generator
) -> list[Patches]:
    """Return, for each band, windows in which a feature comes near its strongest in the band."""
    found, most, n_groups = [], -(-_PATCHES // n_images), evidence.shape[1]
    for children in bands:
        n_slots = children.shape[1]
        count = min(len(children), max(_WINDOWS // (n_slots * n_groups), 16))
        drawn = children[rng.permutation(len(children))[:count]]
        windows = evidence.take(drawn, axis=0).reshape(count, -1)  # Long rows are quick to scan.
        peaks = windows.max(axis=0).reshape(n_slots, n_groups).max(axis=0)
        least = np.tile(np.maximum(_THRESHOLD * peaks, 1.001 / n_groups), n_slots)
        strong = np.zeros((n_groups, count, n_slots), bool)
        parents, slots, groups = np.unravel_index(
            np.flatnonzero(windows >= least), (count, n_slots, n_groups)
        )
        strong[groups, parents, slots] = True
        kept = strong.any(axis=2)
        groups, parents = np.nonzero(kept & (kept.cumsum(axis=1) <= most))
        found.append(Patches(groups, np.packbits(strong[groups, parents], axis=1)))
    return found


def heaviest_slots(
    patches: Sequence[Patches], shape: tuple[int, int, int], count: int, rng: np.random.Generator
) -> Children:
    """Return the `count` slots of most weight in each k-means template, from the heaviest down.

    `shape` is (groups, states a group, slots). Slots that no patch uses are taken at random.
    """
    groups = np.concatenate([each.groups for each in patches])
    packed = np.concatenate([each.strong for each in patches])
    n_groups, n_states, n_slots = shape
    ranked = np.empty((n_groups, n_states, min(count, n_slots)), np.int32)
    for group in range(n_groups):
        strong = np.unpackbits(packed[groups == group], axis=1, count=n_slots)
        used = np.flatnonzero(strong.any(axis=0))
        spare = rng.choice(n_slots, min(n_states * count, n_slots), replace=False)
        slots = np.union1d(used, spare)
        weights = 1e-6 * rng.random((n_states, len(slots)))
        if len(used):
            points = strong[:, used].astype(np.float32)
            weights[:, slots.searchsorted(used)] += _templates(points, n_states, rng)
        ranked[group] = slots[np.argsort(-weights)[:, :count]]
    return ranked


def _templates(points: Values, count: int, rng: np.random.Generator) -> Values:
    """Return k-means centres, repeated if too few points differ.

    The mean point is added faintly, to rank the slots that a centre leaves empty.
    """
    centres = points[rng.permutation(len(points))[:count]]
    if len(points) > count and centres.size > 1:  # SciPy takes one number for a count of clusters.
        centres, _ = kmeans(points, centres, thresh=1e-3)
    return centres[np.arange(count) % len(centres)] + 0.01 * points.mean(axis=0)
