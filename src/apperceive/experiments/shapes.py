"""The shapes of the experiments: the built-in ones, or a figure from each of a user's classes."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from apperceive.vision import stimuli
from apperceive.vision.folders import find_classes
from apperceive.vision.images import Grey

MOST_CLASSES = 60
GEOMETRIC = ("square", "triangle", "disc")  # Kanizsa figures need these, so they are always there.


@dataclass(frozen=True)
class Shapes:
    """A file for each label, or None for the built-in shape of that name."""

    sources: tuple[tuple[str, Path | None], ...] = tuple((name, None) for name in stimuli.SHAPES)
    folder: str = ""
    skipped: tuple[str, ...] = ()

    @classmethod
    def in_folder(cls, folder: str | os.PathLike[str]) -> Self:
        """Return the first readable image of each class, and the built-in geometric shapes."""
        listing, found, skipped = find_classes(folder), dict[str, Path | None](), []
        for path, label in zip(listing.paths, listing.labels, strict=True):
            if label in (*found, *GEOMETRIC):
                continue
            if len(found) == MOST_CLASSES - len(GEOMETRIC):
                skipped.append(f"{label} and later classes: the limit is {len(found)}.")
                break
            try:
                stimuli.place(path)
                found[label] = path.absolute()
            except ValueError as error:
                skipped.append(f"{path.name}: {error}")
        if not found:
            raise ValueError(f"{folder} holds no usable figure. {' '.join(skipped[:3])}")
        sources = tuple((found | dict.fromkeys(GEOMETRIC)).items())
        return cls(sources, Path(folder).absolute().name, tuple(skipped))

    @property
    def labels(self) -> list[str]:
        """The classes."""
        return [label for label, _ in self.sources]

    @property
    def files(self) -> list[Path]:
        """Every file that is read."""
        return [file for _, file in self.sources if file]

    @property
    def description(self) -> str:
        """What the shapes are, for a page."""
        if not self.folder:
            return f"{len(self.sources)} built-in shapes"
        extra = len(self.sources) - len(self.files)
        return f"{len(self.files)} of your figures in {self.folder}, and {extra} built-in shapes"

    def some(self, count: int, first: int = 0) -> Self:
        """Return at most `count` of the shapes, evenly spread from the `first`."""
        total = len(self.sources)
        places = {(first + k * total // count) % total for k in range(count)}
        return replace(self, sources=tuple(self.sources[place] for place in sorted(places)))

    def draw(self, label: str, size: float = 90) -> Grey:
        """Return one shape in the middle of a frame of 160 pixels."""
        file = dict(self.sources)[label]
        return stimuli.place(file, size) if file else stimuli.shape(label, size)

    def lesson(self) -> tuple[list[Grey], list[str]]:
        """Return the images and the labels to learn from."""
        return [self.draw(label) for label in self.labels], self.labels
