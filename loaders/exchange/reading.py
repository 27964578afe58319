"""`hf://OWNER/REPO` as a dataset like any other."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from loaders.datasets.declaration import Declaration, Item
from loaders.errors import PhytosegError
from loaders.exchange.layout import MANIFEST_FILE, Manifest, Place, from_row
from loaders.huggingface import Repository, download
from loaders.scan import Scan


def declare(address: str) -> Declaration:
    """Download a dataset that `data push` wrote, unless it is cached, and declare it."""
    repository = Repository.parse("dataset", address)
    name = str(repository)

    def shards(folder: Path) -> list[str]:
        return sorted({place.file for place in Manifest.read(folder, name).scans})

    folder, commit = download(repository, MANIFEST_FILE, shards)
    manifest = Manifest.read(folder, name)
    items = [
        Item(
            place.id,
            place.plant,
            place.split,
            partial(_read, folder, place, len(manifest.classes), name),
            recipe=str(commit),
        )
        for place in manifest.scans
    ]
    return Declaration(name, manifest.card, manifest.classes, find=lambda _: items, version=str(commit.revision))


def _read(folder: Path, place: Place, n_classes: int, name: str) -> Scan:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(folder / place.file) as file:
            scan = from_row(file.read_row_group(place.row_group))
        labels = scan.labels
        if scan.id != place.id or labels is None or not ((labels >= -1) & (labels < n_classes)).all():
            raise ValueError(f"it does not hold the scan {place.id} with labels of the dataset's classes")
    except (pa.ArrowException, OSError, ValueError, LookupError, AttributeError) as error:
        raise PhytosegError(f"{place.file} of {name} is damaged ({error}). Push the dataset again.") from error
    return replace(scan, labels=labels.astype(np.min_scalar_type(-n_classes)))
