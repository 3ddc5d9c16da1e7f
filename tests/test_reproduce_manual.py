"""The reference pages are current, and what they point to exists."""

import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import apperceive
from apperceive.experiments.reproduction import EXPERIMENTS

DOCS = Path(__file__).parents[1] / "docs"


def read(name):
    return (DOCS / name).read_text("utf-8")


def test_the_api_reference_is_current():
    is_current = read("api.md") == runpy.run_path(str(DOCS / "api.py"))["reference"]()
    assert is_current, "Run `python docs/api.py`."


def test_every_name_in_the_table_of_the_theses_exists():
    packages = "|".join(each.name for each in pkgutil.iter_modules(apperceive.__path__))
    names = re.findall(rf"`((?:{packages})\.[\w.]+)`", read("theses.md"))
    assert len(names) > 30
    assert all(pkgutil.resolve_name(f"apperceive.{name}") is not None for name in names)


def test_the_manual_lists_every_experiment():
    listed = re.findall(r"^\| `([\w.-]+)` \|", read("measurements/reproduce.md"), re.MULTILINE)
    assert listed == [each.names[0] for each in EXPERIMENTS]


@pytest.mark.parametrize("page", ["clusters.md", "limits.md", "reproduce.md", "theses.md"])
def test_each_link_leads_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        headings = re.findall(r"^#+ (.*)", read(target or page), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"


def test_the_citation_names_this_version():
    assert f"\nversion: {apperceive.__version__}\n" in read("../CITATION.cff")
