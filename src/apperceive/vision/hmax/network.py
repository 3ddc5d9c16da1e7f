"""A Bayesian network of layers, and its feedforward pass (the thesis's section 4.4)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from apperceive.support.checks import check_count
from apperceive.vision.hmax._kernels import raise_floor
from apperceive.vision.hmax.architecture import Architecture
from apperceive.vision.hmax.gabor import Values, responses
from apperceive.vision.hmax.links import TREE, Invariant, Selective
from apperceive.vision.hmax.variants import Variant
from apperceive.vision.hmax.wiring import Grid, starts_of
from apperceive.vision.images import Grey

Link: TypeAlias = Selective | Invariant

_LEAST_LOG = -40  # No state is ruled out altogether, and products of two stay in range.
_SILENT = np.float32(1e12)  # An offset that leaves a message flat.


@dataclass(frozen=True)
class Sampling:
    """The thesis's approximations (sections 4.4.2 and 4.5.2.2). None keeps everything.

    Attributes
    ----------
    m_max
        A node multiplies only this many λ messages: those of highest variance.
    n_max
        A node listens only to this many parents: those whose beliefs have the highest variance.
    k_max
        A parent sends only this many of its likeliest states.
    """

    m_max: int | None = None
    n_max: int | None = None
    k_max: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                check_count(value, name)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The nodes of one layer in one pathway, as an array of (nodes, states)."""

    layer: str
    size: int | None  # The S2 size that the pathway starts from; S1 and C1 are shared.
    grids: Sequence[Grid]
    groups: int
    states: int = 1  # Of each group.
    below: "Sheet | None" = None
    links: Sequence[Link] = ()  # Their parents, in order, are the sheet's nodes.

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The number of nodes, and of each one's states."""
        return starts_of(self.grids)[-1], self.groups * self.states

    def rows(self) -> Iterator[tuple[Link, slice]]:
        """Yield each link with the nodes that are its parents."""
        start = 0
        for link in self.links:
            yield link, slice(start, start := start + len(link.children))

    def bands(self, values: Values) -> dict[int, Values]:
        """Return views of (nodes, n) values as maps of (rows, columns, n)."""
        starts = starts_of(self.grids)
        return {
            band: values[starts[band] : starts[band + 1]].reshape(*grid, -1)
            for band, grid in enumerate(self.grids)
            if min(grid)
        }

    def grouped(self, values: Values) -> Values:
        """Sum (nodes, states) values over the states of each group."""
        if self.states == 1:
            return values
        sums = values.reshape(-1, self.states) @ np.ones(self.states, np.float32)
        return sums.reshape(len(values), -1)

    def likelihood(
        self,
        evidence: Values,
        m_max: int | None = None,
        offsets: Sequence[Values] | None = None,
        boosts: Sequence[Values] | None = None,
    ) -> Values:
        """Return λ from the evidence of the sheet below. Without offsets, that is for a tree."""
        result = np.empty(self.shape, np.float32)
        for index, (link, rows) in enumerate(self.rows()):
            offset = offsets[index] if offsets else TREE
            if m_max is not None and m_max < link.children.shape[1]:
                order = np.argsort(-link.variances(evidence, offset), axis=1, kind="stable")
                offset = offset.copy() if offsets else np.zeros(order.shape, np.float32)
                np.put_along_axis(offset, order[:, m_max:], _SILENT, axis=1)
            logs = link.log_likelihood(evidence, offset)
            logs -= logs.max(axis=1, keepdims=True)
            logs *= link.gain * boosts[index] if boosts else link.gain
            np.exp(np.maximum(logs, _LEAST_LOG, out=logs), out=result[rows])
        return normalise(result)


def normalise(values: Values) -> Values:
    """Scale each row to sum to one, in place."""
    values *= 1 / (values @ np.ones((values.shape[1], 1), values.dtype))
    return values


@dataclass(frozen=True, eq=False)
class Network:
    """Sheets from the bottom up: each comes after the one below it."""

    architecture: Architecture
    variant: Variant
    frame: Grid
    floor: float  # V_min times the number of states.
    sheets: list[Sheet] = field(default_factory=list)

    def tops(self) -> list[Sheet]:
        """Return the top sheet of each pathway."""
        return [sheet for sheet in self.sheets if sheet.layer == self.sheets[-1].layer]

    def floored(self, values: Values) -> Values:
        """Return distributions with the floor of section 4.4.2."""
        out = np.empty_like(values)
        raise_floor(values, self.floor / values.shape[1], out)
        return out

    def evidence(self, sheet: Sheet, values: Values) -> Values:
        """Return what a sheet's λ messages are computed from."""
        return self.floored(sheet.grouped(values))

    def sense(self, image: Grey) -> Values:
        """Return λ(S1): the Gabor responses, scaled to sum to one over the orientations."""
        sizes, orientations = self.architecture.filter_sizes, self.architecture.orientations
        result = np.empty((len(sizes), image.size, orientations), np.float32)
        for band, response in zip(result, responses(image, sizes, orientations), strict=True):
            planes = response.reshape(orientations, -1)
            np.maximum(planes, self.variant.faintest, out=planes)
            planes += self.variant.contrast
            scale = 1 / planes.sum(axis=0)
            for k, plane in enumerate(planes):
                np.multiply(plane, scale, out=band[:, k])
        return result.reshape(-1, orientations)

    def select(self, sizes: int | Sequence[int] | None) -> list[Sheet]:
        """Return S1, C1 and the pathways of some S2 sizes; None is all."""
        known = self.architecture.s2.sizes
        wanted = known if sizes is None else np.ravel(sizes).tolist()
        if not wanted or not set(wanted) <= set(known):
            raise ValueError(f"sizes must be among the S2 sizes {known}; got {sizes!r}.")
        return [sheet for sheet in self.sheets if sheet.size in (None, *wanted)]

    def upward(
        self, image: Grey, sheets: Sequence[Sheet], sampling: Mapping[str, Sampling]
    ) -> dict[Sheet, Values]:
        """Return the λ of some sheets, as if every node had one parent."""
        likelihoods, evidence = {sheets[0]: self.sense(image)}, {}
        for sheet in sheets:
            if (below := sheet.below) is not None:
                if below not in evidence:
                    evidence[below] = self.evidence(below, likelihoods[below])
                likelihoods[sheet] = sheet.likelihood(evidence[below], sampling[sheet.layer].m_max)
        return likelihoods
