"""Explaining an image: the likeliest object takes its edges, and the rest are read again."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.spatial import KDTree

from apperceive.support.checks import Floats
from apperceive.vision.cortex import outlines
from apperceive.vision.cortex.bending import bend, rigid, warp_through
from apperceive.vision.cortex.edges import Points, free_within
from apperceive.vision.cortex.hypothesis import Hypothesis, Kind, assess
from apperceive.vision.cortex.library import Library
from apperceive.vision.cortex.priors import Prior, log_foreseen
from apperceive.vision.cortex.pyramid import SMALLEST, Level, build_pyramid
from apperceive.vision.cortex.search import Bias, Proposals, tiles
from apperceive.vision.cortex.templates import view
from apperceive.vision.images import Grey

_DECISIVE = 9.0  # Log odds past which no other kind of reading is tried.
_COPIES, _BENT, _WHOLE = 12, 3, 5  # Hypotheses of each kind, for a tile or a patch of ink.
_RIVAL = 0.25  # The share of its edges that a hypothesis must lose to count as a rival.
_LEAST_ELEMENTS = 12
_CALIBRATED_CLASSES = 63


@dataclass(frozen=True, eq=False)
class Reading:
    """The posterior over rival hypotheses about the same edges."""

    classes: Floats  # What these leave of 1 is the probability of no object.
    likely: dict[int, Hypothesis]  # The best hypothesis of each of the likeliest few classes.

    @property
    def hypothesis(self) -> Hypothesis:
        """The best hypothesis of the likeliest class."""
        return next(iter(self.likely.values()))


class Scene:
    """One image's edges, as they are explained one object after another."""

    def __init__(self, image: Grey, library: Library, prior: Prior) -> None:
        self.library, self.prior, self.shape = library, prior, image.shape
        self._expected = prior.expected
        self.levels = build_pyramid(image)
        examples = np.bincount(
            library.label[np.unique(library.templates.example, return_index=True)[1]]
        )
        crowd = math.log(max(library.n_classes / _CALIBRATED_CLASSES, 1))
        self._template_prior = (prior.classes - np.log(examples) - crowd)[library.label]
        self._bias = Bias((prior.classes - prior.classes.max())[library.label], prior.steering())

    def explain(self) -> list[Reading]:
        """Return the objects that are likelier than not, and last any doubtful reading of the rest."""
        found: list[Reading] = []
        while True:
            pool = {each: self.log_posterior(each) for each in self.hypotheses()}
            pool = {each: score for each, score in pool.items() if score > -500}
            count = len(found)
            while pool and (len(found) == count or max(pool.values()) > _DECISIVE):
                best = max(pool, key=pool.__getitem__)
                lengths = [level.edges.length.copy() for level in self.levels]
                self.claim(best)
                rivals = {
                    each: pool.pop(each)
                    for each in list(pool)
                    if each is best or _lost(each) > _RIVAL
                }
                reading = self._reading(rivals)
                if reading.classes.sum() < 0.5:
                    for level, length in zip(self.levels, lengths, strict=True):
                        level.edges.length[:] = length
                    return [*found, reading]
                found.append(reading)
                a, t = best.pose
                self._expected = [each for each in self._expected if abs(each.t - t) > 0.3 * abs(a) or abs(np.log(abs(each.a / a))) > 0.2]
            if len(found) == count:
                return found

    def log_posterior(self, hypothesis: Hypothesis) -> float:
        """Return the log odds of a hypothesis against no object, with all priors."""
        (a, t), label = hypothesis.pose, self.library.label
        prior = self._template_prior[hypothesis.template] + self.prior.at(np.complex64(t))
        foreseen = [
            log_foreseen(
                each, a, t, math.prod(self.shape), max(self.library.n_classes, _CALIBRATED_CLASSES)
            )
            for each in self._expected
            if label[each.template] == label[hypothesis.template]
        ]
        return float(hypothesis.log_odds + prior + np.logaddexp.reduce([0, *foreseen]))

    def hypotheses(self, enough: float = _DECISIVE) -> list[Hypothesis]:
        """Return readings of the unexplained edges, going on to dearer ones until one is `enough`."""
        found: list[Hypothesis] = []
        for batch in self._batches():
            batch = [each for each in batch if len(each.elements) >= _LEAST_ELEMENTS]
            found += batch
            if any(self.log_posterior(each) > enough for each in batch if each.kind == Kind.COPY):
                break
        return found

    def claim(self, hypothesis: Hypothesis) -> None:
        """Explain away a hypothesis's edges, on every level."""
        own = hypothesis.level
        if len(hypothesis.elements):
            at = own.to_image(own.edges.at[hypothesis.elements])
            for level in self.levels:
                strokes = (own.stroke * own.zoom + level.stroke * level.zoom) / 2
                reach = 1.2 * max(own.zoom, level.zoom) + strokes
                _erase(level, at, 0.1 if level is own else reach / level.zoom)
        if hypothesis.region is not None:
            for level in self.levels:
                region = level.from_image(own.to_image(hypothesis.region))
                ids = free_within(level.edges, region, 0)
                level.edges.length[ids[outlines.encloses(region, level.edges.at[ids])]] = 0
                _erase(level, level.to_image(region), abs(np.diff(region)).max())

    def _batches(self) -> Iterator[list[Hypothesis]]:
        """Yield copies from the coarsest level to the finest, and then other members."""
        search, copies = self.library.search, list(self._foreseen())
        for thorough in (False, True)[: 1 + search.prunes]:
            for _, group in groupby(self.levels[::-1], key=lambda level: level.zoom):
                start = len(copies) if thorough or _ != self.levels[-1].zoom else 0
                for level in group:
                    for tile in tiles(level):
                        proposals = search.propose(level, tile, self._bias, thorough=thorough)
                        copies += self._copies(level, proposals.take(slice(_COPIES)))
                yield copies[start:]
        yield [*self._wholes(), *self._bent(copies)]

    def _copies(self, level: Level, proposals: Proposals) -> list[Hypothesis]:
        pairs = zip(proposals.template, proposals.poses, strict=True)
        return [assess(self.library, level, template, rigid(pose)) for template, pose in pairs]

    def _foreseen(self) -> Iterator[Hypothesis]:
        """Yield the expected objects, each refined from starts around its predicted place."""
        ring = np.concatenate(
            [
                [0],
                np.exp(2j * np.pi * np.arange(6) / 6),
                2 * np.exp(2j * np.pi * np.arange(12) / 12),
            ]
        )
        for expectation in self._expected:
            for level in self._levels_for(abs(expectation.a)):
                centres = level.from_image(expectation.t + 0.8 * expectation.spread * ring)
                poses = np.stack([np.full(len(ring), expectation.a / level.zoom), centres], axis=1)
                template = np.full(len(ring), expectation.template)
                reaches = (2, 1.5, 1.2, 0.8, 0.6, 0.5)
                refined = self.library.search.refine(
                    level, template, poses, self._bias, 200, reaches
                )
                yield from self._copies(level, refined.take(slice(3)))

    def _bent(self, copies: list[Hypothesis]) -> Iterator[Hypothesis]:
        """Yield the likeliest copies again, with their parts free to give."""
        ranked = sorted(
            copies, key=lambda each: -each.beliefs.log_ratios[-1] - each.terms["corners"] * 50
        )
        taken: list[Hypothesis] = []
        for copy in ranked:
            (a, t) = copy.pose
            near = [each for each in taken if abs(each.pose[1] - t) < abs(a)]
            if len(near) < _BENT and all(each.template != copy.template for each in near):
                taken.append(copy)
                warp = bend(copy.level.edges, copy.source, copy.warp, settled=False)
                yield assess(self.library, copy.level, copy.template, warp, Kind.BENT)

    def _wholes(self) -> Iterator[Hypothesis]:
        """Yield the examples whose outlines fit each unexplained patch of ink."""
        library, finest = self.library, self.levels[0]
        bias = np.empty(library.entry.max() + 1)
        bias[library.entry] = self._bias.template
        for figure in self._figures:
            corners = figure.centre + np.array([-0.5, 0.5]) * complex(*figure.ink.shape[::-1])
            if len(free_within(finest.edges, corners, 2)) < 1.5 * figure.size:
                continue
            traced = outlines.trace(figure.ink)
            boundary = finest.to_image(figure.centre + figure.size * traced[-1].at)
            for match in outlines.match(library.outlines, traced, library.search.tilt, bias)[
                :_WHOLE
            ]:
                for level in self._levels_for(figure.size * finest.zoom):
                    region = level.from_image(boundary)
                    for template in np.flatnonzero(library.entry == match.entry):
                        warp = warp_through(library.outline_of(template), region[match.partners])
                        warp = bend(
                            level.edges,
                            view(library.templates, template, abs(warp.pose[0])),
                            warp,
                            settled=True,
                        )
                        yield assess(
                            library, level, template, warp, Kind.WHOLE, (region, match.costs)
                        )

    @cached_property
    def _figures(self) -> list[outlines.Figure]:
        return list(outlines.figures(self.levels[0].image, SMALLEST / self.levels[0].zoom))

    def _levels_for(self, size: float) -> list[Level]:
        """Return the finest levels on which an object of `size` pixels is not too large."""
        usable = [level for level in self.levels if len(level.sizes)]
        zoom = next(
            (level.zoom for level in usable if size < 170 * level.zoom), self.levels[-1].zoom
        )
        return [level for level in usable if level.zoom == zoom]

    def _reading(self, rivals: dict[Hypothesis, float]) -> Reading:
        scores = np.array(list(rivals.values()))
        labels = self.library.label[[each.template for each in rivals]]
        shares = np.exp(scores - np.logaddexp.reduce([0, *scores]))
        classes = np.bincount(labels, shares, self.library.n_classes)
        likely = np.argsort(-classes, kind="stable")[:4]
        likely = likely[classes[likely] >= 1e-3 * classes.max()]
        best = [np.argmax(np.where(labels == label, scores, -np.inf)) for label in likely]
        return Reading(classes, {int(labels[i]): list(rivals)[i] for i in best})


def _lost(hypothesis: Hypothesis) -> float:
    """Return the share of a hypothesis's elements that have been explained away."""
    left = hypothesis.level.edges.length[hypothesis.elements]
    return 1 - np.count_nonzero(left) / max(len(left), 1)


def _erase(level: Level, at: Points, reach: float) -> None:
    """Explain away the elements within `reach` of places in the image."""
    at = level.from_image(at)
    ids = free_within(level.edges, at, reach + 1)
    tree = KDTree(at[:, None].view(np.float32))
    distance, _ = tree.query(level.edges.at[ids, None].view(np.float32), distance_upper_bound=reach)
    level.edges.length[ids[np.isfinite(distance)]] = 0
