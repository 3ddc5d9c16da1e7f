"""An imagined shape as a picture, as a sketch in the terminal, and as JSON."""

from pathlib import Path

import numpy as np
from PIL import Image

from apperceive.reports.percept_summary import Sighting
from apperceive.reports.text import dumps, wrote
from apperceive.support.atomic import atomic_write
from apperceive.vision import Percept
from apperceive.vision.export import PERCEPT_SUFFIXES

SUFFIXES = (".png", *PERCEPT_SUFFIXES)

_COLUMNS = 64  # A character is about twice as high as it is wide.
_PENS = np.array(list("--/|||\\-"))  # For each orientation, anticlockwise from the horizontal.


def save(path: Path, percept: Percept) -> None:
    """Write the contour as a black-on-white PNG image, or the whole percept as arrays."""
    if path.suffix.lower() in PERCEPT_SUFFIXES:
        percept.save(path)
        return
    with atomic_write(path) as file:
        Image.fromarray(np.rint(255 * (1 - percept.contours)).astype(np.uint8)).save(file, "PNG")


def sketch(percept: Percept) -> str:
    """Return the contour in characters, each of which follows its direction there."""
    rows, columns = np.nonzero(percept.contours)
    cell = max(max(np.ptp(rows), np.ptp(columns)) / (_COLUMNS - 1), 1)
    lines = ((rows - rows.min()) / (2 * cell)).astype(int)
    places = ((columns - columns.min()) / cell).astype(int)
    votes = np.zeros((lines.max() + 1, places.max() + 1, len(_PENS)))
    np.add.at(votes, (lines, places), percept.edges[rows, columns])
    characters = np.where(votes.any(axis=2), _PENS[votes.argmax(axis=2)], " ")
    return "\n".join("".join(line).rstrip() for line in characters)


def to_text(percept: Percept, out: Path | None, report: Path | None) -> str:
    """Return the pose in words, and the files written or else a sketch."""
    pose, (height, width) = percept.objects[0].pose, percept.shape
    headline = (
        f"{percept.label}: {pose.size:.0f} px across at ({pose.x:.0f}, {pose.y:.0f}), turned "
        f"{pose.angle:z.0f} degrees, in a frame of {width} x {height}"
    )
    files = wrote(out, report)
    return "\n".join([headline, *(files or [sketch(percept), "For a picture, add --out FILE.png"])])


def to_json(percept: Percept, out: Path | None, report: Path | None) -> str:
    """Return one strict JSON object, with the points of the contour."""
    facts = Sighting.of(percept, output=out).facts()
    return dumps(
        {
            **{key: facts["objects"][0][key] for key in ("label", "pose", "box")},
            **{key: facts[key] for key in ("width", "height", "output")},
            "report": report and str(report),
            "contour": percept.objects[0].contour.round(2).tolist(),
        }
    )
