"""The shapes of the networks, as data: Tables 4.1 to 4.4 of Durá-Bernal's thesis."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any, Self

from apperceive.support.checks import check_choice, check_count


def _counts(values: Any, name: str) -> tuple[int, ...]:
    """Return one or several whole numbers as a tuple."""
    counts = tuple(check_count(each, name) for each in _several(values))
    if not counts:
        raise ValueError(f"{name} must hold at least one number.")
    return counts


def _several(values: Any) -> Sequence[Any]:
    return [values] if isinstance(values, Real) else list(values)


def _extent(value: Any, name: str) -> float:
    if isinstance(value, Integral):
        return check_count(value, name)
    if not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise ValueError(
            f"{name} must be whole numbers of nodes, or shares of a map up to 1.0; got {value!r}."
        )
    return float(value)


def _set(table: object, **values: object) -> None:
    for name, value in values.items():
        object.__setattr__(table, name, value)


@dataclass(frozen=True)
class Pooling:
    """A complex layer. Each of its bands pools an equal run of the bands below.

    Attributes
    ----------
    sizes, steps
        Each band's window and the step between windows: an int counts nodes, and a float is a
        share of the map. So 1.0 is all of it.
    states
        The states of a group: the arrangements of one feature that a node tells apart.
    sparsity
        The children that a state watches: one number, or one for each S2 size. None is 1 or, in
        C1, the variant's choice.
    feedback_sparsity
        The children that a state predicts, in the same form. None is at least `sparsity`.
    """

    sizes: tuple[float, ...] = (1.0,)
    steps: tuple[float, ...] = (1.0,)
    states: int = 10
    sparsity: int | tuple[int, ...] | None = None
    feedback_sparsity: int | tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        for name in ("sizes", "steps"):
            _set(self, **{name: tuple(_extent(v, name) for v in _several(getattr(self, name)))})
        if not 0 < len(self.sizes) == len(self.steps):
            raise ValueError(
                f"sizes and steps need one number a band; got {self.sizes} and {self.steps}."
            )
        _set(self, states=check_count(self.states, "states"))
        for name in ("sparsity", "feedback_sparsity"):
            if getattr(self, name) is not None:
                _set(self, **{name: _counts(getattr(self, name), name)})


@dataclass(frozen=True)
class Matching:
    """A simple layer: the sides of its prototypes in nodes, and how many there are of each side."""

    sizes: tuple[int, ...] = (4, 8, 12, 16)
    prototypes: int = 250

    def __post_init__(self) -> None:
        _set(self, sizes=_counts(self.sizes, "sizes"))
        _set(self, prototypes=check_count(self.prototypes, "prototypes"))
        if len(set(self.sizes)) < len(self.sizes):
            raise ValueError(f"sizes must all differ; got {self.sizes}.")


@dataclass(frozen=True)
class Architecture:
    """The layers of a model. The defaults are the three-level architecture.

    Attributes
    ----------
    filter_sizes, orientations
        S1: the odd sides of the Gabor filters in pixels, and how many orientations each has.
    c1, s2, c2
        The next layers. Each S2 size starts a pathway of its own, up to the top.
    s3, c3
        Two further layers, or None. `s3` has one size.
    top_size
        The side of a top node's window, in nodes of the layer below.
    """

    filter_sizes: tuple[int, ...] = tuple(range(7, 39, 2))
    orientations: int = 4
    c1: Pooling = Pooling(tuple(range(8, 24, 2)), (3, 5, 7, 8, 10, 12, 13, 15))
    s2: Matching = Matching()
    c2: Pooling = Pooling(sparsity=(1, 4, 8, 8), feedback_sparsity=23)
    s3: Matching | None = None
    c3: Pooling | None = None
    top_size: int = 1

    def __post_init__(self) -> None:
        _set(self, filter_sizes=_counts(self.filter_sizes, "filter_sizes"))
        _set(self, orientations=check_count(self.orientations, "orientations", least=2))
        _set(self, top_size=check_count(self.top_size, "top_size"))
        if not all(size % 2 and 3 <= size <= 99 for size in self.filter_sizes):
            raise ValueError(f"filter_sizes must be odd, from 3 to 99; got {self.filter_sizes}.")
        if (self.s3 is None) != (self.c3 is None) or (self.s3 and len(self.s3.sizes) > 1):
            raise ValueError("s3 and c3 come together, and s3 has one size.")
        if not all(isinstance(each, int) for each in self.c1.sizes + self.c1.steps):
            raise ValueError(f"The sizes and steps of c1 must be whole pixels; got {self.c1}.")
        below = len(self.filter_sizes)
        for name, pooling in (("c1", self.c1), ("c2", self.c2), ("c3", self.c3)):
            if pooling and below % len(pooling.sizes):
                raise ValueError(
                    f"The {len(pooling.sizes)} bands of {name} cannot share {below} bands equally."
                )
            below = len(pooling.sizes) if pooling else below

    @classmethod
    def named(cls, architecture: "str | Architecture") -> "Architecture":
        """Return "three-level", "alternative" or "four-level"; pass an architecture through."""
        if isinstance(architecture, Architecture):
            return architecture
        return ARCHITECTURES[check_choice(architecture, "architecture", ARCHITECTURES)]

    def to_json(self) -> str:
        """Return the tables as text."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote."""
        fields = json.loads(text)
        for name in ("c1", "s2", "c2", "s3", "c3"):
            fields[name] = fields[name] and (Pooling if "c" in name else Matching)(**fields[name])
        return cls(**fields)


ARCHITECTURES = {
    "three-level": Architecture(),
    "alternative": Architecture(c2=Pooling((0.5,), (0.25,), 10, (1, 4, 8, 8), 23), top_size=2),
    "four-level": Architecture(
        s2=Matching((3,), 1000),
        c2=Pooling((8, 12, 16, 20), (3, 7, 10, 13), sparsity=1, feedback_sparsity=23),
        s3=Matching((3,), 1000),
        c3=Pooling(sparsity=1, feedback_sparsity=23),
    ),
}
