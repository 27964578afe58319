"""Pheno4D: daily laser scans of maize and tomato, with the soil. Only the scans that end in `_a` are labelled."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from loaders.datasets.declaration import Card, Declaration, Download, Item, Provider, SourceFile, matching, split_of
from loaders.datasets.labelling import STEM_AND_LEAF, expect, labelled, read_columns
from loaders.scan import Scan

TEST = ("Maize06", "Maize07", "Tomato06", "Tomato07")
VALIDATION = ("Maize05", "Tomato05")


def find(files: list[SourceFile]) -> Iterator[Item]:
    for match, file in matching(r"(?P<id>(?P<species>[MT])(?P<number>\d\d)_\d+)_a\.(txt|xyz)", files):
        is_maize = match["species"].upper() == "M"
        plant = ("Maize" if is_maize else "Tomato") + match["number"]
        split = split_of(plant, test=TEST, val=VALIDATION)
        yield Item(match["id"], plant, split, partial(read, file, is_maize), (file,))


def read(file: SourceFile, is_maize: bool) -> Scan:
    # Maize has two labellings. The first parts leaf from stem at the collar, and so has a stem, as tomato does.
    xyz, organ, *_ = read_columns(file, 2 if is_maize else 1)
    expect(organ >= 0, organ, file)
    return labelled(Scan(xyz), np.select([organ == 0, organ == 1], [2, 0], default=1), organ)


PHENO4D = Declaration(
    name="pheno4d",
    card=Card(
        species="maize, tomato",
        sensor="laser scanner",
        licence="unknown",
        citation="Schunck et al., Pheno4D, PLOS ONE 16(8), 2021",
        split="plants 6 and 7 of each species for testing, as in PlantSegStudio; plant 5 for validation",
    ),
    classes={**STEM_AND_LEAF, "soil": ("background",)},
    find=find,
    provider=Provider(
        "https://www.ipb.uni-bonn.de/data/pheno4d/",
        (Download("https://www.ipb.uni-bonn.de/html/projects/Pheno4D/Pheno4D.zip", "Pheno4D.zip"),),
    ),
    units="mm",
)
