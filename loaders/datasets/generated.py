"""Generated plants of every kind and density, which need no download."""

from collections.abc import Iterator
from functools import partial

from loaders.datasets.declaration import Card, Declaration, Item, SourceFile, SplitName
from loaders.generator import random_plant
from loaders.organs import ORGAN_CLASSES
from loaders.scan import Scan

SEEDS: dict[SplitName, range] = {"test": range(30), "val": range(30, 44), "train": range(44, 120)}
POINTS = (2_048, 5_000, 10_000, 20_000, 40_000)


def find(files: list[SourceFile]) -> Iterator[Item]:
    for split, seeds in SEEDS.items():
        for seed in seeds:
            name = f"generated-{seed:03}"
            yield Item(name, name, split, partial(read, seed))


def read(seed: int) -> Scan:
    return random_plant(seed, POINTS[seed % len(POINTS)]).scan


GENERATED = Declaration(
    name="generated",
    card=Card(
        species="generated roses, broad-leaf plants and cereals",
        sensor="none: points are drawn from generated surfaces",
        licence="MIT",
        citation="phytoseg's plant generator",
        split="seeds 0 to 29 for testing, 30 to 43 for validation and 44 to 119 for training",
        generated=True,
        shareable=True,
    ),
    classes=ORGAN_CLASSES,
    find=find,
    scans=120,
)
