"""Explaining an image: the likeliest object takes its edges, and the rest are read again."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from apperceive.support.checks import Floats
from apperceive.vision.cortex.claims import Claims
from apperceive.vision.cortex.hypothesis import Hypothesis, Kind
from apperceive.vision.cortex.library import Library
from apperceive.vision.cortex.priors import Prior, log_foreseen
from apperceive.vision.cortex.proposer import Proposer
from apperceive.vision.cortex.pyramid import build_pyramid
from apperceive.vision.cortex.strokes import far_side
from apperceive.vision.figure import without_frame
from apperceive.vision.images import Grey

_ENOUGH = 6.0  # Log odds past which no other kind of reading is tried.
# Log odds past which a further object is taken without reading the image again: if it is far from
# those just taken, and if it is near one.
_LIKELY, _DECISIVE = 3.0, 9.0
_LEAST_ELEMENTS = 12
_FITTED_CLASSES, _FITTED_PIXELS = 63, 160 * 160  # More of either spreads the prior more thinly.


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
        self.library, self.prior, self.levels = library, prior, build_pyramid(without_frame(image))
        self._claims, self._expected = Claims(self.levels), prior.expected
        self._proposer = Proposer(library, self._claims, prior)
        n_classes = max(len(prior.classes), _FITTED_CLASSES)
        self._class_prior = prior.classes - np.log(library.n_examples * n_classes / _FITTED_CLASSES)
        self._choices = n_classes * image.size

    def explain(self) -> list[Reading]:
        """Return the objects that are likelier than not, and last any doubtful reading."""
        found: list[Reading] = []
        while pool := self.hypotheses():
            for reading in self._take_from(pool):
                found.append(reading)
                if reading.classes.sum() < 0.5:
                    return found
        return found

    def _take_from(self, pool: dict[Hypothesis, float]) -> Iterator[Reading]:
        """Claim the best hypothesis, and those others that reading again would not change."""
        ranked = sorted(pool, key=pool.__getitem__, reverse=True)
        a, t = np.array([each.pose for each in ranked]).T
        least = _LIKELY if pool[ranked[0]] > _ENOUGH else 0  # Else every kind has been tried.
        near = np.zeros(len(ranked), bool)
        for number, best in enumerate(ranked):
            if best not in pool or (
                near.any() and pool[best] < (_DECISIVE if near[number] else least)
            ):
                continue
            apart = abs(t - t[number]) / (abs(a) + abs(a[number]))
            around = [ranked[i] for i in np.flatnonzero(apart < 1) if ranked[i] in pool]
            if 0 < pool[best] < _DECISIVE and _in_parts(best, around, pool) > pool[best]:
                del pool[best]
                continue
            self.claim(best)
            near |= apart < 0.8
            yield self._reading({h: pool.pop(h) for h in around if h is best or h.is_spent})

    def hypotheses(self, enough: float = _ENOUGH) -> dict[Hypothesis, float]:
        """Return readings of the free edges and their log odds, until a batch has `enough`."""
        pool: dict[Hypothesis, float] = {}
        for batch in self._proposer.batches(self._expected):
            for each in batch:
                if (
                    len(each.elements) >= _LEAST_ELEMENTS
                    and not each.is_spent
                    and (score := self._log_posterior(each)) > -500
                ):
                    pool[each] = score
            if max(pool.values(), default=-np.inf) > enough:
                break
        return pool

    def claim(self, found: Hypothesis) -> None:
        """Explain away a hypothesis's edges, and drop the expectations that it meets."""
        level, (a, t) = found.level, found.pose
        level.edges.length[found.elements] = 0
        across = far_side(level.edges, level.image, found.elements, abs(a) / level.zoom)
        places = [level.edges.at[found.elements], level.edges.at[across]]
        if level.stroke:  # A stroke has no middle at its corners.
            places.append(found.tokens.at[found.tokens.turn > 0.5])
        slack = 1.2 if found.kind == Kind.COPY else 2.2
        self._claims.take(level, level.to_image(np.concatenate(places)), slack)
        if found.region is None:
            self._claims.cover(
                level.to_image(found.warp(self.library.outline_of(found.template))), take=False
            )
        else:
            self._claims.take(level, level.to_image(found.region), abs(np.diff(found.region)).max())
            self._claims.cover(level.to_image(found.region), take=True)
        self._expected = [
            each
            for each in self._expected
            if abs(each.t - t) > 0.3 * abs(a) or abs(math.log(abs(each.a / a))) > 0.2
        ]

    def _log_posterior(self, hypothesis: Hypothesis) -> float:
        """Return the log odds of a hypothesis against no object, with all priors."""
        (a, t), label = hypothesis.pose, self.library.label[hypothesis.template]
        prior = self._class_prior[label] + self.prior.at(t)
        anywhere = -math.log(max(hypothesis.level.image.size / _FITTED_PIXELS, 1))
        foreseen = [
            anywhere + log_foreseen(each, a, t, self._choices)
            for each in self._expected
            if self.library.label[each.template] == label
        ]
        return float(hypothesis.log_odds + prior + np.logaddexp.reduce([anywhere, *foreseen]))

    def _reading(self, rivals: dict[Hypothesis, float]) -> Reading:
        scores = np.array(list(rivals.values()))
        labels = self.library.label[[each.template for each in rivals]]
        shares = np.exp(scores - np.logaddexp.reduce([0, *scores]))
        classes = np.bincount(labels, shares, len(self._class_prior)).astype(float)
        likely = np.argsort(-classes, kind="stable")[:4]
        likely = likely[classes[likely] >= 1e-3 * classes.max()]
        best = [np.argmax(np.where(labels == label, scores, -np.inf)) for label in likely]
        return Reading(classes, {int(labels[i]): list(rivals)[i] for i in best})


def _in_parts(whole: Hypothesis, ranked: list[Hypothesis], pool: dict[Hypothesis, float]) -> float:
    """Return the log odds that a hypothesis's edges belong to two or more other objects."""
    parts: list[Hypothesis] = []
    for each in ranked:
        if pool[each] > 0 and each is not whole and each.needs(whole):
            parts += [] if any(each.needs(part) for part in parts) else [each]
    return sum(pool[part] for part in parts) if len(parts) > 1 else -np.inf
