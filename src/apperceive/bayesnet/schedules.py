"""The orders in which nodes send their messages. A schedule is a list of steps, each of nodes."""

from functools import cached_property

import numpy as np

from apperceive.bayesnet.layout import Layout
from apperceive.support.checks import Indices

SCHEDULES = ("auto", "complete", "upward", "up-down")


class Schedules:
    """The schedules of one network."""

    def __init__(self, layout: Layout) -> None:
        family, start = layout.family.tolist(), layout.family_start.tolist()
        self.parents = [family[start[v] : start[v + 1] - 1] for v in range(len(start) - 1)]

    def steps(self, schedule: str) -> list[Indices]:
        """Return the steps of one iteration."""
        if schedule == "complete":
            return [np.arange(len(self.parents))]
        if schedule == "upward":
            return self.layers
        layers = (schedule == "auto" and self.rings) or self.layers
        return layers + layers[-2::-1]

    @cached_property
    def layers(self) -> list[Indices]:
        """The nodes by their longest path down to a leaf, from the bottom."""
        n_children = [0] * len(self.parents)
        for parents in self.parents:
            for parent in parents:
                n_children[parent] += 1
        layers = [[v for v, count in enumerate(n_children) if not count]]
        for layer in layers:
            above = []
            for v in layer:
                for parent in self.parents[v]:
                    n_children[parent] -= 1
                    if not n_children[parent]:
                        above.append(parent)
            layers += [above] * bool(above)
        return [np.array(layer, np.int64) for layer in layers]

    @cached_property
    def rings(self) -> list[Indices]:
        """The nodes as they are peeled off a network without loops; nothing if it has a loop."""
        if sum(map(len, self.parents)) >= len(self.parents):
            return []
        neighbours = [list(parents) for parents in self.parents]
        for v, parents in enumerate(self.parents):
            for parent in parents:
                neighbours[parent].append(v)
        degrees = list(map(len, neighbours))
        rings = [[v for v, degree in enumerate(degrees) if degree <= 1]]
        for ring in rings:
            inner = []
            for v in ring:
                for other in neighbours[v]:
                    degrees[other] -= 1
                    if degrees[other] == 1:
                        inner.append(other)
            rings += [inner] * bool(inner)
        if sum(map(len, rings)) < len(degrees):
            return []
        # The centre may be two neighbours; a step each lets the first hear from the second.
        return [np.array(ring, np.int64) for ring in [*rings[:-1], rings[-1][:-1], rings[-1][-1:]]]
