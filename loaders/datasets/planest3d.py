"""PLANesT-3D: pepper, rose and ribes by photogrammetry, whole or by species, under either published protocol."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from loaders.datasets.declaration import Card, Declaration, Download, Item, Provider, SourceFile, matching, split_of
from loaders.datasets.labelling import STEM_AND_LEAF, expect, labelled
from loaders.errors import PhytosegError
from loaders.formats import read_table
from loaders.formats.interpret import to_scan
from loaders.formats.table import key_of
from loaders.formats.text import open_text
from loaders.scan import Scan

PLANTS = {"pepper": 10, "rose": 10, "ribes": 14}
TEST = (
    *("Pepper_01", "Pepper_03", "Pepper_07", "Rose_01", "Rose_03", "Rose_09"),
    *("Ribes_03", "Ribes_10", "Ribes_11", "Ribes_14"),
)
# None of these shares its scene with another plant, as Ribes 02 and 12, 04 and 13, and 05 and 14 do.
VALIDATION = ("Pepper_10", "Rose_10", "Ribes_08", "Ribes_09")
SIDE_FILES = {"semanticlabel": "SemanticLabels", "instancelabel": "InstanceLabels", "confidence": "Confidence"}
CONFIDENCE_ABOVE = 5

AUTHORS_FOLDER = (
    "https://www.dropbox.com/scl/fo/c4vqad7ak3a9pv1bkz6x1/AGxXY1yYhWzyjIGaqDwJes8?rlkey=qsukydmtgunpqe6zg8zpsjr2c&dl=0"
)
ARCHIVE = "PLANesT_3D_PlantPointClouds.zip"
COPY = Download(
    f"https://huggingface.co/datasets/saiteja33/PLANesT-3D/resolve/main/{ARCHIVE}",
    ARCHIVE,
    size=2_100_000_000,
    note="This is an unofficial copy, since the authors' folder has no direct address.",
)
BY_SPECIES = {
    name.lower(): (Download(f"https://aperta.ulakbim.gov.tr/record/286354/files/{name}.zip?download=1", f"{name}.zip"),)
    for name in ("Pepper", "Rose")
}


def find(species: tuple[str, ...], confident: bool, files: list[SourceFile]) -> Iterator[Item]:
    sides = {file.name.stem.lower(): file for _, file in matching(r".*_\d+_[a-z]+\.txt", files)}
    editions = defaultdict(list)
    for match, file in matching(rf"({'|'.join(species)})_(\d+)\.(ply|txt|xyz|asc|pcd)", files):
        editions[f"{match[1].capitalize()}_{int(match[2]):02}"].append(file)
    for plant, copies in editions.items():
        for file in list(filter(is_binary_edition, copies)) or copies:
            names = {key: f"{file.name.stem}_{ending}".lower() for key, ending in SIDE_FILES.items()}
            own = {key: sides[name] for key, name in names.items() if name in sides}
            split = split_of(plant, test=TEST, val=VALIDATION)
            yield Item(plant, plant, split, partial(read, file, own, confident), (file, *own.values()))


def is_binary_edition(file: SourceFile) -> bool:
    with file.path.open("rb") as opened:
        return b"format binary" in opened.read(64)


def read(file: SourceFile, sides: dict[str, SourceFile], confident: bool) -> Scan:
    table = read_table(file.path)
    columns = {key_of(name): values for name, values in table.columns.items()}

    def values_of(key: str) -> np.ndarray:
        if key in columns:
            return columns[key]
        if key not in sides:
            side = f"{file.name.stem}_{SIDE_FILES[key]}.txt"
            raise PhytosegError(f"{file.path} has no field {key}, and {side} is missing. Get the files again.")
        return read_side(sides[key], len(table))

    semantic, instance = values_of("semanticlabel"), values_of("instancelabel")
    expect((semantic == 1) | (semantic == 2), semantic, file)
    scan = labelled(to_scan(table, file.name.stem), semantic - 1, np.where(instance >= 2, instance, -1))
    return scan.select(values_of("confidence") > CONFIDENCE_ABOVE) if confident else scan


def read_side(file: SourceFile, points: int) -> np.ndarray:
    try:
        with open_text(file.path) as lines:
            values = np.loadtxt(lines, ndmin=1)
    except ValueError as error:
        raise PhytosegError(f"{file.path} should have one number on each line. Get the file again.") from error
    if values.shape != (points,):
        raise PhytosegError(f"{file.path} has {values.size:,} values for {points:,} points. Get the files again.")
    return values


def declare(only: str | None, confident: bool) -> Declaration:
    species = (only,) if only else tuple(PLANTS)
    points = f"only points with confidence above {CONFIDENCE_ABOVE}" if confident else "all points, as in OmniPlantSeg"
    return Declaration(
        name="-".join(filter(None, ("planest3d", only, "confident" if confident else None))),
        card=Card(
            species=", ".join(species),
            sensor="photogrammetry",
            licence="unknown",
            citation="Mertoğlu et al., PLANesT-3D, arXiv 2407.21150",
            split=f"the authors' test plants; {points}",
        ),
        classes=STEM_AND_LEAF,
        find=partial(find, species, confident),
        provider=Provider(
            f"{ARCHIVE} in {AUTHORS_FOLDER}", (*BY_SPECIES.get(only or "", ()), COPY), family="planest3d"
        ),
        scans=sum(PLANTS[name] for name in species),
        up="z",
        units="cm",
    )


BENCHMARKS = [declare(only, confident) for confident in (False, True) for only in (None, *PLANTS)]
