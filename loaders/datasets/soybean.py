"""Photogrammetry scans of five soybean varieties over a season, as sampled for DBGCN."""

from collections.abc import Iterator
from functools import partial

from loaders.datasets.conn import DBGCN
from loaders.datasets.declaration import Card, Declaration, Item, Provider, SourceFile, matching, split_of
from loaders.datasets.labelling import STEM_AND_LEAF, expect, labelled, read_columns
from loaders.scan import Scan


def find(files: list[SourceFile]) -> Iterator[Item]:
    for match, file in matching(r"(?P<id>\d{8}_(?P<variety>[A-Z]+\d+)).*\.txt", files):
        split = split_of(match["variety"], test=("DN253", "HN51"), val=("DN252",))
        yield Item(match["id"], match["variety"], split, partial(read, file), (file,))


def read(file: SourceFile) -> Scan:
    xyz, instance, semantic = read_columns(file, 2)
    expect((semantic == 0) | (semantic == 1), semantic, file)
    return labelled(Scan(xyz), semantic, instance)


SOYBEAN = Declaration(
    name="soybean",
    card=Card(
        species="soybean",
        sensor="photogrammetry",
        licence="MIT (the repository); that of the original scans is unknown",
        citation="Soybean-MVS, Agriculture 13(7):1321, 2023",
        split="by variety: PlantSegStudio's DN253 and HN51 for testing, DN252 for validation",
    ),
    classes=STEM_AND_LEAF,
    find=find,
    provider=Provider.github(
        *DBGCN, "source_data/soybean", "c4234e256a863a7814dcc90c862d4d3196801944f14f063767bf0b1aed2c66a2"
    ),
    scans=90,
    up="y",
    units="mm",
)
