"""Maize seedlings in any pose and scale: a folder per plant and a PLY file per organ."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from loaders.datasets.declaration import Card, Declaration, Item, Provider, SourceFile, SplitName, matching
from loaders.datasets.labelling import STEM_AND_LEAF, join_organs, labelled
from loaders.errors import PhytosegError
from loaders.scan import Scan


def find(files: list[SourceFile]) -> Iterator[Item]:
    folders = defaultdict(list)
    for _, file in matching(r"\d+\.ply", files):
        folders[file.path.parent].append(file)
    for folder, organs in folders.items():
        yield Item(folder.name, folder.name, split(folder.name), partial(read, organs), tuple(organs))


def split(plant: str) -> SplitName:
    if not plant.isdecimal():
        return "train"
    return "test" if int(plant) % 4 == 0 else "val" if int(plant) % 8 == 2 else "train"


def read(organs: list[SourceFile]) -> Scan:
    is_leaf = np.array([int(file.name.stem) != 1 for file in organs])
    if is_leaf.all():
        raise PhytosegError(f"{organs[0].path.parent} lacks 1.ply, the stem. Get the files again.")
    scan, organ = join_organs(organs)
    return labelled(scan, is_leaf[organ], organ)


MAIZE = Declaration(
    name="maize",
    card=Card(
        species="maize seedlings",
        sensor="not stated",
        licence="GPL-3.0 (the repository)",
        citation="Miao et al., the seg4maize repository",
        split="plants whose number divides by 4 for testing; 2, 10, 18 and so on for validation",
    ),
    classes=STEM_AND_LEAF,
    find=find,
    provider=Provider.github(
        "syau-miao/seg4maize",
        "bff81261ac3ea7dcded840a7a42dc1235ce8ddc2",
        "testsample",
        "b3186edf6b337742d56788f5db083633adac4e17d6ae2c24c7bd3b63a36adcf9",
    ),
    scans=81,
)
