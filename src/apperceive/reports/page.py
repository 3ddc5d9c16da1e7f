"""One self-contained HTML page of sections, tables and pictures."""

import base64
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from apperceive import __version__
from apperceive.reports.table import Table
from apperceive.support.atomic import atomic_write

if TYPE_CHECKING:  # Tables for a terminal should not wait for Matplotlib.
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    """A figure, and a caption that tells a newcomer what it shows."""

    title: str
    caption: str
    figure: "Figure"

    def data_uri(self) -> str:
        """Return the figure as an inline PNG image."""
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=140, metadata={"Software": None})
        return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


@dataclass(frozen=True)
class Slider:
    """Pictures that show one at a time, from the last. Without scripts, they all show."""

    label: str
    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Section:
    """A heading and a paragraph, then a table, pictures and a slider."""

    title: str
    text: str = ""
    table: Table | None = None
    pictures: Sequence[Picture] = ()
    slider: Slider | None = None


def write_page(
    path: str | os.PathLike[str], title: str, lead: str, sections: Sequence[Section]
) -> None:
    """Write a page that needs no other file. Every string is shown as text, never as markup."""
    templates = Environment(
        loader=PackageLoader("apperceive.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    html = templates.get_template("page.html").render(
        title=title, lead=lead, sections=sections, version=__version__
    )
    with atomic_write(path) as file:
        file.write(html.encode(errors="replace"))  # A file's name need not be valid Unicode.
