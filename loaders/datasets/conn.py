"""Laser scans of tobacco, tomato and sorghum as they grow, as sampled for DBGCN."""

from collections.abc import Iterator
from functools import partial

from loaders.datasets.declaration import Card, Declaration, Item, Provider, SourceFile, matching, split_of
from loaders.datasets.labelling import STEM_AND_LEAF, expect, labelled, read_columns
from loaders.scan import Scan

DBGCN = ("chinazhouzhaoyi/DBGCN", "2fff85bf3569ead2595ccfc4579e6b5d7a986b1f")
TEST = (
    *("benthi_shade_B", "benthi_shade_C"),
    *("m82D_highlight_B", "m82D_highlight_C", "m82D_shade_A", "m82D_shade_B", "m82D_shade_C"),
    *("sorghum_highlight_C", "sorghum_shade_A", "sorghum_shade_B", "sorghum_shade_C"),
)
VALIDATION = ("benthi_control_C", "m82D_drought_C", "m82D_heat_C", "sorghum_heat_C")
STEM_ID = 2


def find(files: list[SourceFile]) -> Iterator[Item]:
    for match, file in matching(r"(?P<id>(?P<plant>(benthi|m82D|sorghum)_.+)_D\d+)(_.*)?\.txt", files):
        split = split_of(match["plant"], test=TEST, val=VALIDATION)
        yield Item(match["id"], match["plant"], split, partial(read, file), (file,))


def read(file: SourceFile) -> Scan:
    xyz, organ = read_columns(file, 1)
    expect(organ >= STEM_ID, organ, file)
    return labelled(Scan(xyz), organ > STEM_ID, organ)


CONN = Declaration(
    name="conn",
    card=Card(
        species="tobacco, tomato, sorghum",
        sensor="laser scanner",
        licence="MIT (the repository); the scans are reported to be CC BY 4.0",
        citation="Scans: Conn et al., Cell Systems 5(1), 2017. Labels: Li et al., PlantNet, ISPRS J. 184, 2022. "
        "Sampling: Li et al., DBGCN, Plant Phenomics 8(2), 2026",
        split="PlantSegStudio's 11 test plants of 37; 4 of the others, from all three species, for validation",
    ),
    classes=STEM_AND_LEAF,
    find=find,
    provider=Provider.github(
        *DBGCN, "source_data/plants", "d90671a8a8e76ff7a02d28eb28f3d0a8544fd39291649f742c84592f029ce7ff"
    ),
    scans=546,
    up="y",
    units="mm",
)
