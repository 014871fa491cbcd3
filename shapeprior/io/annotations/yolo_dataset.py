"""YOLO's data.yaml: the names of the classes, and the photos of each split."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath

from ...keywords import keyword
from ..errors import Refusal, blaming
from ..folders import natural_key, suffix_of
from ..limits import text_bytes
from ..options import listing
from .photos import PHOTO_SUFFIXES, twin_folder

DATASET_SUFFIXES = {".yaml", ".yml"}
DATASET_NAMES = ("data.yaml", "dataset.yaml", "data.yml")
_SPLITS = ("train", "val", "validation", "test")


def names_near(labels: Path) -> dict[int, str]:
    """Return the classes of the data set that a file lies in, as in ``labels/train/a.txt``."""
    folders = labels.absolute().parents[:3]
    is_in_dataset = any(folder.name == "labels" for folder in folders[:2])
    for folder in folders if is_in_dataset else folders[:1]:
        for name in DATASET_NAMES:
            if (path := folder / name).is_file():
                return class_names(path)
    return {}


def class_names(path: Path) -> dict[int, str]:
    """Return the name of each class, by its number."""
    with blaming(path):
        names = _parsed(text_bytes(path)).get("names") or {}
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): str(name) for number, name in pairs}


def label_files(path: Path, split: str | None) -> dict[str, Path]:
    """Return the annotation files of one split or of all, by their paths within the data set."""
    document = _parsed(text_bytes(path))
    if not (splits := [name for name in _SPLITS if document.get(name)]):
        raise Refusal("names no train, val or test images, so it is no YOLO data set")
    if split is not None and split not in splits:
        raise Refusal(f"has the splits {listing(splits)}; choose one with {keyword('key')}")
    found: list[Path] = []
    for name in [split] if split else splits:
        entries = document[name] if isinstance(document[name], list) else [document[name]]
        places = [_place(path.parent, document.get("path") or "", entry) for entry in entries]
        if None in places and (split or name == splits[0]):  # exports name splits that they lack
            raise Refusal(
                f"has its {name} images at {document[name]}, which is missing; correct it"
            )
        found += [file for place in filter(None, places) for file in _labels_of(place)]
    return {Path(os.path.relpath(file, path.parent)).as_posix(): file for file in found}


@lru_cache(maxsize=1)
def _parsed(text: bytes) -> dict:
    import yaml

    document = yaml.load(text, yaml.BaseLoader)  # all is text: a class may be called "no"
    return document if isinstance(document, dict) else {}


def _place(folder: Path, root: str, entry: str) -> Path | None:
    """The root may be that of another machine, and Roboflow starts each entry with ``../``."""
    entry = entry.replace("\\", "/")
    roots = [folder / root, folder] if root else [folder]
    places = [base / tail for base in roots for tail in (entry, entry.removeprefix("../"))]
    return next((Path(os.path.normpath(p.absolute())) for p in places if p.exists()), None)


def _labels_of(place: Path) -> Iterator[Path]:
    """Yield the annotation file of each photo, in a folder or a list, that has one."""
    if place.is_dir():
        photos = sorted(place.rglob("*"), key=lambda photo: natural_key(str(photo)))
    else:
        lines = text_bytes(place).decode("utf-8-sig").splitlines()
        photos = [place.parent / PurePosixPath(line.strip().replace("\\", "/")) for line in lines]
    for photo in photos:
        if suffix_of(photo) in PHOTO_SUFFIXES:
            folder = twin_folder(photo.parent, "images", "labels")
            if (file := folder / f"{photo.stem}.txt").is_file():
                yield file
