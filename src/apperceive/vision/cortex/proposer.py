"""Gathering hypotheses about the edges that are still unexplained, the cheapest kinds first."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from apperceive.vision.cortex import elastic
from apperceive.vision.cortex.bending import bend, rigid, warp_through
from apperceive.vision.cortex.claims import Claims
from apperceive.vision.cortex.edges import explained_share, free_within
from apperceive.vision.cortex.hypothesis import Hypothesis, Kind, assess
from apperceive.vision.cortex.library import Library
from apperceive.vision.cortex.patches import Figure, figures
from apperceive.vision.cortex.priors import Expectation, Prior
from apperceive.vision.cortex.pyramid import SMALLEST, Level
from apperceive.vision.cortex.search import Bias, Proposals, Tile, tiles
from apperceive.vision.cortex.templates import view
from apperceive.vision.cortex.terms import outline_terms

_COPIES, _BENT = 10, 3  # Hypotheses of each kind for one tile.
_TOUCHED = 0.25  # The share of a patch's outline past which it belongs to an object found already.

# Starts around an expected place, in its deviations.
_RINGS = np.concatenate(
    [0.8 * r * np.exp(2j * np.pi * np.arange(n) / n) for r, n in enumerate((1, 6, 12))]
)


class Proposer:
    """Proposes hypotheses for one image. Work on edges that have not changed is done once."""

    def __init__(self, library: Library, claims: Claims, prior: Prior) -> None:
        self._library, self._claims, self._levels = library, claims, claims.levels
        self._bias = Bias.of(prior.classes[library.label], prior.steering())
        self._assess = partial(assess, library, claims)
        self._done: dict[Hashable, list[Hypothesis]] = {}
        self._shortlists: dict[Hashable, list[Hypothesis]] = {}

    def batches(self, expected: Sequence[Expectation]) -> Iterator[list[Hypothesis]]:
        """Yield copies from the coarsest level to the finest, and last other members."""
        batch = [each for expectation in expected for each in self._foreseen(expectation)]
        copies: dict[tuple[Level, complex, int], list[Hypothesis]] = {}
        for thorough in (False, True)[: 1 + self._library.search.prunes]:
            for _, group in groupby(self._levels[::-1], key=lambda level: level.zoom):
                for level in group:
                    for tile in tiles(level):
                        key = (level, tile.low, len(tile.ids))
                        copies[key] = self._once(
                            (key, thorough), partial(self._search, level, tile, thorough)
                        )
                        batch += copies[key]
                yield batch
                batch = []
        for key, found in copies.items():
            batch += self._once((key, Kind.BENT), partial(self._bent, found))
        finest = self._levels[0].edges
        for number, figure in enumerate(self._figures):
            corners = figure.centre + np.array([-0.5, 0.5]) * complex(*figure.ink.shape[::-1])
            if (count := len(free_within(finest, corners, 2))) > 1.5 * figure.size:
                batch += self._once((number, count), partial(self._wholes, figure))
        yield batch

    def _once(self, key: Hashable, work: Callable[[], Iterable[Hypothesis]]) -> list[Hypothesis]:
        if key not in self._done:
            self._done[key] = list(work())
        return self._done[key]

    def _copies(self, level: Level, proposals: Proposals, count: int) -> Iterator[Hypothesis]:
        for template, pose in zip(proposals.template[:count], proposals.poses, strict=False):
            yield self._assess(level, template, rigid(pose))

    def _search(self, level: Level, tile: Tile, thorough: bool) -> list[Hypothesis]:
        """Return a tile's copies. Edges that none of them needed do not change its shortlist."""
        found = self._shortlists.get(key := (level, tile.low, thorough))
        if found and not any(each.is_spent for each in found):
            return [self._assess(level, each.template, each.warp) for each in found]
        proposals = self._library.search.propose(level, tile, self._bias, thorough=thorough)
        self._shortlists[key] = list(self._copies(level, proposals, _COPIES))
        return self._shortlists[key]

    def _foreseen(self, expectation: Expectation) -> Iterator[Hypothesis]:
        """Yield an expected object, refined from starts around its predicted place."""
        for level in self._levels_for(abs(expectation.a)):
            centres = level.from_image(expectation.t + expectation.spread * _RINGS)
            poses = np.stack([np.full(len(centres), expectation.a / level.zoom), centres], axis=1)
            template, reaches = (
                np.full(len(centres), expectation.template),
                (2, 1.5, 1.2, 0.8, 0.6, 0.5),
            )
            refined = self._library.search.refine(level, template, poses, self._bias, 200, reaches)
            yield from self._copies(level, refined, 3)

    def _bent(self, copies: list[Hypothesis]) -> Iterator[Hypothesis]:
        """Yield again the copies that fit best at the lowest precision, with parts that give."""
        ranked = sorted(
            copies, key=lambda each: each.beliefs.log_ratios[-1] + 50 * each.terms["corners"] ** 2
        )
        best = {each.template: each for each in ranked}
        for copy in [each for each in ranked if best[each.template] is each][-_BENT:]:
            warp = bend(copy.level.edges, copy.source, copy.warp, settled=False)
            if abs(warp.pose[0]) * copy.level.zoom >= SMALLEST:
                yield self._assess(copy.level, copy.template, warp, Kind.BENT)

    def _wholes(self, figure: Figure) -> Iterator[Hypothesis]:
        """Yield the examples whose outlines fit that of a patch of ink."""
        library, finest = self._library, self._levels[0]
        traced = figure.outline
        boundary = figure.centre + figure.size * traced[-1].at
        if explained_share(finest.edges, boundary) > _TOUCHED:
            return
        bias = np.empty(library.entry.max() + 1)
        bias[library.entry] = self._bias.template
        for match in elastic.match(library.outlines, traced, library.search.tilt, bias):
            for level in self._levels_for(figure.size * finest.zoom):
                region = level.from_image(finest.to_image(boundary))
                for template in np.flatnonzero(library.entry == match.entry).tolist():
                    warp = warp_through(library.outline_of(template), region[match.partners])
                    tokens = view(library.templates, template, abs(warp.pose[0]))
                    warp = bend(level.edges, tokens, warp, settled=True)
                    yield self._assess(
                        level, template, warp, Kind.WHOLE, (region, outline_terms(figure, match))
                    )

    @cached_property
    def _figures(self) -> list[Figure]:
        return list(figures(self._levels[0].image, SMALLEST / self._levels[0].zoom))

    def _levels_for(self, size: float) -> list[Level]:
        """Return the finest levels on which an object of `size` pixels is not too large."""
        usable = [level for level in self._levels if len(level.sizes)]
        zoom = next(
            (level.zoom for level in usable if size < 170 * level.zoom), self._levels[-1].zoom
        )
        return [level for level in usable if level.zoom == zoom]
