"""Generated plants of every kind and density, which need no download."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from loaders import generator
from loaders.datasets.cache import digest
from loaders.datasets.declaration import Card, Declaration, Item, SourceFile, SplitName
from loaders.organs import ORGAN_CLASSES
from loaders.scan import Scan

SEEDS: dict[SplitName, range] = {"test": range(30), "val": range(30, 44), "train": range(44, 120)}
FIRST_FRESH_SEED = 1_000_000  # Plants to learn from start here, far above the seeds of the splits.
POINTS = (2_048, 5_000, 10_000, 20_000, 40_000)


def find(files: list[SourceFile]) -> Iterator[Item]:
    # A stored plant is made again once the code that made it changes.
    sources = sorted(Path(generator.__file__).parent.glob("*.py"))
    recipe = digest(POINTS, *(source.read_bytes() for source in sources))
    for split, seeds in SEEDS.items():
        for seed in seeds:
            name = f"generated-{seed:03}"
            yield Item(name, name, split, partial(read, seed), recipe=recipe)


def read(seed: int) -> Scan:
    return generator.random_plant(seed, POINTS[seed % len(POINTS)]).scan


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
