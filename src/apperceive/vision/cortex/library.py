"""Everything that perception needs to know about the learnt examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apperceive.support.checks import Indices
from apperceive.vision.cortex import outlines, templates
from apperceive.vision.cortex.edges import Points
from apperceive.vision.cortex.search import Search
from apperceive.vision.figure import crop, fit_within, without_frame
from apperceive.vision.images import Grey

_LEAST_SIZE, _KEPT_SIZE = 8, 224


class Example(NamedTuple):
    """What is learnt from one image."""

    templates: list[templates.Template]
    outline: list[outlines.Outline]


def keep_figure(image: Grey, name: str) -> NDArray[np.int8]:
    """Return what is kept of a training image: its cropped figure, small and in bytes."""
    figure = crop(without_frame(image), name)
    figure = fit_within(figure, min(max(figure.shape), _KEPT_SIZE))
    return np.rint(figure * (127 / abs(figure).max())).astype(np.int8)


def learn_example(kept: NDArray[np.int8], name: str) -> Example:
    """Learn from a figure that `keep_figure` returned."""
    if max(kept.shape) < _LEAST_SIZE:
        raise ValueError(
            f"The figure in {name} is {max(kept.shape)} px across; "
            f"it takes {_LEAST_SIZE} to learn one."
        )
    figure = kept.astype(np.float32) / np.float32(127)
    learnt = templates.learn(figure)
    if not all(len(view.at) for view in learnt[0].views):
        raise ValueError(f"{name} has no contour that stands out from its noise.")
    return Example(learnt, outlines.trace(abs(figure)))


@dataclass(frozen=True, eq=False)
class Library:
    """The examples, laid out for one range of poses."""

    search: Search
    outlines: list[outlines.Outline]
    entry: Indices  # (n_templates,): each template's outline
    label: Indices  # (n_templates,): each template's class
    n_examples: Indices  # (n_classes,)

    @classmethod
    def of(
        cls, examples: Sequence[Example], labels: Indices, tilt: float, mirror: bool
    ) -> "Library":
        """Lay out `examples`, whose classes are numbered by `labels`, for a `tilt` in radians."""
        joined = templates.assemble([each.templates for each in examples], mirror=mirror)
        return cls(
            Search.over(joined, tilt),
            outlines.stack([each.outline for each in examples], mirror=mirror),
            joined.example + len(examples) * joined.mirrored,
            labels[joined.example],
            np.bincount(labels),
        )

    @property
    def templates(self) -> templates.Templates:
        """The tokens of all templates."""
        return self.search.templates

    def outline_of(self, template: int) -> Points:
        """Return the outer boundary of a template, in its own box."""
        return self.outlines[-1].at[self.entry[template]]
