"""Loopy belief propagation over whole layers (the thesis's equations 4.11 and 4.12).

With weighted-sum tables, Pearl's messages take time linear in the parents. If parent g predicts
m_g(x) = Σ_u P(x|u) Bel_g(u), then

    π(x) = Σ_g w_g m_g(x)
    λ_X(u_i) ∝ Σ_x λ(x) P(x|u_i) + Σ_{g≠i} w_g Σ_x λ(x) m_g(x) / w_i

and the last term is the link's offset.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from apperceive.vision.hmax._kernels import agree, mix
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.links import TINY
from apperceive.vision.hmax.network import Network, Sampling, Sheet, normalise
from apperceive.vision.hmax.response import flat
from apperceive.vision.hmax.wiring import Children

SCHEDULES = ("upward", "up-down", "complete")

Clamps = Mapping[Sheet, Mapping[int, Values]]  # Maps by band.


@dataclass(frozen=True, eq=False)
class Rules:
    """How one run goes."""

    schedule: str
    accumulate: bool
    sampling: Sampling
    sheets: Sequence[Sheet]  # Those that take part.
    priors: Mapping[Sheet, Values]  # Over the states of the top sheets.
    beliefs: Clamps
    predictions: Clamps


class _Weights(NamedTuple):
    """The weights of one link in its children's sums, each (parents, slots)."""

    heard: Values  # Zero where a child does not listen to the parent.
    own: Values  # As if it did.


class Run:
    """Messages under way, from a flat start. An update replaces arrays and never changes them."""

    def __init__(self, network: Network, rules: Rules, sensed: Values) -> None:
        self.network, self.rules = network, rules
        self.likelihood = {sheet: flat(sheet) for sheet in rules.sheets}
        self.prediction = dict(self.likelihood)
        self.belief = {sheet: _clamped(sheet, flat(sheet), rules.beliefs) for sheet in rules.sheets}
        self._received = self.likelihood | {rules.sheets[0]: sensed}  # Products of λ messages.
        self._weights: dict[Sheet, list[_Weights]] = {}

    def step(self) -> None:
        """Take one step of the schedule: each layer once, or twice for "up-down"."""
        sheets = self.rules.sheets
        layers = list(dict.fromkeys(sheet.layer for sheet in sheets))
        if self.rules.schedule == "up-down":
            layers += layers[-2::-1]
        at_once = self.rules.schedule == "complete"
        received = dict(self._received) if at_once else self._received
        beliefs = dict(self.belief) if at_once else self.belief
        for layer in layers:
            for sheet in sheets:
                if sheet.layer == layer:
                    self._update(sheet, received[sheet], beliefs)

    def _update(self, sheet: Sheet, likelihood: Values, beliefs: Mapping[Sheet, Values]) -> None:
        """Let a sheet read its messages, renew its belief and send its λ messages."""
        parents = [each for each in self.rules.sheets if each.below is sheet]
        sent = [self._sent(beliefs[parent]) for parent in parents]
        weights = self._weigh(sheet, parents, sent) if parents else []
        children = [link.children for parent in parents for link in parent.links]
        predictions = [
            link.predictions(belief[rows])
            for parent, belief in zip(parents, sent, strict=True)
            for link, rows in parent.rows()
        ]
        mixed = np.full((sheet.shape[0], sheet.groups), TINY)
        for prediction, each, weight in zip(predictions, children, weights, strict=True):
            mix(prediction, each, weight.heard, mixed)
        self._believe(sheet, likelihood, normalise(mixed))

        source = self.belief if self.rules.accumulate else self.likelihood
        evidence = self.network.evidence(sheet, source[sheet])
        total = np.einsum("nx,nx->n", evidence, mixed)
        links = zip(predictions, children, weights, strict=True)
        for parent in parents:
            own = list(islice(links, len(parent.links)))
            offsets = [_offsets(evidence, total, *link) for link in own]
            boosts = [1 / weight.own.mean(axis=1, keepdims=True) for *_, weight in own]
            self._received[parent] = parent.likelihood(
                evidence,
                self.rules.sampling.m_max,
                offsets,
                boosts if self.network.variant.undiluted else None,
            )

    def _believe(self, sheet: Sheet, likelihood: Values, mixed: Values) -> None:
        if sheet in self.rules.priors:
            mixed = np.tile(self.rules.priors[sheet], (len(mixed), 1))
        prediction = mixed.repeat(sheet.states, axis=1) / sheet.states
        prediction = _clamped(sheet, prediction, self.rules.predictions)
        self.likelihood[sheet], self.prediction[sheet] = likelihood, prediction
        self.belief[sheet] = _clamped(sheet, normalise(likelihood * prediction), self.rules.beliefs)

    def _sent(self, belief: Values) -> Values:
        """Return the π messages of a sheet, which are its beliefs (section 4.5.1)."""
        belief, k_max = self.network.floored(np.array(belief, order="C")), self.rules.sampling.k_max
        if k_max is None or k_max >= belief.shape[1]:
            return belief
        np.put_along_axis(belief, np.argpartition(-belief, k_max, axis=1)[:, k_max:], 0, axis=1)
        return normalise(belief)

    def _weigh(self, sheet: Sheet, parents: Sequence[Sheet], sent: list[Values]) -> list[_Weights]:
        if (n_max := self.rules.sampling.n_max) is not None:
            variances = [
                (link.children, belief[rows].var(axis=1))
                for parent, belief in zip(parents, sent, strict=True)
                for link, rows in parent.rows()
            ]
            return _sampled_weights(variances, n_max)
        if sheet not in self._weights:
            self._weights[sheet] = _equal_weights(sheet.shape[0], parents)
        return self._weights[sheet]


def _offsets(
    evidence: Values, total: Values, predictions: Values, children: Children, weights: _Weights
) -> Values:
    """Return what each child's other parents predict of its evidence, over this one's weight."""
    own = np.empty(children.shape, np.float32)
    agree(predictions, children, evidence, own)
    return np.maximum((total.take(children) - weights.heard * own) / weights.own, 0)


def _equal_weights(n_children: int, parents: Sequence[Sheet]) -> list[_Weights]:
    """Share a child's weight equally among pathways, and then among its parents in each."""
    counts = [
        sum(np.bincount(link.children.ravel(), minlength=n_children) for link in parent.links)
        for parent in parents
    ]
    pathways = np.count_nonzero(counts, axis=0)
    weights = [
        np.float32(1) / (pathways * count).astype(np.float32).take(link.children)
        for parent, count in zip(parents, counts, strict=True)
        for link in parent.links
    ]
    return [_Weights(weight, weight) for weight in weights]


def _sampled_weights(links: Sequence[tuple[Children, Values]], n_max: int) -> list[_Weights]:
    """Share a child's weight equally among its `n_max` parents of highest variance."""
    children = np.concatenate([each.ravel() for each, _ in links])
    variances = np.concatenate([variance.repeat(each.shape[1]) for each, variance in links])
    order, counts = np.lexsort((-variances, children)), np.bincount(children)
    ranks = np.empty(len(children), np.intp)
    ranks[order] = np.arange(len(children)) - (np.cumsum(counts) - counts)[children[order]]
    own = (1 / np.minimum(counts[children], n_max)).astype(np.float32)
    ends = np.cumsum([each.size for each, _ in links])
    pieces = np.split(np.stack([own * (ranks < n_max), own]), ends, axis=1)
    return [
        _Weights(*piece.reshape(2, *each.shape))
        for piece, (each, _) in zip(pieces, links, strict=False)
    ]


def _clamped(sheet: Sheet, values: Values, clamps: Clamps) -> Values:
    if sheet not in clamps:
        return values
    values = np.array(values, order="C")
    bands = sheet.bands(values)
    for band, fixed in clamps[sheet].items():
        bands[band][:] = fixed
    return values
