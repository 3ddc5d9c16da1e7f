"""Loopy belief propagation over whole layers (the thesis's equations 4.11 and 4.12).

With weighted-sum tables, Pearl's messages take time linear in the parents. If parent g predicts
m_g(x) = Σ_u P(x|u) Bel_g(u), then

    π(x) = Σ_g w_g m_g(x)
    λ_X(u_i) ∝ Σ_x λ(x) P(x|u_i) + Σ_{g≠i} w_g Σ_x λ(x) m_g(x) / w_i

and the last term is the link's offset.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from apperceive.vision.hmax._kernels import agree, mix
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.links import TINY
from apperceive.vision.hmax.network import Network, Sampling, Sheet, normalise
from apperceive.vision.hmax.parents import Weights, equal_weights, sampled_weights
from apperceive.vision.hmax.response import State, flat
from apperceive.vision.hmax.wiring import Children

SCHEDULES = ("upward", "up-down", "complete")

Clamps = Mapping[Sheet, Mapping[int, Values]]  # Maps by band.


@dataclass(frozen=True, eq=False)
class Rules:
    """How one run goes."""

    schedule: str
    accumulate: bool
    sampling: Mapping[str, Sampling]  # By the layer of the parents.
    sheets: Sequence[Sheet]  # Those that take part.
    priors: Mapping[Sheet, Values]  # Over the states of the top sheets.
    beliefs: Clamps
    predictions: Clamps


class _Incoming(NamedTuple):
    """What the parents on one link predict of their children, and the link's `Weights`."""

    children: Children
    predictions: Values
    heard: Values
    own: Values

    def offsets(self, evidence: Values, total: Values) -> Values:
        """Return what each child's other parents predict of its evidence, over this weight."""
        own = np.empty(self.children.shape, np.float32)
        agree(self.predictions, self.children, evidence, own)
        return np.maximum((total.take(self.children) - self.heard * own) / self.own, 0)


class _Received(NamedTuple):
    """A sheet's product of λ messages."""

    likelihood: Values
    plain: Values  # Without what has accumulated, if the variant keeps that apart.


class Run:
    """Messages under way, from a flat start. An update replaces arrays and never changes them."""

    def __init__(self, network: Network, rules: Rules, sensed: Values) -> None:
        self.network, self.rules = network, rules
        self.likelihood = {sheet: flat(sheet) for sheet in rules.sheets}
        self.prediction = dict(self.likelihood)
        self.belief = {sheet: _clamped(sheet, flat(sheet), rules.beliefs) for sheet in rules.sheets}
        self._received = {sheet: _Received(each, each) for sheet, each in self.likelihood.items()}
        self._received[rules.sheets[0]] = _Received(sensed, sensed)
        self._weights: dict[Sheet, list[Weights]] = {}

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

    def _update(self, sheet: Sheet, received: _Received, beliefs: State) -> None:
        """Let a sheet read its messages, renew its belief and send its λ messages."""
        parents = [each for each in self.rules.sheets if each.below is sheet]
        sent = [self._sent(parent, beliefs[parent]) for parent in parents]
        weights = iter(self._weigh(sheet, parents, beliefs) if parents else [])
        incoming = {
            parent: [
                _Incoming(link.children, link.predictions(belief[rows]), *next(weights))
                for link, rows in parent.rows()
            ]
            for parent, belief in zip(parents, sent, strict=True)
        }
        mixed = np.full((sheet.shape[0], sheet.groups), TINY)
        for each in chain(*incoming.values()):
            mix(each.predictions, each.children, each.heard, mixed)
        self._believe(sheet, received.likelihood, normalise(mixed))

        send = partial(self._send, sheet, mixed, incoming)
        free = sheet not in self.rules.beliefs  # A clamped belief closes no loop.
        echoes = self.network.variant.echoes if self.rules.accumulate and free else None
        told = self.belief[sheet] if self.rules.accumulate and not echoes else received.plain
        for parent, product in send(told).items():
            self._received[parent] = _Received(product, product)
        if echoes:
            for parent, product in send(self.belief[sheet]).items():
                plain, power = self._received[parent].plain, echoes[parent.layer]
                blend = normalise(plain ** (1 - power) * product**power)
                self._received[parent] = _Received(blend, plain)

    def _send(
        self, sheet: Sheet, mixed: Values, incoming: Mapping[Sheet, list[_Incoming]], told: Values
    ) -> dict[Sheet, Values]:
        """Return each parent's product of the λ messages that tell of `told`."""
        evidence, products = self.network.evidence(sheet, told), {}
        total = np.einsum("nx,nx->n", evidence, mixed)
        for parent, links in incoming.items():
            offsets = [link.offsets(evidence, total) for link in links]
            boosts = [1 / link.own.mean(axis=1, keepdims=True) for link in links]
            products[parent] = parent.likelihood(
                evidence,
                self.rules.sampling[parent.layer].m_max,
                offsets,
                boosts if self.network.variant.undiluted else None,
            )
        return products

    def _believe(self, sheet: Sheet, likelihood: Values, mixed: Values) -> None:
        if sheet in self.rules.priors:
            mixed = np.tile(self.rules.priors[sheet], (len(mixed), 1))
        elif sheet.layer in ("S2", "S3"):
            dropped = (1 - self.network.variant.silence) * mixed.min(axis=1, keepdims=True)
            mixed = normalise(mixed - dropped)
        prediction: Values = mixed.repeat(sheet.states, axis=1) / np.float32(sheet.states)
        prediction = _clamped(sheet, prediction, self.rules.predictions)
        self.likelihood[sheet], self.prediction[sheet] = likelihood, prediction
        self.belief[sheet] = _clamped(sheet, normalise(likelihood * prediction), self.rules.beliefs)

    def _sent(self, sheet: Sheet, belief: Values) -> Values:
        """Return the π messages of a sheet, which are its beliefs (section 4.5.1)."""
        belief = self.network.floored(np.array(belief, order="C"))
        k_max = self.rules.sampling[sheet.layer].k_max
        if k_max is None or k_max >= belief.shape[1]:
            return belief
        np.put_along_axis(belief, np.argpartition(-belief, k_max, axis=1)[:, k_max:], 0, axis=1)
        return normalise(belief)

    def _weigh(self, sheet: Sheet, parents: Sequence[Sheet], beliefs: State) -> list[Weights]:
        if (n_max := self.rules.sampling[parents[0].layer].n_max) is not None:
            return sampled_weights(sheet.shape[0], parents, [beliefs[p] for p in parents], n_max)
        if sheet not in self._weights:
            self._weights[sheet] = equal_weights(sheet.shape[0], parents)
        return self._weights[sheet]


def _clamped(sheet: Sheet, values: Values, clamps: Clamps) -> Values:
    if sheet not in clamps:
        return values
    values = np.array(values, order="C")
    bands = sheet.bands(values)
    for band, fixed in clamps[sheet].items():
        bands[band][:] = fixed
    return values
