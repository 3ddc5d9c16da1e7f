"""The reports on images that were seen, and on a shape that was imagined."""

import os
from collections.abc import Sequence

import numpy as np

from apperceive.reports import percept_plots as plots
from apperceive.reports.page import Picture, Section, write_page
from apperceive.reports.percept_glimpse import Glimpse
from apperceive.reports.percept_summary import (
    NO_OBJECT,
    Sighting,
    joined,
    pictured,
)
from apperceive.support.progress import stage
from apperceive.support.wording import counted
from apperceive.vision import Percept

DETAILED = 6
_RANKED = 5

_CONTOURS = "Blue contours are seen; orange ones are not in the image, and come from feedback."
_POSES = (
    "Objects are ranked by the contour that each explains. Centres and sizes are in pixels from "
    "the top left, and angles in degrees anticlockwise."
)


def write_report(
    path: str | os.PathLike[str], sightings: Sequence[Sighting], model: str, *, video: bool = False
) -> None:
    """Write a page on one image or on many. `model` is a sentence about what had been learnt."""
    drawn = [(n, each, each.glimpse) for n, each in enumerate(sightings, 1) if each.glimpse]
    noun = "frame" if video else "image"
    with stage("Drawing the report", 1):
        if len(sightings) == 1:
            _, only, glimpse = drawn[0]
            lead = f"Found: {only.verdict()}. {model}"
            write_page(path, only.name(full=False), lead, [_detail("Percept", only, glimpse)])
            return
        details = [
            _detail(f"{number}. {each.name(full=False)}", each, glimpse)
            for number, each, glimpse in (drawn[i] for i in pictured(len(drawn), DETAILED))
        ]
        sheet = plots.plot_sheet([(n, glimpse, each.verdict()) for n, each, glimpse in drawn])
        overview = Section(
            "Overview",
            _scope(len(sightings), len(drawn), len(details), noun),
            pictures=[Picture("Completed contours", _CONTOURS, sheet)],
        )
        table = joined((f"{n}. {each.name()}", each) for n, each in enumerate(sightings, 1))
        n_found = sum(bool(each.objects) for each in sightings)
        lead = f"An object was found in {n_found:,} of them. {model}"
        sections = [overview, *details, Section(f"All {noun}s", _POSES, table)]
        write_page(path, counted(len(sightings), noun), lead, sections)


def write_imagery(path: str | os.PathLike[str], percept: Percept, model: str) -> None:
    """Write a page on a shape that was imagined."""
    glimpse = Glimpse.of(percept, np.ones(percept.shape, np.float32))
    text = (
        "With the class taken as certain and one pose chosen, belief flows down to the contour. "
        "There is no image, so no edge is seen and no part is in view."
    )
    contour = Picture("The contour", "All of it comes from feedback.", plots.plot_imagery(glimpse))
    section = Section("Imagery", text, Sighting.of(percept).table(), [contour, _layers(glimpse)])
    write_page(path, str(percept.label), f"Imagined from its label alone. {model}", [section])


def _scope(total: int, n_drawn: int, n_detailed: int, noun: str) -> str:
    text = f"The numbers are those in the table of all {noun}s, at the end."
    if n_drawn < total:
        text += f" {n_drawn} of the {total:,} are drawn here, evenly spread."
    if n_detailed < total:
        text += f" {n_detailed} are shown in full below; to see another, report on it alone."
    return text


def _detail(title: str, sighting: Sighting, glimpse: Glimpse) -> Section:
    likeliest = sorted(sighting.probabilities.items(), key=lambda item: -item[1])[:_RANKED]
    ranking = [(str(label), p) for label, p in likeliest if p > 0]
    ranking.append((NO_OBJECT, sighting.no_object))
    in_words = ", ".join(f"{name} {p:.3f}" for name, p in ranking if p >= 0.0005)
    whose = "The first object's class" if sighting.objects else "The ranking"
    caption = f"The input is in grey, as the model reads it. {_CONTOURS} {whose}: {in_words}."
    figure = plots.plot_percept(glimpse, sighting.objects, ranking)
    height, width = sighting.shape
    found = _POSES if sighting.objects else "No learnt shape is likelier than none."
    pictures = [Picture("What was perceived", caption, figure), _layers(glimpse)]
    table = sighting.table() if sighting.objects else None
    return Section(title, f"{width:,} × {height:,} pixels. {found}", table, pictures)


def _layers(glimpse: Glimpse) -> Picture:
    caption = (
        "From the bottom up, the belief that a seen edge belongs to an object; that an object's "
        "contour passes here, seen or not; that the part here is in view; and that an object "
        "covers this place."
    )
    return Picture("Layers", caption, plots.plot_layers(glimpse))
