"""How folders are read. No file is opened, so empty ones will do."""

from pathlib import Path

import pytest

from apperceive.vision.folders import as_label, find_classes, find_images


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for path in (Path("set", name) for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        return "set"

    return make


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["cat.png", "cat.JPG", "sea horse.v2.TIFF"], ["cat", "cat", "sea horse.v2"]),
        (["cat/1.png", "cat/2.gif", "St. Bernard/a.BMP"], ["cat", "cat", "St. Bernard"]),
        (["cat/1.png"], ["cat"]),
        (["cat/1.png", "cat/more/2.png", "dog/1.png"], ["cat", "cat", "dog"]),
        (["zip/set/cat/1.png", "zip/set/dog/1.png", "__MACOSX/zip/._1.png"], ["cat", "dog"]),
        (["cat.png", "notes/about.txt"], ["cat"]),
        (["cafe\u0301/1.png"], ["caf\u00e9"]),
    ],
)
def test_layouts(make, names, labels):
    assert find_classes(make(*names)).labels == labels


def test_the_current_folder_can_be_learnt(make, monkeypatch):
    monkeypatch.chdir(make("cat/1.png", "dog/1.png"))
    assert find_classes(".").labels == find_classes("../set/").labels == ["cat", "dog"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["cat/1.png", "overview.png"], "both images, such as overview.png, and folders.* cat"),
        (["test/cat/1.png", "train/cat/1.png"], "test holds its images in further folders"),
        (["cat.webp"], "holds no PNG, JPEG, GIF, BMP or TIFF image, only cat.webp"),
    ],
)
def test_unclear_layouts_are_refused(make, names, message):
    with pytest.raises(ValueError, match=message):
        find_classes(make(*names))


def test_what_is_no_folder_is_refused(make):
    make("cat.png")
    with pytest.raises(ValueError, match="it is a file"):
        find_classes("set/cat.png")
    with pytest.raises(ValueError, match="no such folder"):
        find_classes("absent")
    with pytest.raises(ValueError, match="absent: there is no such file"):
        find_images(["set", "absent"])


def test_litter_is_skipped_and_named(make):
    litter = [".DS_Store", "cat/._1.png", "cat/Thumbs.db", "README", "b/c.txt"]
    listing = find_classes(make("cat/1.png", "__MACOSX/cat/1.png", ".git/a.png", *litter))
    assert listing.paths == [Path("set/cat/1.png")]
    assert set(listing.skipped) == {Path("set", n) for n in [*litter, "__MACOSX", ".git", "b"]}


def test_links_are_followed_but_not_in_circles(make):
    make("cat/1.png")
    Path("set/kitten").symlink_to("cat")
    Path("set/cat/back").symlink_to("..")
    listing = find_classes("set")
    assert listing.labels == ["cat", "kitten"]
    assert Path("set/cat/back") in listing.skipped


def test_folders_are_in_natural_order_and_files_as_given(make):
    names = ["1.png", "f1.png", "F2.png", "f10.png", "g2/a.png", "g10/a.png", "².png"]
    make(*names, "scan")
    listing = find_images(["set/scan", "set"])
    assert listing.paths == [Path("set", name) for name in ["scan", *names]]


def test_a_name_that_is_not_unicode_becomes_text():
    assert as_label("caf\udce9") == "caf\ufffd"
