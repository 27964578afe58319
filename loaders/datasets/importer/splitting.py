"""Giving each plant a split. A plant that has one keeps it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from loaders.datasets.declaration import SPLITS, SourceFile, SplitName
from loaders.datasets.importer.names import split_in
from loaders.formats.text import open_text

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.15
LARGEST_LIST_BYTES = 10**6


def complete_split(plants: Sequence[str], known: Mapping[str, SplitName], test_share: float) -> dict[str, SplitName]:
    """`known`, with the other plants added in the order given: to test, then validation, until each has its share."""
    split = dict(known)

    def missing(name: SplitName, wanted: int) -> int:
        return wanted - sum(split.get(plant) == name for plant in plants)

    for name in ("test", "val"):
        if name == "test":
            wanted = max(round(test_share * len(plants)), 1) if test_share else 0
        else:
            wanted = round(VALIDATION_SHARE * sum(split.get(plant) != "test" for plant in plants))
        new = [plant for plant in plants if plant not in split]
        split |= dict.fromkeys(new[: max(missing(name, wanted), 0)], name)
    return split | {plant: "train" for plant in plants if plant not in split}


def own_split(scans: Sequence[tuple[PurePosixPath, str]], others: list[SourceFile]) -> dict[str, SplitName]:
    """The split of each plant by the folders or lists, such as `test.txt`, that came with the files; empty if none.

    Args:
        scans: Each scan's path without extension, and its plant.
        others: The files that are not scans.
    """
    listed = {}
    for file in others:
        name = split_in(PurePosixPath(file.name.stem, "_"))
        if name and file.name.suffix.lower() in (".txt", ".csv") and file.path.stat().st_size < LARGEST_LIST_BYTES:
            with open_text(file.path) as lines:
                for cell in re.split(r"[\n\t,;]", lines.read().replace("\\", "/")):
                    entry = PurePosixPath(cell.strip(" \"'").lower())
                    listed[entry.name] = listed[entry.stem] = name
    found = [(plant, listed.get(path.name.lower()) or split_in(path)) for path, plant in scans]
    if not {"test"} < {name for _, name in found}:
        return {}
    # A plant whose scans lie on both sides goes wholly to the later split, so that it cannot leak.
    split: dict[str, SplitName] = {}
    for plant, name in found:
        split[plant] = max(split.get(plant, "train"), name or "train", key=SPLITS.index)
    return split
