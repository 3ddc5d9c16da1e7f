"""What a Bayesian HMAX believes at one time step."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from apperceive.support.checks import check_choice
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.network import Sheet

Key: TypeAlias = int | tuple[int, int]
Maps: TypeAlias = dict[Key, Values]
State: TypeAlias = Mapping[Sheet, Values]


def key_of(sheet: Sheet, band: int) -> Key:
    """Return the name of a map: its band, with the S2 size before it from S2 up."""
    return band if sheet.size is None else (sheet.size, band)


def flat(sheet: Sheet) -> Values:
    """Return a flat distribution for each node, which takes no memory."""
    return np.broadcast_to(np.float32(1 / sheet.shape[1]), sheet.shape)


@dataclass(frozen=True, eq=False)
class Layer:
    """The distributions of a layer's nodes, as read-only maps of (rows, columns, states).

    In S1 and C1 a map's key is its band, counted from 0. Above, it is (S2 size, band).
    """

    likelihood: Maps  # λ
    prediction: Maps  # π
    belief: Maps
    groups: int

    @classmethod
    def of(cls, sheets: Sequence[Sheet], *states: State) -> Self:
        """Cut the λ, π and belief of a layer's sheets into maps."""
        maps: list[Maps] = [{}, {}, {}]
        for named, state in zip(maps, states, strict=True):
            for sheet in sheets:
                state[sheet].flags.writeable = False  # Later steps may share it.
                bands = sheet.bands(state[sheet])
                named.update({key_of(sheet, band): values for band, values in bands.items()})
        return cls(maps[0], maps[1], maps[2], sheets[0].groups)

    def grouped(self, values: Values) -> Values:
        """Sum one of the maps over the states of each group: in C1, to one value an orientation."""
        return values.reshape(*values.shape[:2], self.groups, -1).sum(axis=3)


@dataclass(frozen=True, eq=False)
class Response:
    """The state of every layer. `response["C1"]` is `response.layers["C1"]`.

    Attributes
    ----------
    layers
        By name, from S1 up.
    probabilities
        Of each class, from the top layer.
    edges
        The belief of S1, averaged over the filters of the finest C1 band:
        (height, width, orientations).
    """

    layers: dict[str, Layer]
    probabilities: dict[Hashable, float]
    edges: Values

    def __getitem__(self, layer: str) -> Layer:
        return self.layers[check_choice(layer, "layer", self.layers)]

    @property
    def label(self) -> Hashable:
        """The likeliest class."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    def __repr__(self) -> str:
        return f"Response(label={self.label!r}, layers={list(self.layers)})"
