"""Proposing templates and poses, coarse to fine. Nothing here enters a belief."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from apperceive.support.checks import Floats, Indices
from apperceive.vision.cortex import scan
from apperceive.vision.cortex.align import Poses, align_on_field, align_on_pixels
from apperceive.vision.cortex.edges import Points, Values, frame_of
from apperceive.vision.cortex.pyramid import SMALLEST, Level
from apperceive.vision.cortex.templates import Templates

_TILE = 176  # Centres are sought in squares of this many pixels, each with its own shortlist.
_COARSE, _FINE, _FINER = 10, 16, 20  # Cells across an object; the last once they are 3 px wide.
_ANGLES_KEPT = 4  # For each template and size, after the coarse grid.
_PER_SIZE, _PER_TILE = 96, 80  # Poses kept after the fine grid, and after a first alignment.
_FURTHER_TRIES, _TRIES_AT_A_CUE = 80, 3
_SLACK = math.radians(7)  # Beyond the tilt that was asked for.
# As shares of an object's size: the least length and span of its seen contour, and how far beyond
# that its centre can lie.
_IN_VIEW, _PEEPING = (0.7, 0.45, 0.15), (0.3, 0.15, 0.45)
_PER_NAT = 5  # Points of a grid's score that one nat of prior is worth.


class Proposals(NamedTuple):
    """Templates with poses in a level's pixels, best first."""

    template: Indices
    poses: Poses
    fit: Floats

    def take(self, chosen: Indices | slice) -> "Proposals":
        """Return some of the proposals."""
        return Proposals._make(field[chosen] for field in self)


class Bias(NamedTuple):
    """The log priors that steer the search, each relative to its highest."""

    template: Floats
    place: Callable[[Points], Floats] | None
    tries: Indices  # For each template, the places to try at each size and angle.

    @classmethod
    def of(cls, template: Floats, place: Callable[[Points], Floats] | None) -> "Bias":
        """Spend more tries where a prior points: on favoured templates, and near a cued place."""
        weights = np.exp(template - template.max())
        shares = np.maximum(weights / weights.sum() - 1 / len(weights), 0)
        tries = (_FURTHER_TRIES * shares).astype(int) + (1 if place is None else _TRIES_AT_A_CUE)
        return cls(template - template.max(), place, tries)


class Tile(NamedTuple):
    """A square of centres, and the unexplained elements that objects there could reach."""

    low: complex
    high: complex
    ids: Indices
    beside: bool  # Whether an object has been found there, which could hide most of another.


@dataclass(frozen=True, eq=False)
class Search:
    """The search over one library of templates and one range of tilts."""

    templates: Templates
    tilt: float  # Radians either way.
    fine: scan.Probes
    finer: scan.Probes
    coarse: scan.Probes

    @classmethod
    def over(cls, templates: Templates, tilt: float) -> "Search":
        """Lay out the probes at angles at most 12° apart."""
        count = max(math.ceil(math.degrees(tilt) / 6 - 1e-9), 1)
        angles = tilt * ((2 * np.arange(count) + 1) / count - 1)
        pairs = np.array([angles[i : i + 2].mean() for i in range(0, count, 2)])
        fine, finer = (scan.lay_out(templates.probes, angles, cells) for cells in (_FINE, _FINER))
        return cls(templates, tilt, fine, finer, scan.lay_out(templates.probes, pairs, _COARSE))

    @property
    def prunes(self) -> bool:
        """Whether there are so many angles that a coarse grid first picks each template's best."""
        return len(self.fine.turns) > 2 * _ANGLES_KEPT

    def propose(self, level: Level, tile: Tile, bias: Bias, *, thorough: bool) -> Proposals:
        """Return distinct, refined poses whose centres lie in about `tile`."""
        normal = level.edges.normal[tile.ids]
        bins = np.angle(normal) * np.float32(scan.N_BINS / np.pi) + np.float32(2 * scan.N_BINS)
        found = [self._at_size(level, tile, bins, size, bias, thorough) for size in level.sizes]
        template = np.concatenate([each[0] for each in found])
        poses = np.concatenate([each[1] for each in found])
        rough = self.refine(level, template, poses, bias, 32, (1.2, 0.8, 0.6))
        rough = rough.take(slice(_PER_TILE))
        return self.refine(level, rough.template, rough.poses, bias, 200, (0.8, 0.5, 0.4, 0.4))

    def refine(
        self,
        level: Level,
        template: Indices,
        poses: Poses,
        bias: Bias,
        most: int,
        reaches: tuple[float, ...],
    ) -> Proposals:
        """Align poses with the edges; drop repeats and those out of range; sort by fit."""
        fit, system = np.empty(len(template)), np.zeros((4, 5))
        poses = poses.copy()
        align_on_pixels(
            level.edges, self.templates, template, poses, most, np.array(reaches), system, fit
        )
        fit += 2 * bias.template[template]
        if bias.place is not None:
            fit += 2 * bias.place(level.to_image(poses[:, 1]))
        allowed = np.flatnonzero(self.allows(level, poses) & np.isfinite(fit))
        order = allowed[np.argsort(-fit[allowed], kind="stable")]
        ranked = Proposals(template, poses, fit).take(order)
        return ranked.take(_distinct(ranked))

    def allows(self, level: Level, poses: Poses) -> np.ndarray:
        """Return which poses have a size and a tilt within range."""
        size = abs(poses[:, 0])
        big_enough = (size * level.zoom >= SMALLEST) & (size >= 0.75 * level.sizes[0])
        return (
            big_enough
            & (size < 1.5 * level.sizes[-1])
            & (abs(np.angle(poses[:, 0])) <= self.tilt + _SLACK)
        )

    def _at_size(
        self, level: Level, tile: Tile, bins: Values, size: float, bias: Bias, thorough: bool
    ) -> tuple[Indices, Poses]:
        box = _centres(level, tile, size)
        if box is None:
            return np.empty(0, np.int64), np.empty((0, 2), complex)

        def field_of(cells: int) -> scan.Field:
            field = scan.make_field(level.edges, bins, tile.ids, box, size, cells)
            if bias.place is not None:
                cost = -_PER_NAT * bias.place(level.to_image(scan.centres_of(field)))
                field.chance[:] = np.minimum(field.chance + cost, 255)
            return field

        n_angles = len(self.fine.turns)
        rows = np.arange(len(self.fine.steps))
        if self.prunes and not thorough:
            rows = self._likely_angles(field_of(_COARSE))
        grid = self.finer if size > 3 * _FINER else self.fine
        field, template = field_of(grid.cells), rows // n_angles
        scores = scan.best_scores(field, grid, rows) * self.templates.detail[template]
        scores += _PER_NAT * bias.template[template]
        rows = rows[np.argsort(-scores, kind="stable")[: _PER_SIZE + len(rows) // 50]]
        rows = np.repeat(rows, bias.tries[rows // n_angles])
        template, angle = np.divmod(rows, n_angles)
        centres = scan.best_centres(field, grid, rows)
        poses = np.stack([size * grid.turns[angle], centres], axis=1).astype(complex)
        probes, probe_bins = self.templates.probes[template], grid.steps[rows, 0]
        align_on_field(level.edges, field, probes, probe_bins, poses, np.zeros((4, 5)))
        return template, poses

    def _likely_angles(self, field: scan.Field) -> Indices:
        """Return the fine grid's rows for each template's best few angles on the coarse grid."""
        scores = scan.best_scores(field, self.coarse, np.arange(len(self.coarse.steps)))
        scores = scores.reshape(-1, len(self.coarse.turns))
        pairs = np.argsort(-scores, axis=1, kind="stable")[:, : _ANGLES_KEPT // 2]
        n_angles, template = len(self.fine.turns), np.arange(len(scores))[:, None]
        angle = np.minimum(2 * pairs + np.array([0, 1])[:, None, None], n_angles - 1)
        return np.unique(template * n_angles + angle)


def tiles(level: Level) -> Iterator[Tile]:
    """Cut a level into tiles, leaving out those with too little unexplained contour near them."""
    if not len(level.sizes):
        return
    edges, reach = level.edges, 0.8 * level.sizes[-1]
    ys, xs = (np.linspace(0, side, math.ceil(side / _TILE) + 1) for side in frame_of(edges))
    for top, bottom in pairwise(ys):
        band = np.flatnonzero(abs(edges.at.imag - (top + bottom) / 2) < (bottom - top) / 2 + reach)
        for left, right in pairwise(xs):
            near = band[abs(edges.at.real[band] - (left + right) / 2) < (right - left) / 2 + reach]
            if len(ids := near[edges.length[near] > 0]) > level.sizes[0]:
                yield Tile(complex(left, top), complex(right, bottom), ids, len(ids) < len(near))


def _centres(level: Level, tile: Tile, size: float) -> tuple[complex, complex] | None:
    """Return the corners of the box in which an object of `size` could be centred, if any."""
    at = level.edges.at[tile.ids].view(np.float32).reshape(-1, 2).T.copy()
    low, high = at.min(axis=1), at.max(axis=1)
    contour, span, slack = size * np.array(_PEEPING if tile.beside else _IN_VIEW)
    if len(tile.ids) < contour or math.dist(low, high) < span:
        return None
    low = np.maximum(low - slack, [tile.low.real, tile.low.imag])
    high = np.minimum(high + slack, [tile.high.real, tile.high.imag])
    return (complex(*low), complex(*high)) if (low <= high).all() else None


def _distinct(ranked: Proposals) -> Indices:
    """Return the first of each group of proposals with one template and nearly one pose."""
    a, t = ranked.poses.T
    key = ranked.template
    for part in (a.real, a.imag, 2 * t.real, 2 * t.imag):
        key = key * 4099 + np.rint(part / 4).astype(np.int64)
    return np.sort(np.unique(key, return_index=True)[1])
