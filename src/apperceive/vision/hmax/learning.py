"""Learning a network's weights, layer by layer from the bottom (the thesis's section 4.3)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import cast

import numpy as np

from apperceive.support.checks import Array
from apperceive.vision.hmax import arrangements
from apperceive.vision.hmax.architecture import Matching, Pooling
from apperceive.vision.hmax.assembly import Stage, bottom, build, pathway, window_side
from apperceive.vision.hmax.base import each
from apperceive.vision.hmax.gabor import Values
from apperceive.vision.hmax.network import Network, Sheet
from apperceive.vision.hmax.prototypes import choose_prototypes
from apperceive.vision.hmax.wiring import matching_windows, pooling_windows
from apperceive.vision.images import Grey

_KEPT_BYTES = 2**26  # Responses of a simple layer beyond this are computed twice instead.


@dataclass(frozen=True, eq=False)
class Learner:
    """Learns the weights of an empty network. Only complex layers are kept for every image."""

    network: Network
    rng: np.random.Generator
    n_jobs: int | None
    weights: dict[str, Array] = field(default_factory=dict)

    def learn(self, images: Sequence[Grey]) -> dict[str, Array]:
        """Return the weights by name, as `assemble` takes them."""
        network, architecture = self.network, self.network.architecture
        c1 = self._pool(Stage("C1", None, architecture.c1), bottom(network), network.sense, images)
        for size in architecture.s2.sizes:
            (sheet, evidence), (*stages, top) = c1, pathway(architecture, size)
            for matching, pooling in zip(stages[::2], stages[1::2], strict=True):
                self._match(matching, sheet, evidence)
                simple = build(network, matching, sheet, self.weights)
                sheet, evidence = self._pool(pooling, simple, simple.likelihood, evidence)
            self._match(top, sheet, evidence)
        return self.weights

    def _match(self, stage: Stage, below: Sheet, evidence: Sequence[Values]) -> None:
        """Learn prototypes: patches that lie far apart or, at the top, those of each image."""
        side = window_side(self.network, stage, below)
        if isinstance(stage.table, Matching):
            maps = [band for image in evidence for band in below.bands(image).values()]
            count = stage.table.prototypes
            prototypes = choose_prototypes(maps, side, count, "minimum-distance", self.rng)
        else:
            children = matching_windows(below.grids, side)[1]
            prototypes = np.concatenate([image[children] for image in evidence])
        self.weights[stage.key()] = prototypes.reshape(len(prototypes), side**2, below.groups)

    def _pool(
        self,
        stage: Stage,
        below: Sheet,
        respond: Callable[[Values], Values],
        inputs: Sequence[Values],
    ) -> tuple[Sheet, list[Values]]:
        """Learn a complex layer over the sheet whose λ `respond` gives; return its evidence too."""
        network, pooling, numbers = self.network, cast(Pooling, stage.table), range(len(inputs))
        windows = enumerate(pooling_windows(below.grids, pooling))
        bands = {band: children for band, (_, children) in windows if len(children)}
        seeds, kept = self.rng.integers(2**63, size=len(inputs)), {}

        def collect(number: int) -> list[arrangements.Patches]:
            evidence = network.evidence(below, respond(inputs[number]))
            if number * evidence.nbytes < _KEPT_BYTES:
                kept[number] = evidence
            rng = np.random.default_rng(seeds[number])
            return arrangements.strong_patches(evidence, [*bands.values()], len(inputs), rng)

        def pooled(sheet: Sheet, number: int) -> Values:
            if (evidence := kept.pop(number, None)) is None:
                evidence = network.evidence(below, respond(inputs[number]))
            return network.evidence(sheet, sheet.likelihood(evidence))

        label = f"Learning {stage.layer}"
        found = zip(*each(label, collect, numbers, self.n_jobs), strict=True)
        for (band, children), patches in zip(bands.items(), found, strict=True):
            shape = below.groups, pooling.states, children.shape[1]
            counts = self._sparsities(stage, pooling, children.shape[1])
            slots = arrangements.heaviest_slots(patches, shape, max(counts.values()), self.rng)
            for way, count in counts.items():
                self.weights[stage.key(band, way)] = np.sort(slots[..., :count])
        sheet = build(network, stage, below, self.weights)
        return sheet, each(label, partial(pooled, sheet), numbers, self.n_jobs)

    def _sparsities(self, stage: Stage, pooling: Pooling, n_slots: int) -> dict[str, int]:
        """Return how many slots a state watches ("up") and predicts ("down")."""
        variant, usual = self.network.variant, (1, 1)
        if stage.layer == "C1":
            share = max(round(variant.c1_share * n_slots), 1)
            usual = variant.c1_sparsity or share, share
        up = self._count(stage, pooling.sparsity) or usual[0]
        down = self._count(stage, pooling.feedback_sparsity) or max(up, usual[1])
        return {"up": up, "down": down}

    def _count(self, stage: Stage, counts: int | tuple[int, ...] | None) -> int | None:
        """Return a sparsity for the stage's pathway. The last one given serves further sizes."""
        if not isinstance(counts, tuple):
            return counts
        place = self.network.architecture.s2.sizes.index(stage.size) if stage.size else 0
        return counts[min(place, len(counts) - 1)]
