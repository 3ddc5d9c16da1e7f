"""Between a network's sheets and its user: classes, priors, options and responses."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from apperceive.support.checks import Floats, as_numbers, check_choice
from apperceive.vision.cortex.priors import ClassPrior, make_prior
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.network import Network, Sampling, Sheet, normalise
from apperceive.vision.hmax.propagation import Clamps
from apperceive.vision.hmax.response import Key, Layer, Response, State, flat, key_of

Clamp: TypeAlias = Mapping[str, Mapping[Key, ArrayLike] | Hashable] | None
Samplings: TypeAlias = Sampling | Mapping[str, Sampling] | None


@dataclass(frozen=True, eq=False)
class Readout:
    """A network whose top states stand for the training images, each at a few places."""

    network: Network
    classes: Sequence[Hashable]
    examples: NDArray[np.intp]  # The class of each training image.

    @cached_property
    def _owners(self) -> NDArray[np.intp]:
        """The class of each top state, in each pathway."""
        return self.examples.repeat(self.network.sheets[-1].groups // len(self.examples))

    def state_prior(self, prior: ClassPrior) -> Values:
        """Share each class's prior among its states."""
        weights = np.exp(make_prior(prior, None, self.classes, ()).classes)
        weights /= weights.sum() * np.bincount(self._owners)
        return weights[self._owners].astype(np.float32)

    def probabilities(self, beliefs: Sequence[Values]) -> Floats:
        """Combine the beliefs of each pathway's top nodes into one distribution over classes.

        The thesis takes their mean. The default variant takes their geometric mean over pathways.
        """
        classes = [np.bincount(self._owners, each.mean(axis=0, dtype=float)) for each in beliefs]
        if self.network.variant.sharpness:
            combined = np.prod(np.power(np.add(classes, 1e-300), 1 / len(classes)), axis=0)
        else:
            combined = np.mean(classes, axis=0)
        return combined / combined.sum()

    def feedforward(self, likelihoods: State, prior: Values) -> Response:
        """Return a feedforward pass, in which only the top layer has a prior."""
        predictions, beliefs = {sheet: flat(sheet) for sheet in likelihoods}, dict(likelihoods)
        for top in likelihoods.keys() & self.network.tops():
            predictions[top] = np.broadcast_to(prior, top.shape)
            beliefs[top] = normalise(likelihoods[top] * prior)
        return self.response(likelihoods, predictions, beliefs)

    def response(self, likelihoods: State, predictions: State, beliefs: State) -> Response:
        """Return the state of some sheets, by layer."""
        layers = {
            name: Layer.of(
                [s for s in beliefs if s.layer == name], likelihoods, predictions, beliefs
            )
            for name in dict.fromkeys(sheet.layer for sheet in beliefs)
        }
        tops = [beliefs[top] for top in self.network.tops() if top in beliefs]
        probabilities = dict(zip(self.classes, self.probabilities(tops).tolist(), strict=True))
        architecture = self.network.architecture
        finest = range(len(architecture.filter_sizes) // len(architecture.c1.sizes))
        edges = np.mean([layers["S1"].belief[band] for band in finest], axis=0)
        return Response(layers, probabilities, edges)

    def sampling(self, given: Samplings) -> dict[str, Sampling]:
        """Check a user's sampling, and return that of each layer."""
        layers = [sheet.layer for sheet in self.network.sheets[1:]]
        chosen = given if isinstance(given, Mapping) else dict.fromkeys(layers, given or Sampling())
        for layer, each in chosen.items():
            check_choice(layer, "A layer of sampling", dict.fromkeys(layers))
            if not isinstance(each, Sampling):
                raise ValueError(f"sampling must be a Sampling, or one a layer; got {given!r}.")
        return {layer: chosen.get(layer, Sampling()) for layer in layers}

    def clamps(self, clamp: Clamp, name: str) -> Clamps:
        """Check a user's clamps, and sort them by sheet and band."""
        if not isinstance(clamp, Mapping | None):
            raise ValueError(f'{name} must map layers to values, as in {{"C1": ...}}.')
        sheets, found = self.network.sheets, dict[Sheet, dict[int, Values]]()
        for layer, given in (clamp or {}).items():
            check_choice(layer, f"A layer of {name}", dict.fromkeys(s.layer for s in sheets))
            places = {
                key_of(sheet, band): (sheet, band, values.shape)
                for sheet in sheets
                if sheet.layer == layer
                for band, values in sheet.bands(flat(sheet)).items()
            }
            for key, values in self._maps(given, layer, list(places), name).items():
                if key not in places:
                    raise ValueError(f"{layer} has no map {key!r}; it has {list(places)}.")
                sheet, band, shape = places[key]
                fixed = _distributions(values, shape, f"{name}[{layer!r}][{key!r}]")
                found.setdefault(sheet, {})[band] = fixed
        return found

    def _maps(self, given: Any, layer: str, keys: Sequence[Key], name: str) -> Mapping[Key, Any]:
        if isinstance(given, Mapping):
            return given
        if layer != self.network.sheets[-1].layer or not isinstance(given, Hashable):
            raise ValueError(
                f"{name}[{layer!r}] must be maps by key, such as "
                f"model.feedforward(image)[{layer!r}].belief. Only the top layer takes a label."
            )
        return dict.fromkeys(keys, self.state_prior({given: 1}))


def _distributions(values: ArrayLike, shape: tuple[int, ...], name: str) -> Values:
    """Return one distribution for all nodes, or one for each, scaled to sum to one."""
    array = as_numbers(values, name, shapes={1: "(states,)", 3: "(rows, columns, states)"})
    if array.shape not in (shape, shape[2:]):
        raise ValueError(f"{name} must have shape {shape} or {shape[2:]}; got {array.shape}.")
    totals = array.sum(axis=-1, keepdims=True)
    if array.dtype.kind == "c" or array.min() < 0 or totals.min() <= 0:
        raise ValueError(f"{name} must hold weights from 0 up, and some above 0 at each node.")
    return (array / totals).astype(np.float32)
