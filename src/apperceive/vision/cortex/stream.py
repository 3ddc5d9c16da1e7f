"""Attention through time: each frame's posterior is the next frame's prior."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from apperceive.support.checks import Floats
from apperceive.vision.cortex.feedback import believed, compose, unseen
from apperceive.vision.cortex.library import Library
from apperceive.vision.cortex.percept import Percept
from apperceive.vision.cortex.priors import ClassPrior, Expectation, PlacePrior, make_prior
from apperceive.vision.cortex.scene import Reading, Scene
from apperceive.vision.images import ImageLike, read_image

_SURVIVAL = 0.99  # The chance, each frame, that an object is still there,
_STAYS_IN_VIEW, _COMES_INTO_VIEW = 0.85, 0.15  # and that it is in view if it was, or was not.
_OUTLASTS_A_CUT = 0.3  # That it is there if it vanishes just as another appears elsewhere.
_FORGOTTEN = 0.02  # The probability below which a track is dropped.

# Deviations, as shares of an object's size: of a measured place, a first speed, and a change in it.
_MEASURED, _SPEED, _ACCELERATION = 0.012, 0.06, 0.012
_MOTION = np.array([[1.0, 1.0], [0.0, 1.0]])


@dataclass(frozen=True, eq=False)
class _Track:
    """The posterior over one object's class, pose and speed."""

    classes: Floats
    # For each likely class: the template, a, and t less `state[0]`.
    poses: dict[int, tuple[int, complex, complex]]
    state: np.ndarray  # Place and velocity, as complex numbers.
    covariance: Floats  # Of `state`, on either axis, in units of the squared size.
    in_view: float  # The chance of being in view in the next frame.

    @property
    def best(self) -> tuple[int, complex, complex]:
        template, a, offset = self.poses[int(self.classes.argmax())]
        return template, a, complex(self.state[0] + offset)

    @property
    def spread(self) -> float:
        return abs(self.best[1]) * float(np.sqrt(self.covariance[0, 0] + _MEASURED**2))

    def predicted(self) -> "_Track":
        covariance = _MOTION @ self.covariance @ _MOTION.T + _ACCELERATION**2 * np.ones((2, 2))
        return replace(
            self,
            classes=_SURVIVAL * self.classes,
            state=_MOTION @ self.state,
            covariance=covariance,
        )

    def expectations(self) -> list[Expectation]:
        chances = self.classes * self.in_view / (1 - self.classes.sum() * self.in_view)
        return [
            Expectation(template, a, self.state[0] + offset, self.spread, chances[label])
            for label, (template, a, offset) in self.poses.items()
        ]

    def missed(self, *, cut: bool = False) -> "_Track":
        """Return the posterior given that it was not seen, and whether the scene seems `cut`."""
        classes = self.classes * (1 - self.in_view) / (1 - self.classes.sum() * self.in_view)
        if cut and self.in_view == _STAYS_IN_VIEW:
            classes = classes * _OUTLASTS_A_CUT
        return replace(self, classes=classes, in_view=_COMES_INTO_VIEW)

    def resembles(self, reading: Reading) -> bool:
        """Return whether a reading has this object's class and size, wherever it is."""
        ratio = abs(reading.hypothesis.pose[0] / self.best[1])
        return bool(reading.classes.argmax() == self.classes.argmax() and 0.7 < ratio < 1.4)

    def could_be(self, reading: Reading) -> float:
        """Return how far a reading is from the prediction; past 1, it is another object."""
        (_, a, t), (found_a, found_t) = self.best, reading.hypothesis.pose
        if int(reading.classes.argmax()) in self.poses:
            return abs(found_t - t) / (4 * self.spread + 0.3 * abs(a))
        return max(abs(found_t - t) / (0.25 * abs(a)), abs(np.log(abs(found_a / a))) / 0.25)


def _hides(reading: Reading, place: complex) -> bool:
    a, t = reading.hypothesis.pose
    return abs(place - t) < 0.7 * abs(a)


def _updated(track: _Track | None, reading: Reading) -> _Track:
    place = reading.hypothesis.pose[1]
    poses = {
        label: (each.template, each.pose[0], each.pose[1] - place)
        for label, each in reading.likely.items()
    }
    if track is None:
        covariance = np.diag([_MEASURED**2, _SPEED**2])
        return _Track(reading.classes, poses, np.array([place, 0]), covariance, _STAYS_IN_VIEW)
    gain = track.covariance[0] / (track.covariance[0, 0] + _MEASURED**2)
    state = track.state + gain * (place - track.state[0])
    covariance = track.covariance - np.outer(gain, track.covariance[0])
    return _Track(reading.classes, poses, state, covariance, _STAYS_IN_VIEW)


class CortexStream:
    """Perceives a video one frame at a time. Made by `Cortex.stream`."""

    def __init__(self, library: Library, classes: Sequence[Hashable]) -> None:
        self._library, self._classes = library, classes
        self._tracks: list[_Track] = []
        self._shape: tuple[int, ...] | None = None

    def push(self, frame: ImageLike, prior: ClassPrior = None, where: PlacePrior = None) -> Percept:
        """Return the percept of the next frame.

        An object that vanishes is still reported for about ten frames, moving as it did, with no
        evidence and all of its contour inferred. `prior` and `where` are as in `perceive`.
        """
        image = read_image(frame)
        height, width = image.shape
        if self._shape not in (None, image.shape):
            raise ValueError(
                f"frame must have shape {self._shape}, like those before; got {image.shape}."
            )
        given = make_prior(prior, where, self._classes, image.shape)
        waiting = [track.predicted() for track in self._tracks]
        expected = [each for track in waiting for each in track.expectations()]
        scene = Scene(image, self._library, replace(given, expected=expected))

        tracks, beliefs, arrivals = [], [], []
        for reading in scene.explain():
            track = min(waiting, key=lambda each: each.could_be(reading), default=None)
            if track is not None and track.could_be(reading) > 1:
                track = None
            if track is not None:
                if reading.classes.sum() < min(track.missed().classes.sum(), 0.5):
                    continue
                waiting.remove(track)
            elif reading.classes.sum() >= 0.5:
                arrivals.append(reading)
            tracks.append(_updated(track, reading))
            beliefs.append(believed(scene, reading))
        for track in waiting:
            template, a, t = track.best
            if any(track.resembles(each) for each in arrivals):
                continue  # It has jumped or bounced, and is followed afresh.
            track = track.missed(cut=any(not _hides(each, t) for each in arrivals))
            possible = np.isfinite(given.classes[track.classes.argmax()])
            if possible and 0 <= t.real < width and 0 <= t.imag < height:
                tracks.append(track)
                beliefs.append(unseen(self._library, template, a, t, track.classes))
        self._tracks = [track for track in tracks if track.classes.sum() > _FORGOTTEN]
        self._shape = image.shape
        return compose(self._library, self._classes, beliefs, (height, width), scene.levels)
