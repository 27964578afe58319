"""Mature field-grown maize by LiDAR: a PLY file per leaf, and one for the stalk with its ears and tassel."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from loaders.datasets.declaration import Card, Declaration, Item, Provider, SourceFile, matching
from loaders.datasets.labelling import join_organs, labelled
from loaders.errors import PhytosegError
from loaders.scan import Scan

PLANTS = ("21-JN3208-1", "4226_3211_081721_3", "78551S", "A679", "CI90C", "T8")


def find(files: list[SourceFile]) -> Iterator[Item]:
    plants = defaultdict(list)
    for match, file in matching(rf"({'|'.join(PLANTS)})_(L\d+|stalk)\.ply", files):
        plants[file.name.parent, match[1]].append(file)
    for (_, plant), organs in plants.items():
        yield Item(plant, plant, "test", partial(read, organs), tuple(organs))


def read(organs: list[SourceFile]) -> Scan:
    is_leaf = np.array([not file.name.stem.lower().endswith("_stalk") for file in organs])
    if is_leaf.all():
        raise PhytosegError(f"The stalk that belongs with {organs[0].path} is missing. Get the files again.")
    scan, organ = join_organs(organs)
    # The colour is the label.
    return labelled(replace(scan, rgb=None), is_leaf[organ], organ)


FIELD_MAIZE = Declaration(
    name="fieldmaize",
    card=Card(
        species="mature maize",
        sensor="LiDAR",
        licence="none stated, so for evaluation only",
        citation="Hadadi et al., Comput. Electron. Agric. 236:110382, 2025",
        split="all six plants are for testing",
        evaluation_only=True,
    ),
    classes={"stalk": ("stem", "flower", "fruit"), "leaf": ("leaf",)},
    find=find,
    provider=Provider.github(
        "baskargroup/ProceduralMaize3D",
        "46b1053f6cdc6b8e1602f06a43e115d3607050d9",
        "data",
        "91a26037371af9bc1564cab720a77d7cf4aa68ce5cdff4696b8799860da694a0",
    ),
    scans=6,
    up="z",
    units="m",
)
