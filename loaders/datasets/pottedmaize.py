"""Photogrammetry scans of three maize varieties at three stages, with their pots."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from loaders.datasets.declaration import Card, Declaration, Item, Provider, SourceFile, matching, split_of
from loaders.datasets.labelling import STEM_AND_LEAF, expect, labelled, read_columns
from loaders.scan import Scan


def find(files: list[SourceFile]) -> Iterator[Item]:
    # The repository's three scans at the stage r2 are not part of the dataset.
    for match, file in matching(r"(?P<id>(?P<variety>mc|nk|xy)-v\d+)-.*\.txt", files):
        split = split_of(match["variety"], test=("xy",))
        yield Item(match["id"], match["variety"], split, partial(read, file), (file,))


def read(file: SourceFile) -> Scan:
    xyz, organ = read_columns(file, 1)
    expect(organ >= 1, organ, file)
    return labelled(Scan(xyz), np.select([organ == 1, organ == organ.max()], [0, 2], default=1), organ)


POTTED_MAIZE = Declaration(
    name="pottedmaize",
    card=Card(
        species="maize in pots",
        sensor="photogrammetry",
        licence="GPL-3.0 (the repository)",
        citation="Miao et al., Label3DMaize, GigaScience 10(5), 2021. The labels are semi-automatic",
        split="by variety: xy for testing; too small for validation plants",
    ),
    classes={**STEM_AND_LEAF, "pot": ("background",)},
    find=find,
    provider=Provider.github(
        "syau-miao/Label3DMaize",
        "37a1317ae43fb243a83fa254be797f74e1259c9c",
        "SupplementaryData/S1/4-Sample based Segmentation Results",
        "271bd4852156506bf2b9ffb19c24e850316c83b15ee23faa2b50fabf21855926",
    ),
    scans=9,
    up="z",
)
