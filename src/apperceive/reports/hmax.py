"""The report on images that an HMAX or a Bayesian HMAX has seen."""

import os
from collections.abc import Sequence

from apperceive.reports.hmax_summary import MEASURES, Verdict, ranked, table
from apperceive.reports.hmax_views import View, plot_view
from apperceive.reports.page import Picture, Section, Slider, write_page
from apperceive.support.progress import stage
from apperceive.support.wording import counted
from apperceive.vision.folders import as_label

DETAILED = 4
_RANKED = 3

_COLOURS = (
    "The maps are of the finest band. Colour is the orientation of a contour, anticlockwise from "
    "the horizontal; S2 shows that at the middle of its smallest prototypes. Classes are in sorted "
    "order, with the best in orange."
)
_BELIEFS = (
    " White is a flat distribution. A node's belief is its evidence from below times the feedback "
    "from above, unless it is clamped. Move the slider to follow the steps."
)


def write_report(
    path: str | os.PathLike[str], verdicts: Sequence[Verdict], kind: str, lead: str
) -> None:
    """Write a table of all images, and the layers of those that have views."""
    with stage("Drawing the report", 1):
        details = [_detail(each, MEASURES[kind]) for each in verdicts if each.views]
        text = "The classes are those of the feedforward pass."
        if len(details) < len(verdicts):
            text += f" The layers are drawn for up to {DETAILED} images, of up to 1,024² pixels."
        one = len(verdicts) == 1
        title = as_label(verdicts[0].file.name) if one else counted(len(verdicts), "image")
        write_page(path, title, lead, [Section("Classes", text, table(verdicts, kind)), *details])


def _detail(verdict: Verdict, measure: str) -> Section:
    name = as_label(verdict.file.name)
    if not verdict.steps:
        return Section(name, _COLOURS, pictures=[_picture("Layers", verdict.views[0], measure)])
    steps = [_picture(f"Step {n}", view, measure) for n, view in enumerate(verdict.views, 1)]
    return Section(name, _COLOURS + _BELIEFS, slider=Slider("Time step", steps))


def _picture(title: str, view: View, measure: str) -> Picture:
    best = ", ".join(f"{label} {score:.3f}" for label, score in ranked(view.scores)[:_RANKED])
    return Picture(title, f"{measure}: {best}.", plot_view(view, measure))
