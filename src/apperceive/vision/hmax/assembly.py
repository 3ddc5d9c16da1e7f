"""Building a network's sheets from an architecture and the weights that were learnt for it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from apperceive.support.checks import Array
from apperceive.vision.hmax.architecture import Architecture, Matching, Pooling
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.links import Invariant, Selective
from apperceive.vision.hmax.network import Network, Sheet
from apperceive.vision.hmax.wiring import matching_windows, pooling_windows


class Stage(NamedTuple):
    """One sheet above S1, before it has weights."""

    layer: str
    size: int | None  # Its pathway.
    table: Pooling | Matching | None  # None is the top layer.

    def key(self, *parts: object) -> str:
        """Return the name of some of its weights."""
        return "_".join(str(part) for part in (self.layer, self.size, *parts) if part is not None)


def pathway(architecture: Architecture, size: int) -> Iterator[Stage]:
    """Yield the stages from S2 to the top for one S2 size."""
    yield Stage("S2", size, Matching((size,), architecture.s2.prototypes))
    yield Stage("C2", size, architecture.c2)
    if architecture.s3:
        yield Stage("S3", size, architecture.s3)
        yield Stage("C3", size, architecture.c3)
    yield Stage("S4" if architecture.s3 else "S3", size, None)


def bottom(network: Network) -> Sheet:
    """Return S1."""
    grids = [network.frame] * len(network.architecture.filter_sizes)
    return Sheet("S1", None, grids, network.architecture.orientations)


def assemble(network: Network, weights: Mapping[str, Array]) -> Network:
    """Fill an empty network with its sheets."""
    architecture, sheets = network.architecture, network.sheets
    sheets.append(bottom(network))
    sheets.append(build(network, Stage("C1", None, architecture.c1), sheets[0], weights))
    for size in architecture.s2.sizes:
        for stage in pathway(architecture, size):
            below = sheets[1] if stage.layer == "S2" else sheets[-1]
            sheets.append(build(network, stage, below, weights))
    return network


def window_side(network: Network, stage: Stage, below: Sheet) -> int:
    """Return the side of a simple layer's windows, and refuse one that fits in no band."""
    side = int(stage.table.sizes[0]) if stage.table else network.architecture.top_size
    if side > (most := max(map(min, below.grids))):
        raise ValueError(
            f"{stage.layer} has windows of {side} nodes, but in a frame of {network.frame} the "
            f"largest map of {below.layer} has {most}. Use a larger frame or smaller windows."
        )
    return side


def build(network: Network, stage: Stage, below: Sheet, weights: Mapping[str, Array]) -> Sheet:
    """Return the sheet of one stage."""
    if isinstance(stage.table, Pooling):
        return _complex(network, stage, stage.table, below, weights)
    grids, children = matching_windows(below.grids, window_side(network, stage, below))
    prototypes, variant = weights[stage.key()], network.variant  # (states, slots, child groups)
    if prototypes.shape[1:] != (children.shape[1], below.groups):
        raise _misfit(stage)
    table = np.ascontiguousarray(prototypes.transpose(1, 2, 0), np.float32)
    if stage.table is None and variant.sharpness:
        contrasts, gain = _correlating(table, variant.sharpness)
        link = Selective(children, contrasts, table, gain)
    else:
        gain = variant.s2_children / len(table) if stage.table and variant.s2_children else 1.0
        link = Selective(children, table, table, gain, bounded=network.floor >= 0.01)
    return Sheet(stage.layer, stage.size, grids, len(prototypes), 1, below, [link])


def _misfit(stage: Stage) -> ValueError:
    return ValueError(f"The weights of {stage.layer} do not fit the architecture.")


def _correlating(table: Values, sharpness: float) -> tuple[Values, float]:
    """Return a table whose messages rank the states by their correlation with the evidence.

    Each column departs from flat by the same distance. The gain is set so that a training image
    has log odds of about `sharpness` against an uncorrelated state.
    """
    groups = table.shape[1]
    departures = table - table.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.sum(departures**2, axis=(0, 1)))
    departures /= np.maximum(norms, 1e-12)
    step = 0.5 / max(float(abs(departures).max()), 1e-12)
    return (1 + step * departures) / groups, sharpness / max(step * float(norms.mean()), 1e-6)


def _complex(
    network: Network, stage: Stage, pooling: Pooling, below: Sheet, weights: Mapping[str, Array]
) -> Sheet:
    bands, variant, links = pooling_windows(below.grids, pooling), network.variant, []
    for band, (_, children) in enumerate(bands):
        if not len(children):
            continue
        slots, feedback = (
            np.ascontiguousarray(weights[stage.key(band, way)], np.int32) for way in ("up", "down")
        )
        for each in (slots, feedback):
            shaped = each.ndim == 3 and each.shape[:2] == (below.groups, pooling.states)
            if not (shaped and each.min() >= 0 and each.max() < children.shape[1]):
                raise _misfit(stage)
        links.append(Invariant(children, slots, feedback, variant.peak and stage.layer != "C1"))
    grids = [grid for grid, _ in bands]
    return Sheet(stage.layer, stage.size, grids, below.groups, pooling.states, below, links)
