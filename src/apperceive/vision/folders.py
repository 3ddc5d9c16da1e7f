"""Finding images in folders, and their classes in the folders' layout."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from apperceive.support.wording import printable
from apperceive.vision.images import FORMAT_NAMES

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".gif", ".bmp", ".tif", ".tiff")

_LITTER = ("__MACOSX", "@eaDir")  # Folders of metadata and thumbnails that are named like images.


@dataclass(frozen=True)
class Listing:
    """Image files, the label of each, and what was passed over."""

    paths: list[Path]
    labels: list[str]  # Empty unless the classes were asked for.
    skipped: dict[Path, str]  # With the reason.


def find_images(sources: Iterable[str | os.PathLike[str]]) -> Listing:
    """List files as they are given, and the images at any depth in folders in natural order."""
    paths: list[Path] = []
    skipped: dict[Path, str] = {}
    for source in map(Path, sources):
        if not source.exists():
            raise ValueError(f"Cannot read {source}: there is no such file or folder.")
        paths += _images_in(source, skipped) if source.is_dir() else [source]
    return Listing(paths, [], skipped)


def find_classes(folder: str | os.PathLike[str]) -> Listing:
    """List a folder of class folders, or of images that are each named after their class.

    A lone folder around the class folders, as an archive leaves, is looked through. A class folder
    with images of its own also takes those in its subfolders. Other layouts are refused.
    """
    root = Path(folder)
    if not root.is_dir():
        fault = "it is a file" if root.exists() else "there is no such folder"
        raise ValueError(
            f"Cannot learn from {root}: {fault}. Give a folder with one folder, or one image, for "
            "each class."
        )
    skipped: dict[Path, str] = {}
    paths = _images_in(root, skipped)
    depth = len(root.parts)
    while len({p.parts[depth] for p in paths}) == 1 and all(
        len(p.parts) > depth + 2 for p in paths
    ):
        depth += 1
    loose = [path for path in paths if len(path.parts) == depth + 1]
    if len(loose) == len(paths):
        return Listing(paths, [as_label(path.stem) for path in paths], skipped)
    if loose:
        filed = next(path for path in paths if path not in loose)
        raise ValueError(
            f"{loose[0].parent} holds both images, such as {loose[0].name}, and folders of images, "
            f"such as {filed.parts[depth]}, so its classes are unclear. Put each image in the "
            "folder of its class, or move out what is not to be learnt."
        )
    classes = {path.parts[depth] for path in paths if len(path.parts) == depth + 2}
    if deep := [path for path in paths if path.parts[depth] not in classes]:
        group = Path(*deep[0].parts[: depth + 1])
        raise ValueError(
            f"{group} holds its images in further folders, such as {deep[0].parts[depth + 1]}, so "
            f"its classes are unclear. If those folders are the classes, learn from {group}; if "
            "it is one class, move its images up into it."
        )
    return Listing(paths, [as_label(path.parts[depth]) for path in paths], skipped)


def as_label(name: object) -> str:
    """Return a name as valid text, with its accents spelt alike on every file system."""
    return unicodedata.normalize("NFC", printable(name))


def natural_order(path: Path) -> list[tuple[list[str | int], str]]:
    """Return a key that sorts frame2 before frame10, in either case."""
    return [
        ([int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", name))], name)
        for name in map(str.casefold, path.parts)
    ]


def _images_in(folder: Path, skipped: dict[Path, str]) -> list[Path]:
    passed: dict[Path, str] = {}
    if not (paths := _walk(folder, passed, ())):
        names = ", ".join(str(path.relative_to(folder)) for path in list(passed)[:3])
        others = f", only {names}{' and more' * (len(passed) > 3)}" if passed else ""
        raise ValueError(f"{folder} holds no {FORMAT_NAMES} image{others}.")
    skipped.update(passed)
    return paths


def _walk(folder: Path, skipped: dict[Path, str], above: tuple[Path, ...]) -> list[Path]:
    try:
        entries = sorted(sorted(folder.iterdir()), key=natural_order)
    except OSError as error:
        raise ValueError(f"Cannot read {folder}: {error.strerror}.") from None
    paths, above = [], (*above, folder.resolve())
    for entry in entries:
        if entry.name.startswith("."):
            skipped[entry] = "it is hidden"
        elif entry.name in _LITTER:
            skipped[entry] = "it holds only metadata"
        elif not entry.is_dir():
            if entry.suffix.lower() in IMAGE_SUFFIXES:
                paths.append(entry)
            else:
                skipped[entry] = f"it is not named as a {FORMAT_NAMES} image"
        elif entry.resolve() in above:
            skipped[entry] = "it links back to a folder around it"
        elif inside := _walk(entry, skipped, above):
            paths += inside
        else:
            skipped[entry] = "it holds no image"
    return paths
