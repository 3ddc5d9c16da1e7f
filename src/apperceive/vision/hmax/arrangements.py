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
    found, most = [], -(-_PATCHES // n_images)
    for children in bands:
        count = min(len(children), max(_WINDOWS // (children.shape[1] * evidence.shape[1]), 16))
        windows = np.take(evidence, children[rng.permutation(len(children))[:count]], axis=0)
        windows = np.ascontiguousarray(windows.transpose(2, 0, 1))
        peaks = windows.max(axis=(1, 2), keepdims=True)
        strong = windows >= np.maximum(_THRESHOLD * peaks, 1.001 / evidence.shape[1])
        kept = strong.any(axis=2)
        groups, parents = np.nonzero(kept & (kept.cumsum(axis=1) <= most))
        found.append(Patches(groups, np.packbits(strong[groups, parents], axis=1)))
    return found


def cluster(
    patches: Sequence[Patches], shape: tuple[int, int, int], rng: np.random.Generator
) -> Values:
    """Return k-means templates of `shape`: (groups, states a group, slots).

    A group with too few different patches repeats its templates. The group's mean patch is added
    faintly, to rank the slots that a template leaves empty.
    """
    groups = np.concatenate([each.groups for each in patches])
    packed = np.concatenate([each.strong for each in patches])
    templates = 1e-6 * rng.random(shape, np.float32)
    for group in np.unique(groups):
        strong = np.unpackbits(packed[groups == group], axis=1)
        used = np.flatnonzero(strong.any(axis=0))
        points = strong[:, used].astype(np.float32)
        centres = points[rng.permutation(len(points))[: shape[1]]]
        if centres.size > 1:  # SciPy would take a single number for the count of clusters.
            centres, _ = kmeans(points, centres, thresh=1e-3)
        centres = centres[np.arange(shape[1]) % len(centres)]
        templates[group][:, used] += centres + 0.01 * points.mean(axis=0)
    return templates


def heaviest(templates: Values, count: int) -> Children:
    """Return the `count` slots of most weight in each template, in ascending order."""
    count = min(count, templates.shape[2])
    return np.sort(np.argpartition(-templates, count - 1)[..., :count]).astype(np.int32)
